"""What the workers share, and the order of the queue."""

import os
import signal
import threading
from concurrent.futures import Future
from contextlib import closing

import numpy as np

from heart_assets.science.schemes.base import Fold
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.model_tasks import ModelTasks, sample_digest
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import LocalWorkers, Workers
from heart_assets_tests.fitting.examples import make_sample, plan_of


def test_a_worker_reads_shared_rows_once_from_a_private_folder_that_is_removed(tmp_path):
    with closing(LocalWorkers(1, tmp_path)) as workers:
        assert workers.submit(sum, workers.share("rows", [1, 2])).result() == 3
        [folder] = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        (folder / "rows").write_bytes(b"not read again")
        assert workers.submit(sum, workers.share("rows", [1, 2])).result() == 3
        assert workers.submit(sum, workers.share("others", [4])).result() == 4
    assert not list(tmp_path.iterdir())


def test_workers_close_quietly_while_tasks_wait(tmp_path, monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    for _ in range(3):
        with closing(LocalWorkers(1, tmp_path)) as workers:
            workers.submit(int).result()
            waiting = [workers.submit(int) for _ in range(200)]
        assert all(future.done() for future in waiting)
    assert not crashes


def test_a_worker_outlives_a_ctrl_c_that_comes_as_it_starts(tmp_path):
    with closing(LocalWorkers(1, tmp_path)) as workers:
        future = workers.submit(int, "7")
        [worker] = workers.executor._processes
        os.kill(worker, signal.SIGINT)
        assert workers.result(future) == 7


class Recording(Workers):
    size, lost_worker = 2, ()

    def __init__(self):
        self.learners = []

    def submit(self, function, kind, code, plan, *arguments):
        self.learners.append(plan.learner)
        future = Future()
        future.set_result(function(kind, code, plan, *arguments))
        return future


def test_each_learner_starts_once_before_any_goes_on(tmp_path):
    sample, store, workers = make_sample(120), FoldStore(tmp_path), Recording()
    folds = [Fold(0, at, np.arange(at, 100), np.arange(100, 120)) for at in range(3)]
    stages = {}
    for name in ("logistic_regression", "elastic_net"):
        model = ModelTasks(plan_of(name, tuning="sized"), sample, sample_digest(sample), store)
        stages[name] = [model.fold(fold, 0) for fold in folds]
    fitter = Fitter(store, lambda: workers, Progress())
    fitter.queue(stages)
    for name, wanted in stages.items():
        fitter.run(name, wanted)
    assert workers.learners[:2] == list(stages)
    assert len(workers.learners) == 12
    assert [fitter.progress.fraction(name) for name in stages] == [1, 1]
