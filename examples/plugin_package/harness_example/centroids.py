"""A model family."""

import numpy as np
from pydantic import PositiveInt

from harness import Array, Context, Matrix, Model, Rows, State


class Centroids(Model):
    """Clusters the rows, and predicts each cluster's weighted mean label."""

    kinds = ("binary", "regression")
    clusters: PositiveInt = 20

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> State:
        # Imported here, so that a cached run never loads it.
        from sklearn.cluster import KMeans

        known = np.ma.masked_invalid(train.x.values)
        fitted = {"mean": known.mean(axis=0).filled(0), "spread": known.std(axis=0).filled(0) + 1e-6}
        search = KMeans(min(self.clusters, len(train.y)), n_init=1, random_state=context.seed)
        cluster = search.fit_predict(_scaled(train.x, fitted))
        # One average row joins each cluster, which keeps the small ones modest.
        overall = np.average(train.y[:, 0], weights=train.weights)
        total, weight = (np.bincount(cluster, train.weights * each, search.n_clusters) for each in (train.y[:, 0], 1))
        return fitted | {"centres": search.cluster_centers_, "values": (total + overall) / (weight + 1)}

    def predict(self, fitted: State, x: Matrix, context: Context) -> Array:
        from sklearn.metrics import pairwise_distances_argmin

        return fitted["values"][pairwise_distances_argmin(_scaled(x, fitted), fitted["centres"]), None]


def _scaled(x: Matrix, fitted: State) -> Array:
    """Missing values and unseen categories arrive as NaN, and become the mean."""
    return np.nan_to_num((x.values - fitted["mean"]) / fitted["spread"])
