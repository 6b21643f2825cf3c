"""Rough CPU seconds, for cutting a search into parts and for a first guess at the time left."""

from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.registry import Settings

CODED_PER_PREDICTOR = 1.5
TYPICAL_TREES = 300


def search_seconds(plan: ModelPlan, rows: int, columns: int) -> float:
    """The whole inner search on a training set of this size."""
    if not plan.searches:
        return 0.0
    return plan.inner_folds * inner_fold_seconds(plan, plan.candidates, rows, columns)


def inner_fold_seconds(
    plan: ModelPlan, candidates: list[Settings], rows: int, columns: int
) -> float:
    inner_rows = rows - rows // plan.inner_folds
    longest: dict[str, float] = {}
    for candidate in candidates:
        key = repr([item for item in candidate.items() if item[0] not in plan.entry.size])
        seconds = _fit_seconds(plan, candidate, inner_rows, columns)
        longest[key] = max(longest.get(key, 0), seconds)
    return sum(longest.values())


def refit_seconds(plan: ModelPlan, rows: int, columns: int) -> float:
    typical = plan.candidates[len(plan.candidates) // 2]
    return plan.entry.cost.refit(plan.fixed | typical, _fit_seconds(plan, typical, rows, columns))


def _fit_seconds(plan: ModelPlan, candidate: Settings, rows: int, columns: int) -> float:
    cost, settings = plan.entry.cost, plan.fixed | candidate
    work = rows * columns * CODED_PER_PREDICTOR / 1e6 * cost.effort(settings, rows)
    trees = [settings[name] for name in plan.entry.size if isinstance(settings.get(name), int)]
    return (cost.any_fit + cost.per_million * work) * (trees[0] / TYPICAL_TREES if trees else 1)
