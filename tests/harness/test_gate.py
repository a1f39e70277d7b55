from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness import HarnessError, statistics
from harness.blending import blend
from harness.gate import judge, least_gain
from harness_plugins.blenders.hill_climb import HillClimb
from harness_plugins.blenders.stack import Stack
from harness_plugins.overlays.calibration import Calibration
from harness_plugins.overlays.residual import Residual
from tests.predictions import simulate

OVERLAYS = {name: Residual(groups=[{"columns": [name], "alpha": 50}]) for name in ("team", "noise")}


def groups_of(rows, seed=0):
    random = np.random.default_rng(seed + 1000)
    return pd.DataFrame({name: random.integers(10, size=rows).astype(float) for name in OVERLAYS})


def judged(truth, oof, folds, frame, min_gain=0.0003, overlays=OVERLAYS, blenders=None):
    base = blend([f"m{number}" for number in range(len(oof))], oof, truth, folds, blenders or {})
    return base, judge(base, frame, truth, folds, overlays, min_gain, 100)


@pytest.mark.parametrize(("name", "kind"), [("auc", "binary"), ("log_loss", "multiclass"), ("rmse", "regression")])
def test_a_planted_group_bias_is_promoted(name, kind):
    frame = groups_of(3000)
    truth, oof, folds = simulate(name, kind, 3000, unseen=frame["team"].to_numpy() % 3 - 1)
    base, found = judged(truth, oof, folds, frame)
    assert found.applied == "team"
    assert [each["decision"] == "promoted" for each in found.decisions] == [True, False]
    assert statistics.direction(truth.task.metric) * (found.score - base.score) > 0.005
    assert found.score == statistics.score(truth, found.oof, folds)

    base, found = judged(truth, oof, folds, frame, min_gain=0.5)
    assert (found.decisions[0]["decision"], found.applied, found.score) == ("watchlist", None, base.score)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_planted_bias_is_promoted_with_few_folds(count):
    frame = groups_of(3000)
    truth, oof, _ = simulate("auc", "binary", 3000, unseen=frame["team"].to_numpy() % 3 - 1)
    assert judged(truth, oof, np.arange(3000) % count, frame)[1].applied == "team"


def test_an_overlay_that_changes_nothing_never_gains():
    truth, oof, folds = simulate("auc", "binary", 500, members=2)
    base = blend(["a", "b"], oof, truth, folds, {"climb": HillClimb()})
    unlucky = replace(base, oof=oof[0], score=statistics.score(truth, oof[0], folds))
    idle = {"idle": Residual(groups=[{"columns": ["team"]}], strengths=[0])}
    (found,) = judge(unlucky, groups_of(500), truth, folds, idle, 0, 100).decisions
    assert (found["gain"], found["decision"], found["p5"]) == (0, "rejected", None)


def test_the_least_gain_of_an_error_in_units_is_a_share_of_it():
    tasks = [
        simulate(*pairing, 2)[0].task
        for pairing in [("rmse", "regression"), ("r2", "regression"), ("log_loss", "binary")]
    ]
    assert [least_gain(task, 500, 0.001) for task in tasks] == [0.5, 0.001, 0.001]


def test_an_unsuitable_overlay_is_skipped_and_a_missing_column_is_named():
    truth, oof, folds = simulate("auc", "binary", 100)
    assert judged(truth, oof, folds, groups_of(100), overlays={"calibration": Calibration()})[1].decisions == []
    with pytest.raises(HarnessError, match="Did you mean 'teams'"):
        judged(truth, oof, folds, groups_of(100).rename(columns={"team": "teams"}))


@pytest.mark.parametrize(("seeds", "most"), [(6, 0.53), pytest.param(30, 0.515, marks=pytest.mark.slow)])
def test_shuffled_labels_earn_neither_score_nor_promotion(seeds, most):
    """Members are out-of-fold group means, whose errors carry the other folds' labels."""
    scores, promotions = [], 0
    for seed in range(seeds):
        (truth, _, folds), frame = simulate("auc", "binary", 600, seed=seed), groups_of(600, seed)
        oof = np.empty((2, 600, 1))
        for member, group in enumerate(frame.to_numpy(int).T):
            for fold in range(5):
                others = folds != fold
                means = np.bincount(group[others], truth.y[others, 0]) / np.bincount(group[others])
                oof[member, ~others, 0] = means[group[~others]]
        blenders = {"climb": HillClimb(), "ranks": HillClimb(mode="rank"), "stack": Stack()}
        _, found = judged(truth, oof, folds, frame, blenders=blenders)
        scores.append(found.score)
        promotions += found.applied is not None
    assert np.mean(scores) <= most
    assert promotions <= np.ceil(seeds / 10)


@pytest.mark.parametrize("count", [1, 2])
def test_few_folds_are_never_split_through_a_group_or_a_period(count):
    """Each team is in one fold only, so its bias can be learned from nowhere but its own rows."""
    frame = groups_of(3000)
    teams = frame["team"].to_numpy(int)
    truth, oof, _ = simulate("auc", "binary", 3000, unseen=teams % 3 - 1)
    base = blend(["m"], oof, truth, teams % count, {})
    for apart in ({"groups": teams}, {"whole_folds": True}):
        found = judge(base, frame, truth, teams % count, OVERLAYS, 0.0003, 50, **apart)
        assert (found.applied, found.score) == (None, base.score)
