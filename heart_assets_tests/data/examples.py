"""Made-up patients, and the short way from a frame to its cohort."""

from pathlib import Path

import numpy as np
import pandas as pd

from heart_assets.audit.preparation import prepare
from heart_assets.reading.cleaning import clean
from heart_assets.reading.source import SourceTable, merge_tables
from heart_assets.study import parse_study


def patients(rows=200, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(30, 85, rows).astype(float),
            "sex": random.choice(["female", "male"], rows),
            "stage": random.integers(1, 4, rows).astype(float),
            "bmi": random.normal(27, 4, rows).round(1),
            "sodium": random.normal(140, 4, rows).round(1),
            "platelets": random.normal(260, 60, rows).round(),
            "marker": random.normal(0, 1, rows).round(2),
        }
    )
    risk = (frame["age"] - 60) / 15 + frame["marker"]
    return frame.assign(event=(random.logistic(size=rows) < risk).astype(float))


def yes_no_patients(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.choice(["no", "yes"], (rows, columns))).add_prefix("sign_")
    return frame.assign(event=random.binomial(1, 0.2 + 0.4 * (frame["sign_0"] == "yes")))


def study_of(lines="", outcome="event"):
    text = f'[data]\nfiles = ["cohort.csv"]\noutcome = "{outcome}"\n{lines}'
    return parse_study(text, Path("study.toml"))


def table(frame, name="cohort.csv"):
    return SourceTable.from_frame(frame, name)


def cleaned(frame, lines="", outcome="event"):
    return clean(table(frame), study_of(lines, outcome))


def prepared(frames, lines="", outcome="event", external=None):
    frames = frames if isinstance(frames, list) else [frames]
    source = merge_tables([table(frame, f"{place}.csv") for place, frame in enumerate(frames)])
    study = study_of(lines, outcome)
    later = [] if external is None else [table(external, "later.csv")]
    return prepare(study, clean(source, study), later)


def found(result, kind):
    return result.findings[result.findings["kind"] == kind].to_dict("records")


def stops(result):
    return "\n".join(check.message for check in result.checks.values() if check.blocking)


def save(frame, name="cohort.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name
