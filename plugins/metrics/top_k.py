"""Mean average precision of the k likeliest classes."""

from collections.abc import Callable

import numpy as np
from pydantic import PositiveInt

from harness import Array, State, Task, Truth
from harness_plugins.metrics.labels import smooth_loss
from harness_plugins.metrics.weighted import RowMean


class MapAtK(RowMean):
    """1/position of the true class among the first `k` guesses, 0 if it is not there."""

    kinds = ("multiclass", "binary")
    greater_is_better = True
    submits = "top_k"

    k: PositiveInt = 3

    def decide(self, task: Task, predicted: Array, rule: State) -> Array:
        chances = np.hstack([1 - predicted, predicted]) if predicted.shape[1] == 1 else predicted
        return np.argsort(-chances, axis=1, kind="stable")[:, : self.k]

    def values(self, truth: Truth, decided: Array) -> Array:
        return np.asarray(((decided == truth.y) / np.arange(1, decided.shape[1] + 1)).max(axis=1, keepdims=True))

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        return smooth_loss(truth)
