import os
from dataclasses import replace

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from harness import Context, HarnessError, Matrix, Rows
from harness_plugins.models.extra_trees import ExtraTrees
from harness_plugins.models.knn import NearestNeighbours
from harness_plugins.models.linear import Linear
from tests.plugins.models.problems import KINDS, loss, problem


@pytest.mark.parametrize("function", [os.getcwd, np.load])
def test_a_saved_model_that_names_a_function_is_refused(function):
    with pytest.raises(HarnessError, match="only classes of numpy, scipy, sklearn"):
        Linear().load(skops.io.dumps({"columns": FunctionTransformer(function), "linear": LogisticRegression()}))


def test_reweighted_ridge_reaches_the_exact_quantile_fit():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 2)).astype(np.float32)
    rows = Rows(Matrix(values, (0, 0)), 100 * (values[:, :1] + rng.exponential(size=(400, 1))), np.ones(400))
    context = Context(KINDS["quantile"])
    ours = Linear().predict(Linear().fit(rows, None, context), rows.x, context)
    exact = QuantileRegressor(quantile=0.8, alpha=0).fit(values, rows.y[:, 0]).predict(values)[:, None]
    assert loss(context.kind, rows.y, ours) < 1.005 * loss(context.kind, rows.y, exact)


def test_too_wide_a_one_hot_is_refused_until_levels_are_limited():
    rows, context = problem("binary"), Context(KINDS["binary"])
    rows = replace(rows, x=Matrix(rows.x.values, (0, 0, 4, 300_000, 0)))
    with pytest.raises(HarnessError, match="limit is 200,000"):
        Linear().fit(rows, None, context)
    assert Linear(max_levels=10).fit(rows, None, context)["linear"].coef_.shape[1] < 25


@pytest.mark.parametrize("model", [ExtraTrees(n_estimators=10, min_samples_leaf=1), NearestNeighbours(n_neighbors=3)])
def test_no_class_is_ruled_out(model):
    rows, context = problem("multiclass"), Context(KINDS["multiclass"], threads=2)
    assert model.predict(model.fit(rows, None, context), rows.x, context).min() > 0.01


def test_neighbours_keep_at_most_max_rows():
    fitted = NearestNeighbours(max_rows=100).fit(problem("binary"), None, Context(KINDS["binary"]))
    assert len(fitted["values"]) == len(fitted["labels"]) == 100


def test_a_model_from_another_scikit_learn_is_refused(monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("sklearn.base.__version__", "1.0.0")
        saved = Linear().save(StandardScaler())
    with pytest.raises(HarnessError, match=r"pip install scikit-learn==1\.0\.0"):
        Linear().load(saved)


def test_a_clipped_linear_model_does_not_extrapolate_an_outlier():
    values = np.linspace(-1, 1, 201, dtype=np.float32)[:, None]
    train, context = Rows(Matrix(values, (0,)), values.astype(float), np.ones(201)), Context(KINDS["squared"])
    far = Matrix(np.array([[0.5], [100]], dtype=np.float32), (0,))
    for clip, expected in ((None, 100), (3, 3 * values.std())):
        model = Linear(alpha=1e-6, clip=clip)
        predicted = model.predict(model.fit(train, None, context), far, context)
        np.testing.assert_allclose(predicted[:, 0], [0.5, expected], rtol=1e-4)
