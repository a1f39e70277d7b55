"""What must hold of every general block."""

import numpy as np
import pandas as pd
import pytest

from harness import PART, FittedBlock
from harness.store.keys import digest
from harness.store.store import Store
from harness_plugins.blocks.bins import Bins
from harness_plugins.blocks.categories import Categories
from harness_plugins.blocks.counts import Counts
from harness_plugins.blocks.crosses import Crosses
from harness_plugins.blocks.date_parts import DateParts
from harness_plugins.blocks.formulas import Formulas
from harness_plugins.blocks.frequency import Frequency
from harness_plugins.blocks.group_statistics import GroupStatistics
from harness_plugins.blocks.in_extra import InExtra
from harness_plugins.blocks.one_hot import OneHot
from harness_plugins.blocks.sequence import Sequence
from harness_plugins.blocks.split_text import SplitText
from harness_plugins.blocks.target_encoding import ExtraTargetMeans, TargetEncoding
from harness_plugins.blocks.z_scores import ZScores
from tests.plugins.blocks.frames import inputs, labels, recoded, run, typed

CHOOSING = [
    *(Bins(), Categories(), Counts(), Crosses(), DateParts(), ExtraTargetMeans(), Frequency()),
    *(GroupStatistics(), InExtra(), OneHot(), SplitText(), TargetEncoding(), ZScores()),
]
NAMED = [
    Formulas(columns={"twice": "2 * size", "red": "colour == 'red'", "band": "cut(size, [0])"}),
    Sequence(by=["colour", "code"], order="when", lags={"size": [1]}, previous_means={"size": [2]}),
    Crosses(pairs_of=["co*", "when"]),
    TargetEncoding(keys=[["cabin", "size"], "when"]),
    GroupStatistics(groups=[{"by": ["colour", "code"], "columns": ["size"]}], extra_apart=True),
]
every_block = pytest.mark.parametrize("block", CHOOSING + NAMED, ids=lambda block: type(block).__name__)


@pytest.fixture(scope="module")
def frame():
    random, rows = np.random.default_rng(0), 300
    data = pd.DataFrame(
        {
            "colour": random.choice(["red", "green", "blue"], rows),
            "shape": random.choice(["round", "flat"], rows),
            "cabin": [f"{random.choice(list('ABC'))}/{random.integers(40)}/P" for _ in range(rows)],
            "code": random.integers(5, size=rows),
            "size": random.normal(size=rows),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(9000, size=rows), unit="h"),
        }
    )
    return typed(data.mask(random.random(data.shape) < 0.05), ["train"] * 180 + ["extra"] * 40 + ["test"] * 80)


def outcome(frame):
    return labels(np.arange(len(frame)) % 3 == 0)


def same_values(left, right):
    pd.testing.assert_frame_equal(
        left.reset_index(drop=True).astype(object), right.reset_index(drop=True).astype(object), check_exact=True
    )


@every_block
def test_a_new_file_coded_differently_gets_the_values_of_test(block, frame):
    whole, test = run(block, frame, outcome(frame)), frame[PART] == "test"
    assert len(whole.columns)
    same_values(run(block, frame, outcome(frame), new=recoded(frame[test])), whole[test])


@every_block
def test_columns_are_new_and_typed_and_the_state_survives_the_store(block, frame, tmp_path):
    given = frame[inputs(block, frame)]
    before = given.copy(deep=True)
    state = block.learn(given, outcome(frame)) if isinstance(block, FittedBlock) else block.learn(given)
    added = block.apply(given, state)
    store, test = Store(tmp_path, ()), frame[PART] == "test"
    store.put("blocks", digest("state"), {"state": state})
    same_values(block.apply(recoded(given[test]), store.get("blocks", digest("state"))["state"]), added[test])
    assert added.index.equals(frame.index)
    assert not set(added) & set(frame)
    for name in added:
        assert added[name].dtype.kind == "f" or all(isinstance(level, str) for level in added[name].cat.categories)
    pd.testing.assert_frame_equal(given, before)


@every_block
@pytest.mark.parametrize("rows", [0, 1])
def test_a_new_file_may_be_empty_or_all_missing(block, frame, rows):
    blank = recoded(frame.iloc[:0].reindex(range(rows))).assign(**{PART: "test"})
    added = run(block, frame, outcome(frame), new=blank)
    assert added.shape == (rows, run(block, frame, outcome(frame)).shape[1])


@pytest.mark.parametrize("block", CHOOSING, ids=lambda block: type(block).__name__)
def test_no_columns_when_nothing_fits(block):
    bare = typed({PART: ["train"] * 4})
    assert run(block, bare, outcome(bare)).shape == (4, 0)


@pytest.mark.parametrize("block", NAMED, ids=lambda block: type(block).__name__)
def test_an_unrelated_column_is_no_input(block, frame):
    assert "shape" not in inputs(block, frame)
