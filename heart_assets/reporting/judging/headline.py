"""The verdict's opening: the worst news, and then what to use."""

from typing import Any, NamedTuple

import pandas as pd

from heart_assets.reporting.judging import decisions, risks
from heart_assets.reporting.judging.case import Case, beats_chance, some_of
from heart_assets.reporting.judging.data import shortfall
from heart_assets.reporting.wording import decimal, listed

_AMONG = "Among the fitted models"


class Headline(NamedTuple):
    text: str
    warns: bool = True
    kept_score: str | None = None


def headline(case: Case) -> Headline:
    size, found = shortfall(case), _advice(case)
    return found._replace(text=f"{size.text} {found.text}", warns=True) if size.severe else found


def _advice(case: Case) -> Headline:
    choice = case.choice
    if pd.isna(choice.p_chance):
        patients = "held-out patients" if case.study.fits_models else "patients"
        return Headline(f"No model can be judged: too few {patients} have each outcome.")
    if case.study.replication.as_published and beats_chance(choice):
        return Headline(
            "These scores reproduce a published analysis, and recommend no model for use."
        )
    if kept := _score_to_keep(case):
        score, why = kept
        trouble = _trouble(case, score)
        text = f"Keep {case.name(score)}: {why}."
        if trouble:
            text = f"{trouble} Even so, keep {case.name(score)} rather than replace it: {why}."
        return Headline(text, True, score.model)
    if not beats_chance(choice):
        if not case.study.fits_models:
            return Headline("No score is shown to predict better than chance in this cohort.")
        return Headline("No model is shown to predict better than chance, so none should be used.")
    trouble = _trouble(case, choice)
    if any(each.ranks == "fails" for each in risks.populations(case, choice)):
        return Headline(trouble)
    if not case.study.fits_models:
        return Headline(f"{trouble} {_of_scores(case, bool(trouble))}", bool(trouble))
    guarded = bool(trouble) or shortfall(case).severe
    advice = _of_models(case, guarded)
    if trouble and advice.startswith(_AMONG):  # the reason is left to the paragraphs below
        advice = "The model is still the first choice of those fitted."
    return Headline(f"{trouble} {advice}", guarded)


def _trouble(case: Case, model: Any) -> str:
    """The worst that is known of a model which beats chance in the cohort."""
    name, everywhere = case.name(model), risks.populations(case, model)

    def places(ranks: str, *kinds: str) -> list[str]:
        found = (
            each
            for each in everywhere
            if each.ranks == ranks and each.kind in (kinds or [each.kind])
        )
        return [f"{each.where} (ROC-AUC {decimal(each.auc['value'], 2)})" for each in found]

    if failed := places("fails"):
        return f"Do not rely on {name}: it predicts no better than chance {some_of(failed, 2)}."
    faults = _worst_faults([each for each in everywhere if each.wrong])
    if not faults and (own := risks.in_cohort(case, model)).grade == "wrong":
        faults = risks.fault_words(own, case.metric(model, "observed_expected"))
    fell = places("falls")
    if faults:
        also = f" It also ranks patients clearly worse {fell[0]}." if fell else ""
        return f"The risks from {name} need recalibration before use: they are {faults}.{also}"
    if model is case.choice and case["instability"]["unstable"].any():
        return (
            f"Individual risks from {name} are too unstable to use: another sample of this size "
            "would give many patients a different risk."
        )
    if model.model in set(case["drift"]["model"]):
        return f"{case.subject(model)} has drifted since the study that developed it."
    if fell:
        return (
            f"{case.subject(model)} ranks patients clearly worse {some_of(fell, 2)} than in the "
            f"cohort as a whole ({decimal(model.roc_auc, 2)})."
        )
    if files := [
        each.name for each in everywhere if each.kind == "file" and each.ranks == "unproven"
    ]:
        return (
            f"External validation does not confirm {name}: it is not shown to predict better than "
            f"chance in {some_of(files, 2)}."
        )
    if (gain := decisions.gain(case, model)) is not None and not gain["ci_low"] > 0:
        return (
            f"At a threshold of {case.threshold_words}, acting on {name} {decisions.claim(gain)}."
        )
    return ""


def _worst_faults(wrong: list[risks.Population]) -> str:
    """One fault with its figures; of several, the worst and the next that is unlike it."""
    if len(wrong) < 2:
        return "".join(each.fault for each in wrong)
    first, *rest = wrong
    second = next((each for each in rest if each.fault_name != first.fault_name), rest[0])
    other = f"{second.fault_name} " * (second.fault_name != first.fault_name)
    more = ", among other faults" * (len(rest) > 1)
    return f"{first.fault_name} {first.where} and {other}{second.where}{more}"


def _score_to_keep(case: Case) -> tuple[Any, str] | None:
    """The best existing score that the recommended model does not improve on, and why."""
    choice, name = case.choice, case.name(case.choice)
    for score in filter(beats_chance, case.existing):
        if not beats_chance(choice):
            return score, "no fitted model is shown to predict better than chance"
        if case.exceeds(score, choice):
            figures = f"ROC-AUC {decimal(score.roc_auc, 2)} against {decimal(choice.roc_auc, 2)}"
            return score, f"it ranks patients better than {name} ({figures})"
        for file in case["external_comparisons"]["file"].unique():
            if any(each is score for each in risks.better_elsewhere(case, file)):
                return score, f"it ranks patients better than {name} in the external file {file}"
        improved = case.exceeds(choice, score) or case.exceeds(score, choice, "log_loss")
        if not (improved or _is_repaired(case, score)):
            why = f"{name} is not shown to improve on it"
            if case.exceeds(case.leader, score):
                why += f", though the more complex {case.name(case.leader)} does"
            elif choice.roc_auc - score.roc_auc > case.margin:
                why += f", though its ROC-AUC is {decimal(choice.roc_auc - score.roc_auc)} higher"
            return score, why
    return None


def _is_repaired(case: Case, score: Any) -> bool:
    """Whether the score needs recalibration, and the recommended model is that."""
    updated = case.plan is not None and case.plan.score == score.model
    return updated and risks.in_cohort(case, score).grade == "wrong"


def _of_scores(case: Case, after_trouble: bool) -> str:
    subject = "It" if after_trouble else case.subject(case.choice)
    if len(case.fitted) == 1:
        verb = "does rank" if after_trouble else "ranks"
        auc = decimal(case.choice.roc_auc, 2)
        return f"{subject} {verb} patients better than chance in this cohort (ROC-AUC {auc})."
    if len(case.tied) == 1:
        return f"{subject} ranks patients better than every other score in this cohort."
    return f"{subject} ranks patients better than chance, but is not shown to be the best score."


def _of_models(case: Case, guarded: bool) -> str:
    """After bad news, `guarded` names the first choice without advising its use."""
    choice, name = case.choice, case.name(case.choice)
    prefer = f"{_AMONG}, {name} is the first choice" if guarded else f"Prefer {name}"
    unbeaten = [score for score in case.existing if not case.exceeds(choice, score)]
    if bettered := [score for score in unbeaten if case.exceeds(score, choice, "log_loss")]:
        scores = listed([case.name(score) for score in bettered])
        if case.plan and [case.plan.score] == [score.model for score in bettered]:
            return f"{prefer}: it gives better risks than {scores}, which it updates."
        return (
            f"{case.subject(choice)} gives more accurate risks than {scores}, but is not shown to "
            "rank patients better: recalibrating the score may do as well."
        )
    for score in unbeaten:
        if _is_repaired(case, score):
            return f"{prefer}: it updates {case.name(score)}, whose risks need recalibration."
    if len(case.fitted) == 1:
        return f"{case.subject(choice)}, the only model fitted, predicts better than chance."
    if len(case.tied) == 1:
        return f"{prefer}: it ranks patients better than every other model."
    added = case.of_choice("added_value")
    if (added["useful"] & added["baseline"].isin([model.model for model in case.tied])).any():
        return f"{prefer}: its further predictors improve the risks."
    if choice is case.leader:
        return f"{prefer}: it is the simplest of the best models."
    if choice.standing == "inconclusive" and -choice.difference > case.margin:
        return (
            f"The data do not settle the choice: {name} is the simplest model not shown to be "
            f"worse, but {case.name(case.leader)} scores {decimal(-choice.difference)} higher."
        )
    return f"{prefer}: no more complex model is shown to be usefully better."
