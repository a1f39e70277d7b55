import numpy as np
import pytest
from scipy.stats import CensoredData, norm

from harness import Context, HarnessError, Matrix, Multiclass, Quantile, Regression, Rows, Survival
from harness_plugins.models.cohort import Cohort


def matrix(values):
    values = np.array(values, dtype=np.float32)
    return Matrix(values, (0,) * values.shape[1])


def predict(model, kind, x, y, new):
    rows = Rows(matrix(x), np.array(y, dtype=float).reshape(len(x), -1), np.ones(len(x)))
    return model.predict(model.fit(rows, None, Context(kind)), matrix(new), Context(kind))


def test_small_unseen_and_missing_cohorts_fall_back_to_coarser_ones():
    x, y = [[0, 0], [0, 0], [0, 1], [1, 0], [np.nan, 0], [np.nan, 0]], [1, 3, 8, 20, 14, 14]
    new = [[0, 0], [0, 1], [0, 7], [0, np.nan], [1, 0], [np.nan, 0]]
    assert predict(Cohort(min_rows=2), Regression(), x, y, new).ravel().tolist() == [2, 4, 4, 4, 10, 10]


def test_with_no_cohort_large_enough_every_row_gets_the_overall_quantile():
    predicted = predict(Cohort(), Quantile(quantiles=(0.9,)), [[0, 1]] * 11, range(11), [[0, 1], [3, 3]])
    assert predicted.ravel().tolist() == [9, 9]


def test_the_most_over_represented_class_need_not_be_the_commonest():
    x, y = [[0]] * 4 + [[1]] * 8, [0, 0, 0, 1] + [0] * 7 + [2]
    assert predict(Cohort(min_rows=1), Multiclass(3), x, y, [[0]]).tolist() == [[0.75, 0.25, 0]]
    chosen = predict(Cohort(min_rows=1, classes="most_over_represented"), Multiclass(3), x, y, [[0], [1]])
    assert chosen.tolist() == [[0, 1, 0], [0, 0, 1]]


def test_survival_is_the_censored_normal_fit():
    random = np.random.default_rng(0)
    true, limit = random.normal(3, 0.7, 400), random.normal(3, 0.5, 400)
    seen = np.minimum(true, limit)
    predicted = predict(Cohort(), Survival(), [[0]] * 400, np.column_stack([np.expm1(seen), true <= limit]), [[0]])
    np.testing.assert_allclose(predicted[0], norm.fit(CensoredData.right_censored(seen, true > limit)), atol=1e-3)


def test_a_position_past_the_columns_is_refused():
    with pytest.raises(HarnessError, match="from 0 to 0"):
        predict(Cohort(cohorts=[[1]]), Regression(), [[0]], [1], [[0]])
