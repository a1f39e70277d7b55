"""Calendar and clock fields of dates."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from harness import PART, Array, HarnessError, State, StaticBlock
from harness_plugins.blocks.columns import choose, in_part, is_date, numbers, table

Part = Literal["elapsed", "year", "month", "day", "weekday", "day_of_year", "hour", "minute"]


class DateParts(StaticBlock):
    """`<column>_<part>` as numbers, `elapsed` being days since 1970. Default columns: every date.

    By default a part is kept if it varies in train and most test rows have a value that train has. That drops the day
    of the month where train holds days 1 to 19 and test the rest.
    """

    columns: list[str] | None = None
    parts: list[Part] | None = None

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return [*choose(features, self.columns, is_date), PART]

    def learn(self, frame: pd.DataFrame) -> State:
        train, test, chosen = in_part(frame, "train"), in_part(frame, "test"), []
        for name in choose(frame, self.columns, is_date):
            if not is_date(frame[name]):
                raise HarnessError(
                    f"Column '{name}' was not read as dates, so it has no date parts. Name one that was."
                )
            for part in get_args(Part) if self.parts is None else self.parts:
                values = _part(frame[name], part)
                known = np.isfinite(values)
                seen, tested = pd.unique(values[train & known]), values[test & known]
                carries_over = part == "elapsed" or 2 * np.isin(tested, seen).sum() >= len(tested)
                if self.parts is not None or (len(seen) > 1 and carries_over):
                    chosen.append([name, part])
        return chosen

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, {f"{name}_{part}": _part(frame[name], part) for name, part in state})


def _part(dates: pd.Series, part: Part) -> Array:
    return numbers(dates if part == "elapsed" else getattr(dates.dt, "day_of_week" if part == "weekday" else part))
