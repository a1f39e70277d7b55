import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import lognorm
from sklearn import metrics as sk

from harness import Regression, Truth
from tests.predictions import EVERY_PAIRING, LEVELS, simulate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def by_column(function, **options):
    return lambda y, said, w: np.mean(
        [function(*pair, sample_weight=w, **options) for pair in zip(y.T, said.T, strict=True)]
    )


def one_against_rest(function):
    def reference(y, said, w):
        return by_column(function)(y if y.shape == said.shape else y == np.arange(said.shape[1]), said, w)

    return reference


def log_loss(y, said, w):
    return by_column(sk.log_loss)(y, said, w) if y.shape == said.shape else sk.log_loss(y, said, sample_weight=w)


def map_at_3(y, said, w):
    found = [1 / (row.index(true) + 1) if true in row else 0 for true, row in zip(y[:, 0], said.tolist(), strict=True)]
    return np.average(found, weights=w)


def pinball(y, said, w):
    losses = [sk.mean_pinball_loss(y, said[:, at], alpha=level, sample_weight=w) for at, level in enumerate(LEVELS)]
    return np.mean(losses)


def censored_nll(y, said, w):
    law = lognorm(said[:, 1], scale=np.exp(said[:, 0]))
    return -np.average(np.where(y[:, 1] == 1, law.logpdf(y[:, 0] + 1), law.logsf(y[:, 0] + 1)), weights=w)


def c_index(y, said, w):
    time, observed, w = y[:, 0], y[:, 1] == 1, np.ones(len(y)) if w is None else w
    first = observed[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~observed))
    return np.average((np.sign(said[:, 0] - said[:, :1]) + 1) / 2, weights=first * np.outer(w, w))


def median_ae(y, said, w):
    """Whole weights as repeated rows: scikit-learn's weighted median differs between its versions."""
    return np.median(np.repeat(np.abs(y - said)[:, 0], 1 if w is None else (4 * w).astype(int)))


REFERENCES = {
    "accuracy": lambda y, said, w: sk.accuracy_score(y, said, sample_weight=w),
    "auc": one_against_rest(sk.roc_auc_score),
    "average_precision": one_against_rest(sk.average_precision_score),
    "balanced_accuracy": by_column(sk.balanced_accuracy_score),
    "c_index": c_index,
    "censored_nll": censored_nll,
    "f1": lambda y, said, w: by_column(sk.f1_score, average="macro" if y.max() > 1 else "binary")(y, said, w),
    "log_loss": log_loss,
    "mae": by_column(sk.mean_absolute_error),
    "map_at_k": map_at_3,
    "mcc": by_column(sk.matthews_corrcoef),
    "median_ae": median_ae,
    "pinball": pinball,
    "qwk": by_column(sk.cohen_kappa_score, weights="quadratic", labels=range(5)),
    "r2": by_column(sk.r2_score),
    "rmse": by_column(sk.root_mean_squared_error),
    "rmsle": by_column(sk.root_mean_squared_log_error),
}
BUILT_IN = [pairing for pairing in EVERY_PAIRING if pairing[0] in REFERENCES]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "kind"), BUILT_IN)
def test_scores_and_resamples_match_the_reference(name, kind, weighted):
    truth, (predicted,), _ = simulate(name, kind, rows=200)
    random, metric = np.random.default_rng(1), truth.task.metric
    truth = replace(truth, weights=random.integers(0, 9, 200) / 4 if weighted else None)
    predicted = truth.task.kind.tidy(predicted.round(1).clip(0.05, 0.95 if truth.task.kind.probabilistic else None))
    decided = metric.decide(truth.task, predicted, metric.fit_rule(truth, predicted))
    assert metric.score(truth, decided) == pytest.approx(REFERENCES[name](truth.y, decided, truth.weights), rel=1e-12)

    rows = random.integers(200, size=200)
    expected = REFERENCES[name](truth.y[rows], decided[rows], truth.take(rows).weights)
    assert metric.resampler(truth, decided)(np.bincount(rows, minlength=200)) == pytest.approx(expected, rel=1e-12)


CELLS = st.tuples(
    st.booleans(), st.sampled_from([0, 0.25, 1]) | st.floats(0, 1), st.floats(0.01, 100), st.integers(0, 3)
)


@pytest.mark.parametrize("name", ["auc", "average_precision"])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(CELLS, max_size=40), st.booleans())
def test_ordering_metrics_with_any_ties_weights_and_draws(name, cells, weighted):
    y, predicted, weights, counts = np.array([*cells, (0, 0.25, 1, 1), (1, 0.25, 1, 1)], float).T
    truth = Truth(simulate(name, "binary", 2)[0].task, y[:, None], weights if weighted else None)
    metric, predicted, counts = truth.task.metric, predicted[:, None], counts.astype(np.int32)
    assert abs(metric.score(truth, predicted) - REFERENCES[name](truth.y, predicted, truth.weights)) < 1e-12
    rows = np.repeat(np.arange(len(y)), counts)
    expected = REFERENCES[name](truth.y[rows], predicted[rows], truth.take(rows).weights)
    assert abs(metric.resampler(truth, predicted)(counts) - expected) < 1e-12


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 20), st.booleans(), st.integers(0, 5), st.floats(0.1, 5)), max_size=40))
def test_concordance_with_any_ties(cells):
    table = np.array([*cells, (3, 1, 2, 1), (4, 0, 1, 1)], float)
    truth = Truth(simulate("c_index", "survival", 2)[0].task, table[:, :2], table[:, 3])
    assert truth.task.metric.score(truth, table[:, 2:]) == pytest.approx(c_index(truth.y, table[:, 2:], truth.weights))


@pytest.mark.parametrize("name", ["rmse", "mae", "r2"])
def test_several_targets_are_averaged(name):
    y, predicted = np.random.default_rng(0).normal(size=(2, 50, 2)) * [1, 100]
    task = replace(simulate(name, "regression", 2)[0].task, kind=Regression(2))
    assert task.metric.score(Truth(task, y), predicted) == pytest.approx(REFERENCES[name](y, predicted, None))


@pytest.mark.parametrize(("name", "kind"), BUILT_IN)
def test_the_search_loss_prefers_better_predictions(name, kind):
    (truth, good, _), (_, bad, _) = (simulate(name, kind, 500, noise=noise) for noise in (0.1, 2))
    loss = truth.task.metric.search_loss(truth)
    assert loss(good[0]) < loss(bad[0])


@pytest.mark.parametrize("name", ["auc", "average_precision"])
@pytest.mark.parametrize("shift", [-9, 0, 9])
def test_the_histogram_is_close_even_for_extreme_chances(name, shift):
    truth, (predicted,), _ = simulate(name, "binary", 30_000)
    predicted = truth.task.kind.unlink(truth.task.kind.link(predicted) / 2 + shift)
    metric = truth.task.metric
    assert -metric.search_loss(truth)(predicted) == pytest.approx(metric.score(truth, predicted), abs=1e-3)


def test_auc_is_undefined_for_one_class_and_skips_such_a_label():
    truth, (predicted,), _ = simulate("auc", "multilabel", 100)
    truth.y[:, 0] = 0
    expected = REFERENCES["auc"](truth.y[:, 1:], predicted[:, 1:], None)
    assert truth.task.metric.score(truth, predicted) == pytest.approx(expected)
    assert np.isnan(truth.task.metric.score(replace(truth, y=0 * truth.y), predicted))


def test_an_auc_score_imports_no_heavy_library():
    program = """
import sys, numpy as np
from harness import Binary, Task, Truth, statistics
from harness_plugins.metrics.auc import Auc
y = np.arange(10.0)[:, None] % 2
assert statistics.score(Truth(Task("t", ("y",), Binary(), Auc()), y), y, np.arange(10) % 5) == 1
assert not {"scipy", "sklearn", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
