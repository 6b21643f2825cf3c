"""The verdict in plain words. Each sentence is computed from a result table."""

from typing import Any

import pandas as pd

from heart_assets.reporting import further_verdicts as further
from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.instability import instability_verdict
from heart_assets.reporting.monitoring import drift_verdict
from heart_assets.reporting.wording import (
    count_of,
    decimal,
    in_sentence,
    listed,
    paired_difference,
    with_interval,
)
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.science.evaluation.result import Rows, result
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.statistics.estimates import ALPHA
from heart_assets.tables import flag, text

# Calibration inside these bounds is called good.
GOOD_SLOPE = (0.8, 1.25)
GOOD_RATIO = (0.9, 1.1)
_MAX_NAMED = 5
# Kinds of finding whose name alone does not read as plain words.
_FINDINGS = {
    "censored_values": "several values read as censored",
    "explained_censoring": "censoring that the predictors explain",
    "missing_time": "rows without a time",
    "short_follow_up": "a horizon that few patients reach",
    "zero_time": "times of 0",
    "coded_gaps": "missing values hidden as codes",
    "different_codes": "different codings in merged data",
    "different_units": "different units in merged data",
    "detection_limit": "values at a limit of measurement",
    "external_codes": "other codes in an external file",
    "external_overlap": "training patients in an external file",
    "follow_up": "follow-up time or length of stay as a predictor",
    "informative_gaps": "missing values that reveal the site or outcome",
    "inverted_label": "an inverted label",
    "label_disagreement": "labels that disagree with a known dataset",
    "missing_date": "rows without a date",
    "missing_score": "rows without an existing score",
    "missing_id": "rows without an id",
    "missing_site": "rows without a site",
    "na_level": "an NA that may be a level",
    "outcome_leak": "a column that gives the outcome away",
    "zero_values": "vital signs of 0, kept as values",
    "redcap_records": "several REDCap rows for each record",
}


declare_verdicts = result(
    "One row with the study's conclusion.",
    {
        "recommended_model": text("The simplest model that is not shown to be worse."),
        "leading_model": text("The fitted model with the highest mean ROC-AUC."),
        "beats_chance": flag("Whether the recommended model is shown to beat chance."),
        "as_published": flag("Whether the study keeps known faults, to replicate a paper."),
        "headline": text("The verdict in one sentence."),
        "verdict": text("The whole verdict in plain text, one paragraph a line."),
    },
    needs=(
        "models",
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
    ),
)


def write_verdict(evidence: Evidence, before: str, after: str) -> Rows:
    """The one row of `verdicts`, with a paragraph to go on each side of its headline."""
    writer = _Writer(evidence)
    headline = writer.headline()
    paragraphs = [before, headline, after, further.horizon(writer)]
    paragraphs += [writer.discrimination(), writer.comparators()]
    paragraphs += [further.absent_scores(evidence), further.added_predictors(writer)]
    paragraphs += [writer.calibration(model) for model in writer.judged]
    paragraphs += [instability_verdict(writer), drift_verdict(writer)]
    paragraphs += [writer.external(), further.largest_shift(writer)]
    paragraphs += [further.missing_data(writer, evidence), writer.data()]
    yield {
        "recommended_model": writer.choice.model,
        "leading_model": writer.leader.model,
        "beats_chance": writer.beats_chance,
        "as_published": evidence.study.replication.as_published,
        "headline": " ".join(headline.split()),
        "verdict": "\n".join(" ".join(each.split()) for each in paragraphs if each),
    }


class _Writer(Results):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence.study, evidence.tables)
        # With nothing fitted, the existing scores are the candidates.
        apart = self.study.fits_models
        self.existing = [model for model in self.ranking if model.comparator and apart]
        self.fitted = [model for model in self.ranking if not (model.comparator and apart)]
        self.part = evidence.scheme.part
        scores = {plan.name: plan.score for plan in plan_models(self.study)}
        self.updated = scores.get(self.choice.model)
        self.judged = [self.choice, *self.existing] if apart else self.fitted
        self.metrics = headline_metrics(self.tables)
        self.leader = self.fitted[0]
        self.name = in_sentence(self.choice.label)
        self.tied = [model for model in self.fitted if model.standing != "different"]
        self.beats_chance = bool(self.choice.p_chance < ALPHA)
        self.units = evidence.scheme.units
        self.margin = f"{self.study.evaluation.margin:g}"

    def metric(self, model: Any, name: str) -> pd.Series:
        return self.metrics.loc[(model.model, name)]

    def stated(self, model: Any, name: str, digits: int = 3, prefix: str = "") -> str:
        row = self.metric(model, name)
        return with_interval(row["mean"], row["ci_low"], row["ci_high"], digits, prefix)

    def headline(self) -> str:
        label = self.choice.label
        if pd.isna(self.choice.p_chance):
            return "No model can be judged: too few held-out patients have each outcome."
        if not self.study.fits_models:
            return self._headline_of_scores()
        if not self.beats_chance:
            return "No model is shown to predict better than chance, so none should be used."
        if self.study.replication.as_published:
            return "These scores reproduce a published analysis, and recommend no model for use."
        unbeaten = [each.label for each in self.existing if not self._choice_beats(each)]
        if unbeaten == [self.updated] and self._lowers_loss(self.updated):
            return (
                f"Prefer {self.name}: it gives better risks than {self.updated}, which it updates."
            )
        if unbeaten:
            return (
                f"{label} is the model to prefer among those fitted, but it is not shown to "
                f"improve on the existing {listed(unbeaten)}."
            )
        if len(self.fitted) == 1:
            return f"{label}, the only model fitted, predicts better than chance."
        if len(self.tied) == 1:
            return f"Prefer {self.name}: it discriminates better than every other model."
        added = self.of_choice("added_value")
        tied = added["baseline"].isin([model.model for model in self.tied])
        if (added["useful"] & tied).any():
            return f"Prefer {self.name}: its further predictors improve the risks."
        if self.choice is self.leader:
            return f"Prefer {self.name}: it is the simplest of the best models."
        gap = -self.choice.difference
        if self.choice.standing == "inconclusive" and gap > self.study.evaluation.margin:
            return (
                f"The data do not settle the choice: {self.name} is the simplest model not shown "
                f"to be worse, but {in_sentence(self.leader.label)} scores {decimal(gap)} higher."
            )
        return f"Prefer {self.name}: no more complex model is shown to be usefully better."

    def _headline_of_scores(self) -> str:
        if not self.beats_chance:
            return "No score is shown to predict better than chance in this cohort."
        if len(self.fitted) == 1:
            return f"The score {self.name} predicts better than chance in this cohort."
        if len(self.tied) == 1:
            return f"The score {self.name} discriminates better than every other in this cohort."
        return f"The score {self.name} has the highest ROC-AUC, but is not shown to be the best."

    def discrimination(self) -> str:
        if pd.isna(self.leader.roc_auc):
            return ""
        score = self.stated(self.leader, "roc_auc", prefix="95% interval ")
        if len(self.fitted) == 1:
            return f"{self.leader.label} has a ROC-AUC of {score}."
        sentences = [f"{self.leader.label} has the highest ROC-AUC, {score}."]
        optimism = self["winner_correction"]["optimism"].iloc[0]
        if optimism >= 0.0005:
            sentences.append(
                f"About {decimal(optimism)} of that comes from being the best of "
                f"{len(self.fitted)}."
            )
        if self.beats_chance:
            sentences += [self._rivals(), self._straggler(), self._simplest()]
        return " ".join(sentences)

    def _rivals(self) -> str:
        groups = (
            (("inconclusive", "equivalent"), "cannot be told apart from it"),
            (("negligible",), f"{{}} behind, but by less than the margin of {self.margin}"),
            (("different",), "{} worse"),
        )
        sentences = []
        for standings, claim in groups:
            labels = [model.label for model in self.fitted if model.standing in standings]
            if not labels:
                continue
            subject, others = listed(labels), len(self.fitted) - 1
            if len(labels) == others > _MAX_NAMED:
                subject = f"The other {others} models"
            elif len(labels) > _MAX_NAMED:
                subject = f"Of the other {others} models, {len(labels)}"
            sentences.append(f"{subject} {claim.format('is' if len(labels) == 1 else 'are')}.")
        return " ".join(sentences)

    def _straggler(self) -> str:
        """An erratic model can trail by far, and still not be shown to differ."""
        last = self.tied[-1]
        if last is self.choice or not -last.difference > self.study.evaluation.margin:
            return ""
        return (
            f"Not being told apart is no proof of a tie: {in_sentence(last.label)} scores "
            f"{decimal(-last.difference)} lower."
        )

    def _simplest(self) -> str:
        choice = self.choice
        if len(self.tied) == 1 or not self.study.fits_models:
            return ""
        if choice is self.leader:
            unsure = sum(model.standing == "inconclusive" for model in self.tied)
            doubt = (
                f"For {count_of(unsure, 'model')} there are too few {self.units} to say whether "
                f"the gap is under {self.margin}."
            )
            return doubt if unsure else ""
        opening = (
            f"Of those not shown to be usefully worse, {self.name} is the simplest, at "
            f"{self.stated(choice, 'roc_auc')}"
        )
        if choice.standing != "inconclusive":
            return f"{opening}; it is equivalent to the leader within a margin of {self.margin}."
        return (
            f"{opening}. There are too few {self.units} to call it equivalent within "
            f"{self.margin}: it may trail the leader by up to {decimal(-choice.ci_low)}."
        )

    def _test_against(self, existing: str, metric: str = "roc_auc") -> pd.Series:
        """The deciding test, with `sign` to turn its difference into the choice's minus theirs."""
        tests, pair = self["comparisons"], [self.choice.model, existing]
        deciding = tests[tests["decides"] & (tests["metric"] == metric)]
        own = deciding[deciding["model_a"].isin(pair) & deciding["model_b"].isin(pair)]
        return own.assign(sign=2 * (own["model_a"] == self.choice.model) - 1).iloc[0]

    def _choice_beats(self, existing: Any) -> bool:
        test = self._test_against(existing.model)
        return test["conclusion"] == "different" and test["sign"] * test["difference"] > 0

    def _lowers_loss(self, existing: Any) -> bool:
        test = self._test_against(existing, "log_loss")
        return test["conclusion"] == "different" and test["sign"] * test["difference"] < 0

    def comparators(self) -> str:
        sentences = []
        for existing in self.existing:
            conclusion = self._test_against(existing.model)["conclusion"]
            if conclusion == "different":
                relation = "is worse than" if self._choice_beats(existing) else "is better than"
            elif conclusion == "inconclusive":
                relation = "cannot be told apart from"
            else:
                relation = f"is within {self.margin} of"
            sentences.append(
                f"The existing {existing.label}, at {self.stated(existing, 'roc_auc')}, "
                f"{relation} {self.name}."
            )
            loss = self._test_against(existing.model, "log_loss")
            if loss["conclusion"] == "different":
                better = "better" if self._lowers_loss(existing.model) else "worse"
                sentences.append(
                    f"The risks from {self.name} are {better}: their log loss differs by "
                    f"{paired_difference(loss, sign=loss['sign'])}."
                )
        return " ".join(sentences)

    def _by_part(self, model: Any, metric: str) -> pd.DataFrame:
        rows = self[f"{self.part or 'site'}_metrics"]
        return rows[(rows["model"] == model.model) & (rows["metric"] == metric)]

    def calibration(self, model: Any) -> str:
        if not model.p_chance < ALPHA:
            return ""
        slope = self.metric(model, "calibration_slope")
        ratio = self.metric(model, "observed_expected")
        checks = (
            (ratio, GOOD_RATIO, "too high on average", "too low on average"),
            (slope, GOOD_SLOPE, "too extreme", "too close to the average"),
        )
        faults = []
        for row, (low, high), below, above in checks:
            if row["mean"] < low and row["ci_high"] < 1:
                faults.append(below)
            elif row["mean"] > high and row["ci_low"] > 1:
                faults.append(above)
        bounds = [(row, low, high) for row, (low, high), *_ in checks]
        sites = self._by_part(model, "observed_expected")
        off = ((sites["ci_low"] > GOOD_RATIO[1]) | (sites["ci_high"] < GOOD_RATIO[0])).sum()
        if off:  # errors in opposite directions would cancel in the mean
            where = f"{'at' if self.part == 'site' else 'in'} {off} of {len(sites)} {self.part}s"
            judgement = f"are clearly wrong {where}, and need recalibration"
        elif faults:
            judgement = f"are {listed(faults)}, and need recalibration"
        elif all(low <= row["ci_low"] and row["ci_high"] <= high for row, low, high in bounds):
            judgement = "are well calibrated"
        elif all(low <= row["mean"] <= high for row, low, high in bounds):
            judgement = "look well calibrated, though the data cannot rule out a fault"
        else:
            judgement = "may be miscalibrated, but the data are too few to say"
        slope_text = f"slope {self.stated(model, 'calibration_slope', 2)}"
        if pd.isna(slope["mean"]):
            slope_text = "and no slope can be fitted"
        spread = further.across_parts(
            self._by_part(model, "roc_auc")["value"], sites["value"], self.part
        )
        return (
            f"The risks from {in_sentence(model.label)} {judgement}: observed/expected events "
            f"{self.stated(model, 'observed_expected', 2)}, {slope_text}; 1 is ideal. "
            f"{spread}"
        )

    def external(self) -> str:
        return " ".join(
            f"On the external file {auc.file} ({count_of(auc.patients, 'patient')}), "
            f"{self.name} has a ROC-AUC of "
            f"{with_interval(auc.value, auc.ci_low, auc.ci_high)} and observed/expected "
            f"{with_interval(ratio.value, ratio.ci_low, ratio.ci_high, 2)}."
            for auc, ratio in zip(
                self.of_choice("external_metrics", "roc_auc").itertuples(),
                self.of_choice("external_metrics", "observed_expected").itertuples(),
                strict=True,
            )
        )

    def data(self) -> str:
        findings = self["findings"]
        minor = findings["severity"] == "info"
        kinds = findings.loc[~minor, "kind"].unique()
        faults = [_FINDINGS.get(kind, kind.replace("_", " ")) for kind in kinds]
        remark = f", and left {count_of(minor.sum(), 'note')} in the report" if minor.any() else ""
        sentences = [f"The data audit found {listed(faults or ['no fault'])}{remark}."]
        if not self.study.fits_models:
            return sentences[0]
        sizes = self["sample_size"]
        sizes = sizes[sizes["basis"] == sizes["basis"].iloc[0]]
        needed, patients = sizes["required"].max(), sizes["patients"].iloc[0]
        if needed > patients and not self.study.replication.as_published:
            sentences.append(
                f"The cohort’s {patients:,} patients are fewer than the {needed:,} that Riley’s "
                "criteria ask for."
            )
        models = self["models"]
        waiting = models[~models["complete"].astype(bool) & (models["learner"] != "comparator")]
        if len(waiting):
            sentences.append(f"Not yet fitted, and so left out: {listed(waiting['label'])}.")
        return " ".join(sentences)
