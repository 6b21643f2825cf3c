"""The result tables of any study, in an order in which each follows those that it needs."""

from heart_assets.science.evaluation import (
    behaviour,
    benefit,
    comparison,
    curves,
    description,
    horizons,
    instability,
    monitoring,
    nested_models,
    performance,
    periods,
    populations,
    recommendation,
    selection,
    transport,
)
from heart_assets.science.evaluation.result import results_in

EVALUATIONS = results_in(
    performance,
    comparison,
    nested_models,
    recommendation,
    description,
    selection,
    curves,
    benefit,
    behaviour,
    transport,
    horizons,
    periods,
    populations,
    instability,
    monitoring,
)
