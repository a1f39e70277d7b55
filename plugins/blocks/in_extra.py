"""Whether a row's value occurs in the extra rows."""

import numpy as np
import pandas as pd

from harness import PART, State, StaticBlock
from harness_plugins.blocks.columns import in_part, table
from harness_plugins.blocks.groups import Key, choose_keys, columns_of, group_tables, key_name, learn_groups, look_up


class InExtra(StaticBlock):
    """The flag `<key>_in_extra`, or no columns without extra rows. Default keys: every text column."""

    keys: list[Key] | None = None

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return [*columns_of(choose_keys(features, self.keys)), PART]

    def learn(self, frame: pd.DataFrame) -> State:
        extra = frame[in_part(frame, "extra")]
        keys = choose_keys(frame, self.keys) if len(extra) else []
        found, numbering = learn_groups(extra, keys)
        flags = [{f"{key_name(key)}_in_extra": np.sign(groups.sum())} for key, groups in zip(keys, found, strict=True)]
        return group_tables(numbering, flags)

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, look_up(frame, state))
