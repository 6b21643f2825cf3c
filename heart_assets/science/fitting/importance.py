"""Permutation importance on held-out rows: the ROC-AUC lost when one predictor is shuffled."""

from collections.abc import Iterator

import numpy as np

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.training import usable_rows
from heart_assets.science.metrics.scorers import ranking_auc

# A large fold is sampled, so that about this many shuffled rows are scored in all.
SCORED_ROWS = 200_000
SCORED_INTERVAL_ROWS = 40_000  # where each row is scored in every interval of follow-up
FEWEST_ROWS = 400
Shuffle = tuple[int, np.ndarray, np.ndarray]  # the predictor, the rows it changed, their matrix


def permutation_importance(
    model: FittedModel, held_out: Sample, permutations: int, seed: int
) -> np.ndarray:
    """The mean loss for each predictor, in their order; NaN if the rows hold one outcome."""
    predictors, held_out = len(model.columns), usable_rows(model.plan, held_out)
    weight = held_out.endpoint.weight
    known = np.arange(len(held_out)) if weight is None else np.flatnonzero(weight)
    if not permutations or len(np.unique(held_out.outcome[known])) < 2:
        return np.full(predictors, np.nan)
    random = np.random.default_rng(seed)
    budget = SCORED_INTERVAL_ROWS if model.plan.by_intervals else SCORED_ROWS
    most = max(FEWEST_ROWS, budget // (predictors * permutations))
    scored = known[_at_most(most, held_out.outcome[known], random)]
    weight = None if weight is None else weight[scored]
    matrix = model.preprocessor.transform(held_out.predictors.iloc[scored])
    outcome, risks = held_out.outcome[scored], model.risks(matrix)
    intact, losses = ranking_auc(outcome, risks, weight), np.zeros(predictors)

    shuffles = _shuffles(model, held_out, scored, matrix, permutations, random)
    for batch in _batches(shuffles, model.batch_rows):
        answers, start = model.risks(np.vstack([rows for _, _, rows in batch])), 0
        for predictor, changed, _ in batch:
            shuffled = risks.copy()
            shuffled[changed] = answers[start : start + len(changed)]
            start += len(changed)
            losses[predictor] += intact - ranking_auc(outcome, shuffled, weight)
    return losses / permutations


def _at_most(most: int, outcome: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows to score. ROC-AUC ignores prevalence, so the rarer outcome gets up to half."""
    if len(outcome) <= most:
        return np.arange(len(outcome))
    rare, common = sorted((np.flatnonzero(outcome == label) for label in (0, 1)), key=len)
    rare = random.permutation(rare)[: most // 2]
    return np.concatenate([rare, random.permutation(common)[: most - len(rare)]])


def _shuffles(
    model: FittedModel,
    held_out: Sample,
    scored: np.ndarray,
    matrix: np.ndarray,
    permutations: int,
    random: np.random.Generator,
) -> Iterator[Shuffle]:
    """Only rows whose value changed need a new risk. Donors come from the whole fold."""
    for _ in range(permutations):
        donors = held_out.predictors.iloc[random.permutation(len(held_out))[scored]]
        donated = model.preprocessor.transform(donors)
        for predictor, column in enumerate(model.columns):
            span = model.preprocessor.spans[column.name]
            changed = np.flatnonzero((donated[:, span] != matrix[:, span]).any(axis=1))
            if len(changed):
                rows = matrix[changed]
                rows[:, span] = donated[changed, span]
                yield predictor, changed, rows


def _batches(shuffles: Iterator[Shuffle], most: int) -> Iterator[list[Shuffle]]:
    batch, rows = [], 0
    for shuffle in shuffles:
        batch.append(shuffle)
        rows += len(shuffle[1])
        if rows >= most:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch
