"""Every result table, in an order in which each follows those that it needs."""

from heart_assets.science.evaluation import (
    behaviour,
    comparison,
    curves,
    description,
    performance,
    replication,
    selection,
    transport,
    verdict,
)
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import Result

__all__ = ["RESULTS", "Evidence", "Result"]

RESULTS: tuple[Result, ...] = (
    description.class_balance,
    description.cohort_summary,
    description.missing_values,
    description.histograms,
    description.correlations,
    performance.fold_metrics,
    performance.metrics,
    performance.pooled_metrics,
    performance.pooled_calibration,
    comparison.comparisons,
    comparison.ranking,
    description.sample_size,
    selection.model_wins,
    selection.winner_correction,
    selection.chosen_settings,
    curves.discrimination_curves,
    curves.calibration_curves,
    curves.calibration_groups,
    curves.decision_curves,
    curves.threshold_metrics,
    curves.risk_distributions,
    behaviour.importance,
    behaviour.mean_learning_curves,
    behaviour.sensitivity_analyses,
    transport.subgroup_metrics,
    transport.site_metrics,
    transport.site_summaries,
    transport.external_metrics,
    transport.external_comparisons,
    transport.external_calibration,
    replication.paper_figures,
    replication.paper_settings,
    replication.disease_metrics,
    verdict.verdicts,
)
