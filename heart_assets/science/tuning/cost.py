"""Rough CPU seconds, for cutting a search into parts and for a first guess at the time left."""

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.importance import FEWEST_ROWS, SCORED_ROWS
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.searches import Cost, Search, Size
from heart_assets.science.tuning.sized import sample_size, scored_folds

CODED_PER_PREDICTOR = 1.5
TYPICAL_TREES = 300
ANY_INNER_FOLD = 0.02


def coded_size(sample: Sample) -> Size:
    return sample_size(sample)._replace(columns=sample.coded_columns)


def start_seconds(plan: ModelPlan) -> float:
    """What a worker spends on importing and compiling before its first fit of this learner."""
    return _prior(plan).start


def search_seconds(plan: ModelPlan, size: Size) -> float:
    """The whole inner search on a training set of this coded size."""
    if not (plan.sized and plan.searches):
        return grid_seconds(plan, size.rows, size.columns / CODED_PER_PREDICTOR)
    cells = _million_cells(plan, size, min(size.rows, plan.sized.most_rows or size.rows))
    return scored_folds(plan, size) * (ANY_INNER_FOLD + plan.sized.cost.inner_fold * cells)


def importance_seconds(plan: ModelPlan, rows: int, predictors: int, shuffles: int) -> float:
    turns = predictors * shuffles
    scored = min(rows * turns, max(SCORED_ROWS, FEWEST_ROWS * turns))
    return scored / 1e6 * (_prior(plan).scoring + predictors / 300)


def _prior(plan: ModelPlan) -> Cost:
    return (plan.entry.search or Search()).cost


def _million_cells(plan: ModelPlan, size: Size, rows: int) -> float:
    """That a fit of a sized search reads: a tree may draw a share of the rows."""
    assert plan.sized
    return rows * size.columns / 1e6 * plan.sized.settings(size, plan.fixed).get("max_samples", 1)


def grid_seconds(plan: ModelPlan, rows: int, columns: float) -> float:
    if not plan.searches:
        return 0.0
    return plan.inner_folds * inner_fold_seconds(plan, plan.candidates, rows, columns)


def inner_fold_seconds(
    plan: ModelPlan, candidates: list[Settings], rows: int, columns: float
) -> float:
    inner_rows = rows - rows // plan.inner_folds
    longest: dict[str, float] = {}
    for candidate in candidates:
        key = repr([item for item in candidate.items() if item[0] not in plan.entry.size])
        seconds = _fit_seconds(plan, candidate, inner_rows, columns)
        longest[key] = max(longest.get(key, 0), seconds)
    return sum(longest.values())


def refit_seconds(plan: ModelPlan, size: Size) -> float:
    if plan.sized:
        cost = plan.sized.cost
        return cost.any_refit + cost.refit * _million_cells(plan, size, size.rows)
    rows, columns = size.rows, size.columns / CODED_PER_PREDICTOR
    typical = plan.candidates[len(plan.candidates) // 2]
    return plan.entry.cost.refit(plan.fixed | typical, _fit_seconds(plan, typical, rows, columns))


def _fit_seconds(plan: ModelPlan, candidate: Settings, rows: int, columns: float) -> float:
    cost, settings = plan.entry.cost, plan.fixed | candidate
    work = rows * columns * CODED_PER_PREDICTOR / 1e6 * cost.effort(settings, rows)
    trees = [settings[name] for name in plan.entry.size if isinstance(settings.get(name), int)]
    return (cost.any_fit + cost.per_million * work) * (trees[0] / TYPICAL_TREES if trees else 1)
