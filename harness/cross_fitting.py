"""Predictions for rows whose labels a step has not seen, and evidence for choosing among steps that is as clean."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.contracts.metric import Task
from harness.contracts.plugin import Array, State
from harness.kinds import Multiclass
from harness.statistics import parts

LEAST_PARTS = 3
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Learner:
    """Something fitted on OOF rows. Both functions take row positions."""

    fit: Callable[[Array], State]
    apply: Callable[[State, Array], Array]


def nested_parts(folds: Array, groups: Array | None) -> Array:
    """Three parts allow nesting. More than five would cost quadratically more fits for the same answer."""
    return parts(folds, LEAST_PARTS, 5, groups)


def cross_fit(step: Learner, part: Array, outputs: int) -> Array:
    """Each part's predictions from a fit on the other parts."""
    predicted = np.empty((len(part), outputs))
    for number in range(part.max() + 1):
        rows = np.flatnonzero(part == number)
        predicted[rows] = step.apply(step.fit(np.flatnonzero(part != number)), rows)
    return predicted


def inner_cross_fits(step: Learner, part: Array, outputs: int) -> Iterator[tuple[Array, Array]]:
    """For each part in turn: the rows outside it, and their predictions cross-fitted among themselves.

    The fit that leaves out parts a and b serves both a's turn and b's, which halves the fits.
    """
    numbers = range(part.max() + 1)
    states = {}
    for first, second in combinations(numbers, 2):
        states[first, second] = states[second, first] = step.fit(np.flatnonzero((part != first) & (part != second)))
    predicted = np.empty((len(part), outputs))
    for outer in numbers:
        for inner in numbers:
            if inner != outer:
                rows = np.flatnonzero(part == inner)
                predicted[rows] = step.apply(states[outer, inner], rows)
        others = np.flatnonzero(part != outer)
        yield others, predicted[others]


def pooled(task: Task, picks: list[Array], scale: Array, part: Array) -> Array:
    """Each part's rows from its own pick of predictions.

    A metric of order compares rows across parts, and would punish picks for having different scales. So there each
    pick keeps its order, and takes the values that `scale` has in that part.
    """
    by_order = task.metric.order_only and not isinstance(task.kind, Multiclass)
    predicted = np.empty(scale.shape)
    for number, pick in enumerate(picks):
        rows = np.flatnonzero(part == number)
        if by_order and not np.array_equal(pick[rows], scale[rows]):
            predicted[rows] = np.column_stack(list(map(_with_values, pick[rows].T, scale[rows].T)))
        else:
            predicted[rows] = pick[rows]
    return predicted


def _with_values(ordered: Array, values: Array) -> Array:
    """Ties in `ordered` stay ties, and ties in `values` make no new ones."""
    _, position, counts = np.unique(ordered, return_inverse=True, return_counts=True)
    means = np.add.reduceat(np.sort(values), np.cumsum(counts) - counts) / counts
    return np.asarray((1 - _TIE_BREAK) * means[position] + _TIE_BREAK * (position + 0.5) / len(counts))
