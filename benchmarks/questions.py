"""How often a noise predictor is called useful, and how often temporal intervals cover.

    python -m benchmarks.questions [--runs 1000]

Folds, metrics and inference are the product's own. The learner is the product's logistic fit with
no penalty. The true ROC-AUC is the mean over all runs.
"""

import argparse
import gc
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.simulation import EFFECTS, MIN_COVERAGE
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.nested_models import added_value
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.science.statistics.assessment import assess_roc_auc
from heart_assets.science.statistics.estimates import ALPHA
from heart_assets.science.statistics.penalised import Likelihood
from heart_assets.study import parse_study

STUDY = """
data = {{files = "-", outcome = "-", date = "-"}}
validation = {{scheme = "{scheme}", seed = {seed}, repeats = 2}}
[models]
names = ["elastic_net", "less"]
less = {{learner = "elastic_net", without = ["x3"]}}
"""
YEARS = 6


def simulate(scheme: str, rows: int, drift: float, seed: int) -> Evidence:
    """Two models, with and without a noise predictor. The effects fade by `drift` each year."""
    random = np.random.default_rng([seed, rows])
    x, year = random.normal(size=(rows, 4)), np.arange(rows) % YEARS
    odds = (1 - drift * year) * (x[:, :3] @ EFFECTS) - 1
    outcome = (random.logistic(size=rows) < odds).astype(int)
    study = parse_study(STUDY.format(scheme=scheme, seed=seed), Path("simulation.toml"))
    sample = Sample(pd.DataFrame(x).add_prefix("x"), (), outcome)
    cohort = Cohort(sample, date=year.astype("datetime64[Y]").astype("datetime64[D]"))
    widths, parts = {"elastic_net": 4, "less": 3}, []
    for fold in outer_folds(cohort, study):
        for model, width in widths.items():
            likelihood = Likelihood.of(x[fold.train, :width], outcome[fold.train])
            fit = likelihood.maximise(np.zeros(width + 1))
            risk = expit(fit[0] + x[fold.test, :width] @ fit[1:])
            parts.append(np.broadcast_arrays(model, fold.repeat, fold.fold, fold.test, risk))
    columns = ("model", "repeat", "fold", "row_id", "risk")
    predictions = dict(zip(columns, map(np.concatenate, zip(*parts, strict=True)), strict=True))
    models = pd.DataFrame({"model": list(widths), "learner": "-", "complete": True})
    evidence = Evidence(study, cohort, {"models": models, "predictions": pd.DataFrame(predictions)})
    evidence.measured = ["roc_auc", "log_loss", "brier", "net_benefit"]
    return evidence


def auc_interval(evidence: Evidence) -> list[float]:
    variances = [assess_roc_auc(scored).variance for scored in evidence.test_sets]
    mean = evidence.over_folds(evidence.fold_values["roc_auc"], variances)
    return [each[0] for each in (mean.value, *mean.interval())]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    seeds, missed = range(parser.parse_args().runs), False
    added_value.compute(simulate("repeated_folds", 300, 0, 0))
    gc.freeze()  # statsmodels' Holm collects garbage, which would scan every import in every run
    for rows in (300, 3000):
        runs = (simulate("repeated_folds", rows, 0, seed) for seed in seeds)
        useful = np.mean([added_value.compute(each)["useful"].any() for each in runs])
        missed |= useful > ALPHA
        print(f"{rows:,} rows: noise is called useful in {useful:.1%}", flush=True)
    for rows, drift in ((600, 0), (3000, 0.1)):
        runs = (simulate("temporal", rows, drift, seed) for seed in seeds)
        value, low, high = np.array(list(map(auc_interval, runs))).T
        covered = np.mean((low <= value.mean()) & (value.mean() <= high))
        missed |= covered < MIN_COVERAGE
        print(f"{rows:,} rows, drift {drift}: intervals cover in {covered:.1%}", flush=True)
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
