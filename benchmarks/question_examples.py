"""The two studies of real cohorts in docs/questions.md, with their verdicts.

    python -m benchmarks.question_examples

HEART_COHORTS names the folder that holds support.csv.gz.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import HEART
from benchmarks.downloads import whole_flchain
from benchmarks.studies import FOLDER

FAIR = """
names = ["logistic_regression", "spline_regression", "elastic_net", "xgboost"]
[validation]
repeats = 2
"""
MARKER = """
names = ["spline_regression", "no_marker"]
[models.no_marker]
learner = "spline_regression"
without = ["kappa", "lambda"]
"""


def support():
    frame = pd.read_csv(FOLDER / "support.csv.gz")
    return frame[["age", "meanbp", "hrt", "resp", "temp", "sod"]].assign(died=frame["hospdead"])


def flchain():
    """Without those who were last seen alive within five years."""
    frame = whole_flchain()
    early = frame["futime"] <= 5 * 365.25
    frame = frame.assign(died=early * 1)[~early | (frame["death"] == 1)]
    return frame[["age", "sex", "creatinine", "mgus", "kappa", "lambda", "died"]]


def main():
    for cohort, models in ((support, FAIR), (flchain, MARKER)):
        with tempfile.TemporaryDirectory() as folder:
            cohort().to_csv(Path(folder, "cohort.csv"), index=False)
            study = Path(folder, f"{cohort.__name__}.toml")
            study.write_text(f'[data]\nfiles = ["cohort.csv"]\noutcome = "died"\n[models]{models}')
            home = {"HEART_HOME": str(Path(folder, "home"))}
            subprocess.run([HEART, "run", study], env=os.environ | home, check=True)


if __name__ == "__main__":
    main()
