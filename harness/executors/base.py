"""What the scheduler needs from a place that runs fits."""

from concurrent.futures import Future
from typing import Protocol

from threadpoolctl import threadpool_limits

from harness.errors import HarnessError, explain
from harness.fitting.fit import Fit, fit_fold
from harness.fitting.job import Fetch, Job, Table


class Executor(Protocol):
    slots: int
    """How many fits run at once."""

    def submit(self, job: Job, waiting: int) -> "Future[Fit]":
        """Start a fit in a free slot. `waiting` counts the fits not yet started, this one included."""

    def close(self) -> None:
        """Stop at once, abandoning the fits in flight."""


def run_job(job: Job, table: Table, fetch: Fetch, threads: int) -> Fit:
    """A fit within its share of the threads. Its errors become text, which any process can receive."""
    try:
        with threadpool_limits(threads):
            return fit_fold(job, table, fetch, threads)
    except Exception as error:
        raise HarnessError(explain(error)) from error
