"""A run's figures: the contents of `summary.json`, and the tables that show them."""

from collections.abc import Mapping
from typing import Any

from harness import registry, statistics
from harness.console import Console
from harness.ensemble import Ensemble, final_steps
from harness.finished import Finished
from harness.fitting.columns import matches
from harness.members import Member
from harness.plan import BASELINE, Plan
from harness.scheduler import Outcome
from harness.study import Study


def summarise(
    study: Study, plan: Plan, outcome: Outcome, ensembles: Mapping[str, Ensemble], key: str
) -> dict[str, Any]:
    """The top-level `metric` and `score` are the first task's or, with no blend, the first asked member's."""
    members = {name: _member(study, plan.members[name], each) for name, each in outcome.finished.items()}
    for name in [name for name in members if name.endswith(BASELINE)]:
        baseline, own = members.pop(name)["score"], members.get(name.removesuffix(BASELINE))
        if own is not None:
            gain = statistics.direction(plan.members[name].problem.task.metric) * (own["score"] - baseline)
            own |= {"baseline": baseline, "beats_baseline": bool(gain > 0)}
    for ensemble in ensembles.values():
        for name, weight in ensemble.blend.weights.items():
            members.get(name, {})["weight"] = weight
    tasks = {name: describe_ensemble(each) for name, each in ensembles.items()}
    asked = [each for name, each in members.items() if matches(name, study.settings.only)]
    first = [*tasks.values(), *asked, *members.values()][0]
    return {
        "run": key,
        "competition": study.competition,
        "experiment": study.settings.name,
        "effort": study.settings.effort,
        "simulated": study.demo,
        "metric": first["metric"],
        "score": first["score"],
        "fits_run": outcome.fits_run,
        "fits_cached": outcome.fits_cached,
        "members": members,
        "out_of_time": outcome.out_of_time,
        "tasks": tasks,
    }


def describe_ensemble(ensemble: Ensemble) -> dict[str, Any]:
    task = ensemble.truth.task
    return {
        "kind": task.kind.name,
        "metric": registry.name_of(task.metric),
        "score": ensemble.score,
        "scored_rows": int((ensemble.folds >= 0).sum()),
        "blender": final_steps(ensemble.blend, ensemble.judgement)["blender"],
        "weights": ensemble.blend.weights,
        "blends": ensemble.blend.candidates,
        "overlay": ensemble.judgement.applied,
        "overlays": ensemble.judgement.decisions,
    }


def _member(study: Study, member: Member, finished: Finished) -> dict[str, Any]:
    task = member.problem.task
    return {
        "id": finished.id,
        "task": task.name,
        "model": registry.name_of(member.training.model),
        "metric": registry.name_of(task.metric),
        **finished.scores(study.store, member.problem.truth, study.settings.folds.headline),
        "seconds": round(finished.meta["seconds"], 2),
    }


def show(console: Console, summary: Mapping[str, Any]) -> None:
    members = summary["members"]
    columns = [
        each
        for each in ("id", "model", "metric", "score", "baseline", "weight")
        if any(each in one for one in members.values())
    ]
    rows = [(name, *map(each.get, columns), round(each["seconds"])) for name, each in members.items()]
    console.table("Members", ["member", *columns, "seconds"], rows)
    for name, task in summary["tasks"].items():
        show_ensemble(console, task, f" for {name}" if len(summary["tasks"]) > 1 else "")
    console.say()
    if summary["out_of_time"]:
        console.say(
            f"No time for {len(summary['out_of_time'])} more members. A larger time_budget continues from here."
        )
    for name in (name for name, each in members.items() if each.get("beats_baseline") is False):
        console.say(f"{name} does not beat its baseline.")


def show_ensemble(console: Console, task: Mapping[str, Any], suffix: str = "") -> None:
    if len(task["blends"]) > 1:
        rows = [
            (each["name"], each["score"], each["in_sample"], "chosen" * (each["name"] == task["blender"]))
            for each in task["blends"]
        ]
        console.table(f"Blends{suffix}", ["blender", "cross-fitted", "in sample", ""], rows)
    if task["overlays"]:
        columns = ["name", "score", "gain", "p5", "decision", "detail"]
        console.table(
            f"Overlays{suffix}",
            ["overlay", *columns[1:]],
            [[each[key] for key in columns] for each in task["overlays"]],
        )
