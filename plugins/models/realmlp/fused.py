"""Training one network on one CPU thread, with the backward pass written out.

It computes what `network.forward` and autograd do, without their many passes over memory: the matrix products go to
PyTorch, in bfloat16 if asked, and everything between them to `kernels`. Parameters and Adam's state stay float32.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import torch
from torch import Tensor

from harness import Array
from harness_plugins.models.realmlp import kernels
from harness_plugins.models.realmlp.inputs import Inputs
from harness_plugins.models.realmlp.network import Parameters
from harness_plugins.models.realmlp.recipes import Pace, Recipe


def _shared(tensor: Tensor) -> Array:
    """The same memory, as the kernels take it."""
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _FlatAdam:
    """Parameters laid end to end, so that one call updates them all."""

    def __init__(self, parameters: Parameters, gains: dict[str, float], dtype: torch.dtype, recipe: Recipe) -> None:
        sizes = [tensor.numel() for tensor in parameters.values()]
        state, (gradient, scaled) = torch.zeros(3, sum(sizes)), torch.zeros(2, sum(sizes), dtype=dtype)

        def named(flat: Tensor) -> Parameters:
            return {
                name: part.view(parameters[name].shape[1:])
                for name, part in zip(parameters, flat.split(sizes), strict=True)
            }

        self.values, self.gradients, self.scaled = named(state[0]), named(gradient), named(scaled)
        for name, tensor in parameters.items():
            self.values[name].copy_(tensor[0])
            self.scaled[name].copy_(tensor[0] * gains.get(name, 1.0))
        factors = np.array([(*recipe.factors(name), gains.get(name, 1.0)) for name in parameters], np.float32)
        self._arrays = state.numpy(), _shared(gradient), _shared(scaled), np.cumsum([0, *sizes]), factors
        self._beta, self._steps = recipe.second_beta, 0

    def step(self, pace: Pace) -> None:
        self._steps += 1
        corrections = 1 / (1 - 0.9**self._steps), 1 / (1 - self._beta**self._steps)
        kernels.adam(*self._arrays, np.array([pace.rate, pace.decay, self._beta, *corrections], np.float32))


@dataclass(frozen=True)
class _Layer:
    """A hidden layer's buffers, each (rows, units). The backward pass reuses `out` for its gradient."""

    sums: Tensor
    out: Tensor
    arrays: tuple[Array, Array, Array]

    @staticmethod
    def empty(rows: int, units: int, dtype: torch.dtype) -> "_Layer":
        sums, out, by_bend = (torch.empty(rows, units, dtype=dtype) for _ in range(3))
        return _Layer(sums, out, (_shared(sums), _shared(out), _shared(by_bend)))


class FusedNetwork:
    """Takes batches of exactly `rows` rows. `backward` and `step` follow a `forward`."""

    def __init__(
        self, parameters: Parameters, recipe: Recipe, rows: int, dtype: torch.dtype, rng: np.random.Generator
    ) -> None:
        weights = {name: tensor for name, tensor in parameters.items() if name.startswith("weight")}
        gains = {name: 1 / sqrt(tensor.shape[1]) for name, tensor in weights.items()}
        self._weights = _FlatAdam(weights, gains, dtype, recipe)
        self._rest = _FlatAdam(
            {name: parameters[name] for name in parameters if name not in weights}, {}, torch.float32, recipe
        )
        self._values = {name: tensor.numpy() for name, tensor in self._rest.values.items()}
        self._gradients = {name: tensor.numpy() for name, tensor in self._rest.gradients.items()}
        self._layers = [_Layer.empty(rows, units, dtype) for units in recipe.layers]
        self._activation, self._rng = kernels.ACTIVATIONS.index(recipe.activation), rng

        numbers, waves, mixed = self._values["mix"].shape
        width = weights["weight0"].shape[1]
        self._features, self._by_features = torch.empty(width, rows), torch.empty(width, rows)
        self._x = torch.empty(width, rows, dtype=dtype)
        self._cos, self._sin = np.empty((2, numbers, waves, rows), np.float32)
        self._periodic_shape, self._dense_start = (numbers, mixed, rows), numbers * mixed

    def parameters(self) -> Parameters:
        return {name: tensor[None] for name, tensor in (self._weights.values | self._rest.values).items()}

    def forward(self, inputs: Inputs, rows: Array, dropout: float = 0.0) -> Tensor:
        values, weights = self._values, self._weights.scaled
        periodic, others = self._parts(self._features)
        kernels.gather(inputs.dense, inputs.codes, values["table"], rows, others)
        waves = values["frequency"], values["phase"], values["mix"], values["offset"]
        kernels.periodic(others, *waves, self._cos, self._sin, periodic)
        scale = self._rest.values.get("scale")
        x = self._x.copy_(self._features if scale is None else self._features * scale[:, None]).T
        for index, layer in enumerate(self._layers):
            torch.mm(x, weights[f"weight{index}"], out=layer.sums)
            sums, out, by_bend = layer.arrays
            seed = self._rng.bit_generator.random_raw() >> 32 if dropout else 0
            bias, bend = values[f"bias{index}"], values[f"bend{index}"]
            kernels.activate(sums, bias, bend, self._activation, dropout, seed, out, by_bend)
            x = layer.out
        last = len(self._layers)
        return x @ weights[f"weight{last}"] + self._rest.values[f"bias{last}"]

    def backward(self, inputs: Inputs, rows: Array, by_outputs: Tensor) -> None:
        weights, by_weights, gradients = self._weights.scaled, self._weights.gradients, self._gradients
        torch.sum(by_outputs, 0, out=self._rest.gradients[f"bias{len(self._layers)}"])
        by_sums = by_outputs.to(self._x.dtype)
        for index, layer in reversed(list(enumerate(self._layers))):
            torch.mm(layer.out.T, by_sums, out=by_weights[f"weight{index + 1}"])
            by_sums = torch.mm(by_sums, weights[f"weight{index + 1}"].T, out=layer.out)
            by_sum, by_out, by_bend = layer.arrays
            kernels.activate_backward(by_out, by_sum, by_bend, gradients[f"bias{index}"], gradients[f"bend{index}"])
        torch.mm(self._x, by_sums, out=by_weights["weight0"])
        self._by_features.copy_(torch.mm(weights["weight0"], by_sums.T, out=self._x))
        if (scale := self._rest.values.get("scale")) is not None:
            torch.linalg.vecdot(self._by_features, self._features, out=self._rest.gradients["scale"])
            self._by_features.mul_(scale[:, None])
        by_periodic, by_others = self._parts(self._by_features)
        kernels.gather_backward(inputs.codes, rows, by_others[inputs.dense.shape[1] :], gradients["table"])
        by_periodic.sum(axis=2, out=gradients["offset"])
        by_waves = gradients["frequency"], gradients["phase"], gradients["mix"]
        numbers = self._parts(self._features)[1]
        kernels.periodic_backward(numbers, self._values["mix"], self._cos, self._sin, by_periodic, *by_waves)

    def step(self, pace: Pace) -> None:
        self._weights.step(pace)
        self._rest.step(pace)

    def _parts(self, features: Tensor) -> tuple[Array, Array]:
        """The numbers' embeddings, and the rest, which starts with the numbers themselves."""
        array = features.numpy()
        return array[: self._dense_start].reshape(self._periodic_shape), array[self._dense_start :]
