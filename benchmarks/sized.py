"""A fold of the twelve with the sized search, beside the grids, the plain script and AutoGluon.

    python -m benchmarks.sized [COHORT[:FOLDS] ...] [--plain] [--autogluon PYTHON] [--keep FOLDER]

Every side is CPU seconds on one thread, without imports. Ours is the mean over the first repeat's
five folds, or more, with compiling. Quality is compared on the first FOLDS folds.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.baselines import Baselines
from benchmarks.studies import TWELVE, fold_samples, study_of
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.learners.compiled_network import compiled_network
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.tuning.search import choose_on

DEFAULT = ("cleveland:10", "framingham:5", "support:2", "gusto:1", "flchain:1")
MOST_LOSS, MOST_AUC = 0.01, 0.005


def scores(outcome, risk):
    return {"log_loss": log_loss(outcome, risk), "roc_auc": roc_auc_score(outcome, risk)}


def ours(cohort, folds):
    compiled_network.cache_clear()
    plans, rows = plan_models(study_of(cohort, f"[models]\nnames = {TWELVE}")), []
    for fold in range(folds):
        train, test = fold_samples(cohort, fold)
        for plan in plans:
            load_learner(plan.learner)
            start = time.process_time()
            risk = fit_model(plan, choose_on(plan, train).params, train).predict(test.predictors)
            seconds = time.process_time() - start
            rows.append({"model": plan.name, "fold": fold, "seconds": seconds})
            rows[-1] |= scores(test.outcome, risk)
    return pd.DataFrame(rows)


def grids(cohort, folds, baselines):
    rows = []
    for fold in range(folds):
        outcome = fold_samples(cohort, fold)[1].outcome
        for name, found in baselines.earlier(cohort, fold).items():
            seconds = found["search"] + found["refit"]
            rows.append({"model": name, "seconds": seconds, **scores(outcome, found["risk"])})
    return by_model(pd.DataFrame(rows))


def by_model(rows):
    return rows.groupby("model", sort=False).mean()


def compare(cohort, folds, baselines, options):
    rows, grid = ours(cohort, max(options.timed_folds, folds)), grids(cohort, folds, baselines)
    seconds, sized = by_model(rows)["seconds"], by_model(rows[rows["fold"] < folds])
    loss, auc = sized["log_loss"] / grid["log_loss"] - 1, sized["roc_auc"] - grid["roc_auc"]
    table = {
        "seconds": seconds.round(2),
        "grid's": grid["seconds"].round(2),
        "log loss": sized["log_loss"].round(4),
        "against grid": loss.map("{:+.1%}".format),
        "ROC-AUC": sized["roc_auc"].round(4),
        "against grid ": auc.map("{:+.4f}".format),
        "": ((loss > MOST_LOSS) | (auc < -MOST_AUC)).map({True: "missed", False: ""}),
    }
    total = seconds.sum()
    print(f"\n{cohort}, {folds} folds: {total:.1f} s a fold\n{pd.DataFrame(table).to_string()}")
    others = {"The grids": grid["seconds"].sum()}
    if options.plain:
        others["The plain script, from a sample"] = sum(baselines.plain(cohort).values())
    if options.autogluon:
        fits = [baselines.autogluon(cohort, fold) for fold in range(folds)]
        theirs = pd.DataFrame(
            {
                "seconds": fit["seconds"],
                **scores(fold_samples(cohort, fold)[1].outcome, fit["risk"]),
            }
            for fold, fit in enumerate(fits)
        ).mean()
        others["AutoGluon"], best = theirs["seconds"], sized["log_loss"].idxmin()
        print(f"Log loss: AutoGluon {theirs['log_loss']:.4f}, {best} {sized['log_loss'][best]:.4f}")
    for name, their_seconds in others.items():
        print(f"{name}: {their_seconds:.1f} s, {their_seconds / total:.2f} times ours", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=DEFAULT)
    parser.add_argument("--timed-folds", type=int, default=5)
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--autogluon", metavar="PYTHON", help="of an environment that has it")
    parser.add_argument("--keep", type=Path, help="a folder for the baselines' results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        baselines = Baselines(options.keep or Path(folder), options.autogluon)
        for cohort, _, folds in (each.partition(":") for each in options.cohorts):
            compare(cohort, int(folds or 1), baselines, options)


if __name__ == "__main__":
    main()
