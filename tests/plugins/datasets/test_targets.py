import numpy as np
import pandas as pd
import pytest

from harness import HarnessError
from harness_plugins.metrics.auc import Auc
from harness_plugins.metrics.errors import Rmse
from harness_plugins.metrics.kappa import QuadraticKappa
from harness_plugins.metrics.labels import Accuracy
from harness_plugins.metrics.probabilities import LogLoss


def with_target(tables, values, columns=("sold",)):
    tables["train.csv"]["sold"] = np.resize(np.array(values, dtype=object), 60)
    tables["sample_submission.csv"] = tables["test.csv"][["id"]].assign(**dict.fromkeys(columns, 0))
    return tables


@pytest.mark.parametrize(
    ("values", "metric", "kind", "classes"),
    [
        (["1.0", "0.0", "NA"], Auc(), "binary", ["0.0", "1.0"]),
        (["True", "False"], Accuracy(), "binary", ["False", "True"]),
        (["Canceled", "Not_Canceled"], Auc(), "binary", ["Not_Canceled", "Canceled"]),
        (["None", "NA", "Low"], Accuracy(), "multiclass", ["Low", "NA", "None"]),
        ([10, 9, 2], Accuracy(), "multiclass", ["2", "9", "10"]),
        ([10, 9, 2], QuadraticKappa(), "regression", ["2", "9", "10"]),
        ([10, 9, 2], Rmse(), "regression", None),
        ([0.5, 1.5, 4], None, "regression", None),
    ],
)
def test_the_kind_follows_the_values_and_the_metric(tables, load, values, metric, kind, classes):
    data = load(with_target(tables, values), metric=metric)
    target = data.outcomes["sold"]
    assert data.kind == kind
    assert list(target.cat.categories) == classes if classes else target.dtype == np.float64
    assert str(target[1]) == str(values[1] if classes else float(values[1]))


def test_an_unclear_positive_class_must_be_named(tables, load):
    tables = with_target(tables, ["cat", "dog"])
    with pytest.raises(HarnessError, match=r"competition\.positive"):
        load(tables, metric=Auc())
    assert list(load(tables, metric=Auc(), positive="cat").outcomes["sold"].cat.categories) == ["dog", "cat"]
    assert load(with_target(tables, ["cat", "dog"], ["is_cat"]), metric=Auc()).outcomes["sold"].cat.codes[0] == 1


def test_ordinal_words_need_their_order(tables, load):
    order = ["low", "mid", "high"]
    with pytest.raises(HarnessError, match=r"data\.classes"):
        load(with_target(tables, order), metric=QuadraticKappa())
    assert list(load(tables, {"classes": order}, metric=QuadraticKappa()).outcomes["sold"].cat.categories) == order


@pytest.mark.parametrize("spell", ["{}", "Status_{}", "p({})", "{} prob"])
def test_one_column_a_class_is_matched_in_the_classes_order(tables, load, spell):
    tables["train.csv"]["other"] = 1
    columns = [spell.format(label) for label in ("CL", "CD", "C")]
    data = load(with_target(tables, ["C", "CL", "CD"], columns), metric=LogLoss())
    assert (data.targets, data.sample.per_class, list(data.sample.columns)) == (("sold",), True, columns[::-1])


def test_one_hot_targets_are_classes_under_log_loss_and_labels_under_auc(tables, load):
    labels = pd.get_dummies(np.resize(["b", "a", "c"], 60), dtype=int)
    tables = with_target(tables, [0], ["a", "b", "c"])
    tables["train.csv"] = tables["train.csv"].drop(columns="sold").join(labels)
    assert load(tables, metric=Auc()).kind == "multilabel"
    data = load(tables, metric=LogLoss())
    assert (data.kind, data.sample.per_class) == ("multiclass", True)
    assert list(data.outcomes[data.targets[0]][:3]) == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("values", "metric", "message"),
    [
        (["a", "b", "c"], Rmse(), r"suits multiclass.*competition\.metric"),
        (np.arange(60) / 7, Accuracy(), "suits regression"),
        (["yes", "Yes", "no"], Accuracy(), "differ only in case"),
    ],
)
def test_a_target_that_does_not_suit_is_refused(tables, load, values, metric, message):
    with pytest.raises(HarnessError, match=message):
        load(with_target(tables, values), metric=metric)


def test_too_many_classes_are_refused(tables, load):
    tables["train.csv"] = pd.DataFrame({"size": range(1001), "sold": [f"class {row}" for row in range(1001)]})
    with pytest.raises(HarnessError, match="1,001 classes, and the limit is 1,000"):
        load(tables, metric=Accuracy())
