"""Asks a model's library, before any fit, whether it can do what the plan says."""

from heart_assets.errors import StudyError
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import library_settings
from heart_assets.science.learners.registry import LEARNERS, Settings, load_learner


def check_plan(plan: ModelPlan) -> None:
    """Refuses settings that the library would. Imports it only for settings of the user's own."""
    builtin = LEARNERS.get(plan.learner)
    if builtin:
        stock = plan.fixed.items() <= builtin.fixed.items()
        if stock and (plan.sized or (plan.grid, plan.fixed) == (builtin.grid, builtin.fixed)):
            return
    key = "" if builtin else ".estimator"
    try:
        learner = load_learner(plan.learner)
        key = ""
        for candidate in _showing_every_value(plan.candidates):
            learner.check(library_settings(plan, candidate))
    except (ValueError, TypeError) as error:
        raise StudyError(f"models.{plan.name}{key}: {error}") from None
    if plan.class_weights == "balanced" and not supports_weights(plan):
        raise StudyError(
            f"models.{plan.name}: {plan.learner} takes no sample weights, which "
            'models.class_weights = "balanced" needs.'
        )


def supports_weights(plan: ModelPlan) -> bool:
    if plan.entry.weights is None:
        return load_learner(plan.learner).supports_weights(
            library_settings(plan, plan.candidates[0])
        )
    return plan.entry.weights


def _showing_every_value(candidates: list[Settings]) -> list[Settings]:
    first = {repr(item): found for found in reversed(candidates) for item in found.items()}
    return list(first.values()) or candidates[:1]
