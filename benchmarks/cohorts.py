"""Made-up cohorts of any size, and timing a command in a process of its own."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def made_up_cohort(rows: int, seed: int, extra_columns: int = 0) -> pd.DataFrame:
    """An identifier, 14 predictors of the usual kinds with some gaps, and an outcome."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient": np.arange(rows) + 1,
            "age": random.integers(30, 85, rows),
            "sex": pd.Categorical.from_codes(random.integers(2, size=rows), ["female", "male"]),
            "smoker": pd.Categorical.from_codes(
                random.integers(3, size=rows), ["never", "former", "current"]
            ),
            "education": random.integers(1, 5, rows),
            **{name: random.binomial(1, 0.15, rows) for name in ("diabetes", "stroke", "treated")},
            "systolic": random.normal(132, 20, rows).round(),
            "diastolic": random.normal(82, 11, rows).round(),
            "cholesterol": random.normal(236, 40, rows).round(),
            "bmi": random.normal(26, 3.5, rows).round(2),
            "pulse": random.normal(75, 11, rows).round(),
            "glucose": np.where(random.random(rows) < 0.09, np.nan, random.gamma(20, 4, rows) // 1),
            "troponin": random.lognormal(-3, 1, rows).round(4),
            **{f"marker_{n}": random.normal(size=rows).round(3) for n in range(extra_columns)},
        }
    )
    log_odds = (frame["age"] - 80) / 15 + (frame["systolic"] - 132) / 50 + frame["diabetes"]
    return frame.assign(event=random.binomial(1, 1 / (1 + np.exp(-log_odds))))


def nonlinear_cohort(rows: int, seed: int) -> pd.DataFrame:
    """A strong signal that is all interactions and curves, so plain models see nearly nothing."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(10, rows)).round(3)
    log_odds = 2.5 * x[0] * x[1] + 1.5 * np.cos(2 * x[2]) + 2 * (x[3] > 0) * np.sign(x[4]) - 1
    return _of_markers(x, log_odds, np.arange(rows), random)


def rare_cohort(rows: int, seed: int) -> pd.DataFrame:
    """About one event in 60 rows."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(12, rows)).round(3)
    log_odds = 0.9 * x[0] + 0.6 * x[1] + 1.5 * (x[2] > 1.5) - 4.8
    return _of_markers(x, log_odds, np.arange(rows), random)


def grouped_cohort(rows: int, seed: int) -> pd.DataFrame:
    """Six similar visits for each patient, with a frailty that rewards recognising the patient."""
    random, patient = np.random.default_rng(seed), np.arange(rows) // 6
    own = random.normal(size=(11, rows))[:, patient]
    x = (own[:10] + 0.2 * random.normal(size=(10, rows))).round(3)
    return _of_markers(x, x[0] + 0.7 * x[1] + 0.5 * x[2] * x[3] + 2 * own[10] - 1, patient, random)


def _of_markers(
    x: np.ndarray, log_odds: np.ndarray, patient: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    markers = {f"marker_{number}": values for number, values in enumerate(x)}
    event = random.binomial(1, 1 / (1 + np.exp(-log_odds)))
    return pd.DataFrame({"patient": patient + 1, **markers, "event": event})


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    csv.write_csv(
        pa.Table.from_pandas(frame, preserve_index=False),
        path,
        csv.WriteOptions(quoting_style="none"),
    )
    return path


# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import os, subprocess, sys
with open(sys.argv[1], "wb") as output:
    child = subprocess.Popen([sys.executable, *sys.argv[2:]], stdout=output)
    _, status, used = os.wait4(child.pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(arguments: list[str], output: Path, home: Path) -> Usage:
    """Runs `python ARGUMENTS > output`."""
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-c", _MEASURE, str(output), *arguments],
        env=os.environ | {"HEART_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise RuntimeError(f"{arguments} failed:\n{result.stderr}")
    cpu, peak = map(float, result.stdout.split())
    return Usage(
        time.perf_counter() - start, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)
    )
