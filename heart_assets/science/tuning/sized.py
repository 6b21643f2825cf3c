"""A search whose effort fits the training rows: few inner folds, and paths that end early."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import library_settings
from heart_assets.science.learners.base import Learner, group_by, without
from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.searches import Size
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.metrics.scorers import Response
from heart_assets.science.schemes.splits import rarer_patients
from heart_assets.science.tuning.inner_fold import InnerFold

WORTHWHILE = 5e-4  # a smaller gain, as a share of the score, does not prolong a search
CLEAR_RISE = 0.01


def size_of(outcome: np.ndarray, patient: np.ndarray | None, columns: int) -> Size:
    return Size(len(outcome), max(1, rarer_patients(outcome, patient)), columns)


def sample_size(sample: Sample) -> Size:
    return size_of(sample.endpoint.event, sample.patient, sample.predictors.shape[1])


def candidates_at(plan: ModelPlan, size: Size) -> list[Settings]:
    """The plan's candidates, each with the settings that follow the size of its training rows."""
    if not plan.sized:
        return plan.candidates
    settled = {plan.entry.aliases.get(name, name) for name in plan.fixed}
    return [
        candidate | without(plan.sized.settings(size, plan.fixed | candidate), *settled)
        for candidate in plan.candidates
    ]


def scored_folds(plan: ModelPlan, size: Size) -> int:
    """How many of the inner folds a search scores."""
    if not plan.sized:
        return plan.inner_folds
    return min(plan.inner_folds, ceil(plan.sized.events * plan.inner_folds / size.events))


def walk(plan: ModelPlan, learner: Learner, size: Size, folds: list[InnerFold]) -> np.ndarray:
    """Each candidate's mean score over the folds; NaN for those that were never reached.

    Log loss says when to stop, or ROC-AUC where there are no risks: accuracy moves in steps.
    """
    search = plan.sized
    assert search
    guide = METRICS["log_loss" if plan.entry.searches_risks else "roc_auc"]
    metric, sign = METRICS[plan.select_by], -1 if guide.higher_is_better else 1
    folds = [_thinned(fold, search.most_rows, guide.reads) for fold in folds]
    candidates = {
        index: library_settings(plan, candidate) | search.lighter
        for index, candidate in enumerate(candidates_at(plan, size))
    }
    for settings in candidates.values():
        if settings.get(search.along) in search.tried_as:
            settings[search.along] = search.tried_as[settings[search.along]]
    scores = np.full(len(candidates), np.nan)

    def losses(path: dict[int, Settings]) -> Iterator[float]:
        steps = list(path.values())
        learner.check_values(steps[0])  # a shortcut skips the estimator's own check
        walks = [learner.respond_in_turn(steps, fold.trial) for fold in folds]
        for index, *responses in zip(path, *walks, strict=True):
            pairs = list(zip(folds, responses, strict=True))
            scores[index] = np.mean([fold.weighted_score(metric, found) for fold, found in pairs])
            yield sign * float(np.mean([fold.weighted_score(guide, each) for fold, each in pairs]))

    # Every path is begun: where shallow trees find nothing, deep ones still may.
    for path in group_by(candidates, lambda settings: without(settings, search.along)):
        _read_while_falling(losses(path), search.patience)
    return scores


def _read_while_falling(losses: Iterator[float], patience: int) -> None:
    """Reads on until `patience` losses in a row have been no better. A clear rise counts twice."""
    lowest, idle = next(losses), 0
    for loss in losses:
        idle = 0 if loss < lowest - WORTHWHILE * abs(lowest) else idle + 1
        idle += loss > lowest + CLEAR_RISE * abs(lowest)
        lowest = min(lowest, loss)
        if idle >= patience:
            return


def _thinned(fold: InnerFold, most: int | None, kind: Response) -> InnerFold:
    """With about `most` training rows at most, but never fewer than an eighth as many events."""
    training = fold.trial.training
    rows, rarer = len(training.outcome), np.bincount(training.outcome).min()
    if most and (share := max(most / rows, most / 8 / rarer)) < 1:
        training = training.take(np.random.default_rng(training.seed).random(rows) < share)
    return replace(fold, trial=fold.trial._replace(training=training, kind=kind))
