"""The three fitted pit stop blocks over five folds: the engine against plain pandas with string keys.

    python benchmarks/fitted_blocks.py [DIR] [--rows 439140]

DIR holds S6E5's files; without it the rows are simulated. Both sides make the same 30 columns for each fold's training,
scored and test rows, on the same folds and inner folds, and the script checks that their values agree. The plain side
builds each string key once, and looks each one up once a table. Ours goes through the store, as in a run.
"""

import argparse
import tempfile
import time

import numpy as np
import pandas as pd

from harness.composing import compose_config, to_settings
from harness.fitting.columns import inner_folds
from harness.fitting.design import make_design
from harness.members import make_members
from harness.study import open_study

BLOCKS = ("frequency_encoding", "context_normalization", "oof_target_encoding")
OUTPUTS = ["*_frequency", "*_rare", "*_z_by_*", "*_te"]
KEYS = ["Driver", "Race", "Driver_x_Compound", "Race_x_Compound", "Race_x_Stint", "Compound_x_Stint"]
NORMALISED = {
    "Race": ["TyreLife", "LapNumber", "LapTime_Delta", "Cumulative_Degradation"],
    "Race_x_Compound": ["TyreLife", "LapTime_Delta"],
    "Race_x_LapNumber": ["TyreLife", "Position", "LapTime_Delta"],
    "Compound": ["TyreLife", "Cumulative_Degradation"],
}


def with_string_keys(frame):
    keys = {}
    for key in {*KEYS, *NORMALISED} - set(frame):
        first, second = key.split("_x_")
        keys[key] = frame[first].astype(str) + "_" + frame[second].astype(str)
    return frame.assign(**keys)


def plain_frequency(train, rows):
    for key in KEYS:
        table = train.groupby(key)["w"].agg(["sum", "size"]).reindex(rows[key], fill_value=0)
        yield f"{key}_frequency", table["sum"].to_numpy()
        yield f"{key}_log_frequency", np.log1p(table["sum"].to_numpy())
        if key == "Driver":
            yield "Driver_rare", (table["size"] < 50).to_numpy(float)


def plain_z_scores(train, rows):
    for key, columns in NORMALISED.items():
        values, w = train[columns], train["w"]
        weighted = pd.concat({"x": values.mul(w, axis=0), "xx": (values**2).mul(w, axis=0)}, axis=1)
        moments = weighted.groupby(train[key]).sum().div(w.groupby(train[key]).sum(), axis=0).reindex(rows[key])
        overall = weighted.sum() / w.sum()
        for column in columns:
            mean, square = moments["x", column].to_numpy(), moments["xx", column].to_numpy()
            varies = square - mean**2 > 1e-12 * square
            mean = np.where(varies, mean, overall["x", column])
            spread = np.sqrt(np.where(varies, square, overall["xx", column]) - mean**2)
            yield f"{column}_z_by_{key}", (rows[column].to_numpy() - mean) / (spread + 1e-6)


def plain_target_encoding(train, rows):
    def encode(known, keys, alpha):
        prior, sums = known["wy"].sum() / known["w"].sum(), known.groupby(keys.name)[["wy", "w"]].sum()
        return ((sums["wy"] + alpha * prior) / (sums["w"] + alpha)).reindex(keys, fill_value=prior).to_numpy()

    inner = inner_folds(len(train), None)
    for key in KEYS:
        alpha, known, encoded = 320 if "_x_" in key else 80, train[[key, "w", "wy"]], np.empty(len(rows))
        for fold in np.unique(inner):
            encoded[np.flatnonzero(inner == fold)] = encode(known[inner != fold], known[key][inner == fold], alpha)
        encoded[len(train) :] = encode(known, rows[key].iloc[len(train) :], alpha)
        yield f"{key}_te", encoded


def plain_fold(frame, y, split):
    rows = frame.take(split.rows)
    train = rows.iloc[: len(split.train)].assign(w=1.0, wy=y[split.train])
    blocks = plain_frequency, plain_z_scores, plain_target_encoding
    return {name: values for block in blocks for name, values in block(train, rows)}


def timed(seconds, name, work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    seconds[name] = seconds.get(name, 0) + time.perf_counter() - started
    return result


def compare(overrides):
    study = open_study(to_settings(compose_config(["+experiment=heavy_stack", "folds.count=5", *overrides]), False))
    spec = {"blocks": dict.fromkeys(BLOCKS, True), "columns": OUTPUTS, "extra_weight": 0, "model": "lightgbm"}
    member = make_members(study, {"member": spec})["member"]
    frame = study.data.frame.astype(dict.fromkeys(["Driver", "Compound", "Race"], str))

    seconds, fetch = {}, study.store.fetch_for_fold
    frame = timed(seconds, "plain pandas", with_string_keys, frame)
    for job in member.jobs:
        plain = timed(seconds, "plain pandas", plain_fold, frame, member.problem.y[:, 0], job.split)
        ours = timed(seconds, "harness", make_design, job.training, job.split, study.catalog, fetch).columns
        assert set(ours) == set(plain)
        for name, values in plain.items():
            np.testing.assert_allclose(ours[name], values, rtol=1e-4, atol=1e-6, err_msg=name)

    source = "simulated" if study.demo else "real"
    print(f"{len(study.data.train_ids):,} train and {len(study.data.test_ids):,} test rows, {source}; values agree")
    for name, own in seconds.items():
        print(f"{name}: {own:.2f} s, {seconds['plain pandas'] / own:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--rows", type=int, default=439_140, help="simulated train rows")
    given = parser.parse_args()
    simulated = [f"demo.train_rows={given.rows}", f"demo.test_rows={round(given.rows * 188_165 / 439_140)}"]
    with tempfile.TemporaryDirectory() as store:
        compare(
            ["quiet=true", f"cache.dir='{store}'", *([f"data.dir='{given.folder}'"] if given.folder else simulated)]
        )


if __name__ == "__main__":
    main()
