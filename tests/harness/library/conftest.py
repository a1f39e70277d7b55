import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness

MEMBERS = (
    "+members.left={model:{plugin:linear},columns:[a]}",
    "+members.right={model:{plugin:linear},columns:[b]}",
    "+members.both={model:{plugin:linear},columns:[a,b]}",
)


@dataclass(frozen=True)
class Desk:
    """A competition's files and a store, in one folder."""

    root: Path

    def run(self, *overrides, data="shops"):
        places = [f"cache.dir={self.root / 'store'}", f"output.root={self.root / 'out'}"]
        places += [f"data.dir={self.root / data}"] if data else []
        quick = ["executor.workers=1", "executor.threads=1", "folds.count=3", "report.enabled=false"]
        return harness.run(*places, *quick, *overrides)

    def fit(self, *overrides, metric="auc", data="shops"):
        return self.run(f"competition.metric={metric}", *MEMBERS, *overrides, data=data)

    def write(self, name="shops", label=lambda signal: np.where(signal > 0, "yes", "no"), shuffle=None):
        random = np.random.default_rng(0)
        rows = pd.DataFrame({"key": [f"{number:04}" for number in random.permutation(900)]})
        rows = rows.assign(a=random.normal(size=900), b=random.normal(size=900), shop=random.choice([*"pqrstu"], 900))
        train = rows[:600].assign(sold=label((rows["a"] + rows["b"] + random.normal(size=900))[:600]))
        test = rows[600:]
        files = {"train": train, "test": test, "sample_submission": test[["key"]].assign(sold=train["sold"].iloc[0])}
        (self.root / name).mkdir(parents=True, exist_ok=True)
        for stem, table in files.items():
            table = table if shuffle is None or "sample" in stem else table.sample(frac=1, random_state=shuffle)
            table.to_csv(self.root / name / f"{stem}.csv", index=False)
        return self


@pytest.fixture(scope="session")
def fitted_once(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("library")).write()
    return desk, desk.fit()


@pytest.fixture
def first_run(fitted_once):
    return fitted_once[1]


@pytest.fixture
def desk(fitted_once, tmp_path):
    """Three members are stored already."""
    return Desk(shutil.copytree(fitted_once[0].root, tmp_path / "desk"))


@pytest.fixture
def empty_desk(tmp_path):
    return Desk(tmp_path)
