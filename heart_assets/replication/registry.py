"""What a replication adds to a study: its figures, and its sentences in the verdict."""

from heart_assets.replication import published
from heart_assets.replication.results import replicates_ensembles
from heart_assets.reporting.figures.registry import FigureSpec
from heart_assets.reporting.wording import as_published_notice, percent
from heart_assets.science.evaluation.evidence import Evidence

PAPER_FIGURES = (
    FigureSpec(
        f"{__package__}.figures:paper_violins",
        "The paper’s violin plot",
        "Each violin spreads over one model’s five metrics: ours above the line and the paper’s "
        "below. Its width is no measure of uncertainty.",
        ("ranking", "paper_figures"),
        replicates_ensembles,
    ),
    FigureSpec(
        f"{__package__}.figures:leak_steps",
        "Accuracy as the data are repaired",
        "The same learner on random 80:20 splits of paper 2’s data, at each step of the repair.",
        ("leak_steps",),
        replicates_ensembles,
    ),
)


def remarks(evidence: Evidence) -> tuple[str, str]:
    """The known faults that the study keeps, and the paper's result beside ours."""
    study, tables = evidence.study, evidence.tables
    notice, faults, beside = as_published_notice(study), "", ""
    if replicates_ensembles(study):
        faults = (
            "The same patients are in the training and the test set, and the label is inverted in "
            "part of the data, so the scores below measure how well a model remembers patients."
        )
        printed = max(scores[0] for scores in published.ENSEMBLE_SCORES.values())
        fitted = tables["metrics"].merge(tables["ranking"][["model", "comparator"]])
        ours = fitted.loc[(fitted["metric"] == "accuracy") & ~fitted["comparator"], "mean"]
        beside = (
            f"The paper’s best accuracy is {printed}%. Here the models reach "
            f"{percent(ours.min(), 1)} to {percent(ours.max(), 1)}."
        )
    elif "inverted_label" in set(tables["findings"]["kind"]):
        faults = (
            "The file’s label is inverted: the event below is health, so sensitivity, PPV, F1 and "
            "PR-AUC describe the detection of health, not disease."
        )
    return f"{notice} {faults}" if notice else "", beside
