"""A value's distance from its group's mean, in the group's standard deviations."""

import numpy as np
import pandas as pd

from harness import Array, FittedBlock, Labels, State
from harness_plugins.blocks.columns import choose, is_number, numbers, table
from harness_plugins.blocks.groups import Groups, find_groups, key_name, learn_groups
from harness_plugins.blocks.within import Within, default_pairing, inputs_of


class ZScores(FittedBlock):
    """`<column>_z_by_<key>` = (x - weighted mean) / (weighted population std + 1e-6). Missing values stay missing.

    Unseen and constant groups use the mean and std of all rows.
    """

    uses_labels = False

    groups: list[Within] | None = None

    def _groups(self, frame: pd.DataFrame) -> list[Within]:
        if self.groups is None:
            return [Within(by=key, columns=columns) for key, columns in default_pairing(frame)]
        return self.groups

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return inputs_of(features, self._groups(features))

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        wanted = self._groups(frame)
        found, numbering = learn_groups(frame, [within.by for within in wanted])
        scores = []
        for position, (within, groups) in enumerate(zip(wanted, found, strict=True)):
            support = groups.sum(labels.weights)
            for column in choose(frame, within.columns, is_number):
                mean, spread = _moments(groups, numbers(frame[column]), labels.weights, support)
                name = f"{column}_z_by_{key_name(within.by)}"
                scores.append({"name": name, "key": position, "column": column, "mean": mean, "scale": spread + 1e-6})
        return {"numbering": numbering, "scores": scores}

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        found, columns = find_groups(frame, state["numbering"]), {}
        for score in state["scores"]:
            codes = found[score["key"]].codes
            values = numbers(frame[score["column"]]) - score["mean"].take(codes)
            values /= score["scale"].take(codes)
            columns[score["name"]] = values
        return table(frame, columns)


def _moments(groups: Groups, values: Array, weights: Array, support: Array) -> tuple[Array, Array]:
    """Each group's mean and std, or those of all rows where its own say nothing."""
    known = np.isfinite(values)
    if not known.all():
        values, weights = np.where(known, values, 0), weights * known
        support = groups.sum(weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = groups.sum(weights * values)
        mean = np.nan_to_num(totals / support)
        # Squaring deviations, not values, keeps a constant group's spread at rounding size.
        deviations = values - mean.take(groups.codes)
        deviations *= deviations
        deviations *= weights
        squares = groups.sum(deviations)
        spread = np.sqrt(squares / support)
        overall_mean = totals.sum() / support.sum()
        overall_spread = np.sqrt((squares + support * (mean - overall_mean) ** 2).sum() / support.sum())
    varies = spread > 1e-11 * np.abs(mean)
    return np.where(varies, mean, overall_mean), np.where(varies, spread, overall_spread)
