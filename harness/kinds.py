"""What differs between kinds of task, one class a kind.

| kind       | labels `y`                      | predictions                            |
|------------|---------------------------------|----------------------------------------|
| binary     | (rows, 1), 0 or 1               | (rows, 1), the chance of 1             |
| multiclass | (rows, 1), the class's position | (rows, classes), summing to 1          |
| multilabel | (rows, labels), 0 or 1          | (rows, labels)                         |
| regression | (rows, targets)                 | (rows, targets), in the target's units |
| quantile   | (rows, 1)                       | (rows, quantiles), ascending           |
| survival   | (rows, 2): time, 1 if observed  | (rows, 2): mean and sd of log(1+time)  |
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from harness.contracts.plugin import Array

Loss = Literal["log", "squared", "absolute", "pinball", "aft"]

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Kind:
    """What a model is asked to learn. It holds no metric, so metrics with one loss share their fits."""

    name: ClassVar[str]
    probabilistic: ClassVar[bool] = False
    outputs: int = 1
    loss: Loss = "squared"
    log_target: bool = False
    quantiles: tuple[float, ...] = ()

    def output_names(self, targets: tuple[str, ...], classes: tuple[str, ...]) -> tuple[str, ...]:
        return targets

    def to_training(self, y: Array) -> Array:
        """Labels as a model sees them."""
        return np.log1p(y) if self.log_target else y

    def from_training(self, predicted: Array) -> Array:
        """A model's output in the target's units."""
        return self.tidy(np.expm1(predicted) if self.log_target else predicted)

    def tidy(self, predicted: Array) -> Array:
        """The nearest valid predictions."""
        return np.maximum(predicted, 0) if self.log_target else predicted

    def link(self, predicted: Array) -> Array:
        """Predictions on the scale where corrections add up: logits, logs or the values themselves."""
        return self.to_training(self.tidy(predicted))

    def unlink(self, linked: Array) -> Array:
        return self.from_training(linked)

    def indicators(self, y: Array) -> Array:
        """Columns whose group means describe the target, for target encoding and residuals."""
        return self.to_training(y)

    def strata(self, y: Array) -> Array:
        """One integer a row, for folds to balance."""
        edges = np.unique(np.quantile(y[:, 0], np.linspace(0.1, 0.9, 9)))
        return np.searchsorted(edges, y[:, 0])

    def heads(self, y: Array) -> list[tuple["Kind", Array]]:
        """The one-output problems that stand in for this one, in families that learn one output at a time."""
        return [(self, y)]

    def guess(self, predicted: Array) -> tuple[Array, Array]:
        """Pseudo-labels from predictions, and the confidence in each row's."""
        return predicted, np.ones(len(predicted))


@dataclass(frozen=True)
class Binary(Kind):
    name = "binary"
    probabilistic = True
    loss: Loss = "log"

    def tidy(self, predicted: Array) -> Array:
        return np.clip(predicted, 0, 1)

    def link(self, predicted: Array) -> Array:
        chance = np.clip(predicted, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.asarray(np.log(chance / (1 - chance)))

    def unlink(self, linked: Array) -> Array:
        return np.asarray(np.exp(-np.logaddexp(0, -linked)))

    def strata(self, y: Array) -> Array:
        return y[:, 0].astype(np.int64)

    def guess(self, predicted: Array) -> tuple[Array, Array]:
        return predicted.round(), np.maximum(predicted, 1 - predicted).min(axis=1)


@dataclass(frozen=True)
class Multilabel(Binary):
    name = "multilabel"

    def strata(self, y: Array) -> Array:
        """Each row's rarest label, since those are the ones a fold could lack."""
        rarity = y / np.maximum(y.sum(axis=0), 1)
        return np.where(y.any(axis=1), rarity.argmax(axis=1), self.outputs)

    def heads(self, y: Array) -> list[tuple[Kind, Array]]:
        return [(Binary(), y[:, [label]]) for label in range(self.outputs)]


@dataclass(frozen=True)
class Multiclass(Kind):
    name = "multiclass"
    probabilistic = True
    loss: Loss = "log"

    def output_names(self, targets: tuple[str, ...], classes: tuple[str, ...]) -> tuple[str, ...]:
        return classes

    def tidy(self, predicted: Array) -> Array:
        positive = np.maximum(predicted, 1e-15)
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))

    def link(self, predicted: Array) -> Array:
        return np.asarray(np.log(np.maximum(predicted, _LEAST_PROBABILITY)))

    def unlink(self, linked: Array) -> Array:
        return self.tidy(np.exp(linked - linked.max(axis=1, keepdims=True)))

    def indicators(self, y: Array) -> Array:
        return np.asarray(y == np.arange(self.outputs), dtype=np.float64)

    def strata(self, y: Array) -> Array:
        return y[:, 0].astype(np.int64)

    def guess(self, predicted: Array) -> tuple[Array, Array]:
        return predicted.argmax(axis=1, keepdims=True).astype(np.float64), predicted.max(axis=1)


@dataclass(frozen=True)
class Regression(Kind):
    name = "regression"

    def heads(self, y: Array) -> list[tuple[Kind, Array]]:
        return [(replace(self, outputs=1), y[:, [target]]) for target in range(self.outputs)]


@dataclass(frozen=True)
class Quantile(Kind):
    name = "quantile"
    loss: Loss = "pinball"

    def output_names(self, targets: tuple[str, ...], classes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"q{level:g}" for level in self.quantiles)

    def tidy(self, predicted: Array) -> Array:
        """Sorted, so that quantiles never cross."""
        return np.sort(predicted, axis=1)

    def heads(self, y: Array) -> list[tuple[Kind, Array]]:
        return [(replace(self, outputs=1, quantiles=(level,)), y) for level in self.quantiles]


@dataclass(frozen=True)
class Survival(Kind):
    """Log-normal time to an event. A time that was not observed is a lower bound."""

    name = "survival"
    outputs: int = 2
    loss: Loss = "aft"

    def output_names(self, targets: tuple[str, ...], classes: tuple[str, ...]) -> tuple[str, ...]:
        return ("mu", "sigma")

    def tidy(self, predicted: Array) -> Array:
        return np.maximum(predicted, [-np.inf, 1e-6])

    def indicators(self, y: Array) -> Array:
        return np.column_stack([np.log1p(y[:, 0]), y[:, 1]])

    def strata(self, y: Array) -> Array:
        return y[:, 1].astype(np.int64)


KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Binary, Multiclass, Multilabel, Regression, Quantile, Survival)
}
