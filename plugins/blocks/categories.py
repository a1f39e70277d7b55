"""Numbers as categories."""

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from harness import State, StaticBlock
from harness_plugins.blocks.columns import as_text, choose, is_number, numbers, table


class Categories(StaticBlock):
    """`<column>_cat`, or with `step` `<column>_floor`: the value rounded down to a multiple of it.

    By default it takes the numeric columns that look like codes: 3 to `max_levels` values, all whole numbers unless
    `whole_only` is false.
    """

    columns: list[str] | None = None
    step: PositiveFloat | None = None
    max_levels: PositiveInt = 40
    whole_only: bool = True

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return choose(features, self.columns, is_number)

    def learn(self, frame: pd.DataFrame) -> State:
        return [name for name in self.inputs(frame) if self.columns is not None or self._is_code(frame[name])]

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        suffix = "floor" if self.step else "cat"
        return table(frame, {f"{name}_{suffix}": as_text(self._rounded(frame[name])) for name in state})

    def _rounded(self, column: pd.Series) -> pd.Series:
        if self.step is None:
            return column
        # Rounding first keeps 0.3 / 0.1 from falling just under 3.
        return pd.Series((np.floor((numbers(column) / self.step).round(9)) * self.step).round(12))

    def _is_code(self, column: pd.Series) -> bool:
        values = self._rounded(column).dropna().unique()
        return 3 <= len(values) <= self.max_levels and (not self.whole_only or bool((values == values.round()).all()))
