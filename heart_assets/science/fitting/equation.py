"""An additive model in its predictors' own units: its equation, effects and ratios."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.levels import MIN_PATIENTS, count_patients
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.training import library_settings, training_rows
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.recipes.missing import TREATMENTS
from heart_assets.science.recipes.predictors import Predictor, level_text

CURVE_POINTS = 41
_TERM = ["predictor", "term", "level", "knot", "coefficient", "imputed"]
_EFFECT = ["predictor", "level", "value", "reference", "odds_ratio", "ci_low", "ci_high"]


def equation(model: FittedModel) -> pd.DataFrame:
    """The log odds as a sum of closed-form terms. Each level is set against its predictor's first,
    which is listed with a coefficient of 0. A Cox model has such a sum for the log relative hazard
    of each `cause`, followed by its cumulative baseline hazard at each `time`."""
    learner, parts = load_learner(model.plan.learner), []
    for cause, estimator in learner.by_cause(model.estimator).items():
        terms = _terms(model, *learner.coefficients(estimator))
        if (baseline := learner.baseline(estimator)) is not None:
            steps = {"term": "baseline", "time": baseline[0], "coefficient": baseline[1]}
            terms = pd.concat([terms, pd.DataFrame(steps)]).assign(cause=cause)
        parts.append(terms)
    return _named_ratio(model, pd.concat(parts, ignore_index=True))


def proportional_hazards(model: FittedModel, sample: Sample) -> pd.DataFrame:
    """A test for each predictor, and for all together, that its effect changes over time."""
    spans: dict[str | None, slice] = {
        name: span for name, span in model.preprocessor.spans.items() if span.stop > span.start
    }
    spans[None] = slice(None)
    with guarded(model.plan.learner, f"{model.plan.name} could not be checked") as learner:
        training = training_rows(model.plan, sample, None)[1]
        settings = library_settings(model.plan, model.params)
        tests = learner.trend_tests(settings, training, list(spans.values()))
    rows = [
        (cause, name, *test)
        for cause, found in tests.items()
        for name, test in zip(spans, found, strict=True)
    ]
    return pd.DataFrame(rows, columns=["cause", "predictor", "statistic", "df", "p_value"])


def _named_ratio(model: FittedModel, table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns={"odds_ratio": "hazard_ratio"}) if model.plan.horizons else table


def _terms(model: FittedModel, intercept: float, slopes: np.ndarray) -> pd.DataFrame:
    terms: list[dict[str, Any]] = []
    for column in model.columns:
        if column.fill is None:
            continue
        own = slopes[model.preprocessor.spans[column.name]]
        found: list[dict[str, Any]] = []
        if column.marker:
            own, found = own[:-1], [{"term": "missing", "coefficient": own[-1]}]
        if column.kind == "categorical":
            own = np.append(np.zeros(len(column.levels) - len(own)), own)
            intercept += own[0]
            found[:0] = [
                {"term": "level", "level": level_text(level), "coefficient": slope}
                for level, slope in zip(column.levels, own - own[0], strict=True)
            ]
        else:
            line = [*model.preprocessor.line(column), *[0] * len(column.knots)]
            constant, unit, *cubics = own @ np.array([line, *column.curves])
            intercept += constant
            first = model.preprocessor.score_term if column.is_score else "linear"
            found[:0] = [
                {"term": first, "coefficient": unit},
                *(
                    {"term": "cubic", "knot": knot, "coefficient": cubic}
                    for knot, cubic in zip(column.knots, cubics, strict=True)
                ),
            ]
        fill = TREATMENTS[model.plan.missing_data].stand_in or level_text(column.fill)
        shared = {"predictor": column.name, "imputed": None if column.is_score else fill}
        terms += [term | shared for term in found]
    table = pd.DataFrame([{"term": "intercept", "coefficient": intercept}, *terms], columns=_TERM)
    curved = table["predictor"].isin([column.name for column in model.columns if column.knots])
    alone = (table["term"] == "missing") | ~(curved | (table["term"] == "intercept"))
    with np.errstate(over="ignore"):
        table["odds_ratio"] = np.exp(table["coefficient"].where(alone))
    return table.astype({"level": "str", "imputed": "str"})


def effects(model: FittedModel, sample: Sample) -> pd.DataFrame:
    """Each number's odds ratio against its median, over the central 95% of its values."""
    parts = []
    for column, known in _recorded(model, sample):
        if column.kind == "numeric":
            at = np.unique(np.linspace(known.quantile(0.025), known.quantile(0.975), CURVE_POINTS))
            parts.append(_contrasts(model, column, at.tolist(), known.median()))
    return _named_ratio(model, _table(parts))


def odds_ratios(model: FittedModel, sample: Sample) -> pd.DataFrame:
    """From a number's lower quartile to its upper, and from the commonest level to each other.
    A level that few patients hold is left out, however many rows they have."""
    parts = []
    for column, known in _recorded(model, sample):
        if column.kind == "numeric":
            low, high = known.quantile([0.25, 0.75])
            if low == high:
                low, high = known.min(), known.max()
            parts.append(_contrasts(model, column, [high], low))
        else:
            values = sample.predictors[column.name]
            common = [
                level
                for level in column.levels
                if count_patients((values == level).to_numpy(), sample.patient) >= MIN_PATIENTS
            ]
            if len(common) > 1:
                base = column.fill if column.fill in common else known[known.isin(common)].mode()[0]
                common.remove(base)
                parts.append(_contrasts(model, column, common, base))
    return _named_ratio(model, _table(parts))


def _recorded(model: FittedModel, sample: Sample) -> Iterator[tuple[Predictor, pd.Series]]:
    for column in model.columns:
        if column.fill is not None:
            yield column, sample.predictors[column.name].dropna()


def _contrasts(model: FittedModel, column: Predictor, at: list[Any], base: Any) -> pd.DataFrame:
    learner, span = load_learner(model.plan.learner), model.preprocessor.spans[column.name]
    coded = model.preprocessor.block(column, pd.Series([base, *at]))
    contrast = coded[1:] - coded[0]
    value = contrast @ learner.coefficients(model.estimator)[1][span]
    reach = np.full(len(value), np.nan)
    covariance = learner.covariance(model.estimator)
    if covariance is None and model.summary.get("covariance"):
        covariance = np.array(model.summary["covariance"][0])
    if covariance is not None:
        variance = ((contrast @ covariance[1:, 1:][span, span]) * contrast).sum(axis=1)
        reach = ndtri(0.975) * np.sqrt(np.maximum(variance, 0))
        # A coefficient that was dropped or held fixed is no estimate, so it has no interval.
        held = (value == 0) | (variance == 0)
        reach[held & (contrast.any(axis=1) | held.all())] = np.nan
    with np.errstate(over="ignore"):
        ends = dict(zip(_EFFECT[-3:], np.exp([value, value - reach, value + reach]), strict=True))
    where = {"value": at} if column.kind == "numeric" else {"level": list(map(level_text, at))}
    reference = f"{base:.6g}" if column.kind == "numeric" else level_text(base)
    return pd.DataFrame({"predictor": column.name, "reference": reference} | where | ends)


def _table(parts: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.reindex(columns=_EFFECT).astype({"level": "str"})
