"""For each kind of task: the network's targets, the gradient of its loss, and the reading of its outputs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness import Array, Kind, Rows, State


@dataclass(frozen=True)
class Classes:
    """Cross-entropy over groups of logits: one group of all the classes, or a pair for each label."""

    groups: int
    size: int

    @property
    def outputs(self) -> int:
        return self.groups * self.size

    def targets(self, y: Array) -> Tensor:
        return torch.from_numpy(y[:, :, None] == np.arange(self.size)).flatten(1).float()

    def gradient(self, outputs: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        return self.read(outputs).sub_(targets, alpha=1 - smoothing).sub_(smoothing / self.size)

    def read(self, outputs: Tensor) -> Tensor:
        return torch.unflatten(outputs, -1, (self.groups, self.size)).softmax(-1).flatten(-2)

    def losses(self, readings: Tensor, targets: Tensor) -> Tensor:
        return -(targets * readings.clamp_min(1e-7).log()).sum(-1)

    def predictions(self, readings: Array, kind: Kind) -> Array:
        return kind.tidy(readings) if kind.name == "multiclass" else readings[:, 1::2]


@dataclass(frozen=True)
class Values:
    """Squared error on standardised targets, or the pinball loss at `levels`. Outputs stay in the training range."""

    outputs: int
    levels: Tensor | None
    mean: Array
    spread: Array
    least: Tensor
    most: Tensor

    def targets(self, y: Array) -> Tensor:
        return torch.from_numpy((y - self.mean) / self.spread).float()

    def gradient(self, outputs: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        return 2 * (outputs - targets) if self.levels is None else (outputs > targets).float() - self.levels

    def read(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(self.least, self.most)

    def losses(self, readings: Tensor, targets: Tensor) -> Tensor:
        return (self.gradient(readings, targets, 0) * (readings - targets)).sum(-1)

    def predictions(self, readings: Array, kind: Kind) -> Array:
        return np.asarray(readings * self.spread + self.mean)


Objective = Classes | Values


def describe_targets(train: Rows) -> State:
    mean = np.average(train.y, axis=0, weights=train.weights)
    spread = np.sqrt(np.average((train.y - mean) ** 2, axis=0, weights=train.weights))
    spread = np.where(spread > 0, spread, 1.0)
    return {"mean": mean, "spread": spread, "range": (np.quantile(train.y, [0, 1], axis=0) - mean) / spread}


def objective_for(kind: Kind, described: State, device: str) -> Objective:
    if kind.probabilistic:
        return Classes(1, kind.outputs) if kind.name == "multiclass" else Classes(kind.outputs, 2)
    levels = None if kind.loss == "squared" else torch.tensor(kind.quantiles or (0.5,), device=device)
    least, most = torch.tensor(described["range"], dtype=torch.float32, device=device)
    return Values(kind.outputs, levels, described["mean"], described["spread"], least, most)
