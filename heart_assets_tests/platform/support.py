"""Small studies, and the ways in which a user runs and reads them."""

import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil

from heart_assets.home import Home
from heart_assets.warehouse.querying import read_warehouse

HEART = [sys.executable, "-m", "heart_assets"]
SMALL_STUDY = """\
[data]
files = ["{name}.csv"]
outcome = "event"

[validation]
folds = 3
repeats = 1
inner_folds = 2

[models]
names = ["logistic_regression", "extra_trees"]

[models.extra_trees]
grid = {{ n_estimators = [5, 10], max_depth = [3] }}

[evaluation]
bootstrap = 100
permutations = 1
"""
PREDICTIONS = "from predictions order by study, model, repeat, fold, row_id"


def cohort_frame(rows=120, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 9, rows).round(1),
            "marker": random.normal(0, 1, rows).round(3),
            "group": random.choice(["a", "b", "c"], rows),
        }
    )
    logit = (frame["age"] - 60) / 9 + frame["marker"]
    return frame.assign(event=(random.logistic(size=rows) < logit).astype(int))


def write_study(home, name="small", text=SMALL_STUDY, frame=None):
    folder = Home(home).studies
    folder.mkdir(parents=True, exist_ok=True)
    (cohort_frame() if frame is None else frame).to_csv(folder / f"{name}.csv", index=False)
    path = folder / f"{name}.toml"
    path.write_text(text.format(name=name))
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def environment(home):
    """With one worker unless a test asks for more: tests already run side by side."""
    return os.environ | {"HEART_HOME": str(home), "HEART_JOBS": "1"}


def heart(home, *arguments, succeeds=True, **options):
    done = subprocess.run(
        [*HEART, *map(str, arguments)],
        env=environment(home),
        capture_output=True,
        text=True,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start_heart(home, *arguments, log=False):
    return subprocess.Popen(
        [*HEART, *map(str, arguments)],
        env=environment(home),
        stdout=subprocess.DEVNULL,
        stderr=None if log else subprocess.PIPE,
        text=True,
        start_new_session=True,
        # As in a terminal, even if the tests run in the background.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def query(home, sql):
    with read_warehouse(Home(home)) as warehouse:
        return warehouse.sql(sql).fetchall()


def stored_files(home):
    return {file: file.stat().st_mtime_ns for file in Home(home).store.glob("*/*.parquet")}


def session_processes(leader):
    """The living processes that a `start_heart` process began."""
    found = []
    for process in psutil.process_iter():
        try:
            if os.getsid(process.pid) == leader.pid and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except (OSError, psutil.Error):
            continue
    return found


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


THRESHOLD_ASSETS = {
    *("fold_metrics", "metrics", "pooled_metrics", "comparisons", "threshold_metrics"),
    *("sensitivity_analyses", "subgroup_metrics", "verdicts", "leaderboard", "run_history"),
    *("figure_risk_distributions", "figure_confusion_matrices", "figure_subgroups"),
    *("added_value", "decision_curves", "figure_decision_curves"),
    *("benefit_differences",),
    *("instability", "instability_by_risk", "figure_instability_plot"),
    *("report", "warehouse"),
}
