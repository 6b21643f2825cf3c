"""Which of the cohort's columns each model takes."""

from dataclasses import replace
from difflib import get_close_matches

import pandas as pd

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.study import ModelEntry, Study


def predictors_of(study: Study, cohort: Cohort, plan: ModelPlan) -> list[str]:
    """In the cohort's order. A model that updates a score takes only those that it names."""
    entry, every = study.models.entries.get(plan.name, ModelEntry()), cohort.sample.predictors
    key = "without" if entry.predictors is None else "predictors"
    place = f"{study.locate(f'models.{plan.name}', key)}: models.{plan.name}.{key}"
    if (listed := getattr(entry, key)) is None:
        if not plan.score and not every.shape[1]:
            raise StudyError(
                f"{study.locate('models', 'names')}: models.names: the cohort has no predictor for "
                f"{plan.name}. To validate its scores alone, write `names = []`."
            )
        return [] if plan.score else list(every)
    spelling, named = {_folded(name): name for name in every}, set()
    for name in listed:
        if _folded(name) not in spelling:
            close = get_close_matches(_folded(name), spelling, 1)
            hint = f" Did you mean {spelling[close[0]]!r}?" if close else ""
            raise StudyError(f"{place}: {name!r} is not a predictor of this study.{hint}")
        named.add(spelling[_folded(name)])
    chosen = [name for name in every if (name in named) == (key == "predictors")]
    if not chosen and not plan.score:
        raise StudyError(f"{place}: no predictor is left.")
    return chosen


def sample_for(study: Study, cohort: Cohort, plan: ModelPlan) -> Sample:
    """Every row, with the model's own columns. Its score, if it has one, is the first."""
    sample, names = cohort.sample, predictors_of(study, cohort, plan)
    if not plan.score and len(names) == sample.predictors.shape[1]:
        return sample
    score = [cohort.comparators[plan.score]] if plan.score else []
    return replace(
        sample,
        predictors=pd.concat([*score, sample.predictors[names]], axis=1),
        categorical=tuple(name for name in sample.categorical if name in names),
    )


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
