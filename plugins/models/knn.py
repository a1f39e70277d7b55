"""k nearest neighbours."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from harness import Array, Context, Matrix, Rows
from harness_plugins.models.scikit import Scikit, one_thread, scaled_columns

_CHUNK_ROWS = 4096


class NearestNeighbours(Scikit):
    """The weighted mean, median or quantiles of the nearest rows' labels, by distance in standardised columns."""

    kinds = ("binary", "multiclass", "multilabel", "regression", "quantile")
    multi_output = True

    n_neighbors: PositiveInt = 30
    weights: Literal["uniform", "distance"] = "distance"
    max_levels: PositiveInt = 32
    """The most one-hot columns for a category. Its rarest levels share the last."""
    max_rows: PositiveInt = 50_000
    """Larger training sets are sampled down to this, since every prediction visits every row kept."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Any:
        if len(train.y) > self.max_rows:
            train = train.take(np.random.default_rng(context.seed).permutation(len(train.y))[: self.max_rows])
        columns = scaled_columns(train.x, sparse=False, max_levels=self.max_levels)
        values = columns.fit_transform(train.x.values).astype(np.float32)
        labels = context.kind.indicators(train.y) if context.kind.probabilistic else train.y
        return {"columns": columns, "values": values, "labels": labels, "weights": train.weights}

    def predict(self, fitted: Any, x: Matrix, context: Context) -> Array:
        from sklearn.neighbors import NearestNeighbors

        count = min(self.n_neighbors, len(fitted["values"]))
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(fitted["values"])
        parts = []
        with one_thread():
            for first in range(0, len(x.values), _CHUNK_ROWS):
                values = fitted["columns"].transform(x.values[first : first + _CHUNK_ROWS]).astype(np.float32)
                distances, neighbours = search.kneighbors(values)
                parts.append(self._vote(fitted, distances, neighbours, context))
        predicted = np.concatenate(parts)
        if not context.kind.probabilistic:
            return predicted
        # The prior votes as one more neighbour, so that no class gets a chance of exactly 0.
        return np.asarray((count * predicted + np.average(fitted["labels"], 0, fitted["weights"])) / (count + 1))

    def _vote(self, fitted: Any, distances: Array, neighbours: Array, context: Context) -> Array:
        labels, votes = fitted["labels"][neighbours], fitted["weights"][neighbours]
        if self.weights == "distance":
            # Softened, or a duplicate row would outvote all the others.
            votes = votes / (distances + 0.1 * distances[:, -1:] + 1e-9)
        votes = np.broadcast_to(votes[:, :, None], labels.shape)
        if context.kind.loss in ("log", "squared"):
            return np.asarray(np.average(labels, 1, votes))
        levels = context.kind.quantiles or (0.5,)
        return np.hstack(list(np.quantile(labels, levels, axis=1, weights=votes, method="inverted_cdf")))
