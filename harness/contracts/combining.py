"""Blenders and overlays: plugins that are fitted on OOF predictions and applied to test."""

from abc import abstractmethod

import pandas as pd

from harness.contracts.metric import Task, Truth
from harness.contracts.plugin import Array, Plugin, State


class Blender(Plugin):
    """Combines members' predictions, shaped (members, rows, outputs). The engine cross-fits it."""

    def supports(self, task: Task) -> bool:
        return True

    def check(self, members: int) -> None:
        """Raise `HarnessError` if this many members are too many. Runs before any fit."""

    def uses_ranks(self) -> bool:
        """Overlays start from the best blend that does not."""
        return False

    def prepare(self, predictions: Array, task: Task) -> Array:
        """A step on each row alone that needs no labels, such as taking logits. It runs once, not once a fold."""
        return predictions

    @abstractmethod
    def fit(self, prepared: Array, truth: Truth) -> State: ...

    @abstractmethod
    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        """Predictions shaped (rows, outputs)."""

    def weights(self, state: State) -> Array | None:
        """Each member's weight, for display."""
        return None


class Overlay(Plugin):
    """A step from predictions to predictions. The engine cross-fits it, and uses it only if it passes the gate."""

    def supports(self, task: Task) -> bool:
        return True

    def inputs(self) -> list[str]:
        """The columns that `frame` must hold."""
        return []

    @abstractmethod
    def fit(self, predicted: Array, frame: pd.DataFrame, truth: Truth, folds: Array) -> State:
        """`folds` gives each row's fold, for choosing a strength out of fold."""

    @abstractmethod
    def apply(self, predicted: Array, frame: pd.DataFrame, state: State, task: Task) -> Array: ...

    def describe(self, state: State) -> str:
        """A few words on what was learned, for tables."""
        return ""
