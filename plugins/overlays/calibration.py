"""Platt scaling, and its counterpart for each other kind."""

import pandas as pd

from harness import Array, Overlay, State, Task, Truth
from harness_plugins.blenders.stack import Stack


class Calibration(Overlay):
    """A stack of one member: one slope on logits, logs or values, and an intercept for each output."""

    def supports(self, task: Task) -> bool:
        return not task.metric.order_only

    def fit(self, predicted: Array, frame: pd.DataFrame, truth: Truth, folds: Array) -> State:
        return Stack().fit(Stack().prepare(predicted[None], truth.task), truth)

    def apply(self, predicted: Array, frame: pd.DataFrame, state: State, task: Task) -> Array:
        return Stack().apply(Stack().prepare(predicted[None], task), state, task)

    def describe(self, state: State) -> str:
        return f"slope {state['weights'][0]:.3f}"
