import json
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from harness import Context, HarnessError
from harness.code.local import begin_run
from harness.fingerprint import fingerprint
from harness_plugins.models.estimator import Estimator
from tests.plugins.models.problems import KINDS, loss, problem


def predictions(model, name="binary", train=None, seed=0):
    context = Context(KINDS[name], seed)
    fitted = model.load(model.save(model.fit(train or problem(name), None, context)))
    return model.predict(fitted, problem(name, seed=1).x, context)


def described(estimator, **fields):
    return json.dumps(fingerprint(Estimator(estimator=estimator, **fields)))


def flipped_and_favoured():
    """Every second row has the wrong label and nearly all the weight."""
    rows, odd = problem("binary"), np.arange(600) % 2
    return replace(rows, y=np.abs(rows.y - odd[:, None]), weights=0.05 + odd)


@pytest.mark.parametrize("name", ["binary", "multiclass"])
def test_a_path_and_an_object_give_the_same_fit(name):
    by_path = predictions(Estimator(estimator="sklearn.linear_model.LogisticRegression", params={"C": 0.5}), name)
    live = LogisticRegression(C=0.5)
    np.testing.assert_array_equal(by_path, predictions(Estimator(estimator=live), name))
    assert loss(KINDS[name], problem(name, seed=1).y, by_path) < 0.45
    assert not hasattr(live, "coef_")


def test_raw_inputs_keep_missing_values():
    model = Estimator(estimator=HistGradientBoostingRegressor(max_iter=30), inputs="raw")
    assert loss(KINDS["squared"], problem("squared", seed=1).y, predictions(model, "squared")) < 3.5
    with pytest.raises(HarnessError, match=r"Ridge could not fit: .*NaN"):
        predictions(Estimator(estimator=Ridge(), inputs="raw"), "squared")


def test_the_members_seed_reaches_nested_estimators():
    model = Estimator(estimator=make_pipeline(StandardScaler(), RandomForestClassifier(3)))
    np.testing.assert_array_equal(predictions(model), predictions(model))
    assert not np.allclose(predictions(model), predictions(model, seed=1))


def test_the_key_holds_whatever_could_change_a_fit():
    def scaled_by(factor):
        return make_pipeline(FunctionTransformer(lambda x: factor * x), Ridge())

    assert sklearn.__version__ in described(Ridge())
    assert sklearn.__version__ in described("sklearn.linear_model.Ridge")
    assert described(scaled_by(2)) == described(scaled_by(2))
    changed = np.ones(5000)
    changed[2500] = 2
    estimators = [Ridge(), Ridge(2), Ridge(np.inf), Ridge(np.ones(5000)), Ridge(changed), scaled_by(2), scaled_by(3)]
    estimators += [LogisticRegression(), make_pipeline(Ridge()), make_pipeline(Ridge(2))]
    descriptions = [described(each) for each in estimators] + [described(Ridge(), params={"alpha": 2})]
    assert len(set(descriptions)) == len(descriptions)


def test_editing_a_local_estimator_changes_the_key(tmp_path, monkeypatch):
    source = tmp_path / "local_ridge.py"
    source.write_text("from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    before = described("local_ridge.Mine")
    source.write_text(source.read_text().replace("pass", "predict = None"))
    begin_run()
    assert described("local_ridge.Mine") != before


@pytest.mark.parametrize(
    "model",
    [
        Estimator(estimator=make_pipeline(StandardScaler(), LogisticRegression())),
        Estimator(estimator=KNeighborsClassifier(), resample=True),
    ],
)
def test_weights_count(model):
    assert ((predictions(model, train=flipped_and_favoured()) > 0.5) != problem("binary", seed=1).y).mean() > 0.7


@pytest.mark.parametrize(
    ("estimator", "params", "name", "message"),
    [
        ("sklearn.svm.SVRR", {}, "squared", r"Did you mean 'sklearn\.svm\.SVR'"),
        ("sklearn.linear_model.Ridge", {"alfa": 1}, "squared", "Did you mean 'alpha'"),
        (Ridge(), {"alfa": 1}, "squared", "Did you mean 'alpha'"),
        (Ridge(), {"alpha": -1}, "squared", "could not fit"),
        ("pathlib.Path", {}, "squared", "not a scikit-learn estimator"),
        ("sklearn.pipeline.Pipeline", {}, "squared", "could not be built"),
        (Ridge(), {}, "binary", "no predict_proba"),
        (LogisticRegression(), {}, "squared", "is a classifier"),
    ],
)
def test_mistakes_are_explained(estimator, params, name, message):
    with pytest.raises(HarnessError, match=message):
        predictions(Estimator(estimator=estimator, params=params), name)


def test_unequal_weights_are_never_dropped_silently():
    with pytest.raises(HarnessError, match=r"takes no sample weights.*resample"):
        predictions(Estimator(estimator=KNeighborsClassifier()), train=flipped_and_favoured())
