"""What the heavy stack reports when there is nothing to learn: 600 rows with shuffled labels.

Usage: python benchmarks/shuffled_labels.py [--data S6E5_FOLDER] [--seeds 30] [OVERRIDE ...]
Without a folder the rows are simulated.
"""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import harness
from harness_plugins.f1.pit_stops import simulate_pit_stops

ROWS = 600


def run_once(seed: int, pool: pd.DataFrame, scratch: Path, overrides: tuple[str, ...]) -> dict[str, float]:
    rows = pool.sample(ROWS + 50, random_state=seed)
    rows["PitNextLap"] = rows["PitNextLap"].sample(frac=1, random_state=1000 + seed).to_numpy()
    frames = {"train": rows[:ROWS], "test": rows[ROWS:].drop(columns="PitNextLap")}
    places = f"cache.dir={scratch}/store", f"output.dir={scratch}/{seed}"
    quietly = "executor.threads=1", "quiet=true", "report.enabled=false"
    summary = harness.run("+experiment=heavy_stack", *places, *quietly, *overrides, **frames).summary
    promoted = summary["tasks"]["main"]["overlay"] is not None
    print(f"seed {seed}: AUC {summary['score']:.4f}{', an overlay promoted' * promoted}", flush=True)
    return {"auc": summary["score"], "promoted": promoted}


def measure(
    seeds: Iterable[int], scratch: Path, *overrides: str, data: Path | None = None, jobs: int = 1
) -> pd.DataFrame:
    pool = pd.read_csv(next(data.glob("train.csv*"))) if data else simulate_pit_stops(train_rows=5000)["train"]
    return pd.DataFrame(Parallel(jobs)(delayed(run_once)(seed, pool, scratch, overrides) for seed in seeds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = measure(range(arguments.seeds), Path(folder), *arguments.overrides, data=arguments.data, jobs=-1)
    print(f"mean AUC {table['auc'].mean():.4f}; overlays promoted in {table['promoted'].sum()} of {len(table)}")
