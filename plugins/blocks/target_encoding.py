"""The smoothed mean of the target in a row's group."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from harness import FittedBlock, HarnessError, Labels, State
from harness_plugins.blocks.columns import is_any, table
from harness_plugins.blocks.groups import Key, choose_keys, columns_of, group_tables, key_name, learn_groups, look_up

MOST_COLUMNS = 2000


class TargetEncoding(FittedBlock):
    """`<key>_te` = (sum of w * y + smoothing * prior) / (sum of w + smoothing), the prior being the weighted mean.

    An unseen group gets the prior. With several classes, labels or targets there is one column each, `<key>_te_<n>`.
    Crossed keys use `cross_smoothing` if it is given. Default keys: every text column, as far as `MOST_COLUMNS` allows.
    """

    suffix: ClassVar[str] = "te"

    keys: list[Key] | None = None
    smoothing: NonNegativeFloat = 20
    cross_smoothing: NonNegativeFloat | None = None

    def chosen_keys(self, frame: pd.DataFrame) -> list[list[str]]:
        return choose_keys(frame, self.keys)

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return columns_of(self.chosen_keys(features))

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        weighted = [labels.weights * column for column in labels.kind.indicators(labels.y).T]
        priors = [column.sum() / (labels.weights.sum() or 1) for column in weighted]
        keys = self._within_limit(self.chosen_keys(frame), len(weighted)) if len(frame) else []
        found, numbering = learn_groups(frame, keys)
        tables = []
        for key, groups in zip(keys, found, strict=True):
            smoothing = self.smoothing if len(key) == 1 or self.cross_smoothing is None else self.cross_smoothing
            support = groups.sum(labels.weights) + smoothing
            means = {}
            for position, (column, prior) in enumerate(zip(weighted, priors, strict=True)):
                name = f"{key_name(key)}_{self.suffix}" + (f"_{position}" if len(weighted) > 1 else "")
                total = groups.sum(column) + smoothing * prior
                means[name] = np.divide(total, support, out=np.full(groups.size, prior), where=support > 0)
            tables.append(means)
        return group_tables(numbering, tables)

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        return table(frame, look_up(frame, state))

    def _within_limit(self, keys: list[list[str]], outputs: int) -> list[list[str]]:
        if self.keys is not None and len(keys) * outputs > MOST_COLUMNS:
            raise HarnessError(
                f"Encoding {len(keys)} keys for {outputs} outputs makes {len(keys) * outputs:,} columns, "
                f"and the limit is {MOST_COLUMNS:,}. Name fewer `keys`."
            )
        return keys[: MOST_COLUMNS // outputs]


class ExtraTargetMeans(TargetEncoding):
    """`<key>_extra_mean`: the same mean over the extra rows alone, whatever their training weight.

    It gives no columns without extra rows. Default keys: every column.
    """

    suffix = "extra_mean"
    learns_from = "extra"

    smoothing: NonNegativeFloat = 2

    def chosen_keys(self, frame: pd.DataFrame) -> list[list[str]]:
        return choose_keys(frame, self.keys, is_any)

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        return super().learn(frame, replace(labels, weights=np.ones(len(frame))))
