"""`command=runs` and `command=plan` with many members in the store.

    python benchmarks/large_store.py [MEMBERS]

The members are short LightGBM fits on the demo's lean matrix, each with another penalty. Times are medians of five.
"""

import sys
import tempfile
import time
from statistics import median

from cached_run import seconds

import harness


def fill(folder, count):
    members = {
        f"m{number}": {
            "matrix": "lean",
            "model": {"plugin": "lightgbm", "rounds": 2, "reg_lambda": number},
            "blend": number == 0,
        }
        for number in range(count)
    }
    small = "demo.train_rows=900", "demo.test_rows=400", "demo.original_rows=0", "report.enabled=false", "quiet=true"
    places = f"cache.dir={folder}/.harness", f"output.dir={folder}/out"
    harness.run("+experiment=heavy_stack", "only='m*'", *small, *places, config={"members": members})


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        fill(folder, count)
        print(f"fitting {count:,} members: {time.perf_counter() - started:.0f} s")
        for command in ("runs", "plan"):
            arguments = "-m", "harness", "+experiment=heavy_stack", f"command={command}"
            print(f"command={command}: {median(seconds(folder, *arguments) for _ in range(5)):.2f} s")
