"""Gathering a run's report, or a blend's, and writing the page."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness import registry
from harness.contracts.experiment import Section
from harness.contracts.model import Model
from harness.contracts.plugin import Array
from harness.ensemble import Ensemble
from harness.plan import BASELINE
from harness.report import formats
from harness.report.comparison import Scoring
from harness.report.drift import drift
from harness.report.explanations import explanations
from harness.report.leaderboard import leaderboard_view
from harness.report.tasks import against_baseline, importance, task_view
from harness.report.verdict import Finding, drift_findings, task_findings
from harness.report.workings import ReportSettings, Workings
from harness.result import Result
from harness.settings import Settings
from harness.store.store import Store
from harness.study import DEMO, DEMO_MEMBERS, demo_notice

FILE = "report.html"
# Of a time budget: rendering the page and writing the submission come after the parts.
_CLOSING_SECONDS = 0.5


def report_settings(settings: Settings) -> ReportSettings:
    """Also called before any fit, so that a typo here costs nothing."""
    own = settings.section("report", ReportSettings)
    if own.enabled and own.adversary:
        registry.build(Model, own.adversary, "report.adversary")
    return own


def write_report(result: Result) -> None:
    study, summary, path = result.study, result.summary, result.folder / FILE
    if not (settings := report_settings(study.settings)).enabled:
        path.unlink(missing_ok=True)  # An earlier run's would pass for this one's.
        return
    deadline = study.started + (study.settings.time_budget or math.inf) - _CLOSING_SECONDS
    workings = Workings(study.store, settings, deadline)
    tasks = [view for name in study.problems if (view := _task(result, workings, name))["described"]]
    drifts = drift(study, workings)
    explained = explanations(result, workings)
    for view in tasks:
        view["explained"] = {name: each for name, each in explained.items() if name in view["described"]}
    for title, cause in workings.failed.items():
        study.console.say(f"The report lacks {title}: {cause}")
    rows = {part: study.data.span(part).stop - study.data.span(part).start for part in ("train", "extra", "test")}
    _render(
        path,
        workings,
        tasks,
        result.sections,
        competition=study.competition,
        experiment=study.settings.name,
        simulated=demo_notice(study.settings) if study.demo else None,
        run=summary | {"rows": rows, "folds": study.settings.folds, "seconds": time.monotonic() - study.started},
        findings=[*_run_findings(result), *drift_findings(drifts)],
        drifts=drifts,
        times=_times(result),
        leaderboard=leaderboard_view(study.store, study.settings, study.competition, summary),
    )


def write_blend_report(
    folder: Path, ensemble: Ensemble, store: Store, settings: Settings, competition: str, groups: Array | None = None
) -> None:
    """The report on predictions that come without data."""
    if not (own := report_settings(settings)).enabled:
        (folder / FILE).unlink(missing_ok=True)
        return
    workings = Workings(store, own)
    scoring = Scoring(ensemble.truth, ensemble.folds, groups, settings.folds.headline)
    view = task_view(workings, scoring, ensemble.candidates, ensemble)
    view |= {"importance": importance(ensemble.candidates, ensemble.blend.weights), "described": {}}
    simulated = DEMO_MEMBERS if competition == DEMO else None
    this = {"run": "this one", "experiment": "blend", "metric": view["metric"], "score": ensemble.score}
    _render(
        folder / FILE,
        workings,
        [view],
        (),
        competition=competition,
        experiment="blend",
        simulated=simulated,
        leaderboard=leaderboard_view(store, settings, competition, this),
    )


def _task(result: Result, workings: Workings, name: str) -> dict[str, Any]:
    study, plan, ensemble = result.study, result.plan, result.ensembles.get(name)
    problem, folds = study.problems[name], study.folds(name)
    described = {member: each for member, each in result.summary["members"].items() if each["task"] == name}
    own = {member: result.members[member] for member in described}
    whole = {
        member: each for member, each in own.items() if plan.members[member].problem.task.kind == problem.task.kind
    }

    def scoring(member: str | None) -> Scoring:
        truth = plan.members[member].problem.truth if member else problem.truth
        return Scoring(truth, folds.assignment[0], folds.groups, study.settings.folds.headline)

    view = task_view(workings, scoring(None), (ensemble.candidates if ensemble else {}) | whole, ensemble)
    baselines = [
        against_baseline(workings, scoring(member), member, each, result.members[member + BASELINE])
        for member, each in own.items()
        if member + BASELINE in result.members
    ]
    return view | {
        "described": described,
        "ablation": result.summary.get("ablation"),
        "baselines": [each for each in baselines if each],
        "importance": importance(own, ensemble.blend.weights if ensemble else {}),
    }


def _run_findings(result: Result) -> list[Finding]:
    found, late = [], result.summary["out_of_time"]
    if not all(map(result.plan.is_whole, result.members)):
        folds = ", ".join(map(str, result.study.settings.folds.run))
        detail = "Nothing was blended or submitted. These fits count towards the full run."
        found.append(Finding("warn", f"Only some folds were run: {folds}.", detail))
    elif result.submission is None:
        cause = "No member is blended." if len(result.study.data.test_ids) else "The data has no test rows."
        found.append(Finding("plain", "There is no submission.", cause))
    if late:
        lead = f"Time ran out for {formats.listed(late)}."
        found.append(Finding("warn", lead, "A larger time_budget continues from here."))
    return found


def _times(result: Result) -> list[dict[str, Any]]:
    """What each member's fits took when they were made, slowest first."""
    times = []
    for name, finished in result.members.items():
        meta = finished.meta
        rounds = [each for heads in meta["rounds"] for each in heads if each is not None]
        times.append(
            {
                "name": name,
                "seconds": meta["seconds"],
                "features": meta["feature_seconds"],
                "fits": len(meta["fits"]),
                "cached": len(meta["fits"]) - len(result.plan.missing[name]),
                "rounds": rounds,
            }
        )
    return sorted(times, key=lambda each: -each["seconds"])


def _render(
    path: Path, workings: Workings, tasks: list[dict[str, Any]], sections: Sequence[Section], **page: Any
) -> None:
    from harness.report.page import page_template

    text = page_template().render(
        tasks=[view | {"findings": list(task_findings(view))} for view in tasks],
        sections=[formats.section_view(each) for each in sections],
        workings=workings,
        written=datetime.now(UTC),
        **page,
    )
    path.write_text(text, encoding="utf-8")
