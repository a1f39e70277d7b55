"""How long fits take, and whether there is time for them."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

from harness.fitting.job import Job
from harness.study import Study


@dataclass
class Pace:
    """The seconds that each member's fits have taken."""

    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def record(self, job: Job, seconds: float) -> None:
        self.seconds[job.member].append(seconds)

    def of(self, member: str) -> float | None:
        return fmean(self.seconds[member]) if self.seconds.get(member) else None

    def left(self, jobs: Iterable[Job], slots: int) -> float:
        """A member not yet timed is taken to be like the others."""
        usual = fmean(fmean(each) for each in self.seconds.values()) if self.seconds else 0.0
        return sum(self.of(job.member) or usual for job in jobs) / slots


def seconds_to_fit(study: Study, members: int) -> float:
    """What is left of `time_budget`, after keeping time to blend this many members, report and submit."""
    if study.settings.time_budget is None:
        return float("inf")
    cells = sum(len(each.train) * each.task.kind.outputs for each in study.problems.values())
    reserve = 1.5 + cells * members * 5e-6
    return study.started + study.settings.time_budget - reserve - time.monotonic()
