"""RealMLP against pytabkit: five folds of S6E5 at the same settings, each side in fresh processes.

    python benchmarks/realmlp.py DATA_DIR PEER_PYTHON [--recipe default s6e5] [--seeds 3] [--way ...]

PEER_PYTHON is an interpreter that has pytabkit. Every time is wall time from starting the interpreter to having the
out-of-fold predictions. Our first run starts with an empty numba cache, so it includes compiling.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

FOLDS = 5
SIZES = {"default": {"networks": 1, "epochs": 12}, "s6e5": {"networks": 2, "epochs": 6}}
WAYS = ("ours", "ours_float32", "pytabkit_fold_a_core", "pytabkit_as_usual")
PYTABKIT_RECIPES = {
    "default": {"use_ls": False},
    "s6e5": {
        "hidden_sizes": [512, 256, 128],
        "act": "silu",
        "add_front_scale": False,
        "first_layer_lr_factor": 0.25,
        "lr": 0.019,
        "lr_sched": "lin_cos_log_15",
        "sq_mom": 0.99,
        "wd": 0.01,
        "p_drop": 0.05,
        "p_drop_sched": "invsqrtp1e-3",
        "ls_eps": 0.01,
        "ls_eps_sched": "sqrt_cos",
        "plr_sigma": 2.33,
        "plr_hidden_2": 8,
        "plr_lr_factor": 0.115,
        "max_one_hot_cat_size": 18,
        "embedding_size": 6,
        "bias_init_mode": "neg-uniform-dynamic-2",
        "tfms": ["one_hot", "median_center", "robust_scale", "smooth_clip", "embedding", "l2_normalize"],
    },
}


def read(folder):
    """The raw columns with some ratios, counts and categories, and the labels."""
    table = pd.read_csv(next(folder.glob("train.csv*"))).drop(columns="id")
    y = table.pop("PitNextLap").to_numpy()
    lap_time, wear = table["LapTime (s)"], table["Cumulative_Degradation"]
    table["race_length"] = table["LapNumber"] / table["RaceProgress"].clip(lower=1e-3)
    table["life_share"] = table["TyreLife"] / table["LapNumber"]
    table["time_by_wear"] = lap_time * wear
    table["time_over_wear"] = lap_time / (wear.abs() + 1e-3)
    for column in ("Driver", "Compound", "Race", "Year"):
        table[f"{column}_count"] = table[column].map(table[column].value_counts())
    for column in ("Year", "Stint", "LapNumber"):
        table[f"{column}_level"] = table[column].astype(str)
    for column in ("Compound", "Year_level"):
        table[f"Race_{column}"] = table["Race"] + table[column]
    return table, y


def folds(y):
    """Stratified: rows are shuffled, sorted by label and dealt out."""
    order = np.random.default_rng(42).permutation(len(y))
    assigned = np.empty(len(y), int)
    assigned[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % FOLDS
    return [assigned == fold for fold in range(FOLDS)]


def fold_tables(table, held):
    """Text as categories of the levels that the training side has."""
    text = table.select_dtypes(exclude="number").columns
    levels = {column: pd.Index(sorted(table[column][~held].unique())) for column in text}
    coded = table.assign(
        **{c: pd.Categorical.from_codes(known.get_indexer(table[c]), known) for c, known in levels.items()}
    )
    return coded[~held], coded[held]


def as_rows(table, y):
    from harness import Matrix, Rows

    columns = [table[name] for name in table]
    levels = tuple(len(column.cat.categories) if column.dtype == "category" else 0 for column in columns)
    values = [c.cat.codes.replace(-1, np.nan) if count else c for c, count in zip(columns, levels, strict=True)]
    return Rows(Matrix(np.column_stack(values).astype(np.float32), levels), y[:, None], np.ones(len(y)))


def our_fold(table, y, held, recipe, seed, way):
    from harness import Binary, Context
    from harness_plugins.models.realmlp import RealMLP

    train, valid = (
        as_rows(part, labels) for part, labels in zip(fold_tables(table, held), (y[~held], y[held]), strict=True)
    )
    model = RealMLP(recipe=recipe, precision="float32" if way == "ours_float32" else "auto", **SIZES[recipe])
    context = Context(Binary(), seed=seed)
    return model.predict(model.fit(train, valid, context), valid.x, context)[:, 0]


def pytabkit_fold(table, y, held, recipe, seed, way):
    from pytabkit import RealMLP_TD_Classifier

    train, valid = fold_tables(table, held)
    model = RealMLP_TD_Classifier(
        device="cpu",
        random_state=seed,
        n_threads=cpu_count() if way == "pytabkit_as_usual" else 1,
        n_ens=SIZES[recipe]["networks"],
        n_epochs=SIZES[recipe]["epochs"],
        val_metric_name="cross_entropy",
        **PYTABKIT_RECIPES[recipe],
    )
    return model.fit(train, y[~held].astype(int), valid, y[held].astype(int)).predict_proba(valid)[:, 1]


def cross_validate(folder, recipe, seed, way, out):
    table, y = read(Path(folder))
    fit_fold = our_fold if way.startswith("ours") else pytabkit_fold
    jobs = [delayed(fit_fold)(table, y, held, recipe, FOLDS * seed + fold, way) for fold, held in enumerate(folds(y))]
    oof = np.empty(len(y))
    for held, predicted in zip(folds(y), Parallel(1 if way == "pytabkit_as_usual" else -1)(jobs), strict=True):
        oof[held] = predicted
    np.save(out, oof)


def main():
    from sklearn.metrics import roc_auc_score

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer_python")
    parser.add_argument("--recipe", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--way", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    y = read(options.data)[1]
    for recipe in options.recipe:
        print(f"{recipe} recipe, {SIZES[recipe]}, {len(y)} rows, {cpu_count()} cores")
        for way in options.way:
            python = sys.executable if way.startswith("ours") else options.peer_python
            seconds, scores = [], []
            with tempfile.TemporaryDirectory() as scratch:
                for seed in range(options.seeds):
                    job = json.dumps([str(options.data), recipe, seed, way, f"{scratch}/oof.npy"])
                    began = time.perf_counter()
                    subprocess.run(
                        [python, __file__, "--job", job], check=True, env=os.environ | {"NUMBA_CACHE_DIR": scratch}
                    )
                    seconds.append(round(time.perf_counter() - began, 1))
                    scores.append(round(roc_auc_score(y, np.load(f"{scratch}/oof.npy")), 5))
            print(f"  {way:22} seconds {seconds}  AUC {scores}, mean {np.mean(scores):.5f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        cross_validate(*json.loads(sys.argv[2]))
    else:
        main()
