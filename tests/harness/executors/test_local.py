import os
import resource
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.executors import local
from harness.executors.scratch import Scratch
from tests.toy import simulate

LOCK = threading.Lock()


class Noting(harness.Model):
    kinds = ("binary",)

    def fit(self, train, valid, context):
        Path(f"{type(self).__name__}.{os.getpid()}.pid").touch()

    def predict(self, fitted, x, context):
        return np.full((len(x.values), 1), 0.5)


class Other(Noting):
    pass


class Locked(Noting):
    def fit(self, train, valid, context):
        with LOCK:
            return None


def run(toy, *overrides, **models):
    members = {"trees": None, "line": None} | {name: {"model": model} for name, model in models.items()}
    return toy.run("folds.run=[0]", *overrides, config={"members": members})


@pytest.mark.slow
def test_on_macos_each_family_has_processes_of_its_own(toy, monkeypatch):
    monkeypatch.setattr(local, "ONE_FAMILY_A_PROCESS", True)
    run(toy, one=Noting, other=Other)
    processes = {path.name.split(".")[1] for path in toy.folder.glob("*.pid")}
    assert len(processes - {str(os.getpid())}) == 2


def test_code_that_cannot_be_sent_fails_its_member_with_the_remedy(toy):
    with pytest.raises(harness.HarnessError, match=r"Member locked failed: .*executor.workers=1.*lock"):
        run(toy, "time_budget=100", locked=Locked)
    assert run(toy, "executor.workers=1", locked=Locked).summary["fits_run"] == 1


class Threads(Noting):
    """The first two fits set the pace. The third ends a little before the fourth."""

    def fit(self, train, valid, context):
        with open("threads.log", "a") as log:
            print(context.threads, file=log)
        time.sleep(3.2 if len(Path("threads.log").read_text().split()) == 4 else 3)


@pytest.mark.slow
def test_the_last_fit_waits_a_moment_for_all_the_threads(toy):
    table = simulate(30_000)
    members = {"trees": None, "line": None, "one": {"model": Threads}}
    frames = {"train": table[:29_900], "test": table[29_900:].drop(columns="y")}
    toy.run("executor.threads=2", "folds.count=5", config={"members": members}, **frames)
    assert Path("threads.log").read_text().split() == ["1", "1", "1", "1", "2"]


def test_more_columns_than_open_files_are_allowed_reach_a_worker():
    table = {str(number): np.full(40_000 if number % 2 else 5, float(number)) for number in range(600)}
    scratch, limits = Scratch(table), resource.getrlimit(resource.RLIMIT_NOFILE)
    shared = scratch.share(set(table))
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert [shared[key][-1] for key in table] == list(range(600))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        scratch.close()
