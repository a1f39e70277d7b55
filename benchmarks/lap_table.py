"""How long the tyre models' table takes to build, reading included.

python benchmarks/lap_table.py LAPS_FOLDER
"""

import sys
import time
from pathlib import Path

from harness import Request
from harness_plugins.f1.laps import Laps

if __name__ == "__main__":
    for attempt in range(3):
        started = time.perf_counter()
        data = Laps().load(Request(Path(sys.argv[1])))
        seconds = time.perf_counter() - started
        print(f"Build {attempt + 1}: {len(data.frame):,} laps x {len(data.features)} features in {seconds:.2f} s")
