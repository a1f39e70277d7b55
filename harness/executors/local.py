"""Fits on this machine, within one thread budget."""

import math
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, process_executor

from harness.code import sources
from harness.code.parcel import Parcel
from harness.errors import HarnessError
from harness.executors.base import failed, parcel_of, run_job
from harness.executors.scratch import Scratch
from harness.fitting.fit import Fit
from harness.fitting.job import Job, Table
from harness.store.store import Store

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_LARGE_CELLS = 100_000_000

# On macOS, torch and LightGBM each bring an OpenMP of their own, and a process that loads both crashes.
ONE_FAMILY_A_PROCESS = sys.platform == "darwin"


class InProcess:
    """One fit at a time in the caller's process, where a debugger can reach it."""

    slots = 1

    def __init__(self, table: Table, store: Store, threads: int) -> None:
        self._run = partial(run_job, table=table, fetch=store.fetch_for_fold, threads=threads)

    def submit(self, job: Job, waiting: int) -> "Future[Fit]":
        future: Future[Fit] = Future()
        try:
            future.set_result(self._run(job))
        except HarnessError as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        pass


class Processes:
    """Each slot is a pool of one process, so that a killed worker takes only its own fit with it."""

    def __init__(self, table: Table, store: Store, threads: int, slots: int) -> None:
        self.slots = slots
        self._scratch, self._store, self._threads = Scratch(table), store, threads
        self._workers = [_Worker(max(1, threads // slots), self._scratch.folder) for _ in range(slots)]

    def submit(self, job: Job, waiting: int) -> "Future[Fit]":
        idle = [worker for worker in self._workers if not worker.busy]
        spare = self._threads - sum(worker.busy for worker in self._workers)
        threads = max(1, spare // min(len(idle), waiting))
        try:
            parcel = parcel_of(job)
        except HarnessError as error:
            return failed(error)
        # A worker that last ran this family has its library loaded.
        family = type(job.training.model), *parcel.needs.libraries
        worker = next((each for each in idle if each.family == family), idle[0])
        if worker.family != family and (ONE_FAMILY_A_PROCESS or _is_large(job)):
            worker.stop()
        worker.family = family
        return worker.start(parcel, self._scratch.share(job.table_keys()), self._store, threads)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._scratch.close()


class _Worker:
    def __init__(self, threads: int, scratch: Path) -> None:
        self._environment, self._scratch = dict.fromkeys(_THREAD_VARIABLES, str(threads)), scratch
        self._pool: Any = None
        self._future: Future[Fit] | None = None
        self._threads = 0
        self.family: tuple[Any, ...] = ()

    @property
    def busy(self) -> int:
        """The threads in use."""
        return 0 if self._future is None or self._future.done() else self._threads

    def start(self, parcel: Parcel, table: Table, store: Store, threads: int) -> "Future[Fit]":
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                1, env=self._environment, initializer=_follow, initargs=(os.getpid(), self._scratch)
            )
        try:
            future: Future[Fit] = self._pool.submit(_run_sent, parcel, sources.pinned(), table, store, threads)
        except process_executor.TerminatedWorkerError:
            self.stop()
            return self.start(parcel, table, store, threads)
        self._future, self._threads = future, threads
        return future

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _is_large(job: Job) -> bool:
    """Such a fit needs the memory that another family's library has held on to more than the second of a restart."""
    return (len(job.split.train) + len(job.split.test)) * len(job.training.features.columns) > _LARGE_CELLS


def _follow(parent: int, scratch: Path) -> None:
    """Leave Ctrl-C to the parent, and never outlive it, even when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Importing the next family's library looks like a leak to loky, which would restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_sent(parcel: Parcel, pinned: dict[str, bytes], table: Table, store: Store, threads: int) -> Fit:
    if problem := parcel.needs.unmet(trust_code=sources.adopt(pinned)):
        raise HarnessError(
            f"Its worker {problem}: that was changed after this process began. Run again, or restart the kernel."
        )
    with parcel.opened() as job:
        return run_job(job, table, store.fetch_for_fold, threads)
