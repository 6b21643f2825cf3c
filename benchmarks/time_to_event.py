"""Error rates, calibration and cost of time-to-event studies. Times are CPU seconds.

python -m benchmarks.time_to_event inference RUNS   error rates and coverage
python -m benchmarks.time_to_event differences RUNS the paired test alone, at 60% censored
python -m benchmarks.time_to_event learners RUNS    each learner's mean risk at 3,000 patients
python -m benchmarks.time_to_event scale PATIENTS   one fold and the results, beside a binary study
python -m benchmarks.time_to_event whole PATIENTS   the same two as whole default runs
python -m benchmarks.time_to_event pseudo           the cost of pseudo-values
python -m benchmarks.time_to_event peer FILE PYTHON Rotterdam, beside scikit-survival in that Python
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.runs import cold_run
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.evaluation.comparison import delong_differences, pairs_of
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.registry import EVALUATIONS
from heart_assets.science.fitting.importance import permutation_importance
from heart_assets.science.fitting.model import FittedModel, fit_model
from heart_assets.science.fitting.plan import ModelPlan, plan_models
from heart_assets.science.learners.base import Training
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.metrics.registry import measure
from heart_assets.science.metrics.scorers import ranking_auc
from heart_assets.science.schemes.registry import outer_folds, scheme_of
from heart_assets.science.statistics.assessment import assess
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets.science.statistics.tally import Scored, Tally
from heart_assets.science.tuning.search import choose_on
from heart_assets.simulated import FIVE_YEARS, simulated_cohort
from heart_assets.study import Study, parse_study
from heart_assets.tables import RECORDED

SCENARIOS = list(product((0.3, 0.6), (False, True)))
ASSESSED = ("roc_auc", "brier", "observed_expected")


def study_of(competing: bool = False, more: str = "", timed: bool = True) -> Study:
    keys = f'time = "days"\nhorizon = {FIVE_YEARS}\n{"competing = 2" * competing}' * timed
    return parse_study(f'[data]\nfiles = "a"\noutcome = "status"\n{keys}\n{more}', Path("a.toml"))


def sample_of(data: pd.DataFrame, competing: bool, horizon: float = FIVE_YEARS) -> Sample:
    follow_up = FollowUp(data["days"].to_numpy(), data["status"].to_numpy(), (horizon,), competing)
    predictors = data.drop(columns=["days", "status", "true_risk"], errors="ignore")
    categorical = tuple(predictors.select_dtypes("str"))
    return Sample(predictors, categorical, follow_up.event, None, follow_up)


def tuned(plan: ModelPlan, sample: Sample) -> FittedModel:
    return fit_model(plan, choose_on(plan, sample).params, sample)


def _two_views(patients: int, seed: int, *scenario: float) -> tuple[Sample, np.ndarray]:
    """The matrices of two equal models: each has age, and its own noisy reading of the marker."""
    data = simulated_cohort(patients, seed, scenario[0], bool(scenario[1]))
    readings = (
        data["marker"].to_numpy() - 5 + np.random.default_rng([seed, 1]).normal(size=(2, patients))
    )
    views = [np.column_stack([(data["age"] - 65) / 9, reading]) for reading in readings]
    return sample_of(data, bool(scenario[1])), np.array(views)


def inference(runs: str) -> None:
    """Cross-validation of 600 patients in `runs` cohorts, and four times as many test sets."""
    cox = load_learner("cox")

    def fitted(sample: Sample, matrix: np.ndarray, rows: np.ndarray) -> object:
        every = Training(matrix, sample.outcome, None, None, 0, None, sample.follow_up)
        return cox.fit({}, every.take(rows))

    for censored, competing in SCENARIOS:
        world, everyone = _two_views(200_000, 10**6, 0, competing)
        study = study_of(competing, "[validation]\nrepeats = 3")
        found: dict[str, list[bool]] = {}
        # With two columns, a model's true ROC-AUC is all but that of the ratio of its slopes.
        grid = np.linspace(0, np.pi / 2, 25)
        aucs = [ranking_auc(world.outcome, everyone[0] @ [np.cos(at), np.sin(at)]) for at in grid]
        for run in range(int(runs)):
            sample, views = _two_views(600, run, censored, competing)
            assert sample.follow_up
            values, truths = [], []
            for fold in outer_folds(Cohort(sample), study):
                fits = [fitted(sample, view, fold.train) for view in views]
                weight, event = sample.follow_up.weight[fold.test], sample.outcome[fold.test]
                risks = [
                    cox.risks(fit, view[fold.test]) for fit, view in zip(fits, views, strict=True)
                ]
                values.append([ranking_auc(event, risk, weight) for risk in risks])
                slopes = cox.coefficients(fits[0])[1]
                truths.append(np.interp(np.arctan2(slopes[1], slopes[0]), grid, aucs))
            first, second = np.array(values).T
            both = np.array([first, first - second])
            estimate = scheme_of(study).mean(both, np.full(both.shape, np.nan), 0)
            low, high = estimate.interval()
            found.setdefault("folds: different", []).append(estimate.p_value()[1] < 0.05)
            found.setdefault("folds: roc_auc", []).append(low[0] <= np.mean(truths) <= high[0])

        model = fitted(world, everyone[0], np.arange(5000))
        true = measure(Tally.of(world.outcome, cox.risks(model, everyone[0])), ASSESSED)[:, 0]
        for run in range(4 * int(runs)):
            sample, views = _two_views(600, 10**5 + run, censored, competing)
            risks = [cox.risks(model, view) for view in views]
            scored = Scored.of(sample.outcome, np.array(risks), None, 0.5, sample.follow_up)
            gap = delong_differences([scored], pairs_of([0, 1]))
            found.setdefault("test set: different", []).append(gap.p_value()[0] < 0.05)
            assessed = assess(scored.of_model(0), ASSESSED, 300, run)
            for (name, each), value in zip(assessed.items(), true, strict=True):
                found.setdefault(f"test set: {name}", []).append(
                    each.low[0] <= value <= each.high[0]
                )
        shares = ", ".join(f"{name} {np.mean(each):.1%}" for name, each in found.items())
        print(f"{censored:.0%} censored, competing {competing}: {shares}", flush=True)


def differences(runs: str) -> None:
    """The paired test on one test set is cheap enough for many more runs."""
    called = []
    for run in range(int(runs)):
        sample, views = _two_views(600, 10**5 + run, 0.6, False)
        scored = Scored.of(sample.outcome, views @ [2, 1], None, 0.5, sample.follow_up)
        called.append(delong_differences([scored], pairs_of([0, 1])).p_value()[0] < 0.05)
    print(f"60% censored, competing False: different {np.mean(called):.1%}")


def learners(runs: str) -> None:
    """Each learner's mean risk over the truth. A cohort's own estimate shares most of a learner's
    luck and costs nothing, so dividing by its error leaves the bias, from far fewer fits."""
    for censored, competing in SCENARIOS:
        new, rows, lucks = simulated_cohort(3000, 10**6, 0, competing), [], []
        for run in range(max(int(runs), 500)):
            data = simulated_cohort(3000, run, censored, competing)
            sample, truth = sample_of(data, competing), new["true_risk"].mean()
            lucks.append(sample.endpoint.observed.mean() / data["true_risk"].mean())
            for plan in plan_models(study_of(competing)) if run < int(runs) else []:
                ratio = tuned(plan, sample).predict(new).mean() / truth
                rows.append({"model": plan.name, "raw": ratio, "luck removed": ratio / lucks[-1]})
        found = pd.DataFrame(rows).groupby("model", sort=False).agg(["mean", "sem"]).round(3)
        own = f"own estimate {np.mean(lucks):.3f} (SD {np.std(lucks):.3f})"
        print(f"{censored:.0%} censored, competing {competing}: {own}\n{found}", flush=True)


def scale(patients: str) -> None:
    """A default study, scaled up from its first outer fold and the results of two models."""
    data = simulated_cohort(int(patients), 0, 0.3, False)
    timed = sample_of(data, False)
    for sample in (replace(timed, follow_up=None), timed):
        study, cohort = study_of(timed=bool(sample.follow_up)), Cohort(sample)
        folds, plans, fitting = outer_folds(cohort, study), plan_models(study), 0.0
        train, test = sample.take(folds[0].train), sample.take(folds[0].test)
        for plan in plans:
            load_learner(plan.engine)
            start = process_time()
            params = choose_on(plan, train).params
            searched = process_time()
            model = fit_model(plan, params, train)
            model.predict(test.predictors)
            refit = process_time() - searched
            permutation_importance(model, test, 5, 0)
            seconds = process_time() - start
            # The final model is one more search and fit. A binary study also refits one repeat.
            fitting += (
                len(folds) * seconds + searched - start + refit * (1 + 5 * (not plan.horizons))
            )
            print(f"  {plan.name} {seconds:.1f}", end="", flush=True)
        results = _results_seconds(study, cohort, data["true_risk"].to_numpy()) * len(plans) / 2
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"\n{sample.endpoint.kind}: fits {fitting:.0f}, results {results:.0f}, {peak:.1f} GB")


def whole(patients: str) -> None:
    """The binary study counts the censored as free of the event."""
    data = simulated_cohort(int(patients), 0, 0.3, False).drop(columns="true_risk")
    binary = data.assign(status=sample_of(data, False).outcome).drop(columns="days")
    cases = {
        "binary": (binary, ""),
        "time to event": (data, f'time = "days"\nhorizon = {FIVE_YEARS}'),
    }
    for name, (frame, keys) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(file := Path(folder, "cohort.csv"), index=False)
            run = cold_run(f"[data]\nfiles = '{file}'\noutcome = 'status'\n{keys}\n")
        cost = f"{run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s, {run.gigabytes:.1f} GB"
        print(f"{name}: {cost}", flush=True)


def _results_seconds(study: Study, cohort: Cohort, risk: np.ndarray) -> float:
    tables = {table.name: pd.DataFrame(columns=list(table.columns)) for table in RECORDED}
    names, cohort = ["a", "b"], replace(cohort, subgroups=cohort.sample.predictors[["sex", "age"]])
    tables["models"] = pd.DataFrame(
        {"model": names, "label": names, "learner": names, "complexity": 1, "complete": True}
    )
    tables["predictions"] = pd.concat(
        pd.DataFrame(
            {"model": name, "repeat": fold.repeat, "fold": fold.fold, "row_id": fold.test}
        ).assign(risk=risk[fold.test] ** power)
        for fold in outer_folds(cohort, study)
        for power, name in enumerate(names, 1)
    )
    evidence, start = Evidence(study, cohort, tables), process_time()
    for result in EVALUATIONS:
        if result.applies(study):
            tables[result.table.name] = result.compute(evidence)
    return process_time() - start


def pseudo() -> None:
    for patients in (10**4, 10**5, 10**6):
        random = np.random.default_rng(0)
        follow_up = FollowUp(random.random(patients), random.integers(3, size=patients), (0.8,))
        start = process_time()
        print(f"{len(follow_up.pseudo_values):,}: {process_time() - start:.4f}")


def peer(file: str, python: str) -> None:
    """Five outer folds of three models, each tuned over five inner folds."""
    sample = sample_of(
        pd.read_csv(file, dtype=float).rename(columns={"time": "days"}).astype({"status": int}),
        False,
    )
    assert sample.follow_up
    study = study_of(
        more='[validation]\nrepeats = 1\n[models]\nnames = ["cox", "random_forest", "lightgbm"]'
    )
    folds, weight = outer_folds(Cohort(sample), study), sample.follow_up.weight

    def score(risks: list[np.ndarray]) -> float:
        tests = zip((fold.test for fold in folds), risks, strict=True)
        return float(
            np.mean([ranking_auc(sample.outcome[at], risk, weight[at]) for at, risk in tests])
        )

    for plan in plan_models(study):
        load_learner(plan.engine)
        start = process_time()
        risks = [
            tuned(plan, sample.take(fold.train)).predict(sample.predictors.iloc[fold.test])
            for fold in folds
        ]
        print(
            f"{plan.name}: {process_time() - start:.1f} s, ROC-AUC {score(risks):.4f}", flush=True
        )
    held_out = np.zeros(len(sample), dtype=int)
    for fold in folds:
        held_out[fold.test] = fold.fold
    time, status = sample.follow_up.through_last_horizon()
    rows = sample.predictors.assign(time=time, status=status, fold=held_out).to_csv(index=False)
    script = Path(__file__).with_name("outside") / "scikit_survival.py"
    done = subprocess.run(
        [python, script], input=rows, text=True, stdout=subprocess.PIPE, check=True
    )
    for line in done.stdout.splitlines():
        name, seconds, *values = line.split()
        auc = score([np.array(values, dtype=float)[fold.test] for fold in folds])
        print(f"scikit-survival {name}: {seconds} s, ROC-AUC {auc:.4f}")


COMMANDS: dict[str, Callable[..., None]] = {
    each.__name__: each for each in (inference, differences, learners, scale, whole, pseudo, peer)
}

if __name__ == "__main__":
    with threadpool_limits(1):
        COMMANDS[sys.argv[1]](*sys.argv[2:])
