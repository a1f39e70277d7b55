"""Bases for metrics that prepare once and then score any weighting of the rows, as a bootstrap needs."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from harness import Array, Metric, Truth

Scorer: TypeAlias = Callable[[Array], float]


class WeightedMetric(Metric):
    """A row that is drawn twice counts as a row of twice the weight."""

    @abstractmethod
    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        """A function from each row's weight to the score."""

    def score(self, truth: Truth, decided: Array) -> float:
        return self.scorer(truth, decided)(row_weights(truth))

    def resampler(self, truth: Truth, decided: Array) -> Scorer:
        scorer, weights = self.scorer(truth, decided), truth.weights
        return scorer if weights is None else lambda counts: scorer(counts * weights)


class RowMean(WeightedMetric):
    """The weighted mean of one value a row, averaged over columns."""

    @abstractmethod
    def values(self, truth: Truth, decided: Array) -> Array:
        """Shaped (rows, columns)."""

    def finish(self, means: Array) -> Array:
        """What becomes of each column's mean."""
        return means

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        values = np.asarray(self.values(truth, decided), dtype=np.float64)
        return lambda weights: float(self.finish(column_means(values, weights)).mean())

    def score(self, truth: Truth, decided: Array) -> float:
        return float(self.finish(column_means(self.values(truth, decided), truth.weights)).mean())


def row_weights(truth: Truth) -> Array:
    return np.ones(len(truth.y)) if truth.weights is None else truth.weights


def column_means(values: Array, weights: Array | None) -> Array:
    """NaN where nothing has weight. `einsum` wakes no BLAS threads, which cost more than they save here."""
    if weights is None:
        return np.asarray(values.mean(axis=0, dtype=np.float64))
    total = weights.sum()
    return np.asarray(np.einsum("r,rc->c", weights, values) / (total if total else np.nan))


def mean_of_defined(scores: Iterable[float]) -> float:
    defined = [score for score in scores if not np.isnan(score)]
    return float(sum(defined) / len(defined)) if defined else np.nan
