"""Held-out rows reach no model, whichever way the tasks are put together."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from heart_assets.home import BUNDLED_STUDIES, Home
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.learners.registry import LEARNERS
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import load_study, parse_study
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.model_tasks import ModelTasks, sample_digest
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import Workers
from heart_assets_tests.results.studies import make_study


class ThisProcess(Workers):
    size, lost_worker, executor = 1, (), ThreadPoolExecutor(1)


def bundled(name):
    return inspect_study(Home.from_environment(), load_study(BUNDLED_STUDIES / f"{name}.toml"))


@pytest.fixture(scope="module")
def cleveland():
    return bundled("cleveland")


@pytest.fixture
def risks(tmp_path):
    def fit(plan, sample, folds):
        store = FoldStore(tmp_path)
        model = ModelTasks(plan, sample, sample_digest(sample), store)
        wanted = [model.fold(fold, 1) for fold in folds]
        Fitter(store, ThisProcess, Progress()).run("folds", wanted)
        return [store.require(task.key)["risk"] for task in wanted]

    return fit


def plan_of(data, name):
    return next(plan for plan in plan_models(data.study) if plan.name == name)


def mean_auc(risks, plan, sample, folds):
    pairs = zip(folds, risks(plan, sample, folds), strict=True)
    return np.mean([roc_auc_score(sample.outcome[fold.test], risk) for fold, risk in pairs])


BINARY = [name for name, entry in LEARNERS.items() if "binary" in entry.outcomes]


@pytest.mark.parametrize("tuning", ["grid", "sized"])
@pytest.mark.parametrize(
    ("name", "missing_data", "scheme"),
    [
        *((name, "simple", "repeated_folds") for name in BINARY),
        ("spline_regression", "chained", "repeated_folds"),
        ("elastic_net", "indicator", "temporal"),
    ],
)
def test_held_out_labels_and_other_held_out_rows_change_no_prediction(
    name, missing_data, scheme, tuning, cleveland, risks
):
    models = f'[models]\nnames = ["{name}"]\nmissing_data = "{missing_data}"\n'
    models += f'tuning = "{tuning}"\n'
    study = make_study(
        'date = "day"', f'scheme = "{scheme}"', more=f'{models}[scores.old]\ncolumn = "old"'
    )
    [plan], sample = plan_models(study), cleveland.cohort.sample
    cohort = replace(
        cleveland.cohort,
        comparators=pd.DataFrame({"old": sample.predictors["age"] / 100}),
        date=np.arange(len(sample)).astype("datetime64[D]"),
    )
    fold = outer_folds(cohort, study)[2]
    if plan.score:
        sample = replace(sample, predictors=cohort.comparators.join(sample.predictors))
    trees = {"n_estimators": 10} if "n_estimators" in plan.candidates[0] else {}
    plan = replace(
        plan,
        candidates=[
            candidate | trees for candidate in plan.candidates[:: len(plan.candidates) // 2 or 1]
        ],
        fixed=plan.fixed | ({"epochs": 3} if "layers" in plan.fixed else {}),
        class_weights="balanced",
    )
    [expected] = risks(plan, sample, [fold])

    outcome = sample.outcome.copy()
    outcome[fold.test] = 1 - outcome[fold.test]
    np.testing.assert_array_equal(
        risks(plan, replace(sample, outcome=outcome), [fold])[0], expected
    )

    predictors = sample.predictors.copy()
    predictors.loc[fold.test[0], ["age", "chol", "thal", "cp", "ca"]] = [900, np.nan, 99, 0, 17]
    [changed] = risks(plan, replace(sample, predictors=predictors), [fold])
    np.testing.assert_array_equal(changed[1:], expected[1:])


def test_shuffled_labels_score_near_a_half_and_real_ones_do_not(cleveland, risks):
    plan, cohort = plan_of(cleveland, "logistic_regression"), cleveland.cohort
    assert 0.88 < mean_auc(risks, plan, cohort.sample, cleveland.folds) < 0.93
    scores = []
    for seed in range(5):
        outcome = np.random.default_rng(seed).permutation(cohort.sample.outcome)
        shuffled = replace(cohort, sample=replace(cohort.sample, outcome=outcome))
        folds = outer_folds(shuffled, cleveland.study)[:5]
        scores.append(mean_auc(risks, plan, shuffled.sample, folds))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


def test_noise_repeated_four_times_scores_near_a_half_for_a_forest(tmp_path, risks):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(400, 6))).add_prefix("x")
    noise["event"] = random.integers(0, 2, 400)
    pd.concat([noise] * 4).sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", index=False)
    text = '[data]\nfiles = ["a.csv"]\noutcome = "event"\n'
    data = inspect_study(Home(tmp_path), parse_study(text, tmp_path / "noise.toml"))
    plan = replace(plan_of(data, "random_forest"), candidates=[{"n_estimators": 50}])
    assert mean_auc(risks, plan, data.cohort.sample, data.folds[:5]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("name", "percent"),
    [
        ("random_forest_default", 96.00),
        ("extra_trees_default", 97.23),
        ("catboost_default", 96.31),
        ("extra_trees_published_random", 97.54),
        ("catboost_published_random", 96.31),
        ("random_forest_published_grid", 96.62),
    ],
)
def test_paper_2s_printed_accuracy_is_reproduced(name, percent, risks):
    data = bundled("paper_ensembles")
    sample, [fold] = data.cohort.sample, data.folds
    [risk] = risks(plan_of(data, name), sample, [fold])
    assert round(100 * np.mean((risk >= 0.5) == sample.outcome[fold.test]), 2) == percent


def test_each_hospital_held_out_scores_as_a_plain_pipeline_does(risks):
    data = bundled("four_hospitals")
    plan = replace(plan_of(data, "logistic_regression"), candidates=[{"C": 0.3}])
    scores = [mean_auc(risks, plan, data.cohort.sample, [fold]) for fold in data.folds]
    assert scores == pytest.approx([0.83, 0.89, 0.73, 0.75], abs=0.03)
