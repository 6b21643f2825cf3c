"""What the steps of one run share: a private database, the fold store and the workers."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

import duckdb
from threadpoolctl import threadpool_limits

from heart_assets.home import Home
from heart_assets.warehouse.bundled import BundledData
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.warehouse.sql_files import load_project
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import ClusterWorkers, LocalWorkers, Workers, default_jobs


class Session:
    """Workers start when they are first needed, and end with the session."""

    def __init__(
        self,
        home: Home,
        run_id: str,
        connection: duckdb.DuckDBPyConnection,
        progress: Progress,
        jobs: int | None = None,
        scheduler: str | None = None,
        started: LocalWorkers | None = None,
    ) -> None:
        self.home, self.run_id, self.connection = home, run_id, connection
        self.fitter = Fitter(FoldStore(home.store), lambda: self.workers, progress)
        self._jobs, self._scheduler, self._started = jobs, scheduler, started
        self._cleanup = ExitStack()

    @cached_property
    def bundled(self) -> BundledData:
        return BundledData(self.connection, load_project())

    @cached_property
    def local_workers(self) -> Workers:
        workers = self._started or LocalWorkers(self._jobs or default_jobs(), self.home.scratch)
        self._cleanup.callback(workers.close)
        return workers

    @cached_property
    def workers(self) -> Workers:
        if not self._scheduler:
            return self.local_workers
        workers = ClusterWorkers(self._scheduler)
        self._cleanup.callback(workers.close)
        return workers

    @contextmanager
    def lasting(self) -> Iterator[None]:
        # Libraries force collections, statsmodels in each Holm correction. Those need not walk
        # through all that has been imported.
        gc.freeze()
        self._cleanup.callback(gc.unfreeze)
        # Beside busy workers, BLAS threads spend far longer waiting for each other than working.
        with self._cleanup, threadpool_limits(1):
            yield
