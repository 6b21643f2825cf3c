"""The cost of the statistics, figures and report as the cohort grows.

    python -m benchmarks.evaluation [ROWS ...] [--columns N] [--keep FOLDER]

Twelve models with five repeats of five folds, a sensitivity analysis of each, and the default
bootstrap. Risks are made up, so nothing is fitted. Each size runs in a process of its own.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from heart_assets.study import Evaluation
from heart_assets.workflow.outputs import RESULTS
from heart_assets_tests.results.studies import make_cohort, make_study, publish, tables_for

MODELS, REPEATS = 12, 5
MAX_GROWTH, MAX_GIGABYTES = 12, 4


def measure(rows: int, columns: int, folder: Path) -> tuple[float, float, float]:
    """CPU seconds for the statistics and for the figures and report, and the peak in GB."""
    threadpool_limits(1)
    random = np.random.default_rng(1)
    cohort, log_odds = make_cohort(rows)
    predictors = cohort.sample.predictors
    noise = pd.DataFrame(random.normal(size=(rows, columns - predictors.shape[1])))
    predictors = predictors.join(noise.add_prefix("measurement_"))
    cohort = replace(cohort, sample=replace(cohort.sample, predictors=predictors))
    tables = tables_for(
        make_study().model_copy(update={"evaluation": Evaluation()}),
        cohort,
        {
            f"model_{each}": expit(log_odds + random.normal(0, 0.2 + each / 10, (REPEATS, rows)))
            for each in range(MODELS)
        },
    )
    main = tables["predictions"]
    analysis = pd.Categorical(["weighted"]).repeat(len(main))
    tables["sensitivity_predictions"] = main.assign(analysis=analysis, risk=main["risk"] ** 0.8)
    fits = tables["fold_importance"].columns[:-1]
    keys = [list(tables["models"]["model"]), range(REPEATS), range(5), list(predictors)]
    importance = pd.MultiIndex.from_product(keys, names=fits).to_frame(index=False)
    tables["fold_importance"] = importance.assign(
        importance=random.normal(0, 0.01, len(importance))
    )

    start = time.process_time()
    for result in RESULTS:
        tables[result.table.name]
    computed = time.process_time()
    publish(folder, tables)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**30 if sys.platform == "darwin" else 2**20
    return computed - start, time.process_time() - computed, peak


def measure_alone(
    rows: int, columns: int = 13, keep: Path | None = None
) -> tuple[float, float, float]:
    """`measure` in a new process, so that the peak is its own."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, spawn) as process:
        return process.submit(measure, rows, columns, keep or Path(scratch)).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[4000, 40_000, 400_000])
    parser.add_argument("--columns", type=int, default=13)
    parser.add_argument("--keep", type=Path, help="where to leave the last report")
    arguments = parser.parse_args()
    print("| Rows | Statistics, CPU s | Figures and report, CPU s | Peak with inputs, GB |")
    print("|---|---|---|---|")
    totals, missed = [], False
    for rows in arguments.rows:
        statistics, report, peak = measure_alone(rows, arguments.columns, arguments.keep)
        print(f"| {rows:,} | {statistics:.1f} | {report:.1f} | {peak:.2f} |", flush=True)
        totals.append((rows, statistics + report))
        missed |= peak > MAX_GIGABYTES
    for (few, short), (many, long) in pairwise(totals):
        print(f"{many / few:g}× the rows took {long / short:.1f}× the time.")
        missed |= long / short > MAX_GROWTH * many / few / 10
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
