"""Data sets: plugins that turn a folder into one table."""

import zipfile
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from harness.contracts.metric import Metric
from harness.contracts.plugin import Plugin, State

PART = "__part__"
"""The column that says whether a row is `train`, `extra` or `test`."""

Source: TypeAlias = Path | zipfile.Path


@dataclass(frozen=True)
class Request:
    """Where the data is, and what the user said about it. The data set infers what is None or empty.

    `frames` holds DataFrames given in place of files, under `train`, `test`, `sample` and `extra`.
    `elsewhere` lists further folders that may hold the extra rows, such as Kaggle's other mounts.
    """

    folder: Path | None
    id: str | None = None
    targets: tuple[str, ...] = ()
    kind: str | None = None
    positive: str | None = None
    metric: Metric | None = None
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    elsewhere: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Sample:
    """The sample submission, as text.

    `id_column` is None when rows go by position. `columns` are the ones to fill, in the order of the task's
    targets or, with `per_class`, of its classes.
    """

    table: pd.DataFrame
    id_column: str | None
    columns: tuple[str, ...]
    per_class: bool = False


@dataclass(frozen=True)
class Data:
    """One competition in memory. Columns are float64, categories of text or datetime64, under a RangeIndex.

    `frame` stacks train, extra and test rows in that order, each in its file's order. It holds what is known at
    prediction time, and `PART`; `features` names the columns that members use by default.
    `outcomes` holds the targets and other train-only columns, for train and extra rows. A target of classes is a
    category whose levels are the classes in order. Ids are unique text, spelled as in the files.
    `notes` are printed at the start of a run. `inferred` holds config that would make the inference explicit.
    `schema` is what `Dataset.load_new` needs to read a further file in the same way.
    `id_column` heads the ids of a submission that has no sample.
    """

    frame: pd.DataFrame
    outcomes: pd.DataFrame
    features: tuple[str, ...]
    train_ids: pd.Index
    test_ids: pd.Index
    targets: tuple[str, ...] = ()
    kind: str | None = None
    sample: Sample | None = None
    notes: tuple[str, ...] = ()
    inferred: Mapping[str, Any] = field(default_factory=dict)
    schema: State = None
    id_column: str = "id"

    def span(self, part: Literal["train", "extra", "test"]) -> slice:
        """Where a part's rows lie in `frame`."""
        edges = (0, len(self.train_ids), len(self.outcomes), len(self.frame))
        position = ("train", "extra", "test").index(part)
        return slice(edges[position], edges[position + 1])


class Dataset(Plugin):
    """Its parameters are the keys of the config's `data` section."""

    @abstractmethod
    def load(self, request: Request) -> Data: ...

    def sources(self, request: Request) -> Mapping[str, Source | None] | None:
        """Every file that `load` would read, by name, and with None those of which only the name matters.

        Given them, the store keeps the loaded table under their content. By default it is loaded on every run.
        """
        return None

    @abstractmethod
    def load_new(self, source: Path | pd.DataFrame, schema: State) -> tuple[pd.Index, pd.DataFrame]:
        """The ids and frame of rows to predict, typed as `load` typed test, with `PART` set to `test`."""
