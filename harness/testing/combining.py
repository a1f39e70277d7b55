"""What blenders, overlays and metrics promise. Each is checked on every kind of task that it supports."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.contracts.combining import Blender, Overlay
from harness.contracts.metric import Metric, Truth
from harness.contracts.plugin import Array, Plugin, State
from harness.testing.promises import (
    promise,
    require,
    require_predictions,
    require_same,
    stable_key,
    stored,
    untouched,
)
from harness.testing.samples import ROWS, awkward_rows, predictions_from, recoded, sample_frame, truths

_SHUFFLED = np.random.default_rng(0).permutation(ROWS)


def check_blender(blender: Blender) -> None:
    with stable_key(blender):
        for truth, signal in _supported(blender, [each for each in truths() if blender.supports(each[0].task)]):
            _check_blender(blender, truth, np.stack([_member(truth, signal, noise) for noise in (0.3, 0.5, 2.0)]))


def check_overlay(overlay: Overlay, frame: pd.DataFrame | None = None) -> None:
    """`frame` holds the columns that it reads, if `sample_frame()` does not."""
    with promise(overlay, "name inputs that exist (pass a frame that has its columns)"):
        given = (sample_frame() if frame is None else frame)[overlay.inputs()]
        given = given.take(np.arange(ROWS) % len(given)).reset_index(drop=True)
    with stable_key(overlay):
        for truth, signal in _supported(overlay, [each for each in truths() if overlay.supports(each[0].task)]):
            _check_overlay(overlay, truth, _member(truth, signal, 0.5), given)


def check_metric(metric: Metric) -> None:
    with stable_key(metric):
        for truth, signal in _supported(metric, list(truths(metric))):
            _check_metric(metric, truth, _member(truth, signal, 0.2))


def _check_blender(blender: Blender, truth: Truth, members: Array) -> None:
    task = truth.task

    def fit(predictions: Array = members) -> State:
        return untouched(lambda own, y: blender.fit(own, Truth(task, y)), blender.prepare(predictions, task), truth.y)

    def apply(predictions: Array, state: State) -> Array:
        return untouched(lambda own: blender.apply(blender.prepare(own, task), state, task), predictions)

    state = _check_step(blender, truth, fit, lambda rows, state: apply(members[:, rows], state))
    with promise(blender, f"give one weight a member, or None, on a {task.kind.name} task"):
        if (weights := blender.weights(state)) is not None:
            require(np.shape(weights) == (len(members),), f"Got the shape {np.shape(weights)}.")
    with promise(blender, f"take members that are identical on a {task.kind.name} task"):
        require_predictions(apply(members[[0, 0]], fit(members[[0, 0]])), ROWS, task.kind)


def _check_overlay(overlay: Overlay, truth: Truth, predicted: Array, frame: pd.DataFrame) -> None:
    task, folds = truth.task, np.arange(ROWS) % 3

    def fit() -> State:
        return untouched(lambda own, rows, y: overlay.fit(own, rows, Truth(task, y), folds), predicted, frame, truth.y)

    def apply(own: Array, rows: pd.DataFrame, state: State) -> Array:
        return task.kind.tidy(untouched(lambda before, given: overlay.apply(before, given, state, task), own, rows))

    state = _check_step(
        overlay, truth, fit, lambda rows, state: apply(predicted[rows], frame.take(rows).reset_index(drop=True), state)
    )
    with promise(overlay, "go by categories' levels, and not by their codes"):
        require_same(apply(predicted, recoded(frame), state), apply(predicted, frame, state), 1e-9)
    for what, rows in awkward_rows(frame):
        with promise(overlay, f"take {what}"):
            require_predictions(apply(predicted[: len(rows)], rows, state), len(rows), task.kind)


def _check_step(
    plugin: Plugin, truth: Truth, fit: Callable[[], State], apply: Callable[[Array, State], Array]
) -> State:
    kind, every = truth.task.kind, np.arange(ROWS)
    with promise(plugin, f"return predictions on a {kind.name} task, for any number of rows"):
        predicted = apply(every, state := fit())
        require_predictions(predicted, ROWS, kind)
        require_predictions(apply(every[:7], state), 7, kind)
    with promise(plugin, f"give the same result each time on a {kind.name} task"):
        require_same(apply(every, fit()), predicted, 1e-9)
    with promise(plugin, "learn plain data that the store can keep"):
        require_same(apply(every, state := stored(state)), predicted, 1e-9)
    with promise(plugin, "remember nothing by a row's position, which would leak its label"):
        require_same(apply(_SHUFFLED, state), predicted[_SHUFFLED], 1e-6)
    return state


def _check_metric(metric: Metric, truth: Truth, good: Array) -> None:
    task, on, sign = truth.task, f"on a {truth.task.kind.name} task", 1 if metric.greater_is_better else -1

    def decide(predicted: Array) -> Array:
        return untouched(lambda own: metric.decide(task, own, stored(metric.fit_rule(truth, own))), predicted)

    with promise(metric, f"give a finite score {on}"):
        score = untouched(lambda y, own: metric.score(Truth(task, y), own), truth.y, decided := decide(good))
        require(np.ndim(score) == 0 and np.isfinite(score), f"Got {score}.")
    with promise(metric, f"prefer good predictions to shuffled ones {on} (is `greater_is_better` right?)"):
        shuffled = metric.score(truth, decide(good[_SHUFFLED]))
        require(sign * score > sign * shuffled, f"They scored {score:.4g} and {shuffled:.4g}.")
        loss = metric.search_loss(truth)
        require(loss(good) < loss(good[_SHUFFLED]), "Its `search_loss` does not.")
    with promise(metric, f"ignore the order of rows {on}"):
        require_same(np.array(metric.score(truth.take(_SHUFFLED), decided[_SHUFFLED])), np.array(score), 1e-9)
    with promise(metric, f"score a resample as it scores the repeated rows {on}"):
        rows = np.repeat(np.arange(ROWS), counts := np.arange(ROWS) % 3)
        repeated = metric.score(truth.take(rows), decided[rows])
        require_same(np.array(metric.resampler(truth, decided)(counts)), np.array(repeated), 1e-6)


def _supported(plugin: Plugin, cases: list[tuple[Truth, Array]]) -> list[tuple[Truth, Array]]:
    with promise(plugin, "support some task"):
        require(cases, "It took none of the sample tasks, so nothing could be checked.")
    return cases


def _member(truth: Truth, signal: Array, noise: float) -> Array:
    seen = signal + noise * np.random.default_rng(round(100 * noise)).normal(size=len(signal))
    return predictions_from(seen, truth.task.kind)
