import numpy as np
import pandas as pd
import pytest

from harness.breakdown import MOST_SEGMENTS, breakdown
from tests.predictions import simulate

TRUTH, OOF, FOLDS = simulate("mae", "regression", 400)
ERRORS = np.abs(TRUTH.y - OOF[0])[:, 0]


def by(values, folds=FOLDS):
    return breakdown(TRUTH, {"member": OOF[0]}, folds, pd.Series(values, name="column"))


def test_each_value_gets_the_score_of_its_scored_rows():
    values = np.array(["b", "a", None, "a"] * 100)
    table = by(pd.Categorical(values), FOLDS - 1)
    assert table["rows"].to_dict() == {"a": 160, "b": 80, "(missing)": 80}
    assert table.loc["b", "member"] == pytest.approx(ERRORS[(values == "b") & (FOLDS > 0)].mean())


@pytest.mark.parametrize("values", [np.arange(400.0), pd.date_range("2020-01-01", periods=400)])
def test_many_numbers_or_dates_are_cut_into_tenths(values):
    np.testing.assert_allclose(by(values)["member"], ERRORS.reshape(10, 40).mean(axis=1))


def test_rare_categories_are_pooled():
    table = by(pd.Categorical((np.arange(400) % 50).astype(str)))
    assert len(table) == MOST_SEGMENTS + 1
    assert table.loc["(20 others)", "rows"] == 160


def test_a_column_that_is_always_missing_is_one_segment():
    assert by(np.full(400, np.nan))["rows"].to_dict() == {"(missing)": 400}
