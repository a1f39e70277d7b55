"""The data sets of the tyre models: one row a clean lap, from lap files or from the simulator."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from harness import PART, Data, Dataset, HarnessError, Request, State
from harness_plugins.f1.field_features import field_features
from harness_plugins.f1.lap_files import RACE, read_laps, typed_laps
from harness_plugins.f1.lap_targets import targets, with_pace
from harness_plugins.f1.stint_features import pace_features, progress_features

NOT_FEATURES = ("Year", "Round", "Race", "Driver", "age_band", PART)
"""Columns of the frame for folds, baselines and reports."""

# An extra formation lap or two shortens a finished race.
_SHORTFALL_LAPS = 3


class Laps(Dataset):
    """Every lap file in `data.dir`. There are no test rows: the last season is the test."""

    encoding: str = "utf-8"

    def read(self, request: Request) -> pd.DataFrame:
        if "train" in request.frames:
            return typed_laps({"the train frame": request.frames["train"]})
        if request.folder is None:
            raise HarnessError("No laps were given. Set data.dir to a folder of lap files.")
        return read_laps(request.folder, self.encoding)

    def load(self, request: Request) -> Data:
        laps = with_pace(self.read(request))
        ids, frame = lap_table(laps, "train")
        races = laps.groupby(RACE).agg(Circuit=("Circuit", "first"), laps=("RaceLaps", "max")).reset_index()
        return Data(
            frame=frame,
            outcomes=targets(laps).reset_index(drop=True),
            features=tuple(name for name in frame if name not in NOT_FEATURES),
            train_ids=ids,
            test_ids=ids[:0],
            notes=_notes(laps),
            schema={"races": races},
        )

    def load_new(self, source: Path | pd.DataFrame, schema: State) -> tuple[pd.Index, pd.DataFrame]:
        laps = read_laps(source, self.encoding) if isinstance(source, Path) else typed_laps({"the new laps": source})
        _refuse_unfinished(laps, schema["races"])
        return lap_table(with_pace(laps), "test")


class SimulatedLaps(Laps):
    """Simulated seasons, for the demo and for tests."""

    seasons: PositiveInt = 7
    races: PositiveInt = 12
    drivers: PositiveInt = 10
    seed: NonNegativeInt = 0

    def read(self, request: Request) -> pd.DataFrame:
        from harness_plugins.f1.simulator import simulate_laps

        return typed_laps({"the simulator": simulate_laps(**self.model_dump(exclude={"encoding"}))})


def lap_table(laps: pd.DataFrame, part: str) -> tuple[pd.Index, pd.DataFrame]:
    """The ids, such as `2024-03-VER-17`, and the features of the clean laps."""
    if not laps["clean"].any():
        raise HarnessError(
            "None of the laps is clean. A clean lap comes after lap 1, has a LapTime, Stint and TyreLife, "
            "TrackStatus 1, and no PitInTime or PitOutTime. Check those columns, or add more laps."
        )
    progress = progress_features(laps)
    field = field_features(laps.assign(lap_in_stint=progress["lap_in_stint"]))
    clean = laps.assign(dirty_air=field["dirty_air"])[laps["clean"]]
    names = clean[["Race", "Driver", "Compound", "Team", "Circuit"]]
    parts = [
        clean[RACE].assign(age_band=np.minimum(clean["TyreLife"] // 5, 7)),
        names.assign(**{PART: part}).astype("category"),
        progress[laps["clean"]],
        pace_features(clean),
        field[laps["clean"]],
    ]
    keys = zip(*(clean[name].tolist() for name in (*RACE, "Driver", "LapNumber")), strict=True)
    ids = pd.Index([f"{year:.0f}-{round_:02.0f}-{driver}-{lap:.0f}" for year, round_, driver, lap in keys], name="id")
    return ids, pd.concat(parts, axis=1).reset_index(drop=True)


def _notes(laps: pd.DataFrame) -> tuple[str, ...]:
    races = laps.groupby(RACE).agg(name=("Race", "first"), clean=("clean", "sum"), weather=("TrackTemp", "count"))
    notes = [f"{races['clean'].sum():,} clean laps of {len(laps):,}, from {len(races)} races."]
    if empty := [f"{name} {year:.0f}" for (year, _), name in races.loc[races["clean"] == 0, "name"].items()]:
        notes.append(f"Left out, having no clean timed lap: {', '.join(empty)}.")
    if without := (races["weather"] == 0).sum():
        notes.append(f"No weather for {without} of the races: those features stay missing.")
    if mixed := (laps[laps["clean"]].groupby("stint_id")["Compound"].nunique() > 1).sum():
        notes.append(f"{mixed} of the stints name more than one Compound. Each spelling counts as its own compound.")
    return tuple(notes)


def _refuse_unfinished(laps: pd.DataFrame, known: pd.DataFrame) -> None:
    """Without RaceLaps, a race under way would be read as ending now, with an empty tank."""
    usual = known.groupby("Circuit", observed=True)["laps"].median()
    trained = known.set_index(RACE)["laps"]
    for key, race in laps.groupby(RACE):
        run = race["LapNumber"].max()
        expected = trained.get(key, usual.get(race["Circuit"].iloc[0], usual.min()))
        if race["RaceLaps"].isna().all() and run < expected - _SHORTFALL_LAPS:
            raise HarnessError(
                f"{race['Race'].iloc[0]} {key[0]:.0f} stops at lap {run:.0f}, where about {expected:.0f} were "
                "expected. Add a RaceLaps column with the race's scheduled length: fuel and laps to go depend on it."
            )
