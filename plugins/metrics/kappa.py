"""Cohen's kappa with quadratic weights, for classes that have an order."""

import numpy as np

from harness import Array, Multiclass, State, Task, Truth
from harness_plugins.metrics.labels import ConfusionMetric, class_count, margins, ratio


class QuadraticKappa(ConfusionMetric):
    """Distances are between class positions. The rule cuts the expected position at tuned points."""

    kinds = ("regression", "multiclass", "binary")

    def merit(self, tables: Array, task: Task) -> Array:
        _, true, said = margins(tables)
        positions = np.arange(tables.shape[-1])
        distances = np.square(positions[:, None] - positions)
        by_chance = ((true @ distances) * said).sum(axis=-1)
        return 1 - ratio((tables * distances).sum(axis=(-2, -1)) * true.sum(axis=-1), by_chance, np.nan)

    def tune(self, truth: Truth, predicted: Array) -> State:
        columns = zip(_positions(truth.task, predicted).T, truth.y.T.astype(np.intp), strict=True)
        return np.array([self.cuts(truth, *column) for column in columns])

    def decide(self, task: Task, predicted: Array, rule: State) -> Array:
        positions = _positions(task, predicted)
        if rule is None:
            return np.rint(positions).clip(0, class_count(task) - 1).astype(np.intp)
        return np.column_stack([np.searchsorted(*column) for column in zip(rule, positions.T, strict=True)])


def _positions(task: Task, predicted: Array) -> Array:
    if isinstance(task.kind, Multiclass):
        return np.asarray(predicted @ np.arange(task.kind.outputs))[:, None]
    # One wild prediction would otherwise stretch the histogram that the cuts are tuned on.
    return np.clip(predicted, -1, class_count(task))
