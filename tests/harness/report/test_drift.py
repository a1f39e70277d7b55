import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from harness import Data
from harness.report.drift import by_column, by_model
from harness_plugins.models.lightgbm import LightGBM


def stacked(train, test):
    frame = pd.concat([train, test], ignore_index=True)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "datetime"]), "category"))
    data = Data(frame, train[[]], tuple(frame), train.index.astype(str), test.index.astype(str))
    return data, data.span("test")


def alike(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            **{name: random.normal(size=rows) for name in ("a", "b", "c", "d")},
            "name": random.integers(rows, size=rows).astype(str),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(99, size=rows), "D"),
            "flag": (random.random(rows) < 0.1).astype(float),
            "constant": 1.0,
            "empty": np.nan,
        }
    )


def test_noise_is_seldom_called_a_shift():
    found = [by_column(*stacked(alike(890, seed), alike(890, 100 + seed)[:420]), 20_000) for seed in range(20)]
    assert sum(each["columns"][0]["auc"] > each["limit"] for each in found) <= 1


def test_each_sort_of_shift_is_found_at_its_true_size():
    train, test = alike(8000, 0), alike(8000, 1)
    test = test.assign(a=test["a"] + 1, b=test["b"] * 3, c=test["c"].where(test.index % 2 == 0))
    test = test.assign(day=test["day"] + pd.Timedelta(days=100), name="new", flag=(test.index % 2).astype(float))
    found = by_column(*stacked(train, test), 6000)
    columns = {each["name"]: each for each in found["columns"]}
    expected = {"a": norm.cdf(2**-0.5), "b": 2 / np.pi * np.arctan(3), "c": 0.75, "flag": 0.7, "day": 1, "name": 1}
    shifted = {name: each["auc"] for name, each in columns.items() if each["auc"] > found["limit"]}
    assert shifted == pytest.approx(expected, abs=0.025)
    assert columns["name"]["unseen"] == 1
    assert [side["missing"] for side in columns["c"]["sides"]] == pytest.approx([0, 0.5], abs=0.02)
    assert found["rows"] == [6000, 6000]


def test_the_model_sees_a_shift_that_no_single_column_shows():
    train, test, model = alike(2000, 0), alike(2000, 1), LightGBM(rounds=30, learning_rate=0.2)
    assert by_model(*stacked(train, test), 2000, model)["auc"] == pytest.approx(0.5, abs=0.04)
    sides = stacked(train, test.assign(b=test["a"]))
    alone, together = by_column(*sides, 2000), by_model(*sides, 2000, model)
    assert alone["columns"][0]["auc"] < alone["limit"]
    assert together["auc"] > 0.85
    assert together["shares"]["a"] + together["shares"]["b"] > 0.8
