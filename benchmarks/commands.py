"""The `heart` command as a user calls it: seconds, and memory over all its processes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

HEART = str(Path(sys.executable).with_name("heart"))


def run(home, *arguments):
    """The seconds that it took, and the peak of its processes' summed resident memory in GB."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(
            [HEART, *map(str, arguments)],
            env=os.environ | {"HEART_HOME": str(home)},
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        errors.seek(0)
        if process.wait():
            raise RuntimeError(errors.read())
    return time.perf_counter() - start, peak / 1e9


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
