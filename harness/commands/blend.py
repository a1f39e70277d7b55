"""`command=blend`: a submission from stored members and other people's predictions. It fits no model."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from harness.commands import Frames
from harness.console import Console
from harness.delivery import submit, write_config, write_json
from harness.ensemble import Ensemble, combine, make_blenders, make_combiners, overlay_context
from harness.errors import HarnessError
from harness.library.gathering import Choice, Gathered, gather, keep_best
from harness.library.submissions import LeaderboardSettings, record_submission
from harness.report.writing import report_settings, write_blend_report
from harness.settings import Settings
from harness.store.keys import digest
from harness.store.store import Store
from harness.study import DEMO, DEMO_MEMBERS, demo_notice, open_store
from harness.submission import build_submission, check_layout
from harness.summary import describe_ensemble, show_ensemble

# The best are chosen inside each fit, from at most this many, which bounds the memory.
_POOL = 200


@dataclass(frozen=True, eq=False)
class Blended:
    """`score` is cross-fitted. `submission` is None when there are no test rows."""

    score: float
    submission: pd.DataFrame | None
    summary: dict[str, Any]
    folder: Path
    ensemble: Ensemble


def main(settings: Settings, frames: Frames) -> Blended:
    started, store, console = time.monotonic(), open_store(settings), Console(settings.quiet)
    choice = settings.section("blend", Choice)
    settings.section("leaderboard", LeaderboardSettings)
    report_settings(settings)
    pool = choice.top and max(_POOL, 4 * choice.top)
    gathered = gather(store, settings, frames, choice.model_copy(update={"top": pool}), "blend")
    settings = gathered.settings
    for name in gathered.leaks:
        console.say(
            f"Likely leak: the OOF of {name} scores {gathered.scores[name]:.6f}, implausibly far ahead of the rest. "
            f"It is left out; predictions.trust=[{name}] keeps it."
        )
    gathered = keep_best(gathered, pool, without=gathered.leaks)
    basis, task = gathered.basis, gathered.basis.truth.task
    check_layout(task, basis.sample)

    ensemble = _combine(store, gathered, choice.top)
    summary = _summarise(gathered, ensemble, choice.top)
    rows = [(name, each["id"], each["score"], each["weight"]) for name, each in summary["members"].items()]
    console.table("Members", ["member", "id", "score", "weight"], rows)
    show_ensemble(console, summary["tasks"][task.name])
    console.say(f"\n{summary['metric']} {ensemble.score:.6f} cross-fitted; no fits run.")

    folder, submission = settings.output.folder(basis.competition, f"blend-{summary['run']}"), None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_config(folder, settings)
        write_blend_report(folder, ensemble, store, settings, basis.competition, groups=gathered.common_folds()[1])
        (folder / "submission.csv").unlink(missing_ok=True)
        if len(basis.test_ids):
            submission = build_submission(
                basis.test_ids, ensemble.decided, task, basis.sample, id_column=basis.id_column
            )
            console.say(f"Wrote {folder / 'submission.csv'}: {submit(submission, folder, basis.sample, task)}")
            record_submission(store, settings, summary, folder)
        summary["finished"] = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(folder / "summary.json", summary | {"seconds": round(time.monotonic() - started, 2)})
    except OSError as error:
        raise HarnessError(f"Cannot write to {folder}: {error.strerror}. Set output.dir.") from error
    if submission is None:
        console.say(f"Wrote {folder}. There are no test rows to submit.")
    elif basis.sample is None:
        lacks = "has no ids, and is in the files' row order" if basis.id_column is None else "has a header of our own"
        console.say(f"With no sample submission, that file {lacks}. Give data.dir=DIR for one that can be uploaded.")
    if summary["simulated"]:
        console.say(demo_notice(settings) if settings.demo else DEMO_MEMBERS)
    return Blended(ensemble.score, submission, summary, folder, ensemble)


def _combine(store: Store, gathered: Gathered, top: int | None) -> Ensemble:
    """Overlays read the data's columns, so they are tried only when it is there."""
    study, truth, (folds, groups) = gathered.basis.study, gathered.basis.truth, gathered.common_folds()
    settings, blended = gathered.settings, min(top or len(gathered.members), len(gathered.members))
    combiners = make_combiners(study, blended) if study else make_blenders(settings)
    context = overlay_context(study, truth.task.name, combiners) if study else None
    members, scheme = gathered.members, settings.folds
    return combine(store, members, truth, folds, combiners, groups=groups, context=context, scheme=scheme, top=top)


def _summarise(gathered: Gathered, ensemble: Ensemble, top: int | None) -> dict[str, Any]:
    described, best = describe_ensemble(ensemble), keep_best(gathered, top).members
    members = {
        name: {"id": each.id, "score": gathered.scores[name], "weight": ensemble.blend.weights.get(name)}
        | ({"file": each.meta["file"]} if "file" in each.meta else {})
        for name, each in gathered.members.items()
        if name in best or ensemble.blend.weights.get(name)
    }
    return {
        "run": digest([each["id"] for each in members.values()], ensemble.key)[:8],
        "competition": gathered.basis.competition,
        "experiment": "blend",
        "simulated": gathered.basis.competition == DEMO,
        "metric": described["metric"],
        "score": ensemble.score,
        "fits_run": 0,
        "fits_cached": sum(len(each.meta.get("fits", ())) for each in gathered.members.values()),
        "members": members,
        "likely_leaks": {name: gathered.scores[name] for name in gathered.leaks},
        "tasks": {ensemble.truth.task.name: described},
    }
