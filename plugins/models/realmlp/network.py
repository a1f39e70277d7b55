"""The network in plain PyTorch: its parameters, their start, and the forward pass.

Several independent networks run as one batched computation, so every tensor's first axis is the network.

| parameter        | shape after the first axis  | role                                              |
|------------------|-----------------------------|---------------------------------------------------|
| frequency, phase | (numbers, waves)            | each number x becomes cos(2π·frequency·x + phase) |
| mix              | (numbers, waves, mixed)     | a linear map of each number's waves               |
| offset           | (numbers, mixed)            | that map's bias                                   |
| table            | (levels, embedding)         | the embeddings of all larger categories           |
| scale            | (features,)                 | a factor for each feature, if the recipe has it   |
| weightN, biasN   | (inputs, units), (units,)   | layer N is x·weight/sqrt(inputs) + bias           |
| bendN            | (units,)                    | its activation is x + bend·(f(x) - x)             |
"""

from math import pi, sqrt

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harness_plugins.models.realmlp.inputs import Inputs
from harness_plugins.models.realmlp.recipes import Recipe

Parameters = dict[str, Tensor]

_START_ROWS = 2048


def forward(
    parameters: Parameters,
    dense: Tensor,
    codes: Tensor,
    recipe: Recipe,
    dropout: float = 0.0,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Outputs (networks, rows, outputs) from `dense` and `codes`, each (networks, rows, columns)."""
    x = _features(parameters, dense, codes)
    for layer in range(len(recipe.layers)):
        x = _activate(_linear(parameters, layer, x), parameters[f"bend{layer}"], recipe)
        if dropout:
            x = x * (torch.rand(x.shape, generator=generator, device=x.device) >= dropout) / (1 - dropout)
    return _linear(parameters, len(recipe.layers), x)


def start(inputs: Inputs, outputs: int, recipe: Recipe, rng: np.random.Generator) -> Parameters:
    """One network, scaled so that each unit's pre-activation has standard deviation 1 on training rows."""

    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal((1, *shape), np.float32))

    def uniform(bound: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(-bound, bound, (1, *shape))).float()

    numbers, waves, mixed = inputs.numbers, recipe.frequencies, recipe.numeric_size - 1
    parameters = {
        "frequency": recipe.frequency_scale * normal(numbers, waves),
        "phase": uniform(pi, numbers, waves),
        "mix": uniform(1 / sqrt(waves), numbers, waves, mixed),
        "offset": uniform(1 / sqrt(waves), numbers, mixed),
        "table": normal(inputs.table_rows, recipe.embedding_size),
    }
    # Training may never touch the row for unseen levels, so it starts at the others' mean.
    parameters["table"][:, inputs.table_starts] = 0
    rows = rng.permutation(len(inputs.dense))[None, :_START_ROWS]
    x = _features(parameters, torch.from_numpy(inputs.dense[rows]), torch.from_numpy(inputs.codes[rows]))
    if recipe.input_scale:
        parameters["scale"] = torch.ones(1, x.shape[-1])
    for layer, units in enumerate((*recipe.layers, outputs)):
        weight = normal(x.shape[-1], units)
        sums = x @ weight / sqrt(x.shape[-1])
        spread = sums.std(1, correction=0, keepdim=True)
        spread = torch.where(spread > 1e-4, spread, 1)
        sums /= spread
        bias = _bias(sums[0], recipe, rng)[None]
        parameters |= {f"weight{layer}": weight / spread, f"bias{layer}": bias}
        if layer < len(recipe.layers):
            parameters[f"bend{layer}"] = torch.ones(1, units)
            x = _activate(sums + bias, parameters[f"bend{layer}"], recipe)
    return parameters


def _bias(sums: Tensor, recipe: Recipe, rng: np.random.Generator) -> Tensor:
    rows, units = sums.shape
    if recipe.bias_start == "uniform":
        return -sums.mean(0) - sqrt(3) * sums.std(0, correction=0) * torch.from_numpy(rng.random(units, np.float32))
    picked = sums.gather(0, torch.from_numpy(rng.integers(0, rows, (5, units))))
    return -(picked * torch.from_numpy(rng.dirichlet(np.ones(5), units).T).float()).sum(0)


def _features(parameters: Parameters, dense: Tensor, codes: Tensor) -> Tensor:
    frequency, phase, table = parameters["frequency"], parameters["phase"], parameters["table"]
    numbers = dense[:, :, : frequency.shape[1]].transpose(1, 2).contiguous()[..., None]
    waves = torch.addcmul(phase[:, :, None], 2 * pi * frequency[:, :, None], numbers).cos()
    periodic = (waves @ parameters["mix"] + parameters["offset"][:, :, None]).transpose(1, 2)
    first_rows = table.shape[1] * torch.arange(len(table), device=codes.device)
    embedded = functional.embedding(codes + first_rows[:, None, None], table.flatten(0, 1))
    x = torch.cat([periodic.flatten(2), dense, embedded.flatten(2)], dim=2)
    return x * parameters["scale"][:, None] if "scale" in parameters else x


def _linear(parameters: Parameters, layer: int, x: Tensor) -> Tensor:
    weight, bias = parameters[f"weight{layer}"], parameters[f"bias{layer}"]
    return torch.baddbmm(bias[:, None], x, weight, alpha=1 / sqrt(x.shape[-1]))


def _activate(sums: Tensor, bend: Tensor, recipe: Recipe) -> Tensor:
    return torch.lerp(sums, getattr(functional, recipe.activation)(sums), bend[:, None])
