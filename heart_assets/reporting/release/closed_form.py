"""An additive model as plain arithmetic on named fields, for the SQL and the calculator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from heart_assets.reading.scores import Formula
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.recipes.predictors import Level, Predictor
from heart_assets.science.recipes.registry import Standard
from heart_assets.science.statistics.calibration import RISK_LIMIT
from heart_assets.warehouse.expressions import columns_needed
from heart_assets.warehouse.portable import portable_tree

Form = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """A column that a patient's risk is computed from."""

    name: str
    label: str
    unit: str
    levels: list[Level]  # none for a number
    level_labels: list[str]
    fill: Level  # the median or the commonest level
    codes: list[Level]  # that mean "not recorded"
    usual: tuple[float, float] | None = None  # the training range
    allowed: tuple[float, float] | None = None  # beyond which there is no risk
    zero_is_real: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.fill, str)


class NoClosedForm(ValueError):
    """Its message is the reason, as a clause."""


def closed_form(model: FittedModel, fields: list[Field], places: Mapping[str, int]) -> Form:
    """`places` has the position in `fields` of each column that the model reads."""
    if not model.plan.entry.additive:
        raise NoClosedForm(f"{model.plan.label} is not a sum over its predictors")
    learner, recipe, stored = load_learner(model.plan.learner), model.preprocessor, model.metadata
    causes, times = [], np.array([])
    for estimator in learner.by_cause(model.estimator).values():
        intercept, slopes = learner.coefficients(estimator)
        times, hazard = learner.baseline(estimator) or (times, times)
        steps = np.diff(hazard, prepend=0).tolist()
        causes.append({"intercept": intercept, "slopes": slopes.tolist(), "steps": steps})
    return {
        "terms": [_term(model, column, places) for column in model.columns if column.width],
        "imputer": _imputer(model, places),
        "width": recipe.width,
        "causes": causes,
        "horizons": (np.searchsorted(times, model.plan.horizons) + 1).tolist(),  # in steps
        "centre": model.summary["centre"],
        "covariance": model.summary["covariance"],
        "score": _score(Formula.restore(stored["score"]), fields, places)
        if "score" in stored
        else None,
        "score_term": recipe.score_term,
        "risk_limit": RISK_LIMIT,
    }


def _term(model: FittedModel, column: Predictor, places: Mapping[str, int]) -> Form:
    """A level sets the coded column at its `place`. A number's coded columns are each a row of
    `basis` times 1, x, and max(x − knot, 0)³ for each knot."""
    span = model.preprocessor.spans[column.name]
    term: Form = {
        "name": column.name,
        "field": None if column.is_score else places[column.name],
        "span": [span.start, span.stop],
        "marker": span.stop - 1 if column.marker else None,
        "fill": None if column.is_score else column.fill,
    }
    if column.kind == "numeric":
        line = [*model.preprocessor.line(column), *[0.0] * len(column.knots)]
        return term | {"knots": column.knots, "basis": [line, *column.curves]}
    coded = {level: span.start + at for at, level in enumerate(column.coded_levels)}
    return term | {"levels": [[level, coded.get(level)] for level in column.named_levels]}


def _imputer(model: FittedModel, places: Mapping[str, int]) -> Form | None:
    """Chained imputation's normal model of its own coded columns, in their order."""
    scores = {column.name for column in model.columns if column.is_score}
    if not (imputer := model.preprocessor.imputer) or len(scores) == len(model.columns):
        return None
    coding, columns = Standard(imputer.columns), {each.name: each for each in imputer.columns}
    return {
        "columns": [
            {"field": None if name in scores else places[name], "span": [span.start, span.stop]}
            | {n: getattr(columns[name], n) for n in ("levels", "shift", "scale", "low", "high")}
            for name, span in coding.spans.items()
            if columns[name].width
        ],
        "mean": imputer.mean[: coding.width],
        "precision": np.linalg.inv(np.array(imputer.covariance)[:-1, :-1]).tolist(),
        "deviates": imputer.deviates,
    }


def _score(formula: Formula, fields: list[Field], places: Mapping[str, int]) -> Form:
    own = {
        alias: places[seen.name]
        for alias, seen in zip(formula.aliases, formula.inputs, strict=True)
        if seen.name in places
    }
    if formula.frozen:
        return {"model": closed_form(formula.frozen.model, fields, own)}
    columns = dict.fromkeys(map(str.lower, formula.aliases), (["value", None], "null")) | {
        alias.lower(): (["field", at], "text" if fields[at].is_text else "number")
        for alias, at in own.items()
    }
    try:
        tree = portable_tree(formula.sql, columns)
    except ValueError as error:
        raise NoClosedForm(
            f"the score {formula.name} uses {error}, which other engines may not compute alike"
        ) from None
    lacking = [["absent", columns[name][0]] for name in sorted(columns_needed(formula.sql))]
    return {"tree": ["case", ["or", *lacking], ["value", None], tree] if lacking else tree}
