"""What the verdict says of the cohort itself: its size, and what the audit found."""

from typing import NamedTuple

from heart_assets.reporting.judging.case import Case
from heart_assets.reporting.judging.risks import FEW_EVENTS
from heart_assets.reporting.wording import count_of, listed
from heart_assets.science.fitting.predictor_sets import predictors_of

# Kinds of finding whose name alone does not read as plain words.
_FINDINGS = {
    "censored_values": "several values read as censored",
    "explained_censoring": "censoring that the predictors explain",
    "missing_time": "rows without a time",
    "short_follow_up": "a horizon that few patients reach",
    "zero_time": "times of 0",
    "coded_gaps": "missing values hidden as codes",
    "conflicting_outcomes": "patients with both outcomes",
    "constant": "a column with one value",
    "date": "a column of dates",
    "doubtful_outcome": "doubtful values of the outcome",
    "free_text": "a column of notes or names",
    "identifier": "a column of identifiers",
    "row_number": "a column of row numbers",
    "stray_words": "words among numbers",
    "unmatched_columns": "columns that a file lacks",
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
    "zero_values": "vital signs of 0",
    "redcap_records": "several REDCap rows for each record",
}


class Shortfall(NamedTuple):
    text: str = ""
    severe: bool = False  # under half of what is needed, which belongs in the headline


def shortfall(case: Case) -> Shortfall:
    study, cohort = case.study, case.evidence.cohort
    if study.replication.as_published:
        return Shortfall()
    if not study.fits_models:
        others, events = case.evidence.pooled.patients_by_outcome
        if (fewer := min(others, events)) >= FEW_EVENTS:
            return Shortfall()
        text = (
            f"The cohort is too small for a precise validation: it has "
            f"{count_of(fewer, 'patient')} {'with' if fewer == events else 'without'} the event, "
            f"and at least {FEW_EVENTS} are usually needed."
        )
        return Shortfall(text, 2 * fewer < FEW_EVENTS)
    sizes = case["sample_size"]
    sizes = sizes[sizes["basis"] == sizes["basis"].iloc[0]]
    needed, (patients, terms) = sizes["required"].max(), sizes[["patients", "parameters"]].iloc[0]
    if patients >= needed:
        return Shortfall()
    figures = (
        f"it has {patients:,} patients, and Riley’s criteria ask for {needed:,} to fit "
        f"{count_of(terms, 'predictor term')}."
    )
    plan = case.plan
    if plan and (
        plan.score or len(predictors_of(study, cohort, plan)) < cohort.sample.predictors.shape[1]
    ):
        return Shortfall(f"The cohort is small for a model with every predictor: {figures}")
    if 2 * patients < needed:
        return Shortfall(
            f"The cohort is far too small to develop a reliable model: {figures}", True
        )
    return Shortfall(f"The cohort is smaller than a reliable model needs: {figures}")


def audit(case: Case) -> str:
    findings = case["findings"]
    minor = findings["severity"] == "info"
    kinds = findings.loc[~minor, "kind"].unique()
    faults = [_FINDINGS.get(kind, kind.replace("_", " ")) for kind in kinds]
    remark = f", and left {count_of(minor.sum(), 'note')} in the report" if minor.any() else ""
    sentences = [f"The data audit found {listed(faults or ['no fault'])}{remark}."]
    models = case["models"]
    waiting = models[~models["complete"].astype(bool) & (models["learner"] != "comparator")]
    if len(waiting):
        sentences.append(f"Not yet fitted, and so left out: {listed(waiting['label'])}.")
    return " ".join(sentences)
