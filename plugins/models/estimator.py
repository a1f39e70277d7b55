"""Any scikit-learn estimator as a model family."""

import inspect
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from harness import Array, Context, HarnessError, Matrix, Rows, suggest
from harness_plugins.models.scikit import Scikit, one_thread, outputs_of, scaled_columns


class Estimator(Scikit):
    """A classifier with `predict_proba`, or a regressor. A `random_state` left at None gets the member's seed."""

    kinds = ("binary", "multiclass", "multilabel", "regression")

    estimator: Any
    """A class's dotted path, such as `sklearn.svm.SVR`, or an estimator object."""
    params: dict[str, Any] = {}
    inputs: Literal["scaled", "raw"] = "scaled"
    """Standardised numbers and one-hot categories with nothing missing, or numbers and codes with NaN."""
    max_levels: PositiveInt = 32
    """The most one-hot columns for a category. Its rarest levels share the last."""
    resample: bool = False
    """Stand in for sample weights by drawing rows in proportion to them."""

    def imports(self) -> list[str]:
        return [self.estimator] if isinstance(self.estimator, str) else []

    def check(self) -> None:
        self._build()

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Any:
        from sklearn.base import is_classifier

        estimator, rng = self._build(), np.random.default_rng(context.seed)
        name = type(estimator).__name__
        if context.kind.probabilistic and not hasattr(estimator, "predict_proba"):
            raise HarnessError(
                f"{name} has no predict_proba, which a {context.kind.name} task needs. Choose a classifier that has."
            )
        if not context.kind.probabilistic and is_classifier(estimator):
            raise HarnessError(f"{name} is a classifier, and the task is regression. Choose a regressor.")
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, context.seed))

        weighting = {}
        if np.ptp(train.weights):
            if self.resample:
                train = train.take(_resampled(train, context, rng))
            else:
                weighting = {_weight_argument(estimator): train.weights}
        columns = scaled_columns(train.x, sparse=False, max_levels=self.max_levels) if self.inputs == "scaled" else None
        values = columns.fit_transform(train.x.values) if columns else train.x.values
        try:
            with one_thread():
                estimator.fit(values, train.y[:, 0].astype(int if context.kind.probabilistic else float), **weighting)
        except ValueError as error:
            raise HarnessError(f"{name} could not fit: {str(error).strip().splitlines()[0]}") from error
        return {"columns": columns, "estimator": estimator}

    def predict(self, fitted: Any, x: Matrix, context: Context) -> Array:
        values = fitted["columns"].transform(x.values) if fitted["columns"] else x.values
        with one_thread():
            return outputs_of(fitted["estimator"], values, context.kind)

    def trusted_packages(self) -> Collection[str]:
        """Naming an estimator already runs its package's code."""
        path = self.estimator if isinstance(self.estimator, str) else type(self.estimator).__module__
        return {*super().trusted_packages(), path.partition(".")[0]}

    def _build(self) -> Any:
        from sklearn.base import clone

        given = _class_at(self.estimator) if isinstance(self.estimator, str) else self.estimator
        if not (hasattr(given, "get_params") and hasattr(given, "fit")):
            raise HarnessError(f"{self.estimator!r} is not a scikit-learn estimator: it needs fit and get_params.")
        is_class = isinstance(given, type)
        name = given.__name__ if is_class else type(given).__name__
        accepted = inspect.signature(given).parameters if is_class else given.get_params()
        takes_any = is_class and any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        for key in self.params:
            if key not in accepted and not takes_any:
                raise HarnessError(f"{name} has no parameter '{key}'. {suggest(key, accepted)}")
        try:
            return clone(given(**self.params) if is_class else clone(given).set_params(**self.params))
        except TypeError as error:
            raise HarnessError(f"{name} could not be built from model.params: {error}") from error


def _class_at(path: str) -> Any:
    try:
        return resolve_name(path)
    except (AttributeError, ImportError, ValueError) as error:
        from sklearn.utils import all_estimators

        known = {name: f"{each.__module__.partition('._')[0]}.{name}" for name, each in all_estimators()}
        raise HarnessError(f"The estimator '{path}' cannot be imported. {suggest(path, known.values())}") from error


def _weight_argument(estimator: Any) -> str:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise HarnessError(
            f"{type(estimator).__name__} takes no sample weights, and this member's rows have unequal ones. "
            "Give the model `resample: true` to draw rows in proportion to their weights, or make the weights equal."
        )
    return "sample_weight"


def _resampled(train: Rows, context: Context, rng: np.random.Generator) -> Array:
    """Each row as often as its share of the weight, rounded at random. No class is lost."""
    counts = (train.weights / train.weights.mean() + rng.random(len(train.y))).astype(int)
    if context.kind.probabilistic:
        firsts = np.unique(train.y[:, 0], return_index=True)[1]
        counts[firsts] = counts[firsts].clip(1)
    return np.repeat(np.arange(len(counts)), counts)
