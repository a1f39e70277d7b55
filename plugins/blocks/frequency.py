"""The weight of a row's group on a fold's training side."""

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from harness import FittedBlock, HarnessError, Labels, State, suggest
from harness_plugins.blocks.columns import table
from harness_plugins.blocks.groups import Key, choose_keys, columns_of, group_tables, key_name, learn_groups, look_up


class Frequency(FittedBlock):
    """`<key>_frequency` and its log1p. An unseen group has 0. Default keys: every text column.

    `rare` maps a key's name to a number of rows, and adds the flag `<key>_rare` for groups with fewer.
    """

    uses_labels = False

    keys: list[Key] | None = None
    rare: dict[str, PositiveInt] = {}

    def inputs(self, features: pd.DataFrame) -> list[str]:
        keys = choose_keys(features, self.keys)
        names = [key_name(key) for key in keys]
        for name in self.rare:
            if name not in names:
                raise HarnessError(f"`rare` names '{name}', which is not among the `keys`. {suggest(name, names)}")
        return columns_of(keys)

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        keys = choose_keys(frame, self.keys)
        found, numbering = learn_groups(frame, keys)
        tables = []
        for name, groups in zip(map(key_name, keys), found, strict=True):
            weight = groups.sum(labels.weights)
            tables.append({f"{name}_frequency": weight, f"{name}_log_frequency": np.log1p(weight)})
            if name in self.rare:
                tables[-1][f"{name}_rare"] = (groups.sum() < self.rare[name]).astype(np.float64)
        return group_tables(numbering, tables)

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, look_up(frame, state))
