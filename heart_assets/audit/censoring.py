"""Whether a cohort's follow-up can give the risk by each horizon."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from heart_assets.audit.findings import KEPT, Finding, column_error, counted
from heart_assets.errors import StudyError
from heart_assets.reading.cells import label, listing
from heart_assets.reading.source import Labelling
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.recipes.registry import Standard
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.science.statistics.cox import PartialLikelihood
from heart_assets.science.statistics.follow_up import CENSORED, EVENT
from heart_assets.study import Study

FEW_UNCENSORED = 0.2
SAME_TIME = 0.9  # a rank correlation with the time that no predictor reaches honestly
_MAX_ROWS, _MAX_LEVELS = 10_000, 20
_FEWEST_CENSORED = 20
_TELLING_SPREAD = 0.15  # of the log hazard of censoring, beyond what chance gives


def horizon_findings(study: Study, sample: Sample, horizons: list[float]) -> list[Finding]:
    findings, follow_up, name = [], sample.follow_up, study.data.time
    for horizon in horizons if follow_up else ():
        assert follow_up
        own, words = follow_up.at(horizon), horizon_words(study.data, horizon)
        longest, followed = own.time.max(), int(own.beyond.sum())
        if not followed:
            message = (
                f"Nobody is followed beyond the horizon of {label(horizon)}: the longest time in "
                f"{name!r} is {label(longest)}."
            )
            advice = "a shorter `horizon`, in the unit of that column"
            if longest == horizon:
                message += " Follow-up that was cut at exactly the horizon causes this."
                advice = "a `horizon` just under it"
            action = f"The run stops. Write {advice}, in {study.locate('data', 'horizon')}."
            findings.append(Finding("short_follow_up", "error", message, action, name))
        elif own.uncensored[-1] < FEW_UNCENSORED:
            message = (
                f"Few patients reach the horizon of {words}: {counted(followed, 'row')}, and the "
                f"chance of staying uncensored that long is {own.uncensored[-1]:.0%}."
            )
            action = "Each stands for many, so the results are unstable. Prefer a shorter horizon."
            findings.append(Finding("short_follow_up", "warning", message, action, name, followed))
    return findings


def censoring_findings(study: Study, cohort: Cohort, labelling: Labelling) -> list[Finding]:
    if cohort.sample.follow_up is None:
        return []
    return [
        *horizon_findings(study, cohort.sample, study.data.horizon),
        *_short_parts(study, cohort),
        *_several_censored_values(study, labelling),
        *_explained_censoring(cohort.sample),
    ]


def second_times(sample: Sample, keep: list[str], named: set[str | None]) -> list[Finding]:
    """Predictors that follow the time so closely that they must be measured with it."""
    if (follow_up := sample.follow_up) is None:
        return []
    rows, findings = _some_rows(sample), []
    time, events = pd.Series(follow_up.time[rows]), follow_up.status[rows] == EVENT
    for name, column in sample.take(rows).predictors.items():
        if name in sample.categorical or name in named or column[events].nunique() < 3:
            continue
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant time
            strength = abs(column[events].rank().corr(time[events].rank(), min_periods=15))
        if strength >= SAME_TIME:
            fact = (
                f"{name!r} looks like a second follow-up time: among those with the event, its "
                f"rank correlation with the time is {strength:.2f}."
            )
            where = (str(name), int(column.count()), "")
            if name in keep:
                findings.append(Finding("follow_up", "info", fact, KEPT, *where))
            else:
                message = f"{fact} It is not known at the start, so it leaks."
                findings.append(column_error("follow_up", message, *where))
    return findings


def _some_rows(sample: Sample) -> np.ndarray:
    """One row of each patient, and no more than a test needs."""
    rows = np.arange(len(sample))
    rows = rows if sample.patient is None else np.unique(sample.patient, return_index=True)[1]
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_ROWS])


def _short_parts(study: Study, cohort: Cohort) -> list[Finding]:
    scheme, follow_up = scheme_of(study), cohort.sample.follow_up
    assert follow_up
    try:
        folds = scheme.folds(cohort) if scheme.separates and follow_up.beyond.any() else []
    except StudyError:
        return []  # the folds themselves say why there are none
    uncensored = {fold.label: follow_up.take(fold.test).uncensored[-1] for fold in folds}
    findings = []
    for names, fact, action in (
        (
            [name for name, chance in uncensored.items() if chance == 0],
            "nobody is followed beyond the horizon",
            "Its metrics are undefined, and the means leave it out.",
        ),
        (
            [name for name, chance in uncensored.items() if 0 < chance < FEW_UNCENSORED],
            "few patients reach the horizon",
            "Its metrics are unstable. Prefer a shorter horizon.",
        ),
    ):
        if names:
            message = f"In the {scheme.part} {listing(names)}, {fact}."
            findings.append(Finding("short_follow_up", "warning", message, action, study.data.time))
    return findings


def _several_censored_values(study: Study, labelling: Labelling) -> list[Finding]:
    count = len(labelling.negative) - len(labelling.competing)
    message = f"{count} values of {study.data.outcome!r} are all read as censored."
    action = "If one of them rules the event out, as another death does, list it under `competing`."
    return [Finding("censored_values", "warning", message, action, study.data.outcome)] * (
        count > 1
    )


def _explained_censoring(sample: Sample) -> list[Finding]:
    """By a Cox model of censoring. It takes the whole follow-up, which has more power."""
    sample = sample.take(_some_rows(sample))
    follow_up, columns = sample.follow_up, sample.predictors.nunique()
    assert follow_up
    names = [
        name
        for name, values in columns.items()
        if values > 1 and (name not in sample.categorical or values <= _MAX_LEVELS)
    ]
    censored, early = follow_up.status == CENSORED, (follow_up.ending == CENSORED).sum()
    if early < max(_FEWEST_CENSORED, 2 * len(names)) or not 0 < len(names) <= 200:
        return []
    recipe = Standard.fit(replace(sample, predictors=sample.predictors[names]))
    matrix, ridge = recipe.transform(sample.predictors).clip(-5, 5), np.ones(recipe.width)
    likelihood = PartialLikelihood(matrix, follow_up.time, censored)
    fit = likelihood.maximise(ridge, np.zeros(recipe.width))
    statistic, df = likelihood.ratio_statistic(fit), np.linalg.matrix_rank(np.cov(matrix.T))
    p_value = chdtrc(df, statistic)
    if p_value >= 0.01 or (statistic - df) / censored.sum() < _TELLING_SPREAD**2:
        return []
    spread = pd.Series({name: (matrix[:, at] @ fit[at]).std() for name, at in recipe.spans.items()})
    message = (
        f"The predictors explain when patients are censored (χ² {statistic:.1f} on {df} "
        f"degrees of freedom), above all {listing(spread.nlargest(2).index)}."
    )
    action = (
        "The models allow for that, but the metrics weight all patients alike for censoring, and "
        "may be biased. A shorter horizon has less censoring."
    )
    return [Finding("explained_censoring", "warning", message, action, None, int(censored.sum()))]
