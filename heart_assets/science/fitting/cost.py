"""Rough CPU seconds, for cutting a search into parts and for a first guess at the time left."""

from math import log10

from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.registry import Settings, entry_of

CODED_PER_PREDICTOR = 1.5
TYPICAL_TREES = 300
KERNEL_ROWS = 3_000  # where an exact SVM costs what its registry entry says
STOCK_TREE_SECONDS = 0.0006  # what a scikit-learn ensemble spends around each tree


def search_seconds(plan: ModelPlan, rows: int, columns: int) -> float:
    """The whole inner search on a training set of this size."""
    if not plan.searches:
        return 0.0
    return plan.inner_folds * inner_fold_seconds(plan, plan.candidates, rows, columns)


def inner_fold_seconds(
    plan: ModelPlan, candidates: list[Settings], rows: int, columns: int
) -> float:
    size = entry_of(plan.learner).size
    inner_rows = rows - rows // plan.inner_folds
    longest: dict[str, float] = {}
    for candidate in candidates:
        key = repr([item for item in candidate.items() if item[0] not in size])
        seconds = _fit_seconds(plan, candidate, inner_rows, columns)
        longest[key] = max(longest.get(key, 0), seconds)
    return sum(longest.values())


def refit_seconds(plan: ModelPlan, rows: int, columns: int) -> float:
    typical = plan.candidates[len(plan.candidates) // 2]
    seconds = _fit_seconds(plan, typical, rows, columns)
    if plan.learner == "svm":
        return 5 * seconds  # with its calibration
    if "tree_builder" in entry_of(plan.learner).modules:
        return seconds + STOCK_TREE_SECONDS * (plan.fixed | typical).get("n_estimators", 100)
    return seconds


def _fit_seconds(plan: ModelPlan, candidate: Settings, rows: int, columns: int) -> float:
    entry, settings = entry_of(plan.learner), plan.fixed | candidate
    any_fit, per_million = entry.seconds
    work = rows * columns * CODED_PER_PREDICTOR / 1e6
    if plan.learner == "svm":
        work *= 0.5 if settings.get("landmarks") else rows / KERNEL_ROWS
    if "tree_builder" in entry.modules:
        work *= max(1, log10(rows) / 3)  # sorting
        if settings.get("max_features", "sqrt") is None:
            work *= 4
    trees = [settings[name] for name in entry.size if isinstance(settings.get(name), int)]
    return (any_fit + per_million * work) * (trees[0] / TYPICAL_TREES if trees else 1)
