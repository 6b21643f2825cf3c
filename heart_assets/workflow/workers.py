"""Where tasks run: single-threaded local processes, or a Dask cluster."""

import copy
import gc
import os
import pickle
import queue
import shutil
import signal
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

import psutil
from joblib.externals import loky

from heart_assets.errors import FitError, HeartError

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
BYTES_PER_WORKER = 2**30
COMPILED_BYTES = 2**26


def default_jobs() -> int:
    return max(1, min(loky.cpu_count(), psutil.virtual_memory().total // BYTES_PER_WORKER - 1))


def worker_settings(config: Mapping[str, Any]) -> tuple[int | None, str | None]:
    """The number of workers and the scheduler's address, from a run or the environment."""
    jobs = str(config.get("jobs", os.environ.get("HEART_JOBS", "")))
    if jobs and not (jobs.isdecimal() and int(jobs) > 0):
        raise HeartError(f"HEART_JOBS, or `jobs`, must be a whole number above 0, not {jobs!r}.")
    return int(jobs) if jobs else None, config.get("scheduler") or os.environ.get("HEART_SCHEDULER")


class Workers:
    executor: Executor
    size: int
    lost_worker: tuple[type[Exception], ...]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(function, *arguments)

    def share(self, key: str, value: Any) -> Any:
        """An argument that reaches a task as `value`, which is sent to each worker only once."""
        return value

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except self.lost_worker:
            raise FitError(
                "A worker died, perhaps for want of memory. Finished folds are stored: "
                "run again to resume, with fewer --jobs if memory is short."
            ) from None

    def close(self) -> None:
        raise NotImplementedError


class LocalWorkers(Workers):
    lost_worker = (BrokenExecutor,)

    def __init__(self, jobs: int, scratch: Path | None = None) -> None:
        """Shared rows and compiled networks lie in a private folder of `scratch`, until `close`."""
        # Made when first needed: workers may start before their run has the home's lock.
        self.size, self._folder = jobs, Path(scratch or gettempdir(), f"workers-{uuid4()}")
        compiled = {
            "JAX_COMPILATION_CACHE_DIR": str(self._folder / "compiled"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
            "JAX_COMPILATION_CACHE_MAX_SIZE": str(COMPILED_BYTES),  # a limit also makes it lock
        }
        # loky would start this with the first worker, which lifts the mask that `submit` sets.
        resource_tracker.ensure_running()
        self.executor = self._pool = loky.ProcessPoolExecutor(
            jobs, env=ONE_THREAD | compiled, initializer=_prepare_worker, initargs=(os.getpid(),)
        )

    def warm_up(self) -> None:
        """Lets the workers load their libraries while this process loads its own."""
        for _ in range(self.size):
            self.submit(_import_libraries)

    def share(self, key: str, value: Any) -> Any:
        self._folder.mkdir(0o700, exist_ok=True)
        if not (file := self._folder / key).exists():
            file.write_bytes(pickle.dumps(value, protocol=5))
        return _InFile(file)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # Workers start here and inherit the mask. Ctrl-C reaches the whole process group,
        # and it is for this process to end them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(function, *arguments)
        except BrokenExecutor as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        # loky drops the tasks that wait but keeps their numbers, and then fails to look them up.
        with suppress(queue.Empty):
            while True:
                self._pool._work_ids.get_nowait()
        self._pool.shutdown(kill_workers=True)
        shutil.rmtree(self._folder, ignore_errors=True)


@dataclass(frozen=True)
class _InFile:
    """Unpickles as the value in the file."""

    file: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return _read, (self.file,)


@lru_cache(maxsize=4)
def _read(file: Path) -> Any:
    return pickle.loads(file.read_bytes())


class ClusterWorkers(Workers):
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise HeartError("A cluster needs the extra: pip install '.[dask]'") from None
        try:
            # A client that fails on a malformed address hangs as the program exits.
            distributed.comm.get_address_host_port(address)
            self._client = distributed.Client(address, timeout=15, set_as_default=False)
            self._client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError, TypeError) as error:
            raise HeartError(f"No Dask scheduler with workers at {address}: {error}") from None
        self.lost_worker = (distributed.KilledWorker,)
        self.executor = self._client.get_executor(pure=False)
        self._shared: dict[str, Any] = {}

    def share(self, key: str, value: Any) -> Any:
        # A task's result, unlike scattered data, is made again if its worker dies.
        if key not in self._shared:
            self._shared[key] = self._client.submit(copy.copy, value, pure=False)
        return self._shared[key]

    @property
    def size(self) -> int:  # type: ignore[override]
        return max(1, sum(self._client.nthreads().values()))

    def close(self) -> None:
        self._client.close()


def _prepare_worker(parent: int) -> None:
    # loky would take the import of a model library for a leak, and restart the worker.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _import_libraries() -> None:
    gc.disable()
    for module in ("workflow.tasks", "workflow.outputs", "reporting.figures.canvas"):
        import_module(f"heart_assets.{module}")
    import_module("sklearn.linear_model")
    gc.freeze()
    gc.enable()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
