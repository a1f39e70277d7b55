"""The side of `Cluster` that runs on a Dask worker."""

import pickle
import tempfile
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness.code.local import begin_run
from harness.code.parcel import Needs, Parcel
from harness.errors import HarnessError
from harness.executors.base import run_job
from harness.fitting.fit import Fit
from harness.store.store import Store

# A run that was killed never says that it is over.
_IDLE_SECONDS = 3600


@dataclass(frozen=True)
class Request:
    """`keys` name all the columns that the fit needs, and `columns` are those not sent before."""

    session: str
    parcel: Parcel
    keys: set[str]
    columns: dict[str, Any]
    threads: int | None


@dataclass(frozen=True)
class Answer:
    """Without a `fit` or a `problem`, the worker lacks columns: `held` names those that it has."""

    worker: str
    held: set[str]
    fit: Fit | None = None
    problem: str | None = None


@dataclass
class _Session:
    """What a worker keeps for one run: its columns, and in `scratch` the fitted blocks that members share."""

    columns: dict[str, Any] = field(default_factory=dict)
    scratch: "tempfile.TemporaryDirectory[str]" = field(default_factory=tempfile.TemporaryDirectory)
    used: float = field(default_factory=time.monotonic)


_sessions: dict[str, _Session] = {}
# Thread limits and imports belong to the whole process, so it runs one fit at a time, whoever asks.
_turn = threading.Lock()


def unmet(session: str, needs: Needs) -> str | None:
    """Runs on the worker's event loop, so it cannot wait for another run's fit: `fit` will check in that case."""
    if not _turn.acquire(blocking=False):
        return None
    try:
        _session(session)
        return needs.unmet()
    finally:
        _turn.release()


def fit(message: bytes) -> Answer:
    from distributed import get_worker

    worker = get_worker()
    request: Request = pickle.loads(message)
    with _turn:
        session = _session(request.session)
        session.columns |= request.columns
        answer = partial(Answer, worker.address, set(session.columns))
        if problem := request.parcel.needs.unmet():
            return answer(problem=problem)
        if request.keys - session.columns.keys():
            return answer()
        fetch = Store(Path(session.scratch.name)).fetch_for_fold
        try:
            with request.parcel.opened() as job:
                return answer(run_job(job, session.columns, fetch, request.threads or worker.state.nthreads))
        except HarnessError as error:
            # Its cause may be of a class that only this worker can rebuild.
            raise HarnessError(str(error)) from None


def forget(session: str) -> None:
    if (kept := _sessions.pop(session, None)) is not None:
        kept.scratch.cleanup()


def _session(name: str) -> _Session:
    for other, kept in list(_sessions.items()):
        if other != name and time.monotonic() - kept.used > _IDLE_SECONDS:
            forget(other)
    if name not in _sessions:
        begin_run()
        _sessions[name] = _Session()
    _sessions[name].used = time.monotonic()
    return _sessions[name]
