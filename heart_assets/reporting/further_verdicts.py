"""The verdict's paragraphs on added predictors, existing scores, missing values and time."""

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import (
    decimal,
    in_sentence,
    listed,
    paired_difference,
    percent,
    span,
)
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.nested_models import DECIDING
from heart_assets.science.recipes.missing import TREATMENTS, incomplete_share

LARGE_SHIFT = 0.25  # a standardised difference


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
            f"benefit at a threshold of {results.study.evaluation.threshold:g} by "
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
    own, main = (
        results.of_choice("sensitivity_analyses", "roc_auc"),
        results.study.models.missing_data,
    )
    compared = own[own["analysis"].isin(list(TREATMENTS))]
    share = incomplete_share(evidence.cohort.sample)
    sentences = []
    if len(compared):
        changes = [
            f"“{row['analysis']}” by {paired_difference(row, 3)}" for _, row in compared.iterrows()
        ]
        sentences.append(
            f"A value is missing in {percent(share)} of the rows. Against “{main}”, the other "
            f"treatments change the ROC-AUC of {in_sentence(results.choice.label)}: "
            f"{listed(changes)}."
        )
    if (
        share
        and results.study.fits_models
        and any(TREATMENTS[name].marks for name in (main, *compared["analysis"]))
    ):
        table = results["missing_values"]
        most = table.loc[(table["share_event"] - table["share_no_event"]).abs().idxmax()]
        sentences.append(
            "A marker of a missing value (“indicator”) can leak the outcome, as when a test is not "
            "done because the patient has died. Rely on it only if values will be missing for the "
            f"same reasons in use. The outcomes differ most in {most['predictor']}: it is missing "
            f"in {percent(most['share_event'])} of rows with the event and "
            f"{percent(most['share_no_event'])} of the others."
        )
    return " ".join(sentences)


def across_parts(auc: pd.Series, ratio: pd.Series, part: str | None) -> str:
    if auc.empty:
        return ""
    return (
        f"Those are means; across the {part}s, observed/expected runs from "
        f"{span(ratio.min(), ratio.max(), 2)} and ROC-AUC from {span(auc.min(), auc.max(), 2)}."
    )


def largest_shift(results: Results) -> str:
    mix = results["case_mix"].dropna(subset=["predictor", "standardised_difference"])
    if mix.empty or (sizes := mix["standardised_difference"].abs()).max() < LARGE_SHIFT:
        return ""
    row = mix.loc[sizes.idxmax()]
    return (
        f"The case mix differs most in {row['predictor']} in {row['population']}, by "
        f"{decimal(row['standardised_difference'], 2)} standard deviations."
    )
