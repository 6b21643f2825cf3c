"""What a release says of its model, from the study's published results."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.instability import instability_verdict
from heart_assets.reporting.wording import as_published_notice, count_of, listed, percent
from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.science.statistics.estimates import ALPHA

SHOWN = ("roc_auc", "observed_expected", "calibration_slope", "brier")


def describe(results: Results, model: FittedModel) -> dict[str, Any]:
    study, name, data = results.study, model.plan.name, results.study.data
    metrics = headline_metrics(results.tables).loc[name].astype(float)
    own = next(row for row in results.ranking if row.model == name)
    event = f" being {listed(map(str, data.positive), 'or')}" if data.positive else ""
    when, rows = model.metadata.get("by_when", ""), results.cohort_rows
    size = count_of(model.summary["patients"], "patient")
    size = f"{rows['all']:,} rows from {size}" if model.summary["patients"] < rows["all"] else size
    others = [f"Risk by {horizon_words(data, each)}" for each in model.plan.horizons[1:]]
    if data.competing and model.plan.horizons:
        others.append(f"Risk of a competing event ({listed(map(str, data.competing), 'or')}){when}")
    return {
        "software": f"heart-assets {version('heart-assets')}",
        "study": study.name,
        "description": study.description,
        "model": own.label,
        "outcome": f"“{results.names.column(data.outcome)}”{event}{when}",
        "horizon": data.horizon[0] if data.horizon else None,
        "other_risks": others,
        "population": (
            f"Of {size}, {rows['event']:,} ({percent(rows['event'] / rows['all'], 1)}) were seen "
            f"to have the event{when}."
        ),
        "validation": scheme_of(study).description(),
        "performance": {m: metrics.loc[m].tolist() for m in SHOWN if m in metrics.index},
        "warnings": _warnings(results, own),
        "limits": _limits(results, own),
    }


def _warnings(results: Results, own: Any) -> list[str]:
    """What nobody who sees a risk may miss."""
    found = list(filter(None, [as_published_notice(results.study)]))
    if not own.p_chance < ALPHA:
        found.append("In validation, this model was not shown to predict better than chance.")
    if results.study.models.class_weights != "none" and not own.comparator:
        found.append("It was fitted with balanced class weights, which distorts its risks.")
    if own.recommended and results["instability"]["unstable"].any():
        found.append("Its individual risks are too unstable to use.")
    if (verdict := results["verdicts"].iloc[0])["warns"]:
        found.append(f"The study's verdict: {verdict['headline']}")
    return found


def _limits(results: Results, own: Any) -> list[str]:
    found = ["It is known to hold only for patients like these, measured in the same way."]
    if not results.study.data.external:
        found.append("Its study had no external file. Validate it where it is to be used.")
    if own.recommended:
        found += filter(None, [instability_verdict(results)])
    else:
        found.append(f"The study recommended another model: {results.choice.label}.")
    if doubts := int(pd.Series(results["findings"]["severity"] != "info").sum()):
        found.append(f"The audit of the data gave {count_of(doubts, 'warning')}: see the report.")
    return found
