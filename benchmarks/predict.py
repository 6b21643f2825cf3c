"""`heart predict` on a million rows, beside reading the file and calling the bare model.

python -m benchmarks.predict [MODEL]
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import Usage, made_up_cohort, timed, write_csv

MAX_RATIO, MAX_EXPLAINED_RATIO, MAX_MEGABYTES = 1.5, 3, 1024

STUDY = """
[data]
files = ["training.csv"]
outcome = "event"
[validation]
repeats = 1
[models]
names = ["{model}"]
bootstrap_refits = 0
[evaluation]
bootstrap = 100
permutations = 0
sensitivity = false
"""
# It checks nothing, and writes only the risks, as binary.
BARE = """
import sys, numpy, pandas
from heart_assets.home import Home
from heart_assets.workflow.final_models import load_final_model
model = load_final_model(Home.from_environment(), "made_up")
numpy.save(sys.argv[2], model.predict(pandas.read_csv(sys.argv[1])))
"""


@dataclass(frozen=True)
class Scored:
    ours: Usage
    bare: Usage
    explained: Usage
    largest_difference: float

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.bare.seconds


def measure(rows: int = 1_000_000, model: str = "logistic_regression") -> Scored:
    """The best of three turns each. Logistic regression is the hardest case: it costs least."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        home, log, scored = folder / "home", folder / "log", folder / "scored.csv"
        write_csv(made_up_cohort(2000, 1), folder / "training.csv")
        (folder / "made_up.toml").write_text(STUDY.format(model=model))
        timed(["-m", "heart_assets", "run", str(folder / "made_up.toml")], log, home)
        new = str(write_csv(made_up_cohort(rows, 2), folder / "new.csv"))
        turns = [
            (
                timed(["-m", "heart_assets", "predict", "made_up", new], scored, home),
                timed(["-c", BARE, new, str(folder / "bare.npy")], log, home),
                timed(["-m", "heart_assets", "predict", "made_up", new, "--explain"], log, home),
            )
            for _ in range(3)
        ]
        risks = pd.read_csv(scored, usecols=["risk"])["risk"]
        # A few rows in a million are so far beyond the training range that they get no risk.
        assert risks.isna().mean() < 1e-4
        difference = (risks - np.load(folder / "bare.npy")).abs().max()
    ours, bare, explained = (
        min(side, key=lambda usage: usage.seconds) for side in zip(*turns, strict=True)
    )
    return Scored(ours, bare, explained, float(difference))


def main() -> int:
    result = measure(model=sys.argv[1]) if sys.argv[1:] else measure()
    print("| 1,000,000 rows | Seconds | CPU s | Peak MB |\n|---|---|---|---|")
    rows = {"heart predict": result.ours, "With --explain": result.explained}
    for name, usage in (rows | {"read_csv and the model": result.bare}).items():
        times = f"{usage.seconds:.1f} | {usage.cpu_seconds:.1f}"
        print(f"| {name} | {times} | {usage.peak_megabytes:.0f} |")
    ratios = (
        f"{result.ratio:.2f}, or {result.ours.cpu_seconds / result.bare.cpu_seconds:.2f} in CPU"
    )
    print(f"\nRatio {ratios}; risks differ by at most {result.largest_difference:.1e}.")
    met = result.ratio <= MAX_RATIO and result.ours.peak_megabytes < MAX_MEGABYTES
    met &= result.explained.seconds <= MAX_EXPLAINED_RATIO * result.ours.seconds
    met &= result.explained.peak_megabytes < MAX_MEGABYTES
    return not (met and result.largest_difference < 1e-9)


if __name__ == "__main__":
    sys.exit(main())
