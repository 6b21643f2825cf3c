"""Tables of how well the models do, and how they compare."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import (
    Exhibit,
    Results,
    estimates,
    headings,
    or_blank,
    reasons,
)
from heart_assets.reporting.wording import (
    NO_VALUE,
    SENSITIVITY_WORDS,
    decimal,
    in_sentence,
    p_value,
    percent,
    span,
    with_interval,
)
from heart_assets.science.evaluation.comparison import COMPARED
from heart_assets.science.evaluation.curves import AT_THRESHOLD
from heart_assets.science.evaluation.performance import CALIBRATION_METRICS, headline_metrics
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.science.statistics.estimates import ALPHA

STANDINGS = {
    "leader": "Leader",
    "different": "Worse",
    "negligible": "Within the margin",
    "equivalent": "Equivalent",
    "inconclusive": "Too few to say",
}
TESTS = {
    "widened_t": "Corrected t, widened",
    "corrected_t": "Corrected t",
    "site_t": "t over sites",
    "period_t": "t within periods",
    "delong_t": "DeLong with t",
    "delong": "DeLong",
    "ipcw_t": "Censoring-weighted, with t",
    "ipcw": "Censoring-weighted",
    "bootstrap": "Paired bootstrap",
    "wilcoxon": "Wilcoxon, on folds",
}
_FOLD_SLOPE = (
    "The leaderboard’s slope differs: it is fitted once to all the held-out risks, which is more "
    "reliable than the mean of the slopes within folds."
)
_CHANGES = ("since_last_run", "What moved since the last run")
_POOLED = ("roc_auc", "pr_auc", "accuracy", "f1", "brier")
_SENSITIVITY = ("roc_auc", "sensitivity", "specificity", "brier")
_METRIC_GROUPS = {
    "overall_metrics": (
        "Discrimination and overall error",
        ("roc_auc", "pr_auc", "brier", "log_loss"),
    ),
    "timed_metrics": (
        "Concordance up to the horizon, and scaled error",
        ("harrell_c", "uno_c", "wolbers_c", "scaled_brier"),
    ),
    "calibration_metrics": (
        "Calibration in detail",
        ("observed_expected", "calibration_intercept", "calibration_slope", "ici", "ece"),
    ),
    "call_metrics": ("Classification at the threshold", AT_THRESHOLD),
    "agreement_metrics": (
        "Agreement at the threshold",
        ("accuracy", "balanced_accuracy", "f1", "mcc", "kappa"),
    ),
}


def leaderboard(results: Results) -> Iterator[Exhibit]:
    metrics = headline_metrics(results.tables)
    columns = ("brier", *CALIBRATION_METRICS, "sensitivity", "specificity")
    rows = []
    for model in results.ranking:
        own = metrics.loc[model.model]
        better = model.standing == "different" and model.difference > 0
        rows.append(
            [
                model.label + (" (existing score)" if model.comparator else ""),
                decimal(model.roc_auc),
                span(*own.loc["roc_auc", ["ci_low", "ci_high"]]),
                *(decimal(own.loc[name, "mean"], METRICS[name].digits) for name in columns),
                "Better" if better else STANDINGS[model.standing],
            ]
        )
    standings = (
        f"The leader is the {'fitted model' if results.study.fits_models else 'score'} with the "
        "highest ROC-AUC. “Equivalent” means that the 90% interval of the difference from it lies "
        f"within ±{results.study.evaluation.margin:g}; “too few to say” means shown neither to "
        "differ nor to be equivalent."
    ) * (len(rows) > 1)
    if any(model.standing == "negligible" for model in results.ranking):
        standings += " “Within the margin” means shown to differ, but by less than that."
    opening = "Held-out results. The marked row is the simplest of the best fitted models."
    if not results.study.fits_models:
        opening = "Nothing was fitted to this cohort."
    if when := outcome_of(results.study).by_when(results.study.data):
        opening += f" Every figure is for the risk{when}."
    yield Exhibit(
        "leaderboard",
        "Leaderboard",
        [
            "Model",
            "ROC-AUC",
            "95% interval",
            "Brier",
            "O/E",
            "Slope",
            "Sensitivity",
            "Specificity",
            "Against the leader",
        ],
        rows,
        f"{opening} A lower Brier score is better. Observed/expected events (O/E) and the "
        "calibration slope should be 1. "
        f"Sensitivity and specificity are at a threshold of {results.threshold_words}. {standings}",
        text_columns=(0, 8),
        marked_row=results.choice.rank - 1,
    )


def _basis(results: Results) -> str:
    scheme = scheme_of(results.study)
    if scheme.part:
        return f"Means over the {scheme.part}s, with"
    return "Means over the held-out folds, with" if scheme.resamples else "With"


def all_metrics(results: Results) -> Iterator[Exhibit]:
    metrics = results["metrics"]
    for name, (title, group) in _METRIC_GROUPS.items():
        if not (names := [metric for metric in group if metric in set(metrics["metric"])]):
            continue
        rows = [[label, *estimates(own, names, "mean")] for label, own in results.by_model(metrics)]
        note = f"{_basis(results)} 95% intervals."
        if name in ("call_metrics", "agreement_metrics"):
            note += f" The threshold is {results.threshold_words}."
        if name == "agreement_metrics":
            note += " MCC is Matthews’ correlation coefficient."
        if name == "calibration_metrics":
            note += " ICI is the mean distance of the smooth curve from the diagonal, and"
            note += " ECE that of patients grouped by risk."
            note += f" {_FOLD_SLOPE}" * scheme_of(results.study).resamples
        for metric in names:
            own = metrics[metrics["metric"] == metric]
            if undefined := own["undefined_folds"].sum():
                why = METRICS[metric].why_undefined(outcome_of(results.study).censors)
                note += (
                    f" {METRICS[metric].label} is undefined, and left out, in {undefined} of "
                    f"{undefined + own['folds'].sum()} evaluations: {why}."
                )
            if (own["mean"].notna() & own["ci_low"].isna()).any():
                note += f" {METRICS[metric].label} has no interval where it shows no variation."
        yield Exhibit(name, title, ["Model", *headings(names)], rows, note)
    calibration = results["pooled_calibration"]
    yield Exhibit(
        "calibration_summary",
        "Calibration of the pooled risks",
        ["Model", *headings(CALIBRATION_METRICS)],
        [
            [label, *estimates(own, CALIBRATION_METRICS)]
            for label, own in results.by_model(calibration)
        ],
        "With 95% intervals from resampling patients. A slope under 1 means that risks are too "
        "extreme, and over 1 too close together. The leaderboard and the verdict use these "
        "figures. The appendix has the means over folds, whose slopes run high when folds are "
        f"small. {reasons(calibration, CALIBRATION_METRICS)}",
    )
    pooled = results["pooled_metrics"]
    yield Exhibit(
        "pooled_bootstrap",
        "Pooled risks, with the usual bootstrap",
        ["Model", *headings(_POOLED)],
        [[label, *estimates(own, _POOLED)] for label, own in results.by_model(pooled)],
        "A stratified bootstrap of each row’s mean risk over the repeats. These intervals ignore "
        "the variation of training, and are too narrow to decide by.",
    )


def against_leader(results: Results) -> Iterator[Exhibit]:
    tests = results["comparisons"]
    if tests.empty:
        return
    leader = next(model for model in results.ranking if model.standing == "leader")
    auc = tests[tests["metric"] == "roc_auc"]
    auc = auc[(auc["model_a"] == leader.model) | (auc["model_b"] == leader.model)]
    names = [name for name in TESTS if name in set(auc["test"]) - {"corrected_t"}]
    wins = results["model_wins"].set_index("model")
    scheme = scheme_of(results.study)
    part = scheme.part or "fold"
    contests = {
        "fold_share": (f"{part.capitalize()}s won", f"{part}s"),
        "bootstrap_share": ("Resamples won", "bootstrap resamples of the patients"),
    }
    if not (scheme.part or scheme.resamples):
        del contests["fold_share"]
    rows = []
    for model in results.ranking:
        own = auc[(auc["model_a"] == model.model) | (auc["model_b"] == model.model)]
        adjusted = {} if model is leader else dict(zip(own["test"], own["p_adjusted"], strict=True))
        rows.append(
            [
                model.label,
                decimal(model.difference),
                span(model.ci_low, model.ci_high),
                *(p_value(adjusted[name]) if adjusted else NO_VALUE for name in names),
                *(percent(share) for share in wins.loc[model.model, list(contests)]),
            ]
        )
    winner = results["winner_correction"].iloc[0]
    note = (
        f"Differences in ROC-AUC from {in_sentence(leader.label)}. The p-values have Holm’s "
        "correction over all pairs, and the first decides. “Won” is the share of "
        f"{' or of '.join(words for _, words in contests.values())} in which a model comes first."
    )
    if winner["candidates"] > 1:
        note += (
            f" On pooled risks the best model scores {decimal(winner['apparent'])}; corrected for "
            f"being picked among {winner['candidates']}, it scores "
            f"{with_interval(winner['corrected'], winner['ci_low'], winner['ci_high'])}."
        )
    header = ["Model", "Difference", "95% interval", *(f"p, {TESTS[name]}" for name in names)]
    yield Exhibit(
        "against_leader",
        "Each model against the leader",
        [*header, *(heading for heading, _ in contests.values())],
        rows,
        note,
        marked_row=results.choice.rank - 1,
    )
    yield _tests_summary(results, tests)


def _tests_summary(results: Results, tests: pd.DataFrame) -> Exhibit:
    def separated(own: pd.DataFrame) -> str:
        return f"{(own['p_adjusted'] < ALPHA).sum()} of {len(own)}" if len(own) else NO_VALUE

    rows = [
        [
            label + (", which decides" if own["decides"].any() else ""),
            *(separated(own[own["metric"] == metric]) for metric in COMPARED),
        ]
        for name, label in TESTS.items()
        if len(own := tests[tests["test"] == name])
    ]
    note = "Pairs with p under 0.05 after Holm’s correction."
    friedman = tests[(tests["test"] == "friedman") & tests["p_value"].notna()]
    if len(friedman):
        found = "; ".join(
            f"{METRICS[test.metric].label} χ² {decimal(test.statistic, 1)}, "
            f"p {p_value(test.p_value)}"
            for test in friedman.itertuples()
        )
        note += (
            f" Friedman’s test over all models: {found}. Friedman and Wilcoxon take the folds as "
            "independent, which they are not, so they find differences too readily."
        )
    for test in tests[tests["test"] == "mcnemar"].itertuples():
        note += (
            f" McNemar’s exact test on the errors of {in_sentence(results.labels[test.model_a])} "
            f"and {in_sentence(results.labels[test.model_b])}: p {p_value(test.p_adjusted)}."
        )
    return Exhibit(
        "pairs_separated",
        "Pairs of models that each test separates",
        ["Test", *headings(COMPARED)],
        rows,
        note,
    )


def behaviour(results: Results) -> Iterator[Exhibit]:
    grids = results["models"].set_index("model")["grid"].map(or_blank)
    yield Exhibit(
        "predictor_importance",
        f"Permutation importance in {in_sentence(results.choice.label)}",
        ["Predictor", "Fall in ROC-AUC", "95% interval"],
        [
            [row.predictor, decimal(row.mean), span(row.ci_low, row.ci_high)]
            for row in results.of_choice("importance").sort_values("rank").itertuples()
        ],
    )
    yield Exhibit(
        "setting_stability",
        "Settings that the searches chose",
        ["Model", "Setting", "Values, with the number of training sets that chose each"],
        [
            [
                label,
                str(setting),
                ", ".join(f"{row.value} ({row.folds})" for row in values.itertuples()),
            ]
            for label, own in results.by_model(results["chosen_settings"])
            for setting, values in own.groupby("setting")
            if len(values) > 1 or f'"{setting}"' in grids[own["model"].iloc[0]]  # not held fixed
        ],
        "A choice that changes from fold to fold is one that the data do not settle.",
        text_columns=(0, 1, 2),
    )
    yield Exhibit(
        "sensitivity_differences",
        "Sensitivity analyses",
        ["Model", "Change", *headings(_SENSITIVITY)],
        [
            [
                label,
                SENSITIVITY_WORDS[str(analysis)],
                *estimates(rows, _SENSITIVITY, "difference"),
            ]
            for label, own in results.by_model(results["sensitivity_analyses"])
            for analysis, rows in own.groupby("analysis")
        ],
        "The changed analysis minus the main one, with 95% intervals. Sensitivity and specificity "
        f"are at a threshold of {results.threshold_words}.",
        text_columns=(0, 1),
    )


def changes(results: Results) -> Iterator[Exhibit]:
    history = results["run_history"]
    runs = history.drop_duplicates("run_id").sort_values("finished_at", kind="stable")
    if len(runs) < 2:
        return
    before, now = runs.iloc[-2], runs.iloc[-1]
    old, new = (
        history[history["run_id"] == run["run_id"]].set_index(["model", "metric"])["mean"].to_dict()
        for run in (before, now)
    )
    names = [name for name in METRICS if name in set(history["metric"])]
    names.sort(key=lambda name: name != "roc_auc")
    rows = []
    for model in dict.fromkeys(model for model, _ in (*new, *old)):
        pairs = [[decimal(run.get((model, name))) for run in (old, new)] for name in names]
        if any(was != is_now for was, is_now in pairs):
            cells = [was if was == is_now else f"{was} → {is_now}" for was, is_now in pairs]
            rows.append([results.labels.get(model, model), *cells])
    note = f"Against the run of {before['finished_at']:%Y-%m-%d %H:%M} UTC."
    if changed := or_blank(now["changes"]):
        note += f" Since then: {changed.rstrip('.')}."
    if before["cohort_rows"] != now["cohort_rows"]:
        note += f" The cohort went from {before['cohort_rows']:,} to {now['cohort_rows']:,} rows."
    if not rows:
        yield Exhibit(*_CHANGES, ["Model"], [["No model’s figures moved"]], note)
        return
    titles = dict(zip(names, headings(names), strict=True))
    if scheme_of(results.study).resamples and "calibration_slope" in titles:
        titles["calibration_slope"] = "Mean slope within folds"
        note += f" {_FOLD_SLOPE}"
    yield Exhibit(*_CHANGES, ["Model", *titles.values()], rows, note)
