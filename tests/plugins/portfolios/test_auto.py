"""The whole way from files to a submission, judged on withheld labels."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import harness
from harness import HarnessError

ROWS, TRAIN = 400, 300
RANDOM = np.random.default_rng(0)
FEATURES = pd.DataFrame(
    {
        "id": [f"{row:04}" for row in range(ROWS)],
        "size (m²)": RANDOM.normal(size=ROWS).round(3),
        "${weight}": np.where(RANDOM.random(ROWS) < 0.1, np.nan, RANDOM.normal(size=ROWS).round(1)),
        "cabin [a]": [f"{deck}/{number}" for number, deck in enumerate(RANDOM.choice(list("ABC"), ROWS))],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 50, ROWS), "D"),
    }
)
SIGNAL = (FEATURES["size (m²)"] + FEATURES["cabin [a]"].str.startswith("A") + RANDOM.normal(0, 0.2, ROWS)).to_numpy()
GRADE = np.digitize(SIGNAL, [-0.2, 0.8])
WORDS = np.array(["None", "mild", "Severe"])[GRADE]
WORDS[0] = "rare"
CLASSES = ["None", "Severe", "mild", "rare"]
LABELS = {"big": (SIGNAL > 0.5).astype(int), "small": (SIGNAL < 0).astype(int)}


def first_is_right(true, said):
    assert said.str.split().str.len().eq(3).all()
    return (said.str.split().str[0] == true).mean()


# The metric, the targets, the sample's columns, and a judge that should come out above 0.75.
FORMS = {
    "probability": ("auc", {"y": np.where(SIGNAL > 0, "Yes", "No")}, ["y"], metrics.roc_auc_score),
    "two_columns": ("log_loss", {"y": SIGNAL > 0}, ["True", "False"], lambda y, p: (p["True"].gt(0.5) == y).mean()),
    "true_false": ("accuracy", {"y": SIGNAL > 0}, ["y"], metrics.accuracy_score),
    "zero_one": ("f1", {"y": (SIGNAL > 0).astype(int)}, ["y"], metrics.f1_score),
    "prefixed": (
        "log_loss",
        {"y": WORDS},
        [f"y_{label}" for label in CLASSES[::-1]],
        lambda y, p: (p.idxmax(axis=1) == "y_" + y).mean(),
    ),
    "text": ("balanced_accuracy", {"y": WORDS}, ["y"], metrics.accuracy_score),
    "top_k": ("map_at_k", {"y": WORDS}, ["y"], first_is_right),
    "ordinal": ("qwk", {"y": 3 * GRADE + 7}, ["y"], metrics.accuracy_score),
    "multilabel": ("auc", LABELS, list(LABELS), metrics.roc_auc_score),
    "multilabel_labels": ("f1", LABELS, list(LABELS), metrics.accuracy_score),
    "value": ("mae", {"y": SIGNAL * 1e-3}, ["y"], metrics.r2_score),
    "log_value": ("rmsle", {"y": np.exp(SIGNAL + 4)}, ["y"], lambda y, p: metrics.r2_score(np.log(y), np.log(p))),
    "two_values": ("rmse", {"y": SIGNAL, "z": -SIGNAL}, ["y", "z"], metrics.r2_score),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_auto(form, *overrides):
    metric, targets, columns, _ = FORMS[form]
    Path("cars").mkdir(exist_ok=True)
    FEATURES.assign(**targets)[:TRAIN].to_csv("cars/train.csv", index=False)
    FEATURES[TRAIN:].to_csv("cars/test.csv", index=False)
    sample = FEATURES[["id"]][TRAIN:][::-1].assign(**dict.fromkeys(columns, 0))
    sample.to_csv("cars/sample_submission.csv", index=False)
    fixed = ["+experiment=auto", "data.dir=cars", "effort=quick", "quiet=true", "executor.threads=1"]
    return harness.run(*fixed, f"competition.metric={metric}", *overrides)


def assert_good_submission(form, result):
    _, targets, columns, judge = FORMS[form]
    said = pd.read_csv(result.folder / "submission.csv", dtype={"id": str}, keep_default_na=False)
    assert list(said.columns) == ["id", *columns]
    assert list(said["id"]) == list(FEATURES["id"][TRAIN:][::-1])
    true = pd.DataFrame(targets)[TRAIN:][::-1].reset_index(drop=True)
    assert judge(true.squeeze(), said[columns].squeeze()) > 0.75


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_submission(form):
    assert_good_submission(form, run_auto(form, "only=[lgb,linear]", "report.enabled=false"))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["probability", "prefixed", "top_k", "ordinal", "multilabel", "value", "two_values"])
def test_every_member_finishes_for_every_kind(form):
    result = run_auto(form)
    assert list(result.members) == list(result.plan.members)
    assert "extra_trees" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert_good_submission(form, result)


def test_the_saved_experiment_repeats_the_run_and_can_be_edited():
    first = run_auto("probability", "only=[lgb_encoded,linear]", "report.enabled=false")
    Path("conf/experiment").mkdir(parents=True)
    saved = Path(shutil.copy(first.folder / "experiment.yaml", "conf/experiment/mine.yaml"))
    assert list(Path().rglob("fits"))
    assert "positive: 'Yes'" in saved.read_text(encoding="utf-8")
    mine = "+experiment=mine", "quiet=true", "executor.threads=1", "report.enabled=false"
    again = harness.run(*mine)
    assert again.summary["fits_run"] == 0
    assert (again.folder / "submission.csv").read_bytes() == (first.folder / "submission.csv").read_bytes()
    edited = harness.run(*mine, "members.linear.model.C=1")
    assert (edited.summary["fits_run"], edited.summary["fits_cached"]) == (3, 3)


def test_without_a_metric_those_that_fit_are_listed():
    with pytest.raises(HarnessError, match=r"competition\.metric must be set.*log_loss.*map_at_k"):
        run_auto("text", "competition.metric=null")


def test_a_metric_that_cannot_fill_the_sample_costs_no_fit():
    with pytest.raises(HarnessError, match="one column a class"):
        run_auto("prefixed", "competition.metric=accuracy")
    assert not list(Path().rglob("fits"))


@pytest.mark.slow
def test_a_larger_budget_continues_where_a_smaller_one_stopped():
    chosen = "only=[lgb,xgb,linear]"
    short = run_auto("probability", chosen, "time_budget=0.01")
    assert (list(short.members), short.summary["out_of_time"]) == (["lgb"], ["xgb", "linear"])
    assert_good_submission("probability", short)
    earlier = short.summary["fits_run"]
    long = run_auto("probability", chosen, "time_budget=600")
    assert (long.summary["fits_cached"], long.summary["fits_run"]) == (earlier, 9 - earlier)
