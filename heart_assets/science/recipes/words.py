"""What the Methods say of each recipe and each treatment of missing values, by its name.

No fit depends on this file, so a change of wording keeps every stored fold.
"""

from collections.abc import Callable
from typing import NamedTuple

from heart_assets.science.recipes.chained import IMPUTATIONS


class Predictors(NamedTuple):
    """Which kinds of column some models had."""

    numbers: bool
    codes: bool  # categories written as numbers
    words: bool  # other categories


def _joined(*clauses: str) -> str:
    return ", and ".join(filter(None, clauses))


def _standard(kinds: Predictors) -> str:
    return _joined(
        "numeric predictors were standardised" * kinds.numbers,
        "categorical predictors were one-hot coded" * (kinds.codes or kinds.words),
    )


def _min_max(kinds: Predictors) -> str:
    coded = ", including the codes of categories," * kinds.codes
    return _joined(
        f"numbers{coded} were scaled to run from 0 to 1" * (kinds.numbers or kinds.codes),
        "categories in words were one-hot coded" * kinds.words,
    )


def _splines(kinds: Predictors) -> str:
    return _standard(kinds) + kinds.numbers * (
        ". Each numeric predictor with seven or more values entered as a restricted cubic spline, "
        "with five knots at Harrell’s quantiles, or four or three where the rarer outcome had "
        "under 40 or 20 rows for each such predictor"
    )


def _score_update(kinds: Predictors) -> str:
    return _joined("the existing score entered as its log odds, unpenalised", _standard(kinds))


def _timed_score_update(kinds: Predictors) -> str:
    entry = "the existing score entered as the complementary log-log of its risk, unpenalised"
    return _joined(entry, _standard(kinds))


# Each clause completes "For these models, ...".
RECIPE_WORDS: dict[str, Callable[[Predictors], str]] = {
    "standard": _standard,
    "min_max": _min_max,
    "splines": _splines,
    "score_update": _score_update,
    "timed_score_update": _timed_score_update,
}

_SINGLE = (
    "A missing value was replaced by the median of a column that entered as numbers, and "
    "otherwise by the most frequent level."
)
TREATMENT_WORDS = {
    "simple": _SINGLE,
    "indicator": f"{_SINGLE} Each predictor with missing values also had a missing indicator.",
    "chained": (
        f"Missing values were imputed {IMPUTATIONS} times from a normal model estimated by chained "
        "equations: with the outcome for training rows, and without it for rows to be predicted. "
        "Any search used the first imputation, a model was fitted to each, and the risks were "
        "averaged."
    ),
}
