"""Which fits a study needs: each model's folds, the sensitivity analyses and the final models."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort
from heart_assets.science.fitting.checking import check_plan, supports_weights
from heart_assets.science.fitting.plan import ModelPlan, for_cohort, plan_models, plan_scores
from heart_assets.science.fitting.predictor_sets import sample_for
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.recipes.missing import COMPARED_ABOVE, TREATMENTS, incomplete_share
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.science.schemes.base import Fold
from heart_assets.study import Study
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.model_tasks import ModelTasks, Task, sample_digest


class Refit(NamedTuple):
    analysis: str
    model: str
    fold: Fold
    task: Task


class StudyFits:
    def __init__(self, study: Study, cohort: Cohort, folds: list[Fold], fitter: Fitter) -> None:
        self.study, self.cohort, self.folds, self.fitter = study, cohort, folds, fitter
        sample, shuffles = cohort.sample, study.evaluation.permutations
        plans = [for_cohort(plan, len(sample)) for plan in plan_models(study)]
        if twins := {plan.name for plan in plans} & set(cohort.comparators):
            raise StudyError(
                f"{study.locate('data', 'comparators')}: data.comparators: {min(twins)!r} "
                "is also the name of a model. Rename the column."
            )
        self._digests: dict[tuple[str, ...], str] = {}
        self.models = {plan.name: self._tasks_of(plan) for plan in plans}
        self.scores = {plan.name: self._tasks_of(plan) for plan in plan_scores(study)}
        self.fold_tasks = {
            name: {fold.name: model.fold(fold, shuffles) for fold in folds}
            for name, model in self.models.items()
        }

    def _tasks_of(self, plan: ModelPlan) -> ModelTasks:
        sample = sample_for(self.study, self.cohort, plan)
        if (columns := tuple(sample.predictors)) not in self._digests:
            self._digests[columns] = sample_digest(sample)
        return ModelTasks(plan, sample, self._digests[columns], self.fitter.store)

    def is_complete(self, name: str) -> bool:
        return not self.fitter.outstanding(self.fold_tasks[name].values())

    @property
    def has_results(self) -> bool:
        return bool(self.complete) or not self.models

    @cached_property
    def complete(self) -> list[str]:
        """The models whose folds are all stored. Asked only once the run's folds are fitted."""
        return list(filter(self.is_complete, self.models))

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                check_plan(self.models[name].plan)
            except StudyError as error:
                raise StudyError(f"{self.study.locate('models', name)}: {error}") from None

    def finals(self, names: Collection[str]) -> dict[str, Task]:
        """Those of the named models, and of the existing scores."""
        metadata = {
            "study": self.study.name,
            "as_published": self.study.replication.as_published,
            "coded_gaps": self.cohort.coded_gaps,
        }
        if when := outcome_of(self.study).by_when(self.study.data):
            metadata["by_when"] = when
        finals = {}
        for name, model in ({name: self.models[name] for name in names} | self.scores).items():
            own: dict[str, Any] = {"model": name}
            if model.plan.score:
                own["score"] = self.cohort.formulas[model.plan.score]
            finals[name] = model.final(metadata | own)
        return finals

    def reimputed(self, name: str) -> Iterator[Refit]:
        """Each fold's chosen settings with the other treatments, if many rows lack a value."""
        model = self.models[name]
        rows = RECIPES[model.plan.scaling].usable(model.sample)
        if (
            incomplete_share(model.sample if rows is None else model.sample.take(rows))
            > COMPARED_ABOVE
        ):
            for other, treatment in TREATMENTS.items():
                if other != model.plan.missing_data and treatment.suits(model.sample):
                    for fold in self.folds:
                        yield Refit(other, name, fold, model.reimputed(fold, other))

    def refits(self, names: Collection[str]) -> Iterator[Refit]:
        """Each fold's chosen settings, with one change."""
        weighted = self.study.models.class_weights == "balanced"
        analysis, weights = ("unweighted", "none") if weighted else ("weighted", "balanced")
        counts = self.cohort.alternative_counts
        # After a sized search, refits in every repeat would cost as much as the study itself.
        folds = [
            fold for fold in self.folds if not fold.repeat or self.study.models.tuning == "grid"
        ]
        for name in names:
            model = self.models[name]
            for fold in folds:
                if not model.plan.horizons and supports_weights(model.plan):
                    yield Refit(analysis, name, fold, model.reweighted(fold, weights))
                if counts is not None and counts[fold.test].any():
                    copies = "without_copies" if counts.min() == 0 else "with_copies"
                    yield Refit(copies, name, fold, model.recounted(fold, counts))
