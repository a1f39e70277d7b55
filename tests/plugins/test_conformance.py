"""Every plugin of this package passes the checks that it asks of other people's."""

import numpy as np
import pandas as pd
import pytest

from harness import Blender, Block, Metric, Model, Overlay, registry
from harness.testing import check_blender, check_block, check_metric, check_model, check_overlay, sample_frame
from harness_plugins.f1.lap_targets import CLIFF, CLIFF_CLASSES
from harness_plugins.f1.tyre_priors import TyrePriors

BOOSTING = {"rounds": 15, "learning_rate": 0.3, "patience": 3}
PARAMETERS = {
    "formulas": {"columns": {"twice": "2 * size", "red": "colour == 'red'"}},
    "sequence": {"by": "colour", "order": "when", "lags": {"size": [1]}},
    "survival_weights": {"age": "count", "duration": "duration", "observed": "observed"},
    "catboost": BOOSTING | {"depth": 3},
    "lightgbm": BOOSTING,
    "xgboost": BOOSTING,
    "extra_trees": {"n_estimators": 10},
    "realmlp": {"layers": [32], "epochs": 10, "batch_size": 64},
    "residual": {"groups": [{"columns": ["colour", "count"], "alpha": 1}], "strengths": [1]},
}
QUICK_MODELS = ("cohort", "lightgbm")


def names(contract):
    entries = registry.entry_points().select(group=registry.GROUPS[contract])
    return sorted(entry.name for entry in entries if entry.value.startswith("harness_plugins."))


def build(contract, name):
    return registry.build(contract, {"plugin": name, **PARAMETERS.get(name, {})}, name)


@pytest.mark.parametrize("name", [name for name in names(Block) if name != "tyre_priors"])
def test_blocks(name):
    rows = np.arange(len(sample_frame()))
    check_block(build(Block, name), outcomes=pd.DataFrame({"duration": 1.0 + rows % 7, "observed": rows % 2.0}))


def test_tyre_priors():
    random, block, base = np.random.default_rng(0), TyrePriors(), sample_frame()
    numbers = {name: random.integers(1, 5, len(base)).astype(float) for name in block.inputs(base)}
    frame = base.assign(**numbers | {"Circuit": base["shape"], "Compound": base["colour"]})
    outcomes = pd.DataFrame({name: random.integers(0, 2, len(base)).astype(float) for name in block.outcomes()})
    cliffs = pd.Categorical(random.choice(CLIFF_CLASSES, len(base)))
    check_block(block, frame, outcomes.assign(**{"stint_id": np.arange(len(base), dtype=float), CLIFF: cliffs}))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in QUICK_MODELS else pytest.mark.slow)
        for name in names(Model)
        if name != "sklearn"
    ],
)
def test_models(name):
    check_model(build(Model, name))


@pytest.mark.slow
def test_estimators():
    from sklearn.linear_model import LogisticRegression, Ridge

    family = registry.find(Model, "sklearn", "model")
    check_model(family(estimator=LogisticRegression()), kinds=["binary", "multiclass", "multilabel"])
    check_model(family(estimator=Ridge()), kinds=["regression"])


@pytest.mark.parametrize("spec", [*names(Blender), {"plugin": "hill_climb", "mode": "rank"}], ids=str)
def test_blenders(spec):
    check_blender(registry.build(Blender, spec, "blender"))


@pytest.mark.parametrize("name", names(Overlay))
def test_overlays(name):
    check_overlay(build(Overlay, name))


@pytest.mark.parametrize("name", names(Metric))
def test_metrics(name):
    check_metric(build(Metric, name))
