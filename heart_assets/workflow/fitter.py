"""One queue for all of a run's fits, so that no worker waits for a model to end."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from heart_assets.errors import FitError
from heart_assets.warehouse.fold_store import Arrays, FoldStore
from heart_assets.workflow import tasks
from heart_assets.workflow.model_tasks import Task
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import Workers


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

    def outstanding(self, wanted: Iterable[Task]) -> list[Task]:
        """Those of the tasks, and of the searches before them, that have yet to run."""
        found = {each.key: each for task in wanted for each in (*task.after, task)}
        return [task for task in found.values() if not self.store.has(task.key)]

    def queue(self, stages: Mapping[str, Iterable[Task]]) -> None:
        """Adds what is not stored, and tells the time ahead."""
        seconds = {}
        for stage, wanted in stages.items():
            new = [task for task in self.outstanding(wanted) if task.key not in self._stages]
            # The longest go first, so that no worker is left alone with one at the end.
            for task in sorted(new, key=lambda task: -task.seconds):
                self._waiting[task.key], self._stages[task.key] = task, stage
            seconds[stage] = sum(task.seconds for task in new)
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

    def _submit(self) -> None:
        """Few tasks are in flight at once, since each holds a copy of its rows."""
        if not self._waiting:
            return
        workers = self.workers()
        ready = (
            task
            for task in self._waiting.values()
            if all(self.store.has_seen(search.key) for search in task.after)
        )
        for task in list(islice(ready, max(0, 2 * workers.size - len(self._running)))):
            del self._waiting[task.key]
            future = workers.submit(tasks.with_code, task.kind, task.code, *task.arguments())
            self._running[future] = task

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
