"""Logistic and ridge regression."""

import warnings
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from harness import Array, Context, HarnessError, Matrix, Rows
from harness_plugins.models.scikit import Scikit, one_thread, outputs_of, scaled_columns

MAX_WIDTH = 200_000
_REWEIGHTINGS = 20


class Linear(Scikit):
    """A linear model with an L2 penalty, on standardised numbers and sparse one-hot categories."""

    kinds = ("binary", "multiclass", "multilabel", "regression", "quantile")

    C: PositiveFloat = 1
    """For classes: the inverse of the penalty's strength."""
    alpha: PositiveFloat = 1
    """For values: the penalty's strength."""
    max_iter: PositiveInt = 300
    max_levels: PositiveInt | None = None
    """The most one-hot columns for a category. Its rarest levels share the last."""
    clip: PositiveFloat | None = None
    """Hold numbers within this many standard deviations of their mean, so that no outlier is extrapolated."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Any:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        width = sum(min(levels, self.max_levels or levels) or 1 for levels in train.x.levels)
        if width > MAX_WIDTH:
            raise HarnessError(
                f"One-hot encoding would give the linear model {width:,} columns, and the limit is {MAX_WIDTH:,}. "
                "Give the model `max_levels`, or drop the categories with the most levels."
            )
        columns = scaled_columns(train.x, sparse=width > 2 * len(train.x.levels), max_levels=self.max_levels)
        bounds = self._bounds(train.x)
        with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "Unknown solver options: iprint")  # scikit-learn 1.6 on a newer SciPy.
            values = columns.fit_transform(train.x.values.clip(*bounds))
            if context.kind.probabilistic:
                linear = LogisticRegression(C=self.C, max_iter=self.max_iter).fit(values, train.y[:, 0], train.weights)
            else:
                linear = self._ridge(values, train, context)
        return {"bounds": bounds, "columns": columns, "linear": linear}

    def predict(self, fitted: Any, x: Matrix, context: Context) -> Array:
        with one_thread():
            values = fitted["columns"].transform(x.values.clip(*fitted["bounds"]))
            return outputs_of(fitted["linear"], values, context.kind)

    def _bounds(self, x: Matrix) -> Array:
        """Each column's least and greatest value, in float64."""
        bounds = np.tile([[-np.inf], [np.inf]], len(x.levels))
        if self.clip:
            numbers = (np.array(x.levels) == 0) & ~np.isnan(x.values).all(axis=0)
            values = x.values[:, numbers].astype(np.float64)
            bounds[:, numbers] = np.nanmean(values, axis=0) + np.outer(
                [-self.clip, self.clip], np.nanstd(values, axis=0)
            )
        return bounds

    def _ridge(self, values: Any, train: Rows, context: Context) -> Any:
        """Absolute and pinball losses are reached by reweighting squares, far faster than a linear programme."""
        from sklearn.linear_model import Ridge

        y, level = train.y[:, 0], (context.kind.quantiles or (0.5,))[0]
        ridge = Ridge(self.alpha).fit(values, y, train.weights)
        for _ in range(0 if context.kind.loss == "squared" else _REWEIGHTINGS):
            errors = y - ridge.predict(values)
            if not (typical := np.abs(errors).mean()):
                break
            pull = np.where(errors > 0, level, 1 - level) / np.maximum(np.abs(errors) / typical, 0.02)
            ridge.fit(values, y, train.weights * pull)
        return ridge
