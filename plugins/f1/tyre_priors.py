"""What earlier races say of a compound at a circuit."""

from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from harness import FittedBlock, Labels, State
from harness_plugins.f1.lap_targets import CLIFF, CLIFF_CLASSES, JUMP, LIFE, OBSERVED

_CELLS = (["Compound"], ["Circuit", "Compound"])


class TyrePriors(FittedBlock):
    """Wear slope, cliff onset and stopping age by circuit and compound, and where a tyre stands against them.

    A row's priors come from races before its own, for training rows too. None sees its own race's outcomes, which
    inner folds would not ensure, since the laps of one stint share them. A cell is shrunk toward its compound's
    mean by `smoothing` stints. With no earlier race on the compound, the priors are missing.
    """

    uses_labels: ClassVar[bool] = False
    smoothing: PositiveFloat = 5

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return ["Year", "Round", "Circuit", "Compound", "tyre_age", "lap", "laps_to_go", "wear_slope"]

    def outcomes(self) -> list[str]:
        return [JUMP, CLIFF, LIFE, OBSERVED, "laps_to_cliff", "stint_id"]

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        # Only laps that every task has, so that all five models get the same priors.
        outcomes = labels.outcomes.dropna(subset=[JUMP, CLIFF])
        frame = frame.loc[outcomes.index]
        race_laps = frame["lap"] + frame["laps_to_go"]
        near_cliff = outcomes[CLIFF].isin(CLIFF_CLASSES[:2])
        laps = _keys(frame).assign(
            stint=outcomes["stint_id"],
            wear=frame["wear_slope"].clip(-0.3, 0.3),
            onset=(frame["tyre_age"] + outcomes["laps_to_cliff"]).where(near_cliff) / race_laps,
            stop=(frame["tyre_age"] + outcomes[LIFE]).where(outcomes[OBSERVED] == 1) / race_laps,
            cliffs=(outcomes[CLIFF] != CLIFF_CLASSES[-1]).astype(np.float64),
            noise=outcomes[JUMP].abs().clip(upper=1),
        )
        summary = {"wear": "last", "onset": "min", "stop": "last", "cliffs": "mean", "noise": "mean"}
        stints = laps.groupby(["race", "Circuit", "Compound", "stint"]).agg(summary)
        return stints.reset_index().drop(columns="stint")

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        keys = _keys(frame).fillna({"race": -1})  # No race comes before one of unknown date.
        cells = keys.drop_duplicates()
        (wide_sum, wide_count), (total, count) = (_earlier(state, cells, columns) for columns in _CELLS)
        shrunk = (total + self.smoothing * wide_sum / wide_count.where(wide_count > 0)) / (count + self.smoothing)
        prior = keys.merge(cells.join(shrunk), how="left", on=list(keys))
        race_laps = frame["lap"] + frame["laps_to_go"]
        past_onset = frame["tyre_age"] - prior["onset"] * race_laps
        return pd.DataFrame(
            {
                "prior_wear_slope": prior["wear"],
                "prior_cliff_share": prior["cliffs"],
                "prior_roughness": prior["noise"],
                "prior_cliff_onset": prior["onset"] * race_laps,
                "cliff_onset_passed": (past_onset >= 0).astype(np.float64).where(past_onset.notna()),
                "laps_past_cliff_onset": past_onset,
                "laps_past_usual_stop": frame["tyre_age"] - prior["stop"] * race_laps,
                "flag_past_usual_stop": frame["tyre_age"] + frame["laps_to_go"] - prior["stop"] * race_laps,
                "flag_age_over_usual_stop": (frame["tyre_age"] + frame["laps_to_go"]) / (prior["stop"] * race_laps),
                "prior_stop_gain": prior["wear"] * frame["tyre_age"] * frame["laps_to_go"],
                "prior_wear_to_flag": prior["wear"] * frame["laps_to_go"],
            }
        )


def _keys(frame: pd.DataFrame) -> pd.DataFrame:
    names = frame[["Circuit", "Compound"]].astype(object).fillna("").astype(str)
    return names.assign(race=frame["Year"] * 1000 + frame["Round"])


def _earlier(stints: pd.DataFrame, cells: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each cell, the sum and count of every statistic over the stints of earlier races that match in `columns`."""
    statistics = list(stints.columns.difference(cells.columns))
    races = stints.astype(dict.fromkeys(columns, str)).groupby(["race", *columns])[statistics]

    def before(by_race: pd.DataFrame) -> pd.DataFrame:
        running = by_race.groupby(columns).cumsum().reset_index()
        ordered = cells.sort_values("race")
        found = pd.merge_asof(ordered, running, on="race", by=columns, allow_exact_matches=False)
        return found[statistics].set_axis(ordered.index).fillna(0)

    return before(races.sum()), before(races.count())
