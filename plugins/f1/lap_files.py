"""Reading FastF1's `session.laps`, saved as parquet or CSV, into one typed and checked table."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from harness import HarnessError, read_table

RACE = ["Year", "Round"]
CAR = [*RACE, "Driver"]
LAP = [*CAR, "LapNumber"]

_REQUIRED = (*LAP, "Race", "Time", "LapTime", "Stint", "Compound", "TyreLife", "PitInTime", "PitOutTime", "TrackStatus")
_MISSING = ("", "nan", "nat", "na", "n/a", "#n/a", "<na>", "none", "null")
_SUFFIXES = (".parquet", ".pq", ".csv", ".csv.gz", ".csv.zip")
# Traffic features hold a laps x cars x cars array for each race.
_MOST_LAPS = 500
_MOST_CARS = 80
_PLAUSIBLE_LAP_S = (10, 1000)


def read_laps(place: Path, encoding: str) -> pd.DataFrame:
    """The laps of one file, or of every lap file in a folder."""
    files = sorted(place.iterdir()) if place.is_dir() else [place]
    files = [file for file in files if file.name.lower().endswith(_SUFFIXES) and not file.name.startswith(".")]
    if not files:
        raise HarnessError(
            f"{place} holds no lap file. Save FastF1's session.laps there as .parquet or .csv; docs/tyres.md shows how."
        )
    return typed_laps({file.name: read_table(file, encoding=encoding) for file in files})


def typed_laps(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The named tables as one, sorted by car and lap, with times in seconds and absent optional columns missing."""
    laps = pd.concat([_typed(table, name) for name, table in tables.items()], ignore_index=True)
    laps["Circuit"] = laps["Circuit"].fillna(laps["Race"])
    repeated = laps.duplicated(LAP)
    if repeated.any():
        raise HarnessError(
            f"{_name_lap(laps[repeated].iloc[0])} appears twice ({repeated.sum():,} repeats in all). Keep each race in "
            "one file only, and leave out sprints, which share their Year and Round with a Grand Prix."
        )
    beyond = (laps["LapNumber"] < 1) | (laps["LapNumber"] > np.fmin(laps["RaceLaps"], _MOST_LAPS))
    if beyond.any():
        raise HarnessError(
            f"{_name_lap(laps[beyond].iloc[0])} lies outside the race. LapNumber must run from 1 to RaceLaps, "
            f"the scheduled length, and to {_MOST_LAPS} at most."
        )
    if laps.groupby(RACE)["Driver"].nunique().max() > _MOST_CARS:
        raise HarnessError(f"A race has over {_MOST_CARS} drivers. Give each race its own Year and Round.")
    return laps.sort_values(LAP, ignore_index=True)


def _name_lap(lap: pd.Series) -> str:
    return f"Lap {lap['LapNumber']:.0f} of {lap['Driver']} in round {lap['Round']:.0f} of {lap['Year']:.0f}"


def _typed(table: pd.DataFrame, source: str) -> pd.DataFrame:
    spelled = {name.casefold(): name for name in _COLUMNS}
    table = table.rename(columns=lambda name: spelled.get(str(name).strip().casefold(), name)).reset_index(drop=True)
    if twice := [name for name in table.columns[table.columns.duplicated()] if name in _COLUMNS]:
        raise HarnessError(f"{source} has two columns named {twice[0]}. Remove one.")
    if absent := [name for name in _REQUIRED if name not in table]:
        raise HarnessError(
            f"{source} lacks {', '.join(absent)}. A lap file is FastF1's session.laps with Year, Round and Race "
            "added; docs/tyres.md shows how to save one. Keep other tables out of the folder."
        )
    table = table.reindex(columns=list(_COLUMNS))
    laps = pd.DataFrame({name: _column(table[name], source) for name in _COLUMNS})
    for name in LAP:
        wrong = laps[name].isna() if name == "Driver" else laps[name] % 1 != 0
        if wrong.any():
            need = "a Driver" if name == "Driver" else f"a whole number as its {name}"
            raise HarnessError(f"{source}, row {wrong.idxmax() + 1}: every lap needs {need}. Mend or remove the row.")
    timed = laps["LapTime"].dropna()
    if len(timed) and not _PLAUSIBLE_LAP_S[0] <= timed.median() <= _PLAUSIBLE_LAP_S[1]:
        raise HarnessError(f"{source}: a typical LapTime reads as {timed.median():g} s. Give times in seconds.")
    return laps


def _column(column: pd.Series, source: str) -> pd.Series:
    """Converts each distinct cell once, and refuses one that is neither missing nor readable."""
    convert, expected = _COLUMNS[str(column.name)]
    if convert is _seconds and pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds()
    if convert in (_seconds, _number) and pd.api.types.is_numeric_dtype(column):
        return column.astype("float64").replace([np.inf, -np.inf], np.nan)
    codes, distinct = pd.factorize(column)
    cells = pd.Series([str(cell).strip() for cell in distinct.tolist()], dtype=object)
    cells = cells[~cells.str.lower().isin(_MISSING)]
    values = convert(cells)
    if values.isna().any():
        wrong = values.isna().idxmax()
        raise HarnessError(
            f"{source}, row {np.argmax(codes == wrong) + 1}: {column.name} is '{cells[wrong]}'. It must be {expected}."
        )
    return values.reindex(codes).reset_index(drop=True)


def _text(cells: pd.Series) -> pd.Series:
    return cells


def _upper(cells: pd.Series) -> pd.Series:
    return cells.str.upper()


def _number(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype("float64")
    return numbers.where(np.isfinite(numbers))


def _seconds(cells: pd.Series) -> pd.Series:
    # Without the colons of a clock, pandas would read `1,5` as 15 nanoseconds.
    clock = cells.str.contains(":", regex=False).astype(bool)
    durations = pd.to_timedelta(cells[clock], errors="coerce").dt.total_seconds()
    return _number(cells[~clock]).reindex(cells.index).fillna(durations)


def _flag(cells: pd.Series) -> pd.Series:
    truth = {"true": 1, "1": 1, "1.0": 1, "yes": 1, "false": 0, "0": 0, "0.0": 0, "no": 0}
    return cells.str.lower().map(truth).astype("float64")


def _status(cells: pd.Series) -> pd.Series:
    """A column of digits with a gap in it has often been through a float."""
    return cells.str.extract(r"^(\d+)(?:\.0+)?$", expand=False).astype(object)


_NUMBERS = ("Year", "Round", "LapNumber", "Stint", "TyreLife", "Position", "RaceLaps")
_WEATHER = ("AirTemp", "TrackTemp", "Humidity", "WindSpeed")
_COLUMNS: dict[str, tuple[Callable[[pd.Series], pd.Series], str]] = {
    **dict.fromkeys(("Race", "Circuit", "Driver", "Team"), (_text, "text")),
    **dict.fromkeys((*_NUMBERS, *_WEATHER), (_number, "a number such as 12.5, or empty")),
    **dict.fromkeys(
        ("Time", "LapTime", "PitInTime", "PitOutTime"),
        (_seconds, "seconds such as 91.304, a duration such as '0 days 00:01:31.304', or empty"),
    ),
    "Compound": (_upper, "text"),
    "Rainfall": (_flag, "True, False or empty"),
    "TrackStatus": (_status, "FastF1's status digits, such as 1 or 124"),
}
