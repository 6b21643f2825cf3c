"""Where tasks run: single-threaded local processes, or a Dask cluster. They write nothing."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any

import psutil
from joblib.externals import loky

from heart_assets.errors import FitError, HeartError

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
BYTES_PER_WORKER = 2**30


def default_jobs() -> int:
    return max(1, min(loky.cpu_count(), psutil.virtual_memory().total // BYTES_PER_WORKER - 1))


class Workers:
    executor: Executor
    size: int
    lost_worker: tuple[type[Exception], ...]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(function, *arguments)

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

    def __init__(self, jobs: int) -> None:
        self.size = jobs
        self.executor = self._pool = loky.ProcessPoolExecutor(
            jobs, env=ONE_THREAD, initializer=_prepare_worker, initargs=(os.getpid(),)
        )

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return super().submit(function, *arguments)
        except BrokenExecutor as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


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

    @property
    def size(self) -> int:  # type: ignore[override]
        return max(1, sum(self._client.nthreads().values()))

    def close(self) -> None:
        self._client.close()


def _prepare_worker(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and the parent ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky would take the import of a model library for a leak, and restart the worker.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
