import numpy as np
import pandas as pd
import pytest

from harness_plugins.f1.simulator import simulate_laps

CAR = ["Year", "Round", "Driver"]


@pytest.fixture(scope="module")
def laps():
    return simulate_laps(seasons=3, races=8)


def test_the_seed_decides_everything():
    first = simulate_laps(seasons=1, races=2, drivers=3)
    pd.testing.assert_frame_equal(first, simulate_laps(seasons=1, races=2, drivers=3))
    assert not first.equals(simulate_laps(seasons=1, races=2, drivers=3, seed=1))


def test_laps_stints_and_positions_are_consistent(laps):
    cars = laps.groupby(CAR)
    assert (laps["LapNumber"] == cars.cumcount() + 1).all()
    later = laps["LapNumber"] > 1
    new_stint = cars["Stint"].diff()[later] == 1
    assert (new_stint == cars["PitInTime"].shift()[later].notna()).all()
    assert (new_stint == laps["PitOutTime"][later].notna()).all()
    assert (cars["TyreLife"].diff()[later][~new_stint] == 1).all()
    assert (laps["Position"] == laps.groupby(["Year", "Round", "LapNumber"])["Time"].rank()).mean() > 0.999


def test_fuel_wear_rain_and_safety_cars_show_in_lap_times(laps):
    seconds = laps["LapTime"].dt.total_seconds()
    loss = seconds - seconds.groupby(laps["Circuit"]).transform("median")
    clean = laps["IsAccurate"] & ~laps["Rainfall"] & (laps["Compound"] == "MEDIUM") & loss.notna()
    lap, age, _ = np.linalg.lstsq(laps.loc[clean, ["LapNumber", "TyreLife"]].assign(one=1), loss[clean])[0]
    assert lap < -0.03
    assert age > 0.03
    assert loss[laps["Rainfall"]].median() > 4
    assert loss[laps["TrackStatus"] == "4"].median() > 15


@pytest.mark.real_data
def test_columns_and_dtypes_are_those_of_real_laps(laps, real_data):
    real = pd.read_parquet(real_data / "f1_laps" / "laps_2018_2024.parquet")
    pd.testing.assert_series_equal(laps.dtypes, real.dtypes)
