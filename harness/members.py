"""Members: from config to the training that each one describes."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Literal

from harness import registry
from harness.catalog import Resolved, engine
from harness.contracts.model import Device, Model
from harness.errors import HarnessError, blamed, suggest
from harness.fingerprint import fingerprint
from harness.fitting.columns import matches
from harness.fitting.design import make_design
from harness.fitting.heads import head_kinds
from harness.fitting.job import Features, Job, Training
from harness.folds import Folds, Split
from harness.problem import Problem, narrowed
from harness.settings import MatrixSettings, MemberSettings, merge
from harness.store.keys import digest
from harness.study import Study
from harness.validation import validate

# With fewer rows in train, or in a fold, the round read off the scored fold flatters its score.
_SMALL_DATA = 3000
_SMALL_FOLD = 300
_TRIAL_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Member:
    """`recipe` describes, readably, all that the keys hash. `jobs` are all of its fold fits, `refits` one a seed."""

    name: str
    id: str
    settings: MemberSettings
    problem: Problem
    folds: Folds
    training: Training
    jobs: tuple[Job, ...]
    refits: tuple[Job, ...]
    upstream: tuple["Member", ...]
    recipe: dict[str, Any]


def stacked_key(member: Member) -> str:
    """The table's key for a member's OOF and test predictions on the link scale."""
    return f"{member.id}/linked"


def make_members(study: Study, specs: Mapping[str, Any]) -> dict[str, Member]:
    """The members of `specs`, each after those that it builds on."""
    members: dict[str, Member] = {}

    def make(name: str, asking: tuple[str, ...]) -> Member:
        if name in asking:
            raise HarnessError(f"Members cannot build on each other in a circle: {' -> '.join((*asking, name))}.")
        if not specs.get(name):
            raise HarnessError(f"members.{asking[-1]} builds on '{name}', which is no member. {suggest(name, specs)}")
        if name not in members:
            settings = validate(MemberSettings, specs[name], f"members.{name}")
            needed = filter(None, (*settings.stack, settings.start_from))
            members[name] = _member(study, name, settings, {each: make(each, (*asking, name)) for each in needed})
        return members[name]

    for name, spec in specs.items():
        if spec:
            make(name, ())
    return members


def _member(study: Study, name: str, settings: MemberSettings, upstream: dict[str, Member]) -> Member:
    where = f"members.{name}"
    task = _task_name(study, settings, where)
    problem, folds = study.problems[task], study.folds(task, settings.folds)
    if settings.quantiles:
        problem = narrowed(problem, settings.quantiles, where)
    model: Model = registry.build(Model, settings.model, f"{where}.model")
    _check_fit(model, settings, problem, folds, upstream, where)

    matrix = _matrix(study, settings, where)
    resolved = study.catalog.resolve(study.blocks(matrix.blocks, where), where)
    features = Features(
        resolved.static, resolved.fitted, _chosen(resolved, matrix, settings.weight), matrix.columns, matrix.drop
    )
    # Extra rows have no OOF, so a second-level member cannot use them.
    extra_weight = settings.extra_weight if len(problem.extra) and not upstream else 0.0
    y, task_weights = study.catalog.labels(problem)
    training = Training(
        features=features,
        model=model,
        kind=problem.task.kind,
        y=y,
        task_weights=task_weights,
        extra_weight=extra_weight,
        weight=settings.weight,
        weight_key=resolved.keys.get(settings.weight or ""),
        balance_classes=settings.balance_classes,
        stopping=_stopping(settings, model, folds),
        pseudo_labels=settings.pseudo_labels,
        stacked={each: stacked_key(upstream[each]) for each in settings.stack},
        start=stacked_key(upstream[settings.start_from]) if settings.start_from else None,
        device=_device(study.settings.device, model, where),
    )
    _check_names(study, training, resolved, folds, where)

    shared = _shared_recipe(training)
    key = digest(shared, features.columns, [step.key for step in features.fitted], training.weight_key)
    keep = study.settings.keep_models
    nesting = [upstream[each] for each in settings.stack if features.columns or features.fitted]
    if nesting and (folds.count < 3 or any(each.upstream for each in nesting)):
        raise HarnessError(
            f"{where} has both `stack` and other columns, which needs 3 folds or more and first-level members."
        )

    def job(repeat: int, fold: int | None, seed: int, *after: str) -> Job:
        split = folds.split(repeat, fold, extra_weight > 0)
        nested = {stacked_key(each): _leaving_out(each, folds, repeat, fold) for each in nesting if fold is not None}
        inner = [each.key for jobs in nested.values() for each in jobs]
        own = digest(key, split.key, seed, [*after, *inner])
        return Job(own, name, training, split, repeat, fold, seed, keep, nested=nested)

    seeds, repeats = sorted(set(settings.seeds)), range(len(folds.assignment))
    jobs = tuple(job(repeat, fold, seed) for seed in seeds for repeat in repeats for fold in range(folds.count))
    refit = next(each for each in (settings.refit, study.settings.refit, folds.forward) if each is not None)
    refits = tuple(job(0, None, seed, *(each.key for each in jobs if each.seed == seed)) for seed in seeds if refit)
    recipe = {
        **shared,
        "blocks": {step.name: fingerprint(step.block) for step in (*features.static, *features.fitted)},
        "data": _data_used(study, training),
        "folds": {
            "count": folds.count,
            "repeats": len(repeats),
            "rows": digest([each.split.key for each in jobs[: folds.count]]),
        },
        "seeds": seeds,
        "refit": refit,
    }
    member_id = digest([each.key for each in (*jobs, *refits)], problem.key)[:12]
    return Member(name, member_id, settings, problem, folds, training, jobs, refits, tuple(upstream.values()), recipe)


def _leaving_out(member: Member, folds: Folds, repeat: int, fold: int) -> tuple[Job, ...]:
    """A member's fits without `fold` and each other fold in turn. The two folds of a pair share one fit."""
    jobs = []
    for other in sorted(set(range(folds.count)) - {fold}):
        split = folds.split(repeat, min(fold, other), member.training.extra_weight > 0, max(fold, other))
        for seed in member.recipe["seeds"]:
            jobs.append(
                Job(digest(member.id, split.key, seed), member.name, member.training, split, repeat, fold, seed)
            )
    return tuple(jobs)


def _shared_recipe(training: Training) -> dict[str, Any]:
    """The part of the recipe that goes into the key as it stands: it holds no names of blocks or members."""
    pseudo = training.pseudo_labels
    return {
        "model": {"family": type(training.model).__name__, **fingerprint(training.model)},
        "kind": repr(training.kind),
        "labels": digest(training.y, training.task_weights),
        "columns": list(training.features.keep),
        "drop": list(training.features.drop),
        "extra_weight": training.extra_weight,
        "weight": training.weight,
        "balance_classes": training.balance_classes,
        "stopping": training.stopping,
        "pseudo_labels": pseudo and pseudo.model_dump(),
        "stack": list(training.stacked.values()),
        "start_from": training.start,
        "device": training.device,
        "engine": engine(),
    }


def _data_used(study: Study, training: Training) -> dict[str, str]:
    features = training.features
    read = {
        *features.columns,
        training.weight,
        *(name for step in (*features.static, *features.fitted) for name in step.inputs),
    }
    outcomes = {name: key for step in features.fitted for name, key in step.outcomes.items()}
    return {name: key for name, key in study.catalog.raw.items() if name in read} | outcomes


def _task_name(study: Study, settings: MemberSettings, where: str) -> str:
    if settings.task is None and len(study.problems) > 1:
        raise HarnessError(f"{where}.task must be set: one of {', '.join(study.problems)}.")
    task = settings.task or next(iter(study.problems))
    if task not in study.problems:
        raise HarnessError(f"{where}.task: there is no task '{task}'. {suggest(task, study.problems)}")
    return task


def _check_fit(
    model: Model, settings: MemberSettings, problem: Problem, folds: Folds, upstream: dict[str, Member], where: str
) -> None:
    family, kind = registry.name_of(model), problem.task.kind
    if any(head.name not in model.kinds for head in head_kinds(model, kind)):
        raise HarnessError(f"{where}: {family} cannot learn a {kind.name} task, only {', '.join(model.kinds)}.")
    if settings.start_from and not model.takes_start:
        raise HarnessError(f"{where}.start_from needs a booster, and {family} is not one.")
    if settings.start_from and upstream[settings.start_from].problem.task.kind != kind:
        raise HarnessError(f"{where}.start_from must name a member of the same task.")
    if settings.balance_classes and kind.name not in ("binary", "multiclass"):
        raise HarnessError(f"{where}.balance_classes needs a binary or multiclass task.")
    if settings.pseudo_labels and kind.name in ("quantile", "survival"):
        raise HarnessError(f"{where}.pseudo_labels cannot label a {kind.name} task.")
    if upstream and folds.forward:
        raise HarnessError(f"{where} cannot build on other members under forward folds: the first period has no OOF.")
    for name, other in upstream.items():
        if other.problem.task.name != problem.task.name or other.folds.count % folds.count:
            raise HarnessError(f"{where} must share its task with {name}, and use its folds or ones that they refine.")


def _matrix(study: Study, settings: MemberSettings, where: str) -> MatrixSettings:
    known = study.settings.matrices
    if settings.matrix is not None and settings.matrix not in known:
        raise HarnessError(f"{where}.matrix: there is no matrix '{settings.matrix}'. {suggest(settings.matrix, known)}")
    base = known[settings.matrix] if settings.matrix else MatrixSettings()
    blocks = merge(base.blocks, settings.blocks)
    if settings.stack and not (settings.matrix or settings.columns or any(blocks.values())):
        return MatrixSettings(drop=("*",))
    for name, use in settings.blocks.items():
        # A member's own block leaves no trace once it is switched off, so only near misses are errors.
        close = get_close_matches(name, {**study.settings.blocks, **base.blocks}, n=1, cutoff=0.8)
        if use is False and close and close != [name]:
            raise HarnessError(f"{where}.blocks: there is no block '{name}' to remove. Did you mean '{close[0]}'?")
    return MatrixSettings(blocks=blocks, columns=settings.columns or base.columns, drop=(*base.drop, *settings.drop))


def _chosen(resolved: Resolved, matrix: MatrixSettings, weight: str | None) -> dict[str, str]:
    """A column that is no feature is taken only when named exactly."""
    names = [
        name
        for pattern in matrix.columns
        for name in (
            [pattern]
            if pattern in resolved.keys
            else (each for each in resolved.features if fnmatchcase(each, pattern))
        )
    ]
    wanted = names if matrix.columns else resolved.features
    return {name: resolved.keys[name] for name in wanted if not matches(name, matrix.drop) and name != weight}


def _check_names(study: Study, training: Training, resolved: Resolved, folds: Folds, where: str) -> None:
    features = training.features
    settings = {
        "columns": features.keep,
        "drop": features.drop,
        "weight": (training.weight,) if training.weight else (),
    }

    def unknown(names: list[str]) -> list[tuple[str, str]]:
        return [
            (at, each)
            for at, patterns in settings.items()
            for each in patterns
            if not any(matches(name, (each,)) for name in names)
        ]

    names = list(resolved.keys)
    if unknown(names) and features.fitted:
        with blamed(where):
            names += _fitted_names(study, training, folds)
    for setting, pattern in unknown(names):
        raise HarnessError(f"{where}.{setting}: there is no column '{pattern}'. {suggest(pattern, names)}")


def _fitted_names(study: Study, training: Training, folds: Folds) -> list[str]:
    """Fitted blocks name their columns only by running, so they run on a few rows."""
    full = folds.split(0, 0, True)
    every = slice(None, None, 1 + len(full.train) // _TRIAL_ROWS)
    split = Split(full.train[every], full.valid[:1], full.test[:0], full.extra[every])
    bare = Features((), training.features.fitted, {})
    trial = replace(training, features=bare, weight=None, stacked={}, start=None)
    names: list[str] = study.store.fetch(
        "blocks",
        digest("names", [step.key for step in bare.fitted], repr(training.kind)),
        lambda: list(make_design(trial, split, study.catalog, lambda _, compute: compute()).columns),
    )
    return names


def _stopping(settings: MemberSettings, model: Model, folds: Folds) -> Literal["fold", "inner", "none"]:
    if not model.stops_early:
        return "none"
    if settings.stopping != "auto":
        return settings.stopping
    is_small = len(folds.problem.train) < max(_SMALL_DATA, _SMALL_FOLD * folds.count)
    return "inner" if folds.forward or is_small else "fold"


def _device(asked: str, model: Model, where: str) -> Device:
    """A family with no GPU code uses the CPU even when `cuda` is asked for, so that a mixed stack runs."""
    if asked == "cpu" or type(model).has_gpu is Model.has_gpu:
        return "cpu"
    if shutil.which("nvidia-smi") and model.has_gpu():
        return "cuda"
    if asked == "cuda":
        raise HarnessError(f"{where}: device=cuda, but {registry.name_of(model)} finds no usable GPU. Use device=auto.")
    return "cpu"
