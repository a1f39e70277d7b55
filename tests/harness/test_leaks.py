"""No score flatters."""

import numpy as np
import pandas as pd
import pytest

import harness
from tests.toy import simulate

FAMILIES = {
    "lightgbm": "{plugin: lightgbm, rounds: 10}",
    "xgboost": "{plugin: xgboost, rounds: 10}",
    "catboost": "{plugin: catboost, rounds: 10}",
    "realmlp": "{plugin: realmlp, epochs: 2, layers: [16]}",
    "linear": "linear",
    "extra_trees": "extra_trees",
    "knn": "knn",
    "gaussian_process": "{plugin: gaussian_process, steps: 3}",
}
FITTED_BLOCKS = [
    "{plugin: target_encoding, keys: [shop, [shop, day]]}",
    "{plugin: frequency, keys: [shop]}",
    "{plugin: z_scores, groups: [{by: shop, columns: [a]}]}",
    "{plugin: extra_target_means}",
]
MEMBERS = {
    **{name: f"{{stopping: none, model: {model}}}" for name, model in FAMILIES.items()},
    **{f"block{number}": f"{{blocks: {{b: {each}}}, model: linear}}" for number, each in enumerate(FITTED_BLOCKS)},
    "inner_stopping": "{stopping: inner, model: {plugin: lightgbm, rounds: 40, patience: 5}}",
    "pseudo_labels": "{pseudo_labels: {confidence: 0.7}, model: linear}",
    "stacked_with_columns": "{stack: [linear, block0], columns: ['*'], model: linear}",
    "balanced": "{balance_classes: true, model: linear}",
}


def test_a_folds_labels_never_reach_its_oof(toy):
    toy.write("original", simulate(100, seed=1).drop(columns="id"))
    members = [f"+members.{name}={spec}" for name, spec in MEMBERS.items()]
    pinned = ["folds.scheme=plain", "+data.extra=original.csv", "~blenders.hill_climb", *members]
    before = toy.run(*pinned)
    in_fold = before.members["line"].folds == 1
    train = toy.read("train")
    toy.write("train", train.assign(y=np.where(in_fold, 1 - train["y"], train["y"])))
    after = toy.run(*pinned)
    for name in MEMBERS:
        np.testing.assert_array_equal(after.oof[name][in_fold], before.oof[name][in_fold], err_msg=name)
        assert not np.allclose(after.oof[name][~in_fold], before.oof[name][~in_fold]), name


def test_a_training_rows_label_never_reaches_its_own_target_encoding(toy):
    def encodings():
        matrix = toy.run("folds.scheme=plain", "only=trees").matrix("trees", 0).loc["train"]
        return matrix[matrix.columns.difference([*toy.read("train"), "ratio"])]

    before, train = encodings(), toy.read("train")
    row = before.index[3]
    toy.write("train", train.assign(y=np.where(train["id"] == int(row), 1 - train["y"], train["y"])))
    after = encodings()
    assert before.shape[1] == 1
    pd.testing.assert_series_equal(after.loc[row], before.loc[row], check_exact=True)
    assert not after.equals(before)


def test_a_second_level_member_cannot_read_the_scored_folds_labels_back(toy):
    random = np.random.default_rng(0)
    table = simulate(1100).assign(
        shop=[f"s{each}" for each in random.integers(0, 30, 1100)], y=random.integers(0, 2, 1100)
    )
    loose = "{plugin: linear, C: 1000}"
    members = (
        f"+members.base={{columns: [shop], model: {loose}}}",
        f"+members.top={{stack: [base], columns: [shop], model: {loose}}}",
    )
    result = toy.run(*members, "only=top", "folds.count=5", train=table[:1000], test=table[1000:].drop(columns="y"))
    # From plain OOF columns it scores about 0.7 on these random labels.
    assert result.summary["members"]["top"]["score"] < 0.55


def test_extra_rows_train_with_their_weight_and_are_never_scored(toy):
    alone = toy.run("only=line")
    extra = simulate(400, seed=1).drop(columns="id")
    toy.write("original", extra.assign(y=1 - extra["y"]))
    light, heavy, ignored = (
        toy.run("only=line", "+data.extra=original.csv", f"+members.line.extra_weight={weight}")
        for weight in (0.1, 5, 0)
    )
    assert list(heavy.oof.index) == list(alone.oof.index)
    assert heavy.score < 0.3 < 0.7 < light.score
    pd.testing.assert_frame_equal(ignored.oof, alone.oof)


@pytest.mark.slow
def test_shuffled_labels_score_like_chance(tmp_path):
    from benchmarks.shuffled_labels import measure

    runs = measure(range(6), tmp_path, "effort=quick")
    # One run's AUC has a standard error of 0.03, so the mean of six has 0.012.
    assert runs["auc"].mean() < 0.525
    assert runs["promoted"].sum() <= 1


def test_a_planted_group_bias_is_promoted_and_reaches_the_submission(toy):
    table = simulate(4200)
    overlay = "+overlays.by_shop={plugin: residual, groups: [{columns: [shop], alpha: 20}]}"
    frames = {"train": table[:4000], "test": table[4000:].drop(columns="y")}
    result = harness.run("+experiment=toy", "executor.threads=1", "only=line", overlay, **frames)
    assert result.summary["tasks"]["main"]["overlay"] == "by_shop"
    assert result.score > result.summary["members"]["line"]["score"] + 0.01
    shift = (result.submission["y"].to_numpy() - result.test["line"]).groupby(frames["test"]["shop"].to_numpy()).mean()
    assert shift["s0"] < 0 < shift["s2"]
