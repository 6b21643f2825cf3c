"""What results are computed from, with the intermediates that several of them share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Cohort
from heart_assets.science.evaluation.thresholds import event_rate, threshold_of
from heart_assets.science.metrics.registry import METRICS, measure, metrics_of
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.science.statistics.assessment import Assessed, assess
from heart_assets.science.statistics.bootstrap import resample
from heart_assets.science.statistics.estimates import (
    Estimate,
    moments,
)
from heart_assets.science.statistics.tally import Scored, Tally
from heart_assets.study import Study

SCORES = ("models", "predictions")  # the tables behind every cached property of Evidence


@dataclass(frozen=True)
class HeldOut:
    repeat: int
    fold: int
    rows: np.ndarray


class Evidence:
    def __init__(self, study: Study, cohort: Cohort, tables: Mapping[str, pd.DataFrame]) -> None:
        self.study = study
        self.cohort = cohort
        self.tables = tables
        self.scheme = scheme_of(study)
        self.measured = metrics_of(cohort.sample.endpoint)
        self.metrics = [name for name in self.measured if METRICS[name].summarised]
        self._restricted: dict[tuple[int, ...], Evidence] = {}
        self.draws = study.evaluation.bootstrap
        self.seed = study.validation.seed

    @cached_property
    def event_rate(self) -> float:
        return event_rate(self.cohort)

    @cached_property
    def threshold(self) -> float:
        return threshold_of(self.study, self.cohort)

    @cached_property
    def catalogue(self) -> pd.DataFrame:
        """The complete models and the comparators, indexed by name, in the study's order."""
        models = self.tables["models"].astype({"model": str}).set_index("model")
        models = models.assign(comparator=models["learner"] == "comparator")
        return models[models["complete"].astype(bool) | models["comparator"]]

    @cached_property
    def models(self) -> list[str]:
        return list(self.catalogue.index)

    @cached_property
    def is_comparator(self) -> np.ndarray:
        return self.catalogue["comparator"].to_numpy(dtype=bool)

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Risks as (models, repeats, rows), and each row's fold in each repeat or -1."""
        predictions = self.tables["predictions"]
        shape = (int(predictions["repeat"].max()) + 1, len(self.cohort.sample))
        risks, fold = np.full((len(self.models), *shape), np.nan), np.full(shape, -1)
        for index, model in enumerate(self.models):
            own = predictions[predictions["model"] == model]
            cells = own["repeat"].to_numpy(dtype=int), own["row_id"].to_numpy(dtype=int)
            risks[index][cells], fold[cells] = own["risk"], own["fold"]
        return risks, fold

    def shared_with(self, models: tuple[int, ...]) -> "Evidence":
        """The same evidence, on the rows to which all these models give a risk."""
        if not models:
            return self
        if models not in self._restricted:
            (risks, fold), other = self._layout, Evidence(self.study, self.cohort, self.tables)
            absent = np.isnan(risks[list(models)]).any(axis=0)
            other._layout = np.where(absent, np.nan, risks), fold
            self._restricted[models] = other
        return self._restricted[models]

    @cached_property
    def folds(self) -> list[HeldOut]:
        return [
            HeldOut(repeat, int(fold), np.flatnonzero(of_row == fold))
            for repeat, of_row in enumerate(self._layout[1])
            for fold in np.unique(of_row[of_row >= 0])
        ]

    def held_out(self, fold: HeldOut) -> Scored:
        return self.of_fold(fold.rows, self._layout[0][:, fold.repeat, fold.rows])

    def of_fold(self, rows: np.ndarray, risks: np.ndarray) -> Scored:
        """A random fold shares the cohort's censoring weights. Any other estimates its own."""
        scored, follow_up = self._scored(rows, risks), self.cohort.sample.follow_up
        if follow_up and self.scheme.resamples:
            return replace(scored, follow_up=follow_up.part(rows))
        return scored

    @cached_property
    def pooled_rows(self) -> np.ndarray:
        return np.flatnonzero(self._layout[1][0] >= 0)

    @cached_property
    def pooled(self) -> Scored:
        """One risk for each held-out row: its mean over the repeats."""
        # Averaging offsets keeps a risk that never changes exact, on its side of a threshold.
        risks = np.stack([own[0] + (own - own[0]).mean(axis=0) for own in self._layout[0]])
        return self._scored(self.pooled_rows, risks[:, self.pooled_rows])

    @cached_property
    def test_sets(self) -> list[Scored]:
        """Sets within which risks may be ranked together. Ranking across sites would credit a
        model for knowing which site has more disease."""
        if self.scheme.separates:
            return [self.held_out(fold) for fold in self.folds]
        return [self.pooled]

    def _scored(self, rows: np.ndarray, risks: np.ndarray) -> Scored:
        sample = self.cohort.sample
        patient = None if sample.patient is None else sample.patient[rows]
        follow_up = sample.follow_up and sample.follow_up.take(rows)
        return Scored.of(sample.outcome[rows], risks, patient, self.threshold, follow_up)

    @cached_property
    def fold_values(self) -> dict[str, np.ndarray]:
        return self.by_fold(self.measured)

    def by_fold(
        self, names: Sequence[str], view: Callable[[Tally], Tally] = lambda tally: tally
    ) -> dict[str, np.ndarray]:
        """Each metric as (models, folds)."""
        tallies = (self.held_out(fold).tallies for fold in self.folds)
        values = np.array([[measure(view(each), names)[:, 0] for each in own] for own in tallies])
        return dict(zip(names, values.T, strict=True))

    @cached_property
    def fold_assessments(self) -> list[dict[str, Assessed]]:
        """Where each test set's own sampling error enters the inference."""
        if not self.scheme.needs_variances:
            return []
        return [self.assess(scored, self.measured) for scored in self.test_sets]

    def assess(self, scored: Scored, names: Sequence[str]) -> dict[str, Assessed]:
        return assess(scored, names, self.draws, self.seed)

    def resample(
        self, scored: Scored, names: Sequence[str], place: int = 0, **how: Any
    ) -> np.ndarray:
        """The metrics as (models, metrics, draws). Each `place` has draws of its own."""
        return resample(scored, partial(measure, names=names), self.draws, self.seed + place, **how)

    def resample_auc(self, out_of_bag: bool) -> np.ndarray:
        """ROC-AUC as (models, draws), averaged over the test sets."""
        by_set = [
            self.resample(scored, ["roc_auc"], place, stratified=True, out_of_bag=out_of_bag)[:, 0]
            for place, scored in enumerate(self.test_sets)
        ]
        return moments(np.stack(by_set, axis=-1))[1]

    @cached_property
    def resampled_auc(self) -> np.ndarray:
        return self.resample_auc(out_of_bag=False)

    @cached_property
    def order(self) -> np.ndarray:
        """The models' positions, from the highest mean ROC-AUC; a tie goes to the simpler.

        The rows that have a score may be easier or harder to rank than the rest. So a model that
        lacks rows is placed by its difference from the best of the fullest, on those they share.
        """
        mean = moments(self.fold_values["roc_auc"])[1]
        absent, placed = np.isnan(self.pooled.risks).sum(axis=1), mean.copy()
        anchor = int(np.lexsort((-mean, absent, self.is_comparator))[0])
        for model in np.flatnonzero(absent + absent[anchor]).tolist():
            lacking = tuple(sorted({each for each in (model, anchor) if absent[each]}))
            shared = self.shared_with(lacking).fold_values["roc_auc"]
            if not np.isnan(gap := moments(shared[model] - shared[anchor])[1]):
                placed[model] = mean[anchor] + gap
        complexity = self.catalogue["complexity"].to_numpy(dtype=float, na_value=np.inf)
        return np.lexsort((complexity, -placed.round(12)))

    @cached_property
    def lacking(self) -> tuple[int, ...]:
        """The models that give some held-out row no risk."""
        return tuple(np.flatnonzero(np.isnan(self.pooled.risks).any(axis=1)).tolist())

    @cached_property
    def ranked_models(self) -> np.ndarray:
        """`order` without the comparators, unless there is nothing else."""
        return self.order[~self.is_comparator[self.order] | self.is_comparator.all()]

    def over_folds(
        self,
        values: np.ndarray,
        variances: Sequence[np.ndarray] = (),
        here: bool = False,
        df: np.ndarray | None = None,
    ) -> Estimate:
        """The mean over folds, by the inference that the scheme allows. `variances` has each
        fold's sampling variance, which a scheme that resamples does not need."""
        within = np.stack(variances, axis=-1) if len(variances) else np.full(values.shape, np.nan)
        mean = self.scheme.mean_here if here else self.scheme.mean
        return mean(values, within, self.pooled.degrees_of_freedom.max() if df is None else df)

    def estimate(self, name: str, here: bool = False) -> Estimate:
        """Each model's mean of a metric."""
        variances = [each.variance for each in self.assessed(name)]
        df = self.pooled.degrees_of_freedom
        return self.over_folds(self.fold_values[name], variances, here, df)

    def assessed(self, name: str) -> list[Assessed]:
        return [fold[name] for fold in self.fold_assessments]

    def pooled_tallies(self) -> list[tuple[str, Tally]]:
        return list(zip(self.models, self.pooled.tallies, strict=True))
