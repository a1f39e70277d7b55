from dataclasses import replace

import numpy as np
import pytest

from harness import HarnessError
from harness.blending import Blend, apply_blend, blend
from harness.store.store import Store
from harness_plugins.blenders.hill_climb import HillClimb
from harness_plugins.blenders.stack import Stack
from tests.predictions import EVERY_PAIRING, simulate

BLENDERS = {"climb": HillClimb(), "ranks": HillClimb(mode="rank"), "stack": Stack()}


def blended(truth, oof, folds, blenders=BLENDERS):
    return blend([f"m{number}" for number in range(len(oof))], oof, truth, folds, blenders)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "kind"), EVERY_PAIRING)
def test_every_metric_gains_from_a_blend_that_survives_the_store(name, kind, tmp_path):
    truth, oof, folds = simulate(name, kind, 600, members=3, noise=1.5)
    store = Store(tmp_path)
    store.put("blends", "key", vars(blended(truth, oof, folds % 3)))
    found = Blend(**store.get("blends", "key"))
    assert (found.score > found.candidates[0]["score"]) == truth.task.metric.greater_is_better
    assert found.base_chosen in ("climb", "stack")
    applied = apply_blend(found.chosen, found.state, oof, truth.task, BLENDERS)
    assert np.corrcoef(applied[:, 0], found.oof[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("name", ["log_loss", "auc"])
def test_a_folds_labels_reach_neither_its_weights_nor_its_choice_of_blender(name):
    truth, oof, folds = simulate(name, "binary", 300, members=4, noise=0.2)
    own = folds == 2
    # These labels would make member 3 alone the winner of any search that saw them.
    oof[3, own] = np.random.default_rng(0).choice([0.001, 0.999], (own.sum(), 1))
    befores, afters = (
        replace(truth, y=np.where(own[:, None], labels, truth.y)) for labels in (oof[3] < 0.5, oof[3] > 0.5)
    )
    before, after = blended(befores, oof, folds), blended(afters, oof, folds)
    compared = (lambda values: np.argsort(values, axis=0)) if name == "auc" else np.asarray
    np.testing.assert_array_equal(compared(before.oof[own]), compared(after.oof[own]))
    assert before.weights["m3"] < after.weights["m3"]


def test_picking_among_useless_members_does_not_flatter():
    reported, in_sample = [], []
    for seed in range(30):
        truth, oof, folds = simulate("auc", "binary", 600, members=10, noise=1e3, seed=seed)
        found = blended(
            truth, np.random.default_rng(seed + 1000).random(oof.shape), folds % 3, {"climb": HillClimb(step=0.125)}
        )
        reported.append(found.score)
        in_sample.append(found.candidates[1]["in_sample"])
    assert np.mean(reported) < 0.515 < 0.54 < np.mean(in_sample)


def test_folds_that_pick_different_scales_are_not_punished():
    scores = []
    for seed in range(10):
        truth, oof, folds = simulate("auc", "binary", members=2, noise=0.1, seed=seed)
        oof[1] /= 100
        found = blended(truth, oof, folds, {})
        scores.append(found.score - min(truth.task.metric.score(truth, member) for member in oof))
    assert min(scores) > -0.003


def test_one_member_and_identical_members_pass_through():
    truth, oof, folds = simulate("log_loss", "binary", 200)
    for members in (oof, np.repeat(oof, 3, axis=0)):
        found = blended(truth, members, folds, {"climb": HillClimb()})
        assert (found.chosen, found.weights["m0"]) == ("best_single", 1)
        np.testing.assert_array_equal(found.oof, oof[0])


@pytest.mark.parametrize("count", [1, 2, 10])
def test_any_number_of_folds_serves(count):
    truth, oof, _ = simulate("rmse", "regression", 300, members=3, noise=1.5)
    found = blended(truth, oof, np.arange(300) % count + 4)
    assert found.candidates[1]["in_sample"] * 0.9 < found.score < found.candidates[0]["score"]


def test_the_reserved_name_is_refused():
    with pytest.raises(HarnessError, match="Rename"):
        blended(*simulate("auc", "binary", 50, members=2), {"best_single": Stack()})


def test_the_top_members_are_chosen_without_the_scored_rows():
    reported, in_sample = [], []
    for seed in range(12):
        truth, _, folds = simulate("auc", "binary", 600, seed=seed)
        oof, blenders = np.random.default_rng(seed + 1000).random((60, 600, 1)), {"climb": HillClimb(step=0.125)}
        found = blend(list(map(str, range(60))), oof, truth, folds % 3, blenders, top=2)
        assert np.count_nonzero(list(found.weights.values())) <= 2
        applied = apply_blend(found.chosen, found.state, oof, truth.task, blenders)
        np.testing.assert_allclose(applied, np.tensordot(list(found.weights.values()), oof, 1))
        reported.append(found.score)
        in_sample.append(found.candidates[1]["in_sample"])
    assert np.mean(reported) < 0.52 < 0.55 < np.mean(in_sample)
