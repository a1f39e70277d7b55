"""The plan: every key, what is cached and what must run, known before any fit starts."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.errors import HarnessError, blamed, suggest
from harness.fitting.columns import matches
from harness.fitting.job import Job
from harness.members import Member, make_members
from harness.settings import MemberSettings, merge
from harness.store.keys import digest
from harness.store.store import Store
from harness.study import Study
from harness.validation import validate

BASELINE = ".baseline"

_HASHES = {"code": "code changed", "labels": "the labels changed", "rows": "rows changed"}


@dataclass(frozen=True, eq=False)
class Plan:
    """`wanted` holds each member's fits for this run, and `missing` those of them that the store lacks."""

    members: dict[str, Member]
    wanted: dict[str, tuple[Job, ...]]
    missing: dict[str, tuple[Job, ...]]

    def is_whole(self, name: str) -> bool:
        member = self.members[name]
        return len(self.wanted[name]) == len(member.jobs) + len(member.refits)


def experiment_members(study: Study) -> dict[str, Any]:
    """The experiment's member configs, cut down by `only`, each followed by its baseline's."""
    specs = {name: spec for name, spec in study.settings.members.items() if spec}
    if not specs:
        raise HarnessError(
            "There are no members. Name an experiment, such as +experiment=heavy_stack or +experiment=auto."
        )
    for pattern in study.settings.only:
        if not any(matches(name, (pattern,)) for name in specs):
            raise HarnessError(f"only: there is no member '{pattern}'. {suggest(pattern, specs)}")
    chosen = {}
    for name in with_upstream(specs, [name for name in specs if matches(name, study.settings.only or ("*",))]):
        chosen[name] = specs[name]
        own = validate(MemberSettings, specs[name], f"members.{name}")
        if own.baseline:
            inherited = {
                "task": own.task,
                "quantiles": own.quantiles,
                "folds": own.folds,
                "refit": False,
                "blend": False,
            }
            chosen[name + BASELINE] = merge(inherited, own.baseline)
    return chosen


def with_upstream(specs: Mapping[str, Any], names: list[str]) -> list[str]:
    """These members, then any that they build on."""
    names = list(names)
    for name in names:
        own = validate(MemberSettings, specs[name], f"members.{name}")
        names += [each for each in (*own.stack, own.start_from) if each and specs.get(each) and each not in names]
    return names


def make_plan(study: Study, specs: Mapping[str, Any], only_folds: tuple[int, ...] = ()) -> Plan:
    """With `only_folds`, members that others build on are still fitted whole."""
    members = make_members(study, specs)
    needed_whole = {each.name for member in members.values() for each in member.upstream}
    wanted = {}
    for name, member in members.items():
        if only_folds and max(only_folds) >= member.folds.count:
            raise HarnessError(f"folds.run: {name} has folds 0 to {member.folds.count - 1}, not {max(only_folds)}.")
        whole = name in needed_whole or not only_folds or len(set(only_folds)) == member.folds.count
        wanted[name] = (
            (*member.jobs, *member.refits) if whole else tuple(j for j in member.jobs if j.fold in only_folds)
        )
    with ThreadPoolExecutor() as threads:  # Every byte of every stored fit is checked.
        missing = dict(zip(wanted, threads.map(partial(_missing, study.store), wanted.values()), strict=True))
    for name, member in members.items():
        if missing[name]:
            with blamed(f"members.{name}.model"):
                member.training.model.check()
    return Plan(members, wanted, missing)


def is_stored(store: Store, job: Job) -> bool:
    return store.has("fits", job.key) and (not job.keep_model or store.has("models", job.key))


def _missing(store: Store, jobs: tuple[Job, ...]) -> tuple[Job, ...]:
    return tuple(job for job in jobs if not is_stored(store, job))


def remember(study: Study, member: Member) -> None:
    """Keep the recipe last fitted under this name, to explain a later miss."""
    study.store.put("recipes", _recipe_key(study, member), None, member.recipe)


def why_missing(study: Study, member: Member, missing: tuple[Job, ...]) -> str:
    if all(job.keep_model and study.store.has("fits", job.key) for job in missing):
        return "its models were not kept"
    earlier = study.store.meta("recipes", _recipe_key(study, member))
    if earlier is None:
        return "new"
    changes = recipe_changes(earlier, member.recipe)
    more = f"; and {len(changes) - 4} more" if len(changes) > 4 else ""
    return "; ".join(changes[:4]) + more or "these fits are not in the store"


def recipe_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """How two recipes differ, as in `learning_rate 0.03 -> 0.02`."""
    changes = list(_changes(old, new, ()))
    if not changes and list(old["blocks"]) != list(new["blocks"]):
        return ["blocks reordered"]
    return changes


def _changes(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    words = [step for step in path if step not in ("parameters", "libraries")]
    label = " ".join(words[1:] if words[:1] == ["model"] and words[-1] != "code" else words)
    if old == new:
        return
    if path == ("model",) and old["family"] != new["family"]:
        yield f"model {old['family']} -> {new['family']}"
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _changes(old.get(name), new.get(name), (*path, name))
    elif path[0] == "data":
        if old and new:
            yield f"column {path[1]} changed"
    elif path[0] == "blocks" and len(path) == 2:
        yield f"block {path[1]} {'added' if new else 'removed'}"
    elif path[-1] in _HASHES and "parameters" not in path:
        yield " ".join([*words[:-1], _HASHES[path[-1]]])
    elif path in (("stack",), ("start_from",)):
        yield f"{label}: the members it builds on changed"
    else:
        yield f"{label} {old} -> {new}"


def _recipe_key(study: Study, member: Member) -> str:
    return digest(study.competition, member.name)
