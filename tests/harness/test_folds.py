import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Data, HarnessError
from harness.folds import make_folds
from harness.problem import make_problem
from harness.settings import FoldSettings, TaskSettings

quick = settings(max_examples=25, deadline=None, derandomize=True)


def folds_of(labels, units=None, extra=0, member_count=None, **options):
    frame = pd.DataFrame({"unit": np.asarray(np.zeros(len(labels)) if units is None else units, dtype=float)})
    outcomes = pd.DataFrame({"y": np.asarray(labels, dtype=float)})
    ids = pd.Index(np.arange(len(labels) - extra).astype(str))
    data = Data(frame, outcomes, ("unit",), ids, ids[:0], ("y",), "multiclass")
    problem = make_problem("main", TaskSettings(metric="log_loss"), data, "competition")
    return make_folds(FoldSettings(**options), problem, data, member_count)


@quick
@given(st.lists(st.integers(1, 40), min_size=2, max_size=6), st.integers(0, 99))
def test_stratified_folds_share_out_every_class_and_ten_refine_five(sizes, seed):
    labels = np.repeat(np.arange(len(sizes) + 1), [10, *sizes])
    five, ten = (folds_of(labels, member_count=count, seed=seed).assignment[0] for count in (5, 10))
    shares = pd.crosstab(labels, five)
    assert shares.shape[1] == 5
    assert (shares.max(axis=1) - shares.min(axis=1)).max() <= 1
    np.testing.assert_array_equal(ten % 5, five)


@quick
@given(st.lists(st.integers(1, 30), min_size=30, max_size=60), st.integers(0, 99))
def test_grouped_folds_keep_groups_whole_and_ten_refine_five(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    options = {"scheme": "grouped", "column": "unit", "seed": seed}
    five, ten = (folds_of(np.arange(len(groups)) % 2, groups, 0, count, **options).assignment[0] for count in (5, 10))
    assert pd.Series(ten).groupby(groups).nunique().max() == 1
    assert pd.Series(five).groupby(ten).nunique().max() == 1
    assert np.ptp(np.bincount(five, minlength=5)) <= max(sizes)


@pytest.mark.parametrize("periods", [2, 7, 200])
def test_forward_folds_train_only_on_the_past_extra_rows_included(periods):
    times = np.random.default_rng(0).integers(0, periods, 1100)
    folds = folds_of(np.arange(1100) % 2, times, extra=100, scheme="forward", column="unit")
    assert folds.count == min(5, periods - 1)
    assert (folds.assignment[0][times[:1000] == 0] == -1).all()
    for fold in range(folds.count):
        split = folds.split(0, fold, with_extra=True)
        assert times[split.train].max() < times[split.valid].min()
        assert (split.train >= 1000).any()
    assert len(folds.split(0, None, with_extra=True).train) == 1100


def test_extra_rows_of_a_scored_group_stay_out_of_its_fold():
    groups = np.arange(120) % 10
    split = folds_of(np.arange(120) // 60, groups, extra=20, scheme="grouped", column="unit").split(0, 0, True)
    assert not set(groups[split.train]) & set(groups[split.valid])
    assert (split.train >= 100).sum() == 16


def test_a_users_column_gives_the_folds_and_repeats_differ():
    labels, own = np.arange(60) % 2, np.arange(60) // 20 * 10
    np.testing.assert_array_equal(folds_of(labels, own, scheme="column", column="unit").assignment[0], own // 10)
    first, second = folds_of(labels, repeats=2).assignment
    assert (first != second).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "grouped"}, "needs folds.column"),
        ({"scheme": "grouped", "column": "unit"}, "5 folds need at least 5 values of unit; there are 1"),
        ({"scheme": "forward", "column": "unit"}, "at least two values of unit"),
        ({"scheme": "forward", "column": "unti"}, "Did you mean 'unit'"),
        ({"column": "unit"}, "needs folds.scheme"),
    ],
)
def test_impossible_folds_are_refused(options, message):
    with pytest.raises(HarnessError, match=message):
        folds_of(np.arange(20) % 2, **options)
