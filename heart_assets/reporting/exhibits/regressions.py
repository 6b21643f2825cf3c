"""Tables of what predictors do: equations, odds ratios, and what some of them add."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Exhibit, Results, headings, or_blank
from heart_assets.reporting.wording import (
    in_sentence,
    listed,
    p_value,
    paired_difference,
    percent,
    with_interval,
)
from heart_assets.science.evaluation.comparison import OF_RISKS
from heart_assets.science.evaluation.levels import WITH_RARER
from heart_assets.science.evaluation.nested_models import ADDED_METRICS, DECIDING
from heart_assets.science.outcomes.horizons import horizon_words, time_unit
from heart_assets.science.outcomes.registry import outcome_of

_TERMS = {
    "intercept": "Intercept",
    "linear": "{predictor}, for each unit",
    "cubic": "max({predictor} − {knot:.15g}, 0)³",
    "cloglog": "ln(−ln(1 − {predictor}))",
    "logit": "ln({predictor} / (1 − {predictor}))",
    "level": "{predictor} = {level}",
    "missing": "{predictor} is missing",
    "baseline": "H at time {time:.15g}",
}
_LOGISTIC = "Risk = 1 / (1 + exp(−s)), where s is"
_ONE_CAUSE = "The risk by a time is 1 − exp(−H × exp(s)), with H the baseline hazard by then, and s"
_TWO_CAUSES = (
    "H is a cumulative baseline hazard. To get the risk, go through the times in order, starting "
    "with free = 1 and risk = 0. At each, a is the rise in the "
    "event’s H times its exp(s), and b is the same for the competing event. Add "
    "free × (1 − exp(−a − b)) × a / (a + b) to the risk, then multiply free by exp(−a − b). Stop "
    "after the horizon. Each s is"
)
_RARE_NOTE = (
    " A level held by fewer than five patients is not named here. The warehouse’s equations table "
    "names it, and so will this one if the study’s [labels] do."
)


def _without_rare_names(results: Results) -> pd.DataFrame:
    """The equations. A level keeps its name only if the page may show that name elsewhere."""
    terms, ratios = results.unlabelled["equations"], results.unlabelled["odds_ratios"]
    summary = results.unlabelled["cohort_summary"].dropna(subset="level")
    # These two tables have counted each level's patients.
    common = {
        *zip(
            summary["predictor"],
            summary["level"].map(lambda name: name.removesuffix(WITH_RARER)),
            strict=True,
        ),
        *zip(ratios["predictor"], ratios["level"], strict=True),
        *zip(ratios["predictor"], ratios["reference"], strict=True),
    }
    levels = terms.loc[terms["term"] == "level", ["predictor", "level"]].drop_duplicates()
    rare: dict[str, dict[str, str]] = defaultdict(dict)
    for column, level in levels.itertuples(index=False):
        if (column, level) not in common and not results.names.label_of(column, level):
            rare[column][level] = f"(rare level {len(rare[column]) + 1})"
    shown = {
        field: [
            rare[column].get(level, level)
            for column, level in zip(terms["predictor"], terms[field], strict=True)
        ]
        for field in ("level", "imputed")
    }
    return terms.assign(**shown, rare=[bool(rare[column]) for column in terms["predictor"]])


def equations(results: Results) -> Iterator[Exhibit]:
    table = results.names.table(_without_rare_names(results))
    for model, terms in table.groupby("model", observed=True, sort=False):
        causes = terms["cause"].nunique()
        terms = terms.assign(imputed=terms["imputed"].mask(terms["predictor"].duplicated()))
        note = (
            f"{(_LOGISTIC, _ONE_CAUSE, _TWO_CAUSES)[causes]} the intercept, plus each term "
            "times its coefficient. A term that names a level is 1 if the patient has that level, "
            "and otherwise 0. “If missing”, on a predictor’s first row, is the value to use when "
            "it is not recorded. Penalised coefficients are shrunk towards zero, and no "
            "coefficient is a causal effect."
        )
        if causes and (unit := time_unit(results.study.data)):
            note += f" Times are in {unit}."
        if causes == 1:
            note += _baseline_risks(results, terms[terms["term"] == "baseline"])
        if (terms["imputed"] == "chained").any():
            note += (
                " With a missing value, the risk is the mean over the saved model’s imputations."
            )
        note += _RARE_NOTE * bool(terms["rare"].any())
        yield Exhibit(
            f"equation_{model}",
            f"The final equation of {in_sentence(results.labels[model])}",
            ["Term", "Coefficient", "If missing"],
            [
                [
                    f"{term['cause']}: ".capitalize() * (causes > 1)
                    + _TERMS[term["term"]].format_map(term),
                    f"{term['coefficient']:z.12g}".replace("-", "−"),
                    or_blank(term["imputed"]),
                ]
                for term in terms.to_dict("records")
            ],
            note,
            whole=True,
        )


def _baseline_risks(results: Results, baseline: pd.DataFrame) -> str:
    risks = [
        f"{percent(-math.expm1(-row.coefficient), 1)} by "
        f"{horizon_words(results.study.data, row.time)}"
        for row in baseline.itertuples()
    ]
    return f" The baseline risk, where s is 0, is {listed(risks)}."


def odds_ratios(results: Results) -> Iterator[Exhibit]:
    column = outcome_of(results.study).ratio
    ratio = column.replace("_", " ").capitalize()
    for label, own in results.by_model(results["odds_ratios"]):
        yield Exhibit(
            f"{column}s_{own['model'].iloc[0]}",
            f"{ratio}s of {in_sentence(label)}",
            ["Predictor", "Reference", "Compared", ratio],
            [
                [
                    row.predictor,
                    row.reference,
                    f"{row.value:.6g}" if pd.isna(row.level) else row.level,
                    "dropped"
                    if getattr(row, column) == 1
                    else with_interval(getattr(row, column), row.ci_low, row.ci_high, 2),
                ]
                for row in own.itertuples()
            ],
            "Each is adjusted for the other predictors, and shrunk towards 1 by any penalty. A "
            "numeric predictor compares its upper quartile with its lower (or its extremes, if "
            "those are equal), and a category compares each level with the commonest. A level of "
            "fewer than five patients is left out."
            + (
                " Intervals are approximate 95% ones, conditional on the chosen penalty. Where an "
                "effect is not monotonic, read its curve instead."
                if own["ci_low"].notna().any()
                else " No intervals are computed for this model."
            )
            + " Ratios are for the hazard of the event; its risk also depends on the competing one."
            * bool(results.study.data.competing),
        )
    yield Exhibit(
        "predictors_kept",
        "How often each predictor was kept",
        ["Model", "Predictor", "Folds that kept it"],
        [
            [label, row.predictor, percent(row.share)]
            for label, own in results.by_model(results["kept_predictors"])
            for row in own.sort_values("share", ascending=False, kind="stable").itertuples()
        ],
        "Folds share most of their patients, so a new cohort would vary more than this.",
        text_columns=(0, 1),
    )


def added_value(results: Results) -> Iterator[Exhibit]:
    rows = []
    reading = "Lower is better for log loss and Brier score. "
    reading += f"Net benefit is at a threshold of {results.threshold_words}."
    for (model, baseline), own in results["added_value"].groupby(["model", "baseline"], sort=False):
        found = {row.metric: row for row in own.itertuples()}
        pair = f"{results.labels[model]} − {results.labels[baseline]}"
        cells = (paired_difference(found[name]) for name in ADDED_METRICS)
        rows.append([found[DECIDING].added, pair, *cells, p_value(found[DECIDING].p_adjusted)])
    yield Exhibit(
        "predictors_added",
        "What the added predictors bring",
        ["Added", "Models", *headings(ADDED_METRICS), "p"],
        rows,
        f"Held-out differences with 95% intervals. {reading} p is the deciding test on log loss, "
        "with Holm’s correction over these pairs.",
        text_columns=(0, 1),
    )
    tests, choice = results["comparisons"], results.choice
    against = {
        (other, test.metric): paired_difference(test, sign=sign)
        + " *" * (test.conclusion == "different")
        for test in tests[tests["metric"].isin(OF_RISKS)].itertuples()
        for other, own, sign in ((test.model_a, test.model_b, 1), (test.model_b, test.model_a, -1))
        if own == choice.model
    }
    yield Exhibit(
        "risks_compared",
        f"Each model’s risks against those of {in_sentence(choice.label)}",
        ["Model", *headings(OF_RISKS)],
        [
            [model.label, *(against[model.model, name] for name in OF_RISKS)]
            for model in results.ranking
            if model is not choice
        ],
        f"Differences with 95% intervals. {reading} * marks p under 0.05 by the deciding test, "
        "after Holm’s correction over all pairs.",
    )
