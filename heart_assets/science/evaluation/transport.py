"""Performance in parts of the cohort and beyond it: subgroups, sites and external files."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from heart_assets.science.evaluation.comparison import (
    COMPARISON,
    delong_differences,
    difference_rows,
    pairs_of,
)
from heart_assets.science.evaluation.curves import (
    BENEFIT,
    CALIBRATION,
    THRESHOLD,
    calibration_frames,
    decision_frames,
)
from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.levels import (
    MIN_PATIENTS,
    as_levels,
    banded,
    count_patients,
    merge_rare,
)
from heart_assets.science.evaluation.result import (
    ASSESSED,
    CALLS,
    INTERVAL,
    METRIC,
    NOTE,
    Frames,
    Rows,
    by_site,
    has_external,
    result,
)
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.schemes.base import Fold
from heart_assets.science.statistics.assessment import assessment_rows
from heart_assets.science.statistics.random_effects import random_effects
from heart_assets.science.statistics.tally import Scored
from heart_assets.tables import MODEL, integer, number, text

SUBGROUP_METRICS = ("roc_auc", "sensitivity", "specificity", "brier", "observed_expected")
FILE = {"file": text("The external file.")}
_EXTERNAL = (*SCORES, "external_predictions")
_MAX_SUBGROUP_LEVELS = 20
_MAX_UNBANDED_VALUES = 6

Transform = Callable[[np.ndarray], np.ndarray]
_PLAIN: tuple[Transform, Transform, Transform] = (np.positive, np.positive, np.ones_like)
# The scale on which a metric is nearly normal between sites: there, back, and the derivative.
_SCALES: dict[str, tuple[Transform, Transform, Transform]] = {
    "roc_auc": (logit, expit, lambda value: 1 / (value * (1 - value))),
    "observed_expected": (np.log, np.exp, np.reciprocal),
    "calibration_slope": _PLAIN,
    "calibration_intercept": _PLAIN,
}


@result(
    "One row for each main metric of each model in each subgroup, on the pooled risks.",
    {"subgroup": text("The column."), "level": text("Its value or band.")} | ASSESSED,
    reads=(*CALLS, "subgroups", "bands"),
)
def subgroup_metrics(evidence: Evidence) -> Rows:
    patient = evidence.cohort.sample.patient
    for name, values in evidence.cohort.subgroups.items():
        cuts: Sequence[float] | None = evidence.study.evaluation.bands.get(str(name))
        if pd.api.types.is_numeric_dtype(values) and (
            cuts or values.nunique() > _MAX_UNBANDED_VALUES
        ):
            bands = banded(values, cuts)
            levels = merge_rare(bands, len(bands.categories), patient)
        else:
            levels = as_levels(values, _MAX_SUBGROUP_LEVELS, patient)
        if count_patients(levels.isna(), patient) >= MIN_PATIENTS:
            levels = levels.add_categories("(missing)").fillna("(missing)")
        codes = levels.codes[evidence.pooled_rows]
        for code in np.unique(codes[codes >= 0]):
            scored = evidence.pooled.take(np.flatnonzero(codes == code))
            assessed = evidence.assess(scored, SUBGROUP_METRICS)
            for row in assessment_rows(scored, evidence.models, assessed):
                yield row | {"subgroup": name, "level": levels.categories[code]}


@result(
    "One row for each metric of each model at each site that was left out.",
    {"site": text("The site.")} | ASSESSED,
    applies=by_site,
    reads=CALLS,
)
def site_metrics(evidence: Evidence) -> Rows:
    return part_metrics(evidence, "site")


def parts(evidence: Evidence) -> list[tuple[Fold, Scored]]:
    """Each site or period, with its held-out risks."""
    folds = evidence.scheme.folds(evidence.cohort)
    return [
        (folds[fold.fold], scored)
        for fold, scored in zip(evidence.folds, evidence.test_sets, strict=True)
    ]


def part_metrics(evidence: Evidence, column: str) -> Rows:
    for (fold, scored), assessed in zip(parts(evidence), evidence.fold_assessments, strict=True):
        shown = {name: assessed[name] for name in evidence.metrics}
        for row in assessment_rows(scored, evidence.models, shown):
            if row["patients"]:  # else no row here has the score
                yield row | {column: fold.label}


@result(
    "One row for each model's random-effects summary of a metric over the sites.",
    MODEL
    | METRIC
    | {
        "sites": integer("Sites with a value and a standard error."),
        "value": number("The summary."),
    }
    | INTERVAL
    | {
        "prediction_low": number("The lower end of the 95% prediction interval for a new site."),
        "prediction_high": number("Its upper end."),
        "tau": number("The between-site SD: logit for roc_auc, log for observed_expected."),
        "i_squared": number("The share of the variation that is not sampling error."),
    }
    | NOTE,
    needs=("site_metrics",),
    applies=by_site,
    ignores=CALLS,
)
def site_summaries(evidence: Evidence) -> Rows:
    sites = evidence.tables["site_metrics"]
    groups = sites[sites["metric"].isin(list(_SCALES))].groupby(["model", "metric"], sort=False)
    for (model, metric), rows in groups:
        usable = rows[rows["value"].notna() & (rows["se"] > 1e-9)]
        key = {"model": model, "metric": metric, "sites": len(usable)}
        if len(usable) < 2:
            yield key | {"note": "No summary: under two sites have a standard error."}
            continue
        there, back, derivative = _SCALES[metric]
        value = usable["value"].to_numpy()
        fit = random_effects(there(value), (usable["se"].to_numpy() * derivative(value)) ** 2)
        notes = ["A prediction interval needs three sites."] if len(usable) < 3 else []
        if left_out := len(rows) - len(usable):
            notes.append(f"Leaves out {left_out} of the sites, for lack of a standard error.")
        ends = back(np.array([*fit.mean.interval(), *fit.new_site.interval()]))
        yield (
            key
            | dict(zip([*INTERVAL, "prediction_low", "prediction_high"], ends, strict=True))
            | {
                "value": back(fit.mean.value),
                "tau": fit.tau,
                "i_squared": fit.i_squared,
                "note": " ".join(notes) or None,
            }
        )


def _external_files(evidence: Evidence) -> Iterator[tuple[str, list[str], Scored]]:
    """Each file with the models that scored it, in their order on the cohort."""
    for file, rows in evidence.tables["external_predictions"].groupby("file", sort=False):
        risks = rows.pivot(index="row_id", columns="model", values="risk")
        ranked = (evidence.models[index] for index in evidence.order)
        models = [model for model in ranked if model in risks and risks[model].notna().any()]
        first = rows.drop_duplicates("row_id").set_index("row_id").loc[risks.index]
        follow_up = evidence.cohort.sample.follow_up and evidence.cohort.external[file].follow_up
        scored = Scored.of(
            first["outcome"].to_numpy(dtype=int, na_value=0),
            risks[models].to_numpy(dtype=float).T,
            first["patient"].to_numpy(dtype=int),
            evidence.threshold,
            follow_up and follow_up.take(risks.index.to_numpy(dtype=int)),
        )
        yield str(file), models, scored


@result(
    "One row for each metric of each final model or comparator on each external file.",
    FILE | ASSESSED,
    needs=_EXTERNAL,
    applies=has_external,
    reads=CALLS,
)
def external_metrics(evidence: Evidence) -> Rows:
    for file, models, scored in _external_files(evidence):
        for row in assessment_rows(scored, models, evidence.assess(scored, evidence.metrics)):
            yield row | {"file": file}


@result(
    "One row for the test of ROC-AUC between each two models on each external file.",
    FILE | COMPARISON,
    needs=_EXTERNAL,
    applies=has_external,
    reads=("margin",),
)
def external_comparisons(evidence: Evidence) -> Rows:
    for file, models, scored in _external_files(evidence):
        pairs = pairs_of(range(len(models)))
        estimate, margin = delong_differences([scored], pairs), evidence.study.evaluation.margin
        for row in difference_rows(models, pairs, estimate, margin, decides=True):
            yield row | {
                "file": file,
                "metric": "roc_auc",
                "test": outcome_of(evidence.study).auc_test,
            }


@result(
    "One row for each point of each model's smooth calibration curve on each external file.",
    FILE | CALIBRATION,
    needs=_EXTERNAL,
    applies=has_external,
)
def external_calibration(evidence: Evidence) -> Frames:
    for file, models, scored in _external_files(evidence):
        yield from (
            part.assign(file=file)
            for part in calibration_frames(scored, models, evidence.draws, evidence.seed)
        )


@result(
    "One row for each threshold of each model's decision curve on each external file.",
    FILE | MODEL | THRESHOLD | BENEFIT,
    needs=_EXTERNAL,
    applies=has_external,
    reads=CALLS,
)
def external_decision_curves(evidence: Evidence) -> Frames:
    for file, models, scored in _external_files(evidence):
        yield from (part.assign(file=file) for part in decision_frames(evidence, scored, models))
