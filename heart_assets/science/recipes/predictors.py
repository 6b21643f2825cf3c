"""One predictor as the training rows showed it, and the one-hot coding of its levels."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

Level = float | str
PLAIN, CURVE, SCORE = range(3)  # what a column of the matrix is, to a penalty


@dataclass(frozen=True)
class Predictor:
    name: str
    kind: Literal["numeric", "categorical"]
    fill: Level | None = None  # stands in for a missing value; None if all were missing
    low: float | None = None
    high: float | None = None
    levels: list[Level] = field(default_factory=list)
    shift: float = 0.0  # with `scale`, as the recipe applies them
    scale: float = 1.0
    knots: list[float] = field(default_factory=list)
    # A spline's further columns, each as coefficients of the `closed_terms`.
    curves: list[list[float]] = field(default_factory=list)
    marker: bool = False  # whether a last column is 1 for a missing value
    is_score: bool = False  # a risk, which enters as its log odds

    @property
    def named_levels(self) -> list[Level]:
        """A release has None in place of a level that too few patients held."""
        return [level for level in self.levels if level is not None]

    @property
    def coded_levels(self) -> list[Level]:
        return self.levels[1:] if len(self.levels) == 2 else self.levels

    @property
    def width(self) -> int:
        return len(self.roles)

    @property
    def roles(self) -> list[int]:
        """One for each of its columns in the matrix."""
        own = int(self.fill is not None) if self.kind == "numeric" else len(self.coded_levels)
        first = SCORE if self.is_score else PLAIN
        return [first] * own + [CURVE] * len(self.curves) + [PLAIN] * self.marker


def closed_terms(values: np.ndarray, knots: list[float]) -> np.ndarray:
    """The columns 1, x, and max(x − knot, 0)³ for each knot."""
    beyond = np.maximum(values - np.array(knots)[:, None], 0)
    return np.vstack([np.ones(len(values)), values, beyond * beyond * beyond]).T


def level_text(value: Level) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value


def _distinct(series: pd.Series) -> tuple[np.ndarray, list[Level]]:
    """Codes into the distinct values, with -1 for a missing value."""
    if is_numeric_dtype(series):
        codes, values = pd.factorize(series.to_numpy(np.float64, na_value=np.nan))
    else:
        codes, values = pd.factorize(series.array)
    return codes, values.tolist()


def categorical_predictor(name: str, series: pd.Series) -> Predictor:
    codes, values = _distinct(series)
    counts = dict(zip(values, np.bincount(codes + 1)[1:], strict=True))
    levels = sorted(values)
    commonest = max(levels, key=counts.__getitem__, default=None)  # the lowest, of equals
    return Predictor(name, "categorical", commonest, levels=levels)


def one_hot(column: Predictor, series: pd.Series, out: np.ndarray) -> None:
    if isinstance(column.fill, float) and not is_numeric_dtype(series):
        series = series.astype(np.float64)
    codes, values = _distinct(series)
    if isinstance(column.fill, str):
        values = [level_text(value) for value in values]
    place: dict[Level | None, int] = {level: at for at, level in enumerate(column.coded_levels)}
    places = np.array([place.get(value, -1) for value in (*values, column.fill)])[codes]
    rows = np.flatnonzero(places >= 0)
    out[rows, places[rows]] = 1
