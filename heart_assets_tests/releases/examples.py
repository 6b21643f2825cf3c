"""Made-up patients with a known true risk, and releases made from them in process."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from heart_assets.reading import Batch
from heart_assets.reading.new_patients import Seen
from heart_assets.reading.releases import Release
from heart_assets.reading.scores import Formula
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.summary import summarise
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets.science.tuning.search import choose_on
from heart_assets.study import parse_study
from heart_assets.workflow.exporting import without_rare_levels
from heart_assets.workflow.scoring import Scoring

PAIN, PRESSURE = "pain, [type]; --", '血压 "x" </script>'
LEVELS = ["none", "it's <b>mild</b>", "severe\\ 100%"]
TIMED = 'time = "days"\nhorizon = [5, 2]'
KINDS = {"binary": "", "timed": TIMED, "competing": f'{TIMED}\ncompeting = "other"'}
ABOUT = {
    **dict.fromkeys(["software", "study", "description", "model", "outcome"], "made up"),
    **dict.fromkeys(["population", "validation", "predictors"], "made up"),
    **{name: [] for name in ("warnings", "limits")},
    "other_risks": ["Earlier", "Competing"],
    "performance": {},
    "labels": {},
}


def patients(rows, seed, kind="binary", missing=0.05, offset=0.0, older=0.0, effect=1.0):
    """A sample, and each row's true risk."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(60 + older, 9, rows).round(),
            PAIN: random.choice(LEVELS, rows),
            "select": random.integers(0, 2, rows).astype(float),
            PRESSURE: random.normal(130, 15, rows),
        }
    )
    score = (frame["age"] - 60) / 12 + 0.8 * (frame[PAIN] == LEVELS[2]) - 0.5 * frame["select"]
    score = effect * score.to_numpy() + offset
    frame = frame.mask(random.random(frame.shape) < missing)
    if kind == "binary":
        truth = expit(score - 1)
        return Sample(frame, (PAIN, "select"), (random.random(rows) < truth).astype(int)), truth
    hazard, rival = 0.06 * np.exp(score), 0.05 if kind == "competing" else 1e-12
    times = random.exponential([np.full(rows, 12.0), 1 / hazard, np.full(rows, 1 / rival)])
    follow_up = FollowUp(times.min(axis=0), times.argmin(axis=0), (5.0, 2.0), kind == "competing")
    truth = hazard / (hazard + rival) * -np.expm1(-5 * (hazard + rival))
    return Sample(frame, (PAIN, "select"), follow_up.event, None, follow_up), truth


def study_of(kind="binary", more=""):
    text = f'[data]\nfiles = "a.csv"\noutcome = "y"\ndate = "day"\n{KINDS[kind]}\n{more}'
    return parse_study(text, Path("trial.toml"))


def final_model(learner, sample, kind="binary", models="", formula=None, tuned=False):
    scores = '[scores.old]\nsql = "age"' * bool(formula)
    (plan,) = plan_models(study_of(kind, f'[models]\nnames = ["{learner}"]\n{models}\n{scores}'))
    metadata = {
        "study": "s",
        "model": learner,
        "as_published": False,
        "coded_gaps": {"age": [99.0]},
    }
    if formula:
        risks = formula.risks(sample.predictors, str)
        columns = pd.concat([risks, sample.predictors[PRESSURE]], axis=1)
        sample = replace(sample, predictors=columns, categorical=())
        metadata["score"] = asdict(formula)
    params = choose_on(plan, sample).params if tuned else plan.candidates[-1]
    model = fit_model(plan, params, sample)
    return replace(model, metadata=metadata, summary=summarise(model, sample))


def released(model, **about):
    model, hidden = without_rare_levels(model)
    horizon = next(iter(model.plan.horizons), None)
    return Release.of(model, ABOUT | {"rare_levels": hidden, "horizon": horizon} | about)


def sql_score(sql):
    inputs = [Seen("age", None, 60.0, 30.0, 90.0, 9.0), Seen(PAIN, LEVELS, "none")]
    return Formula("old", sql, inputs, ["age", "pain"])


def release_score(release):
    inputs = Scoring.of_release(release, ()).seen
    return Formula("old", "", inputs, [seen.name for seen in inputs], release.content)


def scored(release, frame, explain=False):
    batch = Batch("new", frame, np.arange(len(frame)))
    [result] = Scoring.of_release(release, (), explain).batches(iter([batch]), "")
    return result.added
