from dataclasses import replace

import numpy as np
import pytest

from harness import Context, HarnessError, Matrix
from harness_plugins.models.catboost import CatBoost
from harness_plugins.models.lightgbm import LightGBM
from harness_plugins.models.xgboost import XGBoost
from tests.plugins.models.problems import KINDS, cases, problem

FAMILIES = [LightGBM, XGBoost, CatBoost]
each_family = pytest.mark.parametrize("family", FAMILIES)
each_case = pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in cases(family)]
)


def predictions(model, name, train=None, **circumstances):
    context = Context(KINDS[name], **circumstances)
    return model.predict(model.fit(train or problem(name), None, context), problem(name, seed=1).x, context)


@each_case
def test_contributions_add_up_to_the_margin_and_point_at_the_signal(family, name):
    model, context, rows = family(rounds=15, learning_rate=0.3), Context(KINDS[name]), problem(name, 300)
    fitted = model.fit(rows, None, context)
    values = model.contributions(fitted, rows.x, context)
    assert values.shape == (300, 5, context.kind.outputs)
    bias = context.kind.link(model.predict(fitted, rows.x, context)) - values.sum(axis=1)
    if name == "multiclass":
        bias -= bias.mean(axis=1, keepdims=True)
    assert np.ptp(bias, axis=0).max() < 1e-3
    assert np.abs(values).sum(axis=(0, 2)).argmax() == model.importance(fitted).argmax() == 0


@each_case
def test_boosting_continues_from_the_start(family, name):
    model, context, rows = family(rounds=1, learning_rate=1e-6), Context(KINDS[name]), problem(name)
    earlier = predictions(family(rounds=10, learning_rate=0.3), name)
    started = replace(rows, x=replace(rows.x, start=context.kind.link(earlier)))
    predicted = model.predict(model.fit(started, started, context), started.x, context)
    np.testing.assert_allclose(predicted, earlier, atol=1e-3)


@each_family
@pytest.mark.parametrize("name", ["binary", "multiclass", "squared"])
def test_a_good_start_is_used_in_training(family, name):
    model, context, rows = family(rounds=20, learning_rate=0.3), Context(KINDS[name]), problem(name)
    earlier = model.predict(model.fit(rows, None, context), rows.x, context)
    started = replace(rows, x=replace(rows.x, start=context.kind.link(earlier)))
    short = family(rounds=3, learning_rate=0.3)
    predicted = short.predict(short.fit(started, None, context), started.x, context)
    assert np.abs(predicted - earlier).mean() < 0.06 * earlier.std()


@each_family
def test_the_seed_matters_and_the_thread_count_does_not(family):
    model, rows = family(rounds=8, subsample=0.7), problem("binary", 6000)
    one = predictions(model, "binary", rows)
    np.testing.assert_array_equal(one, predictions(model, "binary", rows, threads=2))
    assert not np.allclose(one, predictions(model, "binary", rows, seed=1))


@each_family
def test_codes_are_plain_numbers(family):
    rows, test = problem("squared"), problem("squared", seed=1)
    model, context = family(rounds=10), Context(KINDS["squared"])
    numeric = model.fit(replace(rows, x=Matrix(rows.x.values, (0,) * 5)), None, context)
    expected = model.predict(numeric, Matrix(test.x.values, (0,) * 5), context)
    np.testing.assert_array_equal(predictions(family(rounds=10, categories="codes"), "squared"), expected)
    np.testing.assert_array_equal(predictions(family(rounds=10, max_native_levels=3), "squared"), expected)
    assert not np.allclose(predictions(model, "squared"), expected)


@pytest.mark.parametrize(
    ("family", "params", "message"),
    [
        (LightGBM, {"path_smoth": 1}, "Did you mean 'path_smooth'"),
        (LightGBM, {"lambda_l2": 1}, "model.reg_lambda"),
        (LightGBM, {"n_jobs": 1}, "The harness sets"),
        (LightGBM, {"loss": "huber"}, "as 'objective'"),
        (XGBoost, {"max_cat_treshold": 1}, "Did you mean 'max_cat_threshold'"),
        (XGBoost, {"eta": 1}, "model.learning_rate"),
        (XGBoost, {"random_state": 1}, "The harness sets"),
        (CatBoost, {"baging_temperature": 1}, "Did you mean 'bagging_temperature'"),
        (CatBoost, {"max_depth": 1}, "model.depth"),
        (CatBoost, {"n_estimators": 1}, "The harness sets"),
    ],
)
def test_check_explains_a_wrong_parameter(family, params, message):
    with pytest.raises(HarnessError, match=message):
        family(params=params).check()


@pytest.mark.parametrize(
    ("family", "params"),
    [
        (LightGBM, {"objective": "tweedie", "tweedie_variance_power": 1.2}),
        (XGBoost, {"objective": "reg:tweedie", "tweedie_variance_power": 1.2, "max_cat_threshold": 8}),
        (CatBoost, {"loss_function": "Tweedie:variance_power=1.5"}),
    ],
)
def test_another_regression_objective_predicts_in_the_targets_units(family, params):
    model, rows = family(rounds=60, learning_rate=0.2, params=params), problem("squared")
    model.check()
    rows = replace(rows, y=rows.y.clip(1) / 10)
    assert predictions(model, "squared", rows).mean() == pytest.approx(rows.y.mean(), rel=0.1)
    with pytest.raises(HarnessError, match="only in regression"):
        predictions(model, "binary")


@pytest.mark.parametrize(
    "model",
    [
        LightGBM(params={"path_smooth": -1}),
        XGBoost(params={"sampling_method": "evenly"}),
        CatBoost(params={"bootstrap_type": "evenly"}),
    ],
)
def test_a_value_that_the_library_refuses_becomes_a_message(model):
    with pytest.raises(HarnessError, match="could not fit"):
        predictions(model, "binary")


def test_censored_times_count_as_lower_bounds():
    rows = problem("survival")
    model = XGBoost(rounds=40, learning_rate=0.2, sigma=0.3)
    censored = predictions(model, "survival", rows)
    observed = predictions(model, "survival", replace(rows, y=np.column_stack([rows.y[:, 0], np.ones(600)])))
    assert censored[:, 0].max() > observed[:, 0].max() + 0.2
    assert (censored[:, 1] == 0.3).all()
