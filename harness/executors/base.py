"""What the scheduler needs from a place that runs fits."""

import os
from concurrent.futures import Future
from dataclasses import replace
from typing import Protocol

from threadpoolctl import threadpool_limits

from harness.code.parcel import Parcel, pack
from harness.errors import HarnessError, explain
from harness.fitting.fit import Fit, fit_fold
from harness.fitting.job import Fetch, Job, Table

# Below this much work for each, threads mostly wait for one another.
_ROWS_A_THREAD = 20_000
_CELLS_A_THREAD = 1_000_000

# OpenMP's threads spin while they wait. On cores that other work needs too, a fit of seconds then takes minutes.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")


class Executor(Protocol):
    slots: int
    """How many fits run at once."""

    def submit(self, job: Job, waiting: int) -> "Future[Fit]":
        """Start a fit in a free slot. `waiting` counts the fits not yet started, this one included."""

    def close(self) -> None:
        """Stop at once, abandoning the fits in flight."""


def parcel_of(job: Job) -> Parcel:
    """Static blocks stay behind: their columns are in the table, so a worker needs none of their code."""
    plugins = [each for own in job.trainings() for each in (own.model, *(step.block for step in own.features.fitted))]
    return pack(_without_static(job), plugins)


def _without_static(job: Job) -> Job:
    training = replace(job.training, features=replace(job.training.features, static=()))
    nested = {key: tuple(map(_without_static, jobs)) for key, jobs in job.nested.items()}
    return replace(job, training=training, nested=nested)


def failed(error: HarnessError) -> "Future[Fit]":
    future: Future[Fit] = Future()
    future.set_exception(error)
    return future


def useful_threads(job: Job) -> int:
    rows = len(job.split.train)
    return 1 + max(rows // _ROWS_A_THREAD, rows * len(job.training.features.columns) // _CELLS_A_THREAD)


def run_job(job: Job, table: Table, fetch: Fetch, threads: int) -> Fit:
    """A fit within its share of the threads. Its errors become text, which any process can receive."""
    threads = min(threads, useful_threads(job))
    try:
        with threadpool_limits(threads):
            return fit_fold(job, table, fetch, threads)
    except Exception as error:
        raise HarnessError(explain(error)) from error
