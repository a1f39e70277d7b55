"""A run's pipeline: what predicting a new file needs, as plain data that does not depend on the training files."""

import time
from collections.abc import Iterable
from typing import Any

from harness import registry
from harness.contracts.experiment import Supplement
from harness.contracts.plugin import Plugin, State
from harness.ensemble import Ensemble, candidate_parts, final_steps
from harness.fingerprint import fingerprint
from harness.fitting.columns import Step
from harness.members import Member
from harness.result import Result
from harness.stored_task import describe_task


def save_pipeline(result: Result) -> None:
    """Without kept models only a description is saved, from which `predict` can say what to refit."""
    study = result.study
    members = _predicting(result)
    meta = {
        "run": result.summary["run"],
        "competition": study.competition,
        "experiment": study.settings.name,
        "saved": time.time(),
        "models": {member.name: [job.key for job in member.refits or member.jobs] for member in members},
        "kept": study.settings.keep_models,
    }
    earlier = study.store.meta("pipelines", meta["run"])
    if study.settings.keep_models:
        study.store.keep("pipelines", meta["run"], _pipeline(result, members), meta)
    elif not (earlier and earlier["kept"]):
        study.store.keep("pipelines", meta["run"], None, meta)


def _predicting(result: Result) -> list[Member]:
    """The members that reach a final prediction, each after those that it builds on."""
    finished = [member for name, member in result.plan.members.items() if name in result.members]
    needed = {member.name for member in finished if member.settings.blend}
    for member in reversed(finished):
        needed |= {each.name for each in member.upstream if member.name in needed}
    return [member for member in finished if member.name in needed]


def _pipeline(result: Result, members: list[Member]) -> State:
    study, sample = result.study, result.study.data.sample
    static = [step for member in members for step in member.training.features.static] + list(result.combiners.steps)
    return {
        "dataset": registry.spec_of(study.dataset),
        "schema": study.data.schema,
        "sample": sample and {**vars(sample), "table": list(sample.table.columns)},
        "id_column": study.data.id_column,
        "submits": result.submission is not None,
        "states": {step.key: study.catalog.state(step) for step in static},
        "members": {member.name: _member(member) for member in members},
        "context": _steps(result.combiners.steps),
        "supplements": [
            {**_plugin(each), "kept": kept}
            for each in registry.build_all(Supplement, study.settings.supplements, "supplements").values()
            if (kept := each.keep(result)) is not None
        ],
        "tasks": {name: _task(result, each, members) for name, each in result.ensembles.items()},
    }


def _member(member: Member) -> State:
    training = member.training
    return {
        "task": describe_task(member.problem.task),
        "model": _plugin(training.model),
        "static": _steps(training.features.static),
        "fitted": _steps(training.features.fitted),
        "stack": member.settings.stack,
        "start_from": member.settings.start_from,
    }


def _task(result: Result, ensemble: Ensemble, members: list[Member]) -> State:
    task, combiners = ensemble.truth.task, result.combiners
    steps = final_steps(ensemble.blend, ensemble.judgement)
    return {
        "task": describe_task(task),
        "candidates": list(candidate_parts(task, {member.name: member for member in members}).values()),
        "steps": steps,
        "blenders": {name: _plugin(each) for name, each in combiners.blenders.items() if name == steps["blender"]},
        "overlays": {name: _plugin(each) for name, each in combiners.overlays.items() if name == steps["overlay"]},
        "rule": ensemble.rule,
    }


def _steps(steps: Iterable[Step]) -> list[dict[str, Any]]:
    return [{"name": step.name, "key": step.key, "inputs": list(step.inputs), **_plugin(step.block)} for step in steps]


def _plugin(plugin: Plugin) -> dict[str, Any]:
    return {"spec": registry.spec_of(plugin), "code": fingerprint(plugin)["code"]}
