"""The report's settings, and how its costly parts are kept, so that each is paid for once."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from harness.contracts.plugin import Array, State, Typed
from harness.errors import explain
from harness.fingerprint import trace
from harness.store.keys import digest
from harness.store.store import Store


class ReportSettings(Typed):
    enabled: bool = True
    rows: int = Field(20_000, ge=100)
    resamples: int = Field(200, ge=20, le=100_000)
    adversary: Any = None
    explained_members: int = Field(6, ge=0)
    explained_rows: int = Field(1000, ge=20)


@dataclass(frozen=True, eq=False)
class Workings:
    """`deadline` is on `time.monotonic`. `late` names the parts that it ruled out, and `failed` those that raised."""

    store: Store
    settings: ReportSettings
    deadline: float = math.inf
    late: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def part(self, title: str, seconds: float, inputs: Any, compute: Callable[..., State], *arguments: Any) -> State:
        """`compute(*arguments)`, kept under `inputs` and its own code. None if it fails or `seconds` are not left."""
        key = digest(inputs, trace((compute.__module__, compute.__name__)))
        if time.monotonic() + seconds > self.deadline and self.store.meta("reports", key) is None:
            self.late.append(title)
            return None
        try:
            return self.store.fetch("reports", key, lambda: compute(*arguments))
        except Exception as error:  # The parts run plugins' code, and no chart is worth a lost submission.
            self.failed[title] = explain(error)
            return None


def sampled(rows: Array, most: int) -> Array:
    """At most `most` of these rows, the same ones every time, in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
