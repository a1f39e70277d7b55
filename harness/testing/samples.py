"""Small simulated inputs for the checks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.dataset import PART
from harness.contracts.metric import Metric, Task, Truth
from harness.contracts.plugin import Array
from harness.kinds import Binary, Kind, Multiclass, Multilabel, Quantile, Regression, Survival

ROWS = 300
KINDS = (Binary(), Multiclass(3), Multilabel(2), Regression(), Quantile(2, quantiles=(0.25, 0.75)), Survival())
_METRICS = {
    "binary": ("auc", "log_loss"),
    "multiclass": ("log_loss",),
    "multilabel": ("log_loss",),
    "regression": ("rmse",),
    "quantile": ("pinball",),
    "survival": ("censored_nll",),
}


def sample_frame() -> pd.DataFrame:
    """Text in `colour`, `shape` and `cabin`, numbers in `size` and `count`, times in `when`, each with gaps."""
    random = np.random.default_rng(0)
    text = {
        "colour": random.choice(["red", "green", "blue"], ROWS),
        "shape": random.choice(["round", "flat"], ROWS),
        "cabin": [f"{random.choice(list('ABC'))}/{random.integers(40)}" for _ in range(ROWS)],
    }
    frame = pd.DataFrame(text).assign(
        size=random.normal(size=ROWS),
        count=random.integers(6, size=ROWS).astype(float),
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(9000, size=ROWS), unit="h"),
    )
    parts = np.repeat(["train", "extra", "test"], [ROWS * 3 // 5, ROWS // 5, ROWS // 5])
    frame = frame.mask(random.random(frame.shape) < 0.05).assign(**{PART: parts})
    return frame.astype(dict.fromkeys([*text, PART], "category"))


def awkward_rows(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """What a new file may hold that the first did not."""
    text, ten = [name for name in frame.select_dtypes("category") if name != PART], frame[:10].reset_index(drop=True)
    yield "unseen categories", ten.assign(**{name: pd.Categorical(["never seen"] * len(ten)) for name in text})
    yield "missing values", ten.assign(**{name: ten[name].shift(len(ten)) for name in ten if name != PART})
    yield "a single row", ten[:1]


def recoded(frame: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with other codes for their categories."""
    used = {name: frame[name].cat.remove_unused_categories() for name in frame.select_dtypes("category")}
    turned = {name: each.cat.reorder_categories(each.cat.categories[::-1]) for name, each in used.items()}
    return frame.assign(**turned).reset_index(drop=True)


def labels_from(signal: Array, kind: Kind, seed: int) -> Array:
    """Labels whose last output rises with `signal`."""
    random = np.random.default_rng(seed)
    noisy = signal[:, None] + 0.4 * random.normal(size=(len(signal), 2))
    by_kind = {
        "binary": noisy[:, :1] > 0,
        "multiclass": np.digitize(noisy[:, :1], [-0.6, 0.6]),
        "multilabel": noisy > 0,
        "survival": np.column_stack([np.exp(2 + noisy[:, 0] / 2), random.random(len(signal)) < 0.8]),
    }
    return np.asarray(by_kind.get(kind.name, 10 + noisy[:, :1]), dtype=np.float64)


def predictions_from(signal: Array, kind: Kind) -> Array:
    """What a model that knew `signal` would predict for `labels_from`."""
    column = signal[:, None]
    by_kind = {
        "binary": 3 * column,
        "multiclass": -3 * (column - [-1.2, 0, 1.2]) ** 2,
        "multilabel": 3 * column * [1, 1],
        "quantile": column + np.array([9.7, 10.3]),
        "survival": column * [0.5, 0] + [2.1, 0.3],
    }
    return kind.unlink(by_kind.get(kind.name, 10 + column))


def truths(metric: Metric | None = None) -> Iterator[tuple[Truth, Array]]:
    """A task of each kind with its labels and the signal behind them, under this metric or the usual ones."""
    signal = np.random.default_rng(0).normal(size=ROWS)
    for kind in KINDS:
        metrics = [metric] if metric else [registry.build(Metric, name, "metric") for name in _METRICS[kind.name]]
        classes = {"binary": ("0", "1"), "multiclass": ("0", "1", "2")}.get(kind.name, ())
        targets = ("y", "z") if kind.name in ("multilabel", "survival") else ("y",)
        for each in (each for each in metrics if kind.name in each.kinds):
            if kind.name == "regression" and each.submits == "label":
                ordinal = Task("main", targets, kind, each, ("0", "1", "2"))
                yield Truth(ordinal, labels_from(signal, Multiclass(3), 1)), signal - 9
            else:
                yield Truth(Task("main", targets, kind, each, classes), labels_from(signal, kind, 1)), signal
