"""A fold's named columns and weights, before they are encoded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from harness.contracts.block import FittedBlock, Labels
from harness.contracts.plugin import Array, State
from harness.errors import HarnessError
from harness.fitting.columns import Column, Columns, Step, frame_of, run_fitted
from harness.fitting.job import Fetch, Table, Training
from harness.folds import Split
from harness.store.keys import digest


@dataclass(frozen=True)
class Design:
    """`columns` and `start` cover `Split.rows`; `y` and `weights` its training and scored rows."""

    columns: Mapping[str, Column]
    y: Array
    weights: Array
    start: Array | None
    states: list[State]


@dataclass(frozen=True, eq=False)
class _ModelColumns(Mapping[str, Column]):
    """The table's columns, then those made for this fold. Each of the first is cut to `rows` only when it is read."""

    table: Table
    rows: Array
    from_table: Mapping[str, str]
    made: Columns

    def __getitem__(self, name: str) -> Column:
        return self.made[name] if name in self.made else self.table[self.from_table[name]].take(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter({**self.from_table, **self.made})

    def __len__(self) -> int:
        return len({*self.from_table, *self.made})


def make_design(training: Training, split: Split, table: Table, fetch: Fetch) -> Design:
    rows, labelled = split.rows, np.concatenate([split.train, split.valid])
    weights = _task_weights(training, table, labelled) * np.where(
        np.isin(labelled, split.extra), training.extra_weight, 1
    )

    added: Columns = {}
    states = []
    for step in training.features.fitted:
        key = digest(step.key, split.key, training.y, training.task_weights, training.extra_weight, repr(training.kind))
        output = fetch(key, partial(_fit_step, step, training, split, table, weights))
        if repeated := [name for name in output["columns"] if name in added or name in training.features.columns]:
            raise HarnessError(f"Block {step.name} makes the column '{repeated[0]}', which the member already has.")
        states.append(output["state"])
        added |= output["columns"]

    y = table[training.y][labelled]
    if training.weight:
        column = table[training.weight_key][rows] if training.weight_key else added[training.weight]
        if isinstance(column, pd.Categorical) or not (column[: len(labelled)] >= 0).all():
            raise HarnessError(f"The weight column '{training.weight}' must hold a number, 0 or more, in every row.")
        weights = weights * column[: len(labelled)]
    if training.balance_classes:
        weights = weights * _balance(training.kind.strata(y), len(split.train))

    made = {name: each for name, each in added.items() if training.features.selects(name) and name != training.weight}
    made |= stacked_columns({name: table[key][rows] for name, key in training.stacked.items()})
    if not (columns := _ModelColumns(table, rows, training.features.columns, made)):
        raise HarnessError("The member has no columns: check its `columns` and `drop`.")
    return Design(columns, y, weights, table[training.start][rows] if training.start else None, states)


def stacked_columns(stacked: Mapping[str, Array]) -> Columns:
    """Other members' predictions, named by position, since keys leave out the members' names."""
    return {
        f"stack[{position}][{output}]": predicted[:, output]
        for position, predicted in enumerate(stacked.values())
        for output in range(predicted.shape[1])
    }


def _task_weights(training: Training, table: Table, rows: Array) -> Array:
    return table[training.task_weights][rows] if training.task_weights else np.ones(len(rows))


def _balance(classes: Array, training_rows: int) -> Array:
    sizes = np.bincount(classes[:training_rows], minlength=classes.max() + 1)
    return np.asarray((training_rows / (np.count_nonzero(sizes) * np.maximum(sizes, 1)))[classes])


def _fit_step(step: Step, training: Training, split: Split, table: Table, weights: Array) -> State:
    def frame(keys: Mapping[str, str], rows: Array) -> pd.DataFrame:
        return frame_of({name: table[key].take(rows) for name, key in keys.items()}, len(rows))

    block, rows = step.block, split.rows
    assert isinstance(block, FittedBlock)
    if block.learns_from == "extra":
        known, units, weights = split.extra, None, _task_weights(training, table, split.extra)
        others = rows[~np.isin(rows, known)]
    else:
        known, units, weights = split.train, split.units, weights[: len(split.train)]
        others = rows[len(known) :]
    labels = Labels(training.kind, table[training.y][known], weights, frame(step.outcomes, known))
    state, columns = run_fitted(step.name, block, frame(step.inputs, known), labels, units, frame(step.inputs, others))

    computed = np.concatenate([known, others])
    if np.array_equal(computed, rows):
        return {"state": state, "columns": columns}
    position = np.empty(computed.max() + 1, dtype=np.int64)
    position[computed] = np.arange(len(computed))
    order = position[rows]
    return {"state": state, "columns": {name: column[order] for name, column in columns.items()}}
