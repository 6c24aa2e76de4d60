"""Where trials run: in this process, in a process each, or on a user's executor.

Worker processes import this file, so it keeps clear of NumPy and SciPy.
"""

import copy
import inspect
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from kriglet.errors import InputError, KrigletError
from kriglet.study.amounts import whole
from kriglet.study.warden import end_family

Objective = Callable[..., Any]
NUMBERS = ("trial", "worker")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
# How soon a worker notices that nobody awaits its result.
WATCH_SECONDS = 1.0


class Halt(KrigletError):
    """No trial can run. This ends the run, and is not held against the trial that met it."""


@dataclass(frozen=True)
class Job:
    """One call of the objective. It is a single object so that Dask does not look inside it."""

    objective: Objective
    keywords: Mapping[str, Any]

    def __call__(self, token: str = "") -> Any:
        return self.objective(**self.keywords)


Submit = Callable[[int, Job], Future[Any]]


def wanted_numbers(objective: Objective, names: Collection[str]) -> list[str]:
    """Which of `trial` and `worker` the objective asks for, by having a parameter so named."""
    if not callable(objective):
        raise InputError(f"The objective must be a function, not {objective!r}.")
    try:
        declared = inspect.signature(objective).parameters
    except ValueError:  # compiled functions need not have a signature
        return []
    taken = {*names, *(objective.keywords if isinstance(objective, partial) else ())}
    return [name for name in NUMBERS if name in declared and name not in taken]


def count_workers(workers: Any, executor: Any) -> int:
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    if workers is not None:
        return whole(workers, "workers")
    # An executor does not tell its size, but the standard library's keep it under this name.
    return 1 if executor is None else getattr(executor, "_max_workers", os.cpu_count() or 1)


@contextmanager
def hire(count: int, executor: Executor | None) -> Iterator[Submit]:
    """Yield `submit(worker, job)`. Processes started here end with the block."""
    if executor is not None:
        yield lambda worker, job: _submit_to(executor, job)
    elif count == 1:
        yield lambda worker, job: _run_here(job)
    else:
        processes = _Processes(count)
        try:
            yield processes.submit
        finally:
            processes.close()


def _run_here(job: Job) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
    return future


def _run_there(job: Job) -> Any:
    try:
        return job()
    except Exception as error:
        try:
            copy.copy(error)
        except Exception:
            # One that cannot be rebuilt from its arguments would arrive as a broken pool.
            raise RuntimeError(f"{type(error).__name__}: {error}") from error
        raise


def _submit_to(executor: Executor, job: Job) -> Future[Any]:
    try:
        # Without a token, Dask would give replicates one shared result.
        return executor.submit(job, uuid.uuid4().hex)
    except Exception as error:
        raise Halt(f"The executor takes no more trials: {error}") from error


class _Processes:
    """A loky executor of one process for each worker, since a crash breaks a whole executor."""

    def __init__(self, count: int) -> None:
        import loky

        share = str(max(1, loky.cpu_count() // count))
        self._env = {name: os.environ.get(name, share) for name in THREAD_VARIABLES}
        self._pools: dict[int, loky.ProcessPoolExecutor] = {}

    def submit(self, worker: int, job: Job) -> Future[Any]:
        import loky

        if worker in self._pools:
            try:
                return self._pools[worker].submit(_run_there, job)
            except BrokenExecutor:
                self._pools[worker].shutdown(kill_workers=True)
        self._pools[worker] = loky.ProcessPoolExecutor(
            1, initializer=_serve, initargs=(os.getpid(),), env=self._env
        )
        return self._pools[worker].submit(_run_there, job)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(kill_workers=True)


def _serve(coordinator: int) -> None:
    # Ctrl-C is the coordinator's to act on. SIG_IGN would be inherited by the objective's children.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_follow, args=(coordinator,), daemon=True).start()


def _follow(coordinator: int) -> None:
    """End this worker when its coordinator has gone, as nobody is left to take the result."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    end_family(os.getpid())
