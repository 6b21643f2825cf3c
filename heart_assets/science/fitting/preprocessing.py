"""Imputation, scaling and one-hot coding, estimated on training rows and kept as plain data.

The matrix equals that of scikit-learn's ColumnTransformer bit for bit: numbers first, then
levels, and nothing for a column that the training rows leave empty.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from heart_assets.errors import FitError
from heart_assets.science.cohort import Sample

MAX_CELLS = 10**9
Level = float | str


@dataclass(frozen=True)
class Column:
    """A predictor as the training rows showed it."""

    name: str
    kind: Literal["numeric", "categorical"]
    fill: Level | None = None  # stands in for a gap; None if no training row had a value
    low: float | None = None
    high: float | None = None
    levels: list[Level] = field(default_factory=list)
    # A number becomes (value - shift) / scale, or under min-max, value * scale + shift.
    shift: float = 0.0
    scale: float = 1.0

    @property
    def coded_levels(self) -> list[Level]:
        return self.levels[1:] if len(self.levels) == 2 else self.levels

    @property
    def width(self) -> int:
        return int(self.fill is not None) if self.kind == "numeric" else len(self.coded_levels)


@dataclass(frozen=True)
class Preprocessor:
    columns: list[Column]  # in the predictors' order
    scaling: str

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each predictor lies in the matrix."""
        spans, start = {}, 0
        for column in sorted(self.columns, key=lambda column: column.kind != "numeric"):
            spans[column.name] = slice(start, start + column.width)
            start += column.width
        return spans

    @property
    def width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=0)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.zeros((len(frame), self.width))
        for column in self.columns:
            if not column.width:
                continue
            block = matrix[:, self.spans[column.name]]
            try:
                if column.kind == "numeric":
                    block[:, 0] = self._scaled(column, frame[column.name])
                else:
                    _code(column, frame[column.name], block)
            except KeyError:
                raise FitError(f"the model needs the column {column.name!r}") from None
            except ValueError as error:
                raise FitError(f"the column {column.name!r} must hold numbers: {error}") from None
        return matrix

    def line(self, column: Column) -> tuple[float, float]:
        """What a number's zero becomes in the matrix, and what each of its units adds."""
        if self.scaling == "min_max":
            return column.shift, column.scale
        return -column.shift / column.scale, 1 / column.scale

    def _scaled(self, column: Column, series: pd.Series) -> np.ndarray:
        values = series.to_numpy(np.float64, copy=True, na_value=np.nan)
        values[np.isnan(values)] = column.fill
        if self.scaling == "min_max":
            return values * column.scale + column.shift
        return (values - column.shift) / column.scale


def fit_preprocessor(sample: Sample, scaling: str) -> Preprocessor:
    columns, filled = {}, {}
    for name, series in sample.predictors.items():
        name = str(name)
        as_number = name not in sample.categorical or scaling == "min_max"
        if not (as_number and is_numeric_dtype(series)):
            columns[name] = _categorical(name, series)
            continue
        values = series.to_numpy(np.float64, na_value=np.nan)
        gaps = np.isnan(values)
        columns[name] = Column(name, "numeric")
        if len(known := values[~gaps]):
            median, low, high = float(np.median(known)), float(known.min()), float(known.max())
            columns[name] = Column(name, "numeric", median, low, high)
            filled[name] = np.where(gaps, median, values) if gaps.any() else values
    for name, (shift, scale) in _scales(filled, scaling).items():
        columns[name] = replace(columns[name], shift=shift, scale=scale)

    preprocessor = Preprocessor(list(columns.values()), scaling)
    if not preprocessor.width:
        raise ValueError("no predictor has a value in the training rows")
    if len(sample) * preprocessor.width > MAX_CELLS:
        widest = max(preprocessor.columns, key=lambda column: column.width)
        raise ValueError(
            f"{len(sample):,} rows by {preprocessor.width:,} coded columns are over the limit of "
            f"{MAX_CELLS:,} cells. Exclude columns or merge levels; the widest is {widest.name!r}."
        )
    return preprocessor


def _scales(filled: dict[str, np.ndarray], scaling: str) -> dict[str, tuple[float, float]]:
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    if not filled:
        return {}
    matrix = np.array(list(filled.values())).T  # by column, as a data frame's sums run
    scaler = (MinMaxScaler if scaling == "min_max" else StandardScaler)().fit(matrix)
    shifts = scaler.min_ if scaling == "min_max" else scaler.mean_
    return dict(zip(filled, zip(shifts.tolist(), scaler.scale_.tolist(), strict=True), strict=True))


def level_text(value: Level) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value


def _distinct(series: pd.Series) -> tuple[np.ndarray, list[Level]]:
    """Codes into the distinct values, with -1 for a gap."""
    if is_numeric_dtype(series):
        codes, values = pd.factorize(series.to_numpy(np.float64, na_value=np.nan))
    else:
        codes, values = pd.factorize(series.array)
    return codes, values.tolist()


def _categorical(name: str, series: pd.Series) -> Column:
    codes, values = _distinct(series)
    counts = dict(zip(values, np.bincount(codes + 1)[1:], strict=True))
    levels = sorted(values)
    commonest = max(levels, key=counts.__getitem__, default=None)  # the lowest, of equals
    return Column(name, "categorical", commonest, levels=levels)


def _code(column: Column, series: pd.Series, out: np.ndarray) -> None:
    if isinstance(column.fill, float) and not is_numeric_dtype(series):
        series = series.astype(np.float64)
    codes, values = _distinct(series)
    if isinstance(column.fill, str):
        values = [level_text(value) for value in values]
    place: dict[Level | None, int] = {level: at for at, level in enumerate(column.coded_levels)}
    places = np.array([place.get(value, -1) for value in (*values, column.fill)])[codes]
    rows = np.flatnonzero(places >= 0)
    out[rows, places[rows]] = 1
