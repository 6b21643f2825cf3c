"""Each figure's words, the tables it is drawn from, and the studies that have it."""

from collections.abc import Callable
from dataclasses import dataclass

from heart_assets.science.evaluation.instability import is_bootstrapped
from heart_assets.science.evaluation.monitoring import is_monitored
from heart_assets.science.evaluation.result import (
    CALLS,
    always,
    by_period,
    by_site,
    has_external,
    has_follow_up,
    has_no_follow_up,
    repeated,
)
from heart_assets.study import Study


@dataclass(frozen=True)
class FigureSpec:
    drawer: str  # module:function, imported only to draw, since matplotlib loads slowly
    title: str
    caption: str
    needs: tuple[str, ...]
    applies: Callable[[Study], bool] = always
    reads: tuple[str, ...] = ()  # as for a result
    ignores: tuple[str, ...] = ()
    note: Callable[[Study], str] = lambda _: ""  # ends the caption, in the studies it is true of

    @property
    def name(self) -> str:
        return self.drawer.partition(":")[2]


@dataclass(frozen=True)
class RenderedFigure:
    svg: bytes
    png: bytes


def _first_repeat_only(study: Study) -> str:
    if study.models.tuning == "grid" or not repeated(study) or study.validation.repeats == 1:
        return ""
    return " Any change of class weights or of copied rows uses only the first repeat’s folds."


def _bands_are_narrow(study: Study) -> str:
    if not study.fits_models:
        return ""
    stricter = ", which the verdict’s test against any existing score allows for" * repeated(study)
    return f" The bands ignore the variation of training{stricter}."


_HERE = __package__
# A caption must also be true of a study that fits nothing, and so holds nothing out.
_DIAGONAL = (
    "Where the curve lies above the diagonal the predicted risks are too low, and below it too "
    "high. The curve is a lowess smooth, and its band is pointwise, from resampling patients."
)
_OTHER_SITES = " To score a site, each fitted model was trained on the other sites only."
_HELPS = "A model helps where its net benefit is above both treating everyone and treating no one."
STUDY_FIGURES: tuple[FigureSpec, ...] = (
    FigureSpec(
        f"{_HERE}.intervals:ranking",
        "Discrimination",
        "ROC-AUC as in the leaderboard, with 95% intervals: 0.5 is chance and 1 is perfect. The "
        "intervals of any differences are not adjusted for the number of comparisons.",
        ("ranking", "metrics"),
        ignores=CALLS,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:roc_curves",
        "ROC curves",
        "Drawn from all the evaluated patients together. The area printed is the leaderboard’s "
        "ROC-AUC. Where it is marked as a mean, it can differ from the area under the curve drawn.",
        ("ranking", "metrics", "discrimination_curves"),
        ignores=CALLS,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:precision_recall_curves",
        "Precision–recall curves",
        "Drawn from the same risks. The area printed is the average precision (PR-AUC), as in the "
        "appendix. Where it is marked as a mean, it can differ from the area under the curve "
        "drawn.",
        ("ranking", "metrics", "discrimination_curves"),
        ignores=CALLS,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:calibration",
        "Calibration",
        _DIAGONAL,
        ("ranking", "calibration_curves", "calibration_groups"),
    ),
    FigureSpec(
        f"{_HERE}.model_panels:risk_distributions",
        "Risks by outcome",
        "A useful model puts the patients with the event to the right of those without it.",
        ("ranking", "risk_distributions", "threshold_metrics"),
        reads=CALLS,
    ),
    FigureSpec(
        f"{_HERE}.incidence:incidence_by_risk",
        "Incidence by risk group",
        "Aalen–Johansen curves of the observed risk, in quarters of the predicted risk (fewer "
        "in a small cohort). Where a curve ends at its dot, the group’s predicted risk is right.",
        ("ranking", "incidence_curves"),
        has_follow_up,
    ),
    FigureSpec(
        f"{_HERE}.decisions:decision_curves",
        "Decision curves",
        "A model helps at the thresholds where its net benefit is above both treating everyone "
        "and treating no one. A net benefit of 0.01 is worth one more true positive in 100 "
        "patients, with no more false ones. Differences are paired on the same patients, and have "
        "95% bands.",
        ("ranking", "decision_curves", "benefit_differences", "threshold_metrics"),
        note=_bands_are_narrow,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:confusion_matrices",
        "Confusion matrices",
        "A risk at or above the threshold is predicted positive. Percentages are of those with "
        "the event, and of those without it.",
        ("ranking", "threshold_metrics"),
        has_no_follow_up,
        reads=CALLS,
    ),
    FigureSpec(
        f"{_HERE}.predictors:importance",
        "Permutation importance",
        "The fall in held-out ROC-AUC when a predictor is shuffled, times 100: 2.5 is a fall of "
        "0.025. Up to 14 are shown. Correlated predictors share their credit, and importance is "
        "not cause.",
        ("ranking", "importance"),
    ),
    FigureSpec(
        f"{_HERE}.model_panels:learning_curves",
        "Learning curves of the networks",
        "Means over folds and initialisations, until nine in ten networks have stopped. A "
        "stopped network keeps its last loss.",
        ("ranking", "mean_learning_curves"),
    ),
    FigureSpec(
        f"{_HERE}.intervals:subgroups",
        "Performance in subgroups",
        "With 95% intervals, which are not adjusted for the number of subgroups. Brackets give "
        "the patients with the event, out of all in the subgroup.",
        ("ranking", "subgroup_metrics", "threshold_metrics"),
    ),
    FigureSpec(
        f"{_HERE}.intervals:sensitivity",
        "Sensitivity analyses",
        "Paired differences from the main analysis, with 95% intervals, after refitting each "
        "fold’s chosen settings with one change.",
        ("ranking", "sensitivity_analyses"),
        ignores=CALLS,
        note=_first_repeat_only,
    ),
    FigureSpec(
        f"{_HERE}.intervals:site_forest",
        "Performance at each site",
        "With 95% intervals. Brackets give the patients with the event, out of all. Very wide "
        "intervals run off the scale.",
        ("ranking", "site_metrics", "site_summaries"),
        by_site,
        note=lambda study: _OTHER_SITES * study.fits_models,
    ),
    FigureSpec(
        f"{_HERE}.intervals:site_summaries",
        "Every model over the sites",
        "Random-effects summaries with 95% intervals, and the 95% prediction interval for a new "
        "site. Very wide intervals run off the scale.",
        ("ranking", "site_summaries"),
        by_site,
    ),
    FigureSpec(
        f"{_HERE}.intervals:external",
        "External validation",
        "On patients from outside the study’s cohort, with 95% intervals.",
        ("ranking", "external_metrics"),
        has_external,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:external_calibration",
        "Calibration on external data",
        _DIAGONAL,
        ("ranking", "external_calibration"),
        has_external,
    ),
    FigureSpec(
        f"{_HERE}.decisions:external_decisions",
        "Decision curves on external data",
        _HELPS,
        ("ranking", "external_decision_curves", "threshold_metrics"),
        has_external,
    ),
    FigureSpec(
        f"{_HERE}.intervals:period_forest",
        "Performance in each period",
        "With 95% intervals. Brackets give the patients with the event, out of all.",
        ("ranking", "period_metrics"),
        by_period,
    ),
    FigureSpec(
        f"{_HERE}.model_panels:period_calibration",
        "Calibration in each period",
        _DIAGONAL,
        ("ranking", "period_calibration"),
        by_period,
    ),
    FigureSpec(
        f"{_HERE}.decisions:period_decisions",
        "Decision curves in each period",
        _HELPS,
        ("ranking", "period_decision_curves", "threshold_metrics"),
        by_period,
    ),
    FigureSpec(
        f"{_HERE}.effects:effect_curves",
        "Effects of the numeric predictors",
        "Up to 15 predictors in up to three final regressions, with the other predictors held "
        "fixed. Curves cover the central 95% of values. The bands are "
        "approximate 95% ones that take the chosen penalty as given. Effects are not causes.",
        ("ranking", "effects"),
    ),
    FigureSpec(
        f"{_HERE}.predictors:class_balance",
        "Class balance",
        "Rows of the cohort by outcome.",
        ("class_balance",),
        has_no_follow_up,
    ),
    FigureSpec(
        f"{_HERE}.stability:instability_plot",
        "Instability of individual risks",
        "The recommended model, refitted on bootstrap samples of patients. Each line or point is "
        "one of up to 400 patients: the middle 95% of their refitted risks, their mean distance "
        "from the model’s own, and the share of refits that put them across the threshold. A "
        "stable model’s lines stay near the diagonal.",
        ("instability", "instability_by_risk"),
        is_bootstrapped,
    ),
    FigureSpec(
        f"{_HERE}.stability:release_performance",
        "Performance of a release over time",
        "A period is marked if it is worse than the release’s own study by more than chance "
        "explains over all the periods.",
        ("release_metrics", "drift"),
        is_monitored,
    ),
    FigureSpec(
        f"{_HERE}.stability:release_case_mix",
        "Shift in each predictor of a release",
        "Each period’s mean against that of the patients who trained the release, for up to 12 "
        "predictors that moved most. Of a predictor’s levels, the one that moved most is shown.",
        ("release_shifts", "drift"),
        is_monitored,
    ),
    FigureSpec(
        f"{_HERE}.predictors:histograms",
        "Predictors by outcome",
        "Recorded values only. Of more than 15 predictors, those that differ most between the "
        "outcomes are shown; of levels with long names, the four commonest. Levels of fewer than "
        "five patients are merged.",
        ("histograms",),
    ),
    FigureSpec(
        f"{_HERE}.predictors:correlations",
        "Correlations",
        "Pearson’s r between the outcome, in the last row, and as many as fit of the columns "
        "most correlated with it. Each name stands for its row and for the column below it. "
        "Levels coded as numbers enter as those numbers, so read their values as description only. "
        "Other levels enter as yes/no columns, with those of fewer than five patients merged.",
        ("correlations",),
        note=lambda study: (
            " The outcome is 1 only where the event was seen by the horizon." * has_follow_up(study)
        ),
    ),
)
