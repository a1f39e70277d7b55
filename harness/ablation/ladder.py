"""A growing set of rungs on one member's folds: fitting them, and comparing any two."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from harness import statistics
from harness.ablation.rungs import AblationSettings, Rung
from harness.ablation.verdicts import compare, seed_spread
from harness.contracts.metric import Metric
from harness.contracts.plugin import State
from harness.experiment import conclude, prepare
from harness.fingerprint import WHOLE_MODULE, fingerprint, trace
from harness.members import Member, make_members
from harness.plan import with_upstream
from harness.result import Result
from harness.scheduler import Outcome, carry_out
from harness.store.keys import digest
from harness.study import Study


class Ladder:
    """`rungs` holds the root first. Under a time budget some may never finish, and `finished` leaves those out."""

    def __init__(self, study: Study, settings: AblationSettings, root: Rung) -> None:
        self.study, self.settings, self.root = study, settings, root
        self.rungs = {root.name: root}
        self.member = self.check(root)
        self._outcome, self._fits_run = Outcome(), 0
        self._reseeded = f"{root.name}.seeds"
        self._code = trace(("harness.ablation.verdicts", WHOLE_MODULE), ("harness.statistics", WHOLE_MODULE))

    def check(self, rung: Rung) -> Member:
        """The member that a rung describes. Any mistake in it is raised here, without a fit."""
        member = make_members(self.study, self._specs([rung]))[rung.name]
        member.training.model.check()
        return member

    def add(self, rung: Rung) -> None:
        self.rungs[rung.name] = rung

    def fit(self) -> None:
        """Fit whatever the store lacks of the rungs so far, and of the root's further seeds."""
        specs, own = self._specs(self.rungs.values()), set(self.member.settings.seeds)
        if len(own) == 1 and self.settings.seeds > 1:
            seeds = list(range(min(own), min(own) + self.settings.seeds))
            reseeded = {**self.root.spec, "seeds": seeds, "blend": False, "refit": False}
            # Second in line, so that a time budget never leaves rungs without their verdicts' noise.
            specs = {self.root.name: specs[self.root.name], self._reseeded: reseeded} | specs
        self._plan, self._combiners = prepare(self.study, specs)
        self._outcome = carry_out(self.study, self._plan)
        self._outcome.raise_failures()
        self._fits_run += self._outcome.fits_run

    @property
    def finished(self) -> list[str]:
        return [name for name in self.rungs if name in self._outcome.finished]

    def score(self, name: str, metric: Metric | None = None) -> float:
        truth, own = self.member.problem.truth, self._outcome.finished[name]
        truth = replace(truth, task=replace(truth.task, metric=metric or truth.task.metric))
        rows = np.flatnonzero(own.covered)
        return float(
            self._kept(
                lambda: statistics.score(truth.take(rows), own.oof[rows], own.folds[rows]),
                ("score", own.oof, own.folds, fingerprint(truth.task.metric)),
            )
        )

    def best(self) -> Rung:
        """The finished rung with the best score, the earliest if they tie."""
        sign = statistics.direction(self.member.problem.task.metric)
        return self.rungs[max(self.finished, key=lambda name: sign * self.score(name))]

    def noise(self, name: str) -> float | None:
        """What seeds add to a rung's score, as a standard deviation: from its own seeds, else from the root's."""
        seeds = len(set(self._plan.members[name].settings.seeds))
        for source in (name, self._reseeded, self.root.name):
            if (own := self._outcome.finished.get(source)) and own.seed_oof is not None:
                break
        else:
            return None
        spread = self._kept(lambda: seed_spread(self.member.problem.truth, own), ("spread", own.seed_oof, own.folds))
        return float(spread / math.sqrt(seeds))

    def difference(self, name: str, reference: str) -> dict[str, Any]:
        candidate, other = self._outcome.finished[name], self._outcome.finished[reference]
        rows, groups = np.flatnonzero(candidate.covered & other.covered), self.member.folds.groups
        given = (
            candidate.oof[rows],
            other.oof[rows],
            candidate.folds[rows],
            None if groups is None else groups[rows],
            self.settings.resamples,
            math.hypot(self.noise(name) or 0, self.noise(reference) or 0),
        )
        return dict(
            self._kept(lambda: compare(self.member.problem.truth.take(rows), *given), ("compare", rows, *given))
        )

    def result(self) -> Result:
        """The run that submits the best rung. With no blenders, the engine cross-fits the choice of a single one."""
        fits = {job.key for name in self._outcome.finished for job in self._plan.wanted[name]}
        outcome = replace(
            self._outcome,
            finished={name: each for name, each in self._outcome.finished.items() if name != self._reseeded},
            fits_run=self._fits_run,
            fits_cached=max(len(fits) - self._fits_run, 0),
        )
        return conclude(self.study, self._plan, outcome, replace(self._combiners, blenders={}))

    def _specs(self, rungs: Iterable[Rung]) -> dict[str, Any]:
        """These rungs as members, then the members that they build on."""
        own = {rung.name: rung.spec for rung in rungs}
        others = {name: {**spec, "blend": False} for name, spec in self.study.settings.members.items() if spec}
        known = others | {name: rung.spec for name, rung in self.rungs.items()} | own
        return {name: known[name] for name in with_upstream(known, list(own))}

    def _kept(self, compute: Callable[[], State], inputs: tuple[Any, ...]) -> State:
        problem = self.member.problem
        key = digest(inputs, problem.key, repr(problem.task.kind), fingerprint(problem.task.metric), self._code)
        return self.study.store.fetch("blends", key, lambda: {"value": compute()})["value"]
