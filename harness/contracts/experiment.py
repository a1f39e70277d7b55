"""Plugins that act on a whole experiment: choosing its members, and adding to its results."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from harness.contracts.dataset import Data
from harness.contracts.metric import Task
from harness.contracts.plugin import Array, Plugin, State

if TYPE_CHECKING:
    from harness.result import Result


class Portfolio(Plugin):
    """Writes an experiment after seeing the data."""

    @abstractmethod
    def propose(self, data: Data, task: Task) -> dict[str, Any]:
        """Config such as `blocks`, `members`, `blenders` and `folds`. What the user has set is laid over it."""


@dataclass(frozen=True)
class Section:
    """A part of the report: plain text, then tables by caption. `summary` goes into `summary.json`."""

    title: str
    text: str = ""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    summary: Mapping[str, Any] = field(default_factory=dict)


class Supplement(Plugin):
    """Adds to a finished run."""

    @abstractmethod
    def add(self, result: Result) -> list[Section]:
        """Write any further files into `result.folder`, and return sections for the report."""

    def export(self, result: Result, folder: Path) -> list[str]:
        """Write any files that belong beside the exported models in `folder`; return lines to print."""
        return []

    def keep(self, result: Result) -> State:
        """What `columns` needs to know of the run. With None, `columns` is not called."""
        return None

    def columns(self, predicted: Mapping[str, Array], kept: State) -> pd.DataFrame:
        """Further columns for `command=predict`, row for row, from each task's final predictions."""
        return pd.DataFrame()
