from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression, LogisticRegression

from harness import HarnessError
from harness_plugins.blenders.averaging import ranks
from harness_plugins.blenders.grid import Grid
from harness_plugins.blenders.hill_climb import HillClimb
from harness_plugins.blenders.stack import Stack
from harness_plugins.metrics import survival
from tests.predictions import ONE_OF_EACH_KIND, simulate


def fitted(blender, truth, oof):
    prepared = blender.prepare(oof, truth.task)
    state = blender.fit(prepared, truth)
    return blender.weights(state), blender.apply(prepared, state, truth.task)


@pytest.mark.parametrize("blender", [Grid(step=0.2), HillClimb(), Stack()], ids=lambda each: type(each).__name__)
@pytest.mark.parametrize(("name", "kind"), ONE_OF_EACH_KIND)
def test_a_blend_beats_every_member_and_shuns_a_useless_one(blender, name, kind):
    truth, oof, _ = simulate(name, kind, 2000, members=4, noise=1)
    oof[3] = oof[3, ::-1].copy()
    weights, blended = fitted(blender, truth, oof)
    loss = truth.task.metric.search_loss(truth)
    assert loss(blended) < min(map(loss, oof))
    assert weights.min() >= 0
    assert weights[3] < weights[:3].min()
    np.testing.assert_allclose(blended, truth.task.kind.tidy(blended))


def test_the_grid_finds_the_best_of_all_its_points_and_hill_climbing_is_as_good():
    truth, oof, _ = simulate("log_loss", "binary", members=4)
    loss = truth.task.metric.search_loss(truth)
    points = [np.array(point) / 10 for point in product(range(11), repeat=4) if sum(point) == 10]
    best = min(points, key=lambda weights: loss(np.tensordot(weights, oof, 1)))
    weights, blended = fitted(Grid(step=0.1), truth, oof)
    np.testing.assert_allclose(weights, best)
    weights, climbed = fitted(HillClimb(), truth, oof)
    assert loss(climbed) <= loss(blended)
    assert weights.sum() == pytest.approx(1)


def test_a_large_or_uneven_grid_is_refused():
    Grid().check(6)
    with pytest.raises(HarnessError, match="888,030 weight vectors"):
        Grid().check(8)
    with pytest.raises(ValidationError, match="must divide 1"):
        Grid(step=0.3)


def test_ranks_average_ties():
    values = np.random.default_rng(0).integers(20, size=100)
    np.testing.assert_allclose(ranks(values), rankdata(values) / 101)


@pytest.mark.parametrize(("name", "kind"), [("auc", "binary"), ("auc", "multilabel"), ("c_index", "survival")])
def test_a_rank_blend_keeps_the_order_of_ranks_on_the_members_scale(name, kind):
    truth, oof, _ = simulate(name, kind, 300, members=3)
    oof = oof.round(1)
    weights, blended = fitted(HillClimb(mode="rank"), truth, oof)
    averaged = weights @ rankdata(oof[:, :, 0], axis=1)
    order = np.argsort(averaged)
    assert (np.diff(blended[order, 0])[np.diff(averaged[order]) > 1e-3] > 0).all()
    assert blended[:, 0].mean() == pytest.approx(oof[:, :, 0].mean(), abs=0.01)


def test_ranks_are_only_for_metrics_of_order():
    assert not HillClimb(mode="rank").supports(simulate("log_loss", "binary", 2)[0].task)


def test_an_unpenalised_stack_is_logistic_or_linear_regression():
    truth, oof, _ = simulate("log_loss", "binary", members=3)
    logistic = LogisticRegression(C=1e9, tol=1e-9).fit(truth.task.kind.link(oof)[..., 0].T, truth.y[:, 0])
    np.testing.assert_allclose(fitted(Stack(l2=0), truth, oof)[0], logistic.coef_[0], atol=2e-3)
    truth, oof, _ = simulate("rmse", "regression", members=3)
    linear = LinearRegression().fit(oof[..., 0].T, truth.y)
    np.testing.assert_allclose(fitted(Stack(l2=0), truth, oof)[1], linear.predict(oof[..., 0].T), atol=0.1)


def test_a_stack_cannot_read_labels_back_through_a_negative_weight():
    truth, oof, _ = simulate("auc", "binary", members=2)
    oof[1] = 0.6 - 0.2 * truth.y
    assert fitted(Stack(), truth, oof)[0][1] == 0


def test_a_rank_blend_gives_a_row_the_same_prediction_alone():
    truth, oof, _ = simulate("auc", "binary", 5000, members=3)
    blender = HillClimb(mode="rank")
    state = blender.fit(oof, truth)
    alone = [blender.apply(oof[:, [row]], state, truth.task) for row in range(20)]
    np.testing.assert_array_equal(np.vstack(alone), blender.apply(oof, state, truth.task)[:20])
    assert np.ptp(alone) > 0.3


@pytest.mark.parametrize("mode", ["probability", "rank"])
@pytest.mark.parametrize("weighted", [False, True])
def test_on_many_rows_a_search_for_concordance_loses_nothing_to_its_histogram(monkeypatch, mode, weighted):
    truth, oof, _ = simulate("c_index", "survival", 25_000, members=3)
    truth = replace(truth, weights=np.random.default_rng(1).random(25_000) if weighted else None)
    metric, blender = truth.task.metric, HillClimb(mode=mode)
    assert -metric.search_loss(truth)(oof[0]) == pytest.approx(metric.score(truth, oof[0]), abs=0.003)
    binned = metric.score(truth, fitted(blender, truth, oof)[1])
    monkeypatch.setattr(survival, "_EXACT_SEARCH_ROWS", 25_000)
    assert binned == pytest.approx(metric.score(truth, fitted(blender, truth, oof)[1]), abs=5e-5)
