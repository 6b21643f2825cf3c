"""How far the fitting has come, and how long the rest should take."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

# Measured work counts against the priors as if this much had gone exactly to plan.
PRIOR_WEIGHT_SECONDS = 10.0


@dataclass
class Stage:
    """Work in expected seconds of one core."""

    total: float = 0.0
    done: float = 0.0
    elapsed: float = 0.0


class Progress:
    """Keeps the accounts. A subclass shows them."""

    def __init__(self) -> None:
        self.stages: dict[str, Stage] = defaultdict(Stage)
        self.workers = 1
        self._last_result = time.monotonic()

    def expect(self, stages: dict[str, float], workers: int) -> None:
        self.stages = defaultdict(Stage, {name: Stage(total) for name, total in stages.items()})
        self.workers = workers
        self._last_result = time.monotonic()
        if any(stages.values()):
            self.say(f"Fitting should take about {duration(self.seconds_left())}.")

    def advance(self, name: str, seconds: float) -> None:
        now = time.monotonic()
        stage = self.stages[name]
        stage.done += seconds
        stage.elapsed += now - self._last_result
        self._last_result = now
        self.show(name)

    def seconds_left(self) -> float:
        stages = self.stages.values()
        pace = (sum(stage.elapsed for stage in stages) + PRIOR_WEIGHT_SECONDS) / (
            sum(stage.done for stage in stages) / self.workers + PRIOR_WEIGHT_SECONDS
        )
        return pace * sum(max(0.0, stage.total - stage.done) for stage in stages) / self.workers

    def fraction(self, name: str) -> float:
        stage = self.stages[name]
        return min(1.0, round(stage.done / stage.total, 6)) if stage.total else 1.0

    def describe(self, name: str) -> str:
        return f"{name}: {self.fraction(name):.0%}, about {duration(self.seconds_left())} left"

    def say(self, message: str) -> None:
        pass

    def show(self, name: str) -> None:
        pass


class ProgressLines(Progress):
    """For logs: a line when a stage ends, and now and then within a long one."""

    INTERVAL_SECONDS = 30

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write
        self._last_line = time.monotonic()

    def say(self, message: str) -> None:
        self._last_line = time.monotonic()
        self._write(message)

    def show(self, name: str) -> None:
        if self.fraction(name) == 1 or time.monotonic() - self._last_line > self.INTERVAL_SECONDS:
            self.say(self.describe(name))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
