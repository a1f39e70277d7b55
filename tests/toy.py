"""A small simulated competition in a folder of its own, with an experiment and plugins as a user would write them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import harness

EXPERIMENT = """\
# @package _global_
name: toy
competition: {metric: auc}
data: {dir: toy}
folds: {count: 3}
report: {enabled: false}
blocks:
  encoded: {plugin: target_encoding, keys: [shop]}
  ratio: {plugin: formulas, columns: {ratio: a / (1 + abs(b))}}
members:
  trees:
    blocks: {encoded: true, ratio: true}
    model: {plugin: lightgbm, rounds: 30, num_leaves: 7, learning_rate: 0.2}
  line:
    columns: [a, b]
    model: {plugin: linear}
"""

PLUGINS = '''\
import os
import signal
import time

import numpy as np
import pandas as pd

import harness


def squash(values):
    return np.tanh(values)


def unused():
    return 1


class Squashed(harness.StaticBlock):
    def inputs(self, features):
        return ["a"]

    def apply(self, frame, state):
        return pd.DataFrame({"squashed": squash(frame["a"])})


class Plane(harness.Model):
    """Least squares, which notes each fit in a file and can be made slow or faulty."""

    kinds = ("binary",)
    ridge: float = 1.0
    pause: float = 0.0
    fault: str = ""

    def fit(self, train, valid, context):
        with open("started.log", "a") as log:
            print(os.getpid(), file=log)
        time.sleep(self.pause)
        if self.fault == "raise":
            raise ValueError("planted fault")
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        x = np.nan_to_num(train.x.values).astype(float)
        return np.linalg.solve(x.T @ x + self.ridge * np.eye(x.shape[1]), x.T @ (train.y - 0.5))

    def predict(self, fitted, x, context):
        return 1 / (1 + np.exp(-np.nan_to_num(x.values) @ fitted))
'''

PLANES = """\
# @package _global_
name: planes
competition: {metric: auc}
data: {dir: toy}
folds: {count: 3}
report: {enabled: false}
shared: {pause: 0}
members:
  first:
    blocks: {squashed: {plugin: "mine:Squashed"}}
    model: {plugin: "mine:Plane", pause: "${shared.pause}"}
  second:
    columns: [b, c]
    model: {plugin: "mine:Plane", ridge: 5, pause: "${shared.pause}"}
"""


def simulate(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(4), columns=["a", "b", "c"])
    shops = random.integers(0, 12, rows)
    table.insert(0, "id", np.arange(rows))
    table["shop"] = [f"s{shop}" for shop in shops]
    table["day"] = random.integers(0, 6, rows)
    signal = 1.5 * table["a"] - table["b"] + table["a"] * table["c"] + (shops % 3 - 1)
    return table.assign(y=(signal + random.logistic(size=rows) > 0).astype(int))


@dataclass
class Toy:
    folder: Path

    @classmethod
    def create(cls, folder, rows=400):
        (folder / "toy").mkdir()
        (folder / "conf/experiment").mkdir(parents=True)
        (folder / "conf/experiment/toy.yaml").write_text(EXPERIMENT)
        (folder / "conf/experiment/planes.yaml").write_text(PLANES)
        (folder / "mine.py").write_text(PLUGINS)
        toy, table = cls(folder), simulate(rows + 100)
        toy.write("train", table[:rows])
        toy.write("test", table[rows:].drop(columns="y"))
        toy.write("sample_submission", table[rows:][["id"]].assign(y=0.5))
        return toy

    def read(self, name):
        return pd.read_csv(self.folder / f"toy/{name}.csv")

    def write(self, name, table):
        table.to_csv(self.folder / f"toy/{name}.csv", index=False)

    def run(self, *overrides, experiment="toy", **frames):
        return harness.run(f"+experiment={experiment}", "executor.threads=1", *overrides, **frames)

    def command(self, *overrides, experiment="planes", output="out"):
        return [sys.executable, "-m", "harness", f"+experiment={experiment}", f"output.dir={output}", *overrides]

    def start(self, *overrides, before=(), **options):
        """The command line in a process group of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [*before, *self.command(*overrides, **options)]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(command, cwd=self.folder, start_new_session=True, env=environment, **pipes)

    def call(self, *overrides, status=0, **options):
        """What the command line printed."""
        process = self.start(*overrides, **options)
        printed, _ = process.communicate(timeout=300)
        assert process.returncode == status, printed
        assert "Traceback" not in printed
        return printed

    def summary(self, output="out"):
        return json.loads((self.folder / output / "summary.json").read_text())

    def submission(self, output="out"):
        return (self.folder / output / "submission.csv").read_bytes()

    def stored(self, shelf):
        return sorted((self.folder / ".harness/v1" / shelf).glob("*.zip"))

    def started(self):
        """The process id of each fit that `Plane` began."""
        log = self.folder / "started.log"
        return [int(pid) for pid in log.read_text().split()] if log.exists() else []
