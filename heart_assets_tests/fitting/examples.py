"""Made-up samples and plans for the fitting tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.tuning.search import combine, score_part, search_parts
from heart_assets.study import parse_study


def make_sample(rows=120, seed=0, grouped=False):
    """Ties, gaps, text levels, and names that LightGBM and XGBoost would reject."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "pain, [type]": random.choice(["none", "mild", "severe"], rows),
            "age": random.integers(30, 80, rows).astype(float),
            "sex": random.integers(0, 2, rows).astype(float),
            '血压 <"x">': random.normal(130, 15, rows),
            "noise": random.normal(size=rows).round(1),
        }
    )
    log_odds = (frame["age"] - 62) / 8 + 1.5 * (frame["pain, [type]"] == "severe") - frame["sex"]
    outcome = (random.logistic(size=rows) < log_odds).to_numpy().astype(int)
    for name in frame:
        frame[name] = frame[name].mask(random.random(rows) < 0.04)
    patient = random.integers(0, rows // 2, rows) if grouped else None
    return Sample(frame, ("pain, [type]", "sex"), outcome, patient)


def plans_of(models, validation="inner_folds = 2", tuning="grid"):
    text = f'[data]\nfiles = "a.csv"\noutcome = "y"\n[validation]\n{validation}\n[models]\n{models}'
    study = parse_study(text, Path("trial.toml"))
    tuned = study.models.model_copy(update={"tuning": tuning})
    return plan_models(study.model_copy(update={"models": tuned}))


def plan_of(name, entry="", models="", **options):
    return plans_of(f'names = ["{name}"]\n{models}\n[models.{name}]\n{entry}', **options)[0]


def inner_means(plan, sample):
    parts = search_parts(plan, len(sample))
    return combine(plan, parts, [score_part(plan, part, sample) for part in parts])


BOOSTING = "n_estimators = [4, 9], learning_rate = [0.05, 0.5]"
FOREST = 'grid = {n_estimators = [3, 8], max_depth = [2, "None"]}'
NETWORK = "fixed = {epochs = 30, initialisations = 2, learning_rate = 0.01}"
CLASSICAL = {
    "logistic_regression": "grid = {C = [0.01, 1, 100]}",
    "svm": 'grid = [{kernel = ["linear"], C = [0.1, 1]}, {kernel = ["rbf"], gamma = [0.1]}]',
    "random_forest": FOREST,
    "extra_trees": FOREST,
    "gradient_boosting": f"grid = {{{BOOSTING}}}",
    "xgboost": f"grid = {{{BOOSTING}}}",
    "lightgbm": f"grid = {{{BOOSTING}}}\nfixed = {{min_child_samples = 5}}",
    "catboost": f"grid = {{{BOOSTING}}}",
}
REGRESSIONS = dict.fromkeys(["spline_regression", "elastic_net"], "grid = {penalty = [2, 0.5]}")
SMALL = CLASSICAL | REGRESSIONS | dict.fromkeys(["dl1", "dl2", "dl3", "dl4"], NETWORK)
