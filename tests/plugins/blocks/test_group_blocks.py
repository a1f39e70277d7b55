"""Counts, frequency, in_extra, group statistics and z-scores."""

import numpy as np
import pytest

from harness import HarnessError
from harness_plugins.blocks.counts import Counts
from harness_plugins.blocks.frequency import Frequency
from harness_plugins.blocks.group_statistics import GroupStatistics
from harness_plugins.blocks.in_extra import InExtra
from harness_plugins.blocks.z_scores import ZScores
from tests.plugins.blocks.frames import labels, run, typed, values

FRAME = typed({"a": list("xxyxzx"), "n": [1, 2, 5, 10, 20, 6]}, ["train"] * 3 + ["extra"] * 2 + ["test"])


def test_counts_are_over_train_and_test():
    added = run(Counts(log=True), FRAME)
    assert added["a_count"].tolist() == [3, 3, 1, 3, 0, 3]
    assert added["a_log_count"][0] == np.log(4)
    assert run(Counts(include_extra=True), FRAME)["a_count"].tolist() == [4, 4, 1, 4, 1, 4]


def test_frequency_is_weighted_and_rarity_is_by_rows():
    added = run(Frequency(rare={"a": 2}), FRAME[:3], labels([0] * 3, [0.5, 0.25, 9]), typed({"a": list("xyq")}))
    assert added["a_frequency"].tolist() == [0.75, 9, 0]
    assert added["a_rare"].tolist() == [0, 1, 1]
    with pytest.raises(HarnessError, match="not among the `keys`"):
        run(Frequency(rare={"n": 2}), FRAME)


def test_in_extra():
    assert run(InExtra(), FRAME)["a_in_extra"].tolist() == [1, 1, 0, 1, 1, 1]
    assert run(InExtra(), FRAME[:3]).shape == (3, 0)


def test_group_statistics_with_extra_rows_looked_up_or_apart():
    groups = [{"by": "a", "columns": ["n"], "statistics": ["mean"], "gaps": ["min"], "shares": ["max"]}]
    added = run(GroupStatistics(groups=groups), FRAME)
    assert values(added["n_mean_by_a"]) == [3, 3, 5, 3, None, 3]
    assert values(added["n_min_by_a_gap"]) == [0, 1, 0, 9, None, 5]
    assert added["n_max_by_a_share"][1] == 2 / 6
    assert values(run(GroupStatistics(groups=groups, extra_apart=True), FRAME)["n_mean_by_a"]) == [3, 3, 5, 10, 20, 3]


def test_z_scores_fall_back_to_all_rows_for_constant_and_unseen_groups():
    frame = typed({"a": list("xxxyyy"), "n": [1, 5, np.nan, 0.1, 0.1, 0.1]})
    weights = np.array([3, 1, 7, 0.7, 0.7, 0.7])
    new = typed({"a": list("xyqx"), "n": [4, 4, 4, np.nan]})
    scores = run(ZScores(), frame, labels([0] * 6, weights), new)["n_z_by_a"]
    known = frame["n"].notna()
    mean = np.average(frame["n"][known], weights=weights[known])
    overall = (4 - mean) / (np.sqrt(np.cov(frame["n"][known], aweights=weights[known], ddof=0)) + 1e-6)
    assert scores.tolist() == pytest.approx([2 / (np.sqrt(3) + 1e-6), overall, overall, np.nan], nan_ok=True)


def test_text_cannot_be_averaged():
    with pytest.raises(HarnessError, match="'a' holds text"):
        run(GroupStatistics(groups=[{"by": "n", "columns": ["a"]}]), FRAME)
