"""A paired bootstrap of AUC with 800 resamples: ours against a plain loop around scikit-learn.

    python benchmarks/bootstrap.py DIR [--plain 40]

DIR holds `labels.npy` and two or more `*_oof.npy` files. The plain side is timed on a few resamples and scaled.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from harness import Binary, Task, Truth
from harness.statistics import paired_bootstrap
from harness_plugins.metrics.auc import Auc

RESAMPLES = 800


def plain_gains(y, candidate, reference, resamples):
    random = np.random.default_rng(0)
    for _ in range(resamples):
        rows = random.integers(len(y), size=len(y))
        yield roc_auc_score(y[rows], candidate[rows]) - roc_auc_score(y[rows], reference[rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plain", type=int, default=40)
    arguments = parser.parse_args()
    y = np.load(arguments.folder / "labels.npy")
    reference, candidate = (np.load(path) for path in sorted(arguments.folder.glob("*_oof.npy"))[:2])

    started = time.perf_counter()
    gains = list(plain_gains(y, candidate, reference, arguments.plain))
    plain = (time.perf_counter() - started) * RESAMPLES / arguments.plain

    truth = Truth(Task("main", ("y",), Binary(), Auc()), y[:, None].astype(float))
    started = time.perf_counter()
    found = paired_bootstrap(truth, candidate[:, None], reference[:, None], np.arange(len(y)) % 5, resamples=RESAMPLES)
    ours = time.perf_counter() - started

    low, high = np.percentile(gains, [5, 95])
    print(f"plain: {plain:.0f} s; 5% to 95% of its {arguments.plain} resamples {low:.6f} to {high:.6f}")
    print(f"ours: {ours:.2f} s; {found.p5:.6f} to {found.p95:.6f}; {plain / ours:.0f} times as fast")
