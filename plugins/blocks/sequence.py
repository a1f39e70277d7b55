"""A row's place in an ordered group, and what came before it."""

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from harness import PART, Array, State, StaticBlock
from harness_plugins.blocks.columns import distinct, in_part, numbers, table
from harness_plugins.blocks.groups import Key, key_columns, learn_groups


class Sequence(StaticBlock):
    """Within the groups of `by`, in the order of `order`: over train and test together, and over extra rows apart.

    It always gives `<name>_index`, `<name>_length`, `<name>_first` and `<name>_last`, the last two of `order`.
    The file's row order plays no part: ties are broken by the other columns read, and rows equal in all of them are
    one step. A new file takes the place of test, so the state holds the train rows.
    """

    by: Key
    order: str
    name: str = Field(default="sequence", min_length=1)
    lags: dict[str, list[PositiveInt]] = {}
    differences: dict[str, list[PositiveInt]] = {}
    previous_means: dict[str, list[PositiveInt]] = {}
    running_extremes: list[str] = []

    def _values(self) -> list[str]:
        return distinct(
            [self.order, *sorted({*self.lags, *self.differences, *self.previous_means, *self.running_extremes})]
        )

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return distinct([*key_columns(self.by), *self._values(), PART])

    def learn(self, frame: pd.DataFrame) -> State:
        return frame[in_part(frame, "train")].drop(columns=PART).reset_index(drop=True)

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        rows, extra = frame.drop(columns=PART), in_part(frame, "extra")
        if not in_part(frame, "train").any():
            text = list(rows.select_dtypes("category"))
            both = [each.astype(dict.fromkeys(text, object)) for each in (rows, state)]
            rows = pd.concat(both, ignore_index=True).astype(dict.fromkeys(text, "category"))
            extra = np.append(extra, np.zeros(len(state), dtype=bool))
        (groups,), _ = learn_groups(rows, [self.by])
        group = 2 * groups.codes + extra
        values = {name: numbers(rows[name]) for name in self._values()}
        steps, step_of_row = _distinct_in_order(group, list(values.values()))
        columns = self._describe(group[steps], pd.DataFrame({name: column[steps] for name, column in values.items()}))
        wanted = step_of_row[: len(frame)]
        return table(frame, {name: np.asarray(column, dtype=np.float64)[wanted] for name, column in columns.items()})

    def _describe(self, group: Array, steps: pd.DataFrame) -> dict[str, pd.Series]:
        grouped = steps.groupby(group, sort=False)
        columns = {
            f"{self.name}_index": grouped.cumcount(),
            f"{self.name}_length": grouped[self.order].transform("size"),
            f"{self.name}_first": grouped[self.order].transform("min"),
            f"{self.name}_last": grouped[self.order].transform("max"),
        }
        for name, lags in self.lags.items():
            columns |= {f"{name}_lag_{lag}": grouped[name].shift(lag) for lag in lags}
        for name, lags in self.differences.items():
            columns |= {f"{name}_difference_{lag}": steps[name] - grouped[name].shift(lag) for lag in lags}
        for name, windows in self.previous_means.items():
            for window in windows:
                total, known = np.zeros(len(steps)), np.zeros(len(steps))
                for lag in range(1, min(window, columns[f"{self.name}_index"].to_numpy().max(initial=0)) + 1):
                    earlier = grouped[name].shift(lag).to_numpy()
                    total += np.nan_to_num(earlier)
                    known += ~np.isnan(earlier)
                mean = pd.Series(total) / known
                columns |= {f"{name}_previous_{window}": mean, f"{name}_previous_{window}_gap": steps[name] - mean}
        for name in self.running_extremes:
            columns |= {f"{name}_running_min": grouped[name].cummin(), f"{name}_running_max": grouped[name].cummax()}
        return columns


def _distinct_in_order(group: Array, columns: list[Array]) -> tuple[Array, Array]:
    """The distinct rows, sorted by group and then by each column (missing last), and each row's place among them."""
    rank = group
    for column in columns:
        codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
        if (int(rank.max(initial=0)) + 1) * len(levels) >= 2**63:
            rank = np.unique(rank, return_inverse=True)[1]
        rank = rank * len(levels) + codes
    _, firsts, places = np.unique(rank, return_index=True, return_inverse=True)
    return firsts, places
