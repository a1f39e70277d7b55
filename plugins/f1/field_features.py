"""What the other cars say: traffic, the field's pace, and its stops.

A lap may read another car's lap only if that one has no higher number and was over when this one ended. So a
feature is the same whether a race is cut at a lap or at a moment. Arrays are (laps, cars), or (laps, cars, others).
"""

import numpy as np
import pandas as pd

from harness import Array
from harness_plugins.f1.lap_files import RACE
from harness_plugins.f1.lap_targets import lagged
from harness_plugins.f1.stint_features import WET_COMPOUNDS, median, ratio

_DIRTY_AIR_FADES_S = 1.5
_PIT_LOSS_S = 21
_NEVER_LAPS = 50
_DRIFT_LAPS = 5


def field_features(laps: pd.DataFrame) -> pd.DataFrame:
    """One row for each lap of `laps`, which holds pace and `lap_in_stint`."""
    columns = {
        "time": laps["Time"],
        "lap_time": laps["LapTime"],
        "pace": laps["pace"].where(laps["clean"]),
        "fuel_cost": laps["LapTime"] - laps["pace"],
        "age": laps["TyreLife"],
        "stint": laps["Stint"],
        "lap_in_stint": laps["lap_in_stint"],
        "pitted": laps["PitInTime"].notna(),
        "wet": laps["Compound"].isin(WET_COMPOUNDS),
        "compound": _codes(laps["Compound"]),
        "team": _codes(laps["Team"]),
    }
    values = np.array(list(columns.values()), dtype=np.float64)
    lap, driver = laps["LapNumber"].to_numpy(np.int64) - 1, _codes(laps["Driver"])
    features: dict[str, Array] = {}
    for rows in laps.groupby(RACE).indices.values():
        car = np.unique(driver[rows], return_inverse=True)[1]
        grids = np.full((len(columns), lap[rows].max() + 1, car.max() + 1), np.nan)
        grids[:, lap[rows], car] = values[:, rows]
        race = dict(zip(columns, grids, strict=True))
        race["usual"] = median(np.stack([_before(race["pace"], laps) for laps in range(3)], axis=-1))
        race["lead"], race["last_lead"] = _lead(race["time"], 0), _lead(race["time"], 1)
        for name, grid in (_traffic(race) | _lapping(race) | _field_pace(race) | _field_stops(race)).items():
            features.setdefault(name, np.empty(len(laps)))[rows] = grid[lap[rows], car]
    to_go = (laps["RaceLaps"] - laps["LapNumber"]).to_numpy()
    features["flag_age_vs_stops"] = features["tyre_age_vs_stops"] + to_go
    # Seconds that new tyres would win back before the flag, were they to wear as the field's have.
    features["stop_gain"] = features["field_drift_so_far"] / _DRIFT_LAPS * laps["TyreLife"].to_numpy() * to_go
    return pd.DataFrame(features, index=laps.index)


def _codes(column: pd.Series) -> Array:
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _before(grid: Array, laps: int = 1) -> Array:
    return lagged(grid, laps, axis=0)


def _lead(time: Array, laps: int) -> Array:
    """Seconds since each other car ended the lap `laps` before this one; NaN if it has yet to."""
    lead = time[:, :, None] - _before(time, laps)[:, None, :]
    return np.where((lead > 0) & ~np.eye(lead.shape[1], dtype=bool), lead, np.nan)


def _nearest(gaps: Array, *grids: Array) -> list[Array]:
    """The smallest gap, then each grid's value for the car at that gap."""
    gap = np.fmin.reduce(gaps, axis=2)
    other = (gaps == gap[:, :, None]).argmax(axis=2)
    return [gap, *(np.where(np.isnan(gap), np.nan, np.take_along_axis(grid, other, axis=1)) for grid in grids)]


def _mean(grid: Array, among: Array) -> Array:
    among = among & np.isfinite(grid)[:, None, :]
    return ratio(np.where(among, grid[:, None, :], 0).sum(axis=2), among.sum(axis=2))


def _traffic(race: dict[str, Array]) -> dict[str, Array]:
    time, pace, age, usual = race["time"], race["pace"], race["age"], race["usual"]
    lead, last_lead = race["lead"], race["last_lead"]
    stays_out = (race["pitted"] == 0)[:, None, :]
    gap, its_pace, its_usual, its_age = _nearest(np.where(stays_out, lead, np.nan), pace, usual, age)
    lapped_gap, lapped_usual = _nearest(last_lead, _before(usual))
    # Cars behind have yet to end this lap, so their gaps are those of the lap before.
    trail = _before(time)[:, None, :] - _before(time)[:, :, None]
    trail = np.where((trail > 0) & np.isfinite(last_lead), trail, np.nan)
    gap_behind, chaser_usual, chaser_age = _nearest(trail, _before(usual), _before(age))
    rejoins = np.where(stays_out, np.nan, lead - _PIT_LOSS_S)
    return {
        "gap_ahead": gap,
        "gap_ahead_change": gap - _before(gap),
        "gap_ahead_next": gap + usual - its_usual,
        "dirty_air": np.where(np.isnan(time), np.nan, np.nan_to_num(np.exp(-gap / _DIRTY_AIR_FADES_S))),
        "pace_vs_ahead": pace - its_pace,
        "pace_vs_ahead_usual": pace - its_usual,
        "tyre_age_vs_ahead": age - its_age,
        "cars_close_ahead": (lead < 5).sum(axis=2),
        "gap_to_backmarker_next": lapped_gap + usual - lapped_usual,
        "gap_to_rejoining_car": np.fmin.reduce(np.abs(rejoins), axis=2),
        "gap_behind": gap_behind,
        "gap_behind_next": gap_behind + chaser_usual - pace,
        "tyre_age_vs_behind": age - 1 - chaser_age,
        "cars_in_pit_window": (trail < _PIT_LOSS_S + 3).sum(axis=2),
        "laps_to_catch_ahead": _laps_to_close(gap, its_usual - usual),
        "laps_to_catch_backmarker": _laps_to_close(lapped_gap, lapped_usual - usual),
        "laps_until_caught": _laps_to_close(gap_behind, usual - chaser_usual),
    }


def _laps_to_close(gap: Array, gain_per_lap: Array) -> Array:
    return np.asarray(np.minimum(gap / gain_per_lap.clip(min=1e-3), _NEVER_LAPS))


def _lapping(race: dict[str, Array]) -> dict[str, Array]:
    """Blue flags cost a second or more, and can be foreseen by carrying the leaders on at their usual speed."""
    lap_time = (np.where(np.isnan(race["usual"]), race["lap_time"], race["usual"] + race["fuel_cost"])).clip(min=1)
    mine, theirs = lap_time[:, :, None], lap_time[:, None, :]
    laps_up = (race["lead"] - _PIT_LOSS_S * race["pitted"][:, None, :]).clip(min=0.1) / theirs
    gaps = (np.ceil(laps_up) - laps_up) * theirs
    wait = _laps_to_close(gaps, mine - theirs)
    lapped_by = np.nansum(np.floor(laps_up), axis=2)
    return {
        "laps_behind_leader": np.fmax.reduce(laps_up, axis=2),
        "gap_to_lapping_car": np.fmin.reduce(gaps, axis=2),
        "gap_to_lapping_car_next": np.fmin.reduce(gaps - (mine - theirs).clip(-4, 4), axis=2),
        "gap_since_lapped": np.fmin.reduce(np.where(laps_up >= 1, theirs - gaps, np.nan), axis=2),
        "laps_until_lapped": np.fmin.reduce(wait, axis=2),
        "lappings_within_3": (wait < 3).sum(axis=2),
        "lappings_within_7": (wait < 7).sum(axis=2),
        "lappings_this_lap": lapped_by - _before(lapped_by),
    }


def _field_pace(race: dict[str, Array]) -> dict[str, Array]:
    pace = race["pace"]
    ahead, field = np.isfinite(race["lead"]), np.isfinite(race["last_lead"])
    change = (pace - _before(pace)).clip(-3, 3)
    same_stint = race["stint"] == _before(race["stint"], _DRIFT_LAPS)
    drift = _before(np.where(same_stint, pace - _before(pace, _DRIFT_LAPS), np.nan).clip(-3, 3))
    same_compound = race["compound"][:, :, None] == _before(race["compound"])[:, None, :]
    teammate = race["team"][:, :, None] == _before(race["team"])[:, None, :]
    versus_field = pace - median(np.where(field, _before(pace)[:, None, :], np.nan))
    field_drift = _mean(drift, field)
    return {
        "ahead_pace_change": _mean(change, ahead),
        "field_pace_change": _mean(_before(change), field),
        "field_roughness": _mean(_before(np.abs(change)), field),
        "field_drift": field_drift,
        "field_drift_so_far": _mean_so_far(field_drift),
        "compound_drift_so_far": _mean_so_far(_mean(drift, field & same_compound)),
        "compound_drift": _mean(drift, field & same_compound),
        "pace_vs_field": versus_field,
        "pace_vs_field_unusual": versus_field - _before(_mean_so_far(versus_field.clip(-4, 4))),
        "pace_vs_teammate": pace - _mean(_before(pace), field & teammate),
        "field_on_wets": _mean(_before(race["wet"]), field),
    }


def _mean_so_far(grid: Array) -> Array:
    return ratio(np.nancumsum(grid, axis=0), np.isfinite(grid).cumsum(axis=0))


def _field_stops(race: dict[str, Array]) -> dict[str, Array]:
    ahead, field = np.isfinite(race["lead"]), np.isfinite(race["last_lead"])
    age, stint = _before(race["age"]), _before(race["stint"])
    same_compound = field & (race["compound"][:, :, None] == _before(race["compound"])[:, None, :])
    teammate = field & (race["team"][:, :, None] == _before(race["team"])[:, None, :])
    return {
        "cars_ahead_pitting": (ahead & (race["pitted"] == 1)[:, None, :]).sum(axis=2),
        "field_just_stopped": _mean(
            _before(np.where(np.isnan(race["stint"]), np.nan, race["lap_in_stint"] <= 4)), field
        ),
        "stint_vs_field": race["stint"] - _mean(stint, field),
        "stint_vs_teammate": race["stint"] - _mean(stint, teammate),
        "tyre_age_vs_field": race["age"] - _mean(age, field),
        "tyre_age_vs_compound": race["age"] - _mean(age, same_compound),
        "oldest_on_compound": np.fmax.reduce(np.where(same_compound, age[:, None, :], np.nan), axis=2),
        "field_on_compound": ratio(same_compound.sum(axis=2), field.sum(axis=2)),
        "tyre_age_vs_stops": race["age"] - _age_at_stops(race, field),
    }


def _age_at_stops(race: dict[str, Array], field: Array) -> Array:
    """The mean age at which the other cars have given up this compound so far."""
    result = np.full_like(race["age"], np.nan)
    for compound in np.unique(race["compound"][np.isfinite(race["compound"])]):
        fitted = race["compound"] == compound
        stopped = fitted & (race["pitted"] == 1) & (race["lap_in_stint"] > 3)
        ages, stops = (_before(np.nancumsum(grid, axis=0)) for grid in (stopped * race["age"], stopped))
        result[fitted] = ratio(_mean(ages, field), _mean(stops, field))[fitted]
    return result
