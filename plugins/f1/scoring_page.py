"""The static page that scores the exported tyre models in a browser."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from harness import Result
from harness_plugins.f1.lap_files import RACE
from harness_plugins.f1.lap_predictions import latest_margin, scored_task
from harness_plugins.f1.lap_targets import CLIFF_CLASSES, JUMP

MEMBERS = ("p10", "p50", "p90", "cliff", "life")
_RACES_SHOWN = 3
_SHOWN_FIRST = ("Compound", "tyre_age", "laps_to_go", "pace_change", "pace_vs_best_3", "gap_ahead", "Circuit", "Team")


def write_page(result: Result, folder: Path) -> str:
    """Copy the page beside the models, with the latest races' laps to pick from. Returns what to tell the user."""
    if absent := [name for name in MEMBERS if name not in result.members]:
        return f"No scoring page was written, as it also needs {', '.join(absent)}."
    if result.plan.members["cliff"].problem.task.classes != CLIFF_CLASSES:
        return "No scoring page was written, as the laps lack one of the four cliff classes."
    for asset in (files("harness_plugins.f1") / "page").iterdir():
        (folder / asset.name).write_bytes(asset.read_bytes())
    (folder / "page.laps.json").write_text(json.dumps(_contents(result), allow_nan=False), encoding="utf-8")
    return "For the page, run `npm install` and `python -m http.server --bind 127.0.0.1` in that folder."


def _contents(result: Result) -> dict[str, Any]:
    data, jump = result.study.data, scored_task(result, "jump")
    laps = data.frame.assign(jump=data.outcomes[JUMP]).set_axis(data.train_ids)
    race = laps.groupby(RACE).ngroup()
    laps = laps[race > race.max() - _RACES_SHOWN]
    inputs = _inputs(result, laps)
    origin = "simulated laps" if result.study.demo else "laps"
    return {
        "note": f"Scored in this browser. The models were trained on these {origin}, so they look better here than "
        "they will on a new race.",
        "band_margin": latest_margin(jump),
        "columns": list(inputs),
        "races": [
            {
                "name": f"{year:.0f} round {number:.0f}: {rows['Race'].iloc[0]}",
                "stints": [_stint(stint, inputs) for _, stint in rows.groupby(["Driver", "stint"], observed=True)],
            }
            for (year, number), rows in reversed(list(laps.groupby(RACE)))
        ],
    }


def _inputs(result: Result, laps: pd.DataFrame) -> pd.DataFrame:
    """Every column that any of the models reads, for these laps."""
    columns: dict[str, pd.Series] = {}
    for name in MEMBERS:
        model, known = result.model(name, None), laps
        if result.plan.members[name].training.features.static:
            known = known.combine_first(result.matrix(name, None).droplevel("part").reindex(laps.index))
        # A member's own matrix lacks the laps that have no target, such as a stint's last.
        for step, state in zip(result.plan.members[name].training.features.fitted, model.states, strict=True):
            added = step.block.apply(known[list(step.inputs)].reset_index(drop=True), state)
            known = known.assign(**dict(added.set_axis(laps.index).items()))
        columns = {column: known[column] for column in model.columns} | columns
    return pd.DataFrame({name: columns[name] for name in (*_SHOWN_FIRST, *columns) if name in columns})


def _stint(laps: pd.DataFrame, inputs: pd.DataFrame) -> dict[str, Any]:
    first = laps.iloc[0]
    compound = "unknown compound" if pd.isna(first["Compound"]) else first["Compound"]
    return {
        "name": f"{first['Driver']}, stint {first['stint']:.0f}, {compound}",
        "laps": laps["lap"].tolist(),
        "jumps": _plain(laps["jump"]),
        "rows": _plain(inputs.loc[laps.index]),
    }


def _plain(table: pd.DataFrame | pd.Series) -> Any:
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()
