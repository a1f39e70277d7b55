"""Numbers as the page shows them. What is missing or undefined shows as nothing."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from harness.contracts.experiment import Section

MOST_TABLE_ROWS = 300
_NUMBERS = ("integer", "floating", "mixed-integer-float")


def known(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def score(value: float | None, like: float | None = None) -> str:
    """To the decimals that suit a score of the size of `like`, so that a score and its gains line up."""
    if value is None or not known(value):
        return ""
    size = abs(like if like is not None and known(like) else value) or 0.5
    decimals = min(max(4 - math.floor(math.log10(size)), 0), 12)
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def signed(value: float | None, like: float | None = None) -> str:
    return "+" * (value is not None and value > 0) + score(value, like)


def percent(value: float | None) -> str:
    return f"{value:.1%}" if known(value) else ""


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{seconds:.1f} s"
        if seconds < 100
        else f"{seconds / 60:.1f} min"
        if seconds < 6000
        else f"{seconds / 3600:.1f} h"
    )


def listed(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def column_label(column: str, stack: Sequence[str]) -> str:
    """A second-level member's column under the name of the member whose predictions it holds."""
    found = re.fullmatch(r"stack\[(\d+)\](.*)", column)
    return stack[int(found[1])] + found[2] if found and int(found[1]) < len(stack) else column


def section_view(section: Section) -> dict[str, Any]:
    tables = [_table(str(caption), table) for caption, table in section.tables.items()]
    paragraphs = section.text.split("\n\n") if section.text else []
    return {"title": section.title, "paragraphs": paragraphs, "tables": tables, "leads": "ablation" in section.summary}


def _table(caption: str, table: pd.DataFrame) -> dict[str, Any]:
    """The index shows unless it only numbers the rows."""
    shown = table.head(MOST_TABLE_ROWS)
    columns = [(name, shown.iloc[:, position]) for position, name in enumerate(shown.columns)]
    if any(shown.index.names) or shown.index.dtype.kind not in "iu":
        levels = [(name or "", shown.index.get_level_values(level)) for level, name in enumerate(shown.index.names)]
        columns = levels + columns
    return {
        "caption": caption,
        "headers": [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in columns],
        "numeric": [pd.api.types.infer_dtype(values) in _NUMBERS for _, values in columns],
        "rows": list(zip(*(_cells(values.tolist()) for _, values in columns), strict=True)),
        "intervals": _intervals(shown),
        "more": len(table) - len(shown),
    }


def _intervals(table: pd.DataFrame) -> list[list[float]]:
    """Each row's gain with its range, if the table has columns for them."""
    for names in (["gain", "low", "high"], ["gain", "p5", "p95"]):
        if table.columns.is_unique and set(names) <= set(table.columns):
            return list(table[names].apply(pd.to_numeric, errors="coerce").to_numpy(np.float64).tolist())
    return []


def _cells(values: list[Any]) -> list[str]:
    """A column's numbers share their decimals."""
    fractions = [abs(value) for value in values if isinstance(value, float) and known(value) and value % 1]
    like = max(*fractions, 0.1) if fractions and max(fractions) > 1e-5 else None

    def cell(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if isinstance(value, float) and known(value):
            return score(value, like) if like else f"{value:.12g}" if not fractions else f"{value:.3g}"
        if isinstance(value, list | tuple | np.ndarray):
            return ", ".join(_cells(list(value)))
        return "" if pd.isna(value) is True else str(value)

    return [cell(value) for value in values]
