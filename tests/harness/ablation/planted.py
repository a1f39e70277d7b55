"""A small competition in which it is known which columns matter."""

import numpy as np
import pandas as pd

import harness


def planted(seed, rows):
    """The target depends on `a`, `b` and `real`, and not on `noise`. Rows come in groups of 20."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows + 20, 4)), columns=["a", "b", "real", "noise"]).reset_index(
        names="id"
    )
    table["shop"] = "s" + (table["id"] // 20).astype(str)
    table["y"] = (table["a"] - 0.7 * table["b"] + 0.7 * table["real"] > random.logistic(size=len(table))).astype(int)
    return {"train": table[:rows], "test": table[rows:].drop(columns="y")}


def ablate(folder, frames, *overrides):
    """The root reads `a`, `b` and whatever blocks add. The blocks `real` and `noise` each pass on that column."""
    return harness.run(
        "command=ablate",
        "competition.metric=auc",
        "folds.count=3",
        "+blocks.real={plugin: formulas, columns: {real_copy: real}}",
        "+blocks.noise={plugin: formulas, columns: {noise_copy: noise}}",
        "+members.root={drop: [real, noise, shop], model: {plugin: lightgbm, num_leaves: 4, learning_rate: 0.2, "
        "patience: 10, subsample: 0.8, colsample_bytree: 1}}",
        f"cache.dir={folder / 'store'}",
        f"output.dir={folder / 'out'}",
        "executor.workers=1",
        "executor.threads=1",
        "quiet=true",
        *overrides,
        **frames,
    )


def rungs_of(result):
    return {each["name"]: each for each in result.summary["ablation"]["rungs"]}
