"""The base of blenders that search for non-negative weights summing to 1."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from harness import Array, Blender, Multiclass, State, Task, Truth

Loss: TypeAlias = Callable[[Array], float]

_KNOTS = 2049
_TIE_BREAK = 1e-6


class WeightedAverage(Blender):
    """Averages predictions (their logs, where the metric takes logs) or, with `mode: rank`, their ranks.

    A new row takes the rank that its value had among the OOF rows, so it does not depend on the rows predicted
    with it. Averaged ranks go back to the scale of the averaged predictions by an increasing map.
    """

    mode: Literal["probability", "rank"] = "probability"

    @abstractmethod
    def search(self, members: Array, loss: Loss) -> Array:
        """The weights whose average of `members` has the least loss."""

    def supports(self, task: Task) -> bool:
        # A row of class ranks does not sum to 1, and making it do so changes each column's order.
        return not self.uses_ranks() or (task.metric.order_only and not isinstance(task.kind, Multiclass))

    def uses_ranks(self) -> bool:
        return self.mode == "rank"

    def prepare(self, predictions: Array, task: Task) -> Array:
        return task.kind.to_training(predictions)

    def fit(self, prepared: Array, truth: Truth) -> State:
        kind, loss = truth.task.kind, truth.task.metric.search_loss(truth)
        if not self.uses_ranks():
            in_units = (lambda average: loss(kind.from_training(average))) if kind.log_target else loss
            return {"weights": self.search(prepared, in_units)}
        members, rows, outputs = prepared.shape
        ranked = np.empty(prepared.shape, np.float32)
        for member, output in np.ndindex(members, outputs):
            ranked[member, :, output] = ranks(prepared[member, :, output])
        weights = self.search(ranked, loss)
        positions = np.linspace(0, rows - 1, min(rows, _KNOTS)).astype(np.intp)

        def curve(before: Array, after: Array) -> Array:
            """Shaped (outputs, 2, knots): the quantiles of one side against the other's."""
            return np.stack([np.sort(side, axis=0)[positions].T for side in (before, after)], axis=1, dtype=np.float64)

        return {
            "weights": weights,
            "to_ranks": np.stack([curve(prepared[member], ranked[member]) for member in np.flatnonzero(weights)]),
            "from_ranks": curve(average(ranked, weights), average(prepared, weights)),
        }

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        weights = state["weights"]
        if not self.uses_ranks():
            return task.kind.from_training(average(prepared, weights))
        used = zip(np.flatnonzero(weights), state["to_ranks"], strict=True)
        blended = np.sum([weights[member] * _follow(curves, prepared[member]) for member, curves in used], axis=0)
        # A trace of the rank keeps the order where the map is flat.
        return task.kind.from_training((1 - _TIE_BREAK) * _follow(state["from_ranks"], blended) + _TIE_BREAK * blended)

    def weights(self, state: State) -> Array:
        return np.asarray(state["weights"])


def average(members: Array, weights: Array) -> Array:
    """Added one member at a time, so that the result is the same to the last bit on any number of threads."""
    total = np.zeros(members.shape[1:])
    for member in np.flatnonzero(weights):
        total += np.float64(weights[member]) * members[member]
    return total


def ranks(values: Array) -> Array:
    """Rank/(rows + 1), with ties averaged."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(((np.cumsum(counts) - (counts - 1) / 2) / (len(values) + 1))[position])


def _follow(curves: Array, values: Array) -> Array:
    return np.column_stack([np.interp(column, *curve) for column, curve in zip(values.T, curves, strict=True)])
