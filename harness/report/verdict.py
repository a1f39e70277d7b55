"""The few sentences that a reader needs first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.report.formats import listed, signed
from harness.report.tasks import Standing

_SLIGHT_DRIFT = 0.55


@dataclass(frozen=True)
class Finding:
    """`tone` is good, bad, warn or plain."""

    tone: str
    lead: str
    detail: str = ""


def task_findings(view: Mapping[str, Any]) -> Iterator[Finding]:
    final, members, ensemble = view["final"], view["members"], view["ensemble"]
    if ablation := view.get("ablation"):
        yield from _ablation(ablation)
    elif final and len(members) > 1:
        yield _blend(final, members[0], ensemble)
    elif len(members) > 1:
        best, second = members[:2]
        lead = "is the best member" if second.tone == "bad" else "leads, within the noise"
        yield Finding("plain", f"{best.name} {lead}.", f"Next is {second.name}: {_evidence(second)}.")
    elif final and members and not view.get("baselines"):
        yield Finding("plain", f"{members[0].name} stands alone.", "There was nothing to blend it with.")
    if ensemble and ensemble["overlays"]:
        yield _overlays(ensemble, ensemble["score"])
    for standing in view.get("baselines", ()):
        verb = {"good": "beats", "bad": "loses to", "plain": "cannot be told from"}[standing.tone]
        if math.isnan(standing.gain_margin):
            verb = "scores above" if standing.gain > 0 else "does not beat"
        tone = "warn" if standing.tone == "plain" else standing.tone
        yield Finding(tone, f"{standing.name} {verb} its baseline.", f"{_evidence(standing)}.")


def drift_findings(drifts: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    for each in drifts:
        shifted = [column["name"] for column in each["columns"] if column["auc"] > each["limit"]]
        overall = each["overall"]
        detail = f"Adversarial AUC {overall['auc']:.3f}" if overall else "Judged column by column"
        if shifted:
            detail += f"; shifted: {listed(shifted)}"
        subject = "Test rows" if each["part"] == "test" else "The extra rows"
        worst = max(each["columns"][0]["auc"], overall["auc"] if overall else 0)
        if worst <= each["limit"]:
            yield Finding("good", f"{subject} look like train's.", f"{detail}.")
        elif worst < _SLIGHT_DRIFT:
            yield Finding("plain", f"{subject} differ slightly from train's.", f"{detail}.")
        elif each["part"] == "test":
            yield Finding("warn", f"{subject} differ from train's.", f"{detail}. Check that the folds differ likewise.")
        else:
            yield Finding("plain", f"{subject} differ from train's.", f"{detail}.")


def _ablation(found: Mapping[str, Any]) -> Iterator[Finding]:
    yield Finding("plain", f"The best rung is {found['best']}.", f"The root is {found['root']}.")
    verdicts = {each["name"]: each["to_parent"]["verdict"] for each in found["rungs"] if each["to_parent"]}
    for tone, lead, which in (
        ("good", "Better than their parents:", ("better",)),
        ("bad", "Worse than their parents:", ("worse",)),
        ("plain", "Within the noise:", ("unclear", "same")),
    ):
        if names := [name for name, verdict in verdicts.items() if verdict in which]:
            yield Finding(tone, lead, f"{listed(names, 12)}.")


def _blend(final: Standing, best: Standing, ensemble: Mapping[str, Any]) -> Finding:
    used = [name for name, weight in ensemble["weights"].items() if weight]
    subject = "The blend with its overlay" if ensemble["overlay"] else "The blend"
    if len(used) == 1 and not ensemble["overlay"]:
        detail = f"With that choice cross-fitted, against {best.name}: {_evidence(final)}." if final.gain else ""
        return Finding("plain", f"No blend beats {used[0]} alone.", detail)
    if not final.gain:
        return Finding("plain", f"{subject} scores the same as the best member, {best.name}.")
    verb = {"good": "beats", "bad": "scores below", "plain": "is within the noise of"}[final.tone]
    if math.isnan(final.gain_margin):
        verb = "scores above" if final.gain > 0 else "does not beat"
    return Finding(final.tone, f"{subject} {verb} the best member, {best.name}.", f"{_evidence(final)}.")


def _overlays(ensemble: Mapping[str, Any], score: float) -> Finding:
    decisions = {each["name"]: each for each in ensemble["overlays"]}
    if applied := ensemble["overlay"]:
        gain = signed(decisions[applied]["gain"], score)
        return Finding("good", f"The overlay {applied} passed the gate.", f"It gains {gain}, and is applied.")
    watched = [name for name, each in decisions.items() if each["decision"] == "watchlist"]
    detail = f"{len(decisions)} tried" + f"; on the watchlist: {listed(watched)}" * bool(watched)
    return Finding("plain", "No overlay passed the gate.", f"{detail}.")


def _evidence(standing: Standing) -> str:
    gain, margin, score = standing.gain, standing.gain_margin, standing.score
    text = signed(gain, score)
    if not math.isnan(margin):
        text += f" (90% interval {signed(gain - margin, score)} to {signed(gain + margin, score)})"
    folds = len(standing.fold_gains)
    return text + f", ahead in {standing.folds_won} of {folds} folds" * (folds > 1)
