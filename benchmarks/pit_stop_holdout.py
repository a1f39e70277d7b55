"""The heavy stack and `auto` against AutoGluon on S6E5, with a quarter of train held out.

    python benchmarks/pit_stop_holdout.py DIR PEER_PYTHON [--work FOLDER]

DIR holds the competition's files and the original rows, which both sides train on. PEER_PYTHON is set up as in
autogluon_peer.py. Each run is a new process with an empty store. The error is that of the paired difference.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from holdouts import RESAMPLES, hold_out, run, run_peer
from sklearn.metrics import roc_auc_score

TARGET, ORIGINAL = "PitNextLap", "f1_strategy_dataset_v4.csv"
PEER_BUDGET = 600
RUNS = (("heavy_stack", 60), ("auto", 120), ("heavy_stack", 600))


def compare(source, peer, work):
    data = work / "data"
    hold_out(source, data)
    (data / "original").mkdir()
    shutil.copy(source / ORIGINAL, data / "original")
    true = pd.read_csv(work / "labels.csv")[TARGET].to_numpy()
    draws = np.random.default_rng(0).integers(len(true), size=(RESAMPLES, len(true)))

    def scores(submission):
        said = submission[TARGET].to_numpy()
        return roc_auc_score(true, said), np.array([roc_auc_score(true[rows], said[rows]) for rows in draws])

    submission, seconds = run_peer(peer, data, TARGET, "auc", PEER_BUDGET, work / "autogluon")
    theirs, their_draws = scores(submission)
    print(f"AutoGluon, budget {PEER_BUDGET}: {seconds:.0f} s, AUC {theirs:.5f}", flush=True)
    for experiment, budget in RUNS:
        summary, submission, seconds = run(data, "auc", budget, work / f"{experiment}-{budget}", experiment)
        ours, our_draws = scores(submission)
        print(
            f"{experiment}, budget {budget}: {seconds:.0f} s, {len(summary['members'])} members, "
            f"reported {summary['score']:.5f}, AUC {ours:.5f}: "
            f"{ours - theirs:+.5f} ± {np.std(our_draws - their_draws):.5f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", type=Path)
    parser.add_argument("--work", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options.folder, options.peer, options.work or Path(scratch))
