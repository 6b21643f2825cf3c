"""The inner search. That of a grid is cut into parts, and gives what GridSearchCV would."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import (
    library_settings,
    row_weights,
    training_rows,
    usable_rows,
)
from heart_assets.science.learners.base import Learner, Trial, group_by, without
from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.searches import Size
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.schemes.splits import inner_splits
from heart_assets.science.tuning.cost import grid_seconds, inner_fold_seconds
from heart_assets.science.tuning.inner_fold import InnerFold
from heart_assets.science.tuning.sized import candidates_at, sample_size, scored_folds, walk

PART_SECONDS = 15


@dataclass(frozen=True)
class SearchPart:
    candidates: tuple[int, ...]  # positions in the plan's list
    folds: tuple[int, ...]  # inner folds


@dataclass(frozen=True)
class Choice:
    tried: list[Settings]
    scores: np.ndarray  # their mean inner scores; NaN where there was nothing to choose between
    best: int

    @property
    def params(self) -> Settings:
        return self.tried[self.best]


def search_parts(plan: ModelPlan, rows: int, columns: int = 13) -> list[SearchPart]:
    """Candidates that share work stay together, so the cut costs little and changes no score."""
    if not plan.searches:
        return []
    if plan.sized or grid_seconds(plan, rows, columns) <= PART_SECONDS:
        return [_whole(plan)]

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
    """The scores of the part's candidates × folds, flattened; of a sized search, their means."""
    sample, size = usable_rows(plan, sample), sample_size(sample)
    weight = row_weights(plan, sample)

    def prepared(train: np.ndarray, test: np.ndarray) -> InnerFold:
        weights = (None, None) if weight is None else (weight[train], weight[test])
        preprocessor, training = training_rows(plan, sample.take(train), weights[0])
        matrix = preprocessor.transform(sample.predictors.iloc[test])
        trial = Trial(training, matrix, METRICS[plan.select_by].reads)
        uncensored = sample.follow_up.weight[test] if sample.follow_up else None
        return InnerFold(trial, sample.outcome[test], weights[1], uncensored)

    with guarded(plan.engine, f"{plan.name} could not be tuned") as learner:
        splits = inner_splits(sample, plan.inner_folds, plan.seed)
        folds = (prepared(*splits[at]) for at in part.folds)
        if plan.sized:
            return walk(plan, learner, size, list(islice(folds, scored_folds(plan, size))))
        return _grid_scores(plan, learner, part, folds)


def _whole(plan: ModelPlan) -> SearchPart:
    return SearchPart(tuple(range(len(plan.candidates))), tuple(range(plan.inner_folds)))


def _grid_scores(
    plan: ModelPlan, learner: Learner, part: SearchPart, folds: Iterator[InnerFold]
) -> np.ndarray:
    candidates = [library_settings(plan, plan.candidates[index]) for index in part.candidates]
    for settings in candidates:
        learner.check_values(settings)  # a shortcut skips the estimator's own check
    scores = np.full((len(candidates), len(part.folds)), np.nan)
    for position, fold in enumerate(folds):
        for index, response in learner.respond(candidates, fold.trial):
            scores[index, position] = fold.score(METRICS[plan.select_by], response)
    return scores.ravel()


def combine(plan: ModelPlan, parts: list[SearchPart], scores: list[np.ndarray]) -> np.ndarray:
    """Each candidate's mean inner score; NaN for one that was not tried."""
    if plan.sized and parts:
        return scores[0]
    table = np.full((len(plan.candidates), plan.inner_folds), np.nan)
    for part, values in zip(parts, scores, strict=True):
        table[np.ix_(part.candidates, part.folds)] = np.reshape(values, (-1, len(part.folds)))
    return table.mean(axis=1)


def best_candidate(plan: ModelPlan, means: np.ndarray) -> int:
    """The first of the best."""
    if not plan.searches:
        return 0
    if np.isnan(means).any() and not plan.sized:
        raise ValueError("parts of the search are missing")
    return int(np.nanargmax(means if METRICS[plan.select_by].higher_is_better else -means))


def choose(
    plan: ModelPlan, size: Size, parts: list[SearchPart], scores: list[np.ndarray]
) -> Choice:
    means, candidates = combine(plan, parts, scores), candidates_at(plan, size)
    tried = np.flatnonzero(~np.isnan(means) | (not plan.searches)).tolist()
    best = tried.index(best_candidate(plan, means))
    return Choice([candidates[index] for index in tried], means[tried], best)


def choose_on(plan: ModelPlan, sample: Sample) -> Choice:
    """The whole search in one go, with the recipe fitted again in each inner fold."""
    parts = [_whole(plan)] if plan.searches else []
    scores = [score_part(plan, part, sample) for part in parts]
    return choose(plan, sample_size(sample), parts, scores)
