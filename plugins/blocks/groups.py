"""Numbering the groups that one or more columns form, without building a string for any row.

`learn_groups` numbers one frame's groups and returns plain data with which `find_groups` gives any other frame the same
numbers. A missing value is a level like any other. A group that was never seen gets a number that no learned row has,
so a table of sums over the learned rows holds zero for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from harness import Array, State
from harness_plugins.blocks.columns import Fits, choose, distinct, is_text, numbers

Key = str | Annotated[list[str], Field(min_length=1)]
"""A column, or a list of columns to cross."""

# Up to this size, or one slot a row, every combination of levels gets a slot and no hashing is needed.
_DENSE_SLOTS = 4096
_MOST_DIRECT_LEVELS = 128


@dataclass(frozen=True)
class Groups:
    """Each row's group, from 0 to `size` - 1."""

    codes: Array
    size: int

    def sum(self, values: Array | None = None) -> Array:
        """Each group's total, or its number of rows."""
        # A third faster than bincount, which first scans the codes for their range.
        totals = np.zeros(self.size)
        np.add.at(totals, self.codes, 1.0 if values is None else values.astype(np.float64, copy=False))
        return totals


def key_columns(key: Key) -> list[str]:
    return [key] if isinstance(key, str) else key


def key_name(key: Key) -> str:
    return "_x_".join(key_columns(key))


def choose_keys(frame: pd.DataFrame, keys: Sequence[Key] | None, default: Fits = is_text) -> list[list[str]]:
    """Each key as a list of columns, with `*` expanded in single names. None stands for every `default` column."""
    if keys is None:
        return [[name] for name in choose(frame, None, default)]
    chosen: list[list[str]] = []
    for key in keys:
        chosen += [[name] for name in choose(frame, [key])] if isinstance(key, str) else [key]
    return [list(key) for key in dict.fromkeys(map(tuple, chosen))]


def columns_of(keys: Sequence[Key]) -> list[str]:
    return distinct(name for key in keys for name in key_columns(key))


def _levels(column: pd.Series) -> tuple[Array, State]:
    """Positions in the levels, -1 where missing."""
    if is_text(column):
        return column.array.codes, column.array.categories.tolist()
    values = numbers(column)
    # Small whole numbers, such as laps and years, are their own codes. That is several times faster than hashing.
    if len(values) and -_DENSE_SLOTS < (low := values.min()) <= (high := values.max()) < _DENSE_SLOTS:
        codes = values.astype(np.int16)
        if high - low < _MOST_DIRECT_LEVELS and (codes == values).all():
            return codes - int(low), np.arange(low, high + 1)
    codes, levels = pd.factorize(values)
    return codes, levels


def _cross(first: Groups, second: Groups) -> Groups:
    codes = first.codes * second.size
    codes += second.codes
    return Groups(codes, first.size * second.size)


def learn_groups(frame: pd.DataFrame, keys: Sequence[Key]) -> tuple[list[Groups], State]:
    """The groups of each key, and how they were numbered."""
    single, levels = {}, {}
    for name in columns_of(keys):
        codes, levels[name] = _levels(frame[name])
        # 0 is for missing values, and the last number for unseen ones.
        single[name] = Groups(np.add(codes, 1, dtype=np.intp), len(levels[name]) + 2)

    found, recipes = [], []
    for key in keys:
        first, *others = key_columns(key)
        groups, steps = single[first], []
        for name in others:
            groups, cells = _cross(groups, single[name]), None
            if groups.size > max(_DENSE_SLOTS, len(frame)):
                codes, cells = pd.factorize(groups.codes)
                groups = Groups(codes, len(cells) + 1)
            steps.append({"column": name, "cells": cells})
        found.append(groups)
        recipes.append({"first": first, "steps": steps})
    return found, {"levels": levels, "keys": recipes}


def _locate(values: Array | pd.Index, known: State) -> Array:
    """Positions in `known`, and its length for values it lacks."""
    positions = pd.Index(known).get_indexer(values)
    return np.where(positions < 0, len(known), positions)


def find_groups(frame: pd.DataFrame, numbering: State) -> list[Groups]:
    """The frame's groups under a learned numbering."""
    single = {}
    for name, known in numbering["levels"].items():
        codes, levels = _levels(frame[name])
        renumbered = np.append(_locate(pd.Index(levels), known) + 1, 0)
        single[name] = Groups(renumbered.take(codes), len(known) + 2)

    found = []
    for recipe in numbering["keys"]:
        groups = single[recipe["first"]]
        for step in recipe["steps"]:
            groups = _cross(groups, single[step["column"]])
            if step["cells"] is not None:
                groups = Groups(_locate(groups.codes, step["cells"]), len(step["cells"]) + 1)
        found.append(groups)
    return found


def group_tables(numbering: State, tables: list[dict[str, Array]]) -> State:
    """The state that `look_up` reads: for each key, output columns with one value a group."""
    return {"numbering": numbering, "tables": [[[name, values] for name, values in table.items()] for table in tables]}


def look_up(frame: pd.DataFrame, state: State) -> dict[str, Array]:
    """Each row's value from every table."""
    found = find_groups(frame, state["numbering"])
    return {
        name: values.take(groups.codes)
        for groups, table in zip(found, state["tables"], strict=True)
        for name, values in table
    }
