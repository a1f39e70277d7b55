"""Metrics of a time to an event, where a time that was not observed is a lower bound."""

from collections.abc import Callable, Iterator

import numpy as np

from harness import Array, Truth
from harness_plugins.metrics.weighted import RowMean, Scorer, WeightedMetric

_EXACT_SEARCH_ROWS = 20_000
_TIME_BINS, _PREDICTION_BINS = 128, 1024


class CensoredNll(RowMean):
    """Negative log likelihood of 1 + time under a log-normal: its density if observed, else its survival."""

    kinds = ("survival",)

    def values(self, truth: Truth, decided: Array) -> Array:
        from scipy.special import log_ndtr

        log_time, observed = np.log1p(truth.y[:, 0]), truth.y[:, 1] == 1
        z = (log_time - decided[:, 0]) / decided[:, 1]
        losses = z**2 / 2 + np.log(np.sqrt(2 * np.pi) * decided[:, 1]) + log_time
        losses[~observed] = -log_ndtr(-z[~observed])
        return np.asarray(losses[:, None])


class CIndex(WeightedMetric):
    """Harrell's concordance: of the pairs known to end in some order, the share predicted so, ties counting half.

    A censored time outlasts an observed one that equals it. A pair's weight is the product of its rows'.
    """

    kinds = ("survival",)
    greater_is_better = True
    order_only = True

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        levels = list(_pairs_by_level(truth.y[:, 0], truth.y[:, 1] == 1, decided[:, 0]))

        def concordance(weights: Array) -> float:
            right = pairs = 0.0
            for early, late, bounds in levels:
                running = np.concatenate([[0], np.cumsum(weights[late], dtype=np.float64)])
                first, below, up_to, last = running[bounds]
                right += np.einsum("i,i", weights[early], last - (below + up_to) / 2)
                pairs += np.einsum("i,i", weights[early], last - first)
            return float(right / pairs) if pairs else np.nan

        return concordance

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        """On many rows, a table of times against predictions stands in for sorting. Pairs in one row of it drop out."""
        if type(self) is not CIndex:  # A subclass may score otherwise.
            return super().search_loss(truth)
        if len(truth.y) <= _EXACT_SEARCH_ROWS:
            return lambda predicted: -self.score(truth, predicted)
        observed = truth.y[:, 1] == 1
        rank = _time_ranks(truth.y[:, 0], observed)
        edges = np.unique(np.sort(rank)[:: len(rank) // _TIME_BINS])
        offsets = (2 * np.searchsorted(edges, rank, "right") - 2 + observed) * _PREDICTION_BINS

        def loss(predicted: Array) -> float:
            values = predicted[:, 0]
            low, high = np.quantile(values[:: len(values) // 2000], [0.002, 0.998])
            bins = ((values - low) * (_PREDICTION_BINS / (high - low or 1))).clip(0, _PREDICTION_BINS - 1)
            table = np.bincount(offsets + bins.astype(np.intp), truth.weights, 2 * len(edges) * _PREDICTION_BINS)
            table = table.reshape(len(edges), 2, _PREDICTION_BINS).astype(np.float64, copy=False)
            ended, later = table[:-1, 1], np.cumsum(table.sum(axis=1)[:0:-1], axis=0)[::-1]
            below = np.cumsum(later, axis=1)
            pairs = np.einsum("tp,t->", ended, below[:, -1])
            return float(np.einsum("tp,tp", ended, below - later / 2) / pairs - 1) if pairs else np.nan

        return loss


def _time_ranks(time: Array, observed: Array) -> Array:
    return np.asarray(2 * np.unique(time, return_inverse=True)[1] + ~observed)


def _pairs_by_level(time: Array, observed: Array, predicted: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Every ordered pair once, filed under the highest bit in which its times' ranks differ.

    Rows that share the higher bits stay together, sorted by prediction, so each level takes linear time. It yields
    the observed rows on the early side, the rows on the late side, and for each early row where among the late ones
    its group starts, its ties start and end, and its group ends.
    """
    rank = _time_ranks(time, observed)
    order = np.argsort(predicted).astype(np.int32)
    for bit in reversed(range(int(rank.max()).bit_length())):
        high = rank[order] >> bit
        late = (high & 1) == 1
        early = ~late & observed[order]
        new_group = np.diff(high >> 1, prepend=-1) != 0
        new_value = new_group | (np.diff(predicted[order], prepend=np.nan) != 0)
        (first, last), (below, up_to) = _run_bounds(new_group, early), _run_bounds(new_value, early)
        late_before = np.concatenate([[0], np.cumsum(late)]).astype(np.int32)
        yield order[early], order[late], late_before[np.stack([first, below, up_to, last])]
        order = np.concatenate([order[~late], order[late]])


def _run_bounds(starts: Array, wanted: Array) -> tuple[Array, Array]:
    """Where the run of each wanted position starts and ends."""
    edges, run = np.append(np.flatnonzero(starts), len(starts)), np.cumsum(starts)[wanted]
    return edges[run - 1], edges[run]
