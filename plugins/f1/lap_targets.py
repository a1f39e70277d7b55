"""Pace, clean laps, and the three things that the tyre models predict."""

import numpy as np
import pandas as pd

from harness import Array
from harness_plugins.f1.lap_files import CAR, RACE

JUMP = "next_lap_degradation_jump_s"
CLIFF = "laps_until_cliff_class"
LIFE = "remaining_stint_life_laps"
OBSERVED = "stint_end_observed"
CLIFF_CLASSES = ("0_to_2", "3_to_5", "6_plus", "none_in_stint")

_FULL_TANK_KG = 110
_SECONDS_PER_KG = 0.03
_LARGEST_JUMP_S = 10
_CLIFF_LOSS_S = 1.0
_RED_FLAG = "5"


def with_pace(laps: pd.DataFrame) -> pd.DataFrame:
    """Adds fuel, fuel-corrected pace, `stint_id` (-1 where the tyre is unknown) and whether the lap is clean."""
    races = laps.groupby(RACE)
    length = races["RaceLaps"].transform("max").fillna(races["LapNumber"].transform("max"))
    fuel = _FULL_TANK_KG * (1 - (laps["LapNumber"] - 1) / length)
    pace = laps["LapTime"] - _SECONDS_PER_KG * fuel
    tyre_known = laps["Stint"].notna() & laps["TyreLife"].notna()
    stints = laps[tyre_known].groupby([*CAR, "Stint"]).ngroup()
    on_track = laps["PitInTime"].isna() & laps["PitOutTime"].isna() & (laps["LapNumber"] > 1)
    return laps.assign(
        RaceLaps=length,
        fuel_kg=fuel,
        pace=pace,
        stint_id=stints.reindex(laps.index, fill_value=-1),
        clean=tyre_known & on_track & (laps["TrackStatus"] == "1") & pace.notna(),
    )


class StintGrid:
    """Lays a column of clean laps out with one stint a row, in lap order and padded with NaN, and reads it back."""

    def __init__(self, clean: pd.DataFrame) -> None:
        self._rows = pd.factorize(clean["stint_id"])[0]
        self._columns = clean.groupby("stint_id").cumcount().to_numpy()

    def spread(self, column: pd.Series) -> Array:
        grid = np.full((self._rows.max() + 1, self._columns.max() + 1), np.nan)
        grid[self._rows, self._columns] = column
        return grid

    def gather(self, grid: Array) -> Array:
        return np.asarray(grid[self._rows, self._columns])


def lagged(values: Array, steps: int, axis: int = 1) -> Array:
    """What stood `steps` earlier along the axis (later, if negative), and NaN where nothing did."""
    source = np.arange(values.shape[axis]) - steps
    moved = values.take(source, axis=axis, mode="clip").astype(np.float64, copy=False)
    np.moveaxis(moved, axis, 0)[(source < 0) | (source >= len(source))] = np.nan
    return moved


def targets(laps: pd.DataFrame) -> pd.DataFrame:
    """The targets of each clean lap, NaN where undefined, and the train-only columns that priors and weights read."""
    clean = laps[laps["clean"]]
    grid = StintGrid(clean)
    pace, number = grid.spread(clean["pace"]), grid.spread(clean["LapNumber"])
    loss = (lagged(pace, -1) - pace).round(6)
    jump = np.where(lagged(number, -1) == number + 1, loss.clip(-_LARGEST_JUMP_S, _LARGEST_JUMP_S), np.nan)
    to_cliff = grid.gather(_laps_to_cliff(pace, number))
    cliff = np.select([to_cliff <= 2, to_cliff <= 5, to_cliff > 5], [0, 1, 2], default=3)
    judged = grid.gather(np.isfinite(lagged(pace, -2)))
    # A crossing needs one more clean lap to confirm it, so the last but one is the furthest that could show it.
    furthest = np.fmax.reduce(np.where(np.isfinite(lagged(pace, -1)), number, np.nan), axis=1, keepdims=True)
    ends = _stint_ends(laps).loc[clean["stint_id"]].set_axis(clean.index)
    return pd.DataFrame(
        {
            JUMP: grid.gather(jump),
            CLIFF: pd.Categorical.from_codes(np.where(judged, cliff, -1), categories=CLIFF_CLASSES),
            LIFE: ends["last"] - clean["LapNumber"],
            OBSERVED: ends["observed"].astype(np.float64),
            "laps_to_cliff": np.where(judged, np.fmin(to_cliff, grid.gather(furthest - number)), np.nan),
            "cliff_observed": np.where(judged, np.isfinite(to_cliff), np.nan),
            "stint_length": ends["last"] - ends["first"] + 1,
            "stint_id": clean["stint_id"].astype(np.float64),
        },
        index=clean.index,
    )


def _laps_to_cliff(pace: Array, number: Array) -> Array:
    """Laps until pace is first over a second worse on two clean laps in a row; NaN if it never is."""
    sustained = np.minimum(pace, lagged(pace, -1))
    wait = np.full_like(pace, np.nan)
    for now in range(pace.shape[1] - 1):
        running = np.flatnonzero(np.isfinite(pace[:, now]))
        crossed = (sustained[running, now + 1 :] - pace[running, now, None]).round(6) > _CLIFF_LOSS_S
        first = number[running, now + 1 + crossed.argmax(axis=1)]
        wait[running, now] = np.where(crossed.any(axis=1), first - number[running, now], np.nan)
    return wait


def _stint_ends(laps: pd.DataFrame) -> pd.DataFrame:
    """Each stint's first and last lap, and whether the team ended it rather than the flag, a red flag or a failure."""
    known = laps[laps["stint_id"] >= 0]
    final = known.assign(last_stint=known.groupby(CAR)["Stint"].transform("max"))
    final = final.drop_duplicates("stint_id", keep="last").set_index("stint_id")
    suspended = final["TrackStatus"].fillna("").str.contains(_RED_FLAG)
    return pd.DataFrame(
        {
            "first": known.groupby("stint_id")["LapNumber"].min(),
            "last": final["LapNumber"],
            "observed": final["PitInTime"].notna() & (final["Stint"] < final["last_stint"]) & ~suspended,
        }
    )
