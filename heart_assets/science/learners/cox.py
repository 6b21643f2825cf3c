"""Ridge Cox regression, with one model for each cause. A fit is plain arrays."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from heart_assets.science.learners.base import Learner, Responses, Training, Trial, from_risks
from heart_assets.science.learners.registry import Settings
from heart_assets.science.recipes.predictors import CURVE, SCORE
from heart_assets.science.statistics.cox import PartialLikelihood
from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT

CAUSES = {EVENT: "event", COMPETING: "competing"}
COMPETING_STEPS = 20


@dataclass(frozen=True)
class CoxFit:
    """Of each cause: the event, then any competing event."""

    slopes: np.ndarray  # (causes, columns of the matrix)
    covariance: np.ndarray  # (causes, columns, columns)
    times: np.ndarray  # ascending; every horizon is among them
    baseline: np.ndarray  # (causes, times): the cumulative hazard where every column is 0
    horizons: np.ndarray  # in the study's order


def cumulative_incidence(scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Risks as (causes, rows, times), from log relative hazards as (causes, rows).

    Those who leave between two times are shared among the causes as their hazards are. With one
    cause this is 1 − exp(−baseline · exp(score)).
    """
    steps = np.exp(np.minimum(scores, 300))[..., None] * np.diff(baseline, prepend=0)[:, None]
    total = steps.sum(axis=0)
    free = np.ones_like(total)
    free[:, 1:] = np.exp(-total.cumsum(axis=1)[:, :-1])
    return (free * -np.expm1(-total) * steps / np.where(total > 0, total, 1)).cumsum(axis=2)


class Cox(Learner):
    pickled = False
    defaults: ClassVar[Settings] = {"penalty": 1.0}

    def setting_names(self) -> Iterable[str]:
        return self.defaults

    def check_values(self, settings: Settings) -> None:
        for name, value in settings.items():
            if type(value) not in (int, float) or not 0 <= value < np.inf:
                raise ValueError(f"{name} is a number from 0 up, not {value!r}.")

    def ridge(self, settings: Settings, training: Training) -> np.ndarray:
        return np.full(training.matrix.shape[1], float((self.defaults | settings)["penalty"]))

    def fit(self, settings: Settings, training: Training) -> CoxFit:
        causes, ridge = _likelihoods(training), self.ridge(settings, training)
        fit = _maximised(causes, ridge, _empty_fit(training))
        for place, cause in causes.items():
            fit.covariance[place] = cause.covariance(fit.slopes[place], ridge, training.patient)
        return fit

    def risks(self, estimator: CoxFit, matrix: np.ndarray) -> np.ndarray:
        return self.horizon_risks(estimator, matrix)[0, :, 0]

    def horizon_risks(self, estimator: CoxFit, matrix: np.ndarray) -> np.ndarray:
        return _risks(estimator, matrix, 0)

    def moved_risks(self, estimator: CoxFit, matrix: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return _risks(estimator, matrix, moves)[0, :, 0]

    def sampling(
        self, estimator: CoxFit, settings: Settings, training: Training
    ) -> tuple[np.ndarray, np.ndarray]:
        """The intercept is the logarithm of the baseline hazard by the first horizon."""
        horizon, rows = estimator.horizons[0], len(training.outcome)
        hazard = estimator.baseline[:, np.searchsorted(estimator.times, horizon)]
        values = np.column_stack([np.log(np.where(hazard > 0, hazard, 1)), estimator.slopes])
        covariance = np.pad(estimator.covariance, ((0, 0), (1, 0), (1, 0)))
        # At worst, a patient's rows say no more of the baseline than one of them.
        repeats = 1 if training.patient is None else rows / len(np.unique(training.patient))
        for place, cause in _likelihoods(training).items():
            if hazard[place] > 0:
                own, means = cause.baseline_error(estimator.slopes[place], horizon)
                shared = -estimator.covariance[place] @ means
                covariance[place, 0, 1:] = covariance[place, 1:, 0] = shared
                covariance[place, 0, 0] = own * repeats - shared @ means
        return values, covariance

    def by_cause(self, estimator: CoxFit) -> dict[str | None, CoxFit]:
        arrays = ("slopes", "covariance", "baseline")
        return {
            name: replace(estimator, **{key: getattr(estimator, key)[[place]] for key in arrays})
            for place, name in enumerate(list(CAUSES.values())[: len(estimator.slopes)])
        }

    def coefficients(self, estimator: CoxFit) -> tuple[float, np.ndarray]:
        return 0.0, estimator.slopes[0]

    def covariance(self, estimator: CoxFit) -> np.ndarray:
        return np.pad(estimator.covariance[0], (1, 0))

    def baseline(self, estimator: CoxFit) -> tuple[np.ndarray, np.ndarray]:
        return estimator.times, estimator.baseline[0]

    def trend_tests(
        self, settings: Settings, training: Training, spans: list[slice]
    ) -> dict[str, list[tuple[float, int, float]]]:
        causes, ridge = _likelihoods(training), self.ridge(settings, training)
        slopes, names = _maximised(causes, ridge, _empty_fit(training)).slopes, [*CAUSES.values()]
        return {names[at]: one.trend_tests(slopes[at], ridge, spans) for at, one in causes.items()}

    def pooled(self, estimators: list[CoxFit]) -> list[CoxFit]:
        """By Rubin's rules, with the baseline hazards pooled as logarithms."""
        slopes, count = np.array([each.slopes for each in estimators]), len(estimators)
        gaps = slopes - slopes.mean(axis=0)
        between = np.einsum("mci,mcj->cij", gaps, gaps) * (1 + 1 / count) / (count - 1)
        pooled = replace(
            estimators[0],
            slopes=slopes.mean(axis=0),
            covariance=np.mean([each.covariance for each in estimators], axis=0) + between,
            baseline=np.prod([each.baseline ** (1 / count) for each in estimators], axis=0),
        )
        return [pooled]

    def from_plain(self, plain: dict[str, Any]) -> CoxFit:
        return CoxFit(**{name: np.array(each) for name, each in plain.items()})

    def load(self, saved: bytes) -> CoxFit:
        return self.from_plain(json.loads(saved))

    def respond(self, candidates: list[Settings], trial: Trial) -> Responses:
        """Each fit starts from the one before."""
        causes, fit = _likelihoods(trial.training), _empty_fit(trial.training)
        for index, settings in enumerate(candidates):
            fit = _maximised(causes, self.ridge(settings, trial.training), fit)
            yield index, from_risks(self.risks(fit, trial.matrix), trial.kind)


class SplineCox(Cox):
    defaults: ClassVar[Settings] = {"penalty": 1.0, "curve_penalty": 30.0}

    def ridge(self, settings: Settings, training: Training) -> np.ndarray:
        curved = float((self.defaults | settings)["curve_penalty"])
        return np.where(training.roles == CURVE, curved, super().ridge(settings, training))


class CoxRecalibration(Cox):
    def ridge(self, settings: Settings, training: Training) -> np.ndarray:
        return np.where(training.roles == SCORE, 0, super().ridge(settings, training))


def _risks(fit: CoxFit, matrix: np.ndarray, moves: np.ndarray | float) -> np.ndarray:
    scores = np.stack([(matrix * slopes).sum(axis=1) for slopes in fit.slopes]) + moves
    return cumulative_incidence(scores, fit.baseline)[..., np.searchsorted(fit.times, fit.horizons)]


def _likelihoods(training: Training) -> dict[int, PartialLikelihood]:
    """By the cause's place in a fit. One that no training row has keeps a hazard of 0."""
    assert training.follow_up
    time, status = training.follow_up.through_last_horizon()
    return {
        place: PartialLikelihood(training.matrix, time, status == cause)
        for place, cause in enumerate(CAUSES)
        if (status == cause).any()
    }


def _empty_fit(training: Training) -> CoxFit:
    follow_up, columns = training.follow_up, training.matrix.shape[1]
    assert follow_up
    causes, times = 1 + follow_up.competes, np.unique(follow_up.horizons)
    if follow_up.competes:
        time, status = follow_up.through_last_horizon()
        shares = np.arange(1, COMPETING_STEPS) / COMPETING_STEPS
        times = np.union1d(times, np.quantile(time[status != CENSORED], shares, method="lower"))
    slopes, covariance = np.zeros((causes, columns)), np.zeros((causes, columns, columns))
    baseline = np.zeros((causes, len(times)))
    return CoxFit(slopes, covariance, times, baseline, np.array(follow_up.horizons))


def _maximised(causes: dict[int, PartialLikelihood], ridge: np.ndarray, start: CoxFit) -> CoxFit:
    slopes, baseline = start.slopes.copy(), start.baseline.copy()
    for place, likelihood in causes.items():
        slopes[place] = likelihood.maximise(ridge, slopes[place])
        baseline[place] = likelihood.baseline(slopes[place], start.times)
    return replace(start, slopes=slopes, baseline=baseline)
