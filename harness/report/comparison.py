"""Predictions side by side on the same rows: scores, paired differences and correlations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness import statistics
from harness.contracts.metric import Truth
from harness.contracts.plugin import Array
from harness.report.workings import sampled
from harness.scores import scores_of
from harness.store.store import Store

MOST_INTERVALS = 30
MOST_CORRELATED = 16
_LEAST_GROUPS = 100
_Z_90 = 1.645


@dataclass(frozen=True, eq=False)
class Scoring:
    """How rows are scored. Those whose fold is -1 are not; with `which` as `last`, the last fold is the headline."""

    truth: Truth
    folds: Array
    groups: Array | None = None
    which: str = "all"

    @property
    def headline_rows(self) -> Array:
        return np.flatnonzero(self.folds >= (self.folds.max() if self.which == "last" else 0))


def scores(store: Store, scoring: Scoring, oofs: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    """The `score` and `fold_scores` of each, best first."""
    truth = scoring.truth
    found = {name: scores_of(store, truth, oof, scoring.folds, scoring.which) for name, oof in oofs.items()}
    signed = pd.Series({name: each["score"] for name, each in found.items()}) * statistics.direction(truth.task.metric)
    return {name: found[name] for name in signed.sort_values(ascending=False, kind="stable").index}


def margins(
    scoring: Scoring, oofs: Mapping[str, Array], reference: str, most_rows: int, resamples: int
) -> dict[str, Any]:
    """Half-widths of 90% intervals: of each `score`, and of its `gain` over the reference on the same resamples.

    Large data is resampled within a sample of its rows or groups, whose spread is then scaled to the whole.
    """
    rows, share = _bootstrap_sample(scoring, most_rows)
    truth, folds = scoring.truth.take(rows), scoring.folds[rows]
    groups = None if scoring.groups is None else scoring.groups[rows]
    sides = {
        name: truth.task.metric.resampler(truth, statistics.decide(truth, oof[rows], folds))
        for name, oof in oofs.items()
    }
    # Few large groups cannot be sampled down, so they get fewer resamples.
    resamples = max(min(resamples, 2 * resamples * most_rows // len(rows)), min(resamples, 50))
    drawn = statistics.draws(len(rows), groups, resamples, 0)
    resampled = pd.DataFrame([{name: side(counts) for name, side in sides.items()} for counts in drawn])
    scale = _Z_90 * np.sqrt(share)
    return {
        "score": (scale * resampled.std()).to_dict(),
        "gain": (scale * resampled.sub(resampled[reference], axis=0).std()).to_dict(),
    }


def correlations(scoring: Scoring, oofs: Mapping[str, Array], most_rows: int) -> list[list[float]]:
    """Pearson's r between predictions, or between their ranks if only order counts, averaged over outputs."""
    task, rows = scoring.truth.task, sampled(np.flatnonzero(scoring.folds >= 0), most_rows)
    by_output = []
    for output in sampled(np.arange(task.kind.outputs), 20):
        table = pd.DataFrame({name: oof[rows, output] for name, oof in oofs.items()})
        by_output.append((table.rank() if task.metric.order_only else table).corr())
    return list(pd.concat(by_output).groupby(level=0, sort=False).mean().to_numpy().tolist())


def _bootstrap_sample(scoring: Scoring, most_rows: int) -> tuple[Array, float]:
    """The rows to resample, and their share of the independent units."""
    rows = scoring.headline_rows
    if scoring.groups is None:
        return sampled(rows, most_rows), min(most_rows / len(rows), 1)
    groups = np.unique(scoring.groups[rows])
    chosen = sampled(groups, max(len(groups) * most_rows // len(rows), _LEAST_GROUPS))
    return rows[np.isin(scoring.groups[rows], chosen)], len(chosen) / len(groups)
