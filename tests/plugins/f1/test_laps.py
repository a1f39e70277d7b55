import numpy as np
import pandas as pd
import pytest

from harness import HarnessError, Labels, Regression, Request
from harness_plugins.f1.lap_targets import CLIFF, JUMP, LIFE, OBSERVED
from harness_plugins.f1.laps import Laps
from harness_plugins.f1.simulator import simulate_laps
from harness_plugins.f1.tyre_priors import TyrePriors

TIMES = ["Time", "LapTime", "PitInTime", "PitOutTime"]
WEATHER = ["AirTemp", "Humidity", "Pressure", "Rainfall", "TrackTemp", "WindDirection", "WindSpeed"]


def load(laps):
    return Laps().load(Request(None, frames={"train": laps}))


def scheduled(laps):
    return laps.assign(RaceLaps=laps.groupby(["Year", "Round"])["LapNumber"].transform("max"))


def priors_of(data):
    return TyrePriors().learn(data.frame, Labels(Regression(), np.zeros((0, 1)), np.ones(0), data.outcomes))


@pytest.fixture(scope="module")
def laps():
    return simulate_laps(seasons=2, races=2, drivers=12)


@pytest.fixture(scope="module")
def data(laps):
    return load(laps)


def one_car(pace, stints, stops=(), status=None):
    """A race whose fuel-corrected pace is `pace`."""
    number = np.arange(1, len(pace) + 1)
    seconds = np.array(pace) + 3.3 * (1 - (number - 1) / len(pace))
    laps = pd.DataFrame({"LapNumber": number, "LapTime": seconds, "Time": np.nancumsum(seconds), "Stint": stints})
    return laps.assign(
        **{"Year": 2024, "Round": 1, "Race": "Test", "Driver": "AAA", "Compound": "SOFT"},
        TyreLife=laps.groupby("Stint").cumcount() + 1,
        PitInTime=laps["Time"].where(laps["LapNumber"].isin(stops)),
        PitOutTime=laps["Time"].where((laps["LapNumber"] - 1).isin(stops)),
        TrackStatus=[(status or {}).get(lap, "1") for lap in number],
    )


def test_a_cliff_must_exceed_a_second_and_hold_on_the_next_clean_lap():
    pace = [95, 90, 92, 90.5, 91, 91, 99, 91.2, 91.6, 91.6, 120]
    data = load(one_car(pace, [1] * 11, status={7: "4"}))
    outcomes = data.outcomes.set_axis(data.frame["lap"])
    assert list(data.train_ids[:2]) == ["2024-01-AAA-2", "2024-01-AAA-3"]
    np.testing.assert_allclose(outcomes[JUMP], [2, -1.5, 0.5, 0, np.nan, 0.4, 0, 10, np.nan])
    assert outcomes.loc[[2, 3, 4, 5], CLIFF].tolist() == ["6_plus", "none_in_stint", "3_to_5", "none_in_stint"]
    assert outcomes.loc[[10, 11], CLIFF].isna().all()
    assert outcomes.loc[[2, 3, 4], ["laps_to_cliff", "cliff_observed"]].to_numpy().tolist() == [[6, 1], [7, 0], [5, 1]]


def test_only_a_chosen_stop_is_an_observed_end():
    data = load(one_car([90] * 12, [1] * 4 + [2] * 4 + [3] * 4, stops=[4, 8, 12], status={8: "45"}))
    assert data.frame["lap"].tolist() == [2, 3, 6, 7, 10, 11]
    assert data.outcomes[LIFE].tolist() == [2, 1] * 3
    assert data.outcomes[OBSERVED].tolist() == [1, 1, 0, 0, 0, 0]


def assert_cuts_change_no_feature(race, data, cuts):
    state = priors_of(data)

    def features(laps):
        ids, frame = Laps().load_new(laps, data.schema)
        frame = frame.join(TyrePriors().apply(frame, state)).set_axis(ids)
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))

    race = scheduled(race)
    whole = features(race)
    for lap in cuts:
        moment = race.loc[race["LapNumber"] == lap, "Time"].median()
        for kept in (race["LapNumber"] <= lap, race["Time"] <= moment):
            cut = features(race[kept])
            assert 0 < len(cut) < len(whole)
            pd.testing.assert_frame_equal(cut, whole.loc[cut.index], rtol=1e-9, atol=1e-9)
    return whole


def test_cutting_a_race_at_a_lap_or_a_moment_changes_no_feature(laps, data):
    whole = assert_cuts_change_no_feature(laps.query("Year == 2024 and Round == 2"), data, [3, 17, 28, 41])
    assert whole["prior_wear_slope"].notna().any()
    assert set(data.features) <= set(whole)
    assert not {"Driver", "Year", *data.outcomes} & set(data.features)


@pytest.mark.real_data
@pytest.mark.parametrize(("year", "round_"), [(2018, 1), (2021, 5), (2023, 13), (2024, 21)])
def test_cutting_a_real_race_changes_no_feature(real_data, year, round_):
    laps = pd.read_parquet(real_data / "f1_laps").query("Round == @round_ and Year <= @year")
    assert_cuts_change_no_feature(laps.query("Year == @year"), load(laps), [9, 14, 25, 38, 50])


def test_priors_read_no_outcome_of_the_same_or_a_later_race(laps, data):
    learned_early = priors_of(load(laps.query("Year == 2023")))
    frame = data.frame.query("Year == 2023 or Round == 1").reset_index(drop=True)
    priors = TyrePriors().apply(frame, priors_of(data))
    pd.testing.assert_frame_equal(priors, TyrePriors().apply(frame, learned_early))
    assert priors[(frame["Year"] == 2023) & (frame["Round"] == 1)].isna().all(axis=None)
    assert priors.loc[frame["Year"] == 2024, "prior_wear_slope"].notna().any()


def test_a_new_circuit_gets_its_compounds_prior_and_a_new_compound_none(data):
    frame = data.frame.iloc[[0, 0]].reset_index(drop=True)
    frame = frame.assign(Year=2025.0, Circuit="new", Compound=[frame["Compound"][0], "C6"])
    assert TyrePriors().apply(frame, priors_of(data))["prior_wear_slope"].notna().tolist() == [True, False]


def test_several_files_with_times_in_any_form_give_one_table(laps, data, tmp_path):
    first, second, third, fourth = (race for _, race in laps.groupby(["Year", "Round"]))
    in_seconds = {name: laps[name].dt.total_seconds() for name in TIMES}
    first.to_parquet(tmp_path / "d.parquet")
    second.sample(frac=1, random_state=0).to_csv(tmp_path / "c.csv")
    third.assign(**in_seconds).to_csv(tmp_path / "b.csv", index=False)
    fourth.astype(dict.fromkeys(TIMES, str) | {"TrackStatus": float}).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "README.md").write_text("Not laps.")
    read = Laps().load(Request(tmp_path))
    assert read.train_ids.is_unique
    assert read.train_ids.equals(data.train_ids)
    pd.testing.assert_frame_equal(read.frame, data.frame)
    pd.testing.assert_frame_equal(read.outcomes, data.outcomes)


def test_optional_columns_may_be_absent(laps, data):
    bare = load(laps.drop(columns=[*WEATHER, "Circuit", "Team", "Position"]))
    assert bare.features == data.features
    assert bare.frame[["track_temp", "rain", "Team", "position"]].isna().all(axis=None)
    assert bare.frame["Circuit"].tolist() == bare.frame["Race"].tolist()
    assert "No weather for 4" in bare.notes[-1]
    pd.testing.assert_frame_equal(bare.outcomes, data.outcomes)


def test_a_race_without_lap_times_is_left_out_with_a_note(laps):
    data = load(laps.assign(LapTime=laps["LapTime"].where((laps["Year"] == 2023) | (laps["Round"] == 1))))
    assert len(data.frame[["Year", "Round"]].drop_duplicates()) == 3
    assert data.notes[1].startswith("Left out")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda laps: laps.drop(columns="Year"), "lacks Year"),
        (lambda laps: laps.assign(LapTime=pd.NaT), "None of the laps is clean"),
        (lambda laps: laps.iloc[:0], "None of the laps is clean"),
        (lambda laps: laps.assign(LapTime="91,5"), "row 1: LapTime is '91,5'"),
        (lambda laps: laps.assign(LapTime=91500), "Give times in seconds"),
        (lambda laps: laps.assign(TrackStatus="green"), "status digits"),
        (lambda laps: laps.assign(LapNumber=laps["LapNumber"].shift()), "whole number as its LapNumber"),
        (lambda laps: pd.concat([laps, laps.head(3)]), "appears twice"),
        (lambda laps: laps.assign(RaceLaps=10), "outside the race"),
        (lambda laps: laps.assign(LapNumber=laps["LapNumber"] * 10**6), "500 at most"),
    ],
)
def test_bad_laps_get_a_message(laps, spoil, message):
    with pytest.raises(HarnessError, match=message):
        load(spoil(laps))


def test_a_folder_without_lap_files_gets_a_message(tmp_path):
    with pytest.raises(HarnessError, match="holds no lap file"):
        Laps().load(Request(tmp_path))


def test_a_race_under_way_needs_its_length(laps, data):
    later = laps.query("Year == 2024 and Round == 1").assign(Year=2025)
    assert len(Laps().load_new(later, data.schema)[0]) > 100
    with pytest.raises(HarnessError, match="Add a RaceLaps column"):
        Laps().load_new(later.query("LapNumber <= 30"), data.schema)
