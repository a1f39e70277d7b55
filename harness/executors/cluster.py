"""Fits on a Dask cluster. No disk is shared: columns travel with the fits, and only this process writes the store."""

import operator
import pickle
import threading
import time
import uuid
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from typing import Any

from harness.code.parcel import Parcel
from harness.errors import HarnessError, explain
from harness.executors import remote
from harness.executors.base import failed, parcel_of
from harness.fitting.fit import Fit
from harness.fitting.job import Job, Table
from harness.settings import ExecutorSettings

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60
_MOST_AT_ONCE = 1024
_SAME_EVERYWHERE = "Install the same packages here, on the scheduler and on every worker, and restart them."


class Cluster:
    """One fit at a time on each worker, with all of that worker's threads."""

    def __init__(self, table: Table, settings: ExecutorSettings, jobs: Sequence[Job]) -> None:
        self._table, self._settings, self._session = table, settings, uuid.uuid4().hex
        self._sent: dict[str, set[str]] = defaultdict(set)
        self._busy: Counter[str] = Counter()
        self._turn = threading.Lock()
        self._waiters = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._client = _connect(settings.address)
        self.slots = 1
        try:
            self._check(jobs)
        except BaseException:
            self.close()
            raise

    def submit(self, job: Job, waiting: int) -> "Future[Fit]":
        try:
            parcel = parcel_of(job)
        except HarnessError as error:
            return failed(error)
        columns = {key: self._table[key] for key in sorted(job.table_keys())}  # A block's columns together.
        return self._waiters.submit(self._fit, parcel, columns)

    def close(self) -> None:
        with suppress(Exception):
            self._client.run(remote.forget, self._session, on_error="ignore")
        self._client.close()
        self._waiters.shutdown(wait=False, cancel_futures=True)

    def _check(self, jobs: Sequence[Job]) -> None:
        """Refuse, before any fit, a cluster whose results would not be the ones that their keys describe."""
        one_of_each = {job.training: job for job in jobs}.values()
        needs = reduce(operator.or_, (parcel_of(job).needs for job in one_of_each))
        self._workers()
        try:
            self._client.run_on_scheduler(remote.forget, self._session)
            problems = self._client.run(remote.unmet, self._session, needs)
        except Exception as error:
            raise HarnessError(f"The cluster cannot run harness ({explain(error)}). {_SAME_EVERYWHERE}") from error
        for address, problem in sorted(problems.items()):
            if problem:
                raise HarnessError(f"The Dask worker {address} {problem}. {_SAME_EVERYWHERE}")

    def _workers(self) -> dict[str, int]:
        """Each worker's threads. Workers may join and leave during a run."""
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (workers := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise HarnessError(
                    f"The cluster at {self._settings.address} has had no workers for {_SECONDS_WITHOUT_WORKERS} s."
                )
            time.sleep(0.2)
        self.slots = min(len(workers), self._settings.workers or _MOST_AT_ONCE)
        return dict(workers)

    def _fit(self, parcel: Parcel, columns: dict[str, Any]) -> Fit:
        workers = self._workers()
        with self._turn:
            address = min(workers, key=self._busy.__getitem__)
            self._busy[address] += 1
        try:
            while True:
                answer = self._ask(address, parcel, columns)
                if answer.problem:
                    raise HarnessError(f"The Dask worker {answer.worker} {answer.problem}. {_SAME_EVERYWHERE}")
                with self._turn:
                    # Dask moves a task when its worker dies, perhaps to one that still lacks some columns.
                    self._busy[address] -= 1
                    address = answer.worker
                    self._busy[address] += 1
                    self._sent[address] = set(answer.held)
                if answer.fit is not None:
                    return answer.fit
        finally:
            with self._turn:
                self._busy[address] -= 1

    def _ask(self, address: str, parcel: Parcel, columns: dict[str, Any]) -> remote.Answer:
        from distributed import KilledWorker

        with self._turn:
            new = {key: column for key, column in columns.items() if key not in self._sent[address]}
            self._sent[address] |= new.keys()
        # As bytes, which Dask passes on without looking inside.
        request = pickle.dumps(remote.Request(self._session, parcel, set(columns), new, self._settings.threads))
        task = self._client.submit(remote.fit, request, workers=[address], allow_other_workers=True, pure=False)
        while True:
            try:
                answer: remote.Answer = task.result(timeout=2)
                return answer
            except TimeoutError:
                self._workers()
            except KilledWorker:
                raise HarnessError("it killed every worker that tried it, perhaps for lack of memory.") from None
            except CancelledError:
                raise HarnessError(f"the scheduler at {self._settings.address} was lost.") from None


def _connect(address: str | None) -> Any:
    if not address:
        raise HarnessError("executor=dask needs executor.address, such as tcp://127.0.0.1:8786.")
    try:
        from distributed import Client
    except ImportError:
        raise HarnessError("executor=dask needs the extra: pip install 'kaggle-harness[dask]'.") from None
    # Columns go within tasks on purpose: scattered data is lost with its worker.
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"No Dask scheduler answers at {address}: {error}. Check executor.address.") from None
