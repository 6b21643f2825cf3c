"""What the models rely on, how the networks trained, and what one change to the fitting does."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, METRIC, Frames, result
from heart_assets.science.metrics.registry import measure
from heart_assets.science.statistics.estimates import moments
from heart_assets.tables import MODEL, integer, number, text

SENSITIVITY_METRICS = (
    "roc_auc",
    "accuracy",
    "sensitivity",
    "specificity",
    "f1",
    "brier",
    "observed_expected",
)


@result(
    "One row for each predictor of each model, with its held-out permutation importance.",
    MODEL
    | {
        "predictor": text("The original column."),
        "mean": number("The mean fall in ROC-AUC when the column is shuffled."),
        "sd": number("Its standard deviation over the outer folds."),
    }
    | INTERVAL
    | {"rank": integer("The predictor's place within the model, from 1.")},
    needs=(*SCORES, "fold_importance"),
)
def importance(evidence: Evidence) -> Frames:
    folds = evidence.tables["fold_importance"]
    if folds.empty:
        return
    wide = folds.pivot(
        index=["model", "predictor"], columns=["repeat", "fold"], values="importance"
    )
    values = wide.sort_index(axis=1).to_numpy(dtype=float)
    estimate = evidence.over_folds(values)
    low, high = estimate.interval()
    frame = wide.index.to_frame(index=False).assign(
        mean=estimate.value, sd=np.sqrt(moments(values)[2]), ci_low=low, ci_high=high
    )
    frame["rank"] = frame.groupby("model")["mean"].rank(method="first", ascending=False)
    yield frame.sort_values(["model", "rank"])


@result(
    "One row for each epoch of each network model, over its folds and initialisations.",
    MODEL
    | {
        "epoch": integer("The epoch, from 0."),
        "training": number("The share of the networks that had not yet stopped."),
        "loss": number("The mean training loss. A stopped network keeps its last value."),
        "validation_loss": number("The same, on the early-stopping rows."),
        "validation_q1": number("The lower quartile of the validation loss."),
        "validation_q3": number("Its upper quartile."),
    },
    needs=("learning_curves",),
)
def mean_learning_curves(evidence: Evidence) -> Frames:
    for model, rows in evidence.tables["learning_curves"].groupby("model", observed=True):
        wide = rows.pivot(
            index="epoch",
            columns=["repeat", "fold", "initialisation"],
            values=["loss", "validation_loss"],
        )
        # Dropping stopped networks would bend the mean towards those that train longest.
        loss, validation = wide["loss"].ffill(), wide["validation_loss"].ffill()
        q1, q3 = np.quantile(validation, [0.25, 0.75], axis=1)
        curve = {
            "model": model,
            "training": wide["loss"].notna().mean(axis=1),
            "loss": loss.mean(axis=1),
            "validation_loss": validation.mean(axis=1),
            "validation_q1": q1,
            "validation_q3": q3,
        }
        yield pd.DataFrame(curve).reset_index()


@result(
    "One row for each main metric of each model after one change to the fitting, paired by fold.",
    {
        "analysis": text(
            "The change: weighted, unweighted, with_copies, without_copies, or a `missing_data`."
        )
    }
    | MODEL
    | METRIC
    | {
        "main": number("The mean in the main analysis."),
        "changed": number("The mean after the change."),
        "difference": number("The mean of changed minus main."),
    }
    | INTERVAL
    | {"p_value": number("Two-sided and unadjusted, by the scheme's inference.")},
    needs=(*SCORES, "sensitivity_predictions", "missing_data_predictions"),
    reads=CALLS,
)
def sensitivity_analyses(evidence: Evidence) -> Frames:
    tables = [evidence.tables[f"{name}_predictions"] for name in ("sensitivity", "missing_data")]
    for refits in tables:
        yield from _analyses(evidence, refits)


def _analyses(evidence: Evidence, refits: pd.DataFrame) -> Frames:
    for analysis in refits["analysis"].unique():
        in_analysis = refits["analysis"] == analysis
        for index, model in enumerate(evidence.models):
            own = refits[in_analysis & (refits["model"] == model)]
            if own.empty:
                continue
            main = np.stack([evidence.fold_values[name][index] for name in SENSITIVITY_METRICS])
            changed, variances = _changed_folds(evidence, index, own)
            main[:, np.isnan(changed).all(axis=0)] = np.nan
            estimate = evidence.over_folds((changed - main).round(12), variances)
            low, high = estimate.interval()
            summary = {
                "analysis": analysis,
                "model": model,
                "metric": SENSITIVITY_METRICS,
                "main": moments(main)[1],
                "changed": moments(changed)[1],
                "difference": estimate.value,
                "ci_low": low,
                "ci_high": high,
                "p_value": estimate.p_value(),
            }
            yield pd.DataFrame(summary)


def _changed_folds(
    evidence: Evidence, model: int, refit: pd.DataFrame
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The metrics as (metrics, folds) and, where the scheme needs it, the sampling variance of each
    fold's differences from the main analysis."""
    places = refit.groupby(["repeat", "fold"]).indices
    row_id, risk = refit["row_id"].to_numpy(dtype=int), refit["risk"].to_numpy()
    patient = evidence.cohort.sample.patient
    values, variances = [], []
    for fold in evidence.folds:
        rows = places.get((fold.repeat, fold.fold))
        if rows is None:  # a later repeat, or every held-out row was a copy
            values.append(np.full(len(SENSITIVITY_METRICS), np.nan))
            variances.append(values[-1])
            continue
        changed = evidence.of_fold(row_id[rows], risk[None, rows])
        values.append(measure(changed.tallies[0], SENSITIVITY_METRICS)[:, 0])
        if not evidence.scheme.resamples:
            both = np.concatenate([fold.rows, row_id[rows]])
            codes, patients = pd.factorize(both if patient is None else patient[both])
            main, size = evidence.held_out(fold), len(fold.rows)
            before, after = (
                evidence.resample(scored, SENSITIVITY_METRICS, population=len(patients))[0]
                for scored in (
                    replace(main, risks=main.risks[[model]], patient=codes[:size]),
                    replace(changed, patient=codes[size:]),
                )
            )
            variances.append(moments(after - before)[2])
    return np.stack(values, axis=-1), variances


@result(
    "One row for each predictor of each model that can drop some, with how often it was kept.",
    MODEL
    | {
        "predictor": text("The original column."),
        "folds": integer("Outer folds whose model kept it."),
        "share": number("Their share of the outer folds."),
    },
    needs=("fold_kept",),
)
def kept_predictors(evidence: Evidence) -> Frames:
    kept = evidence.tables["fold_kept"].astype({"kept": float})
    counts = kept.groupby(["model", "predictor"], sort=False)["kept"].agg(folds="sum", share="mean")
    yield counts.reset_index()
