"""Hill climbing: from the best member, move the blend towards or away from one member at a time."""

import numpy as np
from pydantic import Field, PositiveInt

from harness import Array
from harness_plugins.blenders.averaging import Loss, WeightedAverage

_COARSEST = 1 / 8
_LEAST_RELATIVE_GAIN = 1e-7


class HillClimb(WeightedAverage):
    """Sweeps over the members with ever finer steps, down to `step`, at most `sweeps` times for each size.

    A step that helps is doubled until it stops helping. A member that does not help costs one loss a sweep.
    """

    step: float = Field(default=1 / 128, ge=1e-6, le=_COARSEST)
    sweeps: PositiveInt = 3

    def search(self, members: Array, loss: Loss) -> Array:
        alone = np.array([loss(member) for member in members])
        order = np.argsort(alone, kind="stable")
        climb = _Climb(members, loss, order[0], alone[order[0]])
        coarser = round(np.log(_COARSEST / self.step) / np.log(4))
        for step in np.geomspace(self.step, _COARSEST, coarser + 1)[::-1].tolist():
            for _ in range(self.sweeps):
                moved = [climb.move(member, step) or climb.move(member, -step) for member in order]
                if not any(moved):
                    break
        return np.asarray(climb.weights / climb.weights.sum())


class _Climb:
    """The blend so far."""

    def __init__(self, members: Array, loss: Loss, first: int, first_loss: float) -> None:
        self.members, self.loss = members, loss
        self.weights = (np.arange(len(members)) == first).astype(np.float64)
        self.blend, self.least = members[first], first_loss

    def move(self, member: int, step: float) -> bool:
        """Mix in a share of `member`, or take some out if `step` is negative. Says whether that helped."""
        own = float(self.weights[member])
        if own > 1 - 1e-9 or (step < 0 and own == 0):
            return False
        limit = 1.0 if step > 0 else -own / (1 - own)
        start, towards = self.blend, self.members[member] - self.blend
        taken = 0.0
        while taken != limit:
            share = min(step, limit, key=abs)
            trial = share * towards
            trial += start
            loss = self.loss(trial)
            if not loss < self.least - _LEAST_RELATIVE_GAIN * abs(self.least):
                break
            self.blend, self.least, taken, step = trial, loss, share, 2 * step
        self.weights *= 1 - taken
        self.weights[member] = 0 if taken == limit < 0 else self.weights[member] + taken
        return taken != 0
