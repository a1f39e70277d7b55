"""Choosing and applying a blend. Neither its weights nor the choice of blender comes from the rows it is scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.contracts.combining import Blender
from harness.contracts.metric import Task, Truth
from harness.contracts.plugin import Array, State
from harness.cross_fitting import Learner, cross_fit, inner_cross_fits, nested_parts, pooled
from harness.errors import HarnessError
from harness.statistics import score

BEST_SINGLE = "best_single"
_TIE = 1e-9
_LEAST_ROWS = 10
_KEPT = "best_members"


@dataclass(frozen=True)
class Blend:
    """The winning blend, as plain data. The `base_` fields are those of the best candidate that uses no ranks.

    `oof` and `score` are cross-fitted, the choice among candidates included. `state` is fitted on all rows.
    Each of `candidates` has a `name`, a cross-fitted `score` and the `in_sample` score of its fit on all rows.
    """

    oof: Array
    score: float
    chosen: str
    state: State
    weights: dict[str, float]
    candidates: list[dict[str, Any]]
    base_oof: Array
    base_chosen: str
    base_state: State
    base_weights: dict[str, float]


class BestSingle(Blender):
    """The member with the least loss, alone."""

    def fit(self, prepared: Array, truth: Truth) -> State:
        loss = truth.task.metric.search_loss(truth)
        return {"member": _least([loss(member) for member in prepared]), "members": len(prepared)}

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        return np.asarray(prepared[state["member"]], dtype=np.float64)

    def weights(self, state: State) -> Array:
        return np.asarray(np.arange(state["members"]) == state["member"], dtype=np.float64)


class _AmongBest(Blender):
    """Another blender on the `top` members, who are chosen anew in every fit."""

    blender: Blender
    top: int

    def check(self, members: int) -> None:
        self.blender.check(self.top)

    def uses_ranks(self) -> bool:
        return self.blender.uses_ranks()

    def fit(self, prepared: Array, truth: Truth) -> State:
        loss = truth.task.metric.search_loss(truth)
        kept = np.isin(np.arange(len(prepared)), np.argsort([loss(each) for each in prepared])[: self.top])
        return {_KEPT: kept, "state": self.blender.fit(self.blender.prepare(prepared[kept], truth.task), truth)}

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        return self.blender.apply(self.blender.prepare(prepared[state[_KEPT]], task), state["state"], task)

    def weights(self, state: State) -> Array | None:
        if (own := self.blender.weights(state["state"])) is None:
            return None
        weights = np.zeros(len(state[_KEPT]))
        weights[state[_KEPT]] = own
        return weights


@dataclass(frozen=True)
class _Candidate:
    """`loss` is that of `oof`. `losses_without[k]` is cross-fitted among the rows outside part k."""

    name: str
    blender: Blender
    state: State
    oof: Array
    in_sample: float
    loss: float
    losses_without: list[float]


def blend(
    names: Sequence[str],
    oof: Array,
    truth: Truth,
    folds: Array,
    blenders: Mapping[str, Blender],
    groups: Array | None = None,
    top: int | None = None,
) -> Blend:
    """Try the best single member and each blender that suits the task on `oof`, shaped (members, rows, outputs).

    With `top`, a blender sees only the best so many members.
    """
    if BEST_SINGLE in blenders:
        raise HarnessError(f"The name '{BEST_SINGLE}' is taken by the best member alone. Rename that blender.")
    if len(names) == 1:
        return _alone(names[0], oof[0], truth, folds)
    if len(folds) < _LEAST_ROWS:
        raise HarnessError(f"Blending needs {_LEAST_ROWS} scored rows, and there are {len(folds)}. Keep one member.")
    suitable = {name: blender for name, blender in blenders.items() if blender.supports(truth.task)}
    if top and top < len(names):
        suitable = {name: _AmongBest(blender=blender, top=top) for name, blender in suitable.items()}
    for blender in suitable.values():
        blender.check(len(names))

    part = nested_parts(folds, groups)
    candidates = [
        _try(name, blender, oof, truth, folds, part)
        for name, blender in {BEST_SINGLE: BestSingle(), **suitable}.items()
    ]
    winner, blended = _choose(truth.task, candidates, part)
    base, base_oof = _choose(truth.task, [each for each in candidates if not each.blender.uses_ranks()], part)
    return Blend(
        oof=blended,
        score=score(truth, blended, folds),
        chosen=winner.name,
        state=winner.state,
        weights=_weights(names, winner),
        candidates=[
            {"name": candidate.name, "score": score(truth, candidate.oof, folds), "in_sample": candidate.in_sample}
            for candidate in candidates
        ],
        base_oof=base_oof,
        base_chosen=base.name,
        base_state=base.state,
        base_weights=_weights(names, base),
    )


def apply_blend(chosen: str, state: State, predictions: Array, task: Task, blenders: Mapping[str, Blender]) -> Array:
    """Blend new rows' predictions, shaped (members, rows, outputs), with members in the order that `blend` saw."""
    if not predictions.shape[1]:
        return np.empty(predictions.shape[1:])
    blender = BestSingle() if chosen == BEST_SINGLE else blenders[chosen]
    if isinstance(state, dict) and _KEPT in state:
        predictions, state = predictions[state[_KEPT]], state["state"]
    return blender.apply(blender.prepare(predictions, task), state, task)


def _alone(name: str, oof: Array, truth: Truth, folds: Array) -> Blend:
    state, own = {"member": 0, "members": 1}, score(truth, oof, folds)
    candidates = [{"name": BEST_SINGLE, "score": own, "in_sample": own}]
    return Blend(oof, own, BEST_SINGLE, state, {name: 1.0}, candidates, oof, BEST_SINGLE, state, {name: 1.0})


def _try(name: str, blender: Blender, oof: Array, truth: Truth, folds: Array, part: Array) -> _Candidate:
    task, outputs = truth.task, oof.shape[2]
    prepared = blender.prepare(oof, task)
    step = Learner(
        fit=lambda rows: blender.fit(prepared.take(rows, axis=1), truth.take(rows)),
        apply=lambda state, rows: blender.apply(prepared.take(rows, axis=1), state, task),
    )
    state = blender.fit(prepared, truth)
    in_sample = blender.apply(prepared, state, task)
    predicted = pooled(task, [cross_fit(step, part, outputs)] * (part.max() + 1), in_sample, part)
    return _Candidate(
        name,
        blender,
        state,
        predicted,
        in_sample=score(truth, in_sample, folds),
        loss=task.metric.search_loss(truth)(predicted),
        losses_without=[
            task.metric.search_loss(truth.take(rows))(inner) for rows, inner in inner_cross_fits(step, part, outputs)
        ],
    )


def _choose(task: Task, candidates: list[_Candidate], part: Array) -> tuple[_Candidate, Array]:
    """The winner on all rows, and for each part the predictions of whichever wins without that part."""
    winner = candidates[_least([candidate.loss for candidate in candidates])]
    by_part = zip(*(candidate.losses_without for candidate in candidates), strict=True)
    return winner, pooled(task, [candidates[_least(losses)].oof for losses in by_part], winner.oof, part)


def _weights(names: Sequence[str], candidate: _Candidate) -> dict[str, float]:
    weights = candidate.blender.weights(candidate.state)
    return {} if weights is None else dict(zip(names, map(float, weights), strict=True))


def _least(losses: Sequence[float]) -> int:
    """The first position within rounding of the least loss. An undefined loss never wins."""
    defined = np.where(np.isnan(losses), np.inf, losses)
    return int(np.argmax(np.isclose(defined, defined.min(), rtol=_TIE, atol=0)))
