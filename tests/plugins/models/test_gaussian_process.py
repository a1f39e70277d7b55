import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import log_loss, r2_score

from harness import Binary, Context, Matrix, Multiclass, Regression, Rows
from harness_plugins.models.gaussian_process import GaussianProcess, marginal_loss, penalised_loss

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4))
X[:, 3] = RANDOM.integers(0, 3, 300)
SIGNAL = np.sin(2 * X[:, 0]) + (X[:, 3] == 1) + RANDOM.normal(0, 0.1, 300)


def fit_and_predict(kind, y, values=X, weights=None):
    x, model, context = Matrix(values.astype(np.float32), (0, 0, 0, 3)), GaussianProcess(), Context(kind)
    rows = Rows(x, y.reshape(-1, 1).astype(float), np.ones(len(y)) if weights is None else weights)
    return model.predict(model.fit(rows.take(slice(200)), None, context), x.take(slice(200, None)), context)


def test_the_likelihood_is_scikit_learns():
    point, x, y = np.array([0.3, -1, -0.5, 0.2, -2, -1]), X[:60], np.column_stack([SIGNAL[:60], X[:60, 1]])
    kernel = ConstantKernel(np.exp(0.3)) * Matern(np.exp(-point[2:] / 2), nu=1.5) + WhiteKernel(np.exp(-1))
    theirs = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y).log_marginal_likelihood()
    ours, _ = marginal_loss(point, x, np.arange(4), y, np.ones(60))
    assert ours + y.size * np.log(2 * np.pi) / 2 == pytest.approx(-theirs, rel=1e-9)


def test_the_gradient_matches_finite_differences():
    point = np.array([0.3, -1, -0.5, 0.2, -2])
    data = X[:60], np.array([0, 1, 2, 2]), SIGNAL[:60, None], np.linspace(0.5, 2, 60)
    numeric = approx_fprime(point, lambda each: penalised_loss(each, *data)[0], 1e-6)
    assert penalised_loss(point, *data)[1] == pytest.approx(numeric, abs=1e-3)


def test_it_learns_a_curve_despite_gaps_and_noise_columns():
    values = X.copy()
    values[::7, 1] = values[250, 3] = np.nan
    assert r2_score(SIGNAL[200:], fit_and_predict(Regression(), SIGNAL, values)) > 0.9


def test_a_trend_is_not_followed_past_the_training_range():
    values = X.copy()
    values[200:, 0] = 10
    assert fit_and_predict(Regression(), X[:, 0], values).max() < X[:200, 0].max() + 0.1


def test_rows_of_little_weight_count_for_little():
    wrong = (np.arange(300) < 200) & (np.arange(300) % 2 == 0)
    predicted = fit_and_predict(Regression(), np.where(wrong, -SIGNAL, SIGNAL), weights=np.where(wrong, 1e-3, 1))
    assert r2_score(SIGNAL[200:], predicted) > 0.85


@pytest.mark.parametrize(("kind", "edges"), [(Binary(), [0.3]), (Multiclass(3), [0, 0.8])])
def test_chances_are_sharp_on_signal_and_modest_on_noise(kind, edges):
    y = np.digitize(SIGNAL, edges)
    shuffled = np.random.default_rng(1).permutation(y)
    assert log_loss(y[200:], fit_and_predict(kind, y)) < 0.4
    assert log_loss(shuffled[200:], fit_and_predict(kind, shuffled)) < np.log(len(edges) + 1) + 0.06
