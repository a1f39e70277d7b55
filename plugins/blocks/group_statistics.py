"""Statistics of a numeric column within groups, over train and test."""

from typing import Literal

import numpy as np
import pandas as pd

from harness import PART, Array, State, StaticBlock
from harness_plugins.blocks.columns import choose, divide, in_part, is_number, numbers, table
from harness_plugins.blocks.groups import group_tables, key_name, learn_groups, look_up
from harness_plugins.blocks.within import Within, default_pairing, inputs_of

Statistic = Literal["mean", "std", "min", "max", "median", "sum", "nunique"]


class Described(Within):
    """`gaps` adds the value less a statistic, and `shares` the value over it."""

    statistics: list[Statistic] = ["mean", "std"]
    gaps: list[Statistic] = []
    shares: list[Statistic] = []


class GroupStatistics(StaticBlock):
    """`<column>_<statistic>_by_<key>`, and the same with `_gap` or `_share`. An unseen group's are missing.

    Extra rows read the statistics of train and test or, with `extra_apart`, have their own.
    """

    groups: list[Described] | None = None
    extra_apart: bool = False

    def _groups(self, frame: pd.DataFrame) -> list[Described]:
        if self.groups is None:
            return [Described(by=key, columns=columns, gaps=["mean"]) for key, columns in default_pairing(frame)]
        return self.groups

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return [*inputs_of(features, self._groups(features)), PART]

    def learn(self, frame: pd.DataFrame) -> State:
        return self._statistics(frame[~in_part(frame, "extra")])

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        statistics = look_up(frame, state)
        if self.extra_apart and (extra := in_part(frame, "extra")).any():
            rows = frame[extra]
            for name, values in look_up(rows, self._statistics(rows)).items():
                statistics[name][extra] = values
        columns: dict[str, Array] = {}
        for wanted in self._groups(frame):
            for column in choose(frame, wanted.columns, is_number):
                values = numbers(frame[column])
                columns |= {name: statistics[name] for name in _names(wanted, column, wanted.statistics)}
                columns |= {f"{name}_gap": values - statistics[name] for name in _names(wanted, column, wanted.gaps)}
                for name in _names(wanted, column, wanted.shares):
                    columns[f"{name}_share"] = divide(values, statistics[name])
        return table(frame, columns)

    def _statistics(self, frame: pd.DataFrame) -> State:
        described = self._groups(frame)
        found, numbering = learn_groups(frame, [wanted.by for wanted in described])
        tables = []
        for wanted, groups in zip(described, found, strict=True):
            statistics = sorted({*wanted.statistics, *wanted.gaps, *wanted.shares})
            results: dict[str, Array] = {}
            for column in choose(frame, wanted.columns, is_number):
                grouped = pd.Series(numbers(frame[column])).groupby(groups.codes)
                for name, statistic in zip(_names(wanted, column, statistics), statistics, strict=True):
                    results[name] = grouped.agg(statistic).reindex(range(groups.size)).to_numpy(dtype=np.float64)
            tables.append(results)
        return group_tables(numbering, tables)


def _names(wanted: Described, column: str, statistics: list[Statistic]) -> list[str]:
    return [f"{column}_{statistic}_by_{key_name(wanted.by)}" for statistic in statistics]
