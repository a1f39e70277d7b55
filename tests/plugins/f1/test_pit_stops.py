import subprocess
import sys
from importlib.metadata import entry_points
from importlib.resources import files

import pandas as pd
import pytest
from omegaconf import OmegaConf

from harness import PART, HarnessError, Request
from harness_plugins.f1.pit_stops import SimulatedPitStops, simulate_pit_stops
from tests.plugins.blocks.frames import labels, run, typed

CONFIG = OmegaConf.to_container(OmegaConf.create(files("harness_conf").joinpath("features/pit_stops.yaml").read_text()))


@pytest.fixture(scope="module")
def tables():
    return simulate_pit_stops(train_rows=3000, test_rows=500, original_rows=600)


def block(name):
    parameters = dict(CONFIG["blocks"][name])
    return entry_points(group="harness.blocks")[parameters.pop("plugin")].load()(**parameters)


def test_tables_have_the_competitions_shape(tables):
    train, test, extra = tables["train"], tables["test"], tables["extra"]
    assert (train.shape, test.shape, extra.shape) == ((3000, 16), (500, 15), (600, 16))
    assert tables["sample"]["id"].equals(test["id"])
    assert set(extra) ^ set(train) == {"id", "Normalized_TyreLife"}
    assert extra["Compound"].isna().any()
    assert train["Driver"].str.fullmatch(r"D\d{3}").mean() > 0.8
    assert not pd.concat([train, test]).duplicated(["Year", "Race", "Driver", "LapNumber"]).any()
    assert 0.14 < train["PitNextLap"].mean() < 0.22


def test_old_tyres_stop_more_often(tables):
    rate = tables["train"].query("Compound == 'MEDIUM'").groupby(tables["train"]["TyreLife"] > 20)["PitNextLap"].mean()
    assert rate[True] > 4 * rate[False]


def test_sizes_past_the_limit_are_refused():
    with pytest.raises(HarnessError, match="8,000,000"):
        simulate_pit_stops(train_rows=10**9)


def test_the_demo_data_set_reads_the_simulation():
    data = SimulatedPitStops(train_rows=300, test_rows=50, original_rows=40).load(Request(folder=None))
    assert data.frame[PART].value_counts().to_dict() == {"train": 300, "test": 50, "extra": 40}
    assert (data.targets, data.kind, len(data.features)) == (("PitNextLap",), "binary", 14)


def test_the_command_writes_files_and_never_replaces_any(tmp_path):
    command = [sys.executable, "-m", "harness_plugins.f1.pit_stops", str(tmp_path), "--rows", "200"]
    subprocess.run(command, check=True, capture_output=True)
    assert len(pd.read_csv(tmp_path / "train.csv")) == 200
    assert len(list(tmp_path.iterdir())) == 4
    assert "Name another folder" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(("matrix", "width"), [("core", 35), ("domain", 108), ("public_te", 41), ("lean", 28)])
def test_matrix_widths(tables, matrix, width):
    frame = typed(tables["train"].drop(columns=["id", "PitNextLap"]))
    known = labels(tables["train"]["PitNextLap"])
    added = [name for used in CONFIG["matrices"][matrix]["blocks"] for name in run(block(used), frame, known)]
    assert len({*frame, *added} - {PART}) == width


def test_every_block_runs_and_no_two_share_a_column_name(tables):
    frame = typed(tables["train"].drop(columns=["id", "PitNextLap"]))
    known = labels(tables["train"]["PitNextLap"])
    names = pd.Series([name for used in CONFIG["blocks"] for name in run(block(used), frame, known)])
    # These recur only between the core and the lean recipes, which no matrix mixes.
    shared = {"Driver_count", "Race_count", "Compound_count", "Race_x_Compound", "Race_x_Compound_te"}
    assert set(names[names.duplicated()]) == shared


def test_domain_formulas_on_one_worked_row():
    row = {"Compound": ["SOFT"], "TyreLife": 20, "RaceProgress": 0.65, "Stint": 6, "LapNumber": 39, "Driver": "D100"}
    frame = typed(row | {"Cumulative_Degradation": -42, "LapTime_Delta": 1.5, "Position_Change": -2})
    names = ["race_tyre_algebra", "compound_structure", "public_domain_features", "driver_structure"]
    got = pd.concat([run(block(name), frame) for name in names], axis=1).iloc[0]
    expected = {
        "race_length": 60,
        "laps_left": 21,
        "tyre_per_race_hardness": 1 / 3,
        "overshoot": 0.16,
        "degradation_rate": -2,
        "tyre_places_lost": 40,
        "urgency": 0.8 * 0.65 * 1.8,
        "laps_past_window": 4,
        "late_wear": 0.52,
        "driver_number": 100,
        "driver_number_bin": 2,
    }
    assert got[list(expected)].to_dict() == pytest.approx(expected)
    assert got["race_phase"] == "mid"
