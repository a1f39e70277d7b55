"""Choosing a block's columns, reading them as numbers or text, and building the columns it returns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness import PART, Array, HarnessError

Fits = Callable[[pd.Series], bool]


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_date(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "M")


def is_number(column: pd.Series) -> bool:
    return not is_text(column) and not is_date(column)


def is_any(column: pd.Series) -> bool:
    return True


def choose(frame: pd.DataFrame, names: Sequence[str] | None, fits: Fits = is_any) -> list[str]:
    """The named columns. A name with `*` stands for the columns that match it and fit, and None for all that fit."""
    chosen = []
    for name in ["*"] if names is None else names:
        if "*" not in name or (names is not None and name in frame):
            chosen.append(name)
            continue
        pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.DOTALL)
        chosen += [column for column in frame if column != PART and pattern.fullmatch(column) and fits(frame[column])]
    return distinct(chosen)


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def in_part(frame: pd.DataFrame, part: str) -> Array:
    return np.asarray(frame[PART] == part)


def numbers(column: pd.Series) -> Array:
    """A column as float64. A date counts the days since 1970."""
    if is_text(column):
        raise HarnessError(
            f"Column '{column.name}' holds text, and a number is needed. "
            "Name a numeric column, or make one with a formula's lookup() or number()."
        )
    if is_date(column):
        column = (column - pd.Timestamp("1970-01-01", tz=column.dt.tz)) / pd.Timedelta(days=1)
    return np.asarray(column.to_numpy(dtype=np.float64))


def category(codes: Array, labels: Iterable[Any]) -> pd.Categorical:
    """Each row's label, missing for code -1 or a missing label. Levels are sorted, so row order does not show."""
    positions, levels = pd.factorize(pd.Series(list(labels), dtype=object), sort=True)
    return pd.Categorical.from_codes(np.append(positions, -1)[codes], pd.Index(levels, dtype=str))


def as_text(column: pd.Series) -> pd.Categorical:
    """Any column as a category. Whole numbers are spelled without a point."""
    if is_text(column):
        return column.array
    codes, values = pd.factorize(column)
    if is_date(column):
        return category(codes, (value.isoformat() for value in values))
    return category(codes, (repr(float(value) + 0.0).removesuffix(".0") for value in values))


def by_level(text: pd.Categorical, values: Iterable[float], missing: float = np.nan) -> Array:
    """One value a level, spread over the rows."""
    return np.asarray(np.append(np.fromiter(values, dtype=np.float64), missing)[text.codes])


def extract(text: pd.Categorical, pattern: str) -> pd.Categorical:
    """The first group of the pattern's first match, or the whole match if it has no group. Missing without a match."""
    compiled = re.compile(pattern)
    matches = map(compiled.search, text.categories.tolist())
    return category(text.codes, (match and (match[min(compiled.groups, 1)] or None) for match in matches))


def text_to_number(text: pd.Categorical) -> Array:
    """Missing where the text is no finite number."""
    values = pd.to_numeric(pd.Series(text.categories, dtype=object), errors="coerce").to_numpy(dtype=np.float64)
    return by_level(text, finite(values))


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def divide(top: Array, bottom: Array) -> Array:
    """Missing where the divisor is under 1e-9 in size."""
    return np.asarray(top / np.where(np.abs(bottom) < 1e-9, np.nan, bottom))


def cut(values: Array, edges: Sequence[float] | Array, labels: Sequence[str] | None = None) -> pd.Categorical:
    """The bin of each value. Bins are closed on the right, and the outer two have no end."""
    digits = len(str(len(edges)))
    names = labels or [f"{position:0{digits}d}" for position in range(len(edges) + 1)]
    return category(np.where(np.isnan(values), -1, np.searchsorted(edges, values)), names)


def table(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A block's output, which has the frame's rows even when it has no columns."""
    return pd.DataFrame(columns, index=frame.index, copy=False)
