"""What every family promises, whatever its library."""

import subprocess
import sys
from dataclasses import replace
from shutil import which

import numpy as np
import pytest

from harness import Context, Matrix, Rows
from harness_plugins.models.catboost import CatBoost
from harness_plugins.models.extra_trees import ExtraTrees
from harness_plugins.models.knn import NearestNeighbours
from harness_plugins.models.lightgbm import LightGBM
from harness_plugins.models.linear import Linear
from harness_plugins.models.realmlp import RealMLP
from harness_plugins.models.xgboost import XGBoost
from tests.plugins.models.problems import KINDS, cases, loss, problem

MODELS = [
    LightGBM(rounds=60, learning_rate=0.3, patience=5),
    XGBoost(rounds=60, learning_rate=0.3, patience=5),
    CatBoost(rounds=60, learning_rate=0.5, patience=5, depth=4),
    RealMLP(layers=(32, 32), epochs=30, batch_size=64),
    Linear(),
    ExtraTrees(n_estimators=20),
    NearestNeighbours(n_neighbors=10, max_levels=5),
]


def label(value):
    return value if isinstance(value, str) else type(value).__name__


each_model = pytest.mark.parametrize("model", MODELS, ids=label)


@pytest.mark.parametrize(("model", "name"), [(model, name) for model in MODELS for name in cases(model)], ids=label)
def test_it_learns_quietly_and_survives_saving(model, name, tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    kind, test = KINDS[name], problem(name, seed=2)
    context = Context(kind)
    fitted = model.fit(problem(name), problem(name, 200, seed=1), context)
    predicted = model.predict(fitted, test.x, context)

    assert predicted.shape == (600, kind.outputs)
    np.testing.assert_allclose(kind.tidy(predicted), predicted, atol=1e-5 + 5 * (name == "quantiles"))
    constant = np.broadcast_to(predicted.mean(axis=0), predicted.shape)
    assert loss(kind, test.y, predicted) < 0.7 * loss(kind, test.y, constant)
    if kind.quantiles:
        np.testing.assert_allclose((test.y < predicted).mean(axis=0), kind.quantiles, atol=0.15)
    np.testing.assert_array_equal(model.predict(model.load(model.save(fitted)), test.x, context), predicted)
    assert (list(tmp_path.iterdir()), tuple(capfd.readouterr()), recwarn.list) == ([], ("", ""), [])


@pytest.mark.parametrize("model", [model for model in MODELS if model.stops_early], ids=label)
def test_pinned_rounds_repeat_the_stopped_fit_and_ignore_validation_labels(model):
    train, valid, context = problem("binary", 300), problem("binary", seed=1), Context(KINDS["binary"])
    noisy = replace(valid, y=np.where(np.arange(600)[:, None] % 5, valid.y, 1 - valid.y))
    stopped = model.fit(train, noisy, context)
    assert model.kept_round(stopped) < model.kept_round(model.fit(train, None, context))

    pinned = replace(context, rounds=model.kept_round(stopped))
    for watched in (None, replace(valid, y=1 - valid.y)):
        again = model.predict(model.fit(train, watched, pinned), valid.x, context)
        np.testing.assert_array_equal(again, model.predict(stopped, valid.x, context))


@each_model
def test_weights_decide_between_contradicting_rows(model):
    rows, context = problem("binary", 300), Context(KINDS["binary"])
    x = Matrix(np.vstack([rows.x.values] * 2), rows.x.levels)
    both = Rows(x, np.vstack([rows.y, 1 - rows.y]), np.repeat([0.1, 1.9], 300))
    predicted = model.predict(model.fit(both, None, context), rows.x, context)
    assert ((predicted > 0.5) != rows.y).mean() > 0.8


@each_model
@pytest.mark.parametrize("name", ["binary", "squared"])
def test_a_few_rows_and_an_empty_column_are_enough(model, name):
    train, test, context = problem(name, 6), problem(name, 20, seed=1), Context(KINDS[name])
    train.x.values[:, 1] = np.nan
    predicted = model.predict(model.fit(train, test.take(slice(2)), context), test.x, context)
    assert np.isfinite(predicted).all()


@each_model
@pytest.mark.parametrize("columns", [[0, 3], [0], [3]], ids=["both", "number", "category"])
def test_training_needs_no_missing_value_and_no_column_of_each_sort(model, columns):
    rows, context = problem("binary", 100), Context(KINDS["binary"])
    x = Matrix(np.nan_to_num(rows.x.values[:, columns]), tuple(rows.x.levels[column] for column in columns))
    fitted = model.fit(replace(rows, x=x), None, context)
    x.values[0] = np.nan
    assert np.isfinite(model.predict(fitted, x, context)).all()


@each_model
@pytest.mark.skipif(which("nvidia-smi") is not None, reason="this machine may have a GPU")
def test_no_gpu_is_found_where_there_is_none(model):
    assert model.has_gpu() is False


def test_making_and_checking_a_model_imports_no_heavy_library():
    lines = [f"from {type(model).__module__} import {label(model)} as M; M().check()" for model in MODELS]
    heavy = "{'catboost', 'lightgbm', 'numba', 'scipy', 'sklearn', 'torch', 'xgboost'}"
    script = "\n".join([*lines, f"import sys; print({heavy} & set(sys.modules))"])
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
