"""One flag a level."""

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from harness import HarnessError, State, StaticBlock
from harness_plugins.blocks.columns import as_text, choose, is_text

MOST_COLUMNS = 2000
MOST_CELLS = 1_000_000_000


class OneHot(StaticBlock):
    """`<column>=<level>` for each level with `min_rows` rows or more. Other, unseen and missing values set no flag.

    By default it takes the text columns with at most `max_levels` such levels, as far as the limits allow.
    """

    columns: list[str] | None = None
    min_rows: PositiveInt = 1
    max_levels: PositiveInt = 32

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return choose(features, self.columns, is_text)

    def learn(self, frame: pd.DataFrame) -> State:
        room = limit = min(MOST_COLUMNS, MOST_CELLS // max(len(frame), 1))
        chosen = []
        for name in self.inputs(frame):
            rows = as_text(frame[name]).value_counts()
            levels = sorted(rows.index[rows >= self.min_rows].tolist())
            if self.columns is None and len(levels) > min(self.max_levels, room):
                continue
            if (room := room - len(levels)) < 0:
                raise HarnessError(
                    f"'{name}' has {len(levels):,} levels, which takes one-hot past its limit of {limit:,} columns for "
                    f"{len(frame):,} rows. Raise `min_rows`, or use counts or target encoding for it."
                )
            chosen.append([name, levels])
        return chosen

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        names = [f"{name}={level}" for name, levels in state for level in levels]
        flags, start = np.zeros((len(names), len(frame)), dtype=np.float32), 0
        for name, levels in state:
            positions = as_text(frame[name]).set_categories(levels).codes.astype(np.intp)
            (rows,) = np.nonzero(positions >= 0)
            flags[start + positions[rows], rows] = 1
            start += len(levels)
        return pd.DataFrame(flags.T, index=frame.index, columns=names, copy=False)
