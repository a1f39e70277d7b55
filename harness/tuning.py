"""Tuning one member with Optuna. Every trial is an ordinary member, fitted through the store.

The search is seeded and keeps no state of its own. Run again, it proposes the same trials, finds their fits in the
store and so resumes exactly where it stopped.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import optuna
from pydantic import model_validator

from harness import statistics
from harness.contracts.plugin import Typed
from harness.executors.base import Executor
from harness.finished import stored_fit
from harness.members import Member, make_members
from harness.plan import make_plan, with_upstream
from harness.scheduler import carry_out
from harness.settings import merge
from harness.study import Study


class Range(Typed):
    """Whole numbers when both ends are written as such, else real numbers; or a list of `choices`."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> "Range":
        if not self.choices and (self.low is None or self.high is None or self.low > self.high):
            raise ValueError("give `choices`, or `low` and a `high` that is no less.")
        if self.log and (self.low or 0) <= 0:
            raise ValueError("`log` needs a `low` above 0.")
        return self

    def ends(self) -> tuple[Any, ...]:
        return self.choices or (self.low, self.high)

    def suggest(self, trial: optuna.Trial, name: str) -> Any:
        if self.low is None or self.high is None:
            return self.choices[trial.suggest_categorical(name, range(len(self.choices)))]
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        # Rounding keeps the keys of a resumed search clear of last-digit differences between machines.
        return min(
            max(float(f"{trial.suggest_float(name, self.low, self.high, log=self.log):.4g}"), self.low), self.high
        )


@dataclass(frozen=True)
class Trial:
    """`score` is the mean over the folds that it ran. A trial that was pruned has no member `id`."""

    label: str
    values: dict[str, Any]
    score: float
    folds: int
    id: str | None


@dataclass
class Search:
    """`specs` holds every member's config, since the tuned one may build on others."""

    study: Study
    specs: Mapping[str, Any]
    name: str
    space: Mapping[str, Range]
    fits_run: int = 0
    fits_cached: int = 0

    def check(self) -> None:
        """Try the ends of every range, so that a mistyped name or bound fails before any fit."""
        for path, each in self.space.items():
            for value in each.ends():
                make_members(self.study, self._specs(self.name, {path: value}))

    def trials(self, count: int, seed: int, executor: Executor, deadline: float) -> Iterator[Trial]:
        """First the member as it stands, then `count` proposals."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler, pruner = optuna.samplers.TPESampler(seed=seed), optuna.pruners.MedianPruner()
        search = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        yield self._try(self.name, {}, executor, lambda step, score: False)
        for _ in range(count):
            if time.monotonic() > deadline:
                return
            yield self._propose(search, executor)

    def _propose(self, search: optuna.Study, executor: Executor) -> Trial:
        trial, sign = search.ask(), self.direction()

        def is_hopeless(step: int, score: float) -> bool:
            trial.report(sign * score, step)
            return trial.should_prune()

        values = {path: each.suggest(trial, path) for path, each in self.space.items()}
        tried = self._try(f"{self.name}.t{trial.number}", values, executor, is_hopeless)
        search.tell(
            trial, sign * tried.score if tried.id else None, None if tried.id else optuna.trial.TrialState.PRUNED
        )
        return tried

    def direction(self) -> int:
        member = make_members(self.study, self._specs(self.name, {}))[self.name]
        return statistics.direction(member.problem.task.metric)

    def _try(
        self, label: str, values: dict[str, Any], executor: Executor, is_hopeless: Callable[[int, float], bool]
    ) -> Trial:
        specs = self._specs(label, values)
        member = make_members(self.study, specs)[label]
        # A headline fold is there to judge the tuned member, so the search never scores it.
        seen = max(1, member.folds.count - (self.study.settings.folds.headline == "last"))
        scores: list[float] = []
        for fold in range(seen):
            if fold % executor.slots == 0:
                self._fit(specs, tuple(range(fold, min(fold + executor.slots, seen))), executor)
            scores.append(self._fold_score(member, fold))
            if fold < seen - 1 and is_hopeless(fold, _mean(scores)):
                return Trial(label, values, _mean(scores), len(scores), None)
        self._fit(specs, (), executor, count_cached=False)
        return Trial(label, values, _mean(scores), seen, member.id)

    def _fold_score(self, member: Member, fold: int) -> float:
        """From that fold's own fits, so that it does not depend on which other folds ran beside it."""
        scores = []
        for repeat, assignment in enumerate(member.folds.assignment):
            jobs = [job for job in member.jobs if (job.repeat, job.fold) == (repeat, fold)]
            predicted = np.mean([stored_fit(self.study.store, job)["valid"] for job in jobs], axis=0)
            rows = np.flatnonzero(assignment == fold)
            scores.append(statistics.score(member.problem.truth.take(rows), predicted, assignment[rows]))
        return fmean(scores)

    def _fit(
        self, specs: Mapping[str, Any], folds: tuple[int, ...], executor: Executor, count_cached: bool = True
    ) -> None:
        outcome = carry_out(self.study, make_plan(self.study, specs, folds), executor)
        outcome.raise_failures()
        self.fits_run += outcome.fits_run
        self.fits_cached += outcome.fits_cached * count_cached

    def _specs(self, label: str, values: Mapping[str, Any]) -> dict[str, Any]:
        upstream = {name: self.specs[name] for name in with_upstream(self.specs, [self.name])[1:]}
        own = dict(self.specs[self.name])
        if isinstance(own["model"], str):
            own["model"] = {"plugin": own["model"]}
        return {**upstream, label: merge(own, nested(values))}


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """`{"model.depth": 3}` as `{"model": {"depth": 3}}`."""
    config: dict[str, Any] = {}
    for path, value in values.items():
        for step in reversed(path.split(".")):
            value = {step: value}
        config = merge(config, value)
    return config


def _mean(scores: list[float]) -> float:
    """A fold on which the metric is undefined is so for every trial, and is left out."""
    return fmean([score for score in scores if not np.isnan(score)] or [0.0])
