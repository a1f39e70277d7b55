"""How long fits take, and whether there is time for them."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

from harness.fitting.job import Job
from harness.study import Study

_WAIT_SHARE = 0.2


@dataclass
class Pace:
    """The seconds that each member's fits have taken."""

    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    began: dict[Job, float] = field(default_factory=dict)

    def begin(self, job: Job) -> None:
        self.began[job] = time.monotonic()

    def record(self, job: Job, seconds: float) -> None:
        self.seconds[job.member].append(seconds)

    def of(self, member: str) -> float | None:
        return fmean(self.seconds[member]) if self.seconds.get(member) else None

    def is_about_to_end(self, running: Job, waiting: Job) -> bool:
        """Whether a fit is as near its usual end, early or late, as a small share of what another will take."""
        usual, next_one = self.of(running.member), self.of(waiting.member)
        if usual is None or next_one is None:
            return False
        return abs(self.began[running] + usual - time.monotonic()) < _WAIT_SHARE * next_one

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
