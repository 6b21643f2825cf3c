"""The inner search, cut into independent parts, with the result that GridSearchCV would give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import library_settings, row_weights, training_rows
from heart_assets.science.learners.base import Trial, group_by, without
from heart_assets.science.learners.registry import Settings
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.schemes.splits import inner_splits
from heart_assets.science.tuning.cost import inner_fold_seconds, search_seconds

PART_SECONDS = 15


@dataclass(frozen=True)
class SearchPart:
    candidates: tuple[int, ...]  # positions in the plan's list
    folds: tuple[int, ...]  # inner folds


def search_parts(plan: ModelPlan, rows: int, columns: int = 13) -> list[SearchPart]:
    """Candidates that share work stay together, so the cut costs little and changes no score."""
    if not plan.searches:
        return []
    if search_seconds(plan, rows, columns) <= PART_SECONDS:
        return [SearchPart(tuple(range(len(plan.candidates))), tuple(range(plan.inner_folds)))]

    bundles: list[list[int]] = [[]]
    spent = 0.0
    for group, seconds in _sharing_work(plan, rows, columns):
        if bundles[-1] and spent + seconds > PART_SECONDS:
            bundles.append([])
            spent = 0.0
        bundles[-1] += group
        spent += seconds
    return [
        SearchPart(tuple(sorted(bundle)), (fold,))
        for bundle in bundles
        for fold in range(plan.inner_folds)
    ]


def _sharing_work(plan: ModelPlan, rows: int, columns: int) -> Iterator[tuple[list[int], float]]:
    """Groups of candidates, with their seconds for one inner fold."""
    entry = plan.entry

    def seconds(group: dict[int, Settings]) -> float:
        return inner_fold_seconds(plan, list(group.values()), rows, columns)

    everyone = dict(enumerate(plan.candidates))
    for group in group_by(everyone, lambda found: without(found, *entry.size, *entry.shared)):
        pieces = [group]
        if seconds(group) > PART_SECONDS:
            pieces = group_by(group, lambda found: without(found, *entry.size))
        yield from ((list(piece), seconds(piece)) for piece in pieces)


def score_part(plan: ModelPlan, part: SearchPart, sample: Sample) -> np.ndarray:
    """The scores of the part's candidates × folds, flattened."""
    metric, weight = METRICS[plan.select_by], row_weights(plan, sample)
    assert metric.scorer
    candidates = [library_settings(plan, plan.candidates[index]) for index in part.candidates]
    scores = np.full((len(candidates), len(part.folds)), np.nan)
    with guarded(plan.learner, f"{plan.name} could not be tuned") as learner:
        for settings in candidates:
            learner.check_values(settings)  # a shortcut skips the estimator's own check
        splits = inner_splits(sample, plan.inner_folds, plan.seed)
        for position, fold in enumerate(part.folds):
            train, test = splits[fold]
            preprocessor, training = training_rows(
                plan, sample.take(train), None if weight is None else weight[train]
            )
            matrix = preprocessor.transform(sample.predictors.iloc[test])
            outcome = sample.outcome[test]
            if len(np.unique(outcome)) < (2 if metric.reads == "ranking" else 1):
                raise ValueError(
                    f"an inner fold has too few events or non-events for {plan.select_by}. "
                    "Lower validation.inner_folds."
                )
            for index, response in learner.respond(
                candidates, Trial(training, matrix, metric.reads)
            ):
                if not np.isfinite(response).all():
                    raise ValueError(f"{candidates[index]} gave risks that are not finite")
                scores[index, position] = metric.scorer(outcome, response)
    return scores.ravel()


def combine(plan: ModelPlan, parts: list[SearchPart], scores: list[np.ndarray]) -> np.ndarray:
    """Each candidate's mean inner score; NaN when nothing was searched."""
    table = np.full((len(plan.candidates), plan.inner_folds), np.nan)
    for part, values in zip(parts, scores, strict=True):
        table[np.ix_(part.candidates, part.folds)] = np.reshape(values, (-1, len(part.folds)))
    return table.mean(axis=1)


def best_candidate(plan: ModelPlan, means: np.ndarray) -> int:
    """The first of the best."""
    if not plan.searches:
        return 0
    if np.isnan(means).any():
        raise ValueError("parts of the search are missing")
    return int(np.argmax(means) if METRICS[plan.select_by].higher_is_better else np.argmin(means))
