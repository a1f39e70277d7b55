from dataclasses import astuple, replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from harness import statistics
from tests.predictions import simulate


@pytest.mark.parametrize("grouped", [False, True])
def test_the_paired_bootstrap_matches_scikit_learn_on_the_same_draws(grouped):
    truth, oof, folds = simulate("auc", "binary", 300, members=2)
    truth, oof = replace(truth, weights=np.random.default_rng(0).random(300)), oof.round(1)
    groups = np.arange(300) // 6 if grouped else None
    gains = []
    for counts in statistics.draws(300, groups, 40, seed=3):
        assert counts.sum() == 300
        assert not grouped or not np.ptp(counts.reshape(-1, 6), axis=1).any()
        rows = np.repeat(np.arange(300), counts)
        gains.append(
            np.subtract(*(roc_auc_score(truth.y[rows], each[rows], sample_weight=truth.weights[rows]) for each in oof))
        )
    found = statistics.paired_bootstrap(truth, *oof, folds, groups, resamples=40, seed=3)
    expected = np.mean(gains), *np.percentile(gains, [5, 50, 95]), np.mean(np.array(gains) > 0)
    np.testing.assert_allclose(astuple(found)[1:], expected, rtol=0, atol=1e-12)


def test_draws_across_blocks_are_those_of_a_plain_bootstrap():
    counts = np.array(list(statistics.draws(150_000, None, 20, seed=0)))
    assert (counts.sum(axis=1) == 150_000).all()
    for block in np.split(counts, [65_536, 131_072], axis=1):
        assert (block.mean(), block.var(), np.mean(block == 0)) == pytest.approx((1, 1, 1 / np.e), abs=0.01)
    assert counts[:, :65_536].sum(axis=1).std() > 100


@pytest.mark.parametrize(("name", "kind"), [("auc", "binary"), ("rmse", "regression"), ("f1", "multiclass")])
def test_a_gain_is_positive_whichever_way_the_metric_runs(name, kind):
    (truth, good, folds), (_, bad, _) = (simulate(name, kind, noise=noise) for noise in (0.1, 2))
    found = statistics.paired_bootstrap(truth, good[0], bad[0], folds, resamples=50)
    assert 0 < found.p5 < found.gain < found.p95
    assert found.share_above_zero == 1


@pytest.mark.parametrize(("name", "kind"), [("f1", "binary"), ("mcc", "multiclass"), ("qwk", "regression")])
def test_a_folds_labels_do_not_reach_its_own_rule(name, kind):
    truth, (predicted,), folds = simulate(name, kind)
    changed = replace(truth, y=np.where(folds[:, None] == 2, 1, truth.y))
    before, after = (statistics.decide(each, predicted, folds) for each in (truth, changed))
    np.testing.assert_array_equal(before[folds == 2], after[folds == 2])
    assert (before != after).any()


def test_one_fold_is_split_so_that_a_rule_is_still_cross_fitted():
    truth, (predicted,), folds = simulate("f1", "binary")
    assert statistics.score(truth, predicted, 0 * folds) == pytest.approx(
        statistics.score(truth, predicted, folds), abs=0.02
    )


def test_a_fold_with_one_class_has_no_score():
    truth, (predicted,), folds = simulate("auc", "binary", 200)
    truth.y[folds == 1] = 0
    scores = statistics.fold_scores(truth, predicted, folds)
    assert np.isnan(scores).tolist() == [False, True, False, False, False]
    assert scores[3] == pytest.approx(roc_auc_score(truth.y[folds == 3], predicted[folds == 3]))
