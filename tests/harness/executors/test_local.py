import os
import threading
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.executors import local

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
