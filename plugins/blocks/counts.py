"""How often a row's group occurs in train and test."""

import numpy as np
import pandas as pd

from harness import PART, State, StaticBlock
from harness_plugins.blocks.columns import in_part, table
from harness_plugins.blocks.groups import Key, choose_keys, columns_of, group_tables, key_name, learn_groups, look_up


class Counts(StaticBlock):
    """`<key>_count` and, with `log`, `<key>_log_count`. An unseen group counts 0. Default keys: every text column."""

    keys: list[Key] | None = None
    log: bool = False
    include_extra: bool = False

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return [*columns_of(choose_keys(features, self.keys)), PART]

    def learn(self, frame: pd.DataFrame) -> State:
        keys = choose_keys(frame, self.keys)
        found, numbering = learn_groups(frame if self.include_extra else frame[~in_part(frame, "extra")], keys)
        tables = []
        for name, groups in zip(map(key_name, keys), found, strict=True):
            rows = groups.sum()
            tables.append({f"{name}_count": rows} | ({f"{name}_log_count": np.log1p(rows)} if self.log else {}))
        return group_tables(numbering, tables)

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, look_up(frame, state))
