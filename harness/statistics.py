"""Scores that never judge a rule on the rows it was fitted on, and their uncertainty.

`folds` gives each row's fold. Every row passed must have a prediction.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.contracts.metric import Metric, Truth
from harness.contracts.plugin import Array

_MOST_RULES = 10
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Difference:
    """A candidate's gain over a reference, and that gain's bootstrap distribution. Positive is better."""

    gain: float
    mean: float
    p5: float
    p50: float
    p95: float
    share_above_zero: float


def parts(folds: Array, least: int, most: int, groups: Array | None = None) -> Array:
    """Each row's part, numbered from 0, for cross-fitting. Surplus folds are merged, and too few are split.

    A split keeps `groups` whole, if there are at least `least` of them.
    """
    part, names = pd.factorize(folds, sort=True)
    if len(names) < least:
        pieces = max(most // len(names), least)
        if groups is not None and len(pd.unique(groups)) >= least:
            turn = pd.Series(pd.factorize(groups)[0]).groupby(part).rank("dense").to_numpy(np.int64)
        else:
            turn = np.random.default_rng(0).permutation(len(folds))
        part = pd.factorize(part * pieces + turn % pieces, sort=True)[0]
    return np.asarray(part % most)


def direction(metric: Metric) -> int:
    """What a score is multiplied by so that more is better."""
    return 1 if metric.greater_is_better else -1


def decide(truth: Truth, predicted: Array, folds: Array) -> Array:
    """What would be submitted for each row, by a rule fitted on the other folds."""
    metric = truth.task.metric
    if type(metric).fit_rule is Metric.fit_rule:
        return metric.decide(truth.task, predicted, None)
    part = parts(folds, 2, _MOST_RULES)
    held_out = [np.flatnonzero(part == number) for number in range(part.max() + 1)]
    decided = []
    for number, rows in enumerate(held_out):
        others = np.flatnonzero(part != number)
        rule = metric.fit_rule(truth.take(others), predicted[others]) if len(others) else None
        decided.append(metric.decide(truth.task, predicted[rows], rule))
    stacked = np.concatenate(decided)
    in_order = np.empty_like(stacked)
    in_order[np.concatenate(held_out)] = stacked
    return in_order


def score(truth: Truth, predicted: Array, folds: Array) -> float:
    return float(truth.task.metric.score(truth, decide(truth, predicted, folds)))


def fold_scores(truth: Truth, predicted: Array, folds: Array) -> list[float]:
    """One score a fold, in ascending order of fold. NaN where the metric is undefined."""
    return segment_scores(truth, decide(truth, predicted, folds), folds)


def segment_scores(truth: Truth, decided: Array, segments: Array) -> list[float]:
    """One score for each integer in `segments`, ascending, of predictions that have been through `decide`."""
    order = np.argsort(segments, kind="stable")
    scores = []
    for rows in np.split(order, np.flatnonzero(np.diff(segments[order])) + 1):
        try:
            scores.append(float(truth.task.metric.score(truth.take(rows), decided[rows])))
        except ValueError:  # How a metric built on scikit-learn says that these rows lack a class.
            scores.append(np.nan)
    return scores


def paired_bootstrap(
    truth: Truth,
    candidate: Array,
    reference: Array,
    folds: Array,
    groups: Array | None = None,
    resamples: int = 800,
    seed: int = 0,
) -> Difference:
    """Score both sides on the same resamples of rows, or of whole groups. Undefined resamples are left out."""
    metric = truth.task.metric
    decided = [decide(truth, side, folds) for side in (candidate, reference)]
    sign = direction(metric)
    gain = sign * float(metric.score(truth, decided[0]) - metric.score(truth, decided[1]))
    scores = _resampled_scores(truth, decided, groups, resamples, seed)
    gains = sign * (scores[:, 0] - scores[:, 1])
    if not len(gains):
        return Difference(gain, np.nan, np.nan, np.nan, np.nan, np.nan)
    p5, p50, p95 = np.percentile(gains, [5, 50, 95]).tolist()
    return Difference(gain, float(gains.mean()), p5, p50, p95, float(np.mean(gains > 0)))


def draws(rows: int, groups: Array | None, resamples: int, seed: int) -> Iterator[Array]:
    """For each resample, how often each row is drawn."""
    generator = np.random.default_rng(seed)
    if groups is None:
        yield from (_draw(generator, rows) for _ in range(resamples))
    else:
        group, names = pd.factorize(groups, use_na_sentinel=False)
        yield from (_draw(generator, len(names))[group] for _ in range(resamples))


def _draw(generator: np.random.Generator, size: int) -> Array:
    """`size` draws with replacement. They are shared out among blocks first, so that counting stays in cache."""
    starts = np.arange(0, size, _BLOCK)
    widths = np.minimum(_BLOCK, size - starts)
    counts = np.empty(size, np.int32)
    for start, width, total in zip(starts, widths, generator.multinomial(size, widths / size), strict=True):
        if width == _BLOCK:  # Any 16 random bits are a position in a full block.
            drawn = generator.bit_generator.random_raw(total // 4 + 1).view(np.uint16)[:total]
        else:
            drawn = generator.integers(width, size=total)
        counts[start : start + width] = np.bincount(drawn, minlength=width)
    return counts


def _resampled_scores(truth: Truth, decided: list[Array], groups: Array | None, resamples: int, seed: int) -> Array:
    """Shaped (resamples on which every side is defined, sides)."""
    sides = [truth.task.metric.resampler(truth, side) for side in decided]
    drawn = draws(len(truth.y), groups, resamples, seed)
    scores = np.array([[side(counts) for side in sides] for counts in drawn]).reshape(-1, len(sides))
    return np.asarray(scores[np.isfinite(scores).all(axis=1)])
