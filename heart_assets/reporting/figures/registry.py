"""Every figure: its words, the tables it is drawn from, and the studies that have it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name

import pandas as pd

from heart_assets.science.evaluation.replication import replicates_ensembles
from heart_assets.science.evaluation.result import always, by_site, has_external
from heart_assets.study import Study


@dataclass(frozen=True)
class FigureSpec:
    name: str  # also that of the function in `module` that draws it
    module: str
    title: str
    caption: str
    needs: tuple[str, ...]
    applies: Callable[[Study], bool] = always


@dataclass(frozen=True)
class RenderedFigure:
    svg: bytes
    png: bytes


FIGURES: tuple[FigureSpec, ...] = (
    FigureSpec(
        "ranking",
        "forests",
        "Discrimination",
        "Mean held-out ROC-AUC, and each model’s paired difference from the best fitted model, "
        "with 95% intervals. The intervals are not adjusted for the number of models; the "
        "symbols are.",
        ("ranking", "metrics"),
    ),
    FigureSpec(
        "roc_curves",
        "model_panels",
        "ROC curves",
        "Drawn from one pooled held-out risk for each row. The area printed is the mean over the "
        "outer folds, as in the leaderboard.",
        ("ranking", "metrics", "discrimination_curves"),
    ),
    FigureSpec(
        "precision_recall_curves",
        "model_panels",
        "Precision–recall curves",
        "Drawn from the same pooled risks. The area printed is the mean average precision over "
        "the outer folds.",
        ("ranking", "metrics", "discrimination_curves"),
    ),
    FigureSpec(
        "calibration",
        "model_panels",
        "Calibration",
        "Where the curve lies above the diagonal the model understates risk, and below it the "
        "model overstates it. Bands are pointwise, from resampling patients.",
        ("ranking", "calibration_curves", "calibration_groups"),
    ),
    FigureSpec(
        "risk_distributions",
        "model_panels",
        "Risks by outcome",
        "A useful model puts the rows with the event to the right of those without it.",
        ("ranking", "risk_distributions"),
    ),
    FigureSpec(
        "decision_curves",
        "model_panels",
        "Decision curves",
        "A model helps at the thresholds where its net benefit is above both treating everyone "
        "and treating no one.",
        ("ranking", "decision_curves"),
    ),
    FigureSpec(
        "confusion_matrices",
        "model_panels",
        "Confusion matrices",
        "Calls at the study’s threshold from the pooled risks, so each row of the cohort counts "
        "once. Percentages are of the outcome group.",
        ("ranking", "threshold_metrics"),
    ),
    FigureSpec(
        "importance",
        "predictors",
        "Permutation importance",
        "Measured on held-out rows, for up to 14 columns with the highest mean over the models. "
        "Correlated columns share their credit, and importance is not cause.",
        ("ranking", "importance"),
    ),
    FigureSpec(
        "learning_curves",
        "model_panels",
        "Learning curves of the networks",
        "Means over folds and initialisations, until nine in ten networks have stopped. A "
        "stopped network keeps its last loss.",
        ("ranking", "mean_learning_curves"),
    ),
    FigureSpec(
        "subgroups",
        "forests",
        "Performance in subgroups",
        "With 95% intervals, which are not adjusted for the number of subgroups. Brackets give "
        "the patients with the event, out of all in the subgroup.",
        ("ranking", "subgroup_metrics"),
    ),
    FigureSpec(
        "sensitivity",
        "forests",
        "Sensitivity analyses",
        "Paired differences from the main analysis, with 95% intervals, after refitting each "
        "fold’s chosen settings with one change.",
        ("ranking", "sensitivity_analyses"),
    ),
    FigureSpec(
        "site_forest",
        "forests",
        "Performance at each site",
        "Each site is scored by a model trained on the others, with 95% intervals. Brackets give "
        "the patients with the event, out of all. Very wide intervals run off the scale.",
        ("ranking", "site_metrics", "site_summaries"),
        by_site,
    ),
    FigureSpec(
        "site_summaries",
        "forests",
        "Every model over the sites",
        "Random-effects summaries with 95% intervals, and the 95% prediction interval for a new "
        "site. Very wide intervals run off the scale.",
        ("ranking", "site_summaries"),
        by_site,
    ),
    FigureSpec(
        "external",
        "forests",
        "External validation",
        "The final models on patients that took no part in training, with 95% intervals.",
        ("ranking", "external_metrics"),
        has_external,
    ),
    FigureSpec(
        "external_calibration",
        "model_panels",
        "Calibration on external data",
        "The simplest of the best models, and any existing score. Bands are pointwise.",
        ("ranking", "external_calibration"),
        has_external,
    ),
    FigureSpec(
        "class_balance",
        "predictors",
        "Class balance",
        "Rows of the cohort by outcome.",
        ("class_balance",),
    ),
    FigureSpec(
        "histograms",
        "predictors",
        "Predictors by outcome",
        "Recorded values only. Of more than 16 predictors, those that differ most between the "
        "outcomes are shown; of levels with long names, the five commonest. Levels of fewer than "
        "five patients are merged.",
        ("histograms",),
    ),
    FigureSpec(
        "correlations",
        "predictors",
        "Correlations",
        "The outcome is the last row, with up to 20 columns that are most correlated with it. "
        "Levels coded as numbers enter as those numbers, so read their values as description only. "
        "Other levels enter as yes/no columns, with those of fewer than five patients merged.",
        ("correlations",),
    ),
    FigureSpec(
        "paper_violins",
        "model_panels",
        "The paper’s violin plot",
        "Each violin spreads over one model’s five metrics: ours above the line and the paper’s "
        "below. Its width is no measure of uncertainty.",
        ("ranking", "paper_figures"),
        replicates_ensembles,
    ),
    FigureSpec(
        "leak_steps",
        "forests",
        "Accuracy as the data are repaired",
        "The same learner on random 80:20 splits of paper 2’s data, at each step of the repair.",
        ("leak_steps",),
        replicates_ensembles,
    ),
)


def render_figure(
    name: str, study: Study, tables: Mapping[str, pd.DataFrame]
) -> RenderedFigure | None:
    """None when the tables hold nothing to draw."""
    from heart_assets.reporting.figures.canvas import render

    module = next(spec.module for spec in FIGURES if spec.name == name)
    images = render(resolve_name(f"{__package__}.{module}:{name}"), study, tables)
    return RenderedFigure(*images) if images else None
