"""Kills runs at seeded random moments, and checks that each resumes to undisturbed results.

python -m heart_assets_tests.platform.kills [FIRST_SEED [LAST_SEED]]
"""

import contextlib
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from heart_assets.home import Home
from heart_assets_tests.platform.support import (
    PREDICTIONS,
    cohort_frame,
    heart,
    query,
    session_processes,
    start_heart,
    stored_files,
    wait_for,
    write_study,
)

METHODS = ("kill -9", "kill -9 of the group", "Ctrl-C", "a dead worker")


def results(home):
    return query(home, PREDICTIONS), query(home, "from metrics order by all")


class Trial:
    """Every run starts from published results and new data."""

    def __init__(self, published_home, folder):
        self.start, self.home = folder / "start", folder / "home"
        shutil.copytree(published_home, self.start, symlinks=True)
        write_study(self.start, frame=cohort_frame(seed=1))
        self.old = results(self.start)
        self.reset()
        began = time.monotonic()
        heart(self.home, "run", "small")
        self.seconds, self.new = time.monotonic() - began, results(self.home)

    def reset(self):
        shutil.rmtree(self.home, ignore_errors=True)
        shutil.copytree(self.start, self.home, symlinks=True)

    def kill_and_resume(self, seed, method):
        self.reset()
        run = start_heart(self.home, "run", "small")
        time.sleep(moment := random.Random(seed).uniform(0.05, 1) * self.seconds)
        if run.poll() is None:
            _disturb(run, method)
        errors = run.communicate(timeout=180)[1]
        if method == "a dead worker":
            assert "Traceback" not in errors, errors
        wait_for(lambda: not session_processes(run), 30)

        assert results(self.home) in (self.old, self.new)
        assert Home(self.home).report("small").read_text().rstrip().endswith("</html>")
        finished = stored_files(self.home)
        heart(self.home, "run", "small")
        assert results(self.home) == self.new
        assert finished.items() <= stored_files(self.home).items()
        return f"{method} at {moment:.1f} s (exit {run.returncode}): resumed"


def _disturb(run, method):
    if method == "kill -9":
        run.kill()
    elif method == "a dead worker":
        wait_for(lambda: run.poll() is not None or _kill_a_worker(run))
    else:
        os.killpg(run.pid, signal.SIGINT if method == "Ctrl-C" else signal.SIGKILL)


def _kill_a_worker(run):
    for process in session_processes(run):
        with contextlib.suppress(psutil.Error):
            if "LokyProcess" in " ".join(process.cmdline()):
                process.kill()
                return True
    return False


def main(first=0, last=49):
    with tempfile.TemporaryDirectory() as folder:
        published = Path(folder) / "published"
        write_study(published)
        heart(published, "run", "small")
        trial = Trial(published, Path(folder))
        for seed in range(first, last + 1):
            print(seed, trial.kill_and_resume(seed, METHODS[seed % len(METHODS)]), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
