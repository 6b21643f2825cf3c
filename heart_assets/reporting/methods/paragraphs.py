"""The paragraphs of the Methods, and their sentences on the design, the scores and the tests."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.instability import instability_methods
from heart_assets.reporting.methods.fitting import (
    choices_of,
    fitted_plans,
    fitting,
    predictors,
    updating,
)
from heart_assets.reporting.monitoring import monitoring_methods
from heart_assets.reporting.wording import SENSITIVITY_WORDS, count_of, in_sentence, listed
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.outcomes.words import measure_words
from heart_assets.science.schemes.registry import scheme_of


def methods(results: Results) -> dict[str, str]:
    """Paragraphs by the name of their anchor on the page. One with nothing to say is absent."""
    writers = {
        "validation": _validation,
        "predictors": predictors,
        "fitting": fitting,
        "scores": _scores,
        "updating": updating,
        "measures": _measures,
        "inference": _inference,
        "external-validation": _external,
        "further-analyses": _further,
        "instability": instability_methods,
        "monitoring": monitoring_methods,
        "software": _software,
    }
    paragraphs = {name: " ".join(write(results)) for name, write in writers.items()}
    return {name: text for name, text in paragraphs.items() if text}


def _repeats(results: Results) -> int:
    return results["fold_metrics"]["repeat"].nunique()


def _validation(results: Results) -> Iterator[str]:
    study, rows, plans = results.study, results.cohort_rows, fitted_plans(results)
    data, scheme = study.data, scheme_of(study)
    event = f" being {listed(map(str, data.positive), 'or')}" if data.positive else ""
    when = outcome_of(study).by_when(data)
    target = f"{'the risk of ' * bool(when)}“{results.names.column(data.outcome)}”{event}{when}"
    flow = results["cohort_flow"].sort_values("position")
    patients = flow["remaining"].iloc[-1] if len(flow) else rows["all"]
    whole = patients == rows["all"] and not study.replication.as_published
    cohort = (
        f"{rows['all']:,} {'patients, of whom' if whole else 'rows, of which'} "
        f"{rows['event']:,} had the event{when}."
    )
    if plans:
        offered = count_of(len(results["missing_values"]), "candidate predictor")
        yield f"We predicted {target} from {offered} in {cohort}"
    else:
        scores = listed(model.label for model in results.ranking)
        yield f"We validated {scores} for {target} in {cohort}"
    for first in results["follow_up_summary"][:1].itertuples():
        rivals = f" and {first.competing:,} had a competing event" * bool(data.competing)
        rivals += f" ({listed(map(str, data.competing), 'or')})" if data.competing else ""
        time = results.names.column(data.time or "")
        yield f"By then, {first.censored:,} were censored{rivals}."
        yield f"Follow-up was read from “{time}”."
    repeats = f", repeated {_repeats(results)} times" * (_repeats(results) > 1)
    same = ", with the same splits for every model" * (len(plans) > 1)
    yield f"Performance was estimated by {scheme.description()}{repeats}{same}."
    if any(plan.searches for plan in plans):
        yield "The validation was nested: held-out patients took no part in tuning."
    if patients < rows["all"]:
        split = "stayed on one side of every split, and " * bool(plans)
        yield f"The rows come from {patients:,} patients."
        yield f"A patient’s rows {split}were resampled together."


def _scores(results: Results) -> Iterator[str]:
    study = results.study
    if not study.fits_models:
        frozen = any(score.release for score in study.scores.values())
        yield f"No model was fitted{', and no value was imputed' * (not frozen)}."
    names = [model.model for model in results.ranking if model.comparator]
    for name in names:
        score = study.scores.get(name)
        if score and score.sql:
            yield f"The existing score {name} was computed in SQL as {score.sql}."
        elif score and score.release:
            yield (
                f"The existing score {name} was the frozen model in “{score.release}”, which "
                "fills in missing values as it did in its own study."
            )
        else:
            column = score.column if score and score.column else name
            yield f"The existing score {name} was read from the column “{column}”."
    if names and study.fits_models:
        which = "Each" if names[1:] else "It"
        yield f"{which} was evaluated unchanged, on the same held-out patients as the models."
    if (results["findings"]["kind"] == "missing_score").any():
        yield "Rows that lack a score were left out of its metrics and its comparisons."


def _measures(results: Results) -> Iterator[str]:
    study, scheme = results.study, scheme_of(results.study)
    split = study.fits_models and not scheme.resamples
    places = [f"each {scheme.part}" if scheme.part else "the test set" if split else "the cohort"]
    places += ["subgroup"] * bool(len(results["subgroup_metrics"]))
    places += ["external file"] * bool(len(results["external_metrics"]))
    again = listed([*places[1:], "bootstrap resample"])
    yield from measure_words(study, f"{places[0]}, and again in each {again}")
    yield "Clinical usefulness was assessed by net benefit, in decision curves."
    yield f"A risk of {results.threshold_words} or more was predicted positive."
    if study.fits_models:
        mean = ", its mean over the repeats" * (_repeats(results) > 1)
        yield f"Curves and threshold tables use one held-out risk for each row{mean}."


def _inference(results: Results) -> Iterator[str]:
    evaluation, compared = results.study.evaluation, len(results.ranking)
    yield scheme_of(results.study).inference()
    if compared > 1:
        holm = " after Holm’s correction over all pairs" * (compared > 2)
        yield (
            "Differences in ROC-AUC, log loss, Brier score and net benefit were tested in the same "
            "way, paired on the same patients. A difference in ROC-AUC was significant when p was "
            f"under 0.05{holm}, and a pair was called equivalent when the 90% interval of its "
            f"difference lay within ±{evaluation.margin:g}."
        )
    if sum(not model.comparator for model in results.ranking) > 1:
        yield (
            "The best model’s ROC-AUC was corrected for selection by picking a winner in each "
            "resample and scoring it on the patients left out."
        )
    if len(results["added_value"]):
        yield "Added predictors were called useful when they were shown to lower the log loss."
    if scheme_of(results.study).resamples:
        yield (
            "The main estimates of calibration, and any subgroups, use each row’s held-out risk "
            "instead of the folds. Their intervals ignore the variation of training."
        )
    yield f"Every bootstrap drew {evaluation.bootstrap:,} resamples of patients."


def _external(results: Results) -> Iterator[str]:
    scored = results["external_metrics"]
    if scored.empty:
        return
    largest = scored.loc[scored.groupby("file", sort=False)["patients"].idxmax()]
    files = listed(
        f"{row.file} ({row.patients:,} patients, {row.events:,} with the event)"
        for row in largest.itertuples()
    )
    scores = [model.comparator for model in results.ranking if model.model in set(scored["model"])]
    what = [
        f"the {noun}{'s' * (count > 1)}"
        for noun, count in (("final model", scores.count(False)), ("existing score", sum(scores)))
        if count
    ]
    yield f"For external validation, we applied {listed(what)} without any refitting to {files}."
    yield (
        f"There, ROC-AUC has {outcome_of(results.study).auc_words} interval, and other metrics "
        "a bootstrap of the patients."
    )


def _further(results: Results) -> Iterator[str]:
    if len(groups := results["subgroup_metrics"]["subgroup"].unique()):
        yield f"Performance was also estimated in subgroups by {listed(groups)}."
    refitted: dict[str, list[str]] = {}
    for name, own in results["sensitivity_analyses"].groupby("analysis", sort=False):
        models = [in_sentence(results.labels[model]) for model in own["model"].unique()]
        every = len(models) == len(fitted_plans(results)) > 1
        refitted.setdefault("every model" if every else listed(models), []).append(str(name))
    for who, analyses in refitted.items():
        changes = listed(SENSITIVITY_WORDS[name] for name in analyses)
        opening = "As a check of sensitivity, we" if who == next(iter(refitted)) else "We also"
        yield f"{opening} refitted {who} {changes}, without tuning again."
    if len(results["importance"]):
        times = count_of(results.study.evaluation.permutations, "permutation")
        yield f"A predictor’s importance is the mean fall in held-out ROC-AUC over {times} of it."
    if len(results["sample_size"]):
        yield "The sample size was compared with that which Riley’s criteria ask of a regression."


def used_provenance(results: Results) -> pd.DataFrame:
    """Without the libraries of models that are yet to be fitted."""
    fitted, record = fitted_plans(results), results["provenance"]
    waiting = [plan for plan in plan_models(results.study) if plan not in fitted]
    if not (fitted and waiting):
        return record
    unused, used = ({n for p in each for n in dependencies(p)[1]} for each in (waiting, fitted))
    return record[(record["kind"] != "library") | ~record["name"].isin(unused - used)]


def _software(results: Results) -> Iterator[str]:
    record = list(used_provenance(results).itertuples())
    if libraries := [f"{row.name} {row.value}" for row in record if row.kind == "library"]:
        yield f"The analysis was run by heart-assets, with {listed(libraries)}."
    if files := [f"{row.name} (SHA-256 {row.value[:12]}…)" for row in record if row.kind == "data"]:
        yield f"The data were {listed(files)}."
    seeds = {"random_state", "random_seed", "seed"}
    own = any(choices_of(plan).names & seeds for plan in fitted_plans(results))
    unless = ", except where a model’s settings give another" * own
    yield f"Random steps had seed {results.study.validation.seed}{unless}."
