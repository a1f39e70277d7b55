"""Running a plan's missing fits in order: each once across processes, and within the time budget."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from filelock import BaseFileLock, Timeout

from harness.budget import Pace, seconds_to_fit
from harness.console import Tick
from harness.errors import HarnessError, explain
from harness.executors.base import Executor, useful_threads
from harness.executors.choose import open_executor
from harness.finished import Finished, finish, keep_rows, load_members, stored_fit
from harness.fitting.fit import Fit, refit_rounds
from harness.fitting.job import Job
from harness.fitting.stacking import linked_column
from harness.members import Member, stacked_key
from harness.plan import Plan, is_stored, remember
from harness.study import Study

_POLL_SECONDS = 0.1


@dataclass
class Outcome:
    """Members that are not in `finished` are in `failures`, with the cause, or ran out of time."""

    finished: dict[str, Finished] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    out_of_time: list[str] = field(default_factory=list)
    fits_run: int = 0
    fits_cached: int = 0
    first_error: BaseException | None = None

    def raise_failures(self, remedy: str = "") -> None:
        if self.failures:
            causes = "\n".join(f"Member {name} failed: {cause}" for name, cause in self.failures.items())
            raise HarnessError(f"{causes}\nEvery finished fit is kept. {remedy}".rstrip()) from self.first_error


def carry_out(study: Study, plan: Plan, executor: Executor | None = None) -> Outcome:
    """Fit what is missing and gather every member. Pass an `executor` to keep its workers over several plans."""
    missing = [job for jobs in plan.missing.values() for job in jobs]
    for problem in {member.problem.key: member.problem for member in plan.members.values()}.values():
        keep_rows(study.store, problem)
    schedule = _Schedule(study, plan, missing)
    if missing:
        study.store.require_writable()
        with ExitStack() as stack:
            executor = executor or stack.enter_context(closing(open_executor(study, missing)))
            schedule.run(executor, stack.enter_context(study.console.progress(len(missing))))
    outcome = schedule.outcome
    outcome.finished = {name: outcome.finished[name] for name in plan.members if name in outcome.finished}
    return outcome


class _Schedule:
    def __init__(self, study: Study, plan: Plan, missing: list[Job]) -> None:
        self._study, self._plan = study, plan
        self._waiting = list(missing)
        self._running: dict[Future[Fit], tuple[Job, BaseFileLock]] = {}
        self._unfinished = {name: set(jobs) for name, jobs in plan.missing.items()}
        self._pace = Pace()
        self.outcome = Outcome(fits_cached=sum(map(len, plan.wanted.values())) - len(missing))
        self._gather()

    def run(self, executor: Executor, tick: Tick) -> None:
        with self._releasing_locks():
            while (self._waiting or self._running) and self._seconds_left() > 0:
                self._start_jobs(executor, tick)
                self._gather()
                if not self._running:
                    time.sleep(_POLL_SECONDS if self._waiting else 0)
                for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    self._collect(future, executor.slots, tick)
        self._gather()
        settled = {*self.outcome.finished, *self.outcome.failures}
        self.outcome.out_of_time = [name for name in self._plan.members if name not in settled]

    @contextmanager
    def _releasing_locks(self) -> Iterator[None]:
        try:
            yield
        finally:
            for _, lock in self._running.values():
                lock.release()

    def _seconds_left(self) -> float:
        """The budget binds only once every task has a member to submit."""
        usable = [self._plan.members[name] for name in self.outcome.finished if self._plan.members[name].settings.blend]
        tasks = {member.problem.task.name for member in self._plan.members.values()}
        if tasks - {member.problem.task.name for member in usable}:
            return math.inf
        return seconds_to_fit(self._study, len(usable))

    def _start_jobs(self, executor: Executor, tick: Tick) -> None:
        for job in list(self._waiting):
            if len(self._running) >= executor.slots:
                return
            member = self._plan.members[job.member]
            if job not in self._waiting or not self._is_ready(job, member):
                continue
            if not self._has_time_for(member, executor.slots):
                self._abandon(member.name)
                continue
            if self._gains_by_waiting(job, executor.slots):
                return
            lock = self._study.store.lock(job.key)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue  # Another process is fitting it; it will be in the store, or free again.
            if is_stored(self._study.store, job):
                lock.release()
                self._waiting.remove(job)
                self._unfinished[job.member].discard(job)
                self.outcome.fits_cached += 1
                tick(f"{_label(job)} was fitted meanwhile", None)
                continue
            try:
                self._running[executor.submit(self._pinned(job, member), len(self._waiting))] = job, lock
            except BaseException:
                lock.release()
                raise
            self._waiting.remove(job)
            self._pace.begin(job)

    def _is_ready(self, job: Job, member: Member) -> bool:
        folds_done = job.fold is not None or all(each.fold is None for each in self._unfinished[member.name])
        return folds_done and all(each.name in self.outcome.finished for each in member.upstream)

    def _has_time_for(self, member: Member, slots: int) -> bool:
        """A member that cannot finish would only take time from later, cheaper ones."""
        seconds = self._pace.of(member.name)
        if seconds is None or self._study.settings.time_budget is None:
            return True
        return (
            seconds * math.ceil(sum(job.member == member.name for job in self._waiting) / slots) <= self._seconds_left()
        )

    def _gains_by_waiting(self, job: Job, slots: int) -> bool:
        """A fit keeps the threads that it starts with, so the last ones wait for those that are about to be free."""
        is_last = self._study.settings.executor.name == "local" and 2 * len(self._waiting) <= slots
        if not is_last or useful_threads(job) <= max(1, (slots - len(self._running)) // len(self._waiting)):
            return False
        return self._pace.is_worth_waiting(job, (each for each, _ in self._running.values()), self._seconds_left())

    def _pinned(self, job: Job, member: Member) -> Job:
        if job.fold is not None:
            return job
        rounds = [stored_fit(self._study.store, each)["rounds"] for each in member.jobs if each.seed == job.seed]
        return replace(job, rounds=refit_rounds(rounds, member.folds.forward))

    def _collect(self, future: "Future[Fit]", slots: int, tick: Tick) -> None:
        job, lock = self._running.pop(future)
        try:
            if (error := future.exception()) is not None:
                self._fail(job.member, error)
                return
            fit, store = future.result(), self._study.store
            store.put("fits", job.key, fit.value)
            if job.keep_model:
                store.put("models", job.key, fit.model)
        finally:
            lock.release()
        if self._pace.of(job.member) is None:
            remember(self._study, self._plan.members[job.member])
        self._pace.record(job, fit.value["seconds"])
        self._unfinished[job.member].discard(job)
        self.outcome.fits_run += 1
        left = self._pace.left([*self._waiting, *(each for each, _ in self._running.values())], slots)
        tick(f"{_label(job)} took {fit.value['seconds']:.1f} s", max(min(left, self._seconds_left()), 0))

    def _fail(self, name: str, error: BaseException) -> None:
        self.outcome.first_error = self.outcome.first_error or error
        if name not in self.outcome.failures:
            killed = isinstance(error, BrokenExecutor)
            cause = "its worker was killed, perhaps for lack of memory." if killed else explain(error)
            self.outcome.failures[name] = cause
            self._study.console.say(f"Member {name} failed; the others go on.")
        self._abandon(name)

    def _abandon(self, name: str) -> None:
        self._waiting = [job for job in self._waiting if job.member != name]
        for member in self._plan.members.values():
            if any(each.name == name for each in member.upstream):
                self._abandon(member.name)

    def _gather(self) -> None:
        """Finish the members whose fits are all in, and offer their predictions to those that build on them."""
        ready = [
            member
            for name, member in self._plan.members.items()
            if not (name in self.outcome.finished or self._unfinished[name])
        ]
        for member, stored in zip(ready, load_members(self._study.store, [each.id for each in ready]), strict=True):
            finished = finish(self._study, member, self._plan.wanted[member.name], stored)
            self.outcome.finished[member.name] = finished
            if any(member in other.upstream for other in self._plan.members.values()):
                problem = member.problem
                parts = (problem.train, finished.oof), (problem.test, finished.test)
                linked = linked_column(problem.task.kind, len(self._study.data.frame), *parts)
                self._study.catalog.put(stacked_key(member), linked)


def _label(job: Job) -> str:
    return f"{job.member} {'refit' if job.fold is None else f'fold {job.fold}'} seed {job.seed}"
