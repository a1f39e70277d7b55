"""A fully cached heavy stack on simulated rows, against importing pandas and Hydra.

Usage: python benchmarks/cached_run.py [ROWS]
The store is filled with very short fits, since a cached run reads the same arrays however long they took.
"""

import subprocess
import sys
import tempfile
import time
from statistics import median

SHORT_FITS = ["shared.rounds=3", "members.b03.model.rounds=3"] + [
    f"++members.{member}.model.{setting}"
    for member in ("realmlp", "realmlp_lean")
    for setting in ("max_epochs=1", "networks=1", "layers=[8]", "batch_size=4096")
]


def seconds(folder: str, *arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    rows = sys.argv[1] if len(sys.argv) > 1 else "439140"
    with tempfile.TemporaryDirectory() as folder:
        seconds(folder, "-m", "harness_plugins.f1.pit_stops", "data", "--rows", rows)
        run = "-m", "harness", "+experiment=heavy_stack", "data.dir=data", *SHORT_FITS
        print(f"filling the store: {seconds(folder, *run):.0f} s")
        pairs = [(seconds(folder, *run), seconds(folder, "-c", "import pandas, hydra")) for _ in range(5)]
    cached, imports = map(median, zip(*pairs, strict=True))
    print(f"cached run {cached:.2f} s, imports {imports:.2f} s: {cached / imports:.1f}x (medians of 5)")
