"""Time and memory of every command, kind of task and metric, as the rows grow. The rows are simulated races.

    python benchmarks/scaling.py [--rows 900 439140 4391400] [--only binary auc blend] [--work FOLDER]

Each job is a new process. Unless it names an experiment, it has two five-round boosters over three folds, with counts
and target encodings, so that the engine's own work is most of the time. Metrics of one target share a store, and so
share fits where their losses agree. Memory is the peak over all the job's processes, shared pages counted once.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from cached_run import SHORT_FITS

from harness_plugins.f1.pit_stops import TARGET, simulate_pit_stops

EXPERIMENT = """
# @package _global_
name: short
effort: quick
blocks:
  counts: {plugin: counts}
  encoded: {plugin: target_encoding}
members:
  deep: {blocks: {counts: true, encoded: true}, model: {plugin: xgboost, rounds: 5, learning_rate: 0.5}}
  shallow: {model: {plugin: xgboost, rounds: 5, learning_rate: 0.7, max_depth: 3}}
"""
METRICS = {
    "binary": ["auc", "average_precision", "f1", "mcc"],
    "multiclass": ["log_loss", "accuracy", "balanced_accuracy", "map_at_k"],
    "multilabel": ["auc"],
    "regression": ["rmse", "r2", "rmsle", "mae", "median_ae", "qwk"],
    "quantile": ["pinball"],
    "survival": ["censored_nll", "c_index"],
}
FROM_FRAMES = """
import harness, pandas as pd
files = {"train": "train", "test": "test", "sample": "sample_submission"}
frames = {role: pd.read_csv(f"data/{name}.csv", engine="pyarrow") for role, name in files.items()}
harness.run("+experiment=short", "competition.metric=auc", "cache.dir=notebook", **frames)
"""
SHORT = ["-m", "harness", "+experiment=short", "data.dir=data"]
BINARY = [*SHORT, "competition.kind=binary", "competition.metric=auc"]
COMMANDS = {
    "run again": BINARY,
    "plan": [*BINARY, "command=plan"],
    "runs": [*BINARY, "command=runs"],
    "compare": [*BINARY, "command=compare", "compare.members=[shallow,deep]", "compare.by=Compound"],
    "blend": [*BINARY, "command=blend", "output.dir=blended"],
    "check": [*BINARY, "command=check", "check.file=blended/submission.csv"],
    "export oof": [*BINARY, "command=export", "format=oof", "output.dir=exported"],
    "export submission": [*BINARY, "command=export", "format=submission", "export.run=blended"],
    "keep_models": [*BINARY, "keep_models=true"],
    "predict": [*BINARY, "command=predict", "predict.file=data/test.csv"],
    "export onnx": [*BINARY, "command=export", "format=onnx"],
    "tune": [*BINARY, "command=tune", "only=shallow", "tune.trials=2"],
    "ablate": [*BINARY, "command=ablate", "ablation.leave_one_out=true", "ablation.seeds=2"],
    "sweep": [*BINARY, "only=shallow", "members.shallow.model.max_depth=3,4", "-m"],
    "prune": [*BINARY, "command=prune", "prune.confirm=true"],
    "plugins": ["-m", "harness", "command=plugins"],
    "harness.run": ["-c", FROM_FRAMES],
    "heavy_stack": ["-m", "harness", "+experiment=heavy_stack", "data.dir=data", "effort=quick", *SHORT_FITS],
    "auto, 60 s": ["-m", "harness", "+experiment=auto", "data.dir=data", "competition.metric=auc", "time_budget=60"],
}


def targets(train, kind):
    """Train's target columns for a kind of task, and the sample's columns."""
    random = np.random.default_rng(0)
    wear = (train["TyreLife"] / 8 + train[TARGET] + random.normal(size=len(train))).to_numpy()
    grade = np.digitize(wear, [1, 2, 3, 4])
    flags = {TARGET: train[TARGET], "worn": 1 * (wear > 2), "slow": 1 * (wear + train["Position"] / 10 > 4)}
    return {
        "binary": ({TARGET: train[TARGET]}, [TARGET]),
        "multiclass": ({"grade": grade}, ["grade"]),
        "multilabel": (flags, list(flags)),
        "regression": ({"grade": np.digitize(wear, np.arange(0, 6, 0.75))}, ["grade"]),
        "quantile": ({"wear": wear.round(4)}, ["low", "middle", "high"]),
        "survival": ({"life": np.exp(3 - wear / 3).round(1), "ended": train[TARGET]}, ["mean", "sd"]),
    }[kind]


def write(table, path):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)


def measure(arguments, folder):
    """A process's seconds, and the gigabytes that it and its workers held at most."""
    with (folder / "log.txt").open("a") as log:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=log)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_full_info().pss for each in (parent, *parent.children(True))))
                process.wait(0.5)
    if process.returncode:
        sys.exit(f"{arguments} failed.")
    return time.perf_counter() - started, peak / 1e9


def jobs(kind):
    for metric in METRICS[kind]:
        task = {
            "quantile": ["competition.quantiles=[0.1,0.5,0.9]"],
            "survival": ["competition.target=[life,ended]"],
        }.get(kind, [])
        sample = ["data.sample=false"] if (kind, metric) == ("multiclass", "log_loss") else []
        yield f"{kind} {metric}", [*SHORT, f"competition.kind={kind}", f"competition.metric={metric}", *task, *sample]
    if kind == "binary":
        yield from COMMANDS.items()


def at_size(rows, work, only):
    tables = simulate_pit_stops(train_rows=rows, test_rows=round(rows * 188_165 / 439_140), original_rows=0)
    for kind in METRICS:
        chosen = [(name, job) for name, job in jobs(kind) if not only or set(only) & {name, *name.split()}]
        if not chosen:
            continue
        folder = work / f"{kind}-{rows}"
        (folder / "data").mkdir(parents=True)
        (folder / "conf/experiment").mkdir(parents=True)
        (folder / "conf/experiment/short.yaml").write_text(EXPERIMENT.lstrip())
        labels, to_fill = targets(tables["train"], kind)
        write(tables["train"].drop(columns=TARGET).assign(**labels), folder / "data/train.csv")
        write(tables["test"], folder / "data/test.csv")
        write(tables["test"][["id"]].assign(**dict.fromkeys(to_fill, 0)), folder / "data/sample_submission.csv")
        for name, arguments in chosen:
            seconds, gigabytes = measure(arguments, folder)
            print(f"{rows:>9,} rows  {name:30} {seconds:7.1f} s {gigabytes:5.1f} GB", flush=True)
            yield {"job": name, "rows": rows, "seconds": seconds, "GB": gigabytes}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[900, 439_140, 4_391_400])
    parser.add_argument("--only", nargs="+", help="kinds, metrics or commands; a command may need those before it")
    parser.add_argument("--work", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        found = [row for rows in options.rows for row in at_size(rows, options.work or Path(scratch), options.only)]
    table = pd.DataFrame(found).pivot_table(index="job", columns="rows", sort=False)
    if len(options.rows) > 1:
        table["growth", "x"] = table["seconds", options.rows[-1]] / table["seconds", options.rows[-2]]
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
