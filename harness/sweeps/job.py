"""One job of a sweep, in whichever process the launcher gave it."""

import itertools
import math
import os
import socket
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from joblib import cpu_count
from omegaconf import DictConfig
from threadpoolctl import threadpool_limits

from harness.code.local import begin_run
from harness.commands import dispatch
from harness.composing import to_settings
from harness.errors import HarnessError, explain
from harness.result import Result
from harness.settings import Settings
from harness.sweeps.board import Board, Record


@dataclass(frozen=True)
class Sweep:
    """`fixed` are the overrides that every job has, and `size` the number of jobs if it is known."""

    board: Board
    fixed: frozenset[str]
    size: int | None
    parent: int

    def run_job(self, config: DictConfig, hydra: Any) -> None:
        """A failure is posted and never raised, so that the other jobs go on."""
        swept = [each for each in hydra.overrides.task if each not in self.fixed]
        record = Record(int(hydra.job.num), " ".join(swept) or "no swept value")
        self.board.post(record)
        try:
            record = _with_outcome(record, self._run(config, hydra))
        except Exception as error:
            if not isinstance(error, HarnessError):
                traceback.print_exc()
            record = replace(record, error=explain(error))
        self.board.post(replace(record, ended=True))

    def _run(self, config: DictConfig, hydra: Any) -> Any:
        changes: dict[str, Any] = {"output": {"job": int(hydra.job.num)}}
        if os.getpid() == self.parent or hydra.launcher._target_.endswith("SlurmLauncher"):
            # The job has its machine to itself. In the parent, every job runs the code that the sweep began with.
            return dispatch(to_settings(config).amended(changes), {})
        begin_run()
        settings = to_settings(config)
        if "n_jobs" in hydra.launcher:
            changes["quiet"] = True  # joblib's jobs share one terminal.
        if settings.executor.name != "local":
            return dispatch(settings.amended(changes), {})
        seats, threads = self._shares(settings, hydra.launcher.get("n_jobs", -1))
        with _seat(self.board.folder, seats), threadpool_limits(threads):
            return dispatch(settings.amended(changes | {"executor": {"threads": threads}}), {})

    def _shares(self, settings: Settings, launcher_limit: int) -> tuple[int, int]:
        """How many jobs may run at once on this machine, and the threads of each."""
        threads = settings.executor.threads or cpu_count()
        seats = min(threads, self.size or threads, launcher_limit if launcher_limit > 0 else threads)
        return seats, threads // seats


@contextmanager
def _seat(folder: Path, seats: int) -> Iterator[None]:
    """Wait for one of this machine's seats. The system frees that of a job that dies."""
    for number in itertools.cycle(range(seats)):
        lock = FileLock(folder / f"{socket.gethostname()}-{number}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
        time.sleep(0.1)
    try:
        yield
    finally:
        lock.release()


def _with_outcome(record: Record, result: Any) -> Record:
    if not isinstance(result, Result):
        return record
    summary = result.summary
    task = next(iter(summary["tasks"]), None) or next(iter(summary["members"].values()))["task"]
    return replace(
        record,
        metric=summary["metric"],
        score=result.score if math.isfinite(result.score) else None,
        greater_is_better=result.study.problems[task].task.metric.greater_is_better,
        fits_run=summary["fits_run"],
        fits_cached=summary["fits_cached"],
        folder=str(result.folder),
    )
