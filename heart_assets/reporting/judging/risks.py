"""Whether a model's risks hold: in the cohort, its subgroups, and each site, period and file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from heart_assets.reporting.judging.case import Case, Paragraph, beats_chance, some_of, stated
from heart_assets.reporting.wording import count_of, decimal, listed, percent, span
from heart_assets.science.evaluation.calibration_rules import Calibration, judge_calibration

CLEAR_FALL = 0.05  # of ROC-AUC, from the cohort's to the top of a population's interval
NEAR_CHANCE = 0.55
FEW_EVENTS = 100  # the usual minimum for a validation
_NO_CURVE = pd.DataFrame(columns=["risk", "observed", "ci_low", "ci_high", "support"])
_NO_VALUE = pd.Series(np.nan, index=["value", "ci_low", "ci_high"])
# Each kind of population: its metrics, its curves, and how a sentence names one.
_KINDS = {
    "file": ("external_metrics", "external_calibration", "in the external file {}"),
    "site": ("site_metrics", None, "at site “{}”"),
    "period": ("period_metrics", "period_calibration", "in the period {}"),
}


@dataclass(frozen=True)
class Population:
    """One model in one external file, site or period."""

    kind: str
    name: str
    auc: pd.Series
    ratio: pd.Series
    slope: pd.Series
    calibration: Calibration
    ranks: Literal["holds", "falls", "fails", "unproven"]

    @property
    def where(self) -> str:
        return _KINDS[self.kind][2].format(self.name)

    @property
    def wrong(self) -> bool:
        return self.calibration.grade == "wrong"

    @property
    def troubled(self) -> bool:
        unproven = self.ranks == "unproven" and self.kind == "file"
        return self.wrong or self.ranks in ("falls", "fails") or unproven

    @property
    def fault(self) -> str:
        return fault_words(self.calibration, self.ratio, f" {self.where}")

    @property
    def fault_name(self) -> str:
        """As “too low”, with no place or figures."""
        return fault_words(self.calibration, self.ratio, " ").partition(" (")[0].strip()


def populations(case: Case, model: Any) -> list[Population]:
    """External files first, and then the furthest from their predicted events."""

    def distance(each: Population) -> float:
        return float(np.nan_to_num(abs(np.log(max(each.ratio["value"], 1e-9)))))

    found = [each for kind in _KINDS for each in _of_kind(case, model, kind)]
    return sorted(found, key=lambda each: (each.kind != "file", -distance(each)))


def _of_kind(case: Case, model: Any, kind: str) -> Iterator[Population]:
    table, curves, _ = _KINDS[kind]
    for name, rows in case[table][case[table]["model"] == model.model].groupby(kind, sort=False):
        own, curve = rows.set_index("metric"), _NO_CURVE
        if curves:
            curve = case[curves]
            curve = curve[(curve["model"] == model.model) & (curve[kind] == name)]
        auc, ratio, slope = (
            own.loc[metric] for metric in ("roc_auc", "observed_expected", "calibration_slope")
        )
        if pd.isna(auc["ci_low"]):  # with hardly any events, a band has nothing to resample
            curve = _NO_CURVE
        calibration = judge_calibration(
            ratio, slope, curve, case.evidence.event_rate, kind != "file"
        )
        yield Population(
            kind, str(name), auc, ratio, slope, calibration, _ranks(auc, model.roc_auc)
        )


def _ranks(auc: pd.Series, in_cohort: float) -> Any:
    fell = auc["ci_high"] < in_cohort - CLEAR_FALL
    if fell and auc["value"] < NEAR_CHANCE and not auc["ci_low"] > 0.5:
        return "fails"
    return "falls" if fell else "holds" if auc["ci_low"] > 0.5 else "unproven"


def in_cohort(case: Case, model: Any) -> Calibration:
    curves = case["calibration_curves"]
    return judge_calibration(
        case.metric(model, "observed_expected"),
        case.metric(model, "calibration_slope"),
        curves[curves["model"] == model.model],
        case.evidence.event_rate,
    )


def fault_words(calibration: Calibration, ratio: pd.Series, where: str = "") -> str:
    """Completes “the risks are”, with the plainest of the faults."""
    if calibration.average:
        side = "low" if calibration.average > 0 else "high"
        events = decimal(100 * ratio["value"], 0)
        return f"too {side}{where or ' on average'} ({events} events for every 100 predicted)"
    if calibration.spread < 0:
        return f"too extreme{where} (high risks too high, and low risks too low)"
    if calibration.spread > 0:
        return f"too close together{where} (high risks too low, and low risks too high)"
    point = calibration.point
    side = "low" if point["observed"] > point["risk"] else "high"
    return f"too {side} for some patients{where} ({_point_words(point)})"


def _point_words(point: pd.Series) -> str:
    predicted, observed = (percent(point[name], 1) for name in ("risk", "observed"))
    return f"where {predicted} is predicted, {observed} is observed"


def _figures(calibration: Calibration, ratio: pd.Series, slope: pd.Series) -> str:
    """The figures behind a judgement, with any fault that `fault_words` left out."""
    slope_words = f"the calibration slope is {stated(slope, 2)}"
    if pd.isna(slope["value"]):
        slope_words = "no calibration slope can be fitted"
    text = f"Observed/expected events is {stated(ratio, 2)} and {slope_words}; 1 is ideal."
    if calibration.average and calibration.spread:
        also = "extreme" if calibration.spread < 0 else "close together"
        text += f" That slope means that the risks are also too {also}."
    elif calibration.point is not None and not (calibration.average or calibration.spread):
        text += " Only the calibration curve shows the fault."
    elif calibration.grade == "unsure" and any(
        row["ci_low"] > 1 or row["ci_high"] < 1 for row in (ratio, slope)
    ):
        text += (
            " An interval excludes 1, but the departure is too small, or too uncertain after three "
            "checks of calibration, to count as a fault."
        )
    return text


_GRADES = {
    "good": "are well calibrated",
    "looks good": "look well calibrated, though the data cannot rule out a fault",
    "unsure": "are not shown to be wrong, but the data are too few to call them well calibrated",
}


def calibration(case: Case, model: Any) -> Paragraph:
    """In the cohort, with its sites or periods and its subgroups."""
    if not beats_chance(model):
        return Paragraph("")
    own, everywhere = in_cohort(case, model), populations(case, model)
    parts = [each for each in everywhere if each.kind != "file"]
    ratio, slope = (case.metric(model, name) for name in ("observed_expected", "calibration_slope"))
    wrong, subgroups = [each for each in parts if each.wrong], _subgroups(case, model)
    if wrong:  # errors in opposite directions would cancel in the mean
        kind = wrong[0].kind
        count = f"{'at' if kind == 'site' else 'in'} {len(wrong)} of {len(parts)} {kind}s"
        faults = some_of([each.fault for each in wrong])
        judgement = f"are clearly wrong {count}: {faults}"
    elif own.grade == "wrong":
        judgement = f"are {fault_words(own, ratio)}, and need recalibration"
    elif subgroups or any(each.wrong or each.ranks == "fails" for each in everywhere):
        judgement = "show no clear fault when the study’s own patients are taken together"
    else:
        judgement = _GRADES[own.grade]
        if len(parts) < len(everywhere):
            judgement = f"in the study’s own cohort {judgement}"
    # The curve is not alone in showing a fault that a site or period shows.
    figures = _figures(replace(own, point=None) if wrong else own, ratio, slope)
    sentences = [f"The risks from {case.name(model)} {judgement}.", figures]
    sentences += [_across(case.subject(model), parts), subgroups]
    bad = own.grade == "wrong" or bool(subgroups) or any(each.troubled for each in parts)
    return Paragraph(" ".join(sentences), bad)


def _subgroups(case: Case, model: Any) -> str:
    """Named only where the cohort's own average is right, and so hides them."""
    rows = case["subgroup_metrics"]
    rows = rows[(rows["model"] == model.model) & (rows["metric"] == "observed_expected")]
    faults = [
        fault_words(found, row, f" where {row['subgroup']} is {row['level']}")
        for _, row in rows.iterrows()
        if (found := judge_calibration(row, _NO_VALUE, _NO_CURVE, 0.5, strict=True)).average
    ]
    if not faults or in_cohort(case, model).average:
        return ""
    return f"In subgroups, the risks are {some_of(faults)}."


def _across(subject: str, parts: list[Population]) -> str:
    if not parts:
        return ""
    auc, ratio = (
        pd.Series([getattr(each, name)["value"] for each in parts]) for name in ("auc", "ratio")
    )
    sentences = [
        f"Those are means; across the {parts[0].kind}s, observed/expected runs from "
        f"{span(ratio.min(), ratio.max(), 2)} and ROC-AUC from {span(auc.min(), auc.max(), 2)}."
    ]
    undefined = [each.where for each in parts if pd.isna(each.auc["value"])]
    for ranks, claim in _RANKS.items():
        places = [each.where for each in parts if each.ranks == ranks]
        if places := [where for where in places if where not in undefined]:
            sentences.append(f"{subject} {claim} {some_of(places)}.")
    if undefined:
        sentences.append(f"Too few outcomes are known for a ROC-AUC {some_of(undefined)}.")
    return " ".join(sentences)


_RANKS = {
    "fails": "ranks patients no better than chance",
    "falls": "ranks patients clearly worse",
    "unproven": "is not shown to rank patients better than chance",
}


def external(case: Case, model: Any) -> Iterator[Paragraph]:
    for each in populations(case, model):
        if each.kind != "file":
            continue
        auc, name = each.auc, case.name(model)
        size = f"{count_of(auc['patients'], 'patient')}, {count_of(auc['events'], 'event')}"
        opening = f"In the external file {each.name} ({size}), {name}"
        if pd.isna(auc["value"]):
            why = str(auc["note"]).removeprefix("Undefined: ")
            yield Paragraph(f"{opening} cannot be judged: {why}", True)
            continue
        claim = _RANKS.get(each.ranks, "ranks patients better than chance")
        sentences = [
            f"{opening} {claim}: its ROC-AUC is {stated(auc)}, against "
            f"{decimal(model.roc_auc)} in the study’s own cohort."
        ]
        if each.wrong:
            sentences.append(f"Its risks there are {fault_words(each.calibration, each.ratio)}.")
        elif each.ranks in ("holds", "falls"):
            sentences.append(f"Its risks there {_GRADES[each.calibration.grade]}.")
        sentences += [_figures(each.calibration, each.ratio, each.slope), _harm(case, model, each)]
        if model is case.choice and (better := better_elsewhere(case, each.name)):
            names = listed([case.name(score) for score in better])
            sentences.append(f"There it ranks patients worse than {names}.")
        if model is case.choice and auc["events"] < FEW_EVENTS:
            sentences.append(f"A validation usually needs at least {FEW_EVENTS} events.")
        yield Paragraph(" ".join(sentences), each.troubled)


def _harm(case: Case, model: Any, file: Population) -> str:
    curves = case["external_decision_curves"]
    own = curves[(curves["model"] == model.model) & (curves["file"] == file.name)]
    for row in own[own["threshold"] == case.threshold].itertuples():
        if row.net_benefit < max(row.treat_all, 0) - 1e-9:
            return (
                f"At a threshold of {case.threshold_words}, its net benefit there is below that of "
                f"treating {'everyone' if row.treat_all > 0 else 'no one'}."
            )
    return ""


def better_elsewhere(case: Case, file: str) -> list[Any]:
    """The existing scores that are shown to rank better than the recommended model in a file."""
    tests, choice = case["external_comparisons"], case.choice.model
    tests = tests[(tests["file"] == file) & (tests["conclusion"] == "different")]
    pairs = {
        (test.model_a, test.model_b)[:: 1 if test.difference > 0 else -1]
        for test in tests.itertuples()
    }
    return [each for each in case.ranking if each.comparator and (each.model, choice) in pairs]
