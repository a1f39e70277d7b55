"""The rows and labels that predictions from anywhere are lined up with."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.dataset import Sample
from harness.contracts.metric import Metric, Task, Truth
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.finished import Finished, StoredRows, load_member, load_rows
from harness.library.listing import Listed
from harness.library.submissions import kept_sample
from harness.problem import narrowed
from harness.settings import Settings
from harness.store.store import Store
from harness.stored_task import restore_task
from harness.study import Study


class MismatchError(HarnessError):
    """Predictions that are not for these rows, labels or outputs."""


@dataclass(frozen=True, eq=False)
class Basis:
    """`folds` and `groups` serve predictions that bring none. `study` is there when the data is.

    `id_column` heads the ids where there is no sample, and is None when rows are known only by position.
    """

    competition: str
    truth: Truth
    train_ids: pd.Index
    test_ids: pd.Index
    folds: Array
    groups: Array | None = None
    sample: Sample | None = None
    id_column: str | None = "id"
    study: Study | None = None


def basis_of_study(study: Study, member: Listed | None) -> Basis:
    """The task that `member` was fitted for, or else the first."""
    task: dict[str, Any] = member.meta["task"] if member else {"name": None, "kind": {"quantiles": ()}}
    name = task["name"] if task["name"] in study.problems else next(iter(study.problems))
    problem, folds, sample = study.problems[name], study.folds(name), study.data.sample
    if (quantiles := tuple(task["kind"]["quantiles"])) and problem.task.kind.quantiles:
        problem = narrowed(problem, quantiles, "The stored member")
    id_column = sample and sample.id_column
    return Basis(
        study.competition,
        problem.truth,
        problem.train_ids,
        problem.test_ids,
        folds.assignment[0],
        folds.groups,
        sample,
        id_column or study.data.id_column,
        study,
    )


def basis_of_member(store: Store, member: Listed, settings: Settings) -> Basis:
    task, rows, finished = restore_task(member.meta["task"]), _rows(store, member), _load(store, member)
    if settings.competition.metric:
        task = _with_metric(task, registry.build(Metric, settings.competition.metric, "competition.metric"))
    sample = kept_sample(store, member.meta["rows"])
    return Basis(
        member.meta["competition"],
        Truth(task, rows.y, rows.weights),
        rows.train_ids,
        rows.test_ids,
        finished.folds,
        finished.groups,
        sample,
        (sample and sample.id_column) or "id",
    )


class Aligner:
    """Loads stored members in the basis's row order, working out each stored order once."""

    def __init__(self, store: Store, basis: Basis) -> None:
        self._store, self._basis = store, basis
        self._orders: dict[str, tuple[Array | slice, Array | slice] | str] = {}

    def load(self, member: Listed) -> Finished:
        own, kind, key = member.meta["task"]["kind"], self._basis.truth.task.kind, member.meta["rows"]
        if (own["name"], own["outputs"], tuple(own["quantiles"])) != (kind.name, kind.outputs, kind.quantiles):
            raise MismatchError(f"{member.name} ({member.id}) predicts something else than this {kind.name} task.")
        if key not in self._orders:
            self._orders[key] = self._order(_rows(self._store, member))
        if isinstance(order := self._orders[key], str):
            raise MismatchError(f"{member.name} ({member.id}) was fitted on other data: {order}")
        (train, test), finished = order, _load(self._store, member)
        groups = None if finished.groups is None else finished.groups[train]
        return Finished(
            member.id, finished.oof[train], finished.test[test], finished.folds[train], None, member.meta, groups
        )

    def _order(self, rows: StoredRows) -> tuple[Array | slice, Array | slice] | str:
        """Where the basis's train and test rows lie among `rows`, or why they are not the same rows."""
        try:
            train = positions(rows.train_ids, self._basis.train_ids, "its train")
            test = positions(rows.test_ids, self._basis.test_ids, "its test")
        except MismatchError as error:
            return str(error)
        return (train, test) if np.array_equal(rows.y[train], self._basis.truth.y) else "its labels differ."


def positions(ids: pd.Index, wanted: pd.Index, owner: str) -> Array | slice:
    """Where each wanted id is in `ids`, which must hold those and no others."""
    if len(ids) != len(wanted):
        raise MismatchError(f"{owner} has {len(ids):,} rows, not {len(wanted):,}.")
    if ids.equals(wanted):
        return slice(None)
    if not ids.is_unique:
        raise MismatchError(f"{owner} has the id '{ids[ids.duplicated()][0]}' more than once.")
    found: Array = ids.get_indexer(wanted)
    if (found < 0).any():
        raise MismatchError(f"{owner} lacks {(found < 0).sum():,} of the ids, such as '{wanted[found.argmin()]}'.")
    return found


def _with_metric(task: Task, metric: Metric) -> Task:
    same_labels = task.kind.probabilistic or metric.submits == task.metric.submits
    if task.kind.name not in metric.kinds or not same_labels:
        raise HarnessError(
            f"competition.metric: {registry.name_of(metric)} cannot score these members, which were fitted for "
            f"{registry.name_of(task.metric)} on a {task.kind.name} task."
        )
    kind = task.kind if task.kind.probabilistic else replace(task.kind, log_target=metric.log_target)
    return replace(task, kind=kind, metric=metric)


def _rows(store: Store, member: Listed) -> StoredRows:
    if (rows := load_rows(store, member.meta["rows"])) is None:
        raise MismatchError(f"The ids and labels of {member.name} ({member.id}) are not in the store. Run it again.")
    return rows


def _load(store: Store, member: Listed) -> Finished:
    if (finished := load_member(store, member.id)) is None:
        raise MismatchError(f"The predictions of {member.name} ({member.id}) cannot be read. Run it again.")
    return finished
