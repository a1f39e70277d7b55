"""A Gaussian process that learns how much each column matters, for small tables."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from harness import Array, Context, Matrix, Model, Rows, State
from harness_plugins.models.scikit import one_thread

_MOST_LEVELS = 32
_CHUNK_ROWS = 4096
_RELEVANCE_SPREAD = 1.5
_OUTLIER_SIGMAS = 2.5
_TAIL = 0.005
_FEW_VALUES = 20
_NO_LIMITS = np.array([-np.inf, np.inf])


class GaussianProcess(Model):
    """A Matérn 3/2 kernel with one length scale a column, chosen by the marginal likelihood.

    Classes are learned as 0/1 values, and become chances through a softmax fitted on leave-one-out predictions.
    scikit-learn's regressor holds a gradient of rows x rows x columns, which rules it out at these sizes.
    """

    kinds = ("binary", "multiclass", "multilabel", "regression")

    steps: NonNegativeInt = 20
    """Optimiser steps for the length scales, the signal and the noise."""
    tuning_rows: PositiveInt = 1200
    """The kernel is tuned on a sample of at most this many rows."""
    max_rows: PositiveInt = 6000
    """Larger training sets are sampled down to this, since time grows with the cube of the rows."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> State:
        from scipy.optimize import minimize

        train = train.take(np.random.default_rng(context.seed).permutation(len(train.y))[: self.max_rows])
        classes = max(context.kind.outputs, 2) if context.kind.probabilistic else 0
        targets = (train.y == np.arange(classes)).astype(np.float64) if classes else train.y
        centre = targets.mean(axis=0)
        spread = float(np.std(targets - centre)) or 1.0
        y, noises = (targets - centre) / spread, train.weights.mean() / train.weights
        scaling = _learn_scaling(train.x)
        x, column = _scaled(train.x, scaling)

        few = slice(self.tuning_rows)
        start = np.array([0, -1, *np.full(len(scaling), -np.log(4 * len(scaling)))])
        with one_thread():
            point = minimize(
                penalised_loss,
                start,
                args=(x[few], column, y[few], noises[few]),
                jac=True,
                method="L-BFGS-B",
                bounds=[(-4, 5), (-7, 1), *[(-14, 3)] * len(scaling)],
                options={"maxiter": self.steps, "maxfun": self.steps + 5, "ftol": 1e-5},
            ).x
            stretch = np.exp(point[2:] / 2)[column]
            x, noises = x * stretch, noises * np.exp(point[1] - point[0])
            kernel = matern(x, x)[0]
            duals, precisions = _solve(kernel, noises, y)
            if not classes:
                # A row that the others predict very badly is given more noise, so that it does not bend its neighbours.
                surprise = duals[:, 0] ** 2 / precisions
                excess = np.maximum(surprise / (surprise.mean() or 1) / _OUTLIER_SIGMAS**2 - 1, 0)
                duals, _ = _solve(kernel, noises + excess / precisions, y)
            left_out = y - duals / precisions[:, None]
            slope, intercepts = _softmax_line(left_out, targets, train.weights) if classes else (spread, centre)
        return {"scaling": scaling, "stretch": stretch, "x": x, "duals": duals * slope, "intercepts": intercepts}

    def predict(self, fitted: State, x: Matrix, context: Context) -> Array:
        parts = []
        with one_thread():
            for first in range(0, len(x.values), _CHUNK_ROWS):
                rows = _scaled(x.take(slice(first, first + _CHUNK_ROWS)), fitted["scaling"])[0] * fitted["stretch"]
                parts.append(matern(rows, fitted["x"])[0] @ fitted["duals"] + fitted["intercepts"])
        values = np.concatenate(parts)
        if not context.kind.probabilistic:
            return values
        return context.kind.unlink(values if context.kind.outputs > 1 else values[:, 1:] - values[:, :1])


def matern(first: Array, second: Array) -> tuple[Array, Array]:
    """The kernel (1 + d) exp(-d), d being sqrt(3) times the distance, and the exp(-d) that its gradient needs."""
    distances = first @ (-6 * second.T)
    distances += 3 * np.square(first).sum(axis=1)[:, None]
    distances += 3 * np.square(second).sum(axis=1)
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    decay = np.exp(-distances)
    distances += 1
    return np.multiply(distances, decay, out=distances), decay


def marginal_loss(point: Array, x: Array, column: Array, y: Array, noises: Array) -> tuple[float, Array]:
    """Minus the log marginal likelihood, less its constant, and its gradient.

    `point` holds the logs of the signal's variance, the noise's, and each column's inverse squared length scale.
    """
    signal, noises, x = np.exp(point[0]), noises * np.exp(point[1]), x * np.exp(point[2:] / 2)[column]
    kernel, decay = matern(x, x)
    kernel *= signal
    inverse, log_determinant = _invert(kernel, noises)
    duals = inverse @ y
    by_cell = y.shape[1] * inverse - duals @ duals.T
    by_distance = np.multiply(decay, by_cell, out=decay)
    by_input = -1.5 * signal * (by_distance.sum(axis=1) @ np.square(x) - ((by_distance @ x) * x).sum(axis=0))
    gradient = [np.vdot(by_cell, kernel) / 2, np.diagonal(by_cell) @ noises / 2]
    loss = (np.vdot(duals, y) + y.shape[1] * log_determinant) / 2
    return float(loss), np.array([*gradient, *np.bincount(column, by_input, len(point) - 2)])


def penalised_loss(point: Array, x: Array, column: Array, y: Array, noises: Array) -> tuple[float, Array]:
    """The marginal loss with a pull of the length scales towards each other, against fitting them to noise."""
    loss, gradient = marginal_loss(point, x, column, y, noises)
    apart = (point[2:] - point[2:].mean()) / _RELEVANCE_SPREAD
    gradient[2:] += apart / _RELEVANCE_SPREAD
    return loss + float(apart @ apart) / 2, gradient


def _invert(kernel: Array, noises: Array) -> tuple[Array, float]:
    """The inverse and log determinant of the kernel plus the noises."""
    from scipy.linalg import cholesky, lapack

    noisy = kernel.copy()
    noisy[np.diag_indices(len(noisy))] += noises
    factor = cholesky(noisy.T, overwrite_a=True, check_finite=False)
    log_determinant = 2 * float(np.log(np.diagonal(factor)).sum())
    upper = lapack.dpotri(factor, overwrite_c=True)[0]
    inverse = upper + upper.T
    inverse[np.diag_indices(len(inverse))] /= 2
    return inverse, log_determinant


def _solve(kernel: Array, noises: Array, y: Array) -> tuple[Array, Array]:
    """Each training row's coefficients, and the precision of its leave-one-out prediction."""
    inverse, _ = _invert(kernel, noises)
    return inverse @ y, np.diagonal(inverse).copy()


def _softmax_line(values: Array, indicators: Array, weights: Array) -> tuple[float, Array]:
    """The one slope, and an intercept a class, that turn values into the likeliest logits."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss(point: Array) -> tuple[float, Array]:
        logs = log_softmax(point[0] * values + point[1:], axis=1)
        errors = (np.exp(logs) - indicators) * weights[:, None]
        gradient = np.array([np.vdot(errors, values), *errors.sum(axis=0)])
        return float(0.05 * point @ point - weights @ (logs * indicators).sum(axis=1)), gradient + 0.1 * point

    # A negative slope would read each row's own label back out of the others' mean.
    bounds = [(0, None), *[(None, None)] * values.shape[1]]
    point = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(point[0]), point[1:]


def _learn_scaling(x: Matrix) -> list[dict[str, State]]:
    scaling: list[dict[str, State]] = []
    for values, levels in zip(x.values.T.astype(np.float64), x.levels, strict=True):
        known = values[~np.isnan(values)]
        if levels:
            rows = np.bincount(np.nan_to_num(values + 1).astype(np.intp))
            commonest = np.argsort(-rows, kind="stable")[:_MOST_LEVELS]
            scaling.append({"levels": commonest[rows[commonest] > 1]})
        else:
            middle = float(np.median(known)) if len(known) else 0.0
            spread = float(np.abs(known - middle).sum()) / max(len(known), 1) or 1.0
            # Like a tree, it should not follow a trend out to values that hardly any row has.
            limits = np.quantile(known, [_TAIL, 1 - _TAIL]) if len(np.unique(known)) > _FEW_VALUES else _NO_LIMITS
            scaling.append({"middle": middle, "spread": spread, "limits": limits, "has_gaps": len(known) < len(values)})
    return scaling


def _scaled(x: Matrix, scaling: list[dict[str, State]]) -> tuple[Array, Array]:
    """Numbers with their tails drawn in, flags for their gaps, and one-hot levels; and the column that each is from."""
    inputs = []
    for values, each in zip(x.values.T.astype(np.float64), scaling, strict=True):
        if "levels" in each:
            inputs.append(np.nan_to_num(values + 1)[:, None] == each["levels"])
        else:
            number = np.nan_to_num(np.arcsinh((values.clip(*each["limits"]) - each["middle"]) / each["spread"]))
            inputs.append(np.column_stack([number, np.isnan(values)] if each["has_gaps"] else [number]))
    return np.hstack(inputs, dtype=np.float64), np.repeat(np.arange(len(inputs)), [each.shape[1] for each in inputs])
