"""The case mix of each external file and period, beside that of the rows that trained its model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.description import SHOWN_LEVELS
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.levels import as_levels
from heart_assets.science.evaluation.result import Rows, by_period, has_external, result
from heart_assets.science.recipes.predictors import level_text
from heart_assets.science.statistics.tally import ratio
from heart_assets.tables import integer, number, text


def _populations(evidence: Evidence) -> Iterator[tuple[str, Sample, Sample]]:
    """Each one's name, its rows and those that it is set against."""
    cohort = evidence.cohort
    for fold in evidence.scheme.folds(cohort) if by_period(evidence.study) else ():
        before = cohort.sample.take(fold.train) if evidence.study.fits_models else cohort.sample
        yield str(fold.label), cohort.sample.take(fold.test), before
    for file, sample in cohort.external.items():
        yield file, sample, cohort.sample


def _variables(
    sample: Sample, levels: dict[str, list[str]]
) -> Iterator[tuple[str | None, str | None, pd.Series]]:
    yield None, None, pd.Series(sample.endpoint.observed, dtype=float).dropna()
    for name, values in sample.predictors.items():
        if name not in levels:
            yield name, None, values.dropna()
            continue
        codes, distinct = pd.factorize(values.dropna())
        for level in levels[name]:
            matches = np.array([level_text(each) == level for each in distinct], dtype=float)
            yield name, level, pd.Series(matches[codes])


@result(
    "One row for the outcome, and each number and level, in each external file and tested period.",
    {
        "population": text("The external file or the period."),
        "predictor": text("The column; NULL for the outcome."),
        "level": text("The level; NULL for a number."),
        "rows": integer("Rows with a recorded value."),
        "mean": number("The mean, or the share with the level or the event."),
        "training_mean": number("The same in the training rows; with no model, the whole cohort."),
        "standardised_difference": number("Their difference, over the pooled standard deviation."),
    },
    needs=(),
    applies=lambda study: by_period(study) or has_external(study),
)
def case_mix(evidence: Evidence) -> Rows:
    sample, levels = evidence.cohort.sample, {}
    for name in sample.categorical:
        values = sample.predictors[name]
        shown = set(as_levels(values, SHOWN_LEVELS, sample.patient).categories)
        named = [
            text for text in map(level_text, sorted(values.dropna().unique())) if text in shown
        ]
        levels[name] = named[values.nunique() == len(named) == 2 :]
    for population, here, before in _populations(evidence):
        pairs = zip(_variables(here, levels), _variables(before, levels), strict=True)
        for (predictor, level, own), (*_, trained) in pairs:
            spread = np.sqrt((own.var() + trained.var()) / 2)
            yield {
                "population": population,
                "predictor": predictor,
                "level": level,
                "rows": len(own),
                "mean": own.mean(),
                "training_mean": trained.mean(),
                "standardised_difference": float(ratio(own.mean() - trained.mean(), spread)),
            }
