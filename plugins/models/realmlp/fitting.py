"""A whole fit, epoch by epoch, and prediction from what it returns."""

from dataclasses import replace

import numpy as np
import torch

from harness import Array, Context, HarnessError, Matrix, Rows, State
from harness_plugins.models.realmlp.inputs import encode, learn_scaling
from harness_plugins.models.realmlp.network import start
from harness_plugins.models.realmlp.objectives import describe_targets, objective_for
from harness_plugins.models.realmlp.recipes import Recipe
from harness_plugins.models.realmlp.trainers import (
    AutogradTrainer,
    FusedTrainer,
    Lesson,
    chunks,
    read_rows,
    single_threaded_workers,
)


def fit(train: Rows, valid: Rows | None, context: Context, recipe: Recipe, precision: str) -> State:
    recipe = replace(recipe, batch_size=min(recipe.batch_size, len(train.y)))
    scaling, described = learn_scaling(train.x, recipe), describe_targets(train)
    objective = objective_for(context.kind, described, context.device)
    weights = torch.from_numpy(train.weights[:, None] / train.weights.mean() / recipe.batch_size).float()
    targets = objective.targets(train.y).to(context.device)
    lesson = Lesson(encode(train.x, scaling, recipe), targets, weights.to(context.device), objective, recipe)
    rng = np.random.default_rng(context.seed)
    with single_threaded_workers(context.threads) as workers:
        starts = [start(lesson.inputs, objective.outputs, recipe, rng) for _ in range(recipe.networks)]
        trainer = (
            FusedTrainer(lesson, starts, rng, _dtype(precision), workers)
            if context.device == "cpu"
            else AutogradTrainer(lesson, starts, rng)
        )
        epoch, parameters = _train(trainer, lesson, None if context.rounds else valid, scaling, context.rounds, rng)
    if not all(np.isfinite(values).all() for values in parameters.values()):
        raise HarnessError("RealMLP's training diverged. Lower model.learning_rate.")
    return {"scaling": scaling, "targets": described, "parameters": parameters, "epoch": epoch}


def predict(fitted: State, x: Matrix, context: Context, recipe: Recipe) -> Array:
    objective = objective_for(context.kind, fitted["targets"], context.device)
    inputs = encode(x, fitted["scaling"], recipe)
    parameters = {name: torch.tensor(values, device=context.device) for name, values in fitted["parameters"].items()}
    with single_threaded_workers(context.threads) as workers:
        parts = chunks(len(x.values), 256 if context.device == "cpu" else 4096)
        readings = torch.cat(
            list(workers.map(lambda rows: read_rows(parameters, inputs, rows, objective, recipe), parts))
        )
    return objective.predictions(readings.cpu().numpy().astype(np.float64), context.kind)


def _train(
    trainer: FusedTrainer | AutogradTrainer,
    lesson: Lesson,
    valid: Rows | None,
    scaling: State,
    stop: int | None,
    rng: np.random.Generator,
) -> tuple[int, dict[str, Array]]:
    """The epoch with the least validation loss, else the last one, and its parameters."""
    recipe, rows = lesson.recipe, len(lesson.targets)
    steps, last = rows // recipe.batch_size, min(stop or recipe.epochs, recipe.epochs)
    if valid:
        watched = encode(valid.x, scaling, recipe)
        targets = lesson.objective.targets(valid.y).to(lesson.targets.device)
    least, best = np.inf, None
    for epoch in range(last):
        orders = [rng.permutation(rows)[: steps * recipe.batch_size] for _ in range(recipe.networks)]
        paces = [recipe.pace((epoch + step / steps) / recipe.epochs) for step in range(steps)]
        trainer.train(np.reshape(orders, (recipe.networks, steps, -1)), paces)
        if valid:
            losses = lesson.objective.losses(trainer.read(watched), targets)
            if (loss := np.average(losses.cpu().numpy(), weights=valid.weights)) <= least:
                least, best = loss, (epoch + 1, trainer.parameters())
    kept, parameters = best or (last, trainer.parameters())
    return kept, {name: tensor.cpu().numpy() for name, tensor in parameters.items()}


def _dtype(precision: str) -> torch.dtype:
    """bfloat16 products are about four times as fast where the CPU has instructions for them, and slow elsewhere."""
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if precision == "bfloat16" or (precision == "auto" and native) else torch.float32
