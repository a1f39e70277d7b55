import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from harness import Multiclass, Quantile, Survival, Task, Truth
from harness.report.calibration import binned_means, calibration, kaplan_meier


def charted(kind, y, predicted, classes=(), weights=None):
    truth = Truth(Task("main", ("y",), kind, None, classes), y, weights)
    return calibration(truth, predicted, np.arange(len(y)), predicted[:0])


def test_reliability_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    chance = random.random(3000)
    y = random.random(3000) < chance**2
    observed, predicted = calibration_curve(y, chance, n_bins=20, strategy="quantile")
    np.testing.assert_allclose(binned_means(chance, y, np.ones(3000)), [predicted, observed])


def test_kaplan_meier_agrees_with_scipy_under_ties_and_weights():
    random = np.random.default_rng(0)
    time, observed, weights = random.integers(20, size=200), random.random(200) < 0.6, random.integers(1, 4, 200)
    at = np.arange(-1, 21, 0.5)
    sample = stats.CensoredData.right_censored(time.repeat(weights), ~observed.repeat(weights))
    np.testing.assert_allclose(kaplan_meier(time, observed, weights, at), stats.ecdf(sample).sf.evaluate(at))


def test_confusion_agrees_with_scikit_learn_when_a_class_is_never_predicted():
    random = np.random.default_rng(0)
    y, chances, weights = random.integers(3, size=300), random.dirichlet([5, 0.01, 5], 300), random.random(300)
    found = charted(Multiclass(3), y[:, None].astype(float), chances, ("a", "b", "c"), weights)["confusion"]
    expected = confusion_matrix(y, chances.argmax(axis=1), sample_weight=weights, normalize="true")
    np.testing.assert_allclose(found["shares"], expected)


def test_a_band_that_is_too_narrow_shows_as_such():
    y = np.random.default_rng(0).normal(size=(20_000, 1))
    levels = (0.1, 0.5, 0.9)
    predicted = np.tile(stats.norm.ppf(levels) / 2, (len(y), 1))
    coverage = charted(Quantile(3, quantiles=levels), y, predicted)["plots"][0]
    expected = np.column_stack([levels, stats.norm.cdf(predicted[0])])
    np.testing.assert_allclose(coverage["series"][0]["points"], expected, atol=0.01)
    assert float(coverage["note"].split()[4].rstrip("%")) == pytest.approx(47.8, abs=1)


def test_true_survival_predictions_follow_the_observed_curves_despite_censoring():
    random = np.random.default_rng(0)
    mu = random.uniform(2, 4, 30_000)
    life, limit = np.expm1(random.normal(mu, 0.4)), random.uniform(0, 100, len(mu))
    y = np.column_stack([np.minimum(life, limit), life < limit])
    lines = charted(Survival(), y, np.column_stack([mu, np.full(len(mu), 0.4)]))["plots"][0]["series"]
    assert len(lines) == 6
    for actual, predicted in zip(lines[::2], lines[1::2], strict=True):
        np.testing.assert_allclose(actual["points"], predicted["points"], atol=0.025)
