"""Which rows each fold trains on and scores.

Stratified and plain folds deal shuffled rows out in turn. Unlike scikit-learn's splitters, that makes 10 folds
refine 5, and a class smaller than the count of folds is no obstacle.
"""

import heapq
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.contracts.dataset import Data
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.problem import Problem, labelled_column
from harness.settings import FoldSettings
from harness.store.keys import digest

NEVER_SCORED = -1
# Up to this many periods a fold, forward folds score one whole period each.
_FEW_PERIODS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """One fold, as positions in `Data.frame`.

    `units` numbers each training row's group or period. Inner splits keep a unit whole, and with `forward` they hold
    out the latest ones.
    """

    train: Array
    valid: Array
    test: Array
    extra: Array
    units: Array | None = None
    forward: bool = False

    @cached_property
    def key(self) -> str:
        positions = [rows.astype(np.uint32) for rows in (self.train, self.valid, self.test, self.extra)]
        return digest(positions, self.units, self.forward)

    @property
    def rows(self) -> Array:
        return np.concatenate([self.train, self.valid, self.test])


@dataclass(frozen=True, eq=False)
class Folds:
    """`assignment` is shaped (repeats, train rows). `units` covers train and extra rows, -1 where unknown."""

    problem: Problem
    assignment: Array
    units: Array | None = None
    forward: bool = False
    _splits: dict[tuple[int, int | None, bool, int | None], Split] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return int(self.assignment.max()) + 1

    @property
    def groups(self) -> Array | None:
        """Each train row's group, for resampling."""
        return None if self.forward or self.units is None else self.units[self.problem.train]

    def split(self, repeat: int, fold: int | None, with_extra: bool, other: int | None = None) -> Split:
        """With `fold` None, every row trains. An `other` fold is held out along with it."""
        index = repeat, fold, with_extra and len(self.problem.extra) > 0, other
        if index not in self._splits:
            self._splits[index] = self._split(*index)
        return self._splits[index]

    def _split(self, repeat: int, fold: int | None, with_extra: bool, other: int | None) -> Split:
        rows, extra = self.problem.train, self.problem.extra
        position = self.count if fold is None else fold
        assigned = self.assignment[repeat]
        held = (assigned == position) | (assigned == (position if other is None else other))
        train, valid = rows.compress(assigned < position if self.forward else ~held), rows.compress(held)
        if self.units is not None and len(valid):
            # Extra rows from the scored groups, or from their time or later, would leak as train rows would.
            theirs, scored = self.units[extra], self.units[valid]
            extra = extra[theirs < scored.min() if self.forward else ~np.isin(theirs, scored)]
        if with_extra:
            train = np.concatenate([train, extra])
        units = None if self.units is None else self.units[train]
        return Split(train, valid, self.problem.test, extra, units, self.forward)


def make_folds(settings: FoldSettings, problem: Problem, data: Data, count: int | None = None) -> Folds:
    """The folds of the experiment, or those of a member that asks for another `count`."""
    count, rows = count or settings.count, problem.train
    seeds = [np.random.RandomState(settings.seed + repeat) for repeat in range(settings.repeats)]
    if settings.scheme in ("stratified", "plain"):
        if settings.column:
            raise HarnessError("folds.column needs folds.scheme=grouped, forward or column.")
        _require_enough(len(rows), count, "train rows")
        strata = problem.task.kind.strata(problem.truth.y) * (settings.scheme == "stratified")
        return Folds(problem, np.stack([_dealt(strata, count, seed) for seed in seeds]))

    units = _units(settings, data, rows)
    _, own = np.unique(units[rows], return_inverse=True)
    distinct, named = int(own.max()) + 1, f"values of {', '.join(settings.column)}"
    if settings.scheme == "grouped":
        _require_enough(distinct, count, named)
        return Folds(problem, np.stack([_grouped(own, settings.count, count, seed) for seed in seeds]), units)
    if distinct < 2:
        raise HarnessError(f"folds.scheme={settings.scheme} needs at least two {named}, and train has one.")
    if settings.repeats > 1:
        raise HarnessError(f"folds.scheme={settings.scheme} gives the same folds every time: set folds.repeats=1.")
    if settings.scheme == "forward":
        return Folds(problem, _forward(own, settings.count)[None], units, forward=True)
    if distinct > 100:
        raise HarnessError(f"There are {distinct} {named}, and the limit is 100 folds. Is it folds.scheme=grouped?")
    return Folds(problem, own[None].astype(np.int8))


def _require_enough(available: int, count: int, what: str) -> None:
    if available < count:
        raise HarnessError(f"{count} folds need at least {count} {what}; there are {available}. Lower folds.count.")


def _units(settings: FoldSettings, data: Data, rows: Array) -> Array:
    if not settings.column:
        raise HarnessError(f"folds.scheme={settings.scheme} needs folds.column.")
    table = pd.concat([labelled_column(data, name, "folds.column") for name in settings.column], axis=1)
    if settings.scheme == "forward" and any(isinstance(dtype, pd.CategoricalDtype) for dtype in table.dtypes):
        raise HarnessError(
            "folds.column must hold numbers or dates for forward folds, since text has no order in time."
        )
    if settings.period:
        if not (dates := list(table.select_dtypes("datetime"))):
            raise HarnessError("folds.period needs dates in folds.column.")
        table = table.assign(**{name: table[name].dt.to_period(settings.period[0].upper()) for name in dates})
    units = np.asarray(table.groupby(list(table), observed=True).ngroup().fillna(-1), dtype=np.int64)
    if missing := int((units[rows] < 0).sum()):
        raise HarnessError(f"folds.column: {missing} train rows have no {', '.join(settings.column)}.")
    return units


def _dealt(strata: Array, count: int, random: np.random.RandomState) -> Array:
    order = random.permutation(len(strata))
    order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
    assignment = np.empty(len(strata), dtype=np.int8)
    assignment[order] = np.arange(len(strata)) % count
    return assignment


def _grouped(groups: Array, base: int, count: int, random: np.random.RandomState) -> Array:
    sizes = np.bincount(groups)
    # Roughly largest first balances the folds; the jitter lets seeds differ.
    order = np.argsort(-sizes * random.uniform(0.5, 1.5, len(sizes)))
    base = base if count % base == 0 else count
    fold_of = np.empty(len(sizes), dtype=np.int8)
    fold_of[order] = _packed(sizes[order], base)
    for fold in range(base):
        inside = order[fold_of[order] == fold]
        fold_of[inside] += base * _packed(sizes[inside], count // base)
    return np.asarray(np.unique(fold_of, return_inverse=True)[1].astype(np.int8)[groups])


def _packed(sizes: Array, count: int) -> Array:
    """Each size in turn goes to the lightest fold."""
    loads = [(0, fold) for fold in range(count)]
    return np.array(
        [heapq.heapreplace(loads, (loads[0][0] + size, loads[0][1]))[1] for size in sizes.tolist()], np.int8
    )


def _forward(periods: Array, count: int) -> Array:
    sizes = np.bincount(periods)
    if len(sizes) <= _FEW_PERIODS * count:
        stretch = np.maximum(np.arange(len(sizes)) - max(len(sizes) - count - 1, 0), 0)
    else:
        stretch = np.unique((sizes.cumsum() - sizes) * (count + 1) // sizes.sum(), return_inverse=True)[1]
    return np.asarray((stretch + NEVER_SCORED).astype(np.int8)[periods])
