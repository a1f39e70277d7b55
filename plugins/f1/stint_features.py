"""What a car's own laps so far say: where it is in race and stint, and how its pace has moved."""

import numpy as np
import pandas as pd

from harness import Array
from harness_plugins.f1.lap_files import CAR
from harness_plugins.f1.lap_targets import StintGrid, lagged

WET_COMPOUNDS = ("INTERMEDIATE", "WET")


def progress_features(laps: pd.DataFrame) -> pd.DataFrame:
    """Position in race and stint, and the weather, for every lap."""
    car = laps.groupby(CAR).ngroup()
    number = laps["LapNumber"]
    lap_in_stint = number - number.groupby(laps["stint_id"]).transform("first") + 1
    neutralised = laps["TrackStatus"].isin([s for s in laps["TrackStatus"].dropna().unique() if set(s) & set("4567")])
    new_compound = ~laps.assign(car=car).duplicated(["car", "Compound"]) & laps["Compound"].notna()
    new_compound &= laps["Compound"] != "UNKNOWN"
    to_go = laps["RaceLaps"] - number
    return pd.DataFrame(
        {
            "lap": number,
            "laps_to_go": to_go,
            "fuel_kg": laps["fuel_kg"],
            "stint": laps["Stint"],
            "lap_in_stint": lap_in_stint.where(laps["stint_id"] >= 0),
            "tyre_age": laps["TyreLife"],
            "tyre_age_at_flag": laps["TyreLife"] + to_go,
            "race_share_on_tyre": laps["TyreLife"] / laps["RaceLaps"],
            "race_share_at_flag": (laps["TyreLife"] + to_go) / laps["RaceLaps"],
            "compounds_used": new_compound.groupby(car).cumsum(),
            "laps_since_neutralised": number - number.where(neutralised).groupby(car).ffill(),
            "position": laps["Position"],
            "places_gained": -laps["Position"].groupby(car).diff(),
            "track_temp": laps["TrackTemp"],
            "track_temp_change": laps["TrackTemp"].groupby(car).diff(5),
            "air_temp": laps["AirTemp"],
            "humidity_change": laps["Humidity"].groupby(car).diff(5),
            "rain": laps["Rainfall"],
        }
    ).astype(np.float64)


def pace_features(clean: pd.DataFrame) -> pd.DataFrame:
    """Each clean lap against the stint's earlier clean laps. Positive seconds mean that this lap was slower."""
    grid = StintGrid(clean)
    pace, number = grid.spread(clean["pace"]), grid.spread(clean["LapNumber"])
    pace, number = pace - pace[:, :1], number - number[:, :1]
    earlier = [lagged(pace, steps) for steps in range(1, 7)]
    change = pace - earlier[0]
    slope, fitted = _trend(number, pace, keep=1)
    recent_slope, recent_fitted = _trend(number, pace, keep=0.8)
    push = lagged(fitted, 1) + np.nan_to_num(lagged(slope, 1)) * (number - lagged(number, 1)) - pace
    grids = {
        "pace_change": change,
        "pace_change_2": pace - earlier[1],
        "pace_change_3": pace - earlier[2],
        "pace_vs_first": pace,
        "pace_vs_best": pace - np.fmin.accumulate(earlier[0], axis=1),
        "pace_vs_mean": pace - lagged(_decayed_mean(pace, 1), 1),
        "pace_vs_recent_mean": pace - lagged(_decayed_mean(pace, 0.6), 1),
        "pace_vs_recent_trend": pace - recent_fitted,
        "pace_roughness": _decayed_mean(np.abs(change).clip(max=2), 0.8),
        "wear_slope": slope,
        "recent_wear_slope": recent_slope,
        "push_residual": push,
        "push_sum_short": _decayed_sum(push.clip(-2, 2), 0.6),
        "push_sum_long": _decayed_sum(push.clip(-2, 2), 0.9),
        "laps_since_clean": number - lagged(number, 1),
    }
    features = pd.DataFrame({name: grid.gather(values) for name, values in grids.items()}, index=clean.index)
    window = np.column_stack([grid.gather(pace - before) for before in earlier])
    features["pace_vs_median_3"] = median(window[:, :3])
    features["pace_vs_median_6"] = median(window)
    features["pace_vs_best_3"] = np.fmax.reduce(window[:, :3], axis=1)
    features["pace_vs_race_best"] = clean["pace"] - clean.groupby(CAR)["pace"].cummin()
    dirty_air = grid.spread(clean["dirty_air"])
    features["dirty_air_recent"] = grid.gather(_decayed_mean(dirty_air, 0.7))
    features["dirty_air_total"] = grid.gather(_decayed_sum(dirty_air, 1))
    return features


def median(values: Array) -> Array:
    """The median along the last axis, skipping NaN. `np.nanmedian` is slow on short rows and warns of empty ones."""
    ordered = np.sort(values, axis=-1)
    count = np.isfinite(values).sum(axis=-1, keepdims=True)
    middle = [np.take_along_axis(ordered, position, axis=-1) for position in ((count - 1) // 2, count // 2)]
    return np.asarray((middle[0] + middle[1])[..., 0] / 2)


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 1e-9, bottom, np.nan))


def _decayed_sum(grid: Array, keep: float) -> Array:
    total = np.nan_to_num(np.asfortranarray(grid, dtype=np.float64))
    for lap in range(1, total.shape[1]):
        total[:, lap] += keep * total[:, lap - 1]
    return total


def _decayed_mean(grid: Array, keep: float) -> Array:
    return ratio(_decayed_sum(grid, keep), _decayed_sum(np.isfinite(grid), keep))


def _trend(x: Array, y: Array, keep: float) -> tuple[Array, Array]:
    """The slope of the least-squares line through the laps so far, and its value at the latest."""
    mean_x, mean_y = _decayed_mean(x, keep), _decayed_mean(y, keep)
    slope = ratio(_decayed_mean(x * y, keep) - mean_x * mean_y, _decayed_mean(x * x, keep) - mean_x**2)
    return slope, mean_y + np.nan_to_num(slope) * (x - mean_x)
