"""Metrics of predicted labels. All but accuracy tune the step from chances to labels."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from harness import Array, Binary, Multiclass, State, Task, Truth
from harness_plugins.metrics.errors import Rmse
from harness_plugins.metrics.probabilities import LogLoss
from harness_plugins.metrics.rules import class_offsets, confusion, cut_points
from harness_plugins.metrics.weighted import RowMean, Scorer, WeightedMetric, mean_of_defined, row_weights


def smooth_loss(truth: Truth) -> Callable[[Array], float]:
    """The training loss. A count of right labels moves in steps, and a search on it fits noise."""
    metric = LogLoss() if truth.task.kind.probabilistic else Rmse()
    return lambda predicted: metric.score(truth, predicted)


def class_count(task: Task) -> int:
    """How many classes one column of labels can hold."""
    if isinstance(task.kind, Binary):
        return 2
    return task.kind.outputs if isinstance(task.kind, Multiclass) else len(task.classes)


def likeliest(task: Task, predicted: Array) -> Array:
    if isinstance(task.kind, Multiclass):
        return np.asarray(predicted.argmax(axis=1, keepdims=True))
    return (predicted > 0.5).astype(np.intp)


class Accuracy(RowMean):
    """The share of rows that are right, in every label if there are several."""

    kinds = ("binary", "multiclass", "multilabel")
    greater_is_better = True
    submits = "label"

    def decide(self, task: Task, predicted: Array, rule: State) -> Array:
        return likeliest(task, predicted)

    def values(self, truth: Truth, decided: Array) -> Array:
        return np.asarray((decided == truth.y).all(axis=1, keepdims=True), dtype=np.float64)

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        return smooth_loss(truth)


class ConfusionMetric(WeightedMetric):
    """A function of the confusion matrix, averaged over labels. Its rule is a threshold a label, or class offsets."""

    kinds = ("binary", "multiclass", "multilabel")
    greater_is_better = True
    submits = "label"

    tuned: bool = True
    """With false, the likeliest label is taken as it is."""

    @abstractmethod
    def merit(self, tables: Array, task: Task) -> Array:
        """The scores of confusion matrices shaped (..., true, said)."""

    def scorer(self, truth: Truth, decided: Array) -> Scorer:
        columns = list(zip(truth.y.T.astype(np.intp), decided.T.astype(np.intp), strict=True))
        classes = class_count(truth.task)
        return lambda weights: mean_of_defined(
            float(self.merit(confusion(true, said, weights, classes), truth.task)) for true, said in columns
        )

    def fit_rule(self, truth: Truth, predicted: Array) -> State:
        return self.tune(truth, predicted) if self.tuned else None

    def tune(self, truth: Truth, predicted: Array) -> State:
        linked, true = truth.task.kind.link(predicted), truth.y.astype(np.intp)
        if isinstance(truth.task.kind, Multiclass):
            return class_offsets(linked, true[:, 0], row_weights(truth), lambda tables: self.merit(tables, truth.task))
        return np.concatenate([self.cuts(truth, *column) for column in zip(linked.T, true.T, strict=True)])

    def cuts(self, truth: Truth, scores: Array, true: Array) -> Array:
        task = truth.task
        return cut_points(scores, true, row_weights(truth), class_count(task), lambda tables: self.merit(tables, task))

    def decide(self, task: Task, predicted: Array, rule: State) -> Array:
        if rule is None:
            return likeliest(task, predicted)
        linked = task.kind.link(predicted)
        if isinstance(task.kind, Multiclass):
            return np.asarray((linked + rule).argmax(axis=1, keepdims=True))
        return np.asarray(linked > rule, dtype=np.intp)

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        return smooth_loss(truth)


class F1(ConfusionMetric):
    """The positive class's F1; for multiclass, the mean over the classes that occur or are said."""

    def merit(self, tables: Array, task: Task) -> Array:
        right, true, said = margins(tables)
        scores = ratio(2 * right, true + said, 0)
        if isinstance(task.kind, Multiclass):
            return ratio(scores.sum(axis=-1), (true + said > 0).sum(axis=-1), np.nan)
        return scores[..., 1]


class BalancedAccuracy(ConfusionMetric):
    """The mean recall of the classes that occur."""

    def merit(self, tables: Array, task: Task) -> Array:
        right, true, _ = margins(tables)
        return ratio(ratio(right, true, 0).sum(axis=-1), (true > 0).sum(axis=-1), np.nan)


class Mcc(ConfusionMetric):
    """Matthews' correlation coefficient, 0 where one side is constant."""

    def merit(self, tables: Array, task: Task) -> Array:
        right, true, said = margins(tables)
        total = true.sum(axis=-1)
        covariance = right.sum(axis=-1) * total - (true * said).sum(axis=-1)
        spreads = [(side * (side.sum(axis=-1, keepdims=True) - side)).sum(axis=-1) for side in (true, said)]
        return ratio(covariance, np.sqrt(np.maximum(spreads[0] * spreads[1], 0)), 0)


def margins(tables: Array) -> tuple[Array, Array, Array]:
    """For each class, the weight that is right, that is truly of it, and that is said to be."""
    return np.diagonal(tables, axis1=-2, axis2=-1), tables.sum(axis=-1), tables.sum(axis=-2)


def ratio(above: Array, below: Array, otherwise: float) -> Array:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(above), float(otherwise)), where=below > 0))
