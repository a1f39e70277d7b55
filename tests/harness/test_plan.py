"""No fit is paid for twice, and none is reused when it should not be."""

import shutil
import subprocess
import sys

import numpy as np
import pytest


def to_run(toy, *overrides):
    plan = toy.run("command=plan", *overrides)
    return plan.loc[plan["to_run"] > 0, "why"].to_dict()


def test_a_second_run_fits_nothing_and_submits_the_same_bytes(toy):
    first = toy.run()
    submitted = (first.folder / "submission.csv").read_bytes()
    second = toy.run()
    assert (first.summary["fits_run"], second.summary["fits_run"], second.summary["fits_cached"]) == (6, 0, 6)
    assert (second.folder / "submission.csv").read_bytes() == submitted
    assert second.score == first.score > 0.75


def test_only_what_a_change_reaches_is_fitted_and_the_plan_says_why(toy):
    assert to_run(toy) == {"trees": "new", "line": "new"}
    toy.run()
    assert to_run(toy, "members.trees.model.learning_rate=0.1") == {"trees": "learning_rate 0.2 -> 0.1"}
    assert to_run(toy, "members.trees.blocks.ratio=false") == {"trees": "block ratio removed"}
    assert list(to_run(toy, "+blocks.encoded.smoothing=3")) == ["trees"]
    assert list(to_run(toy, "folds.seed=1")) == ["trees", "line"]
    assert toy.run("members.trees.model.num_leaves=5").summary["fits_run"] == 3


@pytest.mark.parametrize(
    "change",
    [
        ["+blenders.stack.plugin=stack"],
        ["competition.metric=log_loss"],
        ["executor.threads=2"],
        ["+members.line.model.C=1.0"],
        ["~members.line", "+members.renamed={columns: [a, b], model: linear}"],
        ["name=other", "competition.slug=other"],
    ],
)
def test_what_cannot_change_a_fit_costs_none(toy, change):
    toy.run()
    assert toy.run(*change).summary["fits_run"] == 0


def test_a_changed_cell_refits_only_the_members_that_read_its_column(toy):
    toy.run()
    train = toy.read("train")
    train.loc[5, "c"] += 0.001
    toy.write("train", train)
    assert to_run(toy) == {"trees": "column c changed"}
    train.loc[5, "y"] = 1 - train.loc[5, "y"]
    toy.write("train", train)
    assert "the labels changed" in to_run(toy)["line"]


def test_moved_data_and_a_moved_or_attached_store_cost_no_fit(toy):
    toy.run()
    shutil.move("toy", "elsewhere")
    shutil.move(".harness", "moved")
    assert toy.run("data.dir=elsewhere", "cache.dir=moved").summary["fits_run"] == 0
    before = sorted((toy.folder / "moved").rglob("*"))
    grown = toy.run("data.dir=elsewhere", "cache.attach=[moved]", "+members.line.seeds=[0,1]")
    assert (grown.summary["fits_run"], grown.summary["fits_cached"]) == (3, 6)
    assert sorted((toy.folder / "moved").rglob("*")) == before


def test_one_fold_of_one_member_submits_nothing_and_counts_later(toy):
    look = toy.run("only=trees", "folds.run=[0]")
    assert look.summary["fits_run"] == 1
    assert not (look.folder / "submission.csv").exists()
    whole = toy.run()
    assert (whole.summary["fits_run"], whole.summary["fits_cached"]) == (5, 1)
    assert look.score == whole.summary["members"]["trees"]["fold_scores"][0]


def test_members_that_are_alike_share_their_fits(toy):
    result = toy.run("+members.twin={columns: [a, b], model: linear}")
    assert (result.summary["fits_run"], result.summary["fits_cached"]) == (6, 3)
    np.testing.assert_array_equal(result.oof["twin"], result.oof["line"])


@pytest.mark.slow
def test_editing_a_block_or_its_helper_refits_its_members_and_a_comment_does_not(toy):
    def fits_after(old, new):
        source = (toy.folder / "mine.py").read_text()
        assert old in source
        (toy.folder / "mine.py").write_text(source.replace(old, new))
        toy.call("executor.threads=1")
        return toy.summary()["fits_run"]

    toy.call("executor.threads=1")
    assert fits_after("def squash(values):\n", "# Why.\ndef squash(values):\n\n") == 0
    assert fits_after("return 1\n", "return 2\n") == 0
    assert fits_after("np.tanh(values)", "np.tanh(2 * values)") == 3
    assert fits_after('squash(frame["a"])', 'squash(frame["a"] + 1)') == 3
    assert fits_after("train.y - 0.5", "train.y - 0.4") == 6


def test_a_cached_run_imports_no_booster_and_no_torch(toy):
    members = [
        "+members.x.model={plugin: xgboost, rounds: 3}",
        "+members.c.model={plugin: catboost, rounds: 3}",
        "+members.n.model={plugin: realmlp, epochs: 1, layers: [8]}",
        "report.enabled=true",
    ]
    toy.run(*members)
    script = "import sys, harness; assert not harness.run(*sys.argv[1:]).summary['fits_run']; print(*sys.modules)"
    command = [sys.executable, "-c", script, "+experiment=toy", "quiet=true", *members]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "pandas" in imported
    assert not imported & {"torch", "xgboost", "lightgbm", "catboost", "sklearn", "numba"}
