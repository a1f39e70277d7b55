"""Metrics, and the tasks that they score."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from harness.contracts.plugin import Array, Plugin, State
from harness.kinds import Kind, Loss
from harness.store.keys import digest


@dataclass(frozen=True)
class Task:
    """What is predicted and how it is judged.

    `classes` are the labels as train spells them, the positive one last. A regression has them only when its
    metric submits labels: the target is then ordinal, and `y` holds each class's position.
    """

    name: str
    targets: tuple[str, ...]
    kind: Kind
    metric: Metric
    classes: tuple[str, ...] = ()

    def output_names(self) -> tuple[str, ...]:
        """A name for each column of the predictions."""
        return self.kind.output_names(self.targets, self.classes)


@dataclass(frozen=True)
class Truth:
    """The labels of some rows, shaped as in `harness.kinds`, with their scoring weights if the task has any."""

    task: Task
    y: Array
    weights: Array | None = None

    @cached_property
    def key(self) -> str:
        """Identifies the labels and what they mean, whatever the metric."""
        task = self.task
        return digest(self.y, self.weights, repr(task.kind), task.classes, task.targets, task.name)

    def take(self, rows: Array) -> Truth:
        return Truth(self.task, self.y[rows], None if self.weights is None else self.weights[rows])


class Metric(Plugin):
    """Scores predictions, and says how to train for and submit them. Only `kinds` and `score` are required.

    Predictions become what is submitted through `decide`, which `score` then judges:

    | submits     | `decide` returns                                               |
    |-------------|----------------------------------------------------------------|
    | probability | the predictions                                                |
    | value       | the predictions                                                |
    | label       | class positions, (rows, 1); for multilabel 0 or 1 in each cell |
    | top_k       | class positions, (rows, k), likeliest first                    |
    """

    kinds: ClassVar[tuple[str, ...]]
    greater_is_better: ClassVar[bool] = False
    submits: ClassVar[Literal["probability", "value", "label", "top_k"]] = "value"
    order_only: ClassVar[bool] = False
    """Whether only the order of predictions counts, which allows blending ranks."""
    regression_loss: ClassVar[Loss] = "squared"
    log_target: ClassVar[bool] = False

    @abstractmethod
    def score(self, truth: Truth, decided: Array) -> float: ...

    def fit_rule(self, truth: Truth, predicted: Array) -> State:
        """Learn what `decide` needs, such as a threshold. A rule is never scored on the rows it was fitted on."""
        return None

    def decide(self, task: Task, predicted: Array, rule: State) -> Array:
        return predicted

    def resampler(self, truth: Truth, decided: Array) -> Callable[[Array], float]:
        """A function from how often each row is drawn to that resample's score. Override it to prepare once."""

        def score(counts: Array) -> float:
            rows = np.repeat(np.arange(len(counts)), counts)
            return self.score(truth.take(rows), decided[rows])

        return score

    def search_loss(self, truth: Truth) -> Callable[[Array], float]:
        """What blend searches minimise. It may be a faster or smoother stand-in; it is never reported."""
        sign = -1 if self.greater_is_better else 1
        return lambda predicted: (
            sign * self.score(truth, self.decide(truth.task, predicted, self.fit_rule(truth, predicted)))
        )
