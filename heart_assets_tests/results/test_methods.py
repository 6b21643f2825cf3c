"""The Methods and the checklist say what ran, and nothing else, across a matrix of studies."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lxml import html

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.methods.paragraphs import methods
from heart_assets.science.fitting.plan import plan_models, plan_note
from heart_assets.science.learners.registry import LEARNERS
from heart_assets.science.learners.words import Choices
from heart_assets.science.recipes.missing import TREATMENTS
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.science.recipes.words import RECIPE_WORDS, TREATMENT_WORDS
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets_tests.results.studies import (
    full_tables,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)

ONE, SCORE = 'names = ["logistic_regression"]', '[scores.old]\nsql = "age / 100"'
TIMED = 'time = "years"\nhorizon = 5'
STUDIES = {
    "one": {"models": f"{ONE}\nfinal_models = false", "validation": "repeats = 1", "whole": True},
    "sized": {"models": 'names = ["svm", "xgboost", "dl1", "spline_regression"]'},
    "grid": {
        "models": 'names = ["logistic_regression", "xgboost", "svm", "dl1"]\ntuning = "grid"\n'
        'class_weights = "balanced"\nmissing_data = "chained"',
        "fitted": 2,
        "validation": 'scheme = "leave_one_site_out"',
    },
    "own": {
        "models": 'names = ["lasso", "recalibration"]\nscaling = "min_max"\n[models.lasso]\n'
        'learner = "logistic_regression"\ntuning = "fixed"\nwithout = ["Marker"]\n'
        f'fixed = {{ l1_ratio = 1, class_weight = "balanced" }}\n{SCORE}',
        "validation": 'scheme = "holdout"',
        "data": 'external = "later.csv"',
    },
    "alone": {"models": f"names = []\n{SCORE}"},
    "alone_by_period": {"models": f"names = []\n{SCORE}", "validation": 'scheme = "temporal"'},
    "timed": {"models": 'names = ["cox"]', "data": TIMED, "validation": 'scheme = "temporal"'},
    "competing": {"models": 'names = ["random_forest"]', "data": f"{TIMED}\ncompeting = 2"},
}
# Each phrase, and exactly the studies whose Methods hold it.
PHRASES = {
    "variance between repeats": "sized competing",
    "particular to heart-assets": "sized competing",
    "mean over the repeats": "sized competing",
    "Nadeau": "one sized competing",
    "same splits": "sized grid own",
    "nested": "one sized grid timed competing",
    "from the whole cohort": "sized grid own timed competing",
    "picking a winner": "sized grid own",
    "Holm": "sized own",
    "called equivalent": "sized grid own",
    "support vector machine": "sized",
    "Platt": "sized",
    "Nystroem": "sized",
    "For support vector machine, settings were chosen by ROC-AUC": "sized",
    "chosen by log loss": "one sized grid timed competing",
    "grid search": "grid",
    "until they stopped improving": "one sized timed competing",
    "early stopping on the loss": "sized",
    "trees were added until": "sized",
    "with no early stopping": "grid",
    "ridge (L2)": "one sized grid timed",
    "lasso (L1)": "own",
    "lasso (logistic regression)": "own",
    "did not include Marker": "own",
    "restricted cubic spline": "sized",
    "from 0 to 1": "own",
    "standardised": "one sized grid timed competing",
    "median": "sized timed competing",
    "chained equations": "grid",
    "had a missing value": "one own",
    "inverse proportion": "grid",
    "as the model’s settings say": "own",
    "new intercept and slope": "own",
    "existing score old": "own alone alone_by_period",
    "external validation": "own",
    "later.csv (60 patients": "own",
    "No model was fitted": "alone alone_by_period",
    "training": "one sized grid own timed competing",
    "held-out": "one sized grid own timed competing",
    "Riley": "one sized grid own timed competing",
    "doubled for": "timed",
    "DeLong": "own alone",
    "random-effects": "grid",
    "Efron": "timed",
    "censor": "timed competing",
    "deciles": "competing",
    "competing event": "competing",
    "Aalen": "competing",
    "logistic recalibration": "one sized grid own alone alone_by_period",
    "keras": "sized",
    "xgboost 1.0": "sized grid",
}


def study_tables(models, data="", validation="repeats = 2", fitted=None, whole=False):
    study = make_study(
        f'site = "site"\ndate = "day"\n{data}', validation, more=f"[models]\n{models}"
    )
    cohort, log_odds = make_cohort(sites=3)
    sample = cohort.sample
    if whole:
        sample = replace(sample, predictors=sample.predictors.fillna({"marker": 0}))
    if study.data.time:
        ends, leaves = np.random.default_rng(0).exponential([8 * np.exp(-log_odds), [12] * 300])
        status = np.where(ends < leaves, 1, 2 * (np.arange(300) % 2) * bool(study.data.competing))
        follow_up = FollowUp(np.minimum(ends, leaves), status, (5.0,))
        sample = replace(sample, outcome=follow_up.event, follow_up=follow_up)
    plans = plan_models(study)
    names = [plan.name for plan in plans[:fitted]]
    risks = noisy_risks(log_odds, dict.fromkeys([*names, *study.scores], 0.5))
    cohort = replace(cohort, sample=sample, comparators=pd.DataFrame(risks)[list(study.scores)])
    tables = tables_for(study, cohort, risks, list(study.scores))
    rows = [
        {"model": plan.name, "label": plan.label, "note": plan_note(plan), "complexity": 1}
        | {"learner": plan.learner, "complete": plan.name in names}
        for plan in plans
    ]
    tables["models"] = pd.concat([pd.DataFrame(rows), tables["models"][len(names) :]])
    if study.models.final_models:
        tables["final_models"] = pd.DataFrame({"model": list(risks)})
    if study.data.external:
        later = tables["predictions"].assign(file="later.csv", patient=lambda rows: rows["row_id"])
        tables["external_predictions"] = later
    libraries = ["numpy", *(name for plan in plans for name in plan.entry.libraries)]
    tables["provenance"] = pd.DataFrame({"kind": "library", "name": libraries, "value": "1.0"})
    return tables


@cache
def methods_of(name):
    tables = study_tables(**STUDIES[name])
    return "\n".join(methods(Results(tables.evidence.study, tables)).values())


@pytest.mark.parametrize("name", STUDIES)
def test_the_methods_hold_just_what_ran(name):
    found = {phrase for phrase in PHRASES if phrase in methods_of(name)}
    assert found == {phrase for phrase, studies in PHRASES.items() if name in studies.split()}


def test_the_methods_say_which_models_a_sensitivity_analysis_refitted():
    tables = full_tables(
        "holdout", models='[models]\nnames = ["a", "b"]\na.learner = "svm"\nb.learner = "svm"'
    )
    refits = tables["sensitivity_predictions"]
    tables["missing_data_predictions"] = refits[refits["model"] == "a"].assign(analysis="indicator")
    text = methods(Results(tables.evidence.study, tables))["further-analyses"]
    assert "every model with balanced class weights" in text
    assert "refitted a with missing indicators" in text


def test_every_learner_and_recipe_has_its_words():
    assert (RECIPE_WORDS.keys(), TREATMENT_WORDS.keys()) == (RECIPES.keys(), TREATMENTS.keys())
    for name, entry in LEARNERS.items():
        assert entry.words(Choices(name, entry.fixed, entry.grid, False, entry.size)), name


def answers(tables, folder):
    page = html.parse(publish(folder, tables, figures=False))
    rows = {row[0].text: row[2] for row in page.xpath("//table[@class='checklist']/tbody/tr")}
    for link in (link for cell in rows.values() for link in cell.iter("a")):
        (place,) = page.xpath("//*[@id=$name]", name=link.get("href")[1:])
        names = place.xpath("./p/b/text() | ancestor::section/h2/text() | @aria-label")
        assert link.text in [name.rstrip(".") for name in names]
    return {number: cell.text_content() for number, cell in rows.items()}


def test_the_checklist_names_each_answers_place(tmp_path):
    found = answers(full_tables("leave_one_site_out"), tmp_path)
    assert (found["12a"], found["23a"], found["12f"]) == ("Methods", "Table 1", "For the author")
    assert found["20b"].endswith("in part; the rest for the author")


def test_the_checklist_claims_no_fitting_for_a_score_alone(tmp_path):
    tables = study_tables(**STUDIES["alone"])
    tables["final_models"]["params"] = "{}"
    found = answers(tables, tmp_path)
    assert {found[item] for item in ("10", "12b", "12c", "13", "22", "24")} == {"For the author"}
    assert found["11"] == found["12g"] == "Methods"
