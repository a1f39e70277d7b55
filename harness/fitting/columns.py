"""Running blocks, and checking the columns that they return."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeAlias

import numpy as np
import pandas as pd

from harness.contracts.block import Block, FittedBlock, Labels, StaticBlock
from harness.contracts.plugin import Array, State
from harness.errors import HarnessError

Column: TypeAlias = "Array | pd.Categorical"
Columns: TypeAlias = dict[str, Column]

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Step:
    """A block as one member uses it. `inputs` and `outcomes` map its columns' names to their keys."""

    name: str
    block: Block
    key: str
    inputs: Mapping[str, str]
    outcomes: Mapping[str, str]


def column_of(series: pd.Series) -> Column:
    """Floats, datetimes or categories of text, whatever dtype the series came in."""
    if isinstance(series.dtype, pd.CategoricalDtype) or series.dtype.kind not in "biufmM":
        values = pd.Categorical(series)
        is_text = pd.api.types.is_string_dtype(values.categories)
        return values if is_text else values.rename_categories(values.categories.astype(str))
    if series.dtype.kind == "M":
        return np.asarray(series.dt.tz_localize(None).to_numpy())
    numbers = series.dt.total_seconds() if series.dtype.kind == "m" else series
    # Flags are exact in float32, and wide one-hot blocks then take half the memory.
    precision = np.float32 if numbers.dtype in (np.float32, np.bool_) else np.float64
    return np.asarray(numbers.to_numpy(precision, na_value=np.nan))


def frame_of(columns: Mapping[str, Column], length: int) -> pd.DataFrame:
    return pd.DataFrame(dict(columns), index=pd.RangeIndex(length), copy=False)


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def apply_block(name: str, block: Block, frame: pd.DataFrame, state: State) -> Columns:
    output = block.apply(frame, state)
    if not isinstance(output, pd.DataFrame):
        raise HarnessError(f"Block {name} returned a {type(output).__name__}; `apply` must return a DataFrame.")
    if len(output.columns) and not output.index.equals(frame.index):
        raise HarnessError(f"Block {name} must return one row for each of its {len(frame)} rows, under the same index.")
    if output.columns.has_duplicates:
        raise HarnessError(
            f"Block {name} returned the column '{output.columns[output.columns.duplicated()][0]}' twice."
        )
    return {str(column): column_of(series) for column, series in output.items()}


def run_static(name: str, block: StaticBlock, frame: pd.DataFrame) -> tuple[State, Columns]:
    state = block.learn(frame)
    return state, apply_block(name, block, frame, state)


def run_fitted(
    name: str, block: FittedBlock, known: pd.DataFrame, labels: Labels, units: Array | None, others: pd.DataFrame
) -> tuple[State, Columns]:
    """Learn from `known`, and give the columns of its rows followed by those of `others`."""
    state = block.learn(known, labels)
    if not block.uses_labels or len(known) < 2:
        return state, apply_block(name, block, pd.concat([known, others], ignore_index=True), state)

    inner = inner_folds(len(known), units)
    held_out = [np.flatnonzero(inner == fold) for fold in range(inner.max() + 1)]
    parts = []
    for held in held_out:
        rest = np.flatnonzero(inner != inner[held[0]])
        y, weights = labels.y.take(rest, axis=0), labels.weights.take(rest)
        rest_labels = Labels(labels.kind, y, weights, _taken(labels.outcomes, rest))
        parts.append(apply_block(name, block, _taken(known, held), block.learn(_taken(known, rest), rest_labels)))
    parts.append(apply_block(name, block, others, state))
    order = np.empty(len(known) + len(others), dtype=np.int64)
    order[np.concatenate([*held_out, len(known) + np.arange(len(others))])] = np.arange(len(order))
    return state, {column: values.take(order) for column, values in _stacked(name, parts).items()}


def inner_folds(rows: int, units: Array | None) -> Array:
    """Drawn without looking at labels, so that no label can move its own row's value."""
    own = np.arange(rows) if units is None or np.ptp(units) == 0 else np.unique(units, return_inverse=True)[1]
    return np.asarray((np.random.RandomState(0).permutation(own.max() + 1) % INNER_FOLDS).astype(np.int8)[own])


def _taken(frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    return frame_of({name: series.values.take(rows) for name, series in frame.items()}, len(rows))


def _stacked(name: str, parts: list[Columns]) -> Columns:
    if any(list(part) != list(parts[0]) for part in parts):
        raise HarnessError(f"Block {name} must return the same columns whichever rows it learns from.")
    return {column: _joined([part[column] for part in parts]) for column in parts[0]}


def _joined(pieces: list[Column]) -> Column:
    if isinstance(pieces[0], pd.Categorical):
        return column_of(pd.concat([pd.Series(piece) for piece in pieces if len(piece)], ignore_index=True))
    return np.concatenate(pieces)
