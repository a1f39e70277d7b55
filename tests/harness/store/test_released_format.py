"""v1.zip was written by the first released format, from the toy competition. Never write it again."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.finished import load_member, load_rows
from harness.store.store import Store


@pytest.fixture
def released(tmp_path, monkeypatch):
    zipfile.ZipFile(Path(__file__).with_name("v1.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return Store(tmp_path / ".harness")


def test_every_entry_opens(released):
    entries = list(released.root.glob("v1/*/*.zip"))
    assert {path.parent.name for path in entries} >= {"fits", "members", "rows", "runs", "models", "pipelines"}
    for path in entries:
        assert released.meta(path.parent.name, path.stem) is not None
        assert released.get(path.parent.name, path.stem) is not None or path.parent.name in ("recipes", "uses")


def test_its_members_are_listed_and_load(released):
    listed = harness.run("command=runs")
    assert sorted(listed["member"]) == ["network", "trees"]
    expected = pd.read_csv("oof.csv", dtype={"id": str}, index_col="id")
    for member in (load_member(released, key) for key in released.keys("members")):
        ids = load_rows(released, member.meta["rows"]).train_ids
        assert member.oof[:, 0] == pytest.approx(expected.loc[ids, member.meta["name"]].to_numpy(), abs=1e-12)


def test_its_members_blend_into_a_submission_with_no_data_and_no_fit(released):
    fits = released.keys("fits")
    harness.run("command=blend", "output.dir=out")
    blended, submitted = pd.read_csv("out/submission.csv"), pd.read_csv("submission.csv")
    assert blended["id"].equals(submitted["id"])
    assert blended["y"].to_numpy() == pytest.approx(submitted["y"].to_numpy(), abs=0.05)
    assert released.keys("fits") == fits


def test_its_models_predict_what_was_submitted(released):
    predicted = harness.run("command=predict", "predict.file=test.csv")
    assert predicted["y"].to_numpy() == pytest.approx(pd.read_csv("submission.csv")["y"].to_numpy(), abs=1e-5)
