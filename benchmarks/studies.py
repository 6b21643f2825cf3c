"""The cohorts that the benchmarks share, each as a user's default study."""

import os
from functools import cache, partial
from pathlib import Path

from benchmarks.cohorts import (
    grouped_cohort,
    made_up_cohort,
    nonlinear_cohort,
    rare_cohort,
    write_csv,
)
from benchmarks.downloads import DOWNLOADS, flchain, framingham
from heart_assets.home import BUNDLED_STUDIES, Home
from heart_assets.study import load_study, parse_study
from heart_assets.workflow.graph import inspect_study

TWELVE = load_study(BUNDLED_STUDIES / "cleveland.toml").models.names
FOLDER = Path(os.environ.get("HEART_COHORTS", "../shared/data/cohorts")).resolve()
REAL = {
    "framingham": (framingham, "TenYearCHD"),
    "support": (lambda: FOLDER / "support.csv.gz", "hospdead"),
    "gusto": (lambda: FOLDER / "gusto.csv.gz", "day30"),
    "flchain": (flchain, "death"),
}
MADE_UP = {
    "small": partial(made_up_cohort, 300),
    "long": partial(made_up_cohort, 40_000),
    "longest": partial(made_up_cohort, 400_000),
    "wide": partial(made_up_cohort, 2000, extra_columns=484),
    "nonlinear": partial(nonlinear_cohort, 3000),
    "rare": partial(rare_cohort, 6000),
    "grouped": partial(grouped_cohort, 2400),
}
COHORTS = ("cleveland", *REAL, *MADE_UP)


def data_section(cohort):
    if cohort == "cleveland":
        text = (BUNDLED_STUDIES / "cleveland.toml").read_text()
        return text[text.index("[data]") : text.index("\n\n", text.index("[data]"))] + "\n"
    if cohort in REAL:
        return f"[data]\nfiles = '{REAL[cohort][0]()}'\noutcome = '{REAL[cohort][1]}'\n"
    file = DOWNLOADS / f"{cohort}.csv"
    if not file.exists():
        DOWNLOADS.mkdir(exist_ok=True)
        write_csv(MADE_UP[cohort](seed=7), file)
    return f"[data]\nfiles = '{file}'\noutcome = 'event'\nid = 'patient'\n"


def study_of(cohort, rest=""):
    return parse_study(data_section(cohort) + rest, DOWNLOADS / f"{cohort}.toml")


def study_data(study):
    return inspect_study(Home.from_environment(), study)


@cache
def sample_and_folds(cohort):
    data = study_data(study_of(cohort))
    return data.cohort.sample, data.folds


def fold_samples(cohort, fold):
    """Its training and held-out rows."""
    sample, folds = sample_and_folds(cohort)
    return sample.take(folds[fold].train), sample.take(folds[fold].test)
