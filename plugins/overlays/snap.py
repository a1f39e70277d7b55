"""Moving each prediction to the nearest value that the target takes."""

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from harness import Array, Overlay, Regression, State, Task, Truth


class Snap(Overlay):
    """Snaps to each target's commonest values: none, 2, 4, 8 and so on up to `max_values`, whichever scores best."""

    max_values: PositiveInt = 1024

    def supports(self, task: Task) -> bool:
        return isinstance(task.kind, Regression) and task.metric.submits == "value"

    def fit(self, predicted: Array, frame: pd.DataFrame, truth: Truth, folds: Array) -> State:
        # A value seen once says nothing about other rows, and snapping its own row to it would look like a gain.
        commonest = [pd.Series(column).value_counts().loc[lambda rows: rows > 1].index for column in truth.y.T]
        most = min(self.max_values, max(map(len, commonest)))
        sizes = sorted({0, most, *(2**power for power in range(1, most.bit_length()))})
        states = [[np.sort(values[:size].to_numpy()) for values in commonest] for size in sizes]
        metric = truth.task.metric
        scores = [metric.score(truth, self.apply(predicted, frame, state, truth.task)) for state in states]
        return states[np.argmax(scores) if metric.greater_is_better else np.argmin(scores)]

    def apply(self, predicted: Array, frame: pd.DataFrame, state: State, task: Task) -> Array:
        return np.column_stack(list(map(_nearest, predicted.T, state)))

    def describe(self, state: State) -> str:
        most = max(map(len, state))
        return f"to {most} values" if most else "no values help"


def _nearest(predicted: Array, values: Array) -> Array:
    return values[np.searchsorted((values[1:] + values[:-1]) / 2, predicted)] if len(values) else predicted
