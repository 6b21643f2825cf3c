"""What results are computed from, with the intermediates that several of them share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Cohort
from heart_assets.science.metrics import METRICS, measure
from heart_assets.science.statistics.assessment import Assessed, assess
from heart_assets.science.statistics.bootstrap import resample
from heart_assets.science.statistics.estimates import (
    Estimate,
    fixed_mean,
    moments,
    site_mean,
    widened_mean,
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
        self.scheme = study.validation.scheme
        self.draws = study.evaluation.bootstrap
        self.seed = study.validation.seed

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

    @cached_property
    def folds(self) -> list[HeldOut]:
        return [
            HeldOut(repeat, int(fold), np.flatnonzero(of_row == fold))
            for repeat, of_row in enumerate(self._layout[1])
            for fold in np.unique(of_row[of_row >= 0])
        ]

    def held_out(self, fold: HeldOut) -> Scored:
        return self._scored(fold.rows, self._layout[0][:, fold.repeat, fold.rows])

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
        if self.scheme == "leave_one_site_out":
            return [self.held_out(fold) for fold in self.folds]
        return [self.pooled]

    def _scored(self, rows: np.ndarray, risks: np.ndarray) -> Scored:
        sample = self.cohort.sample
        patient = None if sample.patient is None else sample.patient[rows]
        return Scored.of(sample.outcome[rows], risks, patient, self.study.evaluation.threshold)

    @cached_property
    def fold_values(self) -> dict[str, np.ndarray]:
        """Each metric as (models, folds)."""
        values = np.array(
            [
                [measure(tally, METRICS)[:, 0] for tally in self.held_out(fold).tallies]
                for fold in self.folds
            ]
        )
        return dict(zip(METRICS, values.T, strict=True))

    @cached_property
    def fold_assessments(self) -> list[dict[str, Assessed]]:
        """For a holdout or sites, where each fold's own sampling error enters the inference."""
        if self.scheme == "repeated_folds":
            return []
        return [self.assess(scored, list(METRICS)) for scored in self.test_sets]

    def assess(self, scored: Scored, names: Sequence[str]) -> dict[str, Assessed]:
        return assess(scored, names, self.draws, self.seed)

    def resample_auc(self, out_of_bag: bool) -> np.ndarray:
        """ROC-AUC as (models, draws), averaged over the test sets."""
        by_set = [
            resample(
                scored,
                lambda tally: measure(tally, ["roc_auc"]),
                self.draws,
                self.seed + place,
                stratified=True,
                out_of_bag=out_of_bag,
            )[:, 0]
            for place, scored in enumerate(self.test_sets)
        ]
        return moments(np.stack(by_set, axis=-1))[1]

    @cached_property
    def resampled_auc(self) -> np.ndarray:
        return self.resample_auc(out_of_bag=False)

    @cached_property
    def order(self) -> np.ndarray:
        """The models' positions, from the highest mean ROC-AUC; a tie goes to the simpler."""
        mean = moments(self.fold_values["roc_auc"])[1]
        complexity = self.catalogue["complexity"].to_numpy(dtype=float, na_value=np.inf)
        return np.lexsort((complexity, -mean.round(12)))

    @cached_property
    def ranked_models(self) -> np.ndarray:
        """`order` without the comparators."""
        return self.order[~self.is_comparator[self.order]]

    def over_folds(self, values: np.ndarray, variances: Sequence[np.ndarray] = ()) -> Estimate:
        """The mean over folds, by the inference that the scheme allows. `variances` has each
        fold's sampling variance, which repeated folds do not need."""
        if self.scheme == "repeated_folds":
            return widened_mean(values, self.study.validation.folds)
        within = np.stack(variances, axis=-1) if len(variances) else np.full(values.shape, np.nan)
        if self.scheme == "leave_one_site_out":
            return site_mean(values, within)
        return replace(fixed_mean(values, within), df=self.pooled.degrees_of_freedom)

    def method(self, metric: str) -> str:
        """The name of the scheme's inference for a metric."""
        if self.scheme == "holdout":
            return "delong_t" if metric == "roc_auc" else "bootstrap"
        return "widened_t" if self.scheme == "repeated_folds" else "site_t"

    def interval(
        self, values: np.ndarray, assessed: Sequence[Assessed]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The 95% interval of each model's mean over the folds."""
        if self.scheme == "holdout":
            return assessed[0].low, assessed[0].high
        return self.over_folds(values, [each.variance for each in assessed]).interval()

    def assessed(self, name: str) -> list[Assessed]:
        return [fold[name] for fold in self.fold_assessments]

    def pooled_tallies(self) -> list[tuple[str, Tally]]:
        return list(zip(self.models, self.pooled.tallies, strict=True))
