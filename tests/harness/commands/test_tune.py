import numpy as np
import pandas as pd
import pytest

from harness import HarnessError

TUNE = [
    "command=tune",
    "only=trees",
    "+members.trees.stopping=none",
    "+tune.space.model.learning_rate={low: 0.001, high: 0.5, log: true}",
    "+tune.space.model.num_leaves={low: 2, high: 12}",
]


def test_trials_are_pruned_resumed_blendable_and_loadable(toy):
    first = toy.run(*TUNE, "tune.trials=6")
    fits = len(toy.stored("fits"))
    assert fits == first["folds"].sum()

    more = toy.run(*TUNE, "tune.trials=14")
    pd.testing.assert_frame_equal(more[:7], first, check_dtype=False)
    assert len(toy.stored("fits")) == fits + more["folds"][7:].sum()
    assert more["id"].isna().any()
    assert (more["folds"][more["id"].isna()] < 3).all()

    finished = more.dropna(subset="id")
    assert {path.stem for path in toy.stored("members")} == set(finished["id"])
    tuned = toy.run("+tuned=toy", "only=trees", "+members.trees.stopping=none")
    assert tuned.summary["fits_run"] == 0
    assert tuned.members["trees"].id == finished.loc[finished["score"].idxmax(), "id"]


def test_the_headline_fold_never_steers_the_search(toy):
    forward = "folds.scheme=forward", "folds.column=day", "folds.headline=last", "tune.trials=3"
    before, train = toy.run(*TUNE, *forward), toy.read("train")
    toy.write("train", train.assign(y=np.where(train["day"] == 5, 1 - train["y"], train["y"])))
    after = toy.run(*TUNE, *forward)
    pd.testing.assert_frame_equal(after.drop(columns="id"), before.drop(columns="id"))
    assert (after["id"] != before["id"]).all()


@pytest.mark.parametrize(
    ("space", "message"),
    [("num_leafs={low: 2, high: 9}", "Did you mean 'num_leaves'"), ("subsample={low: 0.5, high: 2}", "subsample=2")],
)
def test_a_bad_space_fails_before_any_fit(toy, space, message):
    with pytest.raises(HarnessError, match=message):
        toy.run("command=tune", "only=trees", f"+tune.space.model.{space}")
    assert not toy.stored("fits")
