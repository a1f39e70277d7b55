"""Feature blocks: plugins that add columns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import pandas as pd

from harness.contracts.plugin import Array, Plugin, State
from harness.kinds import Kind


@dataclass(frozen=True)
class Labels:
    """What a fitted block may know of its rows: the task's labels, training weights and the outcomes it asked for."""

    kind: Kind
    y: Array
    weights: Array
    outcomes: pd.DataFrame


class Block(Plugin):
    """Adds columns. Subclass `StaticBlock` or `FittedBlock`.

    Frames have a fresh RangeIndex and hold floats, categories of text and datetimes. Two frames may code the same
    category differently, so state refers to levels and not to codes.
    """

    def inputs(self, features: pd.DataFrame) -> list[str]:
        """The columns to hand this block. A change to any other column costs no fit.

        `features` has no rows: it gives the names and dtypes of the features so far, earlier static blocks' included.
        A block may also name a column that is no feature, such as `harness.PART`.
        """
        return list(features.columns)

    @abstractmethod
    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        """The new columns only, under new names, with one row for each of `frame`'s and in its order."""


class StaticBlock(Block):
    """Sees no labels, and is computed once over train, extra and test rows together."""

    def learn(self, frame: pd.DataFrame) -> State:
        """Whatever `apply` needs from other rows, so that a new file gets the values it would have had as test."""
        return None


class FittedBlock(Block):
    """Learns on a fold's training side. Other blocks cannot read its columns."""

    uses_labels: ClassVar[bool] = True
    """If so, the rows it learns from get inner out-of-fold values: none sees its own label."""
    learns_from: ClassVar[Literal["training", "extra"]] = "training"

    def outcomes(self) -> list[str]:
        """Train-only columns that `learn` reads besides the task's labels."""
        return []

    @abstractmethod
    def learn(self, frame: pd.DataFrame, labels: Labels) -> State: ...
