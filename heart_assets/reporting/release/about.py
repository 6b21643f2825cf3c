"""What a release says of its model, from the study's published results."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from heart_assets.reading.cells import key, label, number_key
from heart_assets.reading.releases import Release
from heart_assets.reading.scores import inputs_of
from heart_assets.reporting.exhibits.exhibit import Results, estimates
from heart_assets.reporting.instability import instability_verdict
from heart_assets.reporting.monitoring import drift_warning
from heart_assets.reporting.wording import as_published_notice, count_of, listed, percent
from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.science.statistics.estimates import ALPHA
from heart_assets.study import Label

SHOWN = ("roc_auc", "observed_expected", "calibration_slope", "brier")
_UNSTABLE = "Its individual risks are too unstable to use."
_INHERITED = "Of the release that it is built on: "


def describe(results: Results, model: FittedModel) -> dict[str, Any]:
    study, name, data = results.study, model.plan.name, results.study.data
    metrics = headline_metrics(results.tables).loc[name].astype(float)
    own = next(row for row in results.ranking if row.model == name)
    event = f" being {listed(map(str, data.positive), 'or')}" if data.positive else ""
    when, earlier = model.metadata.get("by_when", ""), _earlier(model)
    others = [f"Risk by {horizon_words(data, each)}" for each in model.plan.horizons[1:]]
    if data.competing and model.plan.horizons:
        others.append(f"Risk of a competing event ({listed(map(str, data.competing), 'or')}){when}")
    return {
        "software": f"heart-assets {version('heart-assets')}",
        "study": study.name,
        "description": study.description,
        "model": _kind(model, own, earlier),
        "outcome": f"“{results.names.column(data.outcome)}”{event}{when}",
        "horizon": data.horizon[0] if data.horizon else None,
        "other_risks": others,
        "population": _population(results, model, when),
        "validation": scheme_of(study).description(),
        "performance": {m: metrics.loc[m].tolist() for m in SHOWN if m in metrics.index},
        "predictors": _predictors(model, earlier),
        "labels": _labels(results, model, earlier),
        "warnings": _warnings(results, own, earlier),
        "limits": _limits(results, model, own),
    }


def _earlier(model: FittedModel) -> Release | None:
    """The release that the model updates, or repeats."""
    content = model.metadata.get("score", {}).get("release")
    return content and Release(content)


def _kind(model: FittedModel, own: Any, earlier: Release | None) -> str:
    plan = model.plan
    if not plan.score:
        return own.label + f" ({plan.entry.label})" * (own.label != plan.entry.label)
    source = f"the release {earlier.id}" if earlier else f"the existing score “{plan.score}”"
    if own.comparator:
        return f"T{source[1:]}, unchanged"
    return f"A recalibration of {source}" + " with further predictors" * (len(model.columns) > 1)


def _population(results: Results, model: FittedModel, when: str) -> str:
    rows, size = results.cohort_rows, count_of(model.summary["patients"], "patient")
    size = f"{rows['all']:,} rows from {size}" if model.summary["patients"] < rows["all"] else size
    text = f"Of {size}, {rows['event']:,} "
    if (first := next(results["follow_up_summary"].itertuples(), None)) is None:
        text += f"({percent(rows['event'] / rows['all'], 1)}) had the event."
    else:
        competing = f", {first.competing:,} a competing event," * bool(results.study.data.competing)
        text += (
            f"had the event{when}{competing} and {first.censored:,} were censored before then. "
            f"Allowing for that, the risk is {percent(first.risk, 1)}."
        )
    if model.plan.score:
        scored = model.summary["predictors"][model.plan.score]["recorded"]
        if lacking := rows["all"] - scored:
            text += f" The model leaves out the {count_of(lacking, 'row')} without the score."
    return text


def _predictors(model: FittedModel, earlier: Release | None) -> str:
    """What the card's table of predictors needs said."""
    sentences = []
    if earlier:
        sentences.append(
            f"The release {earlier.id}, from the study {earlier.about['study']}, keeps the "
            "training ranges and the imputation that it had for its own predictors."
        )
    elif model.plan.score:
        sentences.append("A patient for whom the score has no value gets no risk.")
    if not all(column.is_score for column in model.columns):
        chained = model.preprocessor.imputer
        how = "from the other predictors" if chained else "with the median or commonest"
        sentences.append(
            f"A{' further' * bool(sentences)} predictor that is missing is filled in {how}."
        )
    return " ".join(sentences)


def _labels(results: Results, model: FittedModel, earlier: Release | None) -> dict[str, Any]:
    """Of the columns and levels that it names. What the study leaves unsaid is as it was."""
    before = earlier.about.get("labels", {}) if earlier else {}
    before = {key(name): Label(**each) for name, each in before.items()}
    stated = {key(name): each for name, each in results.study.labels.items()}
    labels = {}
    for seen in inputs_of(model)[0]:
        old, new = (each.get(key(seen.name), Label()) for each in (before, stated))
        named = {number_key(label(level)) for level in seen.levels or []}
        levels = {
            n: text for n, text in (new.levels or old.levels).items() if number_key(n) in named
        }
        own = Label(name=new.name or old.name, unit=new.unit or old.unit, levels=levels)
        if content := own.model_dump(exclude_defaults=True):
            labels[seen.name] = content
    return labels


def _warnings(results: Results, own: Any, earlier: Release | None) -> list[str]:
    """What nobody who sees a risk may miss."""
    found = list(filter(None, [as_published_notice(results.study)]))
    if not own.p_chance < ALPHA:
        found.append("In validation, this model was not shown to predict better than chance.")
    if results.study.models.class_weights != "none" and not own.comparator:
        found.append("It was fitted with balanced class weights, which distorts its risks.")
    if own.recommended and results["instability"]["unstable"].any():
        found.append(_UNSTABLE)
    if (verdict := results["verdicts"].iloc[0])["warns"]:
        found.append(f"The study's verdict: {verdict['headline']}")
    for text in earlier.about["warnings"] if earlier else []:
        if "as published:" in text or text.endswith(_UNSTABLE):  # no recalibration mends these
            found.append(_INHERITED + text.removeprefix(_INHERITED))
    return found


def _limits(results: Results, model: FittedModel, own: Any) -> list[str]:
    found = ["It is known to hold only for patients like these, measured in the same way."]
    if not results.study.data.external:
        found.append("Its study had no external file. Validate it where it is to be used.")
    external, drift = (
        results[n][results[n]["model"] == own.model] for n in ("external_metrics", "drift")
    )
    for file, rows in external.groupby("file", sort=False):
        auc, ratio, slope = estimates(rows, SHOWN[:3])
        found.append(
            f"In the external file {file} ({count_of(rows['patients'].iloc[0], 'patient')}), its "
            f"ROC-AUC is {auc}, observed/expected {ratio} and the calibration slope {slope}."
        )
    found += filter(None, [drift_warning(drift)])
    if own.recommended and (instability := instability_verdict(results)):
        alone = " That is of the update alone, with the score as given."
        found.append(instability + alone * bool(model.plan.score))
    kept = results["verdicts"]["kept_score"].iloc[0]
    if own.model != (advised := results.choice.model if pd.isna(kept) else kept):
        found.append(f"The study preferred another model: {results.labels[advised]}.")
    if doubts := int(pd.Series(results["findings"]["severity"] != "info").sum()):
        found.append(f"The audit of the data gave {count_of(doubts, 'warning')}: see the report.")
    return found
