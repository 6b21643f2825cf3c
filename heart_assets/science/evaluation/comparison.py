"""Tests between models, and the ranking and recommendation that follow from them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, METRIC, NOTE, Row, Rows, result
from heart_assets.science.statistics.assessment import assess_roc_auc
from heart_assets.science.statistics.estimates import (
    ALPHA,
    ROUNDING,
    Estimate,
    corrected_mean,
    fixed_mean,
    holm,
)
from heart_assets.science.statistics.paired import difference_variance, mcnemar
from heart_assets.science.statistics.tally import Scored
from heart_assets.tables import MODEL, flag, integer, number, text

COMPARED = ("roc_auc", "pr_auc", "f1")
COMPARISON = (
    METRIC
    | {
        "test": text(
            "corrected_t (Nadeau and Bengio's), widened_t (the same, widened for unstable fits), "
            "site_t, delong, delong_t (against Student's t), bootstrap, friedman, wilcoxon or "
            "mcnemar."
        ),
        "model_a": text("The model with the higher mean ROC-AUC; NULL for friedman."),
        "model_b": text("The other model; NULL for friedman."),
        "statistic": number("The test's statistic."),
        "p_value": number("Two-sided, before any adjustment."),
        "p_adjusted": number("After Holm's correction over this test's pairs for this metric."),
        "difference": number("The metric of model_a minus that of model_b."),
    }
    | INTERVAL
    | {
        "decides": flag("Whether this is the test that says which models differ."),
        "conclusion": text(
            "Of a deciding test: different; equivalent (ROC-AUC shown to be within the margin); "
            "negligible (both of those); or inconclusive (neither)."
        ),
    }
    | NOTE
)
Pairs = tuple[np.ndarray, np.ndarray]


def pairs_of(order: Sequence[int] | np.ndarray) -> Pairs:
    first, second = np.array(list(combinations(order, 2)), dtype=int).reshape(-1, 2).T
    return first, second


def difference_rows(
    models: Sequence[str], pairs: Pairs, estimate: Estimate, margin: float | None, decides: bool
) -> Rows:
    """Rows of one test over all pairs. Without a `margin`, equivalence is not judged."""
    statistic, p_value, (low, high) = estimate.statistic(), estimate.p_value(), estimate.interval()
    adjusted, equivalent = holm(p_value), estimate.within(margin or 0)
    conclusion = np.where(
        adjusted < ALPHA,
        np.where(equivalent, "negligible", "different"),
        np.where(equivalent, "equivalent", "inconclusive"),
    )
    for index, (a, b) in enumerate(zip(*pairs, strict=True)):
        note = None
        if np.isnan(p_value[index]):
            note = "No test: too few patients or folds give a value."
        elif estimate.se[index] < ROUNDING:
            note = "The difference never varies."
        yield {
            "model_a": models[a],
            "model_b": models[b],
            "statistic": statistic[index],
            "p_value": p_value[index],
            "p_adjusted": adjusted[index],
            "difference": estimate.value[index],
            "ci_low": low[index],
            "ci_high": high[index],
            "decides": decides,
            "conclusion": conclusion[index] if decides else None,
            "note": note,
        }


def delong_differences(test_sets: Sequence[Scored], pairs: Pairs) -> Estimate:
    """Differences in ROC-AUC within each test set, averaged over the sets."""
    a, b = pairs
    assessed = [assess_roc_auc(scored) for scored in test_sets]
    return fixed_mean(
        np.stack([each.value[a] - each.value[b] for each in assessed], axis=-1),
        np.stack([difference_variance(each.covariance, a, b) for each in assessed], axis=-1),
    )


@result(
    "One row for each test of each metric between two models, or among all.",
    COMPARISON,
    reads=(*CALLS, "margin"),
)
def comparisons(evidence: Evidence) -> Rows:
    if len(evidence.models) < 2:
        return
    a, b = pairs = pairs_of(evidence.order)
    for name in COMPARED:
        values = evidence.fold_values[name]
        variances = [difference_variance(each.covariance, a, b) for each in evidence.assessed(name)]
        estimate = evidence.over_folds(values[a] - values[b], variances)
        margin = evidence.study.evaluation.margin if name == "roc_auc" else None
        for row in difference_rows(evidence.models, pairs, estimate, margin, decides=True):
            yield row | {"metric": name, "test": evidence.scheme.method(name)}
        if evidence.scheme.resamples:
            plain = corrected_mean(values[a] - values[b], evidence.study.validation.folds)
            for row in difference_rows(evidence.models, pairs, plain, None, decides=False):
                yield row | {"metric": name, "test": "corrected_t"}
            for row in (_friedman(values), *_wilcoxon(evidence.models, pairs, values)):
                yield row | {"metric": name, "decides": False}
    estimate = delong_differences(evidence.test_sets, pairs)
    for row in difference_rows(evidence.models, pairs, estimate, None, decides=False):
        yield row | {"metric": "roc_auc", "test": "delong"}
    yield from (row | {"metric": "accuracy", "decides": False} for row in _mcnemar(evidence))


def _friedman(values: np.ndarray) -> Row:
    from scipy.stats import friedmanchisquare

    values = values[:, ~np.isnan(values).any(axis=0)].round(12)
    if len(values) < 3 or values.shape[1] < 2:
        return {"test": "friedman", "note": "No test: it needs three models and two folds."}
    statistic, p_value = friedmanchisquare(*values) if np.ptp(values, axis=0).any() else (0, 1)
    return {"test": "friedman", "statistic": statistic, "p_value": p_value, "p_adjusted": p_value}


def _wilcoxon(models: Sequence[str], pairs: Pairs, values: np.ndarray) -> list[Row]:
    from scipy.stats import wilcoxon

    rows = []
    for a, b in zip(*pairs, strict=True):
        # Rounded, so that floating-point noise breaks no tie.
        paired = (values[a] - values[b]).round(12)
        paired = paired[~np.isnan(paired)]
        row: Row = {"test": "wilcoxon", "model_a": models[a], "model_b": models[b]}
        if len(paired) < 2:
            rows.append(row | {"note": "No test: too few folds give a value."})
            continue
        # With ties or zeros, approximate as R does; SciPy would slowly try every permutation.
        method = (
            "auto" if len(np.unique(np.abs(paired[paired != 0]))) == len(paired) else "asymptotic"
        )
        statistic, p_value = wilcoxon(paired, method=method) if paired.any() else (0, 1)
        rows.append(
            {**row, "statistic": statistic, "p_value": p_value, "difference": paired.mean()}
        )
    return _with_holm(rows)


def _mcnemar(evidence: Evidence) -> list[Row]:
    """The leading model against the runner-up and against each comparator."""
    leader, *runner_up = evidence.ranked_models[:2]
    rows = []
    for rival in (*runner_up, *np.flatnonzero(evidence.is_comparator)):
        a, b = (index for index in evidence.order if index in (leader, rival))
        statistic, p_value = mcnemar(evidence.pooled, a, b)
        pair = {"test": "mcnemar", "model_a": evidence.models[a], "model_b": evidence.models[b]}
        rows.append({**pair, "statistic": statistic, "p_value": p_value})
    return _with_holm(rows)


def _with_holm(rows: list[Row]) -> list[Row]:
    adjusted = holm(np.array([row.get("p_value", np.nan) for row in rows]))
    return [row | {"p_adjusted": value} for row, value in zip(rows, adjusted, strict=True)]


@result(
    "One row for each model and comparator, in order of mean ROC-AUC.",
    MODEL
    | {
        "label": text("The name shown in the report."),
        "comparator": flag("Whether it is an existing score, not a model fitted here."),
        "rank": integer("Its place, from 1."),
        "roc_auc": number("Its mean ROC-AUC."),
        "p_chance": number("Two-sided p against a ROC-AUC of 0.5, with Holm's; 1 if below."),
        "standing": text("leader (the best fitted model), or the conclusion against the leader."),
        "difference": number("Its ROC-AUC minus the leader's."),
    }
    | INTERVAL
    | {
        "p_adjusted": number("The deciding test against the leader, with Holm's correction."),
        "recommended": flag("Whether it is the simplest model that is not shown to be worse."),
    },
    needs=(*SCORES, "comparisons"),
    ignores=CALLS,
)
def ranking(evidence: Evidence) -> Rows:
    estimate = evidence.estimate("roc_auc", here=True)
    p_chance = holm(np.where(estimate.value < 0.5, 1, estimate.p_value(0.5)))
    standings = _standings(evidence)
    contenders = [
        index
        for index in evidence.ranked_models
        if standings[evidence.models[index]]["standing"] != "different"
    ]
    complexity = evidence.catalogue["complexity"]
    # A weak model can be too noisy to tell from the leader; it must also beat chance.
    choice = min(contenders, key=lambda at: (not p_chance[at] < ALPHA, complexity.iloc[at]))
    for rank, index in enumerate(evidence.order, 1):
        yield standings[evidence.models[index]] | {
            "model": evidence.models[index],
            "label": evidence.catalogue["label"].iloc[index],
            "comparator": evidence.is_comparator[index],
            "rank": rank,
            "roc_auc": estimate.value[index],
            "p_chance": p_chance[index],
            "recommended": index == choice,
        }


def _standings(evidence: Evidence) -> dict[str, Row]:
    leader = evidence.models[evidence.ranked_models[0]]
    tests = evidence.tables["comparisons"]
    standings: dict[str, Row] = {leader: {"standing": "leader"}}
    for test in tests[tests["decides"] & (tests["metric"] == "roc_auc")].itertuples():
        if leader in (test.model_a, test.model_b):
            other, sign = (test.model_b, -1) if test.model_a == leader else (test.model_a, 1)
            low, high = sorted((sign * test.ci_low, sign * test.ci_high))
            standings[other] = {
                "standing": test.conclusion,
                "difference": sign * test.difference,
                "ci_low": low,
                "ci_high": high,
                "p_adjusted": test.p_adjusted,
            }
    return standings
