"""One queue for all of a run's fits, so that no worker waits for a model to end."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from heart_assets.errors import FitError
from heart_assets.science.tuning.cost import start_seconds
from heart_assets.warehouse.fold_store import Arrays, FoldStore
from heart_assets.workflow import tasks
from heart_assets.workflow.model_tasks import Task
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import Workers

# Work handed to each worker ahead of need, which keeps it busy while the run records an asset.
SECONDS_AHEAD = 2.0


class Fitter:
    def __init__(
        self, store: FoldStore, workers: Callable[[], Workers], progress: Progress
    ) -> None:
        self.store, self.workers, self.progress = store, workers, progress
        self.ran: set[str] = set()
        self._stages: dict[str, str] = {}  # of every task that was queued, by its key
        self._waiting: dict[str, Task] = {}
        self._running: dict[Future[Arrays], Task] = {}
        self._errors: dict[str, FitError] = {}
        self._started: set[str] = set()  # learners

    def outstanding(self, wanted: Iterable[Task]) -> list[Task]:
        """Those of the tasks, and of the searches before them, that have yet to run."""
        found = {each.key: each for task in wanted for each in (*task.after, task)}
        return [task for task in found.values() if not self.store.has(task.key)]

    def queue(self, stages: Mapping[str, Iterable[Task]]) -> None:
        """Adds what is not stored, and tells the time ahead."""
        seconds, firsts = {}, {}
        for stage, wanted in stages.items():
            new = [task for task in self.outstanding(wanted) if task.key not in self._stages]
            # The longest go first, so that no worker is left alone with one at the end.
            for task in sorted(new, key=lambda task: -task.seconds):
                if task.plan.learner not in self._started and self._is_ready(task):
                    self._started.add(task.plan.learner)
                    start = start_seconds(task.plan) * min(len(new), self.workers().size)
                    task = firsts[task.key] = replace(task, seconds=task.seconds + start)
                self._waiting[task.key], self._stages[task.key] = task, stage
            seconds[stage] = sum(self._waiting[task.key].seconds for task in new)
        # With one task of each learner first, what one worker compiles is ready for the others.
        self._waiting = firsts | self._waiting
        if any(seconds.values()):
            self.progress.expect(seconds, self.workers().size)

    def finish(self, stage: str, wanted: Collection[Task]) -> dict[str, FitError]:
        """Works the queue until these tasks have ended. Returns the errors of those that failed."""
        self.queue({stage: wanted})
        pending = {task.key for task in self.outstanding(wanted)}
        while pending := pending - self.ran - self._errors.keys():
            self._submit()
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                self._collect(future)
        self._submit()
        return {task.key: self._errors[task.key] for task in wanted if task.key in self._errors}

    def run(self, stage: str, wanted: Collection[Task]) -> None:
        for error in self.finish(stage, wanted).values():
            raise error

    def _is_ready(self, task: Task) -> bool:
        return all(self.store.has_seen(search.key) for search in task.after)

    def _submit(self) -> None:
        if not self._waiting:
            return
        workers = self.workers()
        size, ahead = workers.size, sum(task.seconds for task in self._running.values())
        for task in filter(self._is_ready, list(self._waiting.values())):
            if len(self._running) >= 2 * size and ahead >= SECONDS_AHEAD * size:
                return
            del self._waiting[task.key]
            given = task.plan, workers.share(*task.rows), *task.arguments()
            self._running[workers.submit(tasks.with_code, task.kind, task.code, *given)] = task
            ahead += task.seconds

    def _collect(self, future: Future[Arrays]) -> None:
        task = self._running.pop(future)
        try:
            self.store.put(task.key, self.workers().result(future))
        except FitError as error:
            self._errors[task.key] = error
            for key, later in list(self._waiting.items()):
                if any(search.key == task.key for search in later.after):
                    self._errors[self._waiting.pop(key).key] = error
        else:
            self.ran.add(task.key)
            self.progress.advance(self._stages[task.key], task.seconds)
