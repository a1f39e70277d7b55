"""The one encoding that every family gets: float32 by position, categories as codes, the unseen as NaN."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.contracts.model import Matrix
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.fitting.columns import Column

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
# Values this far above their own spread, such as Unix times, would lose their differences in float32.
_FAR_FROM_ZERO = 1e5
# A tile of this size is transposed within the cache, and no more columns are ever held in double precision.
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 4096, 16


def learn_encoding(columns: Mapping[str, Column], rows: slice) -> list[dict[str, Any]]:
    """For each column its `name`, and either its `levels` in these rows or an `offset` to subtract."""
    return [{"name": name, **_describe(column[rows])} for name, column in columns.items()]


def encode(columns: Mapping[str, Column], encoding: list[dict[str, Any]], start: Array | None = None) -> Matrix:
    values = np.empty((len(columns[encoding[0]["name"]]), len(encoding)), dtype=np.float32)
    for first in range(0, len(encoding), _COLUMNS_AT_ONCE):
        some = slice(first, first + _COLUMNS_AT_ONCE)
        _fill(values[:, some], [_source(columns[each["name"]], each) for each in encoding[some]])
    return Matrix(values, tuple(len(each.get("levels", ())) for each in encoding), start)


def _fill(values: Array, sources: list[Array]) -> None:
    with np.errstate(over="ignore"):
        for first in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            tile = np.array([source[rows] for source in sources], dtype=np.float32)
            tile[np.isinf(tile)] = np.nan
            values[rows] = tile.T


def _describe(column: Column) -> dict[str, Any]:
    if isinstance(column, pd.Categorical):
        seen = np.bincount(column.codes.astype(np.int64) + 1, minlength=len(column.categories) + 1)[1:] > 0
        return {"levels": sorted(column.categories[seen])}
    numbers = _numbers(column)
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    nearest = np.clip(0, low, high)
    is_far = column.dtype.kind == "M" or abs(nearest) > _FAR_FROM_ZERO * min(high - low, 100)
    return {"offset": float(nearest) if high > low and is_far else 0.0}


def _source(column: Column, described: dict[str, Any]) -> Array:
    if isinstance(column, pd.Categorical) != ("levels" in described):
        held = "text" if "levels" in described else "numbers"
        raise HarnessError(f"The column '{described['name']}' held {held} in training, and does not here.")
    if isinstance(column, pd.Categorical):
        codes = np.append(pd.Index(described["levels"], dtype=object).get_indexer(column.categories), -1)
        return np.asarray(np.where(codes < 0, np.nan, codes).astype(np.float32)[column.codes])
    return _numbers(column) - described["offset"] if described["offset"] else _numbers(column)


def _numbers(column: Array) -> Array:
    return (column - _EPOCH) / _DAY if column.dtype.kind == "M" else column
