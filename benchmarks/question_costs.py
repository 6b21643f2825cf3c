"""CPU seconds of the jobs in docs/questions.md, on Framingham and GUSTO.

    python -m benchmarks.question_costs

HEART_COHORTS names the folder that holds gusto.csv.gz.
A fold is the first outer one, with its search: the best of three. A study is a whole `heart run`.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import timed
from benchmarks.studies import data_section, study_data, study_of
from heart_assets.science.fitting.plan import for_cohort, plan_models
from heart_assets.science.fitting.predictor_sets import sample_for
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.model_tasks import ModelTasks, sample_digest
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import Workers

SCORE = '[scores.old]\nsql = "1 / (1 + exp(7.5 - 0.075 * age))"\n'
SPLINE = '[models]\nnames = ["spline_regression"]\n'
JOBS = {
    "xgboost": '[models]\nnames = ["xgboost"]\n',
    "spline_regression": SPLINE,
    "elastic_net": '[models]\nnames = ["elastic_net"]\n',
    "recalibration": '[models]\nnames = ["recalibration"]\n',
    "without": SPLINE + '[models.spline_regression]\nwithout = ["age"]\n',
    "indicator": SPLINE + 'missing_data = "indicator"\n',
    "chained": SPLINE + 'missing_data = "chained"\n',
    "temporal": SPLINE,
}


class ThisProcess(Workers):
    size, lost_worker, executor = 1, (), ThreadPoolExecutor(1)


def fold_seconds(study, cohort, fold):
    [plan] = plan_models(study)
    sample = sample_for(study, cohort, plan)
    with tempfile.TemporaryDirectory() as folder:
        store = FoldStore(Path(folder))
        model = ModelTasks(for_cohort(plan, len(sample)), sample, sample_digest(sample), store)
        start = time.process_time()
        Fitter(store, ThisProcess, Progress()).run("folds", [model.fold(fold, shuffles=0)])
        return time.process_time() - start


def folds_of(name):
    """Neither cohort has dates, so the temporal job makes some up, and fits its last period."""
    data, seconds = study_data(study_of(name, SCORE)), {}
    days = np.arange(len(data.cohort.sample)) * 7 % 2000
    dated = replace(data.cohort, date=days.astype("datetime64[D]"))
    by_period = study_of(name, 'date = "-"\n[validation]\nscheme = "temporal"\n')
    for job, models in JOBS.items():
        fold = outer_folds(dated, by_period)[-1] if job == "temporal" else data.folds[0]
        study = study_of(name, models + SCORE)
        seconds[job] = min(fold_seconds(study, data.cohort, fold) for _ in range(3))
        print(f"{name}, a fold of {job}: {seconds[job]:.2f}", flush=True)
    return seconds


def study_seconds(name, rest):
    with tempfile.TemporaryDirectory() as made:
        home = Path(made)
        (home / "studies").mkdir()
        (home / "studies" / "timed.toml").write_text(data_section(name) + rest)
        usage = timed(["-m", "heart_assets", "run", "timed"], home / "output", home)
    print(f"{name}, a study: {usage.cpu_seconds:.1f} ({usage.seconds:.1f} elapsed)", flush=True)
    return usage.cpu_seconds


def main():
    missed = False
    with threadpool_limits(1):
        for name in ("framingham", "gusto"):
            seconds = folds_of(name)
            missed |= max(seconds["spline_regression"], seconds["elastic_net"]) > seconds["xgboost"]
    small = study_seconds("small", '[models]\nnames = ["logistic_regression"]\n')
    for name in ("framingham", "gusto"):
        missed |= study_seconds(name, "[models]\nnames = []\n" + SCORE) > 1.5 * small
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
