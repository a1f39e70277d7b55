"""An overlay."""

import pandas as pd

from harness import Array, Overlay, State, Task, Truth


class Temperature(Overlay):
    """Divides logits by whichever of `choices` scores best."""

    choices: list[float] = [1.0, 0.7, 0.85, 1.2, 1.5]

    def supports(self, task: Task) -> bool:
        return task.kind.probabilistic

    def fit(self, predicted: Array, frame: pd.DataFrame, truth: Truth, folds: Array) -> State:
        loss = truth.task.metric.search_loss(truth)
        return min(self.choices, key=lambda each: loss(self.apply(predicted, frame, each, truth.task)))

    def apply(self, predicted: Array, frame: pd.DataFrame, state: State, task: Task) -> Array:
        return task.kind.unlink(task.kind.link(predicted) / state)

    def describe(self, state: State) -> str:
        return f"temperature {state}"
