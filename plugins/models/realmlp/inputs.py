"""From a matrix to what the network reads. What is learned here is plain data."""

from dataclasses import dataclass

import numpy as np

from harness import Array, Matrix, State
from harness_plugins.models.realmlp.recipes import Recipe


@dataclass(frozen=True)
class Inputs:
    """`dense` holds the scaled numbers, then flags for missing numbers and for the levels of small categories.

    `codes` holds the larger categories, as rows of one embedding table. Row 0 of each is "missing or unseen".
    """

    dense: Array
    codes: Array
    numbers: int
    table_starts: Array
    table_rows: int


def learn_scaling(x: Matrix, recipe: Recipe) -> State:
    """A centre and a scale for each dense column. One that is constant in training gets the scale 0."""
    levels = np.array(x.levels)
    gaps = np.flatnonzero(np.isnan(x.values).any(axis=0) & (levels == 0))
    columns = _dense_columns(x, gaps, recipe)
    centre, scale, gain = np.zeros((3, len(columns)), np.float32)
    for index, column in enumerate(columns):
        present = column[~np.isnan(column)].astype(np.float64)
        least, low, centre[index], high, most = (
            np.quantile(present, [0, 0.25, 0.5, 0.75, 1]) if len(present) else [0] * 5
        )
        if (spread := (high - low) or (most - least) / 2) > 1e-30:
            scale[index], gain[index] = 1 / spread, 1
            if recipe.normalise_inputs:
                gain[index] = (np.mean(_squash(column, centre[index], scale[index]) ** 2) + 1e-8) ** -0.5
    return {"gaps": gaps, "centre": centre, "scale": scale, "gain": gain}


def encode(x: Matrix, scaling: State, recipe: Recipe) -> Inputs:
    columns = _dense_columns(x, scaling["gaps"], recipe)
    dense = np.empty((len(x.values), len(columns)), np.float32)
    for index, column in enumerate(columns):
        dense[:, index] = _squash(column, scaling["centre"][index], scaling["scale"][index]) * scaling["gain"][index]
    levels = np.array(x.levels)
    embedded = levels > recipe.max_one_hot_levels
    sizes = levels[embedded] + 1
    starts = sizes.cumsum() - sizes
    codes = np.nan_to_num(x.values[:, embedded] + 1).astype(np.int64) + starts
    return Inputs(dense, np.ascontiguousarray(codes), x.levels.count(0), starts, int(sizes.sum()))


def _dense_columns(x: Matrix, gaps: Array, recipe: Recipe) -> list[Array]:
    numbers = [x.values[:, column] for column, levels in enumerate(x.levels) if levels == 0]
    flags = [np.isnan(x.values[:, column]) for column in gaps]
    for column, levels in enumerate(x.levels):
        if 0 < levels <= recipe.max_one_hot_levels:
            codes = np.nan_to_num(x.values[:, column], nan=levels)
            flags += [codes == level for level in range(levels + 1)]
    return numbers + flags


def _squash(column: Array, centre: float, scale: float) -> Array:
    """Scaled, then bent smoothly into (-3, 3). A missing number lands on the median."""
    scaled = np.nan_to_num((column.astype(np.float64) - centre) * scale)
    return np.asarray(scaled / np.sqrt(1 + (scaled / 3) ** 2))
