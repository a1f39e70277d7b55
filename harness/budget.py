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
    first_waited: dict[Job, float] = field(default_factory=dict)

    def begin(self, job: Job) -> None:
        self.began[job] = time.monotonic()

    def record(self, job: Job, seconds: float) -> None:
        self.seconds[job.member].append(seconds)

    def of(self, member: str) -> float | None:
        return fmean(self.seconds[member]) if self.seconds.get(member) else None

    def is_worth_waiting(self, job: Job, running: Iterable[Job], seconds_left: float) -> bool:
        """Whether a running fit is about to end. A job waits at most a small share of what it usually takes."""
        usual, now = self.of(job.member), time.monotonic()
        if usual is None or seconds_left < 2 * usual:
            return False
        patience = _WAIT_SHARE * usual
        ends = [self.began[each] + seconds for each in running if (seconds := self.of(each.member))]
        is_near = any(abs(end - now) < patience for end in ends)
        return is_near and now < self.first_waited.setdefault(job, now) + 2 * patience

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
