"""Finished members: their predictions as the store keeps them, readable without the code that made them."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.metric import Truth
from harness.contracts.plugin import Array, State
from harness.errors import HarnessError
from harness.fitting.job import Job
from harness.members import Member
from harness.problem import Problem
from harness.scores import scores_of
from harness.store.keys import digest
from harness.store.store import Store
from harness.stored_task import describe_task
from harness.study import Study


@dataclass(frozen=True, eq=False)
class Finished:
    """A member's predictions, averaged over seeds and repeats. `meta` is described in docs/store.md.

    `folds` gives each train row's fold. Where it is -1 the row was never scored, and its `oof` is NaN.
    `seed_oof` holds one OOF for each seed, if there are several. `groups` are those of grouped folds.
    """

    id: str
    oof: Array
    test: Array
    folds: Array
    seed_oof: Array | None
    meta: dict[str, Any]
    groups: Array | None = None

    @property
    def covered(self) -> Array:
        return self.folds >= 0

    @cached_property
    def oof_key(self) -> str:
        """By content, since a member that is fitted again on a GPU keeps its id but not its last digits."""
        return digest(self.oof)

    def scores(self, store: Store, truth: Truth, which: str) -> dict[str, Any]:
        return scores_of(store, truth, self.oof, self.folds, which, self.oof_key)


@dataclass(frozen=True, eq=False)
class StoredRows:
    """The rows that a finished member's predictions are for."""

    train_ids: pd.Index
    test_ids: pd.Index
    y: Array
    weights: Array | None


def load_member(store: Store, member_id: str) -> Finished | None:
    value, meta = store.get("members", member_id), store.meta("members", member_id)
    return None if value is None or meta is None else Finished(member_id, **value, meta=meta)


def load_rows(store: Store, key: str) -> StoredRows | None:
    """`key` is a member's `meta["rows"]`."""
    if (value := store.get("rows", key)) is None:
        return None
    return StoredRows(pd.Index(value["train"]["id"]), pd.Index(value["test"]["id"]), value["y"], value["weights"])


def load_members(store: Store, member_ids: list[str]) -> list[Finished | None]:
    """With each one's `oof_key` made in a thread meanwhile. NumPy's reading of headers is not safe in threads."""
    members = []
    with ThreadPoolExecutor() as threads:
        for member_id in member_ids:
            members.append(member := load_member(store, member_id))
            if member:
                threads.submit(getattr, member, "oof_key")
    return members


def keep_rows(store: Store, problem: Problem) -> None:
    if not store.has("rows", problem.key):
        store.keep("rows", problem.key, _rows(problem))


def finish(study: Study, member: Member, jobs: tuple[Job, ...], stored: Finished | None) -> Finished:
    """Gather these fits of a member, or take up its `stored` entry. It is stored only if they are all of its fits."""
    store, is_whole = study.store, len(jobs) == len(member.jobs) + len(member.refits)
    if is_whole and stored:
        stored.meta.update(_note_use(study, member, stored))
        return stored
    fits = {job: stored_fit(store, job) for job in jobs}
    value = _gather(member, fits)
    finished = Finished(member.id, **value, meta=_describe(study, member, fits))
    finished.meta["score"] = _score(study, member, finished)
    if is_whole:
        store.keep("members", member.id, value, finished.meta)
        _note_use(study, member, finished)
    return finished


def stored_fit(store: Store, job: Job) -> State:
    if (fit := store.get("fits", job.key)) is None:
        raise HarnessError(f"A fit of {job.member} left the store during the run. Run again to recompute it.")
    return fit


def _rows(problem: Problem) -> State:
    ids = {
        part: pd.DataFrame({"id": each}) for part, each in (("train", problem.train_ids), ("test", problem.test_ids))
    }
    return {**ids, "y": problem.truth.y, "weights": problem.truth.weights}


def _gather(member: Member, fits: dict[Job, State]) -> dict[str, Any]:
    kind, assignment = member.problem.task.kind, member.folds.assignment
    by_fold = {job: fit for job, fit in fits.items() if job.fold is not None}
    seeds = sorted({job.seed for job in by_fold})
    total = np.zeros((len(seeds), assignment.shape[1], kind.outputs))
    counts = np.zeros((len(seeds), assignment.shape[1], 1))
    for job, fit in by_fold.items():
        rows = np.flatnonzero(assignment[job.repeat] == job.fold)
        total[seeds.index(job.seed), rows] += fit["valid"]
        counts[seeds.index(job.seed), rows] += 1
    seed_oof = total / np.where(counts > 0, counts, np.nan)
    for_test = [fit for job, fit in fits.items() if job.fold is None] or list(by_fold.values())
    return {
        "oof": seed_oof.mean(axis=0),
        "test": sum(fit["test"] for fit in for_test) / len(for_test),
        "folds": np.where(counts[0, :, 0] > 0, assignment[0], -1).astype(np.int8),
        "seed_oof": seed_oof if len(seeds) > 1 else None,
        "groups": member.folds.groups,
    }


def _circumstances(study: Study, member: Member) -> dict[str, Any]:
    """What can differ between runs that share a member's fits."""
    settings, task = study.settings, member.problem.task
    tasks = {
        name: own.model_dump(exclude={"metric"}) | {"metric": registry.spec_of(problem.task.metric)}
        for name, problem in study.problems.items()
        if (own := settings.tasks.get(name))
    }
    return {
        "name": member.name,
        "competition": study.competition,
        "experiment": settings.name,
        "task": describe_task(task),
        "metric": registry.spec_of(task.metric),
        "settings": {
            "competition": settings.competition.model_dump(exclude={"metric", "slug"}, exclude_defaults=True),
            "tasks": tasks,
            "folds": settings.folds.model_dump(exclude={"run"}),
        },
    }


def _note_use(study: Study, member: Member, finished: Finished) -> dict[str, Any]:
    """Point the member's name at it, with this run's metric and settings. Its own entry keeps the first run's."""
    use = _circumstances(study, member) | {"id": member.id, "used": datetime.now(UTC).isoformat()}
    use["score"] = _score(study, member, finished)
    study.store.keep("uses", digest(study.competition, member.name), None, use)
    return use


def _score(study: Study, member: Member, finished: Finished) -> float:
    return float(finished.scores(study.store, member.problem.truth, study.settings.folds.headline)["score"])


def _describe(study: Study, member: Member, fits: dict[Job, State]) -> dict[str, Any]:
    importance = pd.DataFrame([fit["importance"] for fit in fits.values()]).mean().sort_values(ascending=False)
    return {
        **_circumstances(study, member),
        "finished": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "rows": member.problem.key,
        "fits": [job.key for job in fits],
        "rounds": [fit["rounds"] for fit in fits.values()],
        "seconds": sum(fit["seconds"] for fit in fits.values()),
        "feature_seconds": sum(fit["feature_seconds"] for fit in fits.values()),
        "importance": importance.head(200).to_dict(),
        "config": json.loads(json.dumps(member.settings.model_dump(exclude_unset=True), default=repr)),
        "recipe": member.recipe,
    }
