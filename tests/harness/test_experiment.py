"""The main job, as the README gives it."""

import json
import subprocess
import sys

import pandas as pd
import pytest


def heavy_stack(folder, *overrides):
    command = [sys.executable, "-m", "harness", "+experiment=heavy_stack", *overrides]
    lines = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.splitlines()
    (results,) = folder.glob("submissions/*/heavy_stack-*")
    return lines, results, json.loads((results / "summary.json").read_text())


@pytest.mark.slow
def test_without_data_the_demo_runs_and_says_so(tmp_path):
    lines, results, summary = heavy_stack(tmp_path)
    assert all("simulated" in line and "kaggle competitions download" in line for line in (lines[0], lines[-1]))
    assert results.parent.name == "demo"
    assert {path.name for path in results.iterdir()} >= {"submission.csv", "report.html", "config.yaml"}
    assert summary["effort"] == "quick"
    assert summary["members"].keys() >= {"realmlp", "lgb_domain", "xgb_core", "cat_core", "xgb_public_te", "b03"}
    assert min(member["score"] for member in summary["members"].values()) > 0.8
    assert [each["name"] for each in summary["tasks"]["main"]["overlays"]] == [f"R0{each}" for each in range(1, 7)]

    submitted = (results / "submission.csv").read_bytes()
    assert heavy_stack(tmp_path)[2]["fits_run"] == 0
    assert (results / "submission.csv").read_bytes() == submitted


@pytest.mark.real_data
def test_the_real_sample_at_quick_effort(tmp_path, real_data):
    _, results, summary = heavy_stack(tmp_path, f"data.dir={real_data / 's6e5'}", "effort=quick")
    assert not summary["simulated"]
    # Scores near 0.96 would mean that the original rows were scored too.
    assert 0.946 < summary["score"] < 0.953
    submission, sample = (
        pd.read_csv(path) for path in (results / "submission.csv", real_data / "s6e5/sample_submission.csv")
    )
    assert list(submission) == list(sample)
    assert submission["id"].equals(sample["id"])
    assert submission["PitNextLap"].between(0, 1).all()
