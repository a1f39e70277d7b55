import numpy as np
import pandas as pd
import pytest

from harness.fitting.fold_model import FoldModel
from harness.report.explanations import explain_fit
from tests.harness.report.competitions import GROUP, LABELS, STRONG, Page, booster, run, table


def explained(result, member, rows=1000):
    return explain_fit(result, result.plan.members[member].jobs[-1], rows)


def test_the_planted_column_leads_and_its_slope_is_recovered(tmp_path):
    members = {"blind": None, "full": {"model": booster(rounds=60)}}
    result = run(tmp_path, "regression", 1500, members=members, keep_models=True, report={"enabled": False})
    found = explained(result, "full")
    first, *rest = found["features"]
    assert first["name"] == STRONG
    assert sum(each["shap"] for each in found["features"]) == pytest.approx(1)
    assert first["drop"] > 3 * max(each["drop"] for each in rest) > 0
    plots = {each["title"]: each for each in found["plots"]}
    assert set(plots) == {STRONG, "weak", GROUP}
    assert np.polyfit(*np.transpose(plots[STRONG]["series"][0]["points"]), 1)[0] == pytest.approx(60_000, rel=0.1)
    by_level = dict(zip(plots[GROUP]["levels"], (y for _, y in plots[GROUP]["series"][0]["points"]), strict=True))
    assert sorted(by_level, key=by_level.get) == LABELS


def test_only_a_bounded_sample_of_scored_rows_is_used(tmp_path, monkeypatch):
    result = run(tmp_path, only=["full"], keep_models=True, report={"enabled": False})
    frames, encode = [], FoldModel.encode
    monkeypatch.setattr(FoldModel, "encode", lambda self, *given: frames.append(given[0]) or encode(self, *given))
    explained(result, "full", 40)
    (frame,) = frames
    assert len(frame) == 40
    assert set(frame[STRONG]) <= set(result.matrix("full", 2).loc["valid", STRONG])


def test_without_shap_the_last_of_many_columns_can_lead(tmp_path):
    junk = pd.DataFrame(np.random.default_rng(5).normal(size=(450, 20))).add_prefix("junk")
    train = junk.join(table(450)[["id", STRONG, "<em>price"]])
    frames = {"train": train, "test": train.drop(columns="<em>price").assign(id=train["id"] + 1000)}
    members = {"full": {"model": {"plugin": "knn"}}, "blind": None}
    result = run(tmp_path, "regression", frames=frames, members=members, keep_models=True, report={"enabled": False})
    assert explained(result, "full")["features"][0]["name"] == STRONG


def test_second_level_members_and_families_without_shap(tmp_path):
    members = {
        "stacked": {"model": {"plugin": "linear"}, "stack": ["full"], "columns": ["noise", "day"]},
        "started": {"model": booster(), "start_from": "blind"},
    }
    result = run(tmp_path, members=members, keep_models=True)
    text = Page(result.folder).text
    assert "This page lacks" not in text
    assert "What stacked relies on Column auc lost when shuffled full[0]" in text
    assert explained(result, "started")["features"][0]["name"] == STRONG
