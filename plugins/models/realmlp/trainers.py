"""Two ways to train the same networks: fused, one to a CPU thread, or all at once by autograd, for a GPU."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness import Array
from harness_plugins.models.realmlp.inputs import Inputs
from harness_plugins.models.realmlp.network import Parameters, forward
from harness_plugins.models.realmlp.objectives import Objective
from harness_plugins.models.realmlp.recipes import Pace, Recipe


@dataclass(frozen=True)
class Lesson:
    """What is to be learned. `weights`, shaped (rows, 1), sum to 1 over an average batch."""

    inputs: Inputs
    targets: Tensor
    weights: Tensor
    objective: Objective
    recipe: Recipe

    def gradient(self, outputs: Tensor, rows: Tensor, pace: Pace) -> Tensor:
        return self.objective.gradient(outputs, self.targets[rows], pace.smoothing).mul_(self.weights[rows])


@contextmanager
def single_threaded_workers(threads: int) -> Iterator[Executor]:
    """Threads share out whole networks or chunks of rows, never one sum, so their count cannot change a result."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # Adam's averages for rare levels decay into denormal numbers, which are very slow on some CPUs.
        with ThreadPoolExecutor(threads, initializer=torch.set_flush_denormal, initargs=(True,)) as workers:
            yield workers
    finally:
        torch.set_num_threads(before)


def stack(networks: Sequence[Parameters]) -> Parameters:
    return {name: torch.cat([network[name] for network in networks]) for name in networks[0]}


@torch.no_grad()
def read_rows(parameters: Parameters, inputs: Inputs, rows: slice, objective: Objective, recipe: Recipe) -> Tensor:
    """The networks' mean reading of some rows, in float32."""
    phase = parameters["phase"]
    dense, codes = (
        torch.from_numpy(part[rows]).to(phase.device).expand(len(phase), -1, -1)
        for part in (inputs.dense, inputs.codes)
    )
    return objective.read(forward(parameters, dense, codes, recipe)).mean(0)


def chunks(rows: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, max(rows, 1), size)]


class FusedTrainer:
    def __init__(
        self,
        lesson: Lesson,
        starts: Sequence[Parameters],
        rng: np.random.Generator,
        dtype: torch.dtype,
        workers: Executor,
    ) -> None:
        from harness_plugins.models.realmlp.fused import FusedNetwork

        self._lesson, self._workers, recipe = lesson, workers, lesson.recipe
        self._networks = [FusedNetwork(start, recipe, recipe.batch_size, dtype, rng.spawn(1)[0]) for start in starts]

    def train(self, batches: Array, paces: Sequence[Pace]) -> None:
        """One epoch. `batches` holds row numbers, shaped (networks, steps, rows)."""

        def train_one(index: int) -> None:
            network, lesson = self._networks[index], self._lesson
            for rows, pace in zip(batches[index], paces, strict=True):
                outputs = network.forward(lesson.inputs, rows, pace.dropout)
                network.backward(lesson.inputs, rows, lesson.gradient(outputs, torch.from_numpy(rows), pace))
                network.step(pace)

        list(self._workers.map(train_one, range(len(self._networks))))

    def read(self, inputs: Inputs) -> Tensor:
        count, size = len(inputs.dense), self._lesson.recipe.batch_size
        batches = np.resize(np.arange(count), (-(-count // size), size))

        def read_one(index: int) -> Tensor:
            outputs = torch.cat([self._networks[index].forward(inputs, rows) for rows in batches])
            return self._lesson.objective.read(outputs[:count])

        return torch.stack(list(self._workers.map(read_one, range(len(self._networks))))).mean(0)

    def parameters(self) -> Parameters:
        return stack([network.parameters() for network in self._networks])


class AutogradTrainer:
    def __init__(self, lesson: Lesson, starts: Sequence[Parameters], rng: np.random.Generator) -> None:
        self._lesson, self._device = lesson, lesson.targets.device
        self._dense, self._codes = (
            torch.from_numpy(part).to(self._device) for part in (lesson.inputs.dense, lesson.inputs.codes)
        )
        self._parameters = {name: tensor.to(self._device).requires_grad_() for name, tensor in stack(starts).items()}
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, tensor in self._parameters.items():
            if tensor.numel():
                groups.setdefault(lesson.recipe.factors(name), []).append(tensor)
        self._optimiser = torch.optim.AdamW(
            [{"params": tensors, "factors": factors} for factors, tensors in groups.items()],
            betas=(0.9, lesson.recipe.second_beta),
            fused=True,
        )
        self._generator = torch.Generator(self._device).manual_seed(int(rng.spawn(1)[0].integers(2**32)))

    def train(self, batches: Array, paces: Sequence[Pace]) -> None:
        for rows, pace in zip(torch.from_numpy(batches).to(self._device).unbind(1), paces, strict=True):
            dense, codes = self._dense[rows], self._codes[rows]
            outputs = forward(self._parameters, dense, codes, self._lesson.recipe, pace.dropout, self._generator)
            outputs.backward(self._lesson.gradient(outputs.detach(), rows, pace))
            for group in self._optimiser.param_groups:
                group["lr"], group["weight_decay"] = pace.rate * group["factors"][0], pace.decay * group["factors"][1]
            self._optimiser.step()
            self._optimiser.zero_grad()

    def read(self, inputs: Inputs) -> Tensor:
        objective, recipe = self._lesson.objective, self._lesson.recipe
        return torch.cat(
            [read_rows(self._parameters, inputs, rows, objective, recipe) for rows in chunks(len(inputs.dense), 4096)]
        )

    def parameters(self) -> Parameters:
        return {name: tensor.detach().clone() for name, tensor in self._parameters.items()}
