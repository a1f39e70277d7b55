"""Every weight vector on a grid."""

from collections.abc import Iterator
from math import comb, isclose

import numpy as np
from pydantic import Field, PositiveInt, field_validator

from harness import Array, HarnessError
from harness_plugins.blenders.averaging import Loss, WeightedAverage


class Grid(WeightedAverage):
    """Tries all weights that are multiples of `step`. A grid of more than `max_size` vectors is refused."""

    step: float = Field(default=0.05, gt=0, le=1)
    max_size: PositiveInt = 60_000

    @field_validator("step")
    @classmethod
    def _divides_one(cls, step: float) -> float:
        if not isclose(round(1 / step) * step, 1):
            raise ValueError("must divide 1, as 0.05, 0.1 and 0.25 do")
        return step

    def check(self, members: int) -> None:
        if (size := comb(round(1 / self.step) + members - 1, members - 1)) > self.max_size:
            raise HarnessError(
                f"A grid over {members} members in steps of {self.step} has {size:,} weight vectors, and the limit is "
                f"{self.max_size:,}. Use the hill_climb blender, a larger step or fewer members, or raise max_size."
            )

    def search(self, members: Array, loss: Loss) -> Array:
        self.check(len(members))
        units = round(1 / self.step)
        points = _points(members, units, 1 / units, 0, np.zeros_like(members[0]), ())
        _, picks = min((np.nan_to_num(loss(blend), nan=np.inf), picks) for blend, picks in points)
        weights = np.zeros(len(members))
        for member, count in picks:
            weights[member] = count / units
        return weights


Picks = tuple[tuple[int, int], ...]


def _points(
    members: Array, left: int, unit: float, first: int, blend: Array, picks: Picks
) -> Iterator[tuple[Array, Picks]]:
    """Each way to give `left` more units to members from `first` on. Points share their partial sums."""
    for member in range(first, len(members)):
        yield blend + left * unit * members[member], (*picks, (member, left))
        for count in range(1, left if member < len(members) - 1 else 0):
            partial = blend + count * unit * members[member]
            yield from _points(members, left - count, unit, member + 1, partial, (*picks, (member, count)))
