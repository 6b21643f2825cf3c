"""The validation schemes, by their names in a study file. A new scheme is one more class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.schemes.base import Fold, Scheme, fold_name
from heart_assets.science.schemes.periods import cut_periods
from heart_assets.science.schemes.splits import (
    inner_splits,
    patient_strata,
    rarer_patients,
    rows_of,
)
from heart_assets.science.statistics import estimates
from heart_assets.science.statistics.assessment import Assessed
from heart_assets.science.statistics.estimates import Estimate
from heart_assets.study import Study

MAX_SITES = 100
DEFAULT_REPEATS = {2000: 2, 500: 3, 0: 5}  # from so many patients with the rarer outcome


class Repeated(Scheme):
    resamples = True

    def folds(self, cohort: Cohort) -> list[Fold]:
        from sklearn.model_selection import RepeatedStratifiedKFold

        sample, validation = cohort.sample, self.study.validation
        folds, seed = validation.folds, validation.seed
        rarer = rarer_patients(sample.endpoint.event, sample.patient)
        repeats = (
            validation.repeats or DEFAULT_REPEATS[max(n for n in DEFAULT_REPEATS if n <= rarer)]
        )
        self.require_events(sample, folds, "folds")
        if sample.patient is None:
            splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
            splits = splitter.split(sample.outcome, sample.endpoint.strata)
        else:
            splits = [
                each for at in range(repeats) for each in inner_splits(sample, folds, seed + at)
            ]
        return [Fold(*divmod(index, folds), *split) for index, split in enumerate(splits)]

    def fold_names(self) -> list[str] | None:
        validation = self.study.validation
        if validation.repeats is None:
            return None
        return [fold_name(*place) for place in np.ndindex(validation.repeats, validation.folds)]

    def description(self) -> str:
        return f"stratified {self.study.validation.folds}-fold cross-validation"

    def inference(self) -> str:
        widening = (
            "That alone is too narrow for unstable fits, so its variance was increased by the "
            f"variance between repeats times {self.study.validation.folds - 1}, up to a doubling. "
            "This widening is particular to heart-assets: it was checked by simulation, and has "
            "not been peer reviewed."
        )
        if self.study.validation.repeats == 1:
            widening = "Its variance was taken to be at least that from sampling the patients."
        return (
            "Metrics are means over the folds. Folds share their training patients, so 95% "
            f"intervals use the corrected resampled t statistic of Nadeau and Bengio. {widening} "
            "Intervals are kept inside each metric’s range. Stratified folds hold the event rate "
            "fixed, so the intervals assume this cohort’s rate."
        )

    @property
    def needs_variances(self) -> bool:
        return self.study.validation.repeats == 1

    def method(self, metric: str) -> str:
        return "widened_t"

    def mean(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        widened = estimates.widened_mean(values, self.study.validation.folds)
        # The few folds of one repeat can agree by luck. `variances` is then that of all the rows.
        floor = np.nan_to_num(np.sqrt(estimates.moments(variances)[1]))
        return replace(widened, se=np.maximum(widened.se, floor))


class Holdout(Scheme):
    def folds(self, cohort: Cohort) -> list[Fold]:
        """Splits patients. Rows stay in shuffled order, on which a forest's trees depend."""
        from sklearn.model_selection import train_test_split

        sample, validation = cohort.sample, self.study.validation
        needed = int(np.ceil(1 / min(validation.test_size, 1 - validation.test_size)))
        self.require_events(sample, needed, "test_size")
        patient, stratum = patient_strata(sample)
        split = train_test_split(
            np.arange(len(stratum)),
            test_size=validation.test_size,
            random_state=validation.seed,
            stratify=stratum if validation.stratify else None,
        )
        return [Fold(0, 0, *(split if sample.patient is None else rows_of(patient, split[1])))]

    def fold_names(self) -> list[str]:
        return [fold_name(0, 0)]

    def description(self) -> str:
        stratify, share = self.study.validation.stratify, self.study.validation.test_size
        return f"one {'stratified ' * stratify}split that held out {share:.0%} of the cohort"

    def inference(self) -> str:
        return (
            f"ROC-AUC has {outcome_of(self.study).auc_words} 95% interval, on the logit scale and "
            "referred to Student’s t. Other metrics use a bootstrap of the patients scored."
            + " The intervals are conditional on this one training set."
            * self.study.fits_models
        )

    def method(self, metric: str) -> str:
        return f"{outcome_of(self.study).auc_test}_t" if metric == "roc_auc" else "bootstrap"

    def mean(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        return replace(estimates.fixed_mean(values, variances), df=df)

    def interval(self, mean: Estimate, assessed: Sequence[Assessed]) -> tuple[np.ndarray, ...]:
        return assessed[0].low, assessed[0].high


class WholeCohort(Holdout):
    """For a study that fits nothing, and so has nothing to hold out."""

    def folds(self, cohort: Cohort) -> list[Fold]:
        return [Fold(0, 0, np.arange(0), np.arange(len(cohort.sample)))]

    def description(self) -> str:
        return "scoring the whole cohort, since nothing was fitted"


class Separate(Scheme):
    """Each fold is a population of its own."""

    separates = True

    def held_out(
        self, cohort: Cohort, place: int, here: np.ndarray, label: str, allowed: np.ndarray
    ) -> Fold:
        """A patient who is also seen elsewhere must not train the model that scores them."""
        patient = cohort.sample.patient
        barred = here if patient is None else np.isin(patient, patient[here])
        return Fold(0, place, np.flatnonzero(allowed & ~barred), np.flatnonzero(here), label)

    def method(self, metric: str) -> str:
        return f"{self.part}_t"


class BySite(Separate):
    part = "site"
    units = "sites or patients"

    def folds(self, cohort: Cohort) -> list[Fold]:
        """One fold for each site, in order of name."""
        assert cohort.site is not None
        sites, study = np.unique(cohort.site), self.study
        if not 2 <= len(sites) <= MAX_SITES:
            raise StudyError(
                f"{study.locate('data', 'site')}: data.site: leave_one_site_out needs 2 to "
                f"{MAX_SITES} sites, and {study.data.site!r} has {len(sites)}."
            )
        return [
            self.held_out(cohort, place, cohort.site == site, str(site), cohort.site != site)
            for place, site in enumerate(sites)
        ]

    def description(self) -> str:
        sites = f"each site (the column “{self.study.data.site}”)"
        if not self.study.fits_models:
            return f"scoring {sites}"
        return f"internal–external cross-validation, which left out {sites} in turn"

    def inference(self) -> str:
        return (
            "Metrics are means over the sites. Their 95% intervals use a t statistic with the "
            "sites as the sample, and are never narrower than the sampling of their patients "
            "allows. Sites were also summarised by a random-effects model (Paule–Mandel variance, "
            "Hartung–Knapp interval)."
        )

    def mean(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        return estimates.site_mean(values, variances)

    def mean_here(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        return estimates.these_sites_mean(values, variances)


class Temporal(Separate):
    part = "period"

    def folds(self, cohort: Cohort) -> list[Fold]:
        """One fold for each period. The first only trains, unless nothing is fitted."""
        assert cohort.date is not None
        study, first = self.study, int(self.study.fits_models)
        period, names = cut_periods(cohort.date, study.validation.folds + first)
        if len(names) < first + 2:
            raise StudyError(
                f"{study.locate('data', 'date')}: data.date: the temporal scheme needs "
                f"{first + 2} periods, and the dates in {study.data.date!r} give {len(names)}."
            )
        return [
            self.held_out(
                cohort, at - first, period == at, names[at], (period >= 0) & (period < at)
            )
            for at in range(first, len(names))
        ]

    def description(self) -> str:
        periods = f"consecutive periods of “{self.study.data.date}”"
        if not self.study.fits_models:
            return f"scoring {periods}"
        return f"testing on {periods} in turn, each after training on the patients before it"

    def inference(self) -> str:
        doubled = ", doubled for the variation of training" * self.study.fits_models
        return (
            "Metrics are means over these periods, and do not forecast drift. Their 95% intervals "
            f"use a t statistic with the variance from sampling each period’s patients{doubled}."
        )

    def mean(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        """Periods are no random sample of the future, so their spread gives no standard error."""
        mean = estimates.these_sites_mean if self.study.fits_models else estimates.fixed_mean
        return replace(mean(values, variances), df=df)


SCHEMES: dict[str, type[Scheme]] = {
    "repeated_folds": Repeated,
    "holdout": Holdout,
    "leave_one_site_out": BySite,
    "temporal": Temporal,
}


def scheme_of(study: Study) -> Scheme:
    kind = SCHEMES[study.validation.scheme]
    return (kind if study.fits_models or kind.separates else WholeCohort)(study)


def outer_folds(cohort: Cohort, study: Study) -> list[Fold]:
    """The study's folds, or a message if the cohort is too small for them or their searches."""
    scheme = scheme_of(study)
    folds = scheme.folds(cohort)
    for name, risks in cohort.comparators.items():
        if all(risks.iloc[fold.test].isna().all() for fold in folds):
            raise StudyError(
                f"{study.locate('validation', 'scheme')}: validation.scheme: no held-out row has "
                f"the score {name!r}. Choose another scheme, or remove the score."
            )
    for fold in folds if study.fits_models else ():
        scheme.require_events(
            cohort.sample, study.validation.inner_folds, "inner_folds", fold.train
        )
        if (follow_up := cohort.sample.follow_up) and not follow_up.take(
            fold.train
        ).reaches_horizon:
            raise StudyError(
                f"{study.locate('data', 'horizon')}: data.horizon: in a training set, nobody is "
                "followed beyond the horizon. Choose a shorter one."
            )
    return folds
