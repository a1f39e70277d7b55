import numpy as np
import onnxruntime
import pytest

from harness import Binary, Context, Matrix, Multiclass, Quantile, Regression, Rows, Survival
from harness_plugins.models.xgboost import XGBoost


def rows_for(kind, count=600):
    random = np.random.default_rng(0)
    values = np.column_stack(
        [random.normal(size=(count, 2)), random.integers(12, size=count), random.integers(3, size=count)]
    )
    signal = values[:, 0] + np.sin(values[:, 2] * 5) + (values[:, 3] == 1) + random.normal(0, 0.3, count)
    values[random.random(values.shape) < 0.2] = np.nan
    y = {
        "binary": signal > 1,
        "multiclass": np.digitize(signal, [-1, 1]),
        "survival": np.column_stack([np.exp(signal + 2), random.random(count) < 0.6]),
    }.get(kind.name, 90 + signal)
    return Rows(Matrix(values.astype(np.float32), (0, 0, 12, 3)), y.reshape(count, -1).astype(float), np.ones(count))


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (Binary(), {}),
        (Multiclass(3), {}),
        (Regression(), {}),
        (Regression(), {"gamma": 20}),
        (Regression(), {"params": {"objective": "count:poisson"}}),
        (Regression(), {"params": {"num_parallel_tree": 3}}),
        (Quantile(quantiles=(0.9,)), {}),
        (Survival(), {"sigma": 0.8}),
    ],
)
def test_the_graph_predicts_as_the_booster_does_with_gaps_and_categories(kind, parameters):
    model, rows, context = XGBoost(rounds=25, learning_rate=0.3, **parameters), rows_for(kind), Context(kind)
    fitted = model.load(model.save(model.fit(rows, None, context)))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.to_onnx(fitted, 4, context), options)
    native = model.predict(fitted, rows.x, context)
    assert native[:, 0].std() > 0.05
    np.testing.assert_allclose(session.run(["predictions"], {"x": rows.x.values})[0], native, rtol=1e-5, atol=1e-5)
