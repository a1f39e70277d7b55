"""One task's part of the report. It needs predictions and labels only, so it also serves `command=blend`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.plugin import Array
from harness.ensemble import Ensemble
from harness.fingerprint import fingerprint
from harness.finished import Finished
from harness.report import comparison
from harness.report.calibration import calibration
from harness.report.comparison import Scoring
from harness.report.formats import column_label
from harness.report.workings import Workings
from harness.statistics import direction
from harness.store.keys import digest
from harness.summary import describe_ensemble

# No member can be called this: config keys are never empty.
_FINAL = ""
_MOST_FEATURES = 15
_MOST_IMPORTANCES = 8
_SECONDS_A_CELL = 1e-8


@dataclass(frozen=True)
class Standing:
    """A score, and its gain over a reference. Margins are half-widths of 90% intervals, NaN where unknown."""

    name: str
    score: float
    margin: float
    gain: float
    gain_margin: float
    fold_scores: list[float]
    fold_gains: list[float]

    @property
    def tone(self) -> str:
        """`good` or `bad` only when the interval leaves out zero."""
        return "plain" if not abs(self.gain) > self.gain_margin else "good" if self.gain > 0 else "bad"

    @property
    def folds_won(self) -> int:
        return sum(gain > 0 for gain in self.fold_gains)


def task_view(
    workings: Workings, scoring: Scoring, members: Mapping[str, Finished], ensemble: Ensemble | None
) -> dict[str, Any]:
    """`members` predict all of the task's outputs. They are compared on the rows that every one of them scored."""
    task = scoring.truth.task
    scoring = on_shared_rows(scoring, members)
    view: dict[str, Any] = {
        "name": task.name,
        "kind": task.kind.name,
        "targets": task.targets,
        "metric": registry.name_of(task.metric),
        "greater_is_better": task.metric.greater_is_better,
        "ranked": task.metric.order_only,
        "last_fold_only": scoring.which == "last",
        "grouped": scoring.groups is not None,
        "folds": np.flatnonzero(np.bincount(scoring.folds + 1)[1:]).tolist(),
        "rows": len(scoring.headline_rows) if scoring.folds.max() >= 0 else 0,
        "ensemble": ensemble and describe_ensemble(ensemble),
        "final": None,
        "members": [],
        "correlation": None,
        "calibration": None,
    }
    if not members or not view["rows"]:
        return view

    oofs = {name: each.oof for name, each in members.items()} | ({_FINAL: ensemble.oof} if ensemble else {})
    # The ensemble's key already stands for its candidates, which saves hashing them again.
    others = {name: each.oof for name, each in members.items() if not (ensemble and name in ensemble.candidates)}
    inputs = digest(_inputs(scoring, others), list(oofs), ensemble and ensemble.key)
    standings = _standings(workings, f"{task.name}'s members", scoring, oofs, inputs, None)
    view["final"], view["members"] = standings.pop(_FINAL, None), list(standings.values())

    names, most_rows = list(standings)[: comparison.MOST_CORRELATED], workings.settings.rows
    if len(names) > 1:
        arguments = scoring, {name: oofs[name] for name in names}, most_rows
        table = workings.part("prediction correlation", 0.2, (inputs, most_rows), comparison.correlations, *arguments)
        view["correlation"] = table and {"names": names, "table": table}
    if names:
        subject, oof, test = _calibrated(ensemble, names[0], members[names[0]])
        key = inputs, subject, test, task.targets, task.classes
        found = workings.part("calibration", 0.3, key, calibration, scoring.truth, oof, scoring.headline_rows, test)
        view["calibration"] = found and found | {"subject": subject}
    return view


def against_baseline(
    workings: Workings, scoring: Scoring, name: str, member: Finished, baseline: Finished
) -> Standing | None:
    scoring = on_shared_rows(scoring, {"member": member, "baseline": baseline})
    oofs = {"member": member.oof, "baseline": baseline.oof}
    found = _standings(workings, f"{name} and its baseline", scoring, oofs, _inputs(scoring, oofs), "baseline")
    return replace(found["member"], name=name) if found else None


def importance(members: Mapping[str, Finished], weights: Mapping[str, float]) -> dict[str, Any] | None:
    """Each model's own importance, as shares, for the columns that lead by blend weight, else on average."""
    names = [name for name, each in members.items() if each.meta.get("importance")]
    names = sorted(names, key=lambda name: -weights.get(name, 0))[:_MOST_IMPORTANCES]
    if not names:
        return None
    table = pd.DataFrame({name: _labelled_importance(members[name].meta) for name in names})
    counted = pd.Series({name: max(weights.get(name, 0), 0) for name in names})
    weighted = bool(counted.any())
    counted = counted if weighted else counted + 1
    mean = (table.fillna(0) @ counted / counted.sum()).nlargest(_MOST_FEATURES)
    rows = zip(mean.index, mean.tolist(), table.loc[mean.index].to_numpy().tolist(), strict=True)
    return {"members": names, "rows": list(rows), "most": float(table.max().max()), "weighted": weighted}


def on_shared_rows(scoring: Scoring, members: Mapping[str, Finished]) -> Scoring:
    shared = np.all([scoring.folds >= 0, *(each.covered for each in members.values())], axis=0)
    return replace(scoring, folds=np.where(shared, scoring.folds, -1))


def _labelled_importance(meta: Mapping[str, Any]) -> dict[str, float]:
    stack = meta.get("config", {}).get("stack", ())
    return {column_label(column, stack): share for column, share in meta["importance"].items()}


def _inputs(scoring: Scoring, oofs: Mapping[str, Array]) -> str:
    truth = scoring.truth
    return digest(dict(oofs), truth.key, scoring.folds, scoring.groups, fingerprint(truth.task.metric), scoring.which)


def _standings(
    workings: Workings, title: str, scoring: Scoring, oofs: Mapping[str, Array], inputs: str, reference: str | None
) -> dict[str, Standing]:
    """Best first. With no `reference`, gains are over the best member."""
    scores = workings.part(f"the scores of {title}", -np.inf, inputs, comparison.scores, workings.store, scoring, oofs)
    if scores is None:
        return {}
    members = [name for name in scores if name != _FINAL]
    reference = reference or members[0]
    resampled = {name: oofs[name] for name in (*members[: comparison.MOST_INTERVALS], _FINAL) if name in oofs}
    sizes = workings.settings.rows, workings.settings.resamples
    arguments = scoring, resampled, reference, *sizes
    cells = len(resampled) * min(len(scoring.folds), sizes[0]) * scoring.truth.task.kind.outputs
    seconds = 0.1 + cells * sizes[1] * _SECONDS_A_CELL
    margins = workings.part(f"intervals for {title}", seconds, (inputs, sizes), comparison.margins, *arguments)
    margins, base = margins or {"score": {}, "gain": {}}, scores[reference]
    sign = direction(scoring.truth.task.metric)
    return {
        name: Standing(
            name,
            own["score"],
            margins["score"].get(name, np.nan),
            sign * (own["score"] - base["score"]),
            margins["gain"].get(name, np.nan),
            own["fold_scores"],
            (sign * np.subtract(own["fold_scores"], base["fold_scores"])).tolist(),
        )
        for name, own in scores.items()
    }


def _calibrated(ensemble: Ensemble | None, best: str, member: Finished) -> tuple[str, Array, Array]:
    """Whose predictions to chart, with their OOF and test. Ranks are no chances, so the best member stands in."""
    if ensemble and (ensemble.judgement.applied or ensemble.blend.chosen == ensemble.blend.base_chosen):
        return "the final predictions", ensemble.oof, ensemble.test
    return f"{best} (the blend is of ranks, which are not chances)" if ensemble else best, member.oof, member.test
