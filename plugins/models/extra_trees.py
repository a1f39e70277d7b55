"""Extremely randomised trees."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from harness import Array, Context, Matrix, Rows
from harness_plugins.models.scikit import Scikit, outputs_of


class ExtraTrees(Scikit):
    """scikit-learn's forest, on category codes as numbers. For absolute loss it takes the trees' median."""

    kinds = ("binary", "multiclass", "multilabel", "regression")

    n_estimators: PositiveInt = 200
    max_depth: PositiveInt | None = None
    max_leaf_nodes: Annotated[int, Field(ge=2)] | None = None
    min_samples_leaf: PositiveInt = 3
    max_features: Annotated[float, Field(gt=0, le=1)] = 0.5

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        family = ExtraTreesClassifier if context.kind.probabilistic else ExtraTreesRegressor
        forest = family(**self.model_dump(), random_state=context.seed, n_jobs=context.threads)
        forest.fit(np.asfortranarray(train.x.values), train.y[:, 0], train.weights)
        # Threads would add the trees' predictions in an order that changes from run to run.
        forest.n_jobs = 1
        return {"forest": forest, "prior": np.average(context.kind.indicators(train.y), 0, train.weights)}

    def predict(self, fitted: Any, x: Matrix, context: Context) -> Array:
        forest, kind = fitted["forest"], context.kind
        if kind.loss == "absolute":
            return np.asarray(np.median([tree.predict(x.values) for tree in forest], axis=0)[:, None])
        predicted = outputs_of(forest, x.values, kind)
        if not kind.probabilistic:
            return predicted
        # The prior votes as one more tree, so that no class gets a chance of exactly 0.
        return np.asarray((self.n_estimators * predicted + fitted["prior"]) / (self.n_estimators + 1))

    def importance(self, fitted: Any) -> Array:
        return np.asarray(fitted["forest"].feature_importances_).clip(0)
