"""The methods, written out from the study's own settings."""

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.science.evaluation.wording import counted, in_sentence, listed

_CRITERIA = {
    "log_loss": "log loss",
    "roc_auc": "ROC-AUC",
    "accuracy": "accuracy",
    "brier": "Brier score",
}
_INFERENCE = {
    "repeated_folds": (
        "Folds share their training patients, so intervals and tests use the corrected resampled t "
        "statistic of Nadeau and Bengio. That alone is too narrow for unstable fits, so we added "
        "to its variance the variance between repeats, times one less than the number of folds, "
        "up to a doubling. Intervals are kept inside each metric’s range. Stratified folds hold "
        "the event rate fixed, so the intervals assume this cohort’s rate."
    ),
    "holdout": (
        "ROC-AUC has DeLong’s interval on the logit scale and DeLong’s paired test, both referred "
        "to Student’s t; other metrics use a bootstrap of the test patients. These describe the "
        "models as fitted on this one training set."
    ),
    "leave_one_site_out": (
        "Intervals and paired tests use a t statistic with the sites as the sample, never narrower "
        "than the sampling of their patients allows. Sites are also summarised by a random-effects "
        "model (Paule–Mandel variance, Hartung–Knapp interval)."
    ),
}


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
    scheme = {
        "repeated_folds": (
            f"stratified {validation.folds}-fold cross-validation with "
            f"{counted(validation.repeats, 'repeat')}"
        ),
        "holdout": (
            f"one {'stratified ' * validation.stratify}split that held out "
            f"{validation.test_size:.0%} of the cohort"
        ),
        "leave_one_site_out": f"leaving out each site (“{data.site}”) in turn",
    }[validation.scheme]
    event = f" being {listed(map(str, data.positive), 'or')}" if data.positive else ""
    rows, patients = results.cohort_rows, results["sample_size"]["patients"].iloc[0]
    text = (
        f"We predicted “{data.outcome}”{event} from "
        f"{counted(len(results['missing_values']), 'predictor')} in {rows['all']:,} rows, of which "
        f"{rows['event']:,} had the event. Performance was estimated by {scheme}, with seed "
        f"{validation.seed} and the same splits for every model."
    )
    if patients < rows["all"]:
        text += (
            f" The rows come from {patients:,} patients. A patient’s rows stayed on one side of "
            "every split, and were resampled together."
        )
    return text


def _fitting(results: Results) -> str:
    study, models = results.study, results["models"]
    fitted = [in_sentence(model.label) for model in results.ranking if not model.comparator]
    coding = {
        "standard": (
            "Numbers were imputed by the median and standardised; categories were imputed by the "
            "most frequent level and one-hot coded."
        ),
        "min_max": (
            "Every column of numbers, coded levels too, was imputed by the median and min–max "
            "scaled."
        ),
    }[study.models.scaling]
    weights = (
        "Classes had balanced weights."
        if study.models.class_weights == "balanced"
        else ("Classes were not reweighted, unless a model’s own settings say so.")
    )
    notes = [
        f"{row.label}: {row.note.rstrip('.')}." for row in models.dropna(subset="note").itertuples()
    ]
    return " ".join(
        [
            f"We fitted {listed(fitted)}.",
            coding,
            "All of this was estimated within each training set. Where there was a search, "
            f"settings were chosen by {_CRITERIA[study.models.select_by]} over "
            f"{study.validation.inner_folds} inner folds.",
            weights,
            *notes,
            "Final models were tuned and fitted in the same way on the whole cohort.",
        ]
    )


def _inference(results: Results) -> str:
    evaluation = results.study.evaluation
    return (
        f"A risk of {evaluation.threshold:g} or more was a positive call. "
        f"{_INFERENCE[results.study.validation.scheme]} Two models were called different when the "
        "p-value for ROC-AUC was under 0.05 after Holm’s correction over all pairs, and equivalent "
        f"when the 90% interval of their difference lay within ±{evaluation.margin:g}. Curves, "
        "threshold tables and subgroups use one held-out risk for each row, averaged over any "
        f"repeats. Bootstraps drew {evaluation.bootstrap:,} resamples of patients. The best "
        "model’s score was corrected for selection by picking a winner in each resample and "
        "scoring it on the patients left out."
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
