"""A baseline that looks a row's cohort up in a table."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from harness import Array, Context, HarnessError, Matrix, Model, Rows, State


class Cohort(Model):
    """The target's statistic among training rows with the same values in some columns. Row weights are ignored.

    `cohorts` lists sets of positions among the member's columns, finest first; by default all columns, then one
    fewer, and so on. A row takes the first cohort with `min_rows` rows or more, else the statistic of all rows.
    A missing value is in no cohort.

    The statistic is the mean, the class shares, or the quantile that the loss calls for. For survival it is the mean
    log(1 + time), censored or not, with one shift and one scale then fitted under censoring.
    """

    kinds = ("binary", "multiclass", "multilabel", "regression", "quantile", "survival")
    cohorts: list[list[NonNegativeInt]] | None = None
    min_rows: PositiveInt = 30
    classes: Literal["shares", "most_over_represented"] = "shares"
    """The latter puts all chance on the class whose share most exceeds its usual one, which suits macro F1."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> State:
        kind, width = context.kind, len(train.x.levels)
        cohorts = self.cohorts or [list(range(count)) for count in range(width, 0, -1)]
        if not all(columns and max(columns) < width for columns in cohorts):
            raise HarnessError(f"Each of model.cohorts must list positions among the columns, from 0 to {width - 1}.")
        values = kind.indicators(train.y)[:, : 1 if kind.name == "survival" else None]
        if kind.probabilistic and self.classes == "most_over_represented":
            values = values / values.mean(axis=0)
        level = {"pinball": next(iter(kind.quantiles), None), "absolute": 0.5}.get(kind.loss)
        fitted = {
            "overall": np.array([each.mean() if level is None else np.quantile(each, level) for each in values.T]),
            "tables": [
                {"columns": columns, **_cells(train.x.values[:, columns], values, level, self.min_rows)}
                for columns in cohorts
            ],
        }
        if kind.name == "survival":
            fitted["error"] = _censored_normal(values[:, 0] - _look_up(fitted, train.x)[:, 0], train.y[:, 1] == 0)
        return fitted

    def predict(self, fitted: State, x: Matrix, context: Context) -> Array:
        found = _look_up(fitted, x)
        if context.kind.name == "survival":
            shift, scale = fitted["error"]
            return np.column_stack([found + shift, np.full(len(found), scale)])
        if context.kind.probabilistic and self.classes == "most_over_represented":
            chosen = np.eye(found.shape[1])[found.argmax(axis=1)] if context.kind.name == "multiclass" else found > 1
            return np.asarray(chosen, dtype=np.float64)
        return found


def _cells(keys: Array, values: Array, level: float | None, min_rows: int) -> dict[str, Array]:
    groups = pd.DataFrame(values).groupby(list(keys.astype(np.float64).T))
    cells = (groups.mean() if level is None else groups.quantile(level))[groups.size() >= min_rows]
    return {"keys": cells.index.to_frame().to_numpy(np.float64), "values": cells.to_numpy(np.float64)}


def _look_up(fitted: State, x: Matrix) -> Array:
    found = np.tile(fitted["overall"], (len(x.values), 1))
    for table in reversed(fitted["tables"]):
        keys = pd.MultiIndex.from_arrays(x.values[:, table["columns"]].astype(np.float64).T)
        cell = pd.MultiIndex.from_arrays(table["keys"].T).get_indexer(keys)
        found[cell >= 0] = table["values"][cell[cell >= 0]]
    return found


def _censored_normal(errors: Array, censored: Array) -> list[float]:
    """The likeliest mean and standard deviation, where censored errors are lower bounds."""
    from scipy.optimize import minimize
    from scipy.special import log_ndtr

    exact, bounds = errors[~censored], errors[censored]

    def loss(parameters: Array) -> float:
        shift, scale = parameters
        density = (((exact - shift) / scale) ** 2 / 2 + np.log(scale)).sum()
        return float(density - log_ndtr((shift - bounds) / scale).sum()) / len(errors)

    return [float(value) for value in minimize(loss, [0, 1], bounds=[(-10, 10), (0.01, 10)], tol=1e-12).x]
