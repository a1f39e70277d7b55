"""The tyre experiment's model card, per-lap predictions and scoring page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import Array, Multiclass, Result, Section, State, Supplement, Task
from harness_plugins.f1.card_details import band_section, cliff_section, life_section
from harness_plugins.f1.cliff_comparison import comparison_section
from harness_plugins.f1.lap_predictions import (
    Scored,
    band_columns,
    cliff_columns,
    latest_margin,
    life_columns,
    prediction_table,
    scored_member,
    scored_task,
)
from harness_plugins.f1.lap_targets import CLIFF
from harness_plugins.f1.scoring_page import write_page
from harness_plugins.metrics.labels import F1

_COHORTS = {"compound": "Compound", "circuit": "Circuit", "team": "Team", "rain": "rain", "season": "Year"}
_DETAILS = {"jump": band_section, "cliff": cliff_section, "life": life_section}

_CARD = """\
Use: for a clean lap that has just ended, these models predict the next lap's change of pace as a band, when pace \
will fall off a cliff, and the laps left in the stint. Pace is lap time less 0.03 s for each kg of fuel.

Data: {laps:,} clean {origin} laps from {first} to {last}. Each season is predicted by models that saw only earlier \
ones, and the headline is {last}. A baseline looks up the lap's compound, circuit and tyre age in the same seasons.

Limits: the models see timing, not tyres. Traffic, blue flags and a driver saving fuel all look like wear, and stint \
life is when teams chose to stop, not when a tyre fails. They say nothing of laps under flags or in the pit lane, and \
cannot foresee a safety car. New rules or tyres may void the band's coverage."""


class TyreCard(Supplement):
    """Covers whichever of the tasks `jump`, `cliff` and `life` the run finished."""

    def add(self, result: Result) -> list[Section]:
        tasks = {name: scored_task(result, name) for name in _DETAILS if name in result.ensembles}
        predictions = result.folder / "predictions.parquet"
        predictions.unlink(missing_ok=True)
        if not tasks:
            return []
        prediction_table(result, tasks).to_parquet(predictions, index=False)
        pairs = {
            name: (scored_member(result, name), scored_member(result, f"{name}.baseline"))
            for name in result.members
            if f"{name}.baseline" in result.members
        }
        return [
            _overview(result),
            *(_DETAILS[name](result, scored) for name, scored in tasks.items()),
            *([_cohorts(pairs)] if pairs else []),
            *comparison_section(result),
        ]

    def export(self, result: Result, folder: Path) -> list[str]:
        return [write_page(result, folder)]

    def keep(self, result: Result) -> State:
        kept: dict[str, Any] = {}
        if "jump" in result.ensembles:
            kept["margin"] = latest_margin(scored_task(result, "jump"))
        if cliff := result.ensembles.get("cliff"):
            kept |= {"classes": cliff.truth.task.classes, "rule": cliff.rule}
        return kept

    def columns(self, predicted: Mapping[str, Array], kept: State) -> pd.DataFrame:
        parts = [pd.DataFrame()]
        if "jump" in predicted:
            parts.append(band_columns(predicted["jump"], kept["margin"]))
        if "cliff" in predicted:
            task = Task("cliff", (CLIFF,), Multiclass(len(kept["classes"])), F1(), tuple(kept["classes"]))
            decided = task.metric.decide(task, predicted["cliff"], kept["rule"])
            parts.append(cliff_columns(predicted["cliff"], decided, task.classes))
        if "life" in predicted:
            parts.append(life_columns(predicted["life"]))
        return pd.concat(parts, axis=1)


def _overview(result: Result) -> Section:
    seasons, rows = result.study.data.frame["Year"].astype(int), []
    for name, each in result.summary["members"].items():
        rows.append(
            {
                "model": name,
                "metric": each["metric"],
                str(seasons.max()): each["score"],
                "baseline": each.get("baseline", np.nan),
                "gate": {True: "passed", False: "FAILED", None: ""}[each.get("beats_baseline")],
                "mean of seasons": np.mean(each["fold_scores"]),
                "seasons": len(each["fold_scores"]),
            }
        )
    origin = "simulated" if result.study.demo else "given"
    text = _CARD.format(laps=len(seasons), origin=origin, first=seasons.min(), last=seasons.max())
    return Section("Model card", text, {"Each model must beat its baseline on the last season": pd.DataFrame(rows)})


def _cohorts(pairs: dict[str, tuple[Scored, Scored]]) -> Section:
    table = pd.DataFrame([row for name, pair in pairs.items() for row in _cohort_rows(name, *pair)])
    lost = table[table.pop("lost")].reset_index(drop=True)
    tables = {"Cohorts where the baseline wins": lost} if len(lost) else {}
    for by, rows in table.groupby("by", sort=False):
        cells = rows.assign(cell=[f"{a:.4f} ({b:.4f})" for a, b in zip(rows["score"], rows["baseline"], strict=True)])
        wide = cells.pivot(index="cohort", columns="model", values="cell").reindex(columns=list(pairs)).fillna("")
        wide.insert(0, "laps", rows.groupby("cohort")["laps"].max())
        tables[f"By {by}: score (baseline)"] = wide.rename_axis(index=by, columns=None).reset_index()
    text = f"Over all scored seasons, the baseline wins {len(lost)} of {len(table)} comparisons."
    return Section("Cohorts", text, tables, {"cohorts_where_baseline_wins": lost.to_dict("records")})


def _cohort_rows(name: str, model: Scored, baseline: Scored) -> list[dict[str, Any]]:
    found, sign = [], 1 if model.truth.task.metric.greater_is_better else -1
    for by, column in _COHORTS.items():
        for value, rows in model.laps.groupby(column, observed=True, dropna=False).indices.items():
            own, other = model.score(rows), baseline.score(rows)
            scores = {"score": own, "baseline": other, "lost": sign * other > sign * own}
            found.append({"model": name, "by": by, "cohort": _label(by, value), "laps": len(rows), **scores})
    return found


def _label(by: str, value: Any) -> str:
    if pd.isna(value):
        return "(not given)"
    if by == "rain":
        return "rain" if value else "dry"
    return value if isinstance(value, str) else f"{value:.0f}"
