"""The tyre experiments from lap files to the browser, on a few simulated races."""

import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from scipy.stats import lognorm
from sklearn.metrics import f1_score

import harness
from harness_plugins.f1.card import TyreCard
from harness_plugins.f1.cliff_comparison import class_chances
from harness_plugins.f1.lap_predictions import band_columns, life_columns
from harness_plugins.f1.lap_targets import CLIFF, CLIFF_CLASSES, JUMP, LIFE, OBSERVED
from harness_plugins.f1.scoring_page import MEMBERS
from harness_plugins.f1.simulator import simulate_laps

NUMBERS = ["p10", "p50", "p90", "band_low", "band_high", "life_p10", "life_p50", "life_p90"]
NUMBERS += [f"cliff_{name}" for name in CLIFF_CLASSES]


@pytest.fixture(scope="module")
def laps():
    return simulate_laps(seasons=3, races=3, drivers=8)


@pytest.fixture(scope="module")
def run(laps, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tyres")
    laps.assign(Race=laps["Race"] + " <b>&").to_parquet(folder / "laps.parquet")

    def run(*overrides, experiment="tyres", **frames):
        place = [] if "train" in frames else [f"data.dir={folder}"]
        small = [f"members.{name}.model.rounds=15" for name in MEMBERS]
        quiet = ["effort=quick", "quiet=true", "report.enabled=false", "executor.workers=1", "executor.threads=1"]
        stores = [f"cache.dir={folder / 'store'}", f"output.root={folder / 'out'}"]
        return harness.run(f"+experiment={experiment}", *place, *small, *quiet, *stores, *overrides, **frames)

    return run


@pytest.fixture(scope="module")
def result(run):
    return run()


@pytest.fixture(scope="module")
def table(result):
    return pd.read_parquet(result.folder / "predictions.parquet")


def test_the_summary_scores_are_those_of_the_last_seasons_predictions(result, table):
    summary = json.loads((result.folder / "summary.json").read_text())
    assert list(summary["members"]) == list(MEMBERS)
    assert all(np.isfinite([each["score"], each["baseline"]]).all() for each in summary["members"].values())
    assert summary["members"]["p10"]["beats_baseline"]
    assert table["id"].is_unique
    assert set(table["Year"]) == {2023, 2024}
    last = table[table["Year"] == 2024]
    judged = last.dropna(subset=CLIFF)
    assert f1_score(judged[CLIFF], judged["cliff"], average="macro") == pytest.approx(
        summary["members"]["cliff"]["score"]
    )
    timed = last.dropna(subset=JUMP)
    assert timed[JUMP].between(timed["band_low"], timed["band_high"]).mean() == summary["band"]["coverage"]
    assert (np.diff(timed[["p10", "p50", "p90"]]) >= 0).all()
    fitted = lognorm(0.8, scale=last["life_p50"] + 1)
    likelihood = np.where(last[OBSERVED] == 1, fitted.logpdf(last[LIFE] + 1), fitted.logsf(last[LIFE] + 1))
    assert -likelihood.mean() == pytest.approx(summary["members"]["life"]["score"])


def test_the_band_is_corrected_on_the_season_before(result, table):
    before, margin = table[table["Year"] == 2023].dropna(subset=JUMP), result.summary["band"]["margin"]
    assert before["band_low"].isna().all()
    assert before[JUMP].between(before["p10"] - margin, before["p90"] + margin).mean() == pytest.approx(0.8, abs=0.003)


def test_the_card_lists_exactly_the_cohorts_that_the_baseline_wins(result):
    cohorts = next(section for section in result.sections if section.title == "Cohorts")
    seasons = cohorts.tables["By season: score (baseline)"].set_index("season")
    life = result.summary["members"]["life"]
    assert seasons.loc["2024", "life"] == f"{life['score']:.4f} ({life['baseline']:.4f})"
    lost = result.summary["cohorts_where_baseline_wins"]
    assert all((each["baseline"] > each["score"]) == (each["model"] == "cliff") for each in lost)
    lost_2024 = {each["model"] for each in lost if each["cohort"] == "2024"}
    assert lost_2024 == {name for name, each in result.summary["members"].items() if not each["beats_baseline"]}


def test_a_race_under_way_at_a_new_circuit_with_new_names_is_predicted(result, run, laps):
    race = laps.query("Year == 2024 and Round == 1 and LapNumber <= 20").drop(columns=["TrackTemp", "Rainfall"])
    race = race.assign(Year=2025, RaceLaps=60, Circuit="new", Team="New", Compound="C6")
    predicted = run("command=predict", f"predict.run={result.folder}", test=race)
    assert predicted.index[0].startswith("2025-01-")
    assert np.isfinite(predicted[NUMBERS]).all(axis=None)
    assert predicted["cliff"].isin(CLIFF_CLASSES).all()


def test_one_season_gets_a_message(run, laps):
    with pytest.raises(harness.HarnessError, match="at least two values of Year"):
        run(train=laps.query("Year == 2024"))


@pytest.mark.slow
def test_two_bare_seasons_are_enough(run, laps):
    bare = laps.query("Year > 2022").drop(columns=["AirTemp", "TrackTemp", "Humidity", "Rainfall", "Team", "Circuit"])
    summary = run(train=bare).summary
    assert len(summary["members"]["life"]["fold_scores"]) == 1
    assert summary["band"]["raw_coverage"] > 0.5


@pytest.mark.slow
def test_the_aft_comparison_scores_every_scale(result, run):
    rows = run(experiment="tyres_cliff_aft").summary["cliff_comparison"]
    assert [row["model"] for row in rows] == ["cliff", "aft_035", "aft_070", "aft_090", "aft_200"]
    assert all(0.1 < row["macro_f1"] < 1 for row in rows)


def test_a_log_normal_is_read_off_into_classes_and_laps():
    predicted = np.array([[np.log(5), 0.7], [0.1, 2]])
    np.testing.assert_allclose(
        class_chances(predicted)[0], np.diff(lognorm(0.7, scale=5).cdf([0, 3.5, 6.5, 16.5, 1e9]))
    )
    np.testing.assert_allclose(life_columns(predicted).iloc[0], lognorm(0.7, scale=5).ppf([0.1, 0.5, 0.9]) - 1)
    assert life_columns(predicted).loc[1, "life_p10"] == 0


def test_a_narrowed_band_still_holds_the_median():
    assert band_columns(np.array([[0.3, 0.0, 0.1]]), -0.15).iloc[0].tolist() == pytest.approx([0, 0.1, 0.3, 0.1, 0.15])


@pytest.mark.slow
@pytest.mark.real_data
def test_baselines_on_the_real_laps(run, real_data):
    trivial = [f"members.{name}.model.rounds=1" for name in MEMBERS]
    members = run(f"data.dir={real_data / 'f1_laps'}", "refit=false", "keep_models=false", *trivial).summary["members"]
    assert [members[name]["baseline"] for name in MEMBERS] == pytest.approx(
        [0.1461, 0.23, 0.14, 0.2628, 2.1806], abs=5e-5
    )


@pytest.fixture
def page(result, run):
    from playwright.sync_api import sync_playwright

    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert browser, "This test needs Chromium on PATH."
    folder = run("command=export", "format=onnx")
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=browser).new_page()
            tab.set_default_timeout(60_000)
            tab.goto(f"http://127.0.0.1:{server.server_port}")
            tab.wait_for_selector("main:not([hidden]), #status.red")
            assert tab.is_visible("main"), tab.inner_text("#status")
            yield tab
        server.shutdown()


@pytest.mark.slow
def test_the_page_gives_pythons_numbers(page, result, run, laps):
    def assert_same(shown, expected):
        np.testing.assert_allclose(pd.DataFrame(shown)[NUMBERS], expected[NUMBERS], rtol=1e-5, atol=1e-5)
        assert [each["cliff"] for each in shown] == expected["cliff"].tolist()

    def on_screen():
        return page.evaluate("page.drawn.then(() => page.shown)")

    race = laps.query("Year == 2024 and Round == 3")
    expected = run("command=predict", f"predict.run={result.folder}", test=race)
    every_lap = "page.laps.races[0].stints.flatMap(lapsOf)"
    assert page.evaluate(f"{every_lap}.some((lap) => Object.values(lap).includes(null))")
    assert_same(page.evaluate(f"scoreLaps(page.models, page.laps.band_margin, {every_lap})"), expected)
    assert page.inner_text("#race option").endswith("<b>&")

    page.select_option("#stint", index=1)
    page.fill("#lap", "2")
    before = on_screen()
    name = page.input_value("#stint").partition(",")[0]
    assert_same([before], expected.loc[[f"2024-03-{name}-{page.inner_text('#lap-number')}"]])
    assert f"{abs(before['p50']):.2f} s" in page.inner_text("#jump")
    colour = "red" if before["life_p10"] < 3 else "amber" if before["life_p10"] < 6 else "green"
    assert colour in page.get_attribute("#life", "class")

    lap = pd.DataFrame([page.evaluate("lapsOf(chosenStint())[2]")])
    page.fill("[name=pace_vs_best_3]", "4")
    page.fill("[name=tyre_age]", "")
    page.select_option("[name=Compound]", "")
    lap = lap.assign(pace_vs_best_3=4, tyre_age=None, Compound="never seen")
    lap = lap.astype({name: float for name in lap if name not in ("Compound", "Team", "Circuit")})
    raw = {name: (model := result.model(name, None)).predict(model.encode(lap)) for name in MEMBERS}
    card = TyreCard()
    raw["jump"] = np.hstack([raw["p10"], raw["p50"], raw["p90"]])
    assert_same([on_screen()], card.columns(raw, card.keep(result)))
    assert on_screen() != before
    page.click("#reset")
    assert on_screen() == before
