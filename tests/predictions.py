"""Simulated labels, and members' predictions of them, for every kind of task."""

import numpy as np
from scipy.stats import norm

from harness import Binary, Metric, Multiclass, Multilabel, Quantile, Regression, Survival, Task, Truth, registry

LEVELS = (0.1, 0.5, 0.9)
EVERY_PAIRING = [
    (name, kind) for name in registry.names(Metric) for kind in registry.find(Metric, name, "metric").kinds
]
ONE_OF_EACH_KIND = [
    ("auc", "binary"),
    ("log_loss", "binary"),
    ("log_loss", "multiclass"),
    ("log_loss", "multilabel"),
    ("rmse", "regression"),
    ("rmsle", "regression"),
    ("mae", "regression"),
    ("pinball", "quantile"),
    ("censored_nll", "survival"),
]


def simulate(metric, kind, rows=1000, members=1, noise=0.7, seed=0, unseen=0.0):
    """The truth, OOF shaped (members, rows, outputs), and folds. `unseen` moves each row's label, but no member."""
    random, metric = np.random.default_rng(seed), registry.build(Metric, metric, "metric")
    columns = {"multiclass": 4, "multilabel": 3}.get(kind, 1)
    signal = random.normal(0, 1.5, (rows, columns))
    seen = signal + random.normal(0, noise, (members, rows, columns))
    signal[:, 0] += unseen
    value, classes = signal + random.normal(size=signal.shape), ()
    if kind == "multiclass":
        own, classes = Multiclass(4), tuple("abcd")
        y, oof = (
            (signal + random.gumbel(size=signal.shape)).argmax(axis=1)[:, None],
            [own.unlink(each) for each in seen],
        )
    elif kind in ("binary", "multilabel"):
        own, classes = Binary() if kind == "binary" else Multilabel(3), ("0", "1")
        y, oof = signal + random.logistic(size=signal.shape) > 1, own.unlink(seen - 1)
    elif kind == "quantile":
        own, y, oof = Quantile(3, quantiles=LEVELS), value, seen + norm.ppf(LEVELS)
    elif kind == "survival":
        time, end = np.expm1(4 + value / 2).clip(0).round(), random.integers(200, size=value.shape)
        own, y = Survival(), np.hstack([np.minimum(time, end), time <= end])
        oof = np.concatenate([4 + seen / 2, np.full(seen.shape, 0.5)], axis=2)
    elif metric.submits == "label":
        own, classes, y, oof = Regression(), tuple("34567"), (value / 2 + 2).round().clip(0, 4), seen / 2 + 2
    else:
        own = Regression(1, metric.regression_loss, metric.log_target)
        y, oof = (np.exp(5 + each / 2) if metric.log_target else 1000 + 50 * each for each in (value, seen))
    targets = tuple(f"y{number}" for number in range(y.shape[1]))
    return Truth(Task("main", targets, own, metric, classes), y.astype(float)), np.array(oof), np.arange(rows) % 5
