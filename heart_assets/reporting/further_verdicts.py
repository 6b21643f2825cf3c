"""The verdict's paragraphs on added predictors, existing scores, missing values and time."""

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import (
    SENSITIVITY_WORDS,
    decimal,
    in_sentence,
    listed,
    paired_difference,
    percent,
)
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.nested_models import DECIDING
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.predictor_sets import sample_for
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.recipes.missing import TREATMENTS, incomplete_share
from heart_assets.science.recipes.registry import RECIPES

LARGE_SHIFT = 0.25  # a standardised difference


def horizon(results: Results, evidence: Evidence) -> str:
    if not (when := outcome_of(results.study).by_when(results.study.data)):
        return ""
    first = next(results["follow_up_summary"].itertuples())
    unit = "patients" if evidence.cohort.sample.patient is None else "rows"
    competing = f", {first.competing:,} a competing event," * bool(results.study.data.competing)
    return (
        f"All figures are for the risk{when}, which is {percent(first.risk, 1)} in the cohort. "
        f"By then {first.events:,} {unit} had the event{competing} and {first.censored:,} were "
        "censored (no longer followed)."
    )


def added_predictors(results: Results) -> str:
    sentences = []
    for (model, baseline), rows in results["added_value"].groupby(
        ["model", "baseline"], sort=False
    ):
        by_metric = rows.set_index("metric")
        loss = by_metric.loc[DECIDING]
        claim = "improves the risks" if loss["useful"] else "is not shown to improve the risks"
        sentences.append(
            f"Adding {loss['added']} ({in_sentence(results.labels[model])} against "
            f"{in_sentence(results.labels[baseline])}) {claim}: log loss changes by "
            f"{paired_difference(loss)}, ROC-AUC by "
            f"{paired_difference(by_metric.loc['roc_auc'], 3)}, and net "
            f"benefit at a threshold of {results.threshold_words} by "
            f"{paired_difference(by_metric.loc['net_benefit'])}."
        )
    return " ".join(sentences)


def absent_scores(evidence: Evidence) -> str:
    absent = evidence.cohort.comparators.isna().sum()
    return " ".join(
        f"The score {name} has no value in {count:,} of {len(evidence.cohort.sample):,} rows: its "
        "figures, and every comparison with it, use the other rows."
        for name, count in absent[absent > 0].items()
    )


def missing_data(results: Results, evidence: Evidence) -> str:
    """Speaks of the recommended model's own predictors and rows."""
    study, choice = results.study, results.choice
    plan = next((plan for plan in plan_models(study) if plan.name == choice.model), None)
    if plan is None:
        return ""
    sample = sample_for(study, evidence.cohort, plan)
    if (rows := RECIPES[plan.scaling].usable(sample)) is not None:
        sample = sample.take(rows)
    own, share = results.of_choice("sensitivity_analyses", "roc_auc"), incomplete_share(sample)
    compared = own[own["analysis"].isin(list(TREATMENTS))]
    sentences = []
    if len(compared):
        changes = [
            f"by {paired_difference(row, 3)} {SENSITIVITY_WORDS[row['analysis']]}"
            for _, row in compared.iterrows()
        ]
        sentences.append(
            f"In {percent(share)} of its rows, {in_sentence(choice.label)} lacks at least one "
            f"predictor. The main analysis fits it {SENSITIVITY_WORDS[plan.missing_data]}. Its "
            f"ROC-AUC changes {listed(changes)}."
        )
    if share and any(TREATMENTS[name].marks for name in (plan.missing_data, *compared["analysis"])):
        shares = sample.predictors.isna().groupby(sample.endpoint.event.astype(int)).mean()
        name = (shares.loc[1] - shares.loc[0]).abs().idxmax()
        sentences.append(
            "A missing indicator can leak the outcome, as when a test is not done because the "
            "patient has died. Rely on one only if values will be missing for the same reasons in "
            f"use. Here the danger is greatest for {results.names.column(name)}, which is "
            f"missing in {percent(shares.loc[1, name])} of rows with the event and "
            f"{percent(shares.loc[0, name])} of the others."
        )
    return " ".join(sentences)


def largest_shift(results: Results) -> str:
    mix = results["case_mix"].dropna(subset=["predictor", "standardised_difference"])
    if mix.empty or (sizes := mix["standardised_difference"].abs()).max() < LARGE_SHIFT:
        return ""
    row = mix.loc[sizes.idxmax()]
    return (
        f"The largest shift in case mix is that of {row['predictor']} in {row['population']}: "
        f"{decimal(row['standardised_difference'], 2)} standard deviations."
    )
