import re
import subprocess
import sys

import pandas as pd
import pytest

import harness
from harness import HarnessError, Section
from harness.report import workings
from harness.report.writing import write_blend_report, write_report
from harness_plugins.models.xgboost import XGBoost
from tests.harness.report.competitions import GROUP, KINDS, LABELS, STRONG, Page, WithoutTest, booster, run, table

CHARTS = {
    "binary": "Predictions by true class",
    "multiclass": "Confusion",
    "multilabel": "Reliability by label",
    "regression": "<em>price: residuals",
    "quantile": "The 80% band holds",
    "survival": "Kaplan-Meier",
}


def assert_sound(page):
    assert not page.tags & {"script", "img", "marquee", "u", "s", "em", "link", "iframe"}
    assert not [name for name in page.attributes if name.startswith("on") or name == "src"]
    assert "This page lacks" not in page.text
    assert not re.search(r"\b(nan|inf|None)\b", page.source)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_charts_and_names_stay_text(tmp_path, kind):
    result = run(tmp_path, kind, keep_models=True, report={"explained_members": 1, "resamples": 40})
    page = Page(result.folder)
    assert_sound(page)
    for expected in (CHARTS[kind], STRONG, GROUP, "What full relies on", "Prediction correlation", "Adversarial AUC"):
        assert expected in page.text
    shown = re.search(r"<strong>(.*)</strong>", page.source)[1]
    assert float(shown.replace(",", "")) == pytest.approx(result.score, rel=1e-4)
    assert "simulated" not in page.text


def test_a_second_run_computes_nothing_and_a_change_is_noticed(tmp_path, monkeypatch):
    first = Page(run(tmp_path, keep_models=True).folder).text
    kept = set((tmp_path / "store").glob("*/reports/*"))
    monkeypatch.setattr(XGBoost, "predict", None)
    again = Page(run(tmp_path, keep_models=True).folder).text
    assert set((tmp_path / "store").glob("*/reports/*")) == kept
    assert again.split("This run took")[0] == first.split("This run took")[0]

    monkeypatch.undo()
    assert "Test rows look like train's." in first
    moved = table(225, 1).iloc[:, :6].assign(weak=lambda rows: rows["weak"] + 2)
    changed = Page(run(tmp_path, frames={"test": moved}).folder).text
    assert re.search(r"Test rows differ from train's\. Adversarial AUC 0\.[89]\d+; shifted: weak\.", changed)


def test_several_tasks_with_shared_out_quantiles_and_baselines(tmp_path):
    baseline = {"model": {"plugin": "cohort"}, "columns": [GROUP]}
    members = {"full": None, "blind": None, "life": {"task": "life", "model": booster(), "baseline": baseline}}
    for name, level in (("low", 0.1), ("mid", 0.5), ("top", 0.9)):
        members[name] = {"task": "<s>band", "quantiles": [level], "model": booster(), "baseline": baseline}
    members["top"]["columns"] = ["noise"]
    result = run(tmp_path, tasks={"<s>band": KINDS["quantile"], "life": KINDS["survival"]}, members=members)
    page = Page(result.folder)
    assert_sound(page)
    assert page.source.count("<strong>") == 2
    assert "mid beats its baseline." in page.text
    assert "life beats its baseline." in page.text
    assert "top beats its baseline." not in page.text


def test_some_folds_only(tmp_path):
    page = Page(run(tmp_path, folds={"run": [1]}).folder)
    assert_sound(page)
    assert "Only some folds were run: 1." in page.text
    assert "full is the best member." in page.text
    assert "full on 150 rows" in page.text
    assert "cross-fitted" not in page.text


def test_no_test_rows_and_extra_rows(tmp_path):
    extra, data = table(300, 2).drop(columns="id").assign(weak=5.0), {"plugin": f"{WithoutTest.__module__}:WithoutTest"}
    page = Page(run(tmp_path, frames={"extra": extra}, data=data).folder)
    assert_sound(page)
    assert "The data has no test rows." in page.text
    assert "The extra rows differ from train's." in page.text
    assert "Train against test" not in page.text


def test_the_last_fold_alone_is_the_headline(tmp_path):
    result = run(tmp_path, "regression", folds={"scheme": "forward", "column": "day", "headline": "last"})
    page = Page(result.folder)
    assert_sound(page)
    assert f"cross-fitted on {(result.members['full'].folds == 2).sum()} rows of the last fold" in page.text
    assert f"full xgboost {result.summary['members']['full']['score']:,.0f}" in page.text


def test_a_tiny_competition_with_a_constant_member(tmp_path):
    members = {"blind": {"model": booster(min_child_weight=1000)}}
    assert_sound(Page(run(tmp_path, rows=24, members=members, keep_models=True).folder))


def test_sections_show_as_text_with_their_index_and_ranges(tmp_path):
    result = run(tmp_path)
    rungs = pd.DataFrame(
        {"gain": [0.25, None], "low": [0.125, None], "high": [0.5, None], STRONG: [True, False]},
        pd.Index(LABELS[:2], name="<u>rung"),
    )
    long = pd.DataFrame({"row": range(1000)})
    result.sections.append(Section("<s>Title", f"{GROUP}\n\nSecond", {"<em>Caption": rungs, "Long": long}))
    write_report(result)
    page = Page(result.folder)
    assert_sound(page)
    assert f"<em>Caption <u>rung gain low high {STRONG} <b>low</b> 0.25000 0.12500 0.50000 yes" in page.text
    assert f"{LABELS[1]} no" in page.text
    assert "700 more rows are not shown." in page.text
    assert 'class="interval good"' in page.source.split('id="section-1"')[1]


def test_recorded_leaderboard_scores_are_plotted(tmp_path):
    assert "leaderboard" not in Page(run(tmp_path).folder).text
    first = run(tmp_path, only=["blind"], leaderboard={"public": 0.61234})
    assert "0.61234" in Page(first.folder).text
    page = Page(run(tmp_path, leaderboard={"public": 0.91234, "private": 0.9}).folder)
    assert_sound(page)
    assert f"{first.summary['run']} custom {first.score:.5f} 0.61234" in page.text
    assert "0.91234 0.90000" in page.text


def test_a_blend_is_reported_without_its_data(tmp_path):
    result = run(tmp_path)
    write_blend_report(tmp_path, result.ensembles["main"], result.study.store, result.study.settings, "demo")
    page = Page(tmp_path)
    assert_sound(page)
    for expected in ("simulated data", f"{result.score:.5f}", "Reliability", "Feature importance"):
        assert expected in page.text


def test_the_demo_says_that_it_is_simulated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = ("only=xgb_lean", "demo.train_rows=600", "shared.rounds=5", "executor.workers=1", "executor.threads=1")
    page = Page(harness.run("+experiment=heavy_stack", *small, "quiet=true").folder)
    assert_sound(page)
    assert page.text.index("simulated data") < page.text.index("cross-fitted")
    assert "What it learned" in page.text


def test_a_spent_time_budget_leaves_costly_parts_for_later(tmp_path):
    hurried = Page(run(tmp_path, only=["full"], time_budget=0.01).folder)
    assert_sound(hurried)
    assert "Left out to keep to time_budget: intervals" in hurried.text
    assert "Reliability" not in hurried.text
    run(tmp_path, only=["full"])
    assert "Left out" not in Page(run(tmp_path, only=["full"], time_budget=0.01).folder).text


def test_a_failing_part_is_named_and_costs_no_submission(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(XGBoost, "contributions", lambda *_: 1 / 0)
    result = run(tmp_path, keep_models=True, quiet=False)
    assert "This page lacks the explanation of full: ZeroDivisionError" in Page(result.folder).text
    assert "The report lacks the explanation of full" in "".join(capsys.readouterr())
    assert (result.folder / "submission.csv").exists()


def test_disabled_it_does_no_work_and_leaves_no_stale_page(tmp_path, monkeypatch):
    assert (run(tmp_path).folder / "report.html").exists()
    monkeypatch.setattr(workings.Workings, "part", None)
    assert not (run(tmp_path, report={"enabled": False}).folder / "report.html").exists()


@pytest.mark.parametrize("mistake", [{"resample": 5}, {"adversary": {"plugin": "lightgmb"}}])
def test_a_mistake_in_its_settings_stops_the_run_before_any_fit(tmp_path, mistake):
    with pytest.raises(HarnessError, match="report"):
        run(tmp_path, report=mistake)
    assert not list(tmp_path.glob("store/*/fits/*"))


@pytest.mark.slow
def test_a_cached_report_imports_nothing_heavy(tmp_path):
    run(tmp_path, keep_models=True)
    code = (
        "import pathlib, sys; from tests.harness.report.competitions import run;"
        "run(pathlib.Path(sys.argv[1]), keep_models=True);"
        "print(sorted({'lightgbm', 'matplotlib', 'scipy', 'sklearn', 'xgboost'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
