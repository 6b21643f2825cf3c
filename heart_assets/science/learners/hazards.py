"""Any classifier as a model of time to event: it learns the hazard in each interval of follow-up.

A competing event has a second classifier, for those without the event in that interval. So risks
never fall with time, and never sum above 1.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from heart_assets.science.learners.base import Learner, Responses, Training, Trial, from_risks
from heart_assets.science.learners.registry import Settings
from heart_assets.science.statistics.calibration import calibration_intercept
from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT
from heart_assets.science.statistics.tally import Tally

INTERVALS = 10
# Rows without an event are sampled down to the largest of these.
FEWEST_ROWS, ROWS_PER_PATIENT, ROWS_PER_EVENT = 20_000, 1, 3
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Intervals:
    ends: np.ndarray  # every horizon is among them
    horizons: np.ndarray
    columns: np.ndarray  # (causes, intervals, 2): what tells a classifier the interval
    odds: np.ndarray  # for each cause, the factor on the odds, such as the share that was sampled

    def expanded(self, matrix: np.ndarray, cause: int, count: int) -> np.ndarray:
        """Each row in each of the first `count` intervals."""
        columns = np.tile(self.columns[cause, :count], (len(matrix), 1))
        return np.hstack([np.repeat(matrix, count, axis=0), columns])

    def through(self, horizons: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.ends, horizons) + 1

    def incidence(self, answers: dict[int, np.ndarray], count: int) -> np.ndarray:
        """Risks as (causes, rows, intervals), from each classifier's answers to `expanded`."""
        hazards = np.zeros((len(self.odds), len(answers[0]) // count, count))
        for cause, answer in answers.items():
            chance = np.asarray(answer, dtype=np.float64).reshape(-1, count)
            kept = chance * self.odds[cause]
            hazards[cause] = kept / (kept + 1 - chance)
        hazards[1:] *= 1 - hazards[0]
        free = np.ones(hazards.shape[1:])
        free[:, 1:] = np.cumprod(np.maximum(1 - hazards.sum(axis=0), 0), axis=1)[:, :-1]
        return (free * hazards).cumsum(axis=2)


@dataclass(frozen=True)
class HazardFit:
    intervals: Intervals
    estimators: dict[int, Any]  # by cause; one that no training row has keeps a hazard of 0


class Hazards(Learner):
    def __init__(self, classifier: Learner) -> None:
        super().__init__(classifier.name)
        self.classifier, self.pickled = classifier, classifier.pickled

    def check_values(self, settings: Settings) -> None:
        self.classifier.check_values(settings)

    def fit(self, settings: Settings, training: Training) -> HazardFit:
        intervals, causes = person_periods(training)
        fits = {cause: self.classifier.fit(settings, rows) for cause, rows in causes.items()}
        for cause, rows in causes.items():
            # A network that is stopped early need not expect as many events as it saw.
            if self.classifier.learning_curves(fits[cause]) is not None:
                expected = self.classifier.risks(fits[cause], rows.matrix)
                shift = calibration_intercept(
                    Tally.of(rows.outcome, expected.astype(float)).binned()
                )
                intervals.odds[cause] *= np.exp(shift[0])
        return HazardFit(intervals, fits)

    def risks(self, estimator: HazardFit, matrix: np.ndarray) -> np.ndarray:
        return self._risks(estimator, matrix, estimator.intervals.horizons[:1])[0, :, 0]

    def horizon_risks(self, estimator: HazardFit, matrix: np.ndarray) -> np.ndarray:
        return self._risks(estimator, matrix, estimator.intervals.horizons)

    def _risks(self, fit: HazardFit, matrix: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        intervals, parts = fit.intervals, []
        counts = intervals.through(horizons)
        count = int(counts.max())
        for rows in np.array_split(matrix, 1 + matrix.size * count // _BATCH_CELLS):
            answers = {
                cause: self.classifier.risks(estimator, intervals.expanded(rows, cause, count))
                for cause, estimator in fit.estimators.items()
            }
            parts.append(intervals.incidence(answers, count)[..., counts - 1])
        return np.concatenate(parts, axis=1)

    def shap_values(self, estimator: HazardFit, matrix: np.ndarray) -> np.ndarray:
        """Of the event's hazard, averaged over the intervals up to the first horizon. What the
        interval itself adds is part of the baseline."""
        intervals, width = estimator.intervals, matrix.shape[1]
        count, total = int(intervals.through(intervals.horizons)[0]), 0.0
        for columns in intervals.columns[0, :count]:
            rows = np.hstack([matrix, np.tile(columns, (len(matrix), 1))])
            total += self.classifier.shap_values(estimator.estimators[0], rows)
        mean = np.asarray(total) / count
        baseline = mean[:, width:].sum(axis=1) + np.log(intervals.odds[0])
        return np.column_stack([mean[:, :width], baseline])

    def learning_curves(self, estimator: HazardFit) -> pd.DataFrame | None:
        return self.classifier.learning_curves(estimator.estimators[0])

    def dump(self, estimator: HazardFit) -> bytes:
        file, arrays = io.BytesIO(), dict(vars(estimator.intervals))
        for cause, each in estimator.estimators.items():
            arrays[str(cause)] = np.frombuffer(self.classifier.dump(each), np.uint8)
        np.savez(file, **arrays)
        return file.getvalue()

    def load(self, saved: bytes) -> HazardFit:
        arrays = dict(np.load(io.BytesIO(saved)))
        causes = [name for name in arrays if name.isdecimal()]
        fits = {int(name): self.classifier.load(arrays.pop(name).tobytes()) for name in causes}
        return HazardFit(Intervals(**arrays), fits)

    def respond(self, candidates: list[Settings], trial: Trial) -> Responses:
        intervals, count, trials = _trials(trial)
        rivals = {
            cause: dict(self.classifier.respond(candidates, own))
            for cause, own in trials.items()
            if cause
        }
        for index, answer in self.classifier.respond(candidates, trials[0]):
            answers = {0: answer} | {cause: found[index] for cause, found in rivals.items()}
            yield index, from_risks(intervals.incidence(answers, count)[0, :, -1], trial.kind)

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        intervals, count, trials = _trials(trial)
        walks = [self.classifier.respond_in_turn(path, own) for own in trials.values()]
        for answers in zip(*walks, strict=True):
            yield intervals.incidence(dict(zip(trials, answers, strict=True)), count)[0, :, -1]


def _trials(trial: Trial) -> tuple[Intervals, int, dict[int, Trial]]:
    """A trial for each cause, on the `count` intervals up to the first horizon."""
    intervals, causes = person_periods(trial.training)
    count = int(intervals.through(intervals.horizons)[0])
    trials = {
        cause: Trial(rows, intervals.expanded(trial.matrix, cause, count), "risk")
        for cause, rows in causes.items()
    }
    return intervals, count, trials


def person_periods(training: Training) -> tuple[Intervals, dict[int, Training]]:
    """For each cause, one row for each interval in which a patient was at risk of it."""
    follow_up = training.follow_up
    assert follow_up
    time, status = follow_up.through_last_horizon()
    cuts = np.quantile(time[status == EVENT], np.arange(1, INTERVALS) / INTERVALS, method="lower")
    ends = np.union1d(cuts, follow_up.horizons)
    last, middles = np.searchsorted(ends, time), (np.append(0, ends[:-1]) + ends) / 2
    # A censored patient counts in an interval if followed through half of it.
    counts = last + ((status != CENSORED) | (time >= middles[last]))
    row = np.repeat(np.arange(len(time)), counts)
    interval = np.arange(len(row)) - np.repeat(counts.cumsum() - counts, counts)
    ending = np.where(interval == last[row], status[row], CENSORED)

    causes = (EVENT, COMPETING)[: 1 + follow_up.competes]
    columns, sampled = np.zeros((len(causes), len(ends), 2)), np.ones(len(causes))
    patient = np.arange(len(time)) if training.patient is None else training.patient
    random, tables = np.random.default_rng(training.seed), {}
    for place, cause in enumerate(causes):
        ended, spared = ending == cause, (ending == CENSORED) | (ending > cause)
        if not ended.any():
            continue
        events, others = (np.bincount(interval, rows, len(ends)) for rows in (ended, spared))
        usual = logit((events + 0.5) / (events + others + 1))
        columns[place] = np.column_stack([np.linspace(-1.5, 1.5, len(ends)), usual - usual.mean()])
        most = max(FEWEST_ROWS, ROWS_PER_PATIENT * len(time), ROWS_PER_EVENT * ended.sum())
        sampled[place] = min(1, most / max(spared.sum(), 1))
        kept = np.flatnonzero(ended | (spared & (random.random(len(row)) < sampled[place])))
        tables[place] = replace(
            training,
            matrix=np.hstack([training.matrix[row[kept]], columns[place, interval[kept]]]),
            outcome=ended[kept].astype(np.int64),
            patient=patient[row[kept]],
            roles=None,
            follow_up=None,
        )
    return Intervals(ends, np.array(follow_up.horizons), columns, sampled), tables
