"""`+experiment=auto` on nine Kaggle competitions, each with a quarter of train held out.

    python benchmarks/holdouts.py DIR [--peer PYTHON] [--budget 60] [--only s3e7 titanic] [--work FOLDER]

DIR holds one folder a competition, as Kaggle distributes it. Each run is a new process with an empty store and no
original rows. scikit-learn scores the submission file. The script prints that score beside the score that the run
reported, in bootstrap standard errors. With --peer, the Python of an environment set up as in autogluon_peer.py,
AutoGluon gets twice the budget on five of them. With --whole it runs on the downloads as they are instead.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

COMPETITIONS = {
    "titanic": ("accuracy", ["Survived"]),
    "house-prices-advanced-regression-techniques": ("rmsle", ["SalePrice"]),
    "bike-sharing-demand": ("rmsle", ["count"]),
    "playground-series-s3e5": ("qwk", ["quality"]),
    "playground-series-s3e7": ("auc", ["booking_status"]),
    "playground-series-s3e13": ("map_at_k", ["prognosis"]),
    "playground-series-s3e26": ("log_loss", ["Status"]),
    "playground-series-s4e2": ("accuracy", ["NObeyesdad"]),
    "playground-series-s4e3": (
        "auc",
        ["Pastry", "Z_Scratch", "K_Scatch", "Stains", "Dirtiness", "Bumps", "Other_Faults"],
    ),
}
# Where AutoGluon runs too, and the difference that counts as a tie.
MARGINS = {
    "playground-series-s3e7": 0.001,
    "playground-series-s3e26": 0.005,
    "playground-series-s4e2": 0.003,
    "house-prices-advanced-regression-techniques": 0.003,
    "playground-series-s3e5": 0.02,
}
LOWER_IS_BETTER = ("rmsle", "log_loss")
RESAMPLES = 300


def map_at_3(true, listed):
    return np.mean(
        [
            1 / (row.index(label) + 1) if label in row else 0
            for label, row in zip(true, map(str.split, listed), strict=True)
        ]
    )


def scorer(metric, classes):
    return {
        "accuracy": metrics.accuracy_score,
        "auc": metrics.roc_auc_score,
        "log_loss": partial(metrics.log_loss, labels=classes),
        "map_at_k": map_at_3,
        "qwk": partial(metrics.cohen_kappa_score, weights="quadratic", labels=classes),
        "rmsle": metrics.root_mean_squared_log_error,
    }[metric]


def hold_out(source, folder):
    """Write a competition whose test is a quarter of the real train. Its labels go beside the folder."""
    train, test, sample = (
        pd.read_csv(next(source.glob(pattern)), dtype=str, keep_default_na=False)
        for pattern in ("train.csv*", "test.csv*", "*ubmission.csv")
    )
    kept, held = train_test_split(train, test_size=0.25, random_state=0)
    id_column = sample.columns[0]
    folder.mkdir(parents=True)
    kept.to_csv(folder / "train.csv", index=False)
    held[test.columns].to_csv(folder / "test.csv", index=False)
    held[[id_column]].assign(**sample.iloc[0, 1:]).to_csv(folder / "sample_submission.csv", index=False)
    held.to_csv(folder.with_name("labels.csv"), index=False)


def timed(command, work):
    """The seconds that a process took. What it prints is kept in `work`."""
    work.mkdir(parents=True)
    started = time.perf_counter()
    with (work / "log.txt").open("w") as log:
        subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
    return time.perf_counter() - started


def run(data, metric, budget, work, experiment="auto"):
    """The run's summary, its submission and the seconds that its process took."""
    settings = [f"data.dir={data}", f"competition.metric={metric}", f"time_budget={budget}"]
    places = [f"cache.dir={work / 'store'}", f"output.dir={work / 'out'}"]
    seconds = timed([sys.executable, "-m", "harness", f"+experiment={experiment}", *settings, *places], work)
    return json.loads((work / "out/summary.json").read_text()), pd.read_csv(work / "out/submission.csv"), seconds


def run_peer(python, data, target, metric, budget, work):
    """AutoGluon's submission, and the seconds that its process took."""
    script, path = Path(__file__).with_name("autogluon_peer.py"), work / "submission.csv"
    seconds = timed([python, script, data, target, metric, budget, path], work)
    return pd.read_csv(path), seconds


def judge(metric, labels, submission):
    """The hold-out's score, and its bootstrap standard error."""
    true, said = labels.to_numpy().squeeze(), submission.iloc[:, 1:].to_numpy().squeeze()
    score = scorer(metric, np.unique(true))
    draws = np.random.default_rng(0).integers(len(true), size=(RESAMPLES, len(true)))
    return score(true, said), np.std([score(true[rows], said[rows]) for rows in draws])


def measure(source, budget, work, whole, peer):
    metric, targets = COMPETITIONS[source.name]
    if not whole:
        hold_out(source, work / "data")
    summary, submission, seconds = run(source if whole else work / "data", metric, budget, work / "harness")
    row = {"competition": source.name.removeprefix("playground-series-")[:12], "metric": metric, "seconds": seconds}
    row |= {"members": len(summary["members"]), "reported": summary["score"]}
    if whole:
        sample = pd.read_csv(next(source.glob("*ubmission.csv")))
        alike = list(submission) == list(sample) and submission.iloc[:, 0].equals(sample.iloc[:, 0])
        return row | {"valid": alike and bool(submission.notna().all(axis=None))}
    labels = pd.read_csv(work / "labels.csv")[targets]
    score, error = judge(metric, labels, submission)
    sign = -1 if metric in LOWER_IS_BETTER else 1
    row |= {"hold-out": score, "error": error, "flattery": sign * (summary["score"] - score) / error}
    if peer and source.name in MARGINS:
        submission, seconds = run_peer(peer, work / "data", targets[0], metric, 2 * budget, work / "autogluon")
        theirs, _ = judge(metric, labels, submission)
        gain = sign * (score - theirs)
        verdict = ("better" if gain > 0 else "worse") + ", within the margin" * bool(abs(gain) <= MARGINS[source.name])
        row |= {"AutoGluon": theirs, "its seconds": seconds, "verdict": verdict}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of competitions' names")
    parser.add_argument("--work", type=Path, help="a new folder in which to keep the runs")
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    names = [name for name in COMPETITIONS if any(part in name for part in options.only)]
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        table = pd.DataFrame(
            measure(options.folder / name, options.budget, work / name, options.whole, options.peer) for name in names
        )
    print(table.to_string(index=False, na_rep="", float_format="{:.5f}".format))
    if not options.whole:
        print(
            f"The reported score exceeds the hold-out's by {table['flattery'].mean():.2f} standard errors on average."
        )


if __name__ == "__main__":
    main()
