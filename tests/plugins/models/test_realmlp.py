from dataclasses import replace

import numpy as np
import pytest
import torch

from harness import Context, Matrix
from harness_plugins.models.realmlp import RealMLP, kernels
from harness_plugins.models.realmlp.inputs import encode, learn_scaling
from harness_plugins.models.realmlp.network import forward, start
from harness_plugins.models.realmlp.objectives import describe_targets, objective_for
from harness_plugins.models.realmlp.trainers import AutogradTrainer, FusedTrainer, Lesson, single_threaded_workers
from tests.plugins.models.problems import KINDS, loss, problem

SMALL = {"layers": (24, 16), "epochs": 3, "networks": 2, "batch_size": 64}


def predictions(model, name="binary", train=None, test=None, **circumstances):
    context = Context(KINDS[name], **circumstances)
    fitted = model.fit(train or problem(name), None, context)
    return model.predict(fitted, (test or problem(name, seed=1)).x, context)


def lesson_and_starts(model, name):
    rows, recipe = problem(name), model.settings(KINDS[name])
    objective = objective_for(KINDS[name], describe_targets(rows), "cpu")
    inputs = encode(rows.x, learn_scaling(rows.x, recipe), recipe)
    lesson = Lesson(inputs, objective.targets(rows.y), torch.linspace(0.5, 1.5, 600)[:, None] / 64, objective, recipe)
    rng = np.random.default_rng(0)
    return lesson, [start(inputs, objective.outputs, recipe, rng) for _ in range(recipe.networks)]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 0.01), (torch.bfloat16, 0.25)])
@pytest.mark.parametrize(
    ("recipe", "name"), [("default", "multiclass"), ("default", "squared"), ("s6e5", "multilabel")]
)
def test_fused_training_moves_every_parameter_as_autograd_and_adamw_do(recipe, name, dtype, tolerance):
    model = RealMLP(recipe=recipe, **SMALL, dropout=0, weight_decay=0.3, learning_rate=0.02)
    lesson, starts = lesson_and_starts(model, name)
    rng = np.random.default_rng(1)
    batches, paces = rng.integers(0, 600, (2, 12, 64)), [lesson.recipe.pace(0.3 + step / 100) for step in range(12)]
    with single_threaded_workers(1) as workers:
        fused, plain = FusedTrainer(lesson, starts, rng, dtype, workers), AutogradTrainer(lesson, starts, rng)
        before = plain.parameters()
        for trainer in (fused, plain):
            trainer.train(batches, paces)
        torch.testing.assert_close(fused.read(lesson.inputs), plain.read(lesson.inputs), atol=tolerance / 3, rtol=0)
    for key, expected in plain.parameters().items():
        assert (fused.parameters()[key] - expected).norm() < tolerance * (expected - before[key]).norm(), key


@pytest.mark.parametrize("activation", kernels.ACTIVATIONS)
def test_activation_kernel_matches_torch_and_drops_units_independently(activation):
    x = torch.linspace(-30, 30, 256 * 256).reshape(256, 256).requires_grad_()
    expected = torch.lerp(x + 0.5, getattr(torch.nn.functional, activation)(x + 0.5), 0.75)
    expected.sum().backward()
    sums, out, by_bend = (x.detach().numpy().copy() for _ in range(3))
    bias, bend = np.full(256, 0.5, np.float32), np.full(256, 0.75, np.float32)
    kernels.activate(sums, bias, bend, kernels.ACTIVATIONS.index(activation), 0.2, 7, out, by_bend)

    kept = sums != 0
    np.testing.assert_allclose(0.8 * out[kept], expected.detach().numpy()[kept], atol=1e-4)
    np.testing.assert_allclose(0.8 * sums[kept], x.grad.numpy()[kept], atol=1e-4)
    assert not out[~kept].any()
    assert kept.mean() == pytest.approx(0.8, abs=0.01)
    for lag in (1, 2, 3, 16, 256):
        assert abs(np.corrcoef(kept.ravel()[lag:], kept.ravel()[:-lag])[0, 1]) < 0.02


@pytest.mark.parametrize("recipe", ["default", "s6e5"])
def test_outputs_start_with_standard_deviation_one(recipe):
    lesson, (parameters, _) = lesson_and_starts(RealMLP(recipe=recipe, **SMALL), "multiclass")
    dense, codes = torch.from_numpy(lesson.inputs.dense)[None], torch.from_numpy(lesson.inputs.codes)[None]
    np.testing.assert_allclose(forward(parameters, dense, codes, lesson.recipe).std(1, correction=0), 1, atol=1e-3)


def test_numbers_are_scaled_by_quartiles_or_else_by_range_and_bent_into_three():
    values = np.array([[0, 1, 2, 3, 1e30], [0, 0, 0, 0, 4], [5, 5, 5, 5, 5], [1, 2, 3, np.nan, 2]], np.float32).T
    x, recipe = Matrix(values, (0,) * 4), RealMLP().settings(KINDS["binary"])
    dense = encode(x, learn_scaling(x, recipe), recipe).dense
    scaled = np.array([[-1, -0.5, 0, 0.5, 1e9], [0, 0, 0, 0, 2], [0] * 5, [-2, 0, 2, 0, 0], [0, 0, 0, 2, 0]]).T
    np.testing.assert_allclose(dense, scaled / np.sqrt(1 + (scaled / 3) ** 2), atol=1e-6)


def test_the_seed_matters_and_the_thread_count_does_not():
    model = RealMLP(**SMALL)
    np.testing.assert_array_equal(predictions(model), predictions(model, threads=2))
    assert not np.allclose(predictions(model), predictions(model, seed=1))


@pytest.mark.parametrize(
    ("steps", "epochs", "most", "expected"), [(40, None, None, 4), (40, 6, 9, 6), (40, None, 2, 2), (1, None, None, 1)]
)
def test_steps_choose_the_epochs(steps, epochs, most, expected):
    model = RealMLP(layers=(8,), batch_size=60, steps=steps, epochs=epochs, max_epochs=most)
    assert model.fit(problem("binary"), None, Context(KINDS["binary"]))["epoch"] == expected


def test_a_refit_on_more_rows_stops_at_the_same_point_of_the_schedule():
    model, context = RealMLP(layers=(8,), batch_size=60, steps=100), Context(KINDS["binary"], rounds=40)
    fewer, more = (model.fit(problem("binary", rows), None, context) for rows in (300, 600))
    assert (fewer["epoch"], more["epoch"]) == (8, 4)
    assert model.kept_round(fewer) == model.kept_round(more) == 40


@pytest.mark.parametrize("columns", [[0], [2], [3], [4]], ids=["number", "one_hot", "embedded", "constant"])
@pytest.mark.parametrize("recipe", ["default", "s6e5"])
def test_one_column_of_any_sort_is_enough(columns, recipe):
    rows = problem("binary")
    rows = replace(rows, x=Matrix(rows.x.values[:, columns], (rows.x.levels[columns[0]],)))
    assert np.isfinite(predictions(RealMLP(recipe=recipe, **SMALL), train=rows, test=rows)).all()


def test_values_stay_within_the_training_range():
    train, test = problem("squared"), problem("squared", seed=1)
    test.x.values[:, 0] *= 1000
    train = replace(train, y=train.y.clip(40, 60))
    predicted = predictions(RealMLP(layers=(24,), epochs=20, batch_size=64), "squared", train, test)
    assert (predicted.min(), predicted.max()) == pytest.approx((40, 60))


def test_the_s6e5_recipe_learns():
    predicted = predictions(RealMLP(recipe="s6e5", networks=1, layers=(64, 32), steps=400, batch_size=64))
    assert loss(KINDS["binary"], problem("binary", seed=1).y, predicted) < 0.45
