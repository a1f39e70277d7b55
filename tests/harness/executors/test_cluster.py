"""A real scheduler and two workers on loopback, in a folder where they see none of the user's files."""

import json
import os
import pickle
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

import harness
from harness import HarnessError
from tests.packages import install, member

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@dataclass
class Running:
    address: str
    folder: object

    @property
    def overrides(self):
        return "executor=dask", f"executor.address={self.address}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    (folder / "site").mkdir()
    environment = os.environ | {"PYTHONPATH": str(folder / "site"), "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "0"}

    def start(program, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *local]
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))

    try:
        start("dask_scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        while not (file := folder / "scheduler.json").exists() or not file.read_text().strip().endswith("}"):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("dask_worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=240)
        yield Running(address, folder)
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Fatal(harness.Model):
    """Kills the first worker that tries it."""

    kinds = ("binary",)

    def fit(self, train, valid, context):
        try:
            os.mkdir("died")
        except FileExistsError:
            return float(train.y.mean())
        os.kill(os.getpid(), 9)

    def predict(self, fitted, x, context):
        return np.full((len(x.values), 1), fitted)


def test_it_predicts_as_a_local_run_and_sends_each_column_once_a_worker(toy, cluster, monkeypatch):
    sent, submit = Counter(), distributed.Client.submit

    def counting(client, function, request, workers, **options):
        sent.update((workers[0], key) for key in pickle.loads(request).columns)
        return submit(client, function, request, workers=workers, **options)

    monkeypatch.setattr(distributed.Client, "submit", counting)
    own = member("own", "mine:Plane"), "~members.line"
    here, there = toy.run(*own, "cache.dir=here"), toy.run(*own, *cluster.overrides)
    assert there.summary["fits_run"] == len(toy.stored("fits")) == 6
    np.testing.assert_allclose(there.oof, here.oof, atol=1e-9)
    np.testing.assert_allclose(there.test, here.test, atol=1e-9)
    assert (len({worker for worker, _ in sent}), set(sent.values())) == (2, {1})
    assert len((cluster.folder / "started.log").read_text().split()) == 3
    assert not (cluster.folder / ".harness").exists()


def test_a_missing_or_different_plugin_is_refused_before_any_fit(toy, site, cluster):
    install(site, "theirs")
    overrides = member("flat", "flat"), "~members.line", *cluster.overrides
    with pytest.raises(HarnessError, match=r"worker tcp://127.0.0.1:\d+ lacks theirs"):
        toy.run(*overrides)
    level = install(cluster.folder / "site", "theirs", level=0.75) / "level.py"
    with pytest.raises(HarnessError, match=r"another version of theirs.model:Flat"):
        toy.run(*overrides)
    assert not toy.stored("fits")
    level.write_text("LEVEL = 0.25\n")
    assert toy.run(*overrides, "only=flat").test["flat"].iloc[0] == 0.25


def test_a_killed_worker_is_survived(toy, cluster):
    result = toy.run(*cluster.overrides, config={"members": {"line": None, "trees": {"model": Fatal}}})
    assert result.summary["fits_run"] == 3
    with distributed.Client(cluster.address) as client:
        assert len(client.nthreads()) == 1
