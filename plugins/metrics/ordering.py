"""The base of metrics that judge how well each column orders its positives above its negatives."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from harness import Array, Truth
from harness_plugins.metrics.weighted import Scorer, WeightedMetric, mean_of_defined

_EXACT_SEARCH_ROWS = 10_000
# Float32 odds sort as their bits do, so dropping low bits gives bins of near-equal width in logits, with no logarithm.
_EDGE = np.float32(2**-24)
_DROPPED_BITS = 14
_FIRST_BIN = int(_EDGE.view(np.int32)) >> _DROPPED_BITS
_BINS = (int((1 / _EDGE).view(np.int32)) >> _DROPPED_BITS) - _FIRST_BIN + 1


class OrderingMetric(WeightedMetric):
    """The mean over labels, or over classes each against the rest. Columns where it is undefined are left out."""

    kinds = ("binary", "multilabel", "multiclass")
    greater_is_better = True
    submits = "probability"
    order_only = True

    @abstractmethod
    def column_scorer(self, positive: Array, predicted: Array) -> Scorer: ...

    @abstractmethod
    def from_bins(self, negatives: Array, positives: Array) -> float:
        """The score from each class's weight in ascending bins, taking a bin's rows as tied."""

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        columns = [self.column_scorer(*column) for column in zip(positives_of(truth), decided.T, strict=True)]
        return lambda weights: mean_of_defined(column(weights) for column in columns)

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        """Past a few thousand rows, a histogram of 512 bins to each doubling of the odds stands in for sorting."""
        if len(truth.y) <= _EXACT_SEARCH_ROWS:
            return lambda predicted: -self.score(truth, predicted)
        offsets = (positives_of(truth) * _BINS - _FIRST_BIN).astype(np.int32)

        def column_score(offset: Array, predicted: Array) -> float:
            odds = predicted.astype(np.float32)
            np.clip(odds, _EDGE, 1 - _EDGE, out=odds)
            odds /= 1 - odds
            bins = odds.view(np.int32)
            bins >>= _DROPPED_BITS
            bins += offset
            counts = np.bincount(bins, truth.weights, 2 * _BINS)
            return self.from_bins(counts[:_BINS], counts[_BINS:])

        return lambda predicted: -mean_of_defined(map(column_score, offsets, predicted.T))


def positives_of(truth: Truth) -> Array:
    """Shaped (columns, rows): whether the row is a positive for the column."""
    return np.ascontiguousarray(truth.task.kind.indicators(truth.y).T == 1)
