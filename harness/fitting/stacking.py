"""Other members' predictions as a second-level member's columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.contracts.plugin import Array
from harness.fitting.columns import Column
from harness.fitting.job import Job, Table
from harness.kinds import Kind


def linked_column(kind: Kind, length: int, *parts: tuple[Array, Array]) -> Array:
    """Predictions on the link scale for the whole table, from pairs of rows and their predictions."""
    linked = np.full((length, kind.outputs), np.nan)
    for rows, predicted in parts:
        linked[rows] = kind.link(predicted)
    return linked


def with_nested(job: Job, table: Table, predict: Callable[[Job], Array]) -> Table:
    """The table, with the training rows' stacked predictions from models that never saw the scored fold.

    Plain OOF predictions come from models that did. Given a category beside them, a second-level model can subtract
    its own rows' labels and read the scored fold's back.
    """
    replaced = {}
    for key, inner_jobs in job.nested.items():
        total, counts = np.zeros(table[key].shape), np.zeros((len(table[key]), 1))
        for inner in inner_jobs:
            total[inner.split.valid] += predict(inner)
            counts[inner.split.valid] += 1
        rows = job.split.train
        replaced[key] = np.array(table[key])
        replaced[key][rows] = inner_jobs[0].training.kind.link(total[rows] / counts[rows])
    return _Overlaid(replaced, table)


@dataclass(frozen=True)
class _Overlaid:
    replaced: dict[str, Array]
    table: Table

    def __getitem__(self, key: str) -> Column:
        return self.replaced[key] if key in self.replaced else self.table[key]
