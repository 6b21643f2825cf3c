"""A release and a later series of patients, in process."""

from dataclasses import replace

import numpy as np

from heart_assets.science.cohort import Cohort
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.monitoring import MONITORED
from heart_assets.science.statistics.assessment import assess
from heart_assets.science.statistics.tally import Scored
from heart_assets_tests.releases import examples
from heart_assets_tests.results.studies import LazyTables


def validated_release(kind, seed, rows=1000):
    """With its performance from five folds."""
    sample = examples.patients(rows, seed, kind)[0]
    learner = "logistic_regression" if kind == "binary" else "cox"
    risks, fold = np.empty(rows), np.arange(rows) % 5
    for at in range(5):
        model = examples.final_model(learner, sample.take(np.flatnonzero(fold != at)), kind)
        risks[fold == at] = model.predict(sample.predictors[fold == at])
    scored = Scored.of(sample.outcome, risks[None], None, 0.5, sample.follow_up)
    found = assess(scored, MONITORED, 200, 0).items()
    performance = {name: [each.value[0], each.low[0], each.high[0]] for name, each in found}
    return examples.released(examples.final_model(learner, sample, kind), performance=performance)


def monitored(release, kind, seed, rows=2400, since="2025-10", followed=np.inf, **change):
    """The tables of a year of patients, in which `change` holds `since` a month. The first patient
    can have been `followed` for so long, and the last not at all."""
    sample, late = (examples.patients(rows, seed, kind, **each)[0] for each in ({}, change))
    date = np.datetime64("2025-01-01") + np.arange(rows) * 365 // rows
    changed = date >= np.datetime64(since)
    sample.predictors[changed], sample.outcome[changed] = (
        late.predictors[changed],
        late.outcome[changed],
    )
    if own := sample.follow_up:
        time, status = (
            np.where(changed, getattr(late.follow_up, n), getattr(own, n))
            for n in ("time", "status")
        )
        so_far = followed * np.linspace(1, 0.001, rows)
        own = replace(own, time=np.minimum(time, so_far), status=status * (time <= so_far))
        sample = replace(sample, outcome=own.event, follow_up=own)
    formula = examples.release_score(release)
    cohort = Cohort(
        sample,
        comparators=formula.risks(sample.predictors, str).to_frame(),
        date=date,
        formulas={"old": vars(formula)},
        released={"old": formula.as_released(sample.predictors, str)[0]},
    )
    tables = LazyTables()
    study = examples.study_of(kind, '[models]\nnames = []\n[scores.old]\nrelease = "old"')
    tables.evidence = Evidence(study, cohort, tables)
    return tables
