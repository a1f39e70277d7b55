"""Building a submission in the sample's layout, and checking it as written."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.contracts.dataset import Sample
from harness.contracts.metric import Task
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.kinds import Multiclass, Multilabel
from harness.registry import name_of
from harness.tables import read_table, write_table

_SUM_TOLERANCE = 1e-3


@dataclass(frozen=True)
class SubmissionFacts:
    """What a checked file holds. The statistics cover all filled columns, and are None for text."""

    rows: int
    mean: float | None = None
    minimum: float | None = None
    maximum: float | None = None

    def describe(self) -> str:
        if self.mean is None:
            return f"{self.rows:,} rows"
        return f"{self.rows:,} rows, mean {self.mean:.6g}, minimum {self.minimum:.6g}, maximum {self.maximum:.6g}"


def check_layout(task: Task, sample: Sample | None) -> None:
    """Raise if what the metric submits cannot fill this sample."""
    if task.metric.submits == "top_k" and (spaced := [label for label in task.classes if len(label.split()) != 1]):
        raise HarnessError(
            f"This metric lists classes in one cell with spaces between them, but the class '{spaced[0]}' holds a "
            "space. Spell the classes in train as the competition wants them submitted."
        )
    if sample is None:
        return
    if sample.per_class:
        fits = task.metric.submits == "probability" and len(sample.columns) == len(task.classes)
    else:
        fits = len(sample.columns) == len(_own_columns(task))
    if not fits:
        wanted = "one column a class" if sample.per_class else f"{len(sample.columns)} column(s)"
        raise HarnessError(
            f"The sample submission has {wanted} to fill ({', '.join(sample.columns[:8])}), but "
            f"{name_of(task.metric)} on this {task.kind.name} task submits {len(_own_columns(task))} column(s) "
            f"of the form '{task.metric.submits}'. Set competition.metric to the competition's own metric."
        )


def build_submission(
    ids: pd.Index,
    decided: Array,
    task: Task,
    sample: Sample | None,
    *,
    id_column: str | None = "id",
    new_ids: bool = False,
) -> pd.DataFrame:
    """The table to submit, from what `Metric.decide` returned for the rows `ids`.

    It has the sample's header and row order. With `new_ids` the rows are those given, under the sample's header.
    Without a sample the columns are `id_column` and the task's own.
    """
    check_layout(task, sample)
    if len(ids) != len(decided):
        raise HarnessError(f"There are {len(decided):,} predictions for {len(ids):,} ids.")
    if sample is not None and not new_ids:
        filled = _cells(decided[_sample_order(ids, sample)], task, sample.per_class)
        return sample.table.assign(**dict(zip(sample.columns, filled, strict=True)))
    if sample is None:
        cells = dict(zip(_own_columns(task), _cells(decided, task, per_class=False), strict=True))
        return pd.DataFrame(cells if id_column is None else {id_column: ids, **cells})
    cells = dict(zip(sample.columns, _cells(decided, task, sample.per_class), strict=True))
    kept = [column for column in sample.table.columns if column in cells or column == sample.id_column]
    return pd.DataFrame({column: cells.get(column, ids) for column in kept})


def write_submission(table: pd.DataFrame, path: Path, sample: Sample | None, task: Task) -> SubmissionFacts:
    """Write `table`, which appears at `path` only once the written file has passed its check.

    Pass no sample for a table of other rows than the sample's.
    """
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_table(table, draft)
            facts = _check(read_table(draft, strict=True), path.name, sample or _as_sample(table, task), task)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HarnessError(f"{path} cannot be written: {error}. Set output.dir to a writable folder.") from None
    return facts


def check_submission(path: Path, sample: Sample, task: Task | None) -> SubmissionFacts:
    """Raise unless the file has the sample's header, ids and row order, and a valid value in every cell.

    Without a task, a value need only be present, and a finite number where the sample has numbers.
    """
    return _check(read_table(path, strict=True), path.name, sample, task)


def _own_columns(task: Task) -> list[str]:
    """The columns that the task fills when no sample names them."""
    target = task.targets[0]
    if isinstance(task.kind, Multiclass) and task.metric.submits == "probability":
        return [f"{target}_{label}" for label in task.classes]
    if task.kind.quantiles:
        return [f"{target}_q{level:g}" for level in task.kind.quantiles]
    return [f"{target}_log_mean", f"{target}_log_sd"] if task.kind.name == "survival" else list(task.targets)


def _labels(task: Task) -> tuple[str, ...]:
    return task.classes or ("0", "1")


def _cells(decided: Array, task: Task, per_class: bool) -> list[Array]:
    if task.metric.submits in ("probability", "value"):
        values = np.asarray(decided, dtype=np.float64)
        return [1 - values[:, 0], values[:, 0]] if per_class and values.shape[1] == 1 else list(values.T)
    labels = np.array(_labels(task), dtype=object)
    if not np.isin(decided, np.arange(len(labels))).all():
        raise HarnessError(f"{type(task.metric).__name__}.decide must return class positions below {len(labels)}.")
    spelled = labels[decided.astype(np.int64)]
    if task.metric.submits == "top_k":
        return [np.array([" ".join(row) for row in spelled.tolist()], dtype=object)]
    return list(spelled.T)


def _sample_order(ids: pd.Index, sample: Sample) -> Array | slice:
    """For each row of the sample, its position in `ids`."""
    if len(ids) != len(sample.table):
        raise HarnessError(f"There are {len(ids):,} predictions, but the sample has {len(sample.table):,} rows.")
    if sample.id_column is None or ids.equals(wanted := pd.Index(sample.table[sample.id_column])):
        return slice(None)
    order: Array = ids.get_indexer(wanted)
    if (order < 0).any():
        raise HarnessError(f"There is no prediction for the sample's id '{wanted[order.argmin()]}'.")
    return order


def _as_sample(table: pd.DataFrame, task: Task) -> Sample:
    """A table that has no sample, as its own: the ids come first, if it has any."""
    numbers = [column for column in table.columns if table[column].dtype == np.float64]
    columns = numbers or list(table.columns[-len(_own_columns(task)) :])
    id_column = next((column for column in table.columns if column not in columns), None)
    per_class = not isinstance(task.kind, Multilabel) and len(numbers) == len(task.classes) > 1
    return Sample(table.astype({id_column: str}) if id_column else table, id_column, tuple(columns), per_class)


def _check(table: pd.DataFrame, name: str, sample: Sample, task: Task | None) -> SubmissionFacts:
    if list(table.columns) != list(sample.table.columns):
        found, wanted = (",".join(cells.columns)[:200] for cells in (table, sample.table))
        raise HarnessError(f"{name} has the header '{found}'. It must be the sample's: '{wanted}'.")
    if len(table) != len(sample.table):
        raise HarnessError(f"{name} has {len(table):,} rows. It must have the sample's {len(sample.table):,}.")
    if sample.id_column is not None:
        ids = table[sample.id_column]
        wrong = np.asarray(ids.array != sample.table[sample.id_column].astype(ids.dtype).array)
        _refuse(name, ids, wrong, "Ids must be the sample's, spelled alike and in its order")
    for column in sample.columns:
        _refuse(name, table[column], table[column] == "", "Every cell needs a value")
    numbers = [_numbers(table[column]) for column in sample.columns]
    for column, values in zip(sample.columns, numbers, strict=True):
        if task is not None:
            _check_values(name, table[column], values, task)
        elif np.isfinite(_numbers(sample.table[column])).all():
            _refuse(name, table[column], ~np.isfinite(values), "The sample has finite numbers there")
    if task is not None and sample.per_class:
        unbalanced = np.abs(np.sum(numbers, axis=0) - 1) > _SUM_TOLERANCE
        _refuse(name, table[sample.columns[0]], unbalanced, "A row's probabilities must sum to 1")
    cells = np.concatenate(numbers)
    if not len(cells) or not np.isfinite(cells).all():
        return SubmissionFacts(len(table))
    return SubmissionFacts(len(table), float(cells.mean()), float(cells.min()), float(cells.max()))


def _check_values(name: str, cells: pd.Series, values: Array, task: Task) -> None:
    labels = set(_labels(task))
    classes = ", ".join(_labels(task)[:12])
    if task.metric.submits == "label":
        # A number is the same class however it is spelled: 1 and 1.0.
        known = cells.isin(labels).to_numpy() | np.isin(values, _numbers(pd.Series(sorted(labels))))
        _refuse(name, cells, ~known, f"It must be one of the classes: {classes}")
    elif task.metric.submits == "top_k":
        most = getattr(task.metric, "k", len(labels))
        listed = {cell: cell.split(" ") for cell in cells.unique()}
        wrong = [cell for cell, row in listed.items() if not len(labels.intersection(row)) == len(row) <= most]
        _refuse(name, cells, cells.isin(wrong), f"It must be up to {most} different classes, of: {classes}")
    else:
        _refuse(name, cells, ~np.isfinite(values), "It must be a finite number")
        if task.metric.submits == "probability":
            _refuse(name, cells, (values < 0) | (values > 1), "A probability lies between 0 and 1")
        elif task.kind.log_target:
            _refuse(name, cells, values < 0, "This metric takes no negative value")


def _numbers(cells: pd.Series) -> Array:
    """The cells as floats, NaN where one is no number."""
    text = pa.array(cells)
    try:
        text[:100].cast(pa.float64())  # A cast that fails is slow, so a few rows try it first.
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        codes, distinct = cells.factorize()
        return np.asarray(pd.to_numeric(distinct.astype(object), errors="coerce")[codes], dtype=np.float64)


def _refuse(name: str, cells: pd.Series, wrong: Array | pd.Series, rule: str) -> None:
    if len(rows := np.flatnonzero(wrong)):
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        raise HarnessError(
            f"{name} has '{cells.iloc[rows[0]][:80]}' under '{cells.name}' in row {rows[0] + 1:,}{more}. {rule}."
        )
