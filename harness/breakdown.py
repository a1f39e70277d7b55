"""The OOF score within each value or range of a column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.contracts.metric import Truth
from harness.contracts.plugin import Array
from harness.statistics import decide, segment_scores

MOST_SEGMENTS = 30
_RANGES = 10


def breakdown(truth: Truth, oofs: Mapping[str, Array], folds: Array, column: pd.Series) -> pd.DataFrame:
    """One row a segment: its count of `rows`, then each OOF's score there. Rows whose fold is -1 are left out.

    Past `MOST_SEGMENTS` values, numbers and dates are cut into tenths, and the rarer categories are pooled.
    """
    rows = np.flatnonzero(folds >= 0)
    scored = truth.take(rows)
    segment, labels = _segments(column.iloc[rows])
    present, sizes = np.unique(segment, return_counts=True)
    scores = [segment_scores(scored, decide(scored, oof[rows], folds[rows]), segment) for oof in oofs.values()]
    index = pd.Index([labels[each] for each in present], name=column.name)
    table = pd.DataFrame(np.transpose(scores), index, list(oofs))
    table.insert(0, "rows", sizes, allow_duplicates=True)
    return table


def _segments(column: pd.Series) -> tuple[Array, list[str]]:
    if column.dtype.kind in "fM" and column.nunique() > MOST_SEGMENTS:
        column = pd.qcut(column, _RANGES, duplicates="drop")
    codes, values = pd.factorize(column, sort=True)
    labels = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
    rare = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[MOST_SEGMENTS:]
    codes = np.select([codes < 0, np.isin(codes, rare)], [len(values) + 1, len(values)], codes)
    return codes, [*labels, f"({len(rare)} others)", "(missing)"]
