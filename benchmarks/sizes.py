"""Each command on a small, a long and a wide made-up cohort, with logistic regression alone.

python -m benchmarks.sizes
"""

import tempfile
from pathlib import Path

from benchmarks import commands
from benchmarks.cohorts import made_up_cohort, write_csv

SHAPES = ((500, 0), (200_000, 0), (2000, 484))


def main():
    print("| Rows × columns | `audit` | `init` | `run` | `run` again | `predict` | Peak GB |")
    print("|---" * 7 + "|")
    for rows, extra_columns in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            frame, home = made_up_cohort(rows, 7, extra_columns), Path(folder) / "home"
            file = write_csv(frame, Path(folder) / "cohort.csv")
            run = ["run", "cohort", "--models", "logistic_regression"]
            steps = [
                ["audit", file, "--outcome", "event"],
                ["init", file, "--outcome", "event"],
                run,
                run,
                ["predict", "cohort", file],
            ]
            seconds, _, peaks, _ = zip(*(commands.run(home, *step) for step in steps), strict=True)
        cells = [f"{rows:,} × {frame.shape[1]}", *(f"{value:.1f}" for value in seconds)]
        print(f"| {' | '.join(cells)} | {max(peaks):.1f} |", flush=True)


if __name__ == "__main__":
    main()
