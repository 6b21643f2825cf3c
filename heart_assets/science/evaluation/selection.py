"""What choosing among many models and settings does to the results."""

import json
from collections import Counter

import numpy as np

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import INTERVAL, Rows, result
from heart_assets.science.statistics.assessment import point_values
from heart_assets.science.statistics.bootstrap import percentile_interval
from heart_assets.science.statistics.estimates import ROUNDING, moments
from heart_assets.science.statistics.tally import ratio
from heart_assets.tables import MODEL, integer, number, text


def _wins(values: np.ndarray) -> np.ndarray:
    """Each model's share of each column's win. Models that tie split it."""
    best = values >= np.fmax.reduce(values, axis=0) - ROUNDING
    return ratio(best, best.sum(axis=0))


@result(
    "One row for each model and comparator, with how often it has the highest ROC-AUC.",
    MODEL
    | {
        "fold_share": number("The share of outer folds that it wins. A tie is split."),
        "bootstrap_share": number("The share of resamples of the patients that it wins."),
    },
)
def model_wins(evidence: Evidence) -> Rows:
    evidence = evidence.shared_with(evidence.lacking)  # a contest needs the same rows for all
    by_fold = moments(_wins(evidence.fold_values["roc_auc"]))[1]
    by_draw = moments(_wins(evidence.resampled_auc))[1]
    for model, fold_share, draw_share in zip(evidence.models, by_fold, by_draw, strict=True):
        yield {"model": model, "fold_share": fold_share, "bootstrap_share": draw_share}


@result(
    "One row with the best pooled ROC-AUC, corrected for being the best of many. Each resample "
    "picks a winner, which is scored on the patients left out (Tsamardinos and others, 2018).",
    MODEL
    | {
        "candidates": integer("Fitted models that the winner was picked from."),
        "apparent": number("The winner's ROC-AUC on the pooled out-of-fold risks."),
        "optimism": number("The part of it that is owed to the picking."),
        "corrected": number("The ROC-AUC to expect from picking the best model."),
    }
    | INTERVAL,
)
def winner_correction(evidence: Evidence) -> Rows:
    # The rivals are those that score all the leader's rows, and they are judged on those alone.
    leader, fitted = int(evidence.ranked_models[0]), np.sort(evidence.ranked_models)
    absent = np.isnan(evidence.pooled.risks)
    fitted = fitted[~(absent[fitted] & ~absent[leader]).any(axis=1)]
    evidence = evidence.shared_with((leader,) if leader in evidence.lacking else ())
    by_set = [point_values(scored, "roc_auc") for scored in evidence.test_sets]
    apparent = moments(np.stack(by_set, axis=-1))[1][fitted]
    left_out = evidence.resample_auc(out_of_bag=True)[fitted]
    scores = (_wins(evidence.resampled_auc[fitted]) * left_out).sum(axis=0)
    winner = apparent.argmax()
    # Against the winner's own out-of-bag mean, the noise of resampling cancels.
    optimism = np.maximum(moments(left_out[winner] - scores)[1], 0)
    low, high = percentile_interval(scores)
    yield {
        "model": evidence.models[fitted[winner]],
        "candidates": len(fitted),
        "apparent": apparent[winner],
        "optimism": float(optimism),
        "corrected": apparent[winner] - optimism,
        "ci_low": float(low),
        "ci_high": float(high),
    }


@result(
    "One row for each value of each setting that a search chose in some outer fold.",
    MODEL
    | {
        "setting": text("The setting's name."),
        "value": text("The value chosen."),
        "folds": integer("Outer folds that chose it."),
        "share": number("Their share of the model's outer folds."),
    },
    needs=("tuning",),
)
def chosen_settings(evidence: Evidence) -> Rows:
    tuning = evidence.tables["tuning"]
    chosen = tuning[tuning["selected"].astype(bool) & tuning["inner_score"].notna()]
    for model, folds in chosen.groupby("model", observed=True, sort=False):
        counts = Counter(
            (setting, str(value))
            for params in folds["params"]
            for setting, value in json.loads(params).items()
        )
        for (setting, value), count in sorted(counts.items(), key=lambda kv: (kv[0][0], -kv[1])):
            key = {"model": model, "setting": setting, "value": value}
            yield key | {"folds": count, "share": count / len(folds)}
