from dataclasses import replace

import numpy as np
import pytest

from harness import Truth
from tests.predictions import EVERY_PAIRING, simulate

TUNED = [pairing for pairing in EVERY_PAIRING if pairing[0] in ("f1", "mcc", "balanced_accuracy", "qwk")]


@pytest.mark.parametrize(("name", "kind"), TUNED)
def test_a_rule_undoes_a_bias_on_new_rows(name, kind):
    truth, (fair,), _ = simulate(name, kind, 6000)
    task, metric = truth.task, truth.task.metric
    biased = task.kind.unlink(task.kind.link(fair) + np.array([-1.5, 0, 0, 1.5])[: fair.shape[1]])
    old, new = np.arange(3000), np.arange(3000, 6000)

    def score(predicted, rule):
        return metric.score(truth.take(new), metric.decide(task, predicted[new], rule))

    tuned = score(biased, metric.fit_rule(truth.take(old), biased[old]))
    assert tuned > score(biased, None) + 0.01
    # Cuts on the expected position cannot reweight single classes, so they are held to the unbiased chances.
    if (name, kind) == ("qwk", "multiclass"):
        tuned = score(fair, metric.fit_rule(truth.take(old), fair[old]))
    assert tuned > score(fair, None) - 0.03


def test_smoothing_beats_the_best_raw_threshold_on_few_rows():
    truth, (predicted,), _ = simulate("f1", "binary", 20_000)
    task, metric, gains = truth.task, truth.task.metric, []
    for rows in np.arange(6000).reshape(40, 150):
        order = rows[np.argsort(-predicted[rows, 0])]
        found = np.cumsum(truth.y[order, 0])
        raw = predicted >= predicted[order[np.argmax(found / (found[-1] + np.arange(1, 151)))]]
        ours = metric.decide(task, predicted, metric.fit_rule(truth.take(rows), predicted[rows]))
        gains.append(metric.score(truth, ours) - metric.score(truth, raw))
    assert np.mean(gains) > 0.002


def test_a_threshold_for_one_positive_in_five_hundred_is_near_the_best():
    random = np.random.default_rng(0)
    task = simulate("f1", "binary", 2)[0].task
    predicted = task.kind.unlink(random.normal(-9, 2.5, (200_000, 1)))
    truth = Truth(task, (random.random(predicted.shape) < predicted).astype(float))
    best = max(task.metric.score(truth, predicted > cut) for cut in np.geomspace(0.01, 0.6, 20))
    decided = task.metric.decide(task, predicted, task.metric.fit_rule(truth, predicted))
    assert task.metric.score(truth, decided) > best - 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "kind"), TUNED)
def test_constant_predictions_and_absent_classes_give_valid_labels(name, kind):
    truth, (predicted,), _ = simulate(name, kind, 30)
    constant = np.tile(predicted[0], (30, 1))
    for seen, said in ((truth, constant), (replace(truth, y=0 * truth.y), predicted)):
        decided = truth.task.metric.decide(truth.task, said, truth.task.metric.fit_rule(seen, said))
        assert decided.shape == truth.y.shape
        assert np.isin(decided, np.arange(len(truth.task.classes))).all()


@pytest.mark.parametrize("name", ["f1", "qwk"])
def test_tuning_can_be_turned_off(name):
    truth, (predicted,), _ = simulate({"plugin": name, "tuned": False}, "binary", 100)
    decided = truth.task.metric.decide(truth.task, predicted, truth.task.metric.fit_rule(truth, predicted))
    np.testing.assert_array_equal(decided, predicted > 0.5)
