"""Each kind's training loss as a smooth function of linked predictions, for linear corrections to minimise.

Linked predictions are those of `Kind.link`, except that a survival scale is replaced by its log.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from harness import Array, Kind, Multiclass, Survival

Likelihood: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From linked predictions to losses with one row a row, and their slopes shaped like the predictions."""

_ROUNDING = 0.05


def link(kind: Kind, predicted: Array) -> Array:
    linked = kind.link(np.asarray(predicted, dtype=np.float64))
    return np.column_stack([linked[:, 0], np.log(linked[:, 1])]) if isinstance(kind, Survival) else linked


def unlink(kind: Kind, linked: Array) -> Array:
    if isinstance(kind, Survival):
        linked = np.column_stack([linked[:, 0], np.exp(linked[:, 1])])
    return kind.unlink(linked)


def error_scale(kind: Kind, y: Array, linked: Array) -> Array:
    """Each output's typical error, by which losses are freed of the target's units."""
    if kind.probabilistic or isinstance(kind, Survival):
        return np.ones(linked.shape[1])
    errors = kind.to_training(y) - linked
    scale = np.sqrt(np.square(errors).mean(axis=0)) if kind.loss == "squared" else np.abs(errors).mean(axis=0)
    return np.where(scale > 0, scale, 1)


def likelihood(kind: Kind, y: Array, scale: Array) -> Likelihood:
    target = kind.indicators(y)
    if isinstance(kind, Survival):
        return lambda linked: _log_normal(target[:, 0], target[:, 1] == 1, linked)
    if kind.probabilistic:
        classify = _softmax if isinstance(kind, Multiclass) else _logistic
        return lambda linked: classify(target, linked)
    levels = np.array(kind.quantiles or 0.5)

    def regress(linked: Array) -> tuple[Array, Array]:
        excess = (linked - target) / scale
        if kind.loss == "squared":
            return excess**2 / 2, excess / scale
        size = np.sqrt(excess**2 + _ROUNDING**2)  # The pinball loss, with its corner rounded.
        return size / 2 + (0.5 - levels) * excess, (excess / size / 2 + 0.5 - levels) / scale

    return regress


def _logistic(target: Array, logits: Array) -> tuple[Array, Array]:
    logits = np.clip(logits, -500, 500)
    odds = np.exp(logits)
    return np.log(1 + odds) - target * logits, odds / (1 + odds) - target


def _softmax(target: Array, logs: Array) -> tuple[Array, Array]:
    shifted = logs - logs.max(axis=1, keepdims=True)
    odds = np.exp(shifted)
    total = odds.sum(axis=1, keepdims=True)
    return target * (np.log(total) - shifted), odds / total - target


def _log_normal(log_time: Array, observed: Array, linked: Array) -> tuple[Array, Array]:
    from scipy.special import log_ndtr

    log_scale = np.clip(linked[:, 1], -15, 15)
    z = (log_time - linked[:, 0]) / np.exp(log_scale)
    log_survival = log_ndtr(-z)
    # For a censored row, the mean of z beyond the bound.
    pull = np.where(observed, z, np.exp(np.minimum(-(z**2) / 2 - log_survival, 50)) / np.sqrt(2 * np.pi))
    losses = np.where(observed, z**2 / 2 + log_scale, -log_survival)
    return losses[:, None], np.column_stack([-pull / np.exp(log_scale), observed - pull * z])
