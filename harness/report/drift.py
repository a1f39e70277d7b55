"""Adversarial validation: how well rows can be told from train's, by each column alone and by a model of them all.

Half of each side's sample teaches, and the other half is scored. An AUC of 0.5 means that they look alike.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.dataset import Data
from harness.contracts.metric import Metric, Task, Truth
from harness.contracts.model import Context, Model, Rows
from harness.contracts.plugin import Array
from harness.fingerprint import fingerprint
from harness.fitting.columns import Column, Columns, column_of
from harness.fitting.encoder import encode, learn_encoding
from harness.kinds import Binary
from harness.report.workings import Workings, sampled
from harness.study import Study

_LEAST_ROWS = 20
_CELLS_A_ROW = 25
_PRIOR_ROWS = 10
# Smaller differences are real on large samples, and harmless.
_LEAST_SHIFT = 0.02


@dataclass(frozen=True, eq=False)
class _Sides:
    """A sample of train and of another part. `truth` is 1 for the other part, and `taught` marks the teaching half."""

    columns: Columns
    truth: Truth
    taught: Array

    def auc(self, scored: Array) -> float:
        return float(self.truth.task.metric.score(self.truth.take(~self.taught), scored.reshape(-1, 1)))


def drift(study: Study, workings: Workings) -> list[dict[str, Any]]:
    """For test and for the extra rows: `columns`, worst first, and the `overall` finding if there is one."""
    data, settings, found = study.data, workings.settings, []
    adversary = settings.adversary and registry.build(Model, settings.adversary, "report.adversary")
    # Wide tables give up rows, so that the work stays the same.
    most = min(settings.rows, max(settings.rows * _CELLS_A_ROW // max(len(data.features), 1), 500))
    for part in ("test", "extra"):
        own, other = data.span("train"), data.span(part)
        if not data.features or min(own.stop, other.stop - other.start) < _LEAST_ROWS:
            continue
        inputs = {name: study.catalog.raw[name] for name in data.features}, own.stop, other.start, other.stop, most
        label = "test" if part == "test" else "the extra rows"
        alone = workings.part(f"drift from {label} by column", 0.4, inputs, by_column, data, other, most)
        overall = adversary and workings.part(
            f"the model that tells train from {label}",
            0.5 if _is_imported(adversary) else 3.0,
            (inputs, fingerprint(adversary)),
            by_model,
            *(data, other, most, adversary),
        )
        if alone:
            found.append({"part": part, "label": label, **alone, "overall": overall})
    return found


def by_column(data: Data, other: slice, most: int) -> dict[str, Any]:
    """`limit` is the AUC above which a column counts as shifted: noise seldom takes even one of them that far."""
    sides, train = _sides(data, other, most), data.span("train")
    y, taught, columns = sides.truth.y[:, 0], sides.taught, []
    for name, column in sides.columns.items():
        bins = _bins(column, taught)
        hits, counts = (np.bincount(bins[taught], each, bins.max() + 1) for each in (y[taught], None))
        rates = (hits + _PRIOR_ROWS * y[taught].mean()) / (counts + _PRIOR_ROWS)
        described = [_describe(column[y == side]) for side in (0, 1)]
        unseen = _unseen(data.frame[name], train, other)
        columns.append({"name": name, "auc": sides.auc(rates[bins[~taught]]), "sides": described, "unseen": unseen})
    ours, theirs = np.bincount(y[~taught].astype(int))
    noise = np.sqrt((ours + theirs + 1) / (12 * ours * theirs))
    return {
        "columns": sorted(columns, key=lambda each: -each["auc"]),
        "limit": 0.5 + max(np.sqrt(2 * np.log(len(columns)) + 6) * noise, _LEAST_SHIFT),
        "rows": np.bincount(y.astype(int)).tolist(),
    }


def by_model(data: Data, other: slice, most: int, model: Model) -> dict[str, Any]:
    sides, context = _sides(data, other, most), Context(Binary())
    x = encode(sides.columns, learn_encoding(sides.columns, slice(None)))
    fitted = model.fit(Rows(x, sides.truth.y, np.ones(len(x.values))).take(sides.taught), None, context)
    used = model.importance(fitted)
    shares = {} if used is None or not used.any() else dict(zip(sides.columns, used / used.sum(), strict=True))
    return {"auc": sides.auc(model.predict(fitted, x.take(~sides.taught), context)), "shares": shares}


def _is_imported(model: Model) -> bool:
    """Importing a family's library takes longer than this fit."""
    return all(library in sys.modules for library in fingerprint(model)["libraries"])


def _sides(data: Data, other: slice, most: int) -> _Sides:
    parts = [sampled(np.arange(each.start, each.stop), most) for each in (data.span("train"), other)]
    random = np.random.default_rng(0)
    taught = np.concatenate([random.permutation(len(rows)) % 2 == 0 for rows in parts])
    rows, y = np.concatenate(parts), np.repeat([0.0, 1.0], [len(each) for each in parts])
    task = Task("drift", ("part",), Binary(), registry.build(Metric, "auc", "report"))
    return _Sides({name: column_of(data.frame[name])[rows] for name in data.features}, Truth(task, y[:, None]), taught)


def _bins(column: Column, taught: Array) -> Array:
    """0 where the value is missing, else its category or one of up to 32 quantile bins."""
    if isinstance(column, pd.Categorical):
        return np.asarray(column.codes.astype(np.int64) + 1)
    missing = pd.isna(column)
    known = np.sort(column[taught & ~missing])
    edges = known[:: max(len(known) // 32, 25)]
    # Both sides of an edge count, so that a common value has a bin to itself.
    return np.where(missing, 0, 1 + np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right"))


def _describe(column: Column) -> dict[str, Any]:
    known = pd.Series(column).dropna()
    if known.empty:
        typical = ""
    elif isinstance(column, pd.Categorical):
        shares = known.value_counts(normalize=True)
        typical = f"{shares.index[0]} ({shares.iloc[0]:.1%})"
    elif column.dtype.kind == "M":
        typical = str(known.median().date())
    else:
        middle, low, high = known.quantile([0.5, 0.1, 0.9], "nearest")
        digits = 4 if abs(middle) < 1000 else 9
        typical = f"{middle:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"
    return {"typical": typical, "missing": float(pd.isna(column).mean())}


def _unseen(column: pd.Series, train: slice, other: slice) -> float | None:
    """The share of all the other part's rows whose category train lacks."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    codes = column.cat.codes.to_numpy()
    return float(np.mean((codes[other] >= 0) & ~np.isin(codes[other], codes[train])))
