import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from harness import Binary, Regression, Task, Truth
from harness.report.comparison import Scoring, correlations, margins, scores
from harness.statistics import paired_bootstrap
from harness.store.store import Store
from harness_plugins.metrics.auc import Auc
from harness_plugins.metrics.errors import Rmse


def classified(rows, groups=None):
    """With `groups`, the rows of a group are copies of each other."""
    random = np.random.default_rng(0)
    signal, luck, first, second = random.normal(size=(4, rows, 1))[:, slice(None) if groups is None else groups]
    truth = Truth(Task("main", ("y",), Binary(), Auc()), (signal + luck > 0.5).astype(float))
    return Scoring(truth, np.arange(rows) % 4, groups), {"worse": signal + first, "better": signal + 0.8 * second}


def test_scores_are_exact_and_best_first(tmp_path):
    scoring, oofs = classified(2000)
    scoring.folds[:100] = -1
    found, y = scores(Store(tmp_path), scoring, oofs), scoring.truth.y
    assert list(found) == ["better", "worse"]
    assert found["worse"]["score"] == pytest.approx(roc_auc_score(y[100:], oofs["worse"][100:]), abs=1e-12)
    assert found["worse"]["fold_scores"][0] == pytest.approx(roc_auc_score(y[100::4], oofs["worse"][100::4]))


def test_the_least_error_comes_first(tmp_path):
    truth = Truth(Task("main", ("y",), Regression(), Rmse()), np.zeros((20, 1)))
    oofs = {"far": truth.y + 2, "near": truth.y + 1}
    assert list(scores(Store(tmp_path), Scoring(truth, np.arange(20) % 2), oofs)) == ["near", "far"]


@pytest.mark.parametrize("most_rows", [20_000, 2500])
@pytest.mark.parametrize("groups", [None, np.arange(20_000) // 10])
def test_a_sample_gives_the_margin_of_the_whole_bootstrap(most_rows, groups):
    scoring, oofs = classified(20_000, groups)
    whole = paired_bootstrap(scoring.truth, oofs["worse"], oofs["better"], scoring.folds, groups, 400, seed=1)
    found = margins(scoring, oofs, "better", most_rows, 200)["gain"]
    assert found["worse"] == pytest.approx((whole.p95 - whole.p5) / 2, rel=0.2)
    assert found["better"] == 0


def test_a_metric_of_order_correlates_ranks():
    scoring, oofs = classified(500)
    oofs["worse"] = np.exp(3 * oofs["worse"])
    assert correlations(scoring, oofs, 500)[1][0] == pytest.approx(spearmanr(*oofs.values()).statistic)
