import numpy as np
import pytest

from harness import Regression, Task, Truth
from harness.ablation.verdicts import compare
from harness_plugins.metrics.errors import Rmse
from tests.harness.ablation.planted import ablate, planted, rungs_of


def test_a_lower_error_is_better_until_seed_noise_covers_it():
    y, error = np.random.default_rng(0).normal(size=(2, 600, 1))
    truth, folds = Truth(Task("main", ("y",), Regression(), Rmse(), ()), y, None), np.arange(600) % 3

    def found(candidate, reference, noise):
        return compare(truth, y + candidate * error, y + reference * error, folds, None, 100, noise)

    assert found(0.9, 1, noise=0)["verdict"] == "better"
    assert found(1, 0.9, noise=0)["verdict"] == "worse"
    assert found(0.9, 1, noise=0.1)["verdict"] == "unclear"
    assert found(0.9, 1, noise=0)["fold_gains"] == pytest.approx([0.1] * 3, abs=0.02)


@pytest.mark.slow
def test_noise_is_seldom_called_better_and_a_real_column_is(tmp_path):
    rungs = "+ablation.rungs={noise: {blocks: {noise: true}}, real: {blocks: {real: true}}}"
    results = [rungs_of(ablate(tmp_path, planted(seed, 1500), rungs, "ablation.resamples=200")) for seed in range(8)]
    better = {name: sum(each[name]["to_root"]["verdict"] == "better" for each in results) for name in ("noise", "real")}
    assert better["noise"] <= 1
    assert better["real"] >= 7
