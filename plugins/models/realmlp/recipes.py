"""The two published sets of settings, and their schedules over progress t from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import cos, log2, pi, sqrt
from typing import Literal, NamedTuple

from harness import Kind

Activation = Literal["selu", "silu", "mish"]


class Pace(NamedTuple):
    """The settings that change from step to step."""

    rate: float
    decay: float
    dropout: float
    smoothing: float


def _coslog4(t: float) -> float:
    return (1 - cos(2 * pi * log2(1 + 15 * t))) / 2


def _flat_cos(t: float) -> float:
    return 1.0 if t < 0.5 else (1 - cos(2 * pi * t)) / 2


def _default_schedule(t: float) -> Pace:
    return Pace(_coslog4(t), _flat_cos(t), _flat_cos(t), 1.0)


def _s6e5_schedule(t: float) -> Pace:
    smoothing = 0.05 / (sqrt(t) + 0.05) * (1 - cos(10 * pi * t)) / 2
    return Pace(2 * t * _coslog4(t), _flat_cos(t), sqrt(0.001 / (t + 0.001)), smoothing)


@dataclass(frozen=True)
class Recipe:
    """The paper's tuned defaults for classes, less label smoothing, which costs AUC and log loss."""

    layers: tuple[int, ...] = (256, 256, 256)
    activation: Activation = "selu"
    input_scale: bool = True
    networks: int = 1
    epochs: int = 256
    batch_size: int = 256
    learning_rate: float = 0.04
    first_layer_rate: float = 1.0
    second_beta: float = 0.95
    weight_decay: float = 0.02
    dropout: float = 0.15
    label_smoothing: float = 0.0
    frequencies: int = 16
    frequency_scale: float = 0.1
    numeric_size: int = 4
    numeric_rate: float = 0.1
    max_one_hot_levels: int = 8
    embedding_size: int = 8
    normalise_inputs: bool = False
    bias_start: Literal["rows", "uniform"] = "rows"
    schedule: Callable[[float], Pace] = _default_schedule

    def pace(self, progress: float) -> Pace:
        rate, decay, dropout, smoothing = self.schedule(progress)
        return Pace(
            rate * self.learning_rate,
            decay * self.weight_decay,
            dropout * self.dropout,
            smoothing * self.label_smoothing,
        )

    def factors(self, parameter: str) -> tuple[float, float]:
        """What a parameter's learning rate and its decay are multiplied by."""
        role = parameter.rstrip("0123456789")
        periodic = dict.fromkeys(("frequency", "phase", "mix", "offset"), self.numeric_rate)
        rate = {"scale": 6.0, "bias": 0.1, "bend": 0.1, **periodic}.get(role, 1.0)
        if parameter in ("weight0", "bias0"):
            rate *= self.first_layer_rate
        # The published settings were tuned with a decay that takes the rate's factor a second time.
        return rate, 0.0 if role == "bias" else rate


def published(name: str, kind: Kind) -> Recipe:
    if name == "s6e5":
        return _S6E5
    return Recipe() if kind.probabilistic else replace(Recipe(), activation="mish", learning_rate=0.2)


# From yekenot's public notebook for Kaggle's Playground Series S6E5.
_S6E5 = Recipe(
    layers=(512, 256, 128),
    activation="silu",
    input_scale=False,
    networks=20,
    epochs=5,
    learning_rate=0.019,
    first_layer_rate=0.25,
    second_beta=0.99,
    weight_decay=0.01,
    dropout=0.05,
    label_smoothing=0.01,
    frequency_scale=2.33,
    numeric_size=8,
    numeric_rate=0.115,
    max_one_hot_levels=17,
    embedding_size=6,
    normalise_inputs=True,
    bias_start="uniform",
    schedule=_s6e5_schedule,
)
