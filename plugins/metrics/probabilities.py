"""Log loss and average precision."""

import numpy as np

from harness import Array, Multiclass, Truth
from harness_plugins.metrics.ordering import OrderingMetric
from harness_plugins.metrics.weighted import RowMean, Scorer

_EPSILON = np.finfo(np.float64).eps


class LogLoss(RowMean):
    """Minus the log of the chance given to the true class, averaged over labels."""

    kinds = ("binary", "multiclass", "multilabel")
    submits = "probability"

    def values(self, truth: Truth, decided: Array) -> Array:
        if isinstance(truth.task.kind, Multiclass):
            chance = np.take_along_axis(decided, truth.y.astype(np.intp), axis=1)
        else:
            chance = np.abs(decided - (1 - truth.y))
        return np.asarray(-np.log(np.clip(chance, _EPSILON, 1 - _EPSILON, dtype=np.float64)))


class AveragePrecision(OrderingMetric):
    """The mean, over positives, of the precision among rows ranked at least as high."""

    def column_scorer(self, positive: Array, predicted: Array) -> Scorer:
        # Rows between two neighbouring positives count alike, so they share a bin with the lower one.
        thresholds = np.unique(predicted[positive])
        size = len(thresholds) + 1
        bins = np.searchsorted(thresholds, predicted, "right") + positive * size
        return lambda weights: self.from_bins(*np.bincount(bins, weights, 2 * size).reshape(2, size))

    def from_bins(self, negatives: Array, positives: Array) -> float:
        found, called = np.cumsum(positives[::-1]), np.cumsum((negatives + positives)[::-1])
        steps = np.flatnonzero(positives[::-1])
        if not len(steps):
            return np.nan
        return float((positives[::-1][steps] * (found[steps] / called[steps])).sum() / found[-1])
