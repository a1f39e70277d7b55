"""Correcting the bias that predictions keep within groups of rows."""

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat

from harness import Array, Kind, Overlay, State, Survival, Task, Truth, Typed
from harness_plugins.blenders.likelihood import likelihood, link, unlink
from harness_plugins.metrics.weighted import row_weights


class Group(Typed):
    """Rows that agree in `columns`. `alpha` is how many rows' worth of the overall mean each such cell starts with."""

    columns: list[str] = Field(min_length=1)
    alpha: PositiveFloat = 100.0
    weight: PositiveFloat = 1.0


class Residual(Overlay):
    """Adds strength * sum(weight * bias) to logits, logs or values. A cell that was never seen has no bias.

    For classes, a cell's bias is its smoothed observed rate less its smoothed predicted rate, both as logits. For
    numbers it is its smoothed mean error less the overall one. The strength is chosen on biases from other folds.
    It is never negative: other folds' models saw the scored fold's labels, and a negative one would read them back.
    """

    groups: list[Group] = Field(min_length=1)
    strengths: list[NonNegativeFloat] = Field(default=[0, 0.1, 0.25, 0.5, 0.75, 1], min_length=1)

    def inputs(self) -> list[str]:
        return list(dict.fromkeys(column for group in self.groups for column in group.columns))

    def fit(self, predicted: Array, frame: pd.DataFrame, truth: Truth, folds: Array) -> State:
        kind = truth.task.kind
        linked = link(kind, predicted)
        weights = row_weights(truth) / row_weights(truth).mean()
        amounts = np.vstack([weights, _evidence(kind, truth.y, predicted, linked).T * weights])
        fold, fold_names = pd.factorize(folds)
        levels = {column: _factorize(frame[column]) for column in self.inputs()}

        shift, tables = np.zeros(predicted.shape), []
        for group in self.groups:
            cell, keys = _cells([levels[column] for column in group.columns])
            slot, slots = fold * len(keys) + cell, len(fold_names) * len(keys)
            sums = np.stack([np.bincount(slot, amount, slots) for amount in amounts], axis=-1)
            sums = sums.reshape(len(fold_names), len(keys), -1)
            biases = np.stack([_bias(kind, others, group.alpha) for others in sums.sum(axis=0) - sums])
            shift += group.weight * biases.reshape(slots, -1)[slot]
            tables.append({"cells": keys, "biases": biases.mean(axis=0)})

        loss = truth.task.metric.search_loss(truth)
        strengths = sorted(self.strengths)
        losses = [loss(unlink(kind, linked + strength * shift) if strength else predicted) for strength in strengths]
        return {"strength": strengths[np.argmin(losses)], "tables": tables}

    def apply(self, predicted: Array, frame: pd.DataFrame, state: State, task: Task) -> Array:
        if not state["strength"]:
            return predicted
        linked = np.array(link(task.kind, predicted))
        for group, table in zip(self.groups, state["tables"], strict=True):
            cell, keys = _cells([_factorize(frame[column]) for column in group.columns])
            known = pd.MultiIndex.from_frame(table["cells"]).get_indexer(pd.MultiIndex.from_frame(keys))
            biases = np.where(known[:, None] >= 0, table["biases"][known], 0)
            linked += state["strength"] * group.weight * biases[cell]
        return unlink(task.kind, linked)

    def describe(self, state: State) -> str:
        return f"strength {state['strength']:g}"


def _evidence(kind: Kind, y: Array, predicted: Array, linked: Array) -> Array:
    """The columns whose sums over a cell give its bias."""
    if kind.probabilistic:
        return np.hstack([kind.indicators(y), predicted])
    if isinstance(kind, Survival):  # The expected error, given that a censored time lies beyond its bound.
        slopes = likelihood(kind, y, np.ones(2))(linked)[1]
        return np.column_stack([-slopes[:, 0] * predicted[:, 1] ** 2, np.zeros(len(y))])
    return np.asarray(kind.to_training(y) - linked)


def _bias(kind: Kind, sums: Array, alpha: float) -> Array:
    """Each cell's bias, from its weight and its sums of evidence."""
    weight, evidence = sums[:, :1], sums[:, 1:]
    overall = evidence.sum(axis=0) / (weight.sum() or 1)
    smoothed = (evidence + alpha * overall) / (weight + alpha)
    bias = np.subtract(*map(kind.link, np.hsplit(smoothed, 2))) if kind.probabilistic else smoothed - overall
    return np.where(weight > 1e-9, bias, 0)


def _factorize(column: pd.Series) -> tuple[Array, Array]:
    """Each row's code, and each code's text, by which a level is recognised in another file."""
    codes, values = pd.factorize(column.astype(float) if column.dtype.kind in "iub" else column)
    names = np.array([*(f"={value}" for value in values), "missing"], dtype=object)
    return np.where(codes < 0, len(values), codes), names


def _cells(columns: list[tuple[Array, Array]]) -> tuple[Array, pd.DataFrame]:
    """Each row's cell, and each cell's levels."""
    cell = np.zeros(len(columns[0][0]), np.int64)
    for codes, names in columns:
        cell, seen = pd.factorize(cell * len(names) + codes)
    example = np.empty(len(seen), np.intp)
    example[cell] = np.arange(len(cell))
    return cell, pd.DataFrame({str(place): names[codes[example]] for place, (codes, names) in enumerate(columns)})
