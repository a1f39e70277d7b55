"""The base of blenders that search for non-negative weights summing to 1."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from harness import Array, Blender, Multiclass, State, Task, Truth

Loss: TypeAlias = Callable[[Array], float]

_KNOTS = np.linspace(0, 1, 257)
_TIE_BREAK = 1e-6


class WeightedAverage(Blender):
    """Averages predictions (their logs, where the metric takes logs) or, with `mode: rank`, their ranks.

    Averaged ranks go back to the scale of the members' mean by an increasing map, so that they can stand beside
    other blends' predictions. For that, `prepare` puts the mean after the members' ranks.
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
        if not self.uses_ranks():
            return task.kind.to_training(predictions)
        members, rows, outputs = predictions.shape
        prepared = np.empty((members + 1, rows, outputs), np.float32)
        for member, output in np.ndindex(members, outputs):
            prepared[member, :, output] = ranks(predictions[member, :, output])
        prepared[-1] = predictions.mean(axis=0)
        return prepared

    def fit(self, prepared: Array, truth: Truth) -> State:
        kind, loss = truth.task.kind, truth.task.metric.search_loss(truth)
        if not self.uses_ranks():
            in_units = (lambda average: loss(kind.from_training(average))) if kind.log_target else loss
            return {"weights": self.search(prepared, in_units)}
        weights = self.search(prepared[:-1], loss)
        positions = (_KNOTS * (prepared.shape[1] - 1)).astype(np.intp)
        knots = [np.sort(side, axis=0)[positions].T for side in (average(prepared, weights), prepared[-1])]
        return {"weights": weights, "ranks": knots[0], "values": knots[1]}

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        blended = average(prepared, state["weights"])
        if not self.uses_ranks():
            return task.kind.from_training(blended)
        mapped = np.column_stack(list(map(np.interp, blended.T, state["ranks"], state["values"])))
        # A trace of the rank keeps the order where the map is flat.
        return task.kind.tidy((1 - _TIE_BREAK) * mapped + _TIE_BREAK * blended)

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
