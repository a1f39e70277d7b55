"""Small simulated problems of every kind, with a known signal in columns 0 and 2."""

import numpy as np

from harness import Binary, Matrix, Multiclass, Multilabel, Quantile, Regression, Rows, Survival

KINDS = {
    "binary": Binary(),
    "multiclass": Multiclass(outputs=3),
    "multilabel": Multilabel(outputs=2),
    "squared": Regression(),
    "absolute": Regression(loss="absolute"),
    "two_targets": Regression(outputs=2),
    "quantile": Quantile(quantiles=(0.8,)),
    "quantiles": Quantile(outputs=2, quantiles=(0.2, 0.8)),
    "survival": Survival(),
}
LEVELS = (0, 0, 4, 40, 0)


def cases(model):
    """The names of the problems that the engine would hand to this family in one fit."""
    several = ("multilabel", "two_targets", "quantiles")
    return [
        name for name, kind in KINDS.items() if kind.name in model.kinds and (model.multi_output or name not in several)
    ]


def problem(name, count=600, seed=0):
    rng = np.random.default_rng(seed)
    codes = [rng.integers(0, levels, count) for levels in LEVELS[2:4]]
    values = np.column_stack([rng.normal(size=(count, 2)), *codes, np.ones(count)]).astype(np.float32)
    signal = 2 * values[:, 0] + 2 * (values[:, 2] == 1) + rng.normal(scale=0.5, size=count)
    values[rng.random(values.shape) < [0, 0.1, 0.02, 0.1, 0]] = np.nan
    time = np.expm1(3 + signal / 4).clip(0)
    columns = {
        "binary": [signal > 0.5],
        "multiclass": [np.digitize(signal, [-0.5, 1.5])],
        "multilabel": [signal > 0.5, signal < -1],
        "two_targets": [50 + 10 * signal, -signal],
        "survival": [np.minimum(time, 40), time < 40],
    }.get(name, [50 + 10 * signal])
    return Rows(Matrix(values, LEVELS), np.column_stack(columns).astype(np.float64), np.ones(count))


def loss(kind, y, predicted):
    if kind.name == "multiclass":
        return -np.log(predicted[np.arange(len(y)), y[:, 0].astype(int)].clip(1e-6)).mean()
    if kind.probabilistic:
        return -np.log(np.where(y == 1, predicted, 1 - predicted).clip(1e-6)).mean()
    if kind.name == "survival":
        return np.abs(np.log1p(y[:, 0]) - predicted[:, 0])[y[:, 1] == 1].mean()
    levels = np.array(kind.quantiles or 0.5)
    return np.maximum(levels * (y - predicted), (levels - 1) * (y - predicted)).mean()
