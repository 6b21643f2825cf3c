"""The cohort described: Table 1, missing values, distributions, correlations and sample size."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.levels import as_levels, count_patients
from heart_assets.science.evaluation.result import Row, Rows, result
from heart_assets.science.statistics import sample_size as riley
from heart_assets.science.statistics.estimates import ALPHA
from heart_assets.science.statistics.follow_up import EVENT
from heart_assets.science.statistics.tally import ratio
from heart_assets.tables import flag, integer, number, text

PREDICTOR = {"predictor": text("The column.")}
SHOWN_LEVELS = 12
MAX_CORRELATED = 20
_BINS = 20
_CRITERIA = (
    "Shrinkage of the coefficients is under 10%",
    "Optimism in Nagelkerke’s R² is under 0.05",
    "The overall risk is known to within 0.05",
)


@result(
    "One row for each outcome.",
    {
        "outcome": integer("1 where the event is seen, else 0."),
        "rows": integer("Rows with that outcome."),
        "patients": integer("Patients with such a row."),
    },
    needs=(),
)
def class_balance(evidence: Evidence) -> Rows:
    sample = evidence.cohort.sample
    for outcome in (0, 1):
        rows = sample.outcome == outcome
        yield {
            "outcome": outcome,
            "rows": rows.sum(),
            "patients": count_patients(rows, sample.patient),
        }


@result(
    "One row for each numeric predictor, or level of a categorical one, in each outcome group.",
    PREDICTOR
    | {
        "level": text("The level; NULL for a numeric predictor."),
        "outcome_group": text("all, event or no_event."),
        "rows": integer("Rows with the level, or with a number."),
        "share": number("The level's share of the group's recorded values."),
        "mean": number("The mean."),
        "sd": number("The standard deviation."),
        "median": number("The median."),
        "q1": number("The lower quartile."),
        "q3": number("The upper quartile."),
    },
    needs=(),
)
def cohort_summary(evidence: Evidence) -> Rows:
    sample = evidence.cohort.sample
    groups = {"all": slice(None), "no_event": sample.outcome == 0, "event": sample.outcome == 1}
    for name, values in sample.predictors.items():
        levels = (
            as_levels(values, SHOWN_LEVELS, sample.patient) if name in sample.categorical else None
        )
        for group, rows in groups.items():
            found = _numbers(values.to_numpy()[rows]) if levels is None else _shares(levels[rows])
            for row in found:
                yield row | {"predictor": name, "outcome_group": group}


def _numbers(values: np.ndarray) -> Rows:
    values = values[~np.isnan(values)]
    row: Row = {"rows": len(values)}
    if len(values):
        row |= zip(("q1", "median", "q3"), np.quantile(values, [0.25, 0.5, 0.75]), strict=True)
        row |= {"mean": values.mean(), "sd": values.std(ddof=1) if len(values) > 1 else None}
    yield row


def _shares(levels: pd.Categorical) -> Rows:
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(levels.categories))
    for level, rows, share in zip(
        levels.categories, counts, ratio(counts, counts.sum()), strict=True
    ):
        yield {"level": level, "rows": rows, "share": share}


@result(
    "One row for each predictor, with its missing values.",
    PREDICTOR
    | {
        "missing": integer("Rows without a value."),
        "share": number("Their share of all rows."),
        "share_no_event": number("The share among rows without the event."),
        "share_event": number("The share among rows with the event."),
    },
    needs=(),
)
def missing_values(evidence: Evidence) -> Rows:
    sample = evidence.cohort.sample
    for name, values in sample.predictors.items():
        gaps = values.isna().to_numpy()
        yield {
            "predictor": name,
            "missing": gaps.sum(),
            "share": gaps.mean(),
            "share_no_event": gaps[sample.outcome == 0].mean(),
            "share_event": gaps[sample.outcome == 1].mean(),
        }


@result(
    "One row for each bin or level of each predictor, counted by outcome.",
    PREDICTOR
    | {
        "level": text("The level; NULL for a numeric predictor."),
        "low": number("The bin's lower edge."),
        "high": number("The bin's upper edge."),
        "no_event": integer("Rows without the event."),
        "event": integer("Rows with the event."),
    },
    needs=(),
)
def histograms(evidence: Evidence) -> Rows:
    sample = evidence.cohort.sample
    for name, values in sample.predictors.items():
        if values.isna().all():
            continue
        if name in sample.categorical:
            levels = as_levels(values, SHOWN_LEVELS, sample.patient)
            bins: list[Row] = [{"level": level} for level in levels.categories]
            codes = levels.codes
        else:
            edges = _edges(values.dropna().to_numpy())
            bins = [{"low": low, "high": high} for low, high in pairwise(edges)]
            codes = np.where(values.isna(), -1, np.searchsorted(edges[1:-1], values, side="right"))
        others, events = (
            np.bincount(codes[(codes >= 0) & (sample.outcome == outcome)], minlength=len(bins))
            for outcome in (0, 1)
        )
        for row, no_event, event in zip(bins, others, events, strict=True):
            yield row | {"predictor": name, "no_event": no_event, "event": event}


def _edges(values: np.ndarray) -> np.ndarray:
    low, high = values.min(), values.max()
    if low == high or (values % 1 == 0).all():
        # Bins of unequally many whole numbers would draw a comb.
        width = np.ceil((high - low + 1) / _BINS)
        return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, high, _BINS + 1)


def _as_numbers(sample: Sample) -> Iterator[pd.Series]:
    """Numbers and number-coded levels as they are; other levels as yes/no columns."""
    for name, values in sample.predictors.items():
        if name not in sample.categorical:
            yield values
            continue
        codes, distinct = pd.factorize(values)
        numbers = pd.to_numeric(distinct.to_numpy(), errors="coerce")
        if np.isfinite(numbers).all():
            yield pd.Series(np.append(numbers, np.nan)[codes], name=name)
            continue
        levels = as_levels(values, SHOWN_LEVELS, sample.patient)
        for code, level in enumerate(levels.categories):
            if code or len(levels.categories) > 2:
                present = np.where(levels.codes < 0, np.nan, levels.codes == code)
                yield pd.Series(present, name=f"{name}: {level}")


@result(
    f"One row for each pair among the outcome and the {MAX_CORRELATED} columns most correlated "
    "with it. Levels that are not numbers enter as yes/no columns.",
    {
        "column_a": text("One column."),
        "column_b": text("The other."),
        "correlation": number("Pearson's r over the rows that have both."),
        "with_outcome": flag("Whether column_b is the outcome."),
    },
    needs=(),
)
def correlations(evidence: Evidence) -> Rows:
    sample = evidence.cohort.sample
    outcome = pd.Series(sample.endpoint.observed.astype(float), name=evidence.study.data.outcome)
    kept: list[tuple[float, pd.Series]] = []
    for column in _as_numbers(sample):
        column = column.reset_index(drop=True)
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant column
            kept.append((np.nan_to_num(abs(column.corr(outcome, min_periods=2))), column))
        if len(kept) > MAX_CORRELATED:
            del kept[int(np.argmin([strength for strength, _ in kept]))]
    matrix = pd.concat([*(column for _, column in kept), outcome], axis=1).corr()
    for (a, b), value in np.ndenumerate(matrix.to_numpy()):
        yield {
            "column_a": matrix.index[a],
            "column_b": matrix.index[b],
            "correlation": value,
            "with_outcome": b == len(kept),
        }


@result(
    "One row for each of Riley's criteria for a regression model, under each assumed R².",
    {
        "basis": text("Where the assumed R² comes from."),
        "criterion": text("What the sample must be large enough for."),
        "r_squared": number("The assumed Cox-Snell R²."),
        "parameters": integer("One for each number, and one for each level beyond the first."),
        "prevalence": number("The share of rows with the event, or its risk by the horizon."),
        "required": integer("Patients needed."),
        "patients": integer("Patients in the cohort."),
    },
    needs=("ranking",),
    applies=lambda study: study.fits_models,
)
def sample_size(evidence: Evidence) -> Rows:
    sample, ranking = evidence.cohort.sample, evidence.tables["ranking"]
    prevalence = sample.endpoint.observed.mean()
    parameters = sum(
        max(values.nunique() - 1, 0) if name in sample.categorical else 1
        for name, values in sample.predictors.items()
    )
    for basis, r_squared, needed in _requirements(sample, ranking, parameters):
        for criterion, required in zip(_CRITERIA, needed, strict=True):
            yield {
                "basis": basis,
                "criterion": criterion,
                "r_squared": r_squared,
                "parameters": parameters,
                "prevalence": prevalence,
                "required": required,
                "patients": count_patients(np.ones(len(sample), dtype=bool), sample.patient),
            }


def _requirements(
    sample: Sample, ranking: pd.DataFrame, parameters: int
) -> Iterator[tuple[str, float, tuple[int, int, int]]]:
    """Each assumed R², with its basis and the patients that the criteria then ask for."""
    cautious, prevalence = "15% of its largest possible value", sample.outcome.mean()
    if sample.follow_up:
        time, status = sample.follow_up.through_last_horizon()
        events, horizon = (status == EVENT).mean(), sample.follow_up.horizons[0]
        r_squared = 0.15 * riley.max_timed_r_squared(events)
        needed = riley.required_with_follow_up(r_squared, parameters, events, time.mean(), horizon)
        yield cautious, r_squared, needed
        return
    bases = {}
    choice = ranking[ranking["recommended"]].iloc[0]
    if choice["p_chance"] < ALPHA:
        observed = riley.r_squared_from_auc(choice["roc_auc"], prevalence)
        bases["that implied by the chosen model’s ROC-AUC"] = observed
    bases[cautious] = 0.15 * riley.max_r_squared(prevalence)
    for basis, r_squared in bases.items():
        yield basis, r_squared, riley.required_patients(r_squared, parameters, prevalence)
