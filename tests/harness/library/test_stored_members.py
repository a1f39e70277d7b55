import json

import numpy as np
import pandas as pd
import pytest

from harness import HarnessError
from harness.library.submissions import leaderboard
from harness.store.store import Store


def test_runs_lists_every_version_with_what_changed(desk, first_run):
    again = desk.fit("members.right.columns=[b,a]", "only=right")
    table = desk.run("command=runs", data=None)
    assert sorted(table["member"]) == ["both", "left", "right", "right"]
    old, new = first_run.members["right"], again.members["right"]
    assert table.loc[old.id, "score"] == first_run.summary["members"]["right"]["score"]
    assert table.loc[new.id, "differs"].startswith(f"from {old.id[:6]}: columns ['b'] -> ['b', 'a']")
    assert list(desk.run("command=runs", "runs.top=1")["score"]) == [table["score"].max()]
    assert list(desk.run("command=runs", "runs.members=[right]").index) == [new.id]
    assert len(desk.run("command=runs", "runs.members=[ri*]")) == 2


def test_a_long_listing_prints_every_member_as_text(desk, first_run, capsys):
    store = Store(desk.root / "store")
    for number in range(200):
        store.put("members", f"{number:012}", None, first_run.members["left"].meta | {"name": f"[red]{number}"})
    desk.run("command=runs")
    assert capsys.readouterr().out.count("[red]") == 200


@pytest.mark.parametrize("data", ["shops", None])
def test_blending_stored_members_repeats_the_run_with_or_without_data(desk, first_run, data):
    blended = desk.run("command=blend", "blend.members=[left,right,both]", "report.enabled=true", data=data)
    assert (blended.score, blended.summary["fits_run"]) == (first_run.score, 0)
    assert (blended.folder / "submission.csv").read_bytes() == (first_run.folder / "submission.csv").read_bytes()
    assert json.loads((blended.folder / "summary.json").read_text())["score"] == blended.score
    assert "right" in (blended.folder / "report.html").read_text()


def test_members_are_chosen_by_top_pattern_or_id(desk, first_run):
    def chosen(*overrides):
        return sorted(desk.run("command=blend", *overrides, data=None).summary["members"])

    assert chosen("blend.top=1") == ["both"]
    assert chosen("blend.top=1", "competition.metric=log_loss") == ["both"]
    assert chosen("blend.members=[*t]") == ["left", "right"]
    assert chosen(f"blend.members=[@{first_run.members['left'].id[:6]}]") == ["left"]
    with pytest.raises(HarnessError, match="Did you mean 'right'"):
        chosen("blend.members=[rihgt]")
    with pytest.raises(HarnessError, match="rmse cannot score"):
        chosen("competition.metric=rmse")


def test_members_fitted_on_another_row_order_are_joined_on_id(desk, first_run):
    second = desk.write(shuffle=1).fit()
    assert list(second.oof.index) != list(first_run.oof.index)
    blended = desk.run("command=blend")
    assert len(blended.summary["members"]) == 6
    old = blended.ensemble.candidates[f"both@{first_run.members['both'].id[:6]}"]
    np.testing.assert_array_equal(old.oof[:, 0], first_run.oof.loc[second.oof.index, "both"])
    np.testing.assert_array_equal(old.test[:, 0], first_run.test.loc[second.test.index, "both"])


def test_members_fitted_on_other_labels_are_left_out_or_refused(desk, first_run, capsys):
    desk.write(label=lambda signal: np.where(signal > 0.5, "yes", "no")).fit("only=left")
    assert list(desk.run("command=blend").summary["members"]) == ["left"]
    assert "3 stored members are left out" in capsys.readouterr().out
    with pytest.raises(HarnessError, match="its labels differ"):
        desk.run("command=blend", "blend.members=[left,both]")


def test_grouped_members_are_compared_by_group_and_not_mixed_with_others(desk, capsys):
    desk.fit("folds.scheme=grouped", "folds.column=shop")
    desk.run("command=compare", "compare.members=[left,both]", data=None)
    assert "resamples of groups" in capsys.readouterr().out
    assert len(desk.run("command=blend", data=None).summary["members"]) == 3


def test_compare_pairs_two_members_and_breaks_them_down(desk, first_run, capsys):
    found = desk.run("command=compare", "compare.members=[left,both]", "compare.by=shop", "compare.resamples=100")
    scores = first_run.scores["score"]
    assert found.difference.gain == pytest.approx(scores["both"] - scores["left"])
    assert "both is better than left" in capsys.readouterr().out
    pd.testing.assert_series_equal(found.breakdown["left"], first_run.breakdown("shop")["left"])
    assert found.breakdown["rows"].sum() == 600
    with pytest.raises(HarnessError, match="Name two members"):
        desk.run("command=compare", "compare.members=[*]")
    with pytest.raises(HarnessError, match="needs the data"):
        desk.run("command=compare", "compare.members=[left]", "compare.by=shop", data=None)


def test_prune_shows_first_and_spares_predictions(desk):
    def files():
        return set((desk.root / "store").rglob("*.zip"))

    before = files()
    assert desk.run("command=prune")["files"].sum() > 0
    assert desk.run("command=prune", "prune.confirm=true", "prune.older_than_days=1").empty
    assert files() == before
    desk.run("command=prune", "prune.confirm=true")
    assert {path.parent.name for path in before - files()} <= {"blocks", "blends", "reports"}
    assert before - files()
    assert desk.fit().summary["fits_run"] == 0


def test_pruning_a_member_spares_fits_that_another_shares(desk, first_run):
    desk.fit("+members.left.seeds=[0,1]")
    desk.run("command=prune", f"prune.members=[@{first_run.members['left'].id},right]", "prune.confirm=true")
    assert sorted(desk.run("command=runs")["member"]) == ["both", "left"]
    assert desk.fit().summary["fits_run"] == 3


def test_a_submission_is_rebuilt_from_its_summary_without_data_or_members(desk, first_run):
    desk.run("command=prune", "prune.members=[*]", "prune.confirm=true")
    for run in (first_run.folder / "summary.json", f"'{first_run.summary['run']}'"):
        again = desk.root / "again"
        desk.run("command=export", "format=submission", f"export.run={run}", f"output.dir={again}", data=None)
        assert (again / "submission.csv").read_bytes() == (first_run.folder / "submission.csv").read_bytes()
        (again / "submission.csv").unlink()
    with pytest.raises(HarnessError, match="has no submission"):
        desk.run("command=export", "format=submission", "export.run=nothing")


def test_a_leaderboard_score_is_recorded_and_outlives_a_rerun(desk, first_run):
    desk.run("command=runs", f"leaderboard.run={first_run.folder}", "leaderboard.public=0.9")
    desk.fit()
    other = desk.fit("only=left", "leaderboard.public=0.7")
    recorded = leaderboard(Store(desk.root / "store"), "shops")
    assert [(each["score"], each["public"]) for each in recorded] == [(first_run.score, 0.9), (other.score, 0.7)]


def test_an_empty_store_says_what_to_do(empty_desk):
    assert empty_desk.run("command=runs", data=None).empty
    with pytest.raises(HarnessError, match="Run an experiment first"):
        empty_desk.run("command=blend", data=None)


@pytest.mark.parametrize(
    "overrides",
    [
        ("folds.scheme=grouped", "folds.column=shop"),
        ("folds.scheme=forward", "folds.column=a", "folds.headline=last"),
        ("competition.positive=no", "competition.rows='a > -1'", "competition.max_rows=400"),
        ("competition.weight=size",),
    ],
)
def test_a_blend_with_data_takes_the_latest_members_folds_and_task(desk, overrides):
    if "competition.weight=size" in overrides:
        train = pd.read_csv(desk.root / "shops/train.csv", dtype=str)
        train.assign(size=np.arange(600) % 7 + 0.5).to_csv(desk.root / "shops/train.csv", index=False)
    run = desk.fit(*overrides)
    blended = desk.run("command=blend")
    scores = {each["id"]: each["score"] for each in blended.summary["members"].values()}
    expected = {each["id"]: each["score"] for each in run.summary["members"].values()}
    # Members fitted without the weights are as honest, so they stay, and are scored with them.
    assert len(scores) == (6 if "competition.weight=size" in overrides else 3)
    assert expected.items() <= scores.items()


def test_a_cached_run_updates_metric_name_competition_and_latest_version(desk, first_run):
    assert desk.fit(metric="accuracy").summary["fits_run"] == 0
    assert set(desk.run("command=blend", data=None).submission["sold"]) == {"yes", "no"}
    assert set(desk.run("command=runs")["metric"]) == {"accuracy"}

    desk.fit("+members.left.model.C=0.1", "only=left")
    desk.fit("only=left")
    assert list(desk.run("command=runs", "runs.members=[left]").index) == [first_run.members["left"].id]

    renamed = "+members.renamed={model:{plugin:linear},columns:[b]}"
    assert desk.write("moved").fit(renamed, "only=renamed", data="moved").summary["fits_run"] == 0
    blended = desk.run("command=blend", "blend.members=[renamed]", data="moved")
    assert blended.summary["members"]["renamed"]["id"] == first_run.members["right"].id


def test_the_demos_members_give_way_to_a_real_competitions(desk, first_run):
    desk.fit("competition.slug=demo", "folds.seed=1")
    blended = desk.run("command=blend", data=None)
    assert {each.id for each in blended.ensemble.candidates.values()} == {
        each.id for each in first_run.members.values()
    }
