"""The methods, written out from the study's own settings."""

from collections.abc import Iterator

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import count_of, in_sentence, listed
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.recipes.missing import TREATMENTS
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.study import ModelEntry


def methods(results: Results) -> dict[str, str]:
    """Paragraphs by the name of their anchor on the page."""
    return {
        "validation": _validation(results),
        "fitting": _fitting(results),
        "inference": _inference(results),
        "software": _software(results),
    }


def _validation(results: Results) -> str:
    data, validation = results.study.data, results.study.validation
    scheme = scheme_of(results.study).description()
    if scheme_of(results.study).resamples:
        scheme += f" with {count_of(results['fold_metrics']['repeat'].nunique(), 'repeat')}"
    event = f" being {listed(map(str, data.positive), 'or')}" if data.positive else ""
    when = outcome_of(results.study).by_when(data)
    target = f"{'the risk of ' * bool(when)}“{data.outcome}”{event}{when}"
    rows, sizes = results.cohort_rows, results["sample_size"]["patients"]
    if not results.study.fits_models:
        return (
            f"We validated {listed(model.label for model in results.ranking)} for "
            f"{target} in {rows['all']:,} rows, of which {rows['event']:,} had the "
            f"event{when}.{_censoring(results)} Performance was estimated by {scheme}."
        )
    patients = sizes.iloc[0]
    text = (
        f"We predicted {target} from "
        f"{count_of(len(results['missing_values']), 'predictor')} in {rows['all']:,} rows, of "
        f"which {rows['event']:,} had the event{when}.{_censoring(results)} "
        f"Performance was estimated by {scheme}, with seed {validation.seed} and the same "
        "splits for every model."
    )
    if patients < rows["all"]:
        text += (
            f" The rows come from {patients:,} patients. A patient’s rows stayed on one side of "
            "every split, and were resampled together."
        )
    return text


def _censoring(results: Results) -> str:
    data = results.study.data
    if not outcome_of(results.study).censors:
        return ""
    first = next(results["follow_up_summary"].itertuples())
    text = f" By then, on the time in “{data.time}”, {first.censored:,} were censored"
    if data.competing:
        rivals = listed(map(str, data.competing), "or")
        text += f" and {first.competing:,} had a competing event ({rivals})"
    return text + "."


def _over_time(results: Results) -> list[str]:
    """How the models that were fitted deal with time."""
    data, shown = results.study.data, {model.model for model in results.ranking}
    plans = [plan for plan in plan_models(results.study) if plan.name in shown]
    sentences = [f"For fitting, follow-up ended at {horizon_words(data, max(data.horizon))}."]
    if not all(plan.by_intervals for plan in plans):
        sentences.append("Cox models had a ridge penalty, and Efron’s method for ties.")
    if names := [in_sentence(plan.label) for plan in plans if plan.by_intervals]:
        sentences.append(
            f"For {listed(names)}, follow-up was cut at the deciles of the event times and at each "
            "horizon, and the hazard in each interval was predicted. A censored patient counted in "
            "an interval if followed through half of it. Beyond 20,000 intervals without an event, "
            "those could be sampled, with the odds corrected for it. Any network’s odds were "
            "scaled to expect as many events as it was trained on."
        )
    if data.competing:
        sentences.append(
            "The competing event had a model of its own, with the same settings, and the two "
            "hazards were combined into the cumulative incidence."
        )
    return sentences


def _under_censoring(results: Results) -> str:
    study = results.study
    if not outcome_of(study).censors:
        return ""
    scheme = scheme_of(study)
    where = "the cohort" if scheme.resamples else f"each {scheme.part or 'test set'}"
    return (
        f"Every metric is of the risk{outcome_of(study).by_when(study.data)}. Rows were weighted "
        "by the inverse probability of staying uncensored, which assumes that censoring is "
        f"unrelated to risk. That was estimated by reverse Kaplan–Meier in {where}, and again in "
        "each subgroup, external file and bootstrap resample. "
        + "A competing event counted as no event. "
        * bool(study.data.competing)
        + "Observed risks and net benefit use the Aalen–Johansen estimate. Calibration curves are "
        "lowess of jackknife pseudo-values, and the calibration intercept and slope are their "
        "least squares fit with a complementary log-log link, not those of a Cox model. "
    )


def _fitting(results: Results) -> str:
    study, models = results.study, results["models"]
    scores = [
        f"The existing score {name} was "
        + (f"the column “{score.column}”." if score.column else f"{score.sql}, in SQL.")
        for name, score in study.scores.items()
    ]
    if not study.fits_models:
        return " ".join(["No model was fitted, and no value was imputed.", *scores])
    fitted = [in_sentence(model.label) for model in results.ranking if not model.comparator]
    weighting = ["Classes were not reweighted, unless a model’s own settings say so."]
    if study.models.class_weights == "balanced":
        weighting = ["Classes had balanced weights."]
    if outcome_of(study).censors:
        weighting = _over_time(results)
    notes = [
        f"{row.label}: {row.note.rstrip('.')}." for row in models.dropna(subset="note").itertuples()
    ]
    return " ".join(
        [
            f"We fitted {listed(fitted)}.",
            RECIPES[study.models.scaling].sentence,
            *filter(None, [TREATMENTS[study.models.missing_data].sentence]),
            *_own_ways(results),
            "All of this was estimated within each training set.",
            *_tuning(results),
            *weighting,
            *notes,
            *scores,
            "Final models were tuned and fitted in the same way on the whole cohort.",
        ]
    )


def _own_ways(results: Results) -> Iterator[str]:
    """Where a model has a recipe or predictors of its own."""
    study, shown = results.study, {model.model for model in results.ranking}
    for plan in plan_models(study):
        entry, name = study.models.entries.get(plan.name, ModelEntry()), in_sentence(plan.label)
        if plan.name not in shown:
            continue
        if plan.score:
            yield f"The model {name} updated the score {plan.score}."
        if plan.scaling != study.models.scaling:
            sentence = RECIPES[plan.scaling].sentence
            yield f"For {name}, {sentence[0].lower()}{sentence[1:]}"
        if entry.predictors:
            yield f"Of the predictors, {name} had only {listed(entry.predictors)}."
        if entry.without:
            yield f"Of the predictors, {name} lacked {listed(entry.without)}."


def _tuning(results: Results) -> list[str]:
    study, models = results.study, results["models"]
    models = models[models["complete"].astype(bool)]
    sized, searched = models["tuning"] == "sized", models["candidates"] > 1
    metric, folds = METRICS[study.models.select_by].in_prose, study.validation.inner_folds
    sentences = {
        f"settings were chosen by {metric} over {folds} inner folds": searched & ~sized,
        f"settings were chosen by {metric} in a search sized to each training set. It scored only "
        f"as many of {folds} inner folds as held out a few hundred events, and went from plainer "
        "to more flexible settings until they stopped improving": searched & sized,
        "there was no search, and the settings for training followed the size of each training "
        "set": ~searched & sized,
    }
    return [
        f"For {listed(map(in_sentence, models['label'][chosen]))}, {text}."
        for text, chosen in sentences.items()
        if chosen.any()
    ]


def _inference(results: Results) -> str:
    evaluation = results.study.evaluation
    return (
        f"{_under_censoring(results)}"
        f"A risk of {results.threshold_words} or more was predicted positive. "
        f"{scheme_of(results.study).inference_words} "
        "Two models were called different when the "
        "p-value for ROC-AUC was under 0.05 after Holm’s correction over all pairs, and equivalent "
        f"when the 90% interval of their difference lay within ±{evaluation.margin:g}. Curves, "
        "threshold tables and subgroups use one held-out risk for each row, averaged over any "
        f"repeats. Bootstraps drew {evaluation.bootstrap:,} resamples of patients. The best "
        "model’s score was corrected for selection by picking a winner in each resample and "
        "scoring it on the patients left out. Log loss, Brier score and net benefit were compared "
        "by the same test, and added predictors were called useful when it showed a lower log loss."
    )


def _software(results: Results) -> str:
    record = list(results["provenance"].itertuples())
    libraries = [f"{row.name} {row.value}" for row in record if row.kind == "library"]
    files = [f"{row.name} (SHA-256 {row.value[:12]}…)" for row in record if row.kind == "data"]
    sentences = [f"The analysis used {listed(libraries)}."] if libraries else []
    if files:
        sentences.append(f"The data were {listed(files)}.")
    return " ".join(
        [
            *sentences,
            f"Random steps had seed {results.study.validation.seed}, unless a model sets its own.",
        ]
    )
