"""The five models' outputs in a race engineer's terms: a band, a cliff class and laps left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd

from harness import Array, Result, Truth, decide
from harness_plugins.f1.lap_targets import CLIFF, JUMP, LIFE, OBSERVED

BAND_COVERAGE = 0.8
_LIFE_QUANTILES = {"life_p10": 0.1, "life_p50": 0.5, "life_p90": 0.9}


@dataclass(frozen=True)
class Scored:
    """A task's out-of-season predictions. `laps` holds the same rows' columns and outcomes, under their positions."""

    truth: Truth
    predicted: Array
    decided: Array
    laps: pd.DataFrame

    @property
    def seasons(self) -> Array:
        return np.asarray(self.laps["Year"], dtype=np.int64)

    @property
    def last(self) -> Array:
        return np.asarray(self.seasons == self.seasons.max())

    def score(self, rows: Array) -> float:
        return self.truth.task.metric.score(self.truth.take(rows), self.decided[rows])


def scored_member(result: Result, name: str) -> Scored:
    finished, problem = result.members[name], result.plan.members[name].problem
    return _scored(result, problem.truth, problem.train, finished.oof, finished.folds)


def scored_task(result: Result, name: str) -> Scored:
    ensemble, problem = result.ensembles[name], result.study.problems[name]
    return _scored(result, problem.truth, problem.train, ensemble.oof, ensemble.folds)


def _scored(result: Result, truth: Truth, positions: Array, oof: Array, folds: Array) -> Scored:
    data, rows = result.study.data, np.flatnonzero(folds >= 0)
    shown = data.frame[["Year", "Compound", "Circuit", "Team", "rain"]].join(data.outcomes).assign(id=data.train_ids)
    truth = truth.take(rows)
    return Scored(truth, oof[rows], decide(truth, oof[rows], folds[rows]), shown.take(positions[rows]))


def band_margin(jump: Scored, season: int) -> float:
    """How far both ends of the band must move out for it to cover 80% of a season: the split-conformal correction.

    NaN if the season was not scored, or has too few laps.
    """
    rows = jump.seasons == season
    y, low, high = jump.truth.y[rows, 0], jump.predicted[rows, 0], jump.predicted[rows, -1]
    misses = np.sort(np.maximum(low - y, y - high))
    rank = math.ceil((len(misses) + 1) * BAND_COVERAGE)
    return float(misses[rank - 1]) if rank <= len(misses) else math.nan


def band_margins(jump: Scored) -> dict[int, float]:
    """For each scored season after the first, the margin of the scored season before it."""
    seasons = np.unique(jump.seasons).tolist()
    return {season: band_margin(jump, before) for before, season in pairwise(seasons)}


def latest_margin(jump: Scored) -> float:
    """The margin for laps yet to be run."""
    return float(np.nan_to_num(band_margin(jump, jump.seasons.max())))


def band_columns(quantiles: Array, margin: Array | float) -> pd.DataFrame:
    """A negative margin narrows the band, though never past the median."""
    p10, p50, p90 = np.sort(quantiles, axis=1).T
    band = {"band_low": np.minimum(p10 - margin, p50), "band_high": np.maximum(p90 + margin, p50)}
    return pd.DataFrame({"p10": p10, "p50": p50, "p90": p90, **band})


def cliff_columns(chances: Array, decided: Array, classes: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(chances, columns=[f"cliff_{name}" for name in classes])
    table.insert(0, "cliff", pd.Categorical.from_codes(decided[:, 0].astype(int), categories=classes))
    return table


def life_columns(predicted: Array) -> pd.DataFrame:
    """Quantiles of the log-normal, from its mean and scale."""
    mean, scale = predicted.T
    normal = {name: NormalDist().inv_cdf(level) for name, level in _LIFE_QUANTILES.items()}
    return pd.DataFrame({name: np.maximum(np.expm1(mean + scale * z), 0) for name, z in normal.items()})


def prediction_table(result: Result, tasks: dict[str, Scored]) -> pd.DataFrame:
    """Every lap of the scored seasons, predicted from earlier ones. A lap without a target has no prediction of it."""
    data, parts = result.study.data, []
    if jump := tasks.get("jump"):
        margins = jump.laps["Year"].map(band_margins(jump)).to_numpy(np.float64)
        parts.append(band_columns(jump.predicted, margins).set_axis(jump.laps.index))
    if cliff := tasks.get("cliff"):
        parts.append(cliff_columns(cliff.predicted, cliff.decided, cliff.truth.task.classes).set_axis(cliff.laps.index))
    if life := tasks.get("life"):
        parts.append(life_columns(life.predicted).set_axis(life.laps.index))
    names = {"lap": "LapNumber", "stint": "Stint", "tyre_age": "TyreLife"}
    laps = data.frame[["Year", "Round", "Race", "Circuit", "Driver", "Team", "Compound", *names]].rename(columns=names)
    laps = laps.astype(dict.fromkeys(["Year", "Round", "LapNumber"], np.int64))
    laps.insert(0, "id", data.train_ids)
    table = laps.join(data.outcomes[[JUMP, CLIFF, LIFE, OBSERVED]]).join(pd.concat(parts, axis=1), how="inner")
    return table.reset_index(drop=True)
