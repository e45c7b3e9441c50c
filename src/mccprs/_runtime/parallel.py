"""Run independent jobs over the cores, with progress, and remember what they return."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from mccprs._runtime.cache import is_versioned, remember, source_version
from mccprs.errors import InputError

Result = TypeVar("Result")


def worker_count() -> int:
    given = os.environ.get("MCCPRS_JOBS") or str(min(joblib.cpu_count(), 8))
    if not given.isdecimal() or int(given) < 1:
        raise InputError(f"MCCPRS_JOBS must be a whole number from 1 up, not {given!r}.")
    return int(given)


@cache
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


def _on_one_thread(function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    # Threads change the order of sums, and with it the last digits of a result.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return function(*arguments)


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError(
            "--scheduler needs Dask. Install mccprs with its extra [cluster]."
        ) from None
    try:
        client = Client(address, timeout=10)
        client.wait_for_workers(1, timeout=60)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask cluster is ready at {address}: {error}") from None
    with client:
        if set(client.run(source_version).values()) != {source_version()}:
            raise InputError(
                f"The workers at {address} have another version of mccprs than this one."
            )
        with joblib.parallel_config(backend="dask", n_jobs=-1):
            yield


def run_jobs(
    function: Callable[..., Result],
    jobs: Iterable[tuple[Any, ...]],
    label: str,
    key: Any = None,
    simulated: bool = False,
    count: int | None = None,
) -> list[Result]:
    """`[function(*job) for job in jobs]`, the same whatever the number of workers.

    `key` stands in for the jobs in the cache, where the caller has something smaller that determines
    them. Only `simulated` jobs, which hold no participant's data, go to the Dask scheduler in
    MCCPRS_SCHEDULER. Given a `key` and their `count`, jobs are made only as they are needed.
    """
    listed: Any = list(jobs) if count is None else jobs
    total = len(listed) if count is None else count
    if not is_versioned([function, listed if count is None else key]):
        # A worker, like the cache, may hold a user's code as it was before an edit.
        return [_on_one_thread(function, job) for job in tqdm(listed, label, leave=False, delay=1)]

    def compute() -> list[Result]:
        address = os.environ.get("MCCPRS_SCHEDULER") if simulated else None
        workers = max(1, min(worker_count(), total))
        with (
            _cluster(address)
            if address
            else joblib.parallel_config(n_jobs=workers, max_nbytes=None)
        ):
            results = joblib.Parallel(return_as="generator")(
                joblib.delayed(_on_one_thread)(function, job) for job in listed
            )
            return list(tqdm(results, label, total, leave=False, delay=1, mininterval=1))

    return remember(
        [function.__module__, function.__qualname__, listed if key is None else key], compute
    )
