"""The cohorts that the benchmarks share, each as a user's default study."""

from functools import cache
from pathlib import Path

from benchmarks.cohorts import made_up_cohort, write_csv
from benchmarks.downloads import DOWNLOADS, framingham
from heart_assets.home import BUNDLED_STUDIES, Home
from heart_assets.study import parse_study
from heart_assets.workflow.graph import inspect_study

IN_FOLDER = {
    "support": ("support.csv.gz", 'outcome = "hospdead"'),
    "gusto": ("gusto.csv.gz", 'outcome = "day30"'),
    "rotterdam": ("rotterdam.csv", 'outcome = "status"\nexclude = "time"'),
}
MADE_UP = {"small": (300, 0), "wide": (2000, 484), "long": (40_000, 0), "longest": (400_000, 0)}
COHORTS = ("cleveland", "framingham", *IN_FOLDER, *MADE_UP)


def data_section(cohort, folder):
    if cohort == "cleveland":
        text = (BUNDLED_STUDIES / "cleveland.toml").read_text()
        return text[text.index("[data]") : text.index("\n\n", text.index("[data]"))] + "\n"
    if cohort == "framingham":
        file, keys = framingham(), 'outcome = "TenYearCHD"'
    elif cohort in MADE_UP:
        file, keys = DOWNLOADS / f"{cohort}.csv", 'outcome = "event"\nid = "patient"'
        if not file.exists():
            DOWNLOADS.mkdir(exist_ok=True)
            write_csv(made_up_cohort(MADE_UP[cohort][0], 7, MADE_UP[cohort][1]), file)
    else:
        file, keys = Path(folder).resolve() / IN_FOLDER[cohort][0], IN_FOLDER[cohort][1]
    return f"[data]\nfiles = '{file}'\n{keys}\n"


def study_of(cohort, folder, rest=""):
    return parse_study(data_section(cohort, folder) + rest, DOWNLOADS / f"{cohort}.toml")


def study_data(study):
    return inspect_study(Home.from_environment(), study)


@cache
def sample_and_folds(cohort, folder):
    data = study_data(study_of(cohort, folder))
    return data.cohort.sample, data.folds
