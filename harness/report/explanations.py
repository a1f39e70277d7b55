"""What a kept model relies on: SHAP, permutation importance and partial dependence, on rows that it never saw."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.contracts.metric import Task
from harness.contracts.model import Matrix
from harness.contracts.plugin import Array
from harness.fingerprint import fingerprint
from harness.fitting.fold_model import FoldModel
from harness.fitting.heads import head_kinds
from harness.fitting.job import Job
from harness.kinds import Multiclass
from harness.report.formats import column_label
from harness.report.plots import Plot, plot, series
from harness.report.workings import Workings, sampled
from harness.result import Result
from harness.statistics import direction

_FEW_ROWS = 250
_MOST_SCREENED = 200
_MOST_PERMUTED = 12
_SHUFFLES = 3
_GRID = 12
_MOST_LINES = 5


def explanations(result: Result, workings: Workings) -> dict[str, dict[str, Any]]:
    """By member, for the last fold's model. Members with more weight in a blend come first."""
    store, settings, described = result.study.store, workings.settings, result.summary["members"]
    kept = {}
    for name in sorted(described, key=lambda name: -described[name].get("weight", 0.0)):
        job = max((each for each in result.plan.wanted[name] if each.fold is not None), key=lambda each: each.fold or 0)
        if store.meta("models", job.key) is not None:
            kept[name] = job
    found = {}
    for name, job in list(kept.items())[: settings.explained_members]:
        task, rows = result.plan.members[name].problem.task, settings.explained_rows
        inputs = job.key, result.members[name].oof, fingerprint(task.metric), task.output_names(), task.targets, rows
        if explained := workings.part(f"the explanation of {name}", 10.0, inputs, explain_fit, result, job, rows):
            stack = result.plan.members[name].settings.stack
            for feature in explained["features"]:
                feature["name"] = column_label(feature["name"], stack)
            for chart in explained["plots"]:
                chart["title"] = column_label(chart["title"], stack)
            found[name] = explained
    return found


def explain_fit(result: Result, job: Job, most_rows: int) -> dict[str, Any]:
    """`features` holds each column's share of mean |SHAP|, and the `drop` in score when it is shuffled."""
    member, finished = result.plan.members[job.member], result.members[job.member]
    model, problem = result.model(job.member, job.fold), member.problem
    chosen = sampled(np.arange(len(job.split.valid)), most_rows)
    rows = job.split.valid[chosen]
    frame = result.matrix_rows(job, len(job.split.train) + chosen)
    start = result.study.catalog[job.training.start][rows] if job.training.start else None
    x = model.encode(frame, start)

    positions = np.searchsorted(problem.train, rows)
    truth, metric = problem.truth.take(positions), problem.task.metric
    others = np.setdiff1d(np.flatnonzero(finished.covered), positions)
    rule = metric.fit_rule(problem.truth.take(others), finished.oof[others]) if len(others) else None

    def merit(matrix: Matrix) -> float:
        return direction(metric) * float(metric.score(truth, metric.decide(problem.task, model.predict(matrix), rule)))

    table = pd.DataFrame({"name": model.columns, "shap": _shap_shares(model, x)})
    table["own"] = table["name"].map(finished.meta["importance"])
    table = table.sort_values(["shap", "own"], ascending=False, kind="stable")
    if table["shap"].isna().all() and len(table) > _MOST_PERMUTED:
        table = table.loc[_by_influence(model, x, table.index[:_MOST_SCREENED])]
    table = table.head(_MOST_PERMUTED)
    intact, random = merit(x), np.random.default_rng(0)
    table["drop"] = [
        intact - np.mean([merit(_shuffled(x, column, random)) for _ in range(_SHUFFLES)]) for column in table.index
    ]
    table = table.sort_values(["shap", "drop"], ascending=False, kind="stable")
    varied = [name for name in table["name"] if frame[name].nunique() > 1]
    return {
        "fold": job.fold,
        "rows": len(rows),
        "columns": len(model.columns),
        "features": table[["name", "shap", "drop"]].to_dict("records"),
        "plots": [_dependence(model, problem.task, frame, x, name) for name in varied[:3]],
    }


def _shap_shares(model: FoldModel, x: Matrix) -> Array:
    some = Matrix(x.values[sampled(np.arange(len(x.values)), _FEW_ROWS)], x.levels)
    total = np.zeros(len(x.levels))
    for head, kind in zip(model.heads, head_kinds(model.model, model.context.kind), strict=True):
        context = replace(model.context, kind=kind if head.classes is None else Multiclass(len(head.classes)))
        if head.fitted is not None and (values := model.model.contributions(head.fitted, some, context)) is not None:
            total += np.abs(values).mean(axis=0).sum(axis=1)
    return total / (total.sum() or np.nan)


def _by_influence(model: FoldModel, x: Matrix, columns: pd.Index) -> pd.Index:
    """Where there is no SHAP: these columns in order of how far one shuffle moves a few rows' predictions."""
    some, random = x.take(sampled(np.arange(len(x.values)), _FEW_ROWS)), np.random.default_rng(0)
    intact = model.predict(some)
    moves = [np.abs(model.predict(_shuffled(some, column, random)) - intact).mean() for column in columns]
    return columns[np.argsort(moves)[::-1]]


def _shuffled(x: Matrix, column: int, random: np.random.Generator) -> Matrix:
    return _with_column(x, column, random.permutation(x.values[:, column]))


def _with_column(x: Matrix, column: int, values: Array) -> Matrix:
    changed = x.values.copy()
    changed[:, column] = values
    return replace(x, values=changed)


def _dependence(model: FoldModel, task: Task, frame: pd.DataFrame, x: Matrix, name: str) -> Plot:
    """The mean prediction when every row is given the same value, for values that the rows hold."""
    known, column = frame[name].dropna(), model.columns.index(name)
    if isinstance(known.dtype, pd.CategoricalDtype):
        grid = known.drop_duplicates()
        grid = grid[grid.isin(known.value_counts().index[:8])]
    else:
        known = known[np.isfinite(x.values[known.index, column])].sort_values()
        spread = known.iloc[(np.linspace(0.02, 0.98, _GRID) * len(known)).astype(int)]
        grid = (known if known.nunique() <= _GRID else spread).drop_duplicates()
    predicted = np.array([model.predict(_with_column(x, column, x.values[row, column])) for row in grid.index])
    outputs, label = task.output_names(), "mean chance" if task.kind.probabilistic else "mean prediction"
    if task.kind.name == "survival":
        predicted, outputs, label = np.expm1(predicted[:, :, :1]), ("",), "predicted median time"
    means = predicted.mean(axis=1)
    is_number, is_date = grid.dtype.kind == "f", grid.dtype.kind == "M"
    at, levels = (grid, []) if is_number else (np.arange(len(grid)), (grid.dt.date if is_date else grid).astype(str))
    moved = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_LINES])
    style: Any = "joined" if is_number or is_date else "dots"
    lines = [
        series(outputs[output] if len(outputs) > 1 else "", at, means[:, output], style, colour)
        for colour, output in enumerate(moved)
    ]
    return plot(name, "", label, lines, levels=list(levels))
