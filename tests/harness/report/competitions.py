"""Small competitions of every kind, whose names are all markup, and a reader for their reports."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from harness.commands import dispatch
from harness.composing import compose_config, to_settings
from harness_plugins.datasets.files import CompetitionFiles

STRONG = '<img src=x onerror="alert(1)">'
GROUP = "</style></title><script>alert(2)</script>"
LABELS = ["<b>low</b>", "a&amp;b {{ 7*7 }}", '"><u>high']
TARGET = "<marquee>y"

KINDS = {
    "binary": {"target": TARGET, "kind": "binary", "metric": "auc", "positive": LABELS[1]},
    "multiclass": {"target": "class", "kind": "multiclass", "metric": "accuracy"},
    "multilabel": {"target": ["<s>one", "two"], "kind": "multilabel", "metric": "log_loss"},
    "regression": {"target": "<em>price", "kind": "regression", "metric": "rmse"},
    "quantile": {"target": "<em>price", "kind": "quantile", "metric": "pinball", "quantiles": [0.1, 0.5, 0.9]},
    "survival": {"target": ["time", "observed"], "kind": "survival", "metric": "censored_nll"},
}


def table(rows, seed=0):
    """Every target rises with STRONG, less with `weak` and GROUP, and not with `noise` or `day`."""
    random = np.random.default_rng(seed)
    strong, weak, noise = random.normal(size=(3, rows))
    group = random.integers(3, size=rows)
    signal = 2 * strong + 0.7 * weak + 0.7 * group + random.logistic(size=rows) * 0.7
    life, limit = np.exp(2 + 0.3 * signal), random.uniform(5, 60, rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * 10**6,
            STRONG: strong,
            "weak": weak,
            "noise": np.where(noise > 1.5, np.nan, noise),
            GROUP: np.array(LABELS)[group],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=rows), "D"),
            TARGET: np.array(LABELS)[(signal > 1).astype(int)],
            "class": np.array(LABELS)[np.digitize(signal, [-1, 2])],
            "<s>one": (signal > 0).astype(int),
            "two": (signal + weak > 2).astype(int),
            "<em>price": 200_000 + 30_000 * signal,
            "time": np.minimum(life, limit),
            "observed": (life < limit).astype(int),
        }
    )


class WithoutTest(CompetitionFiles):
    def load(self, request):
        data = super().load(request)
        return replace(data, frame=data.frame[: len(data.outcomes)], test_ids=data.test_ids[:0], sample=None)


def booster(**parameters):
    return {"plugin": "xgboost", "rounds": 15, "learning_rate": 0.3, "max_depth": 2} | parameters


def run(folder, kind="binary", rows=450, frames=None, **config):
    """Two members: `full`, and `blind`, which lacks STRONG. `frames` replace the defaults."""
    train = table(rows)
    given = {"train": train, "test": table(rows // 2, 1).iloc[:, :6]} | (frames or {})
    defaults = {
        "competition": KINDS[kind],
        "folds": {"count": 3},
        "members": {
            "full": {"model": booster(), "stopping": "none"},
            "blind": {"model": booster(), "stopping": "none", "drop": [STRONG]},
        },
        "cache": {"dir": str(folder / "store")},
        "output": {"dir": str(folder / "out")},
        "executor": {"workers": 1, "threads": 1},
        "quiet": True,
    }
    settings = _SETTINGS.amended(defaults).amended(json.loads(json.dumps(config)))
    return dispatch(settings, given)


_SETTINGS = to_settings(compose_config([]), True)


class Page(HTMLParser):
    """The `text`, `tags` and `attributes` of a folder's report."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self._pieces = set(), set(), []
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = re.sub(r"\s+", " ", " ".join(self._pieces))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)
