import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import harness
from harness_plugins.models.xgboost import XGBoost


@pytest.fixture
def run(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(260), "size": random.normal(size=260), "shop": random.choice(list("abc"), 260)})
    table["y"] = np.exp(table["size"] + (table["shop"] == "b") + random.normal(0, 0.5, 260))
    table.loc[::7, "size"] = np.nan
    test = table[200:].drop(columns="y").replace({"shop": {"c": "unseen"}})

    def run(*overrides):
        member = ["+members.trees.model={plugin:xgboost,rounds:20,learning_rate:0.3}", "+members.trees.stopping=none"]
        places = [f"cache.dir={tmp_path / 'store'}", f"output.dir={tmp_path / 'out'}"]
        common = ["competition.target=y", "folds.count=2", "refit=true", "quiet=true", "executor.workers=1"]
        return harness.run(*member, *places, *common, "executor.threads=1", *overrides, train=table[:200], test=test)

    run.test = test
    return run


@pytest.mark.parametrize(
    "task",
    [
        ["competition.metric=rmsle"],
        ["competition.metric=pinball", "competition.kind=quantile", "competition.quantiles=[0.45,0.5,0.55]"],
    ],
)
def test_the_two_files_are_enough_to_reproduce_the_test_predictions(run, task):
    folder = run(*task, "command=export", "format=onnx")
    described = json.loads((folder / "trees.json").read_text())
    x = [
        run.test[each["name"]].map({level: code for code, level in enumerate(each["levels"])})
        if "levels" in each
        else run.test[each["name"]] - each["offset"]
        for each in described["columns"]
    ]
    session = onnxruntime.InferenceSession(folder / "trees.onnx")
    predicted = session.run(["predictions"], {"x": np.column_stack(x).astype(np.float32)})[0]
    result = run(*task)
    assert result.summary["fits_run"] == 0
    np.testing.assert_allclose(predicted, result.members["trees"].test, rtol=1e-5, atol=1e-5)


def test_a_graph_that_disagrees_is_not_written(run, monkeypatch, tmp_path):
    to_onnx = XGBoost.to_onnx
    monkeypatch.setattr(XGBoost, "to_onnx", lambda model, fitted, *rest: to_onnx(model, fitted[:19], *rest))
    with pytest.raises(harness.HarnessError, match="differs from its native predictions"):
        run("competition.metric=rmse", "command=export", "format=onnx")
    assert not list(tmp_path.rglob("*.onnx"))


@pytest.mark.parametrize(
    ("change", "message"),
    [("+members.line.model.plugin=linear", "linear models have no ONNX form"), ("+members.trees.seeds=[0,1]", "seeds")],
)
def test_a_member_with_no_graph_is_refused_before_any_fit(run, tmp_path, change, message):
    with pytest.raises(harness.HarnessError, match=message):
        run("competition.metric=rmse", "command=export", "format=onnx", change)
    assert not (tmp_path / "store" / "fits").exists()
