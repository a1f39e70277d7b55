"""What every model family promises."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.contracts.model import Context, Matrix, Model, Rows
from harness.contracts.plugin import Array
from harness.fitting.heads import Head, fit_heads, predict_heads, rounds_of
from harness.kinds import Kind
from harness.testing.promises import (
    promise,
    require,
    require_predictions,
    require_same,
    stable_key,
    stored,
    untouched,
)
from harness.testing.samples import KINDS, ROWS, labels_from

_LEAST_CORRELATION = 0.5


def check_model(model: Model, kinds: Sequence[str] | None = None) -> None:
    """Four small fits for each kind that it declares, or of `kinds`. Give it few rounds: the signal is easy to find."""
    with stable_key(model):
        with promise(model, "declare the kinds of task that it learns, and accept its parameters"):
            known = [kind.name for kind in KINDS]
            require(model.kinds and set(model.kinds) <= set(known), f"`kinds` is a tuple of some of {known}.")
            model.check()
        for kind in KINDS:
            if kind.name in (kinds or model.kinds):
                _check_kind(model, kind)


def _check_kind(model: Model, kind: Kind) -> None:
    context, on = Context(kind), f"on a {kind.name} task"
    (train, _), (valid, _), (test, signal) = _rows(kind, ROWS, 0), _rows(kind, 100, 1), _rows(kind, 100, 2)

    def fit(watched: Rows | None, rounds: list[int | None] | None = None) -> list[Head]:
        return untouched(partial(fit_heads, model, context=context, rounds=rounds), train, watched)

    def predict(heads: list[Head], x: Matrix = test.x) -> Array:
        return untouched(partial(predict_heads, model, heads, context=context), x)

    with promise(model, f"fit and predict {on}, with missing values"):
        predicted = predict(heads := fit(valid if model.stops_early else None))
        require_predictions(predicted, len(test.y), kind)
    with promise(model, f"learn a plain signal {on}"):
        rising = predicted[:, 0 if kind.name == "survival" else -1]
        require(np.ptp(rising) and np.corrcoef(rising, signal)[0, 1] > _LEAST_CORRELATION, "It found none.")
    with promise(model, f"give the same fit for the same seed {on}"):
        require_same(predict(fit(valid if model.stops_early else None)), predicted, 1e-9)
    with promise(model, f"take nothing but the stopping round from the scored fold {on}"):
        rounds = rounds_of(model, heads)
        require(not model.stops_early or None not in rounds, "A family that stops early must define `kept_round`.")
        require_same(predict(fit(valid, rounds)), predict(fit(replace(valid, y=valid.y[::-1].copy()), rounds)), 1e-9)
    with promise(model, f"predict each row by itself {on}"):
        require_same(predict(heads, test.x.take(np.array([7, 3]))), predicted[[7, 3]], 1e-2)
    with promise(model, f"predict rows of unseen categories and missing values {on}"):
        require_predictions(predict(heads, Matrix(np.full_like(test.x.values[:2], np.nan), test.x.levels)), 2, kind)
    with promise(model, f"save plain data, from which `load` gives the same predictions {on}"):
        loaded = [replace(head, fitted=model.load(stored(model.save(head.fitted)))) for head in heads]
        require_same(predict(loaded), predicted, 1e-6)


def _rows(kind: Kind, count: int, seed: int) -> tuple[Rows, Array]:
    """A category and a number that carry the signal, a number with gaps, and a constant."""
    random = np.random.default_rng(seed)
    code, number, gappy = random.integers(3, size=count), random.normal(size=count), random.normal(size=count)
    signal = 1.2 * (code - 1) + 0.4 * number
    gappy[random.random(count) < 0.2] = np.nan
    x = Matrix(np.column_stack([code, number, gappy, np.ones(count)]).astype(np.float32), (3, 0, 0, 0))
    return Rows(x, labels_from(signal, kind, seed + 100), np.ones(count)), signal
