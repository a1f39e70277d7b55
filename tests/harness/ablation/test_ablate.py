import json

import pytest
from sklearn.metrics import log_loss, roc_auc_score

import harness
from harness import HarnessError
from harness.statistics import paired_bootstrap
from harness_plugins.f1.pit_stops import simulate_pit_stops
from tests.harness.ablation.planted import ablate, planted, rungs_of

FRAMES = planted(0, 1500)
QUICK = ("ablation.seeds=2", "ablation.resamples=100")
BOTH = "+ablation.rungs={with_noise: {blocks: {noise: true}}, with_real: {blocks: {real: true}}}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ablation")


def test_rungs_are_scored_and_compared_and_never_fitted_twice(tmp_path):
    overrides = (
        *QUICK,
        BOTH,
        "+ablation.rungs.again={parent: best}",
        "+ablation.rungs.deeper={parent: again, model: {num_leaves: 6}}",
        "ablation.metrics=[log_loss]",
    )
    result = ablate(tmp_path, FRAMES, *overrides)
    rungs, y = rungs_of(result), FRAMES["train"]["y"]
    assert [each["parent"] for each in rungs.values()] == [None, "root", "root", "with_real", "again"]
    assert (rungs["with_real"]["change"], rungs["deeper"]["change"]) == ("+real", "model.num_leaves=6")
    assert [rungs[name]["to_parent"]["verdict"] for name in ("with_real", "again")] == ["better", "same"]

    deeper, auc = rungs["deeper"], {name: roc_auc_score(y, result.oof[name]) for name in rungs}
    assert deeper["other_scores"]["log_loss"] == pytest.approx(log_loss(y, result.oof["deeper"]))
    assert deeper["to_parent"]["gain"] == pytest.approx(auc["deeper"] - auc["with_real"])
    assert deeper["to_root"]["gain"] == pytest.approx(auc["deeper"] - auc["root"])
    assert result.summary["ablation"]["seed_spread"] > 0
    assert sorted(each["weight"] for each in result.summary["members"].values()) == [0, 0, 0, 0, 1]
    assert (result.summary["fits_run"], result.summary["fits_cached"]) == (15, 0)

    repeated = ablate(tmp_path, FRAMES, *overrides).summary
    assert (repeated["fits_run"], repeated["fits_cached"]) == (0, 15)
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["ablation"] == result.summary["ablation"]


def test_forward_selection_takes_the_real_column_and_stops(folder):
    result = ablate(folder, FRAMES, *QUICK, "ablation.forward=[noise,real]")
    assert result.summary["ablation"]["selected"] == ["real"]
    assert list(rungs_of(result)) == ["root", "root+noise", "root+real", "root+real+noise"]


def test_leaving_out_shows_the_block_that_matters_and_notes_one_that_is_needed(folder):
    blocks = "+members.root.blocks={real: true, noise: true, twice: {plugin: formulas, columns: {n: '2 * noise_copy'}}}"
    result = ablate(folder, FRAMES, *QUICK, blocks, "ablation.leave_one_out=true")
    verdicts = {name: each["to_root"]["verdict"] for name, each in rungs_of(result).items() if each["parent"]}
    assert verdicts.pop("root-real") == "worse"
    assert list(verdicts) == ["root-twice"]
    assert result.summary["ablation"]["notes"][0].startswith("noise cannot be left out")


def test_one_fold_is_a_quick_look_without_a_submission(folder):
    result = ablate(folder, FRAMES, *QUICK, BOTH, "folds.run=[1]")
    difference = rungs_of(result)["with_real"]["to_root"]
    assert result.summary["ablation"]["folds"] == [1]
    assert difference["fold_gains"] == [pytest.approx(difference["gain"])]
    assert result.submission is None


def test_grouped_folds_resample_whole_groups(tmp_path):
    """With every row in its group 20 times, resampling rows would make the range about 4.5 times too narrow."""
    train = FRAMES["train"]
    copies = train.take(train.index // 20).assign(id=train["id"].to_numpy(), shop=train["shop"].to_numpy())
    grouped = ("folds.scheme=grouped", "folds.column=shop")
    result = ablate(tmp_path, {**FRAMES, "train": copies}, *QUICK, BOTH, *grouped)
    found = rungs_of(result)["with_real"]["to_root"]
    member = result.members
    by_row = paired_bootstrap(
        result.study.problems["main"].truth, member["with_real"].oof, member["root"].oof, member["root"].folds
    )
    assert found["p95"] - found["p5"] > 3 * (by_row.p95 - by_row.p5)


def test_the_inventory_counts_values_patterns_and_support(folder):
    result = ablate(folder, FRAMES, *QUICK, BOTH, "+ablation.inventory.shop={early: 's[0-9]'}")
    train, test = result.summary["inventory"]["shop"].values()
    assert (train["rows"], train["distinct values"], train["share matching early"]) == (1500, 75, 200 / 1500)
    assert (train["values with support 10+"], train["rows with support 50+"]) == (75, 0)
    assert test["share seen in train"] == 0


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("ablation.seeds=2", "nothing to ablate"),
        ("ablation.leave_one_out=true", "no blocks to leave out"),
        ("+ablation.rungs={x: {parent: rot}}", "Did you mean 'root'"),
        ("+ablation.rungs={root: {extra_weight: 0}}", "name is taken"),
        ("+ablation.rungs={x: {folds: 10}}", "same rows and folds"),
        ("+ablation.rungs={x: {blocs: {real: true}}}", "ablation.rungs.x.blocs is not a setting"),
        ("+ablation.rungs={x: {parent: best, model: {leaves: 3}}}", "leaves is not a setting"),
        ("ablation.forward=[rel]", "Did you mean 'real'"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(tmp_path, override, message):
    with pytest.raises(HarnessError, match=message):
        ablate(tmp_path, FRAMES, override)
    assert not list((tmp_path / "store").glob("**/fits/*"))


@pytest.mark.slow
def test_the_driver_ladder_runs_on_simulated_races(tmp_path):
    tables = simulate_pit_stops(train_rows=1000, test_rows=100, original_rows=200)
    places = f"cache.dir={tmp_path / 'store'}", f"output.dir={tmp_path / 'out'}"
    result = harness.run("+experiment=driver_ladder", "effort=quick", "executor.workers=1", *QUICK, *places, **tables)
    rungs = rungs_of(result)
    assert len(rungs) == 20
    assert rungs["W000"]["to_parent"]["verdict"] == "same"
    assert "Driver" in result.matrix("S05")
    assert not {"Driver", "Normalized_TyreLife"} & set(result.matrix("B08"))
    assert len(result.summary["tasks"]["main"]["overlays"]) == 6


@pytest.mark.real_data
@pytest.mark.slow
def test_the_ladders_root_matches_a_plain_reimplementation(tmp_path, real_data):
    places = f"data.dir={real_data / 's6e5'}", f"cache.dir={tmp_path / 'store'}", f"output.dir={tmp_path / 'out'}"
    result = harness.run("+experiment=driver_ladder", "command=run", *places)
    assert result.summary["members"]["B00"]["score"] >= 0.9424
