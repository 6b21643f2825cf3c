"""Whole runs of `heart run` from a cold home: their time, memory and first estimate.

    python -m benchmarks.runs default COHORT ... [--earlier] [--keep FOLDER]
    python -m benchmarks.runs exact [--jobs N ...]
    python -m benchmarks.runs fixed-cost

`default` runs the default study, and can set it beside commit f8e5306, scaled up from one fold.
`exact` times all the fits of `cleveland` beside the plain script, with two workers and with one.
`fixed-cost` runs a 300-row logistic study here and at that commit.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import commands, fits
from benchmarks.baselines import EARLIER, Baselines
from benchmarks.studies import COHORTS, data_section
from heart_assets.home import BUNDLED_STUDIES
from heart_assets.study import load_study

JOBS = 2


def cold_run(text, tree=None):
    with tempfile.TemporaryDirectory() as folder:
        (study := Path(folder, "study.toml")).write_text(text)
        return commands.run(Path(folder, "home"), "run", study, "--jobs", JOBS, tree=tree)


def default(cohort, baselines, earlier):
    run = cold_run(data_section(cohort))
    print(
        f"{cohort}: {run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s, {run.gigabytes:.1f} GB. "
        f"Fitting took {run.fitting_seconds:.0f} s; the first estimate was {run.estimate}.",
        flush=True,
    )
    if earlier:
        cpu = baselines.earlier_run(cohort)
        print(
            f"  {EARLIER}: {cpu:,.0f} CPU s, {cpu / run.cpu_seconds:.1f} times ours. With both "
            f"cores always busy, {cpu / JOBS / run.seconds:.1f} times our wall time."
        )


def exact(baselines, jobs):
    study = load_study(BUNDLED_STUDIES / "cleveland.toml")
    plain, times = 25 * sum(baselines.plain_fold(study).values()), {}
    for count in jobs:
        times[count], cpu = fits.in_one_queue(study, count)
        print(
            f"{count} worker(s): {times[count]:.0f} s, {cpu:.0f} CPU s. The plain script: "
            f"{plain:,.0f} CPU s, {plain / cpu:.1f} times ours. With as many cores always busy, "
            f"{plain / count / times[count]:.1f} times our wall time.",
            flush=True,
        )
    if times.keys() >= {1, 2}:
        print(f"Two workers are {times[1] / times[2]:.2f} times as fast as one.")


def fixed_cost(baselines, turns):
    text = data_section("small") + "[models]\nnames = ['logistic_regression']\n"
    pairs = [
        [cold_run(text, tree=tree) for tree in (baselines.earlier_tree(), None)]
        for _ in range(turns)
    ]
    for key in ("seconds", "cpu_seconds"):
        before, now = (
            median(getattr(run, key) for run in side) for side in zip(*pairs, strict=True)
        )
        print(f"{key}: {before:.1f} at {EARLIER}, {now:.1f} now, {before / now:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("default", "exact", "fixed-cost"))
    parser.add_argument("cohorts", nargs="*", help=f"of {', '.join(COHORTS)}")
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--jobs", type=int, nargs="+", default=[2, 1], help="of exact")
    parser.add_argument("--turns", type=int, default=3, help="of fixed-cost, for a median")
    parser.add_argument("--keep", type=Path, help="a folder for the baselines' results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        baselines = Baselines(options.keep or Path(folder))
        if options.part == "fixed-cost":
            fixed_cost(baselines, options.turns)
        if options.part == "exact":
            exact(baselines, options.jobs)
        for cohort in options.cohorts:
            default(cohort, baselines, options.earlier)


if __name__ == "__main__":
    main()
