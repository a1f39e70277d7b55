"""The promotion gate: an overlay reaches the submission only on a cross-fitted gain that is large and sure enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.blending import Blend
from harness.contracts.combining import Overlay
from harness.contracts.metric import Task, Truth
from harness.contracts.plugin import Array, State
from harness.cross_fitting import LEAST_PARTS, Learner, cross_fit, inner_cross_fits, nested_parts, pooled
from harness.errors import HarnessError, suggest
from harness.statistics import direction, paired_bootstrap, parts, score


@dataclass(frozen=True)
class Judgement:
    """The gate's findings, as plain data. `oof` and `score` are those of what will be submitted.

    Each of `decisions` has `name`, `score`, `gain`, `p5`, `p95`, `decision` and `detail`. The percentiles are None
    where there was no gain to test. The `applied` overlay goes, with `state`, on top of the base blend.
    """

    decisions: list[dict[str, Any]]
    applied: str | None
    state: State
    oof: Array
    score: float


def judge(
    blend: Blend,
    frame: pd.DataFrame,
    truth: Truth,
    folds: Array,
    overlays: Mapping[str, Overlay],
    min_gain: float,
    resamples: int,
    groups: Array | None = None,
    whole_folds: bool = False,
) -> Judgement:
    """Cross-fit each overlay that suits the task on the base blend, and compare it with the best blend of any kind.

    `whole_folds` says that a fold's rows belong together, as a period's do. If such folds, or the groups, are so few
    that they must be split, an overlay that reads columns could learn the scored rows' own bias, and is not promoted.
    """
    suitable = {name: overlay for name, overlay in overlays.items() if overlay.supports(truth.task)}
    if not suitable:
        return Judgement([], None, None, blend.oof, blend.score)
    part, every_row, sign = nested_parts(folds, groups), np.arange(len(folds)), direction(truth.task.metric)
    steps = {name: _step(name, each, blend.base_oof, frame, truth, part, groups) for name, each in suitable.items()}
    units = folds if whole_folds else groups
    torn = units is not None and len(pd.unique(units)) < LEAST_PARTS
    # The base can outscore the blend by chance, and that is no overlay's merit.
    rivals = (blend.score, blend.oof), (score(truth, blend.base_oof, folds), blend.base_oof)
    to_beat, rival = max(rivals, key=lambda each: sign * each[0])
    needed = least_gain(truth.task, to_beat, min_gain)

    decisions, states, oofs = [], {}, {}
    for name, step in steps.items():
        states[name] = step.fit(every_row)
        changes_nothing = np.array_equal(step.apply(states[name], every_row), blend.base_oof)
        oofs[name] = blend.base_oof if changes_nothing else cross_fit(step, part, blend.oof.shape[1])
        own = score(truth, oofs[name], folds)
        found: dict[str, Any] = {"name": name, "score": own, "gain": sign * own - sign * to_beat}
        found |= {"p5": None, "p95": None, "decision": "rejected", "detail": suitable[name].describe(states[name])}
        if found["gain"] > 0:
            difference = paired_bootstrap(truth, oofs[name], rival, folds, groups, resamples)
            sure = found["gain"] >= needed and difference.p5 > 0
            found |= {"p5": difference.p5, "p95": difference.p95, "decision": "promoted" if sure else "watchlist"}
            if sure and torn and suitable[name].inputs():
                _hold_back(found, f"it takes {LEAST_PARTS} scored folds or groups to test")
        decisions.append(found)

    if promoted := [found for found in decisions if found["decision"] == "promoted"]:
        oof = _choose_by_part(blend, steps, oofs, truth, folds, part, needed)
        nested = score(truth, oof, folds)
        if sign * (nested - to_beat) > 0:
            best = max(promoted, key=lambda found: found["gain"])["name"]
            return Judgement(decisions, best, states[best], oof, nested)
        for found in promoted:
            _hold_back(found, "no gain once the choice of overlay is cross-fitted")
    return Judgement(decisions, None, None, blend.oof, blend.score)


def least_gain(task: Task, reference: float, min_gain: float) -> float:
    """`min_gain` in the metric's units. An error in the target's units must fall by that share of itself."""
    in_units = task.kind.name in ("regression", "quantile") and not task.metric.greater_is_better
    return min_gain * abs(reference) if in_units else min_gain


def _hold_back(found: dict[str, Any], reason: str) -> None:
    found |= {"decision": "watchlist", "detail": f"{found['detail']}; {reason}".lstrip("; ")}


def _step(
    name: str, overlay: Overlay, base: Array, frame: pd.DataFrame, truth: Truth, part: Array, groups: Array | None
) -> Learner:
    for column in overlay.inputs():
        if column not in frame:
            raise HarnessError(f"Overlay '{name}' reads '{column}', which is no column. {suggest(column, frame)}")
    inputs = frame[overlay.inputs()].reset_index(drop=True)

    def fit(rows: Array) -> State:
        inner = parts(part[rows], 2, 5, None if groups is None else groups[rows])
        return overlay.fit(base[rows], inputs.take(rows), truth.take(rows), inner)

    return Learner(fit, lambda state, rows: overlay.apply(base[rows], inputs.take(rows), state, truth.task))


def _choose_by_part(
    blend: Blend,
    steps: dict[str, Learner],
    oofs: dict[str, Array],
    truth: Truth,
    folds: Array,
    part: Array,
    needed: float,
) -> Array:
    """For each part, the predictions of the overlay that gains most without that part, if it gains enough."""
    sign = direction(truth.task.metric)
    outside = [np.flatnonzero(part != number) for number in range(part.max() + 1)]
    to_beat = [sign * score(truth.take(rows), blend.oof[rows], folds[rows]) + needed for rows in outside]
    picks = [pooled(truth.task, [blend.oof] * len(outside), blend.base_oof, part)] * len(outside)
    for name, step in steps.items():
        for number, (rows, inner) in enumerate(inner_cross_fits(step, part, blend.oof.shape[1])):
            if (own := sign * score(truth.take(rows), inner, folds[rows])) > to_beat[number]:
                to_beat[number], picks[number] = own, oofs[name]
    return np.asarray(np.choose(part[:, None], picks))
