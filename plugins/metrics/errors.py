"""Metrics of numeric predictions. With several targets each is the mean of the targets' scores."""

from collections.abc import Callable

import numpy as np

from harness import Array, Truth
from harness_plugins.metrics.weighted import RowMean, Scorer, WeightedMetric, column_means, row_weights


class Rmse(RowMean):
    """Root mean squared error."""

    kinds = ("regression",)

    def values(self, truth: Truth, decided: Array) -> Array:
        return np.asarray(np.square(decided - truth.y))

    def finish(self, means: Array) -> Array:
        return np.asarray(np.sqrt(means))


class Rmsle(Rmse):
    """Root mean squared error of log(1 + value). A prediction below 0 counts as 0."""

    log_target = True

    def values(self, truth: Truth, decided: Array) -> Array:
        return np.asarray(np.square(np.log1p(np.maximum(decided, 0)) - np.log1p(truth.y)))


class Mae(RowMean):
    """Mean absolute error."""

    kinds = ("regression",)
    regression_loss = "absolute"

    def values(self, truth: Truth, decided: Array) -> Array:
        return np.asarray(np.abs(decided - truth.y))


class Pinball(RowMean):
    """Pinball loss, averaged over the task's quantiles."""

    kinds = ("quantile",)

    def values(self, truth: Truth, decided: Array) -> Array:
        error = truth.y - decided
        return np.asarray(error * (np.array(truth.task.kind.quantiles) - (error < 0)))


class MedianAe(WeightedMetric):
    """Median absolute error. Where the weight divides evenly between two errors, their midpoint."""

    kinds = ("regression",)
    regression_loss = "absolute"

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        errors = np.abs(decided - truth.y).T
        orders = np.argsort(errors)

        def median(error: Array, order: Array, weights: Array) -> float:
            running = np.cumsum(weights[order], dtype=np.float64)
            if not running[-1]:
                return np.nan
            middle = running.searchsorted(running[-1] / 2 * np.array([1 - 1e-13, 1 + 1e-13]))
            return float(error[order[middle]].mean())

        return lambda weights: float(np.mean([median(*column, weights) for column in zip(errors, orders, strict=True)]))

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        """The mean of the middle fifth of the errors, since one order statistic is too noisy to climb."""
        if truth.weights is not None:
            return super().search_loss(truth)
        middle = slice(len(truth.y) * 2 // 5, len(truth.y) - len(truth.y) * 2 // 5)
        return lambda predicted: float(np.sort(np.abs(predicted - truth.y), axis=0)[middle].mean())


class R2(WeightedMetric):
    """The share of variance explained. For a constant target, 1 if it is met exactly and else 0."""

    kinds = ("regression",)
    greater_is_better = True

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        centred = truth.y - np.median(truth.y, axis=0)
        moments = np.hstack([np.square(decided - truth.y), centred, np.square(centred)])

        def explained(weights: Array) -> float:
            error, mean, square = column_means(moments, weights).reshape(3, -1)
            variance = square - mean**2
            constant = variance <= 1e-14 * square
            return float(np.where(constant, error == 0, 1 - error / np.where(constant, 1, variance)).mean())

        return explained

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        weights = row_weights(truth)
        variance = column_means(np.square(truth.y - column_means(truth.y, weights)), weights)
        scale = np.where(variance > 0, variance, 1)
        return lambda predicted: float((column_means(np.square(predicted - truth.y), truth.weights) / scale).mean())
