"""The area under the ROC curve: the chance that a positive is ranked above a negative, ties counting half."""

import numpy as np

from harness import Array, Truth
from harness_plugins.metrics.ordering import OrderingMetric, positives_of
from harness_plugins.metrics.weighted import Scorer, mean_of_defined


class Auc(OrderingMetric):
    """ROC AUC, averaged over labels, or over classes each against the rest."""

    def score(self, truth: Truth, decided: Array) -> float:
        if truth.weights is not None:
            return super().score(truth, decided)
        return mean_of_defined(map(_unweighted, positives_of(truth), decided.T))

    def column_scorer(self, positive: Array, predicted: Array) -> Scorer:
        order = np.argsort(predicted)
        # The curve of the negatives under negated scores has the same area, and it is cheaper to look up the fewer.
        flipped = positive.mean() > 0.5
        is_few = positive[order] != flipped
        few, many = order[is_few], order[~is_few]
        below, up_to = (np.searchsorted(predicted[many], predicted[few], side) for side in ("left", "right"))
        tied = np.flatnonzero(below != up_to)
        tied_below, tied_up_to = below[tied], up_to[tied]
        many = np.concatenate([[0], many])

        def area(weights: Array) -> float:
            # A resample's counts fit in bytes, and then stay in the cache while they are looked up.
            narrow = weights.astype(np.uint8) if weights.dtype.kind == "i" and weights.max() < 256 else weights
            running = narrow.take(many, mode="clip").astype(weights.dtype, copy=False)
            running[0] = 0
            running = np.cumsum(running, dtype=running.dtype, out=running)
            own = narrow.take(few, mode="clip").astype(np.float64)
            if not (pairs := own.sum() * running[-1]):
                return np.nan
            won = np.einsum("i,i", own, running.take(below, mode="clip").astype(np.float64))
            drawn = np.einsum("i,i", own[tied], (running[tied_up_to] - running[tied_below]).astype(np.float64))
            share = float((won + drawn / 2) / pairs)
            return 1 - share if flipped else share

        return area

    def from_bins(self, negatives: Array, positives: Array) -> float:
        running = np.cumsum(negatives)
        pairs = positives.sum() * running[-1]
        return float(np.einsum("i,i", positives, 2 * running - negatives) / (2 * pairs)) if pairs else np.nan


def _unweighted(positive: Array, predicted: Array) -> float:
    """Sorting each class's values is several times faster than finding the order of all rows."""
    positives, negatives = np.sort(predicted[positive]), np.sort(predicted[~positive])
    pairs = len(positives) * len(negatives)
    doubled = negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
    return float(doubled / (2 * pairs)) if pairs else np.nan
