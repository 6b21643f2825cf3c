"""The exact grids, scoring and the statistics, side by side. Exits with 1 if results disagree.

    python -m benchmarks [PART ...]

It needs the extra `[benchmarks]`. In full it takes hours on two cores; the options sample folds.
"""

import argparse
import sys
import tempfile
from itertools import pairwise

from benchmarks import commands, evaluation, fits, predict
from benchmarks.downloads import framingham
from benchmarks.studies import TWELVE
from heart_assets.home import BUNDLED_STUDIES
from heart_assets.study import load_study, parse_study

HEADER = "| Work | Ours, s | Baseline, s | nestkit, s | Result | Target | |\n" + "|---" * 7 + "|"
TARGETS = {"random_forest": 15, "extra_trees": 15} | dict.fromkeys(("dl1", "dl2", "dl3", "dl4"), 30)


class Table:
    def __init__(self):
        self.rows, self.disagreements = [], []

    def add(self, work, ours, baseline, result, target, met, peer=None):
        seconds = [
            "" if value is None else f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f}"
            for value in (ours, baseline, peer)
        ]
        cells = [work, *seconds, result, target, "met" if met else "**missed**"]
        self.rows.append(f"| {' | '.join(cells)} |")
        print(self.rows[-1], flush=True)

    def faster(self, work, ours, baseline, target, peer=None):
        ratio = baseline / ours
        self.add(work, ours, baseline, f"{ratio:,.1f}×", f"{target}×", ratio >= target, peer)

    def total(self, work, timings, target):
        ours = sum(timing.ours for timing in timings.values())
        baseline = sum(timing.baselines["plain"] for timing in timings.values())
        self.disagreements += [text for timing in timings.values() for text in timing.disagreements]
        self.faster(work, ours, baseline, target)
        return ours, baseline


def cleveland(table, options):
    study = load_study(BUNDLED_STUDIES / "cleveland.toml")
    timings = fits.compare(
        study, plain_folds=options.plain_folds, peer_folds=options.peer_folds, jobs=2
    )
    _, baseline = table.total("The fits of `cleveland`, cold, a model at a time", timings, 12)
    for name, timing in timings.items():
        plain, peer = timing.baselines["plain"], timing.baselines.get("nestkit")
        table.faster(f"`{name}`", timing.ours, plain, TARGETS.get(name, 2.5), peer)

    with tempfile.TemporaryDirectory() as home:
        cold, _, peak, _ = commands.run(home, "run", "--jobs", 2)
        table.faster("The whole cold `heart run`, against the plain fits", cold, baseline, 8)
        table.add("Its memory, over all processes", None, None, f"{peak:.1f} GB", "4 GB", peak < 4)
        quick = commands.quick(home)
    table.faster(
        "A run with nothing changed, against the cold run", quick.pop("heart run"), cold, 20
    )
    duckdb = quick.pop("import duckdb")
    for name, seconds in quick.items():
        ratio = seconds / duckdb
        work = f"`{name}`, against `import duckdb`"
        table.add(work, seconds, duckdb, f"{ratio:.1f}× the time", "3× at most", ratio <= 3)


def paper_2(table, options):
    study = load_study(BUNDLED_STUDIES / "paper_ensembles.toml")
    names = [f"{name}_grid" for name in ("random_forest", "extra_trees", "xgboost", "catboost")]
    timings = fits.compare(study, models=names)
    for name, timing in timings.items():
        timing.baselines["plain"] = fits.estimate_plain_search(study, name, options.candidates)
    work = f"Paper 2's full grids (baseline estimated from {options.candidates} candidates of each)"
    table.total(work, timings, 6)


def larger_cohort(table, options):
    text = '[data]\nfiles = ["framingham.csv"]\noutcome = "TenYearCHD"\n'
    text += f'[validation]\nrepeats = 5\n[models]\nnames = {TWELVE}\ntuning = "grid"\n'
    study = parse_study(text, framingham().with_suffix(".toml"))
    folds = options.framingham_folds
    timings = fits.compare(study, our_folds=folds, plain_folds=folds)
    table.total(f"{folds} outer folds of Framingham, 4,238 rows", timings, 4)


def scoring(table, _):
    result = predict.measure()
    ours, megabytes = result.ours.seconds, result.ours.peak_megabytes
    table.add(
        "`heart predict` on a million rows, against reading them and the bare model",
        ours,
        result.bare.seconds,
        f"{result.ratio:.2f}× the time, {megabytes / 1000:.2f} GB",
        "1.5× at most, 1 GB",
        result.ratio <= predict.MAX_RATIO and megabytes < predict.MAX_MEGABYTES,
    )
    table.disagreements += ["heart predict: other risks"] * (result.largest_difference > 1e-9)


def statistics(table, _):
    sizes = {rows: evaluation.measure_alone(rows) for rows in (4000, 40_000, 400_000)}
    for (few, small), (many, large) in pairwise(sizes.items()):
        before, after, peak = sum(small[:2]), sum(large[:2]), large[2]
        table.add(
            f"Statistics, figures and report at {many:,} rows, against {few:,} (CPU s)",
            after,
            before,
            f"{after / before:.1f}× the time, {peak:.1f} GB",
            "12× at most, 4 GB",
            after <= 12 * before and peak < 4,
        )


PARTS = {
    "cleveland": cleveland,
    "paper2": paper_2,
    "framingham": larger_cohort,
    "predict": scoring,
    "statistics": statistics,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    parser.add_argument("--plain-folds", type=int, default=25, help="of Cleveland's 25")
    parser.add_argument("--peer-folds", type=int, default=25, help="of Cleveland's 25")
    parser.add_argument("--framingham-folds", type=int, default=25, help="for both sides")
    parser.add_argument("--candidates", type=int, default=40, help="of each of paper 2's grids")
    options, table = parser.parse_args(), Table()
    for part in [PARTS[name] for name in options.parts or PARTS]:
        part(table, options)
    print("", HEADER, *table.rows, "", sep="\n")
    print(*table.disagreements or ["Chosen settings and risks agree."], sep="\n")
    return bool(table.disagreements)


if __name__ == "__main__":
    sys.exit(main())
