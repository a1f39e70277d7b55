"""The executor that the settings ask for."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.executors.base import Executor
from harness.fitting.job import Job
from harness.study import Study


def open_executor(study: Study, jobs: Sequence[Job]) -> Executor:
    from joblib import cpu_count

    from harness.executors.local import ONE_FAMILY_A_PROCESS, InProcess, Processes

    settings = study.settings.executor
    if settings.name == "dask":
        from harness.executors.cluster import Cluster

        return Cluster(study.catalog, settings, jobs)
    if settings.address:
        raise HarnessError("executor.address is for a Dask cluster. Add executor=dask, or leave it out.")
    threads = settings.threads or cpu_count()
    # Fits that share one GPU only queue for it, and may not fit in its memory.
    on_gpu = any(job.training.device == "cuda" for job in jobs)
    slots = min(settings.workers or (1 if on_gpu else threads), threads, len(jobs))
    # A fit that crashes its process must not take a sweep with it.
    apart = ONE_FAMILY_A_PROCESS or study.settings.output.job is not None
    # Only a fit in another process can be stopped when time is up.
    if slots == 1 and study.settings.time_budget is None and (settings.workers == 1 or not apart):
        return InProcess(study.catalog, study.store, threads)
    return Processes(study.catalog, study.store, threads, slots)
