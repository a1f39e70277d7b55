"""How predictions stand to outcomes, in the charts that suit each kind of task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from harness.contracts.metric import Truth
from harness.contracts.plugin import Array
from harness.report.formats import score
from harness.report.plots import Plot, plot, series
from harness.report.workings import sampled

_MOST_CELLS = 200_000
_MOST_LINES = 5
_MOST_CLASSES = 12


def calibration(truth: Truth, oof: Array, rows: Array, test: Array) -> dict[str, Any]:
    """`plots` and, for classes, a `confusion` table, from a bounded sample of these rows."""
    kind = truth.task.kind
    most = max(_MOST_CELLS // kind.outputs, 2000)
    rows, test = sampled(rows, most), test[sampled(np.arange(len(test)), most)]
    weights = np.ones(len(rows)) if truth.weights is None else truth.weights[rows]
    rows, weights = rows[weights > 0], weights[weights > 0]
    truth, oof = truth.take(rows), oof[rows]
    plots = _BY_KIND[kind.name](truth, oof, weights)
    if len(test):
        label, typical = _typical(truth)
        spreads = _histograms({"OOF": typical(oof), "test": typical(test)})
        plots.append(plot("OOF against test predictions", label, "share of rows", spreads))
    return {"plots": plots, "confusion": _confusion(truth, oof, weights) if kind.name == "multiclass" else None}


def binned_means(predicted: Array, actual: Array, weights: Array) -> tuple[Array, Array]:
    """Weighted means of both, in bins of the prediction that hold about as many rows each. Ties share a bin."""
    count = int(np.clip(len(predicted) // 60, 3, 20))
    bins = np.searchsorted(np.unique(np.quantile(predicted, np.arange(1, count) / count)), predicted)
    total = np.bincount(bins, weights)
    x, y = (np.bincount(bins, weights * each)[total > 0] / total[total > 0] for each in (predicted, actual))
    return x, y


def kaplan_meier(time: Array, observed: Array, weights: Array, at: Array) -> Array:
    """The share that outlasts each time of `at`."""
    times, position = np.unique(time, return_inverse=True)
    at_risk = np.bincount(position, weights)[::-1].cumsum()[::-1]
    lasting = np.cumprod(1 - np.bincount(position, weights * observed) / at_risk)
    return np.asarray(np.append(1.0, lasting)[np.searchsorted(times, at, side="right")])


def _binary(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    chance, y = oof[:, 0], truth.y[:, 0]
    by_class = _histograms({name: chance[y == value] for value, name in enumerate(truth.task.classes)})
    return [
        _reliability("Reliability", "predicted chance", "observed rate", chance, y, weights),
        plot("Predictions by true class", "predicted chance", "share of the class", by_class),
    ]


def _multiclass(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    right = oof.argmax(axis=1) == truth.y[:, 0]
    return [
        _reliability("The likeliest class", "predicted chance", "share right", oof.max(axis=1), right, weights),
        _by_class("class", truth.task.classes, oof, truth.task.kind.indicators(truth.y), weights),
    ]


def _multilabel(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    cells = oof.ravel(), truth.y.ravel(), np.repeat(weights, oof.shape[1])
    return [
        _reliability("All labels together", "predicted chance", "observed rate", *cells),
        _by_class("label", truth.task.targets, oof, truth.y, weights),
    ]


def _regression(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    plots = []
    for output, target in enumerate(truth.task.targets[:3]):
        predicted, actual = oof[:, output], truth.y[:, output]
        some = sampled(np.arange(len(actual)), 300)
        lines = [
            series("rows", predicted[some], actual[some], "dots", 5),
            series("mean by bin", *binned_means(predicted, actual, weights)),
        ]
        errors = _histograms({"": actual - predicted})
        plots += [
            plot(f"{target}: actual against predicted", "predicted", "actual", lines, diagonal=True),
            plot(f"{target}: residuals", "actual minus predicted", "share of rows", errors),
        ]
    return plots


def _quantile(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    levels, below = truth.task.kind.quantiles, truth.y <= oof
    shares, middle = np.average(below, axis=0, weights=weights), oof[:, len(levels) // 2]
    note = ""
    if len(levels) > 1:
        covered = np.average((oof[:, 0] <= truth.y[:, 0]) & below[:, -1], weights=weights)
        width = np.average(oof[:, -1] - oof[:, 0], weights=weights)
        note = f"The {levels[-1] - levels[0]:.0%} band holds {covered:.1%} of outcomes, and is {score(width)} wide."
    shown = np.unique(np.linspace(0, len(levels) - 1, _MOST_LINES).round().astype(int))
    lines = [
        series(truth.task.output_names()[output], *binned_means(middle, below[:, output], weights), colour=colour)
        for colour, output in enumerate(shown)
    ]
    lines += [
        series("", [x for x, _ in line["points"]], [levels[output]] * len(line["points"]), "dashed", line["colour"])
        for output, line in zip(shown, list(lines), strict=True)
    ]
    return [
        plot("Coverage", "quantile", "share at or below", [series("", levels, shares)], diagonal=True, note=note),
        plot("Coverage by size of prediction", _typical(truth)[0], "share at or below", lines),
    ]


def _survival(truth: Truth, oof: Array, weights: Array) -> list[Plot]:
    from scipy.special import ndtr

    time, observed = truth.y.T
    thirds, lines = np.array_split(np.argsort(oof[:, 0]), 3), []
    for colour, (name, rows) in enumerate(zip(("shortest third", "middle", "longest"), thirds, strict=True)):
        if len(rows):
            at = np.linspace(0, np.quantile(time[rows], 0.98), 40)
            predicted = np.average(ndtr((oof[rows, :1] - np.log1p(at)) / oof[rows, 1:]), 0, weights[rows])
            actual = kaplan_meier(time[rows], observed[rows], weights[rows], at)
            lines += [series(name, at, actual, "line", colour), series("", at, predicted, "dashed", colour)]
    note = f"Solid: Kaplan-Meier. Dashed: predicted. {1 - observed.mean():.1%} of rows are censored."
    return [plot("Survival by predicted time", truth.task.targets[0], "share still lasting", lines, note=note)]


_BY_KIND = {
    "binary": _binary,
    "multiclass": _multiclass,
    "multilabel": _multilabel,
    "regression": _regression,
    "quantile": _quantile,
    "survival": _survival,
}


def _typical(truth: Truth) -> tuple[str, Callable[[Array], Array]]:
    """One number for each row's prediction, and its name."""
    kind = truth.task.kind
    if kind.name == "survival":
        return "predicted median time", lambda predicted: np.expm1(predicted[:, 0])
    if kind.probabilistic:
        return "highest chance" if kind.outputs > 1 else "predicted chance", lambda predicted: predicted.max(axis=1)
    output = len(kind.quantiles) // 2
    return f"predicted {truth.task.output_names()[output]}", lambda predicted: predicted[:, output]


def _reliability(title: str, x: str, y: str, chance: Array, happened: Array, weights: Array) -> Plot:
    predicted, actual = np.average(chance, weights=weights), np.average(happened, weights=weights)
    note = f"Predicted {predicted:.2%} on average; observed {actual:.2%}."
    return plot(title, x, y, [series("", *binned_means(chance, happened, weights))], diagonal=True, note=note)


def _by_class(noun: str, names: tuple[str, ...], oof: Array, happened: Array, weights: Array) -> Plot:
    commonest = np.sort(np.argsort(-happened.sum(axis=0), kind="stable")[:_MOST_LINES])
    lines = [
        series(names[output], *binned_means(oof[:, output], happened[:, output], weights), colour=colour)
        for colour, output in enumerate(commonest)
    ]
    note = f"The {_MOST_LINES} commonest of {len(names)}." if len(names) > _MOST_LINES else ""
    return plot(f"Reliability by {noun}", "predicted chance", "observed rate", lines, diagonal=True, note=note)


def _histograms(groups: dict[str, Array]) -> list[dict[str, Any]]:
    """Outlines over shared bins. The outermost 0.2% on each side count in the end bins."""
    pooled = np.concatenate(list(groups.values()))
    low, high = np.quantile(pooled, [0.002, 0.998])
    edges = np.linspace(low, high, int(np.clip(np.sqrt(len(pooled)) / 2, 8, 40)) + 1)
    outlines = []
    for colour, (name, values) in enumerate(groups.items()):
        shares = np.histogram(np.clip(values, low, high), edges)[0] / max(len(values), 1)
        outlines.append(series(name, np.repeat(edges, 2), np.pad(np.repeat(shares, 2), 1), "area", colour))
    return outlines


def _confusion(truth: Truth, oof: Array, weights: Array) -> dict[str, Any]:
    """For the commonest classes, the share of each one's rows that goes to each likeliest class."""
    actual = pd.Series(truth.y[:, 0].astype(int))
    counts = actual.value_counts().head(_MOST_CLASSES).sort_index()
    table = pd.crosstab(actual, oof.argmax(axis=1), weights, aggfunc="sum", normalize="index")
    return {
        "classes": [truth.task.classes[each] for each in counts.index],
        "shares": table.reindex(index=counts.index, columns=counts.index, fill_value=0.0).to_numpy().tolist(),
    }
