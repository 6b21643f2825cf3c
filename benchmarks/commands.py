"""The `heart` command as a user calls it: seconds, and memory over all its processes."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

HEART = str(Path(sys.executable).with_name("heart"))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of its processes' summed resident memory
    lines: list[tuple[float, str]]  # of standard error, each with its time

    @property
    def estimate(self):
        return next(
            re.search("about (.*)[.]", line)[1] for _, line in self.lines if "should" in line
        )

    @property
    def fitting_seconds(self):
        """From the first estimate until the stages that it covers have ended."""
        starts = [at for at, line in self.lines if "should take" in line]
        ends = [at for at, line in self.lines if "100%" in line and at < [*starts, 1e99][1]]
        return ends[-1] - starts[0]


def run(home, *arguments, tree=None):
    """With `tree`, the code of that checkout."""
    start, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen(
        [HEART, *map(str, arguments)],
        env=os.environ | {"HEART_HOME": str(home)} | ({"PYTHONPATH": str(tree)} if tree else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    with process, ThreadPoolExecutor(1) as reader:
        lines = reader.submit(lambda: [(time.perf_counter(), line) for line in process.stderr])
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
    if process.wait():
        raise RuntimeError("".join(line for _, line in lines.result()))
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return Run(time.perf_counter() - start, cpu, peak / 1e9, lines.result())


def quick(home, turns=9):
    """Median seconds of each quick command and of importing DuckDB, taken in turn."""
    commands = {
        "import duckdb": [sys.executable, "-c", "import duckdb"],
        "heart --help": [HEART, "--help"],
        "heart sql": [HEART, "sql", "from metrics where metric = 'roc_auc'"],
        "heart status": [HEART, "status"],
        "heart run": [HEART, "run"],
    }
    seconds = {name: [] for name in commands}
    for _ in range(turns):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(
                command, env=os.environ | {"HEART_HOME": str(home)}, capture_output=True, check=True
            )
            seconds[name].append(time.perf_counter() - start)
    return {name: median(values) for name, values in seconds.items()}
