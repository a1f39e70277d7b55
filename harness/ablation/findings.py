"""A fitted ladder's results, as data for `summary.json` and as sections for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness import registry
from harness.ablation.ladder import Ladder
from harness.contracts.experiment import Section
from harness.contracts.metric import Metric


def findings(ladder: Ladder, metrics: list[Metric]) -> dict[str, Any]:
    root, finished, rungs = ladder.root.name, ladder.finished, []
    for name in finished:
        rung = ladder.rungs[name]
        rungs.append(
            {
                "name": name,
                "parent": rung.parent,
                "change": rung.change,
                "score": ladder.score(name),
                "other_scores": {registry.name_of(metric): ladder.score(name, metric) for metric in metrics},
                "to_parent": ladder.difference(name, rung.parent) if rung.parent and rung.parent in finished else None,
                "to_root": ladder.difference(name, root) if name != root and root in finished else None,
            }
        )
    return {
        "metric": registry.name_of(ladder.member.problem.task.metric),
        "root": root,
        "best": ladder.best().name,
        "seed_spread": ladder.noise(root) if root in finished else None,
        "folds": sorted(set(ladder.study.settings.folds.run)) or list(range(ladder.member.folds.count)),
        "rungs": rungs,
    }


def ladder_section(found: Mapping[str, Any]) -> Section:
    rungs, spread = found["rungs"], found["seed_spread"]
    to_parent = [
        {"rung": each["name"], "parent": each["parent"], "change": each["change"], found["metric"]: each["score"]}
        | each["other_scores"]
        | _picked(each["to_parent"], "gain", "low", "high", "verdict")
        for each in rungs
    ]
    to_root = [
        {"rung": each["name"]} | _picked(each["to_root"], "gain", "p5", "p95", "share_above_zero", "verdict")
        for each in rungs
        if each["to_root"]
    ]
    by_fold = [
        {"rung": each["name"]} | {f"fold {fold}": gain for fold, gain in zip(found["folds"], gains, strict=True)}
        for each in rungs
        if (gains := (each["to_parent"] or {}).get("fold_gains"))
    ]
    tables = {
        "Each rung against its parent": to_parent,
        f"Each rung against the root, {found['root']}": to_root,
        "Gain over the parent, by fold": by_fold,
    }
    lines = [
        f"The best rung is {found['best']}. A positive gain is better; low to high is its 90% range.",
        "The spread between training seeds was not measured, so the ranges are too narrow."
        if spread is None
        else f"The ranges include the spread between training seeds, {spread:.6f} for the root.",
        *found["notes"],
    ]
    if found["selected"] is not None:
        lines.append(f"Forward selection added {', then '.join(found['selected']) or 'no block'}.")
    framed = {caption: pd.DataFrame(rows) for caption, rows in tables.items() if rows}
    return Section("Ablation", " ".join(lines), framed, {"ablation": dict(found)})


def inventory_section(inventories: Mapping[str, Any]) -> Section:
    tables = {}
    for column, by_file in inventories.items():
        # As objects, so that counts stay whole beside the shares.
        files = {part: pd.Series(figures, dtype=object) for part, figures in by_file.items()}
        tables[f"Inventory of {column}"] = pd.DataFrame(files).reset_index(names="figure")
    return Section("Inventory", "", tables, {"inventory": dict(inventories)})


def _picked(difference: Mapping[str, Any] | None, *keys: str) -> dict[str, Any]:
    return {key.replace("_", " "): difference and difference[key] for key in keys}
