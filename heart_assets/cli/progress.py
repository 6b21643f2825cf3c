"""Progress on standard error: bars in a terminal, plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from heart_assets.workflow.progress import Progress, ProgressLines, duration

ALL = "all"


class ProgressBars(Progress):
    def __init__(self, display: bars.Progress) -> None:
        super().__init__()
        self._display = display
        self._bars: dict[str, bars.TaskID] = {}

    def expect(self, stages: dict[str, float], workers: int) -> None:
        super().expect(stages, workers)
        for name, seconds in stages.items():
            note = "" if seconds else "stored"
            self._bars[name] = self._display.add_task(
                name, total=1, completed=int(not seconds), note=note
            )
        self._overall = self._display.add_task(ALL, total=sum(stages.values()), note="")

    def say(self, message: str) -> None:
        self._display.console.print(message, markup=False, highlight=False)

    def show(self, name: str) -> None:
        self._display.update(self._bars[name], completed=self.fraction(name))
        left = self.seconds_left()
        self._display.update(
            self._overall,
            completed=sum(stage.done for stage in self.stages.values()),
            note=f"about {duration(left)} left" if left > 0.01 else "now the statistics and report",
        )


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield ProgressLines(lambda line: print(line, file=sys.stderr, flush=True))
        return
    with bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[note]}"),
        console=Console(stderr=True),
        refresh_per_second=2,
    ) as display:
        yield ProgressBars(display)
