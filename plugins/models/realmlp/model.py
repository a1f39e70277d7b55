"""The plugin: a recipe, and the settings that may replace its own."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness import Array, Context, Kind, Matrix, Model, Rows, State
from harness_plugins.models.realmlp.recipes import Activation, Recipe, published

Fraction = Annotated[float, Field(ge=0, lt=1)]


class RealMLP(Model):
    """An average of multilayer perceptrons with learned embeddings. A field left at None comes from the recipe."""

    kinds = ("binary", "multiclass", "multilabel", "regression", "quantile")
    multi_output = True
    stops_early = True

    recipe: Literal["default", "s6e5"] = "default"
    networks: PositiveInt | None = None
    epochs: PositiveInt | None = None
    """With `steps`, the least number of epochs."""
    steps: PositiveInt | None = None
    """Train for the whole number of epochs that comes nearest to this many optimiser steps."""
    max_epochs: PositiveInt | None = None
    """With `steps`, the most epochs, since that many steps would only memorise small data."""
    batch_size: PositiveInt | None = None
    layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] | None = None
    activation: Activation | None = None
    input_scale: bool | None = None
    learning_rate: PositiveFloat | None = None
    first_layer_rate: PositiveFloat | None = None
    second_beta: Fraction | None = None
    weight_decay: NonNegativeFloat | None = None
    dropout: Fraction | None = None
    label_smoothing: Fraction | None = None
    frequencies: PositiveInt | None = None
    frequency_scale: PositiveFloat | None = None
    numeric_size: Annotated[int, Field(ge=2)] | None = None
    numeric_rate: PositiveFloat | None = None
    max_one_hot_levels: NonNegativeInt | None = None
    embedding_size: PositiveInt | None = None
    normalise_inputs: bool | None = None
    bias_start: Literal["rows", "uniform"] | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the matrix products while training on a CPU. `auto` is bfloat16 where the CPU has instructions for it."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> State:
        from harness_plugins.models.realmlp import fitting

        recipe = self.settings(context.kind)
        rounds = recipe.epochs
        if self.steps:
            steps_an_epoch = max(len(train.y) // recipe.batch_size, 1)
            epochs = max(round(self.steps / steps_an_epoch), self.epochs or 1)
            recipe = replace(recipe, epochs=min(epochs, self.max_epochs or epochs))
            # A refit on more rows has fewer epochs. Counting in steps stops it at the same point of the rate's cycles.
            rounds = max(self.steps, recipe.epochs)
        stop = context.rounds and max(round(context.rounds * recipe.epochs / rounds), 1)
        fitted = fitting.fit(train, valid, replace(context, rounds=stop), recipe, self.precision)
        return fitted | {"round": round(fitted["epoch"] * rounds / recipe.epochs)}

    def predict(self, fitted: State, x: Matrix, context: Context) -> Array:
        from harness_plugins.models.realmlp import fitting

        return fitting.predict(fitted, x, context, self.settings(context.kind))

    def settings(self, kind: Kind) -> Recipe:
        given = self.model_dump(exclude={"recipe", "steps", "max_epochs", "precision"}, exclude_none=True)
        return replace(published(self.recipe, kind), **given)

    def kept_round(self, fitted: State) -> int:
        return int(fitted["round"])

    def has_gpu(self) -> bool:
        import torch

        try:
            # On a card that is too old, CUDA counts as available and the first kernel fails.
            return torch.cuda.is_available() and torch.ones(2, device="cuda").sum().item() == 2
        except RuntimeError:
            return False
