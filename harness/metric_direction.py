"""A user's score that should rise, but does not say so, would have every search seek the worst."""

import numpy as np

from harness import registry
from harness.code.origins import origin_of
from harness.contracts.metric import Metric, Truth
from harness.contracts.plugin import Array
from harness.errors import HarnessError

_TRIAL_ROWS = 2000


def check_direction(truth: Truth, where: str) -> None:
    """Packaged metrics have `harness.testing.check_metric` for this."""
    random, metric = np.random.default_rng(0), truth.task.metric
    if metric.greater_is_better or origin_of(type(metric).__module__) == "installed":
        return
    truth = truth.take(random.permutation(len(truth.y))[:_TRIAL_ROWS])
    right = _right_predictions(truth)
    score = Metric.search_loss(metric, truth)  # The score itself, not a subclass's stand-in for it.
    try:
        good, *shuffled = map(score, (right.copy(), *(random.permutation(right) for _ in range(3))))
    except Exception:  # The sample may lack a rare class, which says nothing against the metric.
        return
    if all(good > each and not np.isclose(good, each) for each in shuffled):
        raise HarnessError(
            f"{where}.metric: {registry.name_of(metric)} scores right predictions higher than shuffled ones "
            f"({good:.4g} against {shuffled[0]:.4g}). Give its class `greater_is_better = True`."
        )


def _right_predictions(truth: Truth) -> Array:
    kind = truth.task.kind
    if kind.probabilistic:
        return kind.tidy(0.01 + 0.98 * kind.indicators(truth.y))
    if kind.name == "survival":
        return np.column_stack([np.log1p(truth.y[:, 0]), np.ones(len(truth.y))])
    return np.broadcast_to(truth.y, (len(truth.y), kind.outputs))
