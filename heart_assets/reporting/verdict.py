"""The verdict in plain words, with the worst news first. Each sentence is computed from results."""

from heart_assets.reporting import further_verdicts as further
from heart_assets.reporting.instability import instability_verdict
from heart_assets.reporting.judging import data, decisions, discrimination, risks
from heart_assets.reporting.judging.case import Case, Paragraph, beats_chance
from heart_assets.reporting.judging.headline import headline
from heart_assets.reporting.monitoring import drift_verdict
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import Rows, result
from heart_assets.tables import flag, text

declare_verdicts = result(
    "One row with the study's conclusion.",
    {
        "recommended_model": text("The simplest model that is not shown to be worse."),
        "leading_model": text("The fitted model with the highest mean ROC-AUC."),
        "kept_score": text("The existing score to keep in place of that model, if any."),
        "warns": flag("Whether the headline gives a reason not to use that model as it is."),
        "beats_chance": flag("Whether the recommended model is shown to beat chance."),
        "as_published": flag("Whether the study keeps known faults, to replicate a paper."),
        "headline": text("The worst news, and what to use."),
        "verdict": text("The whole verdict in plain text, one paragraph a line."),
    },
    needs=(
        "models",
        "predictions",
        "findings",
        "metrics",
        "pooled_calibration",
        "comparisons",
        "ranking",
        "winner_correction",
        "sample_size",
        "site_metrics",
        "period_metrics",
        "added_value",
        "case_mix",
        "instability",
        "release_metrics",
        "drift",
        "missing_values",
        "sensitivity_analyses",
        "external_metrics",
        "follow_up_summary",
        "threshold_metrics",
        "calibration_curves",
        "subgroup_metrics",
        "benefit_differences",
        "period_calibration",
        "external_calibration",
        "external_comparisons",
        "external_decision_curves",
    ),
)


def write_verdict(evidence: Evidence, before: str, after: str) -> Rows:
    """The one row of `verdicts`, with a paragraph to go on each side of its headline."""
    case = Case(evidence)
    opening, size = headline(case), data.shortfall(case)
    advised = next((each for each in case.judged if each.model == opening.kept_score), case.choice)
    outside, inside = list(risks.external(case, advised)), risks.calibration(case, advised)
    judged = [each for each in outside if each.bad_news]
    judged += [discrimination.discrimination(case), discrimination.existing_scores(case)]
    judged += [Paragraph(further.added_predictors(case)), inside]
    judged += [*(each for each in outside if not each.bad_news), decisions.net_benefit(case)]
    judged += [Paragraph(instability_verdict(case), case["instability"]["unstable"].any())]
    judged += [Paragraph(drift_verdict(case), not case["drift"].empty)]
    judged.sort(key=lambda each: not each.bad_news)
    for model in (each for each in case.judged if each is not advised):
        judged += [risks.calibration(case, model), *risks.external(case, model)]

    paragraphs = [before, opening.text, after, "" if size.severe else size.text]
    paragraphs += [further.horizon(case, evidence)]
    paragraphs += [each.text for each in judged]
    paragraphs += [further.absent_scores(evidence), further.largest_shift(case)]
    paragraphs += [further.missing_data(case, evidence), data.audit(case)]
    yield {
        "recommended_model": case.choice.model,
        "leading_model": case.leader.model,
        "kept_score": opening.kept_score,
        "beats_chance": beats_chance(case.choice),
        "warns": opening.warns,
        "as_published": evidence.study.replication.as_published,
        "headline": " ".join(opening.text.split()),
        "verdict": "\n".join(" ".join(each.split()) for each in paragraphs if each),
    }
