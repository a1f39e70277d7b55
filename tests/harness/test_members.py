import numpy as np
import pytest

from harness import HarnessError


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.dir=nowhere", "nowhere does not exist"),
        ("competition.target=why", "why"),
        ("competition.metric=acu", "no metric plugin 'acu'. Did you mean 'auc'"),
        ("competition.metric=null", "must be set.*These fit a binary task: .*auc.*log_loss"),
        ("members.line.model.plugin=liner", "no model plugin 'liner'. Did you mean 'linear'"),
        ("+members.trees.model.num_leafs=3", "model.num_leafs is not a setting. Did you mean 'num_leaves'"),
        ("members.trees.model.learning_rate=fast", "learning_rate='fast' is not valid"),
        ("+members.trees.model.params.bagging_fractoin=0.5", "bagging_fractoin"),
        ("+members.line.seed=3", "members.line.seed is not a setting. Did you mean 'seeds'"),
        ("members.line.columns=[a,bb]", "no column 'bb'. Did you mean 'b'"),
        ("+members.trees.drop=[shpo]", "no column 'shpo'. Did you mean 'shop'"),
        ("blocks.encoded.keys=[shops]", "block encoded needs the column 'shops'"),
        ("blocks.encoded.keys=[y]", "absent from test"),
        ("+members.line.blocks.ratios=true", "no block 'ratios' is defined. Did you mean 'ratio'"),
        ("+members.trees.blocks.encodde=false", "no block 'encodde' to remove. Did you mean 'encoded'"),
        ("+members.line.stack=[line]", "circle: line -> line"),
        ("+members.line.start_from=trees", "needs a booster"),
        ("+overlays.o={plugin: residual, groups: [{columns: [shpo], alpha: 1}]}", "no column 'shpo'"),
        ("+blenders.b={plugin: grid, step: 0}", "blenders.b.step"),
        ("only=tree", "no member 'tree'. Did you mean 'trees'"),
        ("folds.run=[3]", "folds 0 to 2"),
        ("effort=huge", "quick, standard, max"),
        ("+time_bugdet=5", "Did you mean 'time_budget'"),
        ("command=plna", "Did you mean 'plan'"),
    ],
)
def test_a_mistake_gets_one_message_before_any_fit(toy, override, message):
    with pytest.raises(HarnessError, match=message):
        toy.run(override)
    assert not toy.stored("fits")
    assert not list(toy.folder.rglob("submission.csv"))


def test_seeds_are_averaged(toy):
    def oof(seeds):
        return toy.run("only=trees", f"+members.trees.seeds={seeds}").oof["trees"]

    first, second = oof([0]), oof([1])
    assert not np.allclose(first, second)
    np.testing.assert_allclose(oof([0, 1]), (first + second) / 2)


def test_a_second_level_member_reads_the_others_oof_and_follows_their_changes(toy):
    second = "+members.top={stack: [trees, line], model: linear}"
    result = toy.run(second, "only=top")
    valid = result.matrix("top", 1).loc["valid"]
    np.testing.assert_allclose(1 / (1 + np.exp(-valid)), result.oof.loc[valid.index, ["trees", "line"]], atol=1e-6)
    assert toy.run(second, "+members.line.model.C=0.01").summary["fits_run"] == 6


def test_a_look_at_one_fold_reports_the_member_that_was_asked_for(toy):
    look = toy.run("+members.top={stack: [line], model: linear}", "only=top", "folds.run=[0]")
    assert look.score == look.summary["members"]["top"]["score"] != look.summary["members"]["line"]["score"]


def test_a_booster_starts_from_another_members_predictions(toy):
    still = "{plugin: lightgbm, rounds: 1, learning_rate: 0.000001}"
    result = toy.run(f"+members.top={{start_from: line, stopping: none, model: {still}}}", "only=top")
    np.testing.assert_allclose(result.oof["top"], result.oof["line"], atol=1e-4)
    np.testing.assert_allclose(result.test["top"], result.test["line"], atol=1e-4)


def test_a_refit_changes_test_predictions_only_and_costs_one_fit(toy):
    folds, refit = toy.run("only=trees"), toy.run("only=trees", "refit=true")
    assert refit.summary["fits_run"] == 1
    np.testing.assert_array_equal(refit.oof, folds.oof)
    rounds = [each[0] for each in refit.members["trees"].meta["rounds"]]
    assert rounds[-1] == np.median(rounds[:-1])
    assert 0.9 < np.corrcoef(refit.test["trees"], folds.test["trees"])[0, 1] < 1


def test_forward_folds_leave_the_first_period_unscored(toy):
    result = toy.run("folds.scheme=forward", "folds.column=day")
    np.testing.assert_array_equal(result.oof["blend"].isna(), toy.read("train")["day"] < 3)
    assert result.score > 0.7


def test_a_class_of_one_row_breaks_no_fold(toy):
    train = toy.read("train")
    toy.write("train", train.assign(y=np.where(train.index == 0, "rare", train["y"].map({0: "no", 1: "yes"}))))
    toy.write("sample_submission", toy.read("sample_submission").assign(y="no"))
    result = toy.run("competition.metric=accuracy")
    chances = result.oof[["trees.no", "trees.rare", "trees.yes"]]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances.iloc[0, 1] < 1e-5
    assert set(result.submission["y"]) == {"no", "yes"}


def test_a_baseline_is_scored_beside_its_member_and_never_blended(toy):
    result = toy.run("+members.line.baseline={columns: [c], model: linear}")
    line = result.summary["members"]["line"]
    assert line["beats_baseline"]
    assert line["baseline"] < 0.6
    assert list(result.summary["members"]) == list(result.summary["tasks"]["main"]["weights"]) == ["trees", "line"]


def test_blocks_that_were_let_go_for_memory_give_the_same_fit(toy, monkeypatch):
    more = {"blocks": {"twice": {"plugin": "formulas", "columns": {"twice": "2 * ratio + c"}}}}
    config = more | {"members": {"trees": {"blocks": {"twice": True}}}}
    held = toy.run(config=config)
    monkeypatch.setattr("harness.catalog._MOST_BYTES_HELD", 0)
    let_go = toy.run("cache.dir=other", config=config)
    assert let_go.oof.equals(held.oof)
    assert (len(held.study.catalog._outputs), len(let_go.study.catalog._outputs)) == (2, 1)
