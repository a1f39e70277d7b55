"""Numbers cut into bins."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from harness import State, StaticBlock
from harness_plugins.blocks.columns import choose, cut, is_number, numbers, table


class Bins(StaticBlock):
    """The category `<column>_bin_<count>`, closed on the right. Missing values stay missing.

    By default it takes the numeric columns with more than `count` values. For fixed edges use a formula's `cut`.
    """

    columns: list[str] | None = None
    count: int = Field(default=10, ge=2, le=10_000)
    spacing: Literal["quantile", "even"] = "quantile"

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return choose(features, self.columns, is_number)

    def learn(self, frame: pd.DataFrame) -> State:
        shares, cuts = np.arange(1, self.count) / self.count, []
        for name in self.inputs(frame):
            values = numbers(frame[name])
            known = np.sort(values[np.isfinite(values)])
            if self.columns is None and np.count_nonzero(np.diff(known)) < self.count:
                continue
            spanned = known if self.spacing == "quantile" or not len(known) else known[[0, -1]]
            cuts.append([name, np.unique(np.quantile(spanned, shares)) if len(known) else known])
        return cuts

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, {f"{name}_bin_{self.count}": cut(numbers(frame[name]), edges) for name, edges in state})
