import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit, logit

from harness import Truth
from harness.store.store import Store
from harness_plugins.overlays.calibration import Calibration
from harness_plugins.overlays.residual import Residual
from harness_plugins.overlays.snap import Snap
from tests.predictions import ONE_OF_EACH_KIND, simulate

TEAMS = np.arange(3000) // 7 % 12
FRAME = pd.DataFrame({"team": pd.Categorical(TEAMS.astype(str)), "stint": np.where(TEAMS % 4, TEAMS % 4, np.nan)})
OLD, NEW = np.arange(2000), np.arange(2000, 3000)


def gain_on_new_rows(overlay, truth, predicted, folds, tmp_path):
    store = Store(tmp_path)
    store.put("blends", "state", overlay.fit(predicted[OLD], FRAME.take(OLD), truth.take(OLD), folds[OLD]))
    corrected = overlay.apply(predicted[NEW], FRAME.take(NEW), store.get("blends", "state"), truth.task)
    loss = truth.task.metric.search_loss(truth.take(NEW))
    return (loss(predicted[NEW]) - loss(corrected)) / abs(loss(predicted[NEW]))


@pytest.mark.parametrize(("name", "kind"), ONE_OF_EACH_KIND)
def test_residual_removes_a_group_bias(name, kind, tmp_path):
    truth, (predicted,), folds = simulate(name, kind, 3000, noise=0.1, unseen=TEAMS % 3 - 1)
    overlay = Residual(groups=[{"columns": ["team"], "alpha": 20}, {"columns": ["team", "stint"], "weight": 0.1}])
    assert gain_on_new_rows(overlay, truth, predicted, folds, tmp_path) > 0.01


def test_residual_follows_its_formula_and_leaves_unseen_groups_alone():
    truth, (predicted,), folds = simulate("auc", "binary", 3000)
    overlay = Residual(groups=[{"columns": ["team"], "alpha": 240, "weight": 0.5}], strengths=[0.75])
    state = overlay.fit(predicted, FRAME, truth, folds)

    def smoothed(values, rows):
        return logit((values[rows & (TEAMS == 3)].sum() + 240 * values[rows].mean()) / ((TEAMS[rows] == 3).sum() + 240))

    bias = np.mean([smoothed(truth.y, folds != fold) - smoothed(predicted, folds != fold) for fold in range(5)])
    new = pd.DataFrame({"team": pd.Categorical(["new", "3", None])})
    corrected = overlay.apply(np.full((3, 1), 0.5), new, state, truth.task)
    np.testing.assert_allclose(corrected[:, 0], [0.5, expit(0.75 * 0.5 * bias), 0.5], rtol=1e-12)


def test_residual_refuses_a_negative_strength():
    with pytest.raises(ValidationError):
        Residual(groups=[{"columns": ["team"]}], strengths=[-1])


@pytest.mark.parametrize(("name", "kind"), ONE_OF_EACH_KIND[1:])
def test_calibration_removes_a_shift(name, kind, tmp_path):
    truth, (predicted,), folds = simulate(name, kind, 3000, noise=0.1, unseen=1.5)
    assert gain_on_new_rows(Calibration(), truth, predicted, folds, tmp_path) > 0.03


def test_snap_helps_a_target_of_few_values_and_leaves_a_continuous_one(tmp_path):
    truth, (predicted,), folds = simulate("mae", "regression", 3000)
    assert gain_on_new_rows(Snap(), truth, predicted, folds, tmp_path) == 0
    stepped = Truth(truth.task, (predicted / 50).round() * 50)
    noisy = stepped.y + np.random.default_rng(0).normal(0, 10, predicted.shape)
    assert gain_on_new_rows(Snap(), stepped, noisy, folds, tmp_path) > 0.8
