"""What report.html costs, first and cached, against drawing three of its charts with matplotlib.

    python benchmarks/report_cost.py

The data is simulated. Each figure comes from a new process, so imports count. The eight members are cheap ones:
the report's work depends on their predictions, not on how they were made.
"""

import io
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from tempfile import TemporaryDirectory

SIZES = ((900, 400), (439_140, 188_165))
COLUMNS = ("TyreLife", "LapNumber", "Stint", "Compound", "Race", "Year", "Position", "Driver")


def report_seconds(folder, train_rows, test_rows):
    import harness
    from harness.report.writing import write_report

    result = harness.run(
        f"+demo={{plugin: simulated_pit_stops, train_rows: {train_rows}, test_rows: {test_rows}}}",
        *(f"+members.{name}={{columns: [{name}], model: {{plugin: cohort}}}}" for name in COLUMNS),
        *("competition.metric=auc", "executor.workers=1", "executor.threads=1", "report.enabled=false", "quiet=true"),
        *(f"cache.dir={folder}/store", f"output.dir={folder}/out"),
    )
    settings = result.study.settings.amended({"report": {"enabled": True}})
    started = time.perf_counter()
    write_report(replace(result, study=replace(result.study, settings=settings)))
    return time.perf_counter() - started


def matplotlib_seconds():
    import numpy as np

    started = time.perf_counter()
    from matplotlib.figure import Figure

    for _ in range(3):
        figure = Figure()
        figure.subplots().plot(np.arange(20))
        figure.savefig(io.StringIO(), format="svg")
    return time.perf_counter() - started


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    for size in SIZES:
        with TemporaryDirectory() as folder:
            first, cached = (in_new_process(report_seconds, folder, *size) for _ in range(2))
        print(f"{size[0]:,} rows: first {first:.2f} s, cached {cached:.2f} s", flush=True)
    print(f"Three charts in matplotlib: {min(in_new_process(matplotlib_seconds) for _ in range(2)):.2f} s")
