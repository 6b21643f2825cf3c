"""The verdict's paragraphs on ROC-AUC: among the fitted models, and against existing scores."""

import pandas as pd

from heart_assets.reporting.judging.case import MAX_NAMED, Case, Paragraph, beats_chance
from heart_assets.reporting.wording import count_of, decimal, listed, paired_difference


def discrimination(case: Case) -> Paragraph:
    leader = case.leader
    if pd.isna(leader.roc_auc):
        return Paragraph("")
    score = case.stated(leader, "roc_auc", prefix="95% interval ")
    if len(case.fitted) == 1:
        return Paragraph(f"{case.subject(leader)} has a ROC-AUC of {score}.")
    among = " of the fitted models" * bool(case.existing)
    if any(map(case.lacks_rows, case.fitted)):
        among += " when each is compared on the rows that it scores"
    sentences = [f"{case.subject(leader)} has the highest ROC-AUC{among}, {score}."]
    winner = case["winner_correction"].iloc[0]
    if winner["optimism"] >= 0.0005:
        sentences.append(
            f"About {decimal(winner['optimism'])} of that comes from being the best of "
            f"{winner['candidates']}."
        )
    if beats_chance(case.choice):
        sentences += [_rivals(case), _straggler(case), _simplest(case)]
    return Paragraph(" ".join(sentences))


def _kind(case: Case) -> str:
    return "model" if case.study.fits_models else "score"


def _rivals(case: Case) -> str:
    groups = (
        (("inconclusive", "equivalent"), "cannot be told apart from it"),
        (("negligible",), f"{{}} behind, but by less than the margin of {case.margin:g}"),
        (("different",), "{} worse"),
    )
    sentences = []
    for standings, claim in groups:
        labels = [model.label for model in case.fitted if model.standing in standings]
        if not labels:
            continue
        subject, others = listed(labels), len(case.fitted) - 1
        if len(labels) == others > MAX_NAMED:
            subject = f"The other {others} {_kind(case)}s"
        elif len(labels) > MAX_NAMED:
            subject = f"Of the other {others} {_kind(case)}s, {len(labels)}"
        sentences.append(f"{subject} {claim.format('is' if len(labels) == 1 else 'are')}.")
    return " ".join(sentences)


def _straggler(case: Case) -> str:
    """An erratic model can trail by far, and still not be shown to differ."""
    last = case.tied[-1]
    if last is case.choice or not -last.difference > case.margin:
        return ""
    return (
        f"Not being told apart is no proof of a tie: {case.name(last)} scores "
        f"{decimal(-last.difference)} lower."
    )


def _simplest(case: Case) -> str:
    choice, units, margin = case.choice, case.evidence.scheme.units, f"{case.margin:g}"
    if len(case.tied) == 1 or not case.study.fits_models:
        return ""
    if choice is case.leader:
        unsure = sum(model.standing == "inconclusive" for model in case.tied)
        doubt = (
            f"For {count_of(unsure, 'model')} there are too few {units} to say whether the "
            f"difference is under {margin}."
        )
        return doubt if unsure else ""
    opening = (
        f"Of those not shown to be usefully worse, {case.name(choice)} is the simplest, at "
        f"{case.stated(choice, 'roc_auc')}"
    )
    if choice.standing != "inconclusive":
        return f"{opening}; it is equivalent to the leader within a margin of {margin}."
    return (
        f"{opening}. There are too few {units} to call it equivalent within {margin}: it may "
        f"trail the leader by up to {decimal(-choice.ci_low)}."
    )


def existing_scores(case: Case) -> Paragraph:
    choice, sentences = case.choice, []
    for score in case.existing:
        conclusion = case.test(choice, score)["conclusion"]
        if conclusion == "different":
            relation = "lower than" if case.exceeds(choice, score) else "higher than"
        elif conclusion == "inconclusive":
            relation = "not shown to differ from"
        else:
            relation = f"within {case.margin:g} of"
        partial = case.lacks_rows(score) or case.lacks_rows(choice)
        link = ". On the rows that both score, it is" if partial else ", which is"
        sentences.append(
            f"{case.subject(score)} has a ROC-AUC of {case.stated(score, 'roc_auc')}{link} "
            f"{relation} that of {case.name(choice)}."
        )
        loss = case.test(choice, score, "log_loss")
        if loss["conclusion"] == "different":
            worse = case.exceeds(choice, score, "log_loss")
            sentences.append(
                f"The risks from {case.name(choice)} are {'less' if worse else 'more'} accurate "
                f"than the score’s: their log loss is {'higher' if worse else 'lower'} by "
                f"{paired_difference(loss, sign=1 if loss['difference'] > 0 else -1)}."
            )
    unbeaten = any(not case.exceeds(choice, score) for score in case.existing)
    return Paragraph(" ".join(sentences), unbeaten)
