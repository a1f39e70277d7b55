"""From a task's finished members to its final predictions: the blend, the overlay and the metric's rule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.blending import Blend, apply_blend, blend
from harness.contracts.combining import Blender, Overlay
from harness.contracts.metric import Task, Truth
from harness.contracts.plugin import Array, State
from harness.errors import HarnessError, suggest
from harness.fingerprint import fingerprint, trace
from harness.finished import Finished
from harness.fitting.columns import Step, column_of
from harness.gate import Judgement, judge
from harness.members import Member
from harness.scores import scores_of
from harness.settings import FoldSettings, GateSettings, Settings
from harness.store.keys import digest
from harness.store.store import Store
from harness.study import Study

_LARGE = 1 << 24


@dataclass(frozen=True, eq=False)
class Combiners:
    """The blenders and overlays to try. `columns` maps what the overlays read to keys; `steps` make them."""

    blenders: dict[str, Blender]
    overlays: dict[str, Overlay]
    gate: GateSettings
    columns: dict[str, str]
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`oof` is cross-fitted, and NaN where `folds` is -1. `decided` is `test` in the form that is submitted."""

    key: str
    truth: Truth
    candidates: dict[str, Finished]
    folds: Array
    blend: Blend
    judgement: Judgement
    rule: State
    oof: Array
    score: float
    test: Array
    decided: Array


def make_blenders(settings: Settings) -> Combiners:
    """Blenders alone, for predictions that come without data."""
    return Combiners(registry.build_all(Blender, settings.blenders, "blenders"), {}, settings.gate, {})


def make_combiners(study: Study, members: int) -> Combiners:
    """Checked before any fit, for up to this many members."""
    combiners = make_blenders(study.settings)
    for blender in combiners.blenders.values():
        blender.check(members)
    overlays: dict[str, Overlay] = registry.build_all(Overlay, study.settings.overlays, "overlays")
    resolved = study.catalog.resolve(study.blocks(combiners.gate.blocks if overlays else {}, "gate"), "gate")
    columns = {}
    for name, overlay in overlays.items():
        for column in overlay.inputs():
            if column not in resolved.keys:
                raise HarnessError(f"overlays.{name}: there is no column '{column}'. {suggest(column, resolved.keys)}")
            columns[column] = resolved.keys[column]
    return replace(combiners, overlays=overlays, columns=columns, steps=resolved.static)


def assemble(study: Study, task: str, candidates: Mapping[str, Finished], combiners: Combiners) -> Ensemble:
    problem, folds = study.problems[task], study.folds(task)
    return combine(
        study.store,
        candidates,
        problem.truth,
        folds.assignment[0],
        combiners,
        groups=folds.groups,
        context=overlay_context(study, task, combiners),
        scheme=study.settings.folds,
    )


def overlay_context(study: Study, task: str, combiners: Combiners) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The overlays' columns for the task's train and test rows."""
    frame, problem = study.catalog.frame(combiners.columns), study.problems[task]
    return frame.take(problem.train), frame.take(problem.test)


def combine(
    store: Store,
    candidates: Mapping[str, Finished],
    truth: Truth,
    folds: Array,
    combiners: Combiners,
    *,
    groups: Array | None = None,
    context: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    scheme: FoldSettings,
    top: int | None = None,
) -> Ensemble:
    """Blend over the rows that every candidate scored. `context` holds the overlays' columns for train and test."""
    task, members = truth.task, list(candidates.values())
    folds = np.where(np.all([each.covered for each in members], axis=0), folds, -1)
    rows = np.flatnonzero(folds >= 0)
    scored, own_folds, own_groups = truth.take(rows), folds[rows], None if groups is None else groups[rows]
    train_frame, test_frame = context or (pd.DataFrame(index=range(len(each))) for each in (folds, members[0].test))
    which, whole_folds = scheme.headline, scheme.scheme in ("forward", "column")

    def blended() -> State:
        oof = _stacked(task, members, rows)
        return vars(blend(list(candidates), oof, scored, own_folds, combiners.blenders, own_groups, top))

    def judged() -> State:
        gate, frame = combiners.gate, train_frame.take(rows).reset_index(drop=True)
        found = judge(
            chosen, frame, scored, own_folds, combiners.overlays, gate.min_gain, gate.resamples, own_groups, whole_folds
        )
        return {"judgement": vars(found), "rule": task.metric.fit_rule(scored, found.oof)}

    inputs = {name: each.oof_key for name, each in candidates.items()}, truth.key, folds, groups, top
    blend_key = digest(
        inputs,
        fingerprint(task.metric),
        _prints(combiners.blenders),
        trace(("harness.blending", "blend")),
    )
    chosen = Blend(**store.fetch("blends", blend_key, blended))
    columns = {name: column_of(series) for name, series in train_frame.items()}
    gate = combiners.gate.min_gain, combiners.gate.resamples, trace(("harness.gate", "judge"))
    key = digest(blend_key, _prints(combiners.overlays), columns, whole_folds, gate)
    stored = store.fetch("blends", key, judged)
    judgement = Judgement(**stored["judgement"])
    if judgement.applied:
        chosen = replace(chosen, weights=chosen.base_weights)

    oof = np.full((len(folds), task.kind.outputs), np.nan)
    oof[rows] = judgement.oof
    score = judgement.score if which == "all" else scores_of(store, truth, oof, folds, which)["score"]
    test = apply_steps(
        final_steps(chosen, judgement), np.stack([each.test for each in members]), test_frame, task, combiners
    )
    decided = task.metric.decide(task, test, stored["rule"]) if len(test) else test
    return Ensemble(key, truth, dict(candidates), folds, chosen, judgement, stored["rule"], oof, score, test, decided)


def final_steps(chosen: Blend, judgement: Judgement) -> dict[str, Any]:
    """What is applied to new rows, as plain data. A promoted overlay goes on top of the base blend."""
    blender, state = (chosen.base_chosen, chosen.base_state) if judgement.applied else (chosen.chosen, chosen.state)
    return {"blender": blender, "blend": state, "overlay": judgement.applied, "correction": judgement.state}


def apply_steps(
    steps: Mapping[str, Any], predictions: Array, frame: pd.DataFrame, task: Task, combiners: Combiners
) -> Array:
    predicted = apply_blend(steps["blender"], steps["blend"], predictions, task, combiners.blenders)
    if steps["overlay"] and len(predicted):
        overlay = combiners.overlays[steps["overlay"]]
        predicted = overlay.apply(predicted, frame[overlay.inputs()].reset_index(drop=True), steps["correction"], task)
    return task.kind.tidy(predicted)


def candidate_parts(task: Task, members: Mapping[str, Member]) -> dict[str, list[str]]:
    """What can be blended for a task: each member, and as one candidate those that share out its quantiles."""
    own = [each for each in members.values() if each.problem.task.name == task.name and each.settings.blend]
    parts = {each.name: [each.name] for each in own if each.problem.task.kind == task.kind}
    narrow = sorted((each for each in own if each.name not in parts), key=lambda each: each.problem.task.kind.quantiles)
    if narrow and tuple(level for each in narrow for level in each.problem.task.kind.quantiles) == task.kind.quantiles:
        parts["+".join(each.name for each in narrow)] = [each.name for each in narrow]
    return parts


def side_by_side(task: Task, parts: list[Finished]) -> Finished:
    if len(parts) == 1:
        return parts[0]
    oof, test = (task.kind.tidy(np.hstack([getattr(part, each) for part in parts])) for each in ("oof", "test"))
    return Finished("+".join(part.id for part in parts), oof, test, parts[0].folds, None, {})


def _stacked(task: Task, members: list[Finished], rows: Array) -> Array:
    """A large library of chances is searched in single precision, which halves the memory."""
    shape = len(members), len(rows), task.kind.outputs
    stacked = np.empty(shape, np.float32 if task.kind.probabilistic and np.prod(shape) > _LARGE else np.float64)
    for position, member in enumerate(members):
        stacked[position] = member.oof[rows]
    return stacked


def _prints(plugins: Mapping[str, Blender] | Mapping[str, Overlay]) -> dict[str, Any]:
    return {name: fingerprint(plugin) for name, plugin in plugins.items()}
