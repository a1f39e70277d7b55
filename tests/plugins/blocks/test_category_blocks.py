"""Categories, bins, crosses and one-hot."""

import numpy as np
import pytest

from harness import HarnessError
from harness_plugins.blocks.bins import Bins
from harness_plugins.blocks.categories import Categories
from harness_plugins.blocks.crosses import Crosses
from harness_plugins.blocks.one_hot import OneHot
from tests.plugins.blocks.frames import run, typed, values

ROWS = np.arange(100)
NUMBERS = typed({"flag": ROWS % 2, "code": ROWS % 5, "half": ROWS % 5 / 2, "amount": ROWS})


def test_integer_codes_are_found():
    assert list(run(Categories(), NUMBERS)) == ["code_cat"]
    assert list(run(Categories(whole_only=False), NUMBERS)) == ["code_cat", "half_cat"]


def test_floors():
    frame = typed({"x": [0.3, -0.01, -0.0, np.nan]})
    assert values(run(Categories(columns=["x"], step=0.1), frame)["x_floor"]) == ["0.3", "-0.1", "0", None]


def test_bins_are_balanced_and_open_ended():
    added = run(Bins(count=5), NUMBERS)
    assert list(added) == ["amount_bin_5"]
    assert added["amount_bin_5"].value_counts().tolist() == [20] * 5
    new = typed({"amount": [-5, 49.5, 49.6, 1e9, np.nan]})
    even = run(Bins(columns=["amount"], count=2, spacing="even"), NUMBERS, new=new)
    assert values(even["amount_bin_2"]) == ["0", "0", "1", "1", None]


def test_different_combinations_never_share_a_label():
    frame = typed({"a": ["x|y", "x", "?", None, "x"], "b": ["z", "y|z", "z", "z", "y|z"]})
    assert run(Crosses(keys=[["a", "b"]]), frame)["a_x_b"].factorize()[0].tolist() == [0, 1, 2, 3, 1]


def test_default_pairs_skip_what_adds_nothing():
    text = {"a": ROWS % 2, "copy": ROWS % 2, "b": ROWS % 3, "unique": ROWS, "constant": ROWS * 0}
    frame = typed({name: column.astype(str) for name, column in text.items()})
    assert list(run(Crosses(), frame)) == ["a_x_b", "copy_x_b"]
    assert list(run(Crosses(max_pairs=1, suffix="_pair"), frame)) == ["a_x_b_pair"]


def test_too_many_pairs_are_refused():
    with pytest.raises(HarnessError, match="1,225 pairs"):
        run(Crosses(pairs_of=["*"]), typed({f"c{n}": [1] for n in range(50)}))


def test_one_hot_sets_no_flag_for_rare_unseen_or_missing_values():
    added = run(OneHot(min_rows=2), typed({"a": list("yyxxz")}), new=typed({"a": ["x", "y", "z", "q", None]}))
    assert added.to_dict("list") == {"a=x": [1, 0, 0, 0, 0], "a=y": [0, 1, 0, 0, 0]}


def test_one_hot_refuses_a_named_wide_column_and_skips_an_unnamed_one():
    frame = typed({"a": np.arange(2001).astype(str)})
    assert run(OneHot(), frame).shape == (2001, 0)
    with pytest.raises(HarnessError, match="limit of 2,000 columns"):
        run(OneHot(columns=["a"]), frame)
