"""Everything that one fit depends on. Large columns are named by key, so that a job is cheap to send."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from harness.contracts.model import Device, Model
from harness.contracts.plugin import State
from harness.fitting.columns import Column, Step, matches
from harness.folds import Split
from harness.kinds import Kind
from harness.settings import PseudoLabels


class Table(Protocol):
    """Columns by key. Each covers the rows of `Data.frame`, or its labelled rows."""

    def __getitem__(self, key: str, /) -> Column: ...


Fetch: TypeAlias = Callable[[str, Callable[[], State]], State]
"""Gives the value kept under a key, computing it first if need be."""


@dataclass(frozen=True, eq=False)
class Features:
    """A member's columns. `columns` maps the raw and static ones that the model gets to their keys.

    The columns of `fitted` steps are known only once they have run, and are then chosen by `keep` and `drop`.
    """

    static: tuple[Step, ...]
    fitted: tuple[Step, ...]
    columns: Mapping[str, str]
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    def selects(self, name: str) -> bool:
        return (not self.keep or matches(name, self.keep)) and not matches(name, self.drop)


@dataclass(frozen=True, eq=False)
class Training:
    """How a member is fitted, whatever the fold and seed.

    `y`, `task_weights`, `start` and `stacked`'s values are keys into the table. `weight` names a column of
    training weights, and `weight_key` is its key unless a fitted block makes it.
    """

    features: Features
    model: Model
    kind: Kind
    y: str
    task_weights: str | None
    extra_weight: float
    weight: str | None
    weight_key: str | None
    balance_classes: bool
    stopping: Literal["fold", "inner", "none"]
    pseudo_labels: PseudoLabels | None
    stacked: Mapping[str, str]
    start: str | None
    device: Device

    def table_keys(self) -> set[str]:
        steps = [key for step in self.features.fitted for key in (*step.inputs.values(), *step.outcomes.values())]
        own = [self.y, self.task_weights, self.weight_key, self.start, *self.stacked.values()]
        return {key for key in (*self.features.columns.values(), *steps, *own) if key}


@dataclass(frozen=True, eq=False)
class Job:
    """One fold of one member with one seed. A refit on all rows has no `fold`, and gets its `rounds` from the folds."""

    key: str
    member: str
    training: Training
    split: Split
    repeat: int
    fold: int | None
    seed: int
    keep_model: bool = False
    rounds: list[int | None] | None = None
    nested: Mapping[str, tuple["Job", ...]] = field(default_factory=dict)
    """By a stacked member's key: its fits that each leave out this fold and one other."""

    def trainings(self) -> list[Training]:
        return [self.training, *(jobs[0].training for jobs in self.nested.values())]

    def table_keys(self) -> set[str]:
        return {key for training in self.trainings() for key in training.table_keys()}
