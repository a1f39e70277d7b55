"""Each check catches the fault that it is there for."""

import subprocess
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import harness
from harness.testing import check_blender, check_block, check_metric, check_model, check_overlay

REMEMBERED = []


class Faulty(harness.StaticBlock):
    fault: str = ""

    def learn(self, frame):
        if self.fault == "global":
            REMEMBERED.append(1)
        return {"mean": frame["size"].mean(), "extra": {1} if self.fault == "unstorable" else None}

    def apply(self, frame, state):
        added = frame["size"] - (frame["size"].mean() if self.fault == "batch" else state["mean"])
        if self.fault == "mutates":
            frame["count"] = 0.0
        if self.fault == "random":
            added = added + np.random.default_rng().random()
        if self.fault == "codes":
            added = frame["colour"].cat.codes
        if self.fault == "unseen":
            added = frame["colour"].dropna().astype(object).map(lambda level: ["red", "green", "blue"].index(level))
        if self.fault == "missing":
            added = added + frame["size"].dropna().iloc[0] * 0
        table = pd.DataFrame({"size" if self.fault == "name" else "added": added}, frame.index)
        return table[1:] if self.fault == "short" else table


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("short", "one row for each"),
        ("name", "already has"),
        ("mutates", "changed its input"),
        ("random", "same columns each time"),
        ("unstorable", "plain data"),
        ("batch", "new file"),
        ("codes", "new file"),
        ("unseen", "unseen categories"),
        ("missing", "missing values"),
        ("global", "in its state"),
    ],
)
def test_a_faulty_block(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_block(Faulty(fault=fault))


class Means(harness.FittedBlock):
    def learn(self, frame, labels):
        return pd.Series(labels.y[:, 0]).groupby(frame["shape"].astype(object).fillna("")).mean().to_dict()

    def apply(self, frame, state):
        return pd.DataFrame({"mean": frame["shape"].astype(object).map(state).astype(float)})


class LeakyMeans(Means):
    uses_labels: ClassVar[bool] = False


def test_a_block_that_hides_its_use_of_labels():
    check_block(Faulty())
    check_block(Means())
    with pytest.raises(AssertionError, match="own label"):
        check_block(LeakyMeans())


class Line(harness.Model):
    kinds = ("regression",)
    fault: str = ""

    def fit(self, train, valid, context):
        slope = np.polyfit(train.x.values[:, 0], train.y[:, 0], 1)
        if self.fault == "peeks" and valid is not None:
            slope[1] += valid.y[0, 0]
        if self.fault == "random":
            slope[1] += np.random.default_rng().random()
        return np.poly1d(slope) if self.fault == "unsaved" else slope * (self.fault != "idle")

    def predict(self, fitted, x, context):
        code = x.values[:, :1] if self.fault == "nan" else np.nan_to_num(x.values[:, :1])
        predicted = np.polyval(fitted, code - (code.mean() if self.fault == "batch" else 0))
        return predicted.T if self.fault == "shape" else predicted


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", "shape"),
        ("idle", "plain signal"),
        ("random", "same seed"),
        ("peeks", "scored fold"),
        ("batch", "each row by itself"),
        ("nan", "unseen categories"),
        ("unsaved", "plain data"),
    ],
)
def test_a_faulty_model(fault, message):
    check_model(Line())
    with pytest.raises(AssertionError, match=message):
        check_model(Line(fault=fault))


class Sum(harness.Blender):
    def fit(self, prepared, truth):
        return None

    def apply(self, prepared, state, task):
        return prepared.sum(axis=0)


class Memory(harness.Overlay):
    def fit(self, predicted, frame, truth, folds):
        return truth.y - predicted

    def apply(self, predicted, frame, state, task):
        return predicted + state[: len(predicted)]


class Backwards(harness.Metric):
    kinds = ("regression",)
    greater_is_better = True

    def score(self, truth, decided):
        return float(np.abs(truth.y - decided).mean())


@pytest.mark.parametrize(
    ("check", "plugin", "message"),
    [
        (check_blender, Sum(), "not probabilities"),
        (check_overlay, Memory(), "position"),
        (check_metric, Backwards(), "greater_is_better"),
    ],
)
def test_other_faulty_plugins(check, plugin, message):
    with pytest.raises(AssertionError, match=message):
        check(plugin)


def test_importing_harness_loads_neither_the_checks_nor_hydra():
    script = "import sys, harness; print({'harness.testing', 'hydra', 'pytest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
