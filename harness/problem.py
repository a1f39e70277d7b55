"""A task bound to the data: its rows, labels and weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.dataset import Data
from harness.contracts.metric import Metric, Task, Truth
from harness.contracts.plugin import Array
from harness.errors import HarnessError, suggest
from harness.kinds import Binary, Kind, Multiclass, Multilabel, Quantile, Regression, Survival
from harness.metric_direction import check_direction
from harness.settings import TaskSettings
from harness.store.keys import digest
from harness.text import text_to_arrays

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Problem:
    """`train`, `extra` and `test` are positions in `Data.frame`. `y` and `weights` cover all train and extra rows."""

    task: Task
    y: Array
    weights: Array | None
    train: Array
    extra: Array
    test: Array
    train_ids: pd.Index
    test_ids: pd.Index

    @cached_property
    def truth(self) -> Truth:
        """The labels of the train rows, in the order of every OOF."""
        return Truth(self.task, self.y, self.weights).take(self.train)

    @cached_property
    def key(self) -> str:
        """Identifies the scored rows, their labels and the test rows."""
        ids = text_to_arrays(self.train_ids), text_to_arrays(self.test_ids)
        return digest(ids, self.truth.y, self.truth.weights, self.task.classes)


def make_problem(name: str, settings: TaskSettings, data: Data, where: str) -> Problem:
    targets = settings.target or data.targets
    if not targets:
        raise HarnessError(f"{where}.target must be set: the data names no target.")
    for target in targets:
        if target not in data.outcomes:
            raise HarnessError(
                f"{where}.target: '{target}' is not a train-only column. {suggest(target, data.outcomes)}"
            )
    kind_name = settings.kind or (data.kind if targets == data.targets else None)
    if kind_name is None:
        raise HarnessError(f"{where}.kind must be set, for the target {', '.join(targets)}.")
    metric = _metric(settings, kind_name, where)

    labelled = data.outcomes[list(targets)].notna().all(axis=1).to_numpy()
    rows = np.flatnonzero(labelled & _chosen(settings.rows, data, where))
    train = rows[rows < len(data.train_ids)]
    if len(train) < 2:
        raise HarnessError(
            f"{where}: only {len(train)} train rows have a target{' and pass `rows`' * bool(settings.rows)}."
        )
    y, classes = _labels(data.outcomes[list(targets)], kind_name, metric, train)
    kind = _kind(kind_name, y[train], classes, metric, settings, where)
    extra = rows[(rows >= len(data.train_ids)) & np.isfinite(y[rows]).all(axis=1)]
    if settings.max_rows and len(train) > settings.max_rows:
        order = np.lexsort((np.random.RandomState(0).rand(len(train)), kind.strata(y[train])))
        train = np.sort(train[order[np.linspace(0, len(train) - 1, settings.max_rows).astype(int)]])

    weights = _weights(settings.weight, data, train, where) if settings.weight else None
    test = np.arange(len(data.outcomes), len(data.frame))
    task = Task(name, targets, kind, metric, classes)
    train_ids = data.train_ids if len(train) == len(data.train_ids) else data.train_ids[train]
    problem = Problem(task, y, weights, train, extra, test, train_ids, data.test_ids)
    check_direction(problem.truth, where)
    return problem


def narrowed(problem: Problem, quantiles: tuple[float, ...], where: str) -> Problem:
    """The problem for a member that predicts only some of the task's quantiles."""
    kind = problem.task.kind
    if not set(quantiles) <= set(kind.quantiles):
        raise HarnessError(f"{where}.quantiles must be among the task's: {list(kind.quantiles)}.")
    kind = replace(kind, outputs=len(quantiles), quantiles=tuple(sorted(quantiles)))
    return replace(problem, task=replace(problem.task, kind=kind))


def labelled_column(data: Data, name: str, where: str) -> pd.Series:
    """A feature or an outcome, over the train and extra rows."""
    for table in (data.frame, data.outcomes):
        if name in table:
            return table[name].iloc[: len(data.outcomes)]
    raise HarnessError(f"{where}: there is no column '{name}'. {suggest(name, [*data.frame, *data.outcomes])}")


def _metric(settings: TaskSettings, kind_name: str, where: str) -> Metric:
    if settings.metric is None:
        cause = f"{where}.metric must be set, since no file states it."
    else:
        metric: Metric = registry.build(Metric, settings.metric, f"{where}.metric")
        if kind_name in metric.kinds:
            return metric
        cause = f"{where}.metric: {registry.name_of(metric)} cannot score a {kind_name} task."
    raise HarnessError(f"{cause} These fit a {kind_name} task: {', '.join(_fitting_metrics(kind_name))}.")


def _fitting_metrics(kind_name: str) -> list[str]:
    def fits(name: str) -> bool:
        try:
            return kind_name in registry.find(Metric, name, "metric").kinds
        except HarnessError:
            return False

    return list(filter(fits, registry.names(Metric)))


def _chosen(query: str | None, data: Data, where: str) -> Array:
    if query is None:
        return np.ones(len(data.outcomes), dtype=bool)
    table = pd.concat([data.frame.iloc[: len(data.outcomes)], data.outcomes], axis=1)
    try:
        return np.asarray(table.eval(query), dtype=bool)
    except Exception as error:
        raise HarnessError(f"{where}.rows: cannot evaluate {query!r}: {error}") from error


def _labels(targets: pd.DataFrame, kind_name: str, metric: Metric, train: Array) -> tuple[Array, tuple[str, ...]]:
    """Labels as floats, NaN where an extra row's class is not one of train's."""
    has_classes = kind_name in ("binary", "multiclass", "multilabel") or metric.submits == "label"
    columns = []
    classes: tuple[str, ...] = ()
    for name, column in targets.items():
        if has_classes:
            values = pd.Categorical(column)
            if kind_name != "multilabel":
                counts = np.bincount(values.codes[train], minlength=len(values.categories))
                values = values.set_categories(values.categories[counts > 0])
            levels = tuple(each if isinstance(each, str) else f"{each:.15g}" for each in values.categories)
            classes = max(classes, levels, key=len)
            columns.append(_positions(values, kind_name, levels))
            continue
        try:
            columns.append(column.astype(np.float64).to_numpy())
        except (ValueError, TypeError):
            raise HarnessError(f"The target '{name}' must hold numbers for a {kind_name} task, not text.") from None
    return np.column_stack(columns), classes


def _positions(values: pd.Categorical, kind_name: str, levels: tuple[str, ...]) -> Array:
    positions = np.where(values.codes < 0, np.nan, values.codes)
    # A label that every row has shows only its positive level.
    return positions + (kind_name == "multilabel" and levels == ("1",))


def _kind(name: str, y: Array, classes: tuple[str, ...], metric: Metric, settings: TaskSettings, where: str) -> Kind:
    def require(holds: object, need: str) -> None:
        if not holds:
            raise HarnessError(f"{where}: a {name} task needs {need}. Check {where}.target and {where}.kind.")

    require(np.isfinite(y).all(), "finite targets")
    require(len(classes) <= MOST_CLASSES, f"at most {MOST_CLASSES} classes, not {len(classes)}")
    require(name in ("multilabel", "regression", "survival") or y.shape[1] == 1, "one target")
    require(np.ptp(y, axis=0).any(), "a target with more than one value")
    match name:
        case "binary":
            require(len(classes) == 2, f"two classes, not {len(classes)}")
            return Binary()
        case "multiclass":
            return Multiclass(len(classes))
        case "multilabel":
            require(y.max() <= 1, "two values in each target")
            return Multilabel(y.shape[1])
        case "quantile":
            require(settings.quantiles, f"{where}.quantiles, such as [0.1,0.5,0.9]")
            levels = tuple(sorted(set(settings.quantiles)))
            return Quantile(len(levels), quantiles=levels)
        case "survival":
            valid = y.shape[1] == 2 and y[:, 0].min() >= 0 and np.isin(y[:, 1], (0, 1)).all()
            require(valid, "two targets: a time of 0 or more, and 1 where the event was observed, else 0")
            return Survival()
    require(not metric.log_target or y.min() > -1, f"targets above -1 for {registry.name_of(metric)}")
    return Regression(y.shape[1], metric.regression_loss, metric.log_target)


def _weights(name: str, data: Data, train: Array, where: str) -> Array:
    column = labelled_column(data, name, f"{where}.weight")
    weights = column.to_numpy(dtype=np.float64) if column.dtype.kind == "f" else np.full(len(column), np.nan)
    if not (np.isfinite(weights[train]).all() and weights[train].min() >= 0 and weights[train].any()):
        raise HarnessError(f"{where}.weight: '{name}' must hold a number, 0 or more, in every train row.")
    return np.asarray(np.nan_to_num(weights, nan=1.0))
