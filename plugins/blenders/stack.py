"""A linear second level: logistic regression on logits, or ridge regression."""

import numpy as np
from pydantic import NonNegativeFloat

from harness import Array, Blender, State, Task, Truth
from harness_plugins.blenders.averaging import average
from harness_plugins.blenders.likelihood import error_scale, likelihood, link, unlink
from harness_plugins.metrics.weighted import row_weights


class Stack(Blender):
    """One weight a member and one intercept an output, fitted by the task's training loss.

    `l2` pulls the weights towards the plain mean, against a loss summed over rows. Weights are never negative:
    other folds' predictions come from models that saw the scored fold's labels, and a negative weight reads them back.
    """

    l2: NonNegativeFloat = 10.0

    def prepare(self, predictions: Array, task: Task) -> Array:
        # Logits lose nothing in single precision, but a regression target far from zero would.
        prepared = np.empty(predictions.shape, np.float32 if task.kind.probabilistic else np.float64)
        for member, predicted in enumerate(predictions):
            prepared[member] = link(task.kind, predicted)
        return prepared

    def fit(self, prepared: Array, truth: Truth) -> State:
        from scipy.optimize import minimize

        members, rows, outputs = prepared.shape
        even = np.full(members, 1 / members)
        centres, plain = prepared.mean(axis=1, dtype=np.float64), average(prepared, even)
        centre = plain.mean(axis=0)
        scale = error_scale(truth.task.kind, truth.y, plain)
        loss = likelihood(truth.task.kind, truth.y, scale)
        shares = (row_weights(truth) / row_weights(truth).sum())[:, None]

        def intercepts(point: Array) -> Array:
            """Measured from the members' means, which keeps them independent of the weights."""
            return np.asarray(centre + point[members:] * scale - point[:members] @ centres)

        def objective(point: Array) -> tuple[float, Array]:
            losses, slopes = loss(average(prepared, point[:members]) + intercepts(point))
            slopes *= shares
            by_output, drift = slopes.sum(axis=0), point[:members] - even
            by_member = np.array([np.einsum("ro,ro", member, slopes) for member in prepared]) - centres @ by_output
            value = (losses * shares).sum() + self.l2 / rows * (drift @ drift) / 2
            return value, np.concatenate([by_member + self.l2 / rows * drift, by_output * scale])

        point = minimize(
            objective,
            np.concatenate([even, np.zeros(outputs)]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, None)] * members + [(None, None)] * outputs,
            options={"maxiter": 100, "maxcor": 30, "ftol": 1e-9, "gtol": 1e-6},
        ).x
        return {"weights": point[:members], "intercepts": intercepts(point)}

    def apply(self, prepared: Array, state: State, task: Task) -> Array:
        return unlink(task.kind, average(prepared, state["weights"]) + state["intercepts"])

    def weights(self, state: State) -> Array:
        return np.asarray(state["weights"])
