"""A blender."""

import numpy as np

from harness import Array, Blender, State, Task, Truth


class Median(Blender):
    """The members' median, row by row. It has nothing to learn."""

    def fit(self, prepared: Array, truth: Truth) -> State:
        return None

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        return task.kind.tidy(np.median(prepared, axis=0))
