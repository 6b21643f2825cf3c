"""Tests between models."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from heart_assets.science.evaluation.evidence import Evidence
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
from heart_assets.tables import flag, number, text

COMPARED = ("roc_auc", "pr_auc", "f1")
OF_RISKS = ("log_loss", "brier", "net_benefit")  # compared too, by the deciding test alone
COMPARISON = (
    METRIC
    | {
        "test": text(
            "corrected_t (Nadeau and Bengio's), widened_t (the same, widened for unstable fits), "
            "site_t, period_t, delong, delong_t (against Student's t), bootstrap, friedman, "
            "wilcoxon or mcnemar. With censoring, ipcw and ipcw_t replace DeLong's."
        ),
        "model_a": text("The model that ranks higher; NULL for friedman."),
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


def _on_shared_rows(
    test_sets: Sequence[Scored],
    pairs: Pairs,
    estimate: Callable[[tuple[int, ...], Pairs], Estimate],
) -> Estimate:
    """Each pair on the rows that both models score. `estimate` is given those of the models that
    lack some, and the pairs to which that applies."""
    lacking = np.any([np.isnan(scored.risks).any(axis=1) for scored in test_sets], axis=0)
    groups = defaultdict(list)
    for place, pair in enumerate(zip(*pairs, strict=True)):
        groups[tuple(sorted(model for model in pair if lacking[model]))].append(place)
    value, se, df = np.full((3, len(pairs[0])), np.nan)
    for models, places in groups.items():
        found = estimate(models, (pairs[0][places], pairs[1][places]))
        value[places], se[places], df[places] = found.value, found.se, found.df
    return Estimate(value, se, df)


def delong_differences(test_sets: Sequence[Scored], pairs: Pairs) -> Estimate:
    """Differences in ROC-AUC within each test set, averaged over the sets."""

    def estimate(lacking: tuple[int, ...], some: Pairs) -> Estimate:
        a, b = some
        assessed = [assess_roc_auc(scored.shared_with(lacking)) for scored in test_sets]
        return fixed_mean(
            np.stack([each.value[a] - each.value[b] for each in assessed], axis=-1),
            np.stack([difference_variance(each.covariance, a, b) for each in assessed], axis=-1),
        )

    return _on_shared_rows(test_sets, pairs, estimate)


def paired_differences(evidence: Evidence, name: str, pairs: Pairs) -> Estimate:
    """Differences in a metric, by the scheme's deciding test."""

    def estimate(lacking: tuple[int, ...], some: Pairs) -> Estimate:
        (a, b), shared = some, evidence.shared_with(lacking)
        variances = [difference_variance(each.covariance, a, b) for each in shared.assessed(name)]
        return shared.over_folds(
            shared.fold_values[name][a] - shared.fold_values[name][b], variances
        )

    return _on_shared_rows(evidence.test_sets, pairs, estimate)


@result(
    "One row for each test of each metric between two models, or among all.",
    COMPARISON,
    reads=(*CALLS, "margin"),
)
def comparisons(evidence: Evidence) -> Rows:
    if len(evidence.models) < 2:
        return
    a, b = pairs = pairs_of(evidence.order)
    for name in (*COMPARED, *OF_RISKS):
        estimate = paired_differences(evidence, name, pairs)
        margin = evidence.study.evaluation.margin if name == "roc_auc" else None
        for row in difference_rows(evidence.models, pairs, estimate, margin, decides=True):
            yield row | {"metric": name, "test": evidence.scheme.method(name)}
        if evidence.scheme.resamples and name in COMPARED:
            # Friedman's test needs the same rows for all the models.
            values = evidence.shared_with(evidence.lacking).fold_values[name]
            plain = corrected_mean(values[a] - values[b], evidence.study.validation.folds)
            for row in difference_rows(evidence.models, pairs, plain, None, decides=False):
                yield row | {"metric": name, "test": "corrected_t"}
            for row in (_friedman(values), *_wilcoxon(evidence.models, pairs, values)):
                yield row | {"metric": name, "decides": False}
    estimate, endpoint = (
        delong_differences(evidence.test_sets, pairs),
        evidence.cohort.sample.endpoint,
    )
    for row in difference_rows(evidence.models, pairs, estimate, None, decides=False):
        yield row | {"metric": "roc_auc", "test": endpoint.auc_test}
    if not endpoint.censors:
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
    for rival in dict.fromkeys([*runner_up, *np.flatnonzero(evidence.is_comparator)]):
        if rival == leader:
            continue
        a, b = (index for index in evidence.order if index in (leader, rival))
        statistic, p_value = mcnemar(evidence.pooled, a, b)
        pair = {"test": "mcnemar", "model_a": evidence.models[a], "model_b": evidence.models[b]}
        rows.append({**pair, "statistic": statistic, "p_value": p_value})
    return _with_holm(rows)


def _with_holm(rows: list[Row]) -> list[Row]:
    adjusted = holm(np.array([row.get("p_value", np.nan) for row in rows]))
    return [row | {"p_adjusted": value} for row, value in zip(rows, adjusted, strict=True)]
