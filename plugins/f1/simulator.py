"""A seeded race simulator. It steps through the laps with every car of every race at once.

A lap costs the circuit's base time plus the car's pace, fuel, tyre wear, a cliff once the tyre is spent, the wrong
tyre for the weather, dirty air and noise. Teams stop as the cliff nears, under a safety car and when the weather turns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from string import ascii_uppercase

import numpy as np
import pandas as pd

from harness import Array, HarnessError

COMPOUNDS = ("SOFT", "MEDIUM", "HARD", "INTERMEDIATE", "WET")
LAST_SEASON = 2024
_INTERMEDIATE = COMPOUNDS.index("INTERMEDIATE")
_LIFE_LAPS = np.array([19.0, 28.0, 38.0, 26.0, 32.0])
_COMPOUND_COST_S = np.array([0.0, 0.45, 0.85, 7.0, 11.0])
_FUEL_COST_S = 110 * 0.03
_PIT_LOSS_S = 21.0
_STATUSES = ("1", "2", "4", "5")
_GREEN, _YELLOW, _SAFETY_CAR, _RED = range(4)


@dataclass(frozen=True)
class Circuits:
    """One value a circuit. `grip` scales how long tyres last."""

    laps: Array
    lap_seconds: Array
    grip: Array
    air_temperature: Array

    @classmethod
    def draw(cls, count: int, random: np.random.Generator) -> "Circuits":
        lap_seconds = random.uniform(72, 106, count)
        laps = np.round(5200 / lap_seconds).astype(np.int64)
        return cls(laps, lap_seconds, random.uniform(0.72, 1.3, count), random.uniform(14, 32, count))


@dataclass(frozen=True)
class Drivers:
    """One value a driver: seconds off the pace, a factor on tyre life, and a lean towards stopping early."""

    pace: Array
    care: Array
    eagerness: Array

    @classmethod
    def draw(cls, count: int, random: np.random.Generator) -> "Drivers":
        return cls(random.gamma(3, 0.35, count), random.lognormal(0, 0.05, count), random.normal(0, 0.35, count))


def driver_codes(count: int) -> list[str]:
    """Three capitals each, as timing screens abbreviate names."""
    if count > 26**3:
        raise HarnessError(f"The simulator has codes for {26**3:,} drivers, not {count:,}. Ask for fewer.")
    return ["".join(reversed(letters)) for letters in islice(product(ascii_uppercase, repeat=3), count)]


def race_names(count: int) -> list[str]:
    return [f"Circuit {number:02d} Grand Prix" for number in range(1, count + 1)]


def run_races(
    circuits: Circuits, drivers: Drivers, venue: Array, field: Array, random: np.random.Generator
) -> dict[str, Array]:
    """Arrays of shape (races, cars, laps), for races at circuits `venue` (races) between drivers `field` (races, cars).

    `running` marks the laps that were driven.
    """
    laps = list(_drive(circuits, drivers, venue, field, random))
    return {
        name: np.moveaxis(np.stack([np.broadcast_to(lap[name], field.shape) for lap in laps]), 0, -1)
        for name in laps[0]
    }


def _conditions(races: int, laps: int, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Each lap's rain (0 dry, 1 damp, 2 soaked) and track status, as (races, 1) columns."""
    shape = (races, 1)
    shower = random.choice(3, shape, p=[0.86, 0.11, 0.03])
    starts = random.integers(-10, 45, shape)
    ends = starts + random.integers(12, 40, shape)
    neutralised_for = np.zeros(shape, dtype=np.int64)
    for lap in range(1, laps + 1):
        rain = shower * ((starts <= lap) & (lap < ends))
        incident = random.random(shape) / (1 + rain)
        neutralised_for = np.where(incident < 0.011, random.integers(3, 6, shape), np.maximum(neutralised_for - 1, 0))
        flags = [incident < 0.001, neutralised_for > 0, incident < 0.04]
        yield rain, np.select(flags, [_RED, _SAFETY_CAR, _YELLOW], _GREEN)


def _choose_tyres(laps_left: Array, rain: Array, grip: Array, random: np.random.Generator) -> Array:
    """Wet tyres in the rain, else roughly the softest that would last."""
    needed = laps_left / grip * random.lognormal(0, 0.3, grip.shape)
    return np.where(rain > 0, _INTERMEDIATE + rain - 1, np.searchsorted([15, 27], needed))


def _order(clock: Array, running: Array) -> tuple[Array, Array]:
    """Each car's position and its gap in seconds to the car ahead."""
    times = np.where(running, clock, 1e9)
    order = times.argsort(axis=1)
    position, gap = np.empty_like(order), np.empty_like(clock)
    np.put_along_axis(position, order, np.arange(1, order.shape[1] + 1), axis=1)
    np.put_along_axis(gap, order, np.diff(np.take_along_axis(times, order, axis=1), axis=1, prepend=-99), axis=1)
    return position, gap


def _drive(
    circuits: Circuits, drivers: Drivers, venue: Array, field: Array, random: np.random.Generator
) -> Iterator[dict[str, Array]]:
    shape = field.shape
    distance, base = circuits.laps[venue, None], circuits.lap_seconds[venue, None]
    heat = circuits.air_temperature[venue, None] + random.normal(12, 4, distance.shape)
    grip = circuits.grip[venue, None] * drivers.care[field] * (1 - 0.008 * (heat - 35))
    pace, eagerness = base + drivers.pace[field] + random.normal(0, 0.2, shape), drivers.eagerness[field]
    clock, grid = np.zeros(shape), 3 * (pace - base)
    running, stopped = np.ones(shape, dtype=bool), np.ones(shape, dtype=bool)
    stint, compound, age = (np.zeros(shape, dtype=np.int64) for _ in range(3))
    fresh, wear, life, push = np.ones(shape, dtype=bool), np.zeros(shape), np.ones(shape), np.zeros(shape)
    position, gap = _order(grid, running)

    for lap, (rain, status) in enumerate(_conditions(len(venue), int(distance.max()), random), start=1):
        left, rain = np.broadcast_to(distance - lap, shape), np.broadcast_to(rain, shape)
        to_cover = left[stopped] * (0.38 if lap == 1 else 1)
        compound[stopped] = _choose_tyres(to_cover, rain[stopped], grip[stopped], random)
        fresh[stopped] = random.random(len(to_cover)) < 0.8
        life[stopped] = _LIFE_LAPS[compound[stopped]] * grip[stopped] * random.lognormal(0, 0.09, len(to_cover))
        age[stopped] = wear[stopped] = np.where(fresh[stopped], 0, 3)
        stint, age = stint + stopped, age + 1

        neutralised = status >= _SAFETY_CAR
        dirty_air = np.clip(1 - gap / 1.5, 0, 1)
        push = 0.6 * push + random.normal(0, 0.12, shape)
        wear = wear + np.where(neutralised, 0.3, 1 + 0.25 * dirty_air + push)
        spent = wear / life
        wrong_tyre = (compound >= _INTERMEDIATE) != (rain > 0)

        urge = 15 * (spent - 1.05) + eagerness + 5 * (neutralised & (spent > 0.45)) - 5 * (left < 6)
        urge = np.where(wrong_tyre, 0.5, np.maximum(urge, -6.5))
        stops = ((random.logistic(size=shape) < urge) | (status == _RED)) & (left > 0)

        tyres = _COMPOUND_COST_S[compound] + 1.3 * spent + 16 * np.maximum(spent - 0.8, 0) ** 1.2 + 8 * wrong_tyre
        slips = random.exponential(1.2, shape) * (random.random(shape) < 0.04 * (1 + 2 * rain))
        seconds = pace + _FUEL_COST_S * (left + 1) / distance + tyres + 0.45 * dirty_air - push + slips
        seconds += random.normal(0, 0.1, shape) + 1.5 * (status == _YELLOW) + (3 + grid) * (lap == 1)
        # Behind the safety car the field closes up, and keeps its order.
        behind = clock - np.where(running, clock, np.inf).min(axis=1, keepdims=True, initial=1e9)
        seconds = np.where(neutralised, 1.4 * base - np.clip(0.3 * (behind - 0.8 * position), -2, 0.25 * base), seconds)
        seconds += _PIT_LOSS_S * (0.2 * stops + 0.8 * (stopped & (lap > 1)))

        seconds = seconds.round(3)
        clock = clock + seconds
        running = running & (left >= 0) & ((lap == 1) | (random.random(shape) > 0.002))
        position, gap = _order(clock, running)
        yield {
            "running": running,
            "seconds": seconds,
            "position": position.astype(np.int16),
            "stint": stint.astype(np.int8),
            "compound": compound.astype(np.int8),
            "age": age.astype(np.int16),
            "fresh": fresh.copy(),
            "pit_in": stops,
            "pit_out": stopped & (lap > 1),
            "status": status.astype(np.int8),
            "rain": rain > 0,
            "track_temperature": (heat - 0.04 * lap - 6 * rain).astype(np.float32),
        }
        stopped = stops


def simulate_laps(*, seasons: int = 7, races: int = 20, drivers: int = 20, seed: int = 0) -> pd.DataFrame:
    """Laps in FastF1's columns, with weather and circuit: `races` a season, for the seasons up to 2024."""
    if min(seasons, races, drivers) < 1:
        raise HarnessError("The simulator needs at least one season, one race and one driver.")
    random = np.random.default_rng(seed)
    codes, circuits = driver_codes(drivers), Circuits.draw(races, random)
    venues = np.tile(np.arange(races), seasons)
    field = np.tile(np.arange(drivers), (len(venues), 1))
    run = run_races(circuits, Drivers.draw(drivers, random), venues, field, random)
    run["clock"] = 3600 + run["seconds"].cumsum(axis=2)
    run["best"] = run["seconds"] == np.minimum.accumulate(run["seconds"], axis=2)
    race, car, lap = np.nonzero(run["running"])
    laps = {name: values[race, car, lap] for name, values in run.items()}
    venue, heat = venues[race], laps["track_temperature"].astype(np.float64)

    def time(seconds: Array, known: Array | bool = True) -> Array:
        return np.where(known, np.round(seconds * 1000).astype("timedelta64[ms]"), np.timedelta64("NaT", "ns"))

    def weather(low: float, high: float) -> Array:
        return random.uniform(low, high, len(venues)).round(1)[race]

    return pd.DataFrame(
        {
            "Year": LAST_SEASON - seasons + 1 + race // races,
            "Round": venue + 1,
            "Race": pd.Index(race_names(races))[venue],
            "Circuit": pd.Index([f"circuit_{number + 1:02d}" for number in range(races)])[venue],
            "Time": time(laps["clock"]),
            "Driver": pd.Index(codes)[car],
            "DriverNumber": pd.Index([str(number + 1) for number in range(drivers)])[car],
            "Team": pd.Index([f"Team {number // 2 + 1:02d}" for number in range(drivers)])[car],
            "LapNumber": lap + 1.0,
            "LapTime": time(laps["seconds"], (laps["status"] != _RED) & (random.random(len(lap)) > 0.005)),
            "Stint": laps["stint"].astype(np.float64),
            "Compound": pd.Index(COMPOUNDS)[laps["compound"]],
            "CompoundName": pd.Index(["C4", "C3", "C2", *COMPOUNDS[_INTERMEDIATE:]])[laps["compound"]],
            "TyreLife": laps["age"].astype(np.float64),
            "FreshTyre": pd.array(laps["fresh"], dtype="boolean"),
            "Position": laps["position"].astype(np.float64),
            "PitInTime": time(laps["clock"] - 2, laps["pit_in"]),
            # As in real timing, lap 1 has a PitOutTime from the drive to the grid.
            "PitOutTime": time(
                np.where(lap == 0, 1500, laps["clock"] - laps["seconds"] + 20), laps["pit_out"] | (lap == 0)
            ),
            "TrackStatus": pd.Index(_STATUSES)[laps["status"]],
            "IsAccurate": pd.array(
                (laps["status"] < _SAFETY_CAR) & ~laps["pit_in"] & ~laps["pit_out"] & (lap > 0), dtype="boolean"
            ),
            "IsPersonalBest": pd.array(laps["best"] & (lap > 0), dtype="boolean"),
            "AirTemp": ((circuits.air_temperature[venue] + heat - 12) / 2).round(1),
            "Humidity": weather(25, 65) + 30 * laps["rain"],
            "Pressure": weather(985, 1020),
            "Rainfall": pd.array(laps["rain"], dtype="boolean"),
            "TrackTemp": heat.round(1),
            "WindDirection": weather(0, 359).round(),
            "WindSpeed": weather(0.2, 5),
        }
    )
