"""Whether one rung beats another, given the luck of the rows and of the training seed."""

import math
from dataclasses import asdict
from statistics import NormalDist
from typing import Any

import numpy as np

from harness import statistics
from harness.contracts.metric import Truth
from harness.contracts.plugin import Array
from harness.finished import Finished

_Z_95 = NormalDist().inv_cdf(0.95)


def seed_spread(truth: Truth, finished: Finished) -> float | None:
    """The standard deviation of a member's score between its training seeds, or None if it has one seed."""
    if finished.seed_oof is None:
        return None
    rows = np.flatnonzero(finished.covered)
    scores = [statistics.score(truth.take(rows), oof[rows], finished.folds[rows]) for oof in finished.seed_oof]
    return float(np.std(scores, ddof=1))


def compare(
    truth: Truth, candidate: Array, reference: Array, folds: Array, groups: Array | None, resamples: int, noise: float
) -> dict[str, Any]:
    """The paired bootstrap's findings, the gain in each fold, and a verdict. Gains are positive when better.

    `noise` is the standard deviation that training seeds give the difference. `low` and `high` are the bootstrap's 5%
    and 95% points, with that noise added in quadrature. The verdict is `unclear` if zero lies between them.
    """
    same = np.array_equal(candidate, reference)
    found = statistics.paired_bootstrap(truth, candidate, reference, folds, groups, 1 if same else resamples)
    margin = 0 if same else _Z_95 * noise
    low = found.gain - math.hypot(found.mean - found.p5, margin)
    high = found.gain + math.hypot(found.p95 - found.mean, margin)
    by_fold = np.subtract(
        statistics.fold_scores(truth, candidate, folds), statistics.fold_scores(truth, reference, folds)
    )
    return {
        **asdict(found),
        "low": low,
        "high": high,
        "fold_gains": (statistics.direction(truth.task.metric) * by_fold).tolist(),
        "verdict": "same" if same else "better" if low > 0 else "worse" if high < 0 else "unclear",
    }
