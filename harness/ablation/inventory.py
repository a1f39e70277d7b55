"""What a category holds in each file, before any model is asked about it."""

from collections.abc import Mapping
from re import Pattern
from typing import Any

import pandas as pd

from harness.contracts.dataset import Data
from harness.errors import HarnessError, suggest

SUPPORTS = (10, 50, 100, 250, 500)


def inventory(data: Data, column: str, patterns: Mapping[str, Pattern[str]]) -> dict[str, dict[str, Any]]:
    """Figures by file. A value's support is its number of rows in that file, and a pattern must match a whole value."""
    if column not in data.frame:
        raise HarnessError(f"ablation.inventory: there is no column '{column}'. {suggest(column, data.features)}")
    in_train = data.frame[column].iloc[data.span("train")].dropna().unique()
    found = {}
    for part in ("train", "test", "extra"):
        if len(values := data.frame[column].iloc[data.span(part)]):
            found[part] = _figures(values, in_train, patterns)
    return found


def _figures(values: pd.Series, in_train: Any, patterns: Mapping[str, Pattern[str]]) -> dict[str, Any]:
    support = values.value_counts().loc[lambda rows: rows > 0]
    figures: dict[str, Any] = {
        "rows": len(values),
        "distinct values": len(support),
        "share missing": float(values.isna().mean()),
        "share seen in train": float(values.isin(in_train).mean()),
    }
    for label, pattern in patterns.items():
        matching = sum(rows for value, rows in support.items() if pattern.fullmatch(str(value)))
        figures[f"share matching {label}"] = matching / len(values)
    for least in SUPPORTS:
        figures[f"values with support {least}+"] = int((support >= least).sum())
        figures[f"rows with support {least}+"] = int(support[support >= least].sum())
    return figures
