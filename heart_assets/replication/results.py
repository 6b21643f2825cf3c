"""A paper's printed figures beside ours."""

from itertools import chain

import numpy as np
import pandas as pd

from heart_assets.replication import published
from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.result import (
    CALLS,
    INTERVAL,
    METRIC,
    Frames,
    Row,
    Rows,
    result,
)
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.statistics.estimates import ALPHA, moments
from heart_assets.science.statistics.paired import mcnemar
from heart_assets.science.statistics.tally import Tally
from heart_assets.study import Study
from heart_assets.tables import MODEL, number, text

DISEASE_METRICS = ("sensitivity", "specificity", "ppv", "npv", "f1", "pr_auc")
SOURCE = {"source": text("The part of the paper.")}


def replicates(study: Study) -> bool:
    return study.replication.paper is not None


def replicates_ensembles(study: Study) -> bool:
    return study.replication.paper == "tuned_ensembles"


def predicts_health(study: Study) -> bool:
    return study.replication.paper == "nested_comparison" and study.replication.as_published


@result(
    "One row for each figure that the replicated paper prints, beside ours.",
    SOURCE
    | {"quantity": text("What the figure is.")}
    | MODEL
    | {
        "paper": number("The paper's value."),
        "paper_sd": number("Its standard deviation over folds, where printed."),
        "ours": number("Our value; NULL when the models that it needs are not fitted."),
        "ours_sd": number("Our standard deviation over folds."),
    },
    needs=(*SCORES, "metrics", "comparisons", "importance", "correlations", "class_balance"),
    applies=replicates,
)
def paper_figures(evidence: Evidence) -> Rows:
    if replicates_ensembles(evidence.study):
        return _ensemble_figures(evidence)
    return chain(_nested_data(evidence), _nested_scores(evidence), _nested_tests(evidence))


def _lookup(table: pd.DataFrame, column: str, **key: object) -> float:
    values = table.loc[(table[list(key)] == pd.Series(key)).all(axis=1), column]
    return float(values.iloc[0]) if len(values) else np.nan


def _figure(source: str, quantity: str, paper: float, ours: float, **more: object) -> Row:
    return {"source": source, "quantity": quantity, "paper": paper, "ours": ours, **more}


def _nested_data(evidence: Evidence) -> Rows:
    for outcome, rows in published.CLASS_COUNTS.items():
        ours = _lookup(evidence.tables["class_balance"], "rows", outcome=outcome)
        yield _figure("Data", f"Rows with label {outcome}", rows, ours)
    for column, value in published.CORRELATIONS.items():
        table = evidence.tables["correlations"]
        ours = _lookup(table, "correlation", column_a=column, with_outcome=True)
        yield _figure("Data", f"Correlation of {column} with the label", value, ours)


def _nested_scores(evidence: Evidence) -> Rows:
    metrics, importance = evidence.tables["metrics"], evidence.tables["importance"]
    for (metric, model), (mean, sd) in published.NESTED_SCORES.items():
        ours, ours_sd = (
            _lookup(metrics, each, model=model, metric=metric) for each in ("mean", "sd")
        )
        label = METRICS[metric].label
        yield _figure("Scores", label, mean, ours, model=model, paper_sd=sd, ours_sd=ours_sd)
    brier = metrics.loc[metrics["metric"] == "brier", "mean"]
    yield _figure("Scores", "Lowest Brier score", published.BRIER_RANGE[0], brier.min())
    yield _figure("Scores", "Highest Brier score", published.BRIER_RANGE[1], brier.max())
    for column, (mean, sd) in published.CATBOOST_IMPORTANCE.items():
        ours, ours_sd = (
            _lookup(importance, each, model="catboost", predictor=column) for each in ("mean", "sd")
        )
        more = {"model": "catboost", "paper_sd": sd, "ours_sd": ours_sd}
        yield _figure("Importance", f"Importance of {column}", mean, ours, **more)


def _nested_tests(evidence: Evidence) -> Rows:
    tests, models = evidence.tables["comparisons"], evidence.models
    for metric, statistic in published.FRIEDMAN.items():
        ours = _lookup(tests, "statistic", test="friedman", metric=metric)
        yield _figure("Tests", f"Friedman’s χ² for {METRICS[metric].label}", statistic, ours)
    ours = _lookup(tests, "p_value", test="friedman", metric="pr_auc")
    yield _figure("Tests", "Friedman’s p for PR-AUC", published.FRIEDMAN_PR_AUC_P, ours)
    separated = tests[(tests["test"] == "wilcoxon") & (tests["p_adjusted"] < ALPHA)]
    beaten = ((separated["metric"] == "roc_auc") & (separated["model_a"] == "catboost")).sum()
    yield _figure(
        "Tests",
        "Models that CatBoost beats on ROC-AUC, by Wilcoxon with Holm",
        published.BEATEN_BY_CATBOOST,
        beaten if "catboost" in models else np.nan,
    )
    yield _figure(
        "Tests",
        "Pairs that differ on PR-AUC, by Wilcoxon with Holm",
        published.PR_AUC_PAIRS_SEPARATED,
        (separated["metric"] == "pr_auc").sum(),
    )
    pair = [models.index(name) for name in ("catboost", "logistic_regression") if name in models]
    yield _figure(
        "Tests",
        "McNemar’s p, CatBoost against logistic regression",
        published.MCNEMAR_P,
        mcnemar(evidence.pooled, *pair)[1] if len(pair) == 2 else np.nan,
    )


def _ensemble_figures(evidence: Evidence) -> Rows:
    metrics = evidence.tables["metrics"].set_index(["model", "metric"])
    for (search, learner), scores in published.ENSEMBLE_SCORES.items():
        for model in (f"{learner}_published_{search}", f"{learner}_{search}"):
            if model in evidence.models:
                for metric, score in zip(published.ENSEMBLE_METRICS, scores, strict=True):
                    ours, sd = metrics.loc[(model, metric), ["mean", "sd"]]
                    source = published.ENSEMBLE_TABLES[search]
                    yield _figure(source, metric, score / 100, ours, model=model, ours_sd=sd)


@result(
    "One row for each setting that paper 2's searches chose, beside the choice of our search.",
    SOURCE
    | MODEL
    | {
        "setting": text("The setting's name."),
        "paper": text("The paper's choice."),
        "ours": text("Our search's most frequent choice; NULL when it has not been run."),
    },
    needs=("chosen_settings",),
    applies=replicates_ensembles,
)
def paper_settings(evidence: Evidence) -> Rows:
    chosen = evidence.tables["chosen_settings"].sort_values("folds", kind="stable")
    ours = {(row.model, row.setting): row.value for row in chosen.itertuples()}
    for (search, learner), values in published.SETTINGS.items():
        model = f"{learner}_{search}"
        for setting, value in zip(published.SETTING_NAMES[learner], values, strict=True):
            synonym = "n_estimators" if setting == "iterations" else setting
            yield {
                "source": published.SETTING_TABLES[search],
                "model": model,
                "setting": setting,
                "paper": str(value),
                "ours": ours.get((model, setting), ours.get((model, synonym))),
            }


@result(
    "One row for each metric that depends on which class is the event, with paper 1's inverted "
    "label put right. The models and their calls are unchanged.",
    MODEL
    | METRIC
    | {
        "as_published": number("The mean over folds for detecting health."),
        "mean": number("The mean over folds for detecting disease."),
        "sd": number("Its standard deviation over folds."),
    }
    | INTERVAL,
    applies=predicts_health,
    reads=CALLS,
)
def disease_metrics(evidence: Evidence) -> Frames:
    for name, by_fold in evidence.by_fold(DISEASE_METRICS, _other_class).items():
        estimate = evidence.over_folds(by_fold)
        low, high = np.clip(estimate.interval(), 0, 1)
        summary = {
            "model": evidence.models,
            "metric": name,
            "as_published": moments(evidence.fold_values[name])[1],
            "mean": estimate.value,
            "sd": np.sqrt(moments(by_fold)[2]),
            "ci_low": low,
            "ci_high": high,
        }
        yield pd.DataFrame(summary)


def _other_class(tally: Tally) -> Tally:
    """The same calls, read as the detection of the other class. Only the order of risks matters."""
    return Tally(
        -tally.risk[::-1],
        tally.others[::-1],
        tally.events[::-1],
        tally.rows[::-1],
        np.nextafter(-tally.threshold, 1),
    )
