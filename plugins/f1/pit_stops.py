"""Simulated races in the shape of Kaggle's Playground S6E5, for the demo and for benchmarks.

python -m harness_plugins.f1.pit_stops DIR [--rows N] [--seed N]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from harness import Array, Data, HarnessError, Request
from harness_plugins.datasets.files import CompetitionFiles
from harness_plugins.f1.simulator import COMPOUNDS, Circuits, Drivers, driver_codes, race_names, run_races

TARGET = "PitNextLap"
FILE_NAMES = {
    "train": "train.csv",
    "test": "test.csv",
    "sample": "sample_submission.csv",
    "extra": "f1_strategy_dataset_v4.csv",
}
MOST_ROWS = 8_000_000
_FIRST_YEAR, _YEARS, _RACES, _CARS = 2022, 4, 26, 20
# The competition's rows are about one lap in six, and far richer in stops than a race is.
_SHARE_OF_OTHER_LAPS = 0.13
# A heat runs each race of each year once. This is safely below the rows that one yields.
_ROWS_A_HEAT = 14_000
_HEATS_AT_ONCE = 6


def _heats(rows: int) -> int:
    return -(-rows // _ROWS_A_HEAT)


def _sample_laps(
    circuits: Circuits, drivers: Drivers, event: Array, field: Array, random: np.random.Generator
) -> pd.DataFrame:
    """Every lap before a stop and a share of the others, with text columns still as integers."""
    run = run_races(circuits, drivers, event % _RACES, field, random)
    stops_next = np.roll(run["pit_in"] & run["running"], -1, axis=2)
    stops_next[..., -1] = False
    race, car, lap = np.nonzero(
        run["running"] & (stops_next | (random.random(stops_next.shape) < _SHARE_OF_OTHER_LAPS))
    )
    now, before = (race, car, lap), (race, car, np.maximum(lap - 1, 0))
    venue, seconds, age = event[race] % _RACES, run["seconds"], run["age"][now].astype(np.float64)
    # A stint's first lap leaves the pits, so wear is counted from its second.
    began = np.maximum.accumulate(run["pit_out"] * np.arange(seconds.shape[2], dtype=np.int16), axis=2)[now]
    return pd.DataFrame(
        {
            "Driver": field[race, car],
            "Compound": run["compound"][now],
            "Race": venue,
            "Year": _FIRST_YEAR + event[race] // _RACES,
            "PitStop": run["pit_out"][now].astype(np.int64),
            "LapNumber": lap + 1,
            "Stint": run["stint"][now].astype(np.int64),
            "TyreLife": age,
            "Position": run["position"][now].astype(np.int64),
            "LapTime (s)": seconds[now],
            "LapTime_Delta": (seconds[now] - seconds[before]).round(3),
            "Cumulative_Degradation": (seconds[now] - seconds[race, car, np.minimum(began + 1, lap)]).round(3),
            "RaceProgress": (lap + 1) / circuits.laps[venue],
            "Position_Change": (run["position"][before] - run["position"][now]).astype(np.float64),
            TARGET: stops_next[now].astype(np.float64),
        }
    )


def _table(
    rows: int, circuits: Circuits, drivers: Drivers, names: list[str], random: np.random.Generator
) -> pd.DataFrame:
    """`rows` shuffled laps. Each race is run in as many heats as that takes, and no driver is in two of them."""
    events, heats = _YEARS * _RACES, max(_heats(rows), 1)
    entrants = random.permuted(np.tile(np.arange(len(names)), (events, 1)), axis=1)[:, : heats * _CARS]
    field, event = entrants.reshape(-1, _CARS), np.repeat(np.arange(events), heats)
    step = events * _HEATS_AT_ONCE
    batches = [
        _sample_laps(circuits, drivers, event[start : start + step], field[start : start + step], random)
        for start in range(0, len(event), step)
    ]
    laps = pd.concat(batches, ignore_index=True)
    laps = laps.take(random.choice(len(laps), rows, replace=False)).reset_index(drop=True)
    levels = {"Driver": names, "Compound": list(COMPOUNDS), "Race": race_names(_RACES)}
    return laps.assign(**{column: pd.Index(texts)[laps[column]] for column, texts in levels.items()})


def simulate_pit_stops(
    *, train_rows: int = 12_000, test_rows: int = 5_000, original_rows: int = 3_000, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """The tables `train`, `test`, `sample` and `extra`, the last being the "original" data.

    As in the competition, most drivers have codes like `D044`, and the original has only named drivers, no id,
    gaps in Compound and the further column `Normalized_TyreLife`.
    """
    if min(train_rows, test_rows, original_rows) < 0 or max(train_rows + test_rows, original_rows) > MOST_ROWS:
        raise HarnessError(f"The simulator makes 0 to {MOST_ROWS:,} rows, train and test together. Ask for that many.")
    world, competition, original = np.random.default_rng(seed).spawn(3)
    named = driver_codes(max(30, _CARS * _heats(original_rows)))
    names = named + [f"D{number:03d}" for number in range(max(200, _CARS * _heats(train_rows + test_rows)))]
    circuits, drivers = Circuits.draw(_RACES, world), Drivers.draw(len(names), world)

    laps = _table(train_rows + test_rows, circuits, drivers, names, competition).reset_index(names="id")
    test = laps.iloc[train_rows:].drop(columns=TARGET).reset_index(drop=True)
    extra = _table(original_rows, circuits, drivers, named, original).astype({TARGET: np.int64})
    stint = extra.groupby(["Year", "Race", "Driver", "Stint"])["TyreLife"]
    extra.insert(len(extra.columns) - 1, "Normalized_TyreLife", extra["TyreLife"] / stint.transform("max"))
    extra["Compound"] = extra["Compound"].mask(np.arange(original_rows) % 500 == 7)
    return {"train": laps.iloc[:train_rows], "test": test, "sample": test[["id"]].assign(**{TARGET: 0}), "extra": extra}


class SimulatedPitStops(CompetitionFiles):
    """The demo's data: simulated races, read as the competition's files would be."""

    train_rows: int = Field(default=12_000, ge=100)
    test_rows: int = Field(default=5_000, ge=1)
    original_rows: int = Field(default=3_000, ge=0)
    seed: int = Field(default=0, ge=0)

    def load(self, request: Request) -> Data:
        tables = simulate_pit_stops(
            train_rows=self.train_rows, test_rows=self.test_rows, original_rows=self.original_rows, seed=self.seed
        )
        frames = {part: table for part, table in tables.items() if len(table)}
        return super().load(replace(request, folder=None, frames=frames, elsewhere=()))


def main() -> None:
    parser = argparse.ArgumentParser(description="Write simulated races as the files of Playground S6E5.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=439_140, help="train rows; test and the original keep their shares")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    paths = {part: given.folder / name for part, name in FILE_NAMES.items()}
    if taken := [path for path in paths.values() if path.exists()]:
        parser.error(f"{taken[0]} exists, and may be real data. Name another folder.")
    if given.seed < 0:
        parser.error("The seed cannot be negative.")
    scale = given.rows / 439_140
    try:
        tables = simulate_pit_stops(
            train_rows=given.rows,
            test_rows=round(188_165 * scale),
            original_rows=round(101_371 * scale),
            seed=given.seed,
        )
    except HarnessError as error:
        parser.error(str(error))
    given.folder.mkdir(parents=True, exist_ok=True)
    for part, table in tables.items():
        table.to_csv(paths[part], index=False)
        print(f"{paths[part]}: {len(table):,} simulated rows")


if __name__ == "__main__":
    main()
