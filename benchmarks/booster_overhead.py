"""A cold booster member against the library's bare fit and predict on ready matrices.

    python -m harness_plugins.f1.pit_stops DATA_DIR --rows 439140
    python benchmarks/booster_overhead.py DATA_DIR [--family xgboost lightgbm catboost] [--rounds 300]

Both sides fit five folds of the raw columns for the same rounds, watch the fold's loss, and predict the fold and the
test rows, in fresh processes. The bare library runs in both usual ways: a fold to a core, and folds in turn on all
cores. The harness's whole command also reads the files, builds the matrices, stores the fits, scores them, and writes
the submission and the report.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed

FOLDS, TARGET, RATE = 5, "PitNextLap", 0.04


def bare_xgboost(train, valid, test, rounds, threads):
    import xgboost

    parameters = {
        "objective": "binary:logistic",
        "eta": RATE,
        "subsample": 0.85,
        "colsample_bytree": 0.7,
        "nthread": threads,
    }
    data, watched = xgboost.QuantileDMatrix(*train, nthread=threads), xgboost.DMatrix(*valid, nthread=threads)
    booster = xgboost.train(
        parameters, data, rounds, evals=[(watched, "valid")], early_stopping_rounds=rounds, verbose_eval=False
    )
    return [booster.inplace_predict(x, iteration_range=(0, booster.best_iteration + 1)) for x in (valid[0], test)]


def bare_lightgbm(train, valid, test, rounds, threads):
    import lightgbm

    parameters = {
        "objective": "binary",
        "eta": RATE,
        "colsample_bytree": 0.7,
        "reg_lambda": 1,
        "num_threads": threads,
        "verbosity": -1,
    }
    stopping = lightgbm.early_stopping(rounds, verbose=False)
    booster = lightgbm.train(
        parameters, lightgbm.Dataset(*train), rounds, [lightgbm.Dataset(*valid)], callbacks=[stopping]
    )
    return [booster.predict(x, num_threads=threads) for x in (valid[0], test)]


def bare_catboost(train, valid, test, rounds, threads):
    import catboost

    model = catboost.CatBoostClassifier(
        rounds, RATE, leaf_estimation_iterations=1, thread_count=threads, silent=True, allow_writing_files=False
    )
    model.fit(*train, eval_set=valid, early_stopping_rounds=rounds)
    return [model.predict_proba(x, thread_count=threads)[:, 1] for x in (valid[0], test)]


BARE = {"xgboost": bare_xgboost, "lightgbm": bare_lightgbm, "catboost": bare_catboost}


def write_matrices(data, path):
    import pandas as pd
    from sklearn.model_selection import StratifiedKFold

    train, test = (pd.read_csv(next(data.glob(f"{name}.csv*"))).drop(columns="id") for name in ("train", "test"))
    y = train.pop(TARGET).to_numpy()
    both = pd.concat([train, test])
    for column in both.select_dtypes(exclude="number"):
        both[column] = pd.factorize(both[column], sort=True)[0]
    x, fold = np.ascontiguousarray(both.to_numpy(np.float32)), np.empty(len(y), int)
    for number, (_, held) in enumerate(StratifiedKFold(FOLDS, shuffle=True, random_state=42).split(y, y)):
        fold[held] = number
    np.savez(path, x=x[: len(y)], test=x[len(y) :], y=y, fold=fold)


def bare_fold(path, family, rounds, threads, number):
    arrays = dict(np.load(path))
    x, y, held = arrays["x"], arrays["y"], arrays["fold"] == number
    BARE[family]((x[~held], y[~held]), (x[held], y[held]), arrays["test"], rounds, threads)


def timed(*arguments):
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True)
    return time.perf_counter() - began


def compare(data, family, rounds, scratch):
    a_core, in_turn = (
        timed(__file__, "--bare", json.dumps([f"{scratch}/matrices.npz", family, rounds, threads]))
        for threads in (1, cpu_count())
    )
    model = f"plugin:{family},rounds:{rounds},patience:{rounds},learning_rate:{RATE},categories:codes"
    ours = timed(
        *("-m", "harness", f"data.dir={data}", f"competition.target={TARGET}", "competition.metric=auc", "quiet=true"),
        f"+members.one={{extra_weight:0,model:{{{model}}}}}",
        *(f"cache.dir={scratch}/{family}-store", f"output.dir={scratch}/{family}"),
    )
    print(f"{family:9} a fold a core {a_core:.1f} s, in turn {in_turn:.1f} s; the whole command {ours:.1f} s", end=", ")
    print(f"{ours / a_core:.3f}x and {ours / in_turn:.3f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--family", nargs="+", choices=BARE, default=list(BARE))
    parser.add_argument("--rounds", type=int, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_matrices(options.data, f"{scratch}/matrices.npz")
        for family in options.family:
            compare(options.data, family, options.rounds, scratch)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--bare"]:
        given = json.loads(sys.argv[2])
        Parallel(cpu_count() // given[-1])(delayed(bare_fold)(*given, number) for number in range(FOLDS))
    else:
        main()
