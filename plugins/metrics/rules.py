"""Tuning the step from scores to labels.

The best threshold on the raw rows chases single rows. These searches run on a histogram that is smoothed as if
each score carried a little noise, less as the rows grow. `merit` scores confusion matrices shaped (..., true, said).
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from harness import Array

Merit: TypeAlias = Callable[[Array], Array]

_BINS = 512
_ROWS_FOR_OWN_OFFSET = 100
_MOST_OWN_OFFSETS = 20


def confusion(true: Array, said: Array, weights: Array, classes: int) -> Array:
    return np.bincount(true * classes + said, weights, classes**2).reshape(classes, classes)


def cut_points(scores: Array, true: Array, weights: Array, classes: int, merit: Merit) -> Array:
    """Ascending scores above which the next class is said, by moving one cut at a time."""
    edges, below = _weight_below(scores, true, classes, weights, _bandwidth(scores, true))
    # Start by saying each class as often as it occurs.
    cuts = np.searchsorted(below.sum(axis=1), np.cumsum(below[-1])[:-1]).clip(0, _BINS)
    bounds = np.concatenate([[0], cuts, [_BINS]])
    for _ in range(20):
        before = bounds.copy()
        for cut in range(1, classes):
            trials = np.tile(bounds, (bounds[cut + 1] - bounds[cut - 1] + 1, 1))
            trials[:, cut] = np.arange(bounds[cut - 1], bounds[cut + 1] + 1)
            bounds = trials[_middle_of_best(merit(np.diff(below[trials], axis=1).swapaxes(1, 2)))]
        if np.array_equal(bounds, before):
            break
    return np.asarray(edges[bounds[1:-1]])


def class_offsets(logs: Array, true: Array, weights: Array, merit: Merit) -> Array:
    """What to add to each class's log chance before taking the largest.

    One number, the power of the class sizes, is tuned first. Only a class with many rows then gets its own.
    """
    classes = logs.shape[1]
    sizes = np.bincount(true, weights, classes)
    rarity = -np.log(np.maximum(sizes, sizes[sizes > 0].min(initial=sizes.sum())) / sizes.sum())
    powers = np.linspace(-1, 1.5, 11)
    tables = np.array([confusion(true, (logs + power * rarity).argmax(axis=1), weights, classes) for power in powers])
    merits = np.convolve(np.pad(merit(tables), 1, "edge"), [0.25, 0.5, 0.25], "valid")
    offsets = powers[np.argmax(merits - 1e-9 * np.abs(powers))] * rarity
    if classes <= _MOST_OWN_OFFSETS:
        for own in np.tile(np.flatnonzero(np.bincount(true) >= _ROWS_FOR_OWN_OFFSET), 2):
            offsets[own] -= _best_margin(logs + offsets, own, true, weights, merit)
    return np.asarray(offsets)


def _best_margin(logs: Array, own: int, true: Array, weights: Array, merit: Merit) -> float:
    """By how much class `own` should have to lead the rest."""
    classes = logs.shape[1]
    margins = logs[:, own].copy()
    logs[:, own] = -np.inf
    rival = logs.argmax(axis=1)
    margins -= logs[np.arange(len(logs)), rival]
    edges, below = _weight_below(margins, true * classes + rival, classes**2, weights, _bandwidth(margins, true == own))
    tables = below.reshape(-1, classes, classes)
    tables[:, :, own] = (tables[-1] - tables).sum(axis=2)
    return float(edges[_middle_of_best(merit(tables))])


def _bandwidth(scores: Array, true: Array) -> float:
    """The spread within classes, shrunk by the usual fifth root of the rows outside the largest class."""
    sizes = np.bincount(true)
    means = np.bincount(true, scores) / np.maximum(sizes, 1)
    return float(0.7 * np.std(scores - means[true.astype(np.intp)]) * max(len(true) - sizes.max(), 1) ** -0.2)


def _weight_below(scores: Array, cell: Array, cells: int, weights: Array, bandwidth: float) -> tuple[Array, Array]:
    """Evenly spaced edges, and each cell's smoothed weight below each, shaped (edges, cells)."""
    margin = 3 * bandwidth + 0.01 * (np.ptp(scores) or 1)
    edges, width = np.linspace(scores.min() - margin, scores.max() + margin, _BINS + 1, retstep=True)
    bins = ((scores - edges[0]) / width).astype(np.intp).clip(0, _BINS - 1)
    table = np.bincount(cell * _BINS + bins, weights, cells * _BINS).reshape(cells, _BINS)
    reach = int(3 * bandwidth / width)
    kernel = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) * width / max(bandwidth, width / 10)))
    smoothed = np.array([np.convolve(row, kernel / kernel.sum(), "same") for row in table])
    return edges, np.vstack([np.zeros(cells), np.cumsum(smoothed.T, axis=0)])


def _middle_of_best(merits: Array) -> int:
    """Among equally good cuts, the middle one leaves the most room on both sides."""
    defined = np.nan_to_num(merits, nan=-np.inf)
    best = np.flatnonzero(defined >= defined.max() - 1e-12)
    return int(best[len(best) // 2])
