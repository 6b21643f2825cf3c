"""What every recipe does: impute, scale and one-hot code, as estimated on training rows.

The matrix equals that of scikit-learn's ColumnTransformer bit for bit: numbers first, then
levels, and nothing for a column that the training rows leave empty.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from heart_assets.errors import FitError
from heart_assets.science.cohort import Sample
from heart_assets.science.recipes.predictors import (
    Predictor,
    categorical_predictor,
    closed_terms,
    one_hot,
)

if TYPE_CHECKING:
    from heart_assets.science.recipes.chained import ChainedImputer

MAX_CODED_CELLS = 10**9


@dataclass(frozen=True)
class Recipe(ABC):
    columns: list[Predictor]  # in the predictors' order
    imputer: "ChainedImputer | None" = None  # in place of each column's own fill
    scaler: ClassVar[tuple[str, str]]  # scikit-learn's class, and its attribute for `shift`
    takes_codes_as_numbers: ClassVar[bool] = False
    score_term: ClassVar[str] = "logit"  # how an existing score enters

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

    @property
    def roles(self) -> np.ndarray:
        roles = np.zeros(self.width, dtype=int)
        for column in self.columns:
            roles[self.spans[column.name]] = column.roles
        return roles

    @property
    def imputations(self) -> int:
        return 1 if self.imputer is None else len(self.imputer.deviates)

    def transform(self, frame: pd.DataFrame, imputation: int | None = None) -> np.ndarray:
        if self.imputer is not None:
            frame = self.imputer.for_prediction(frame, imputation)
        return self._coded(frame)

    def training_matrix(self, sample: Sample, seed: int, imputation: int) -> np.ndarray:
        if self.imputer is None:
            return self._coded(sample.predictors)
        return self._coded(self.imputer.for_training(sample, seed, imputation))

    def _coded(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.zeros((len(frame), self.width))
        for column in self.columns:
            if not column.width:
                continue
            try:
                self.block(column, frame[column.name], matrix[:, self.spans[column.name]])
            except KeyError:
                raise FitError(f"the model needs the column {column.name!r}") from None
            except ValueError as error:
                raise FitError(f"the column {column.name!r} must hold numbers: {error}") from None
        return matrix

    def block(
        self, column: Predictor, series: pd.Series, out: np.ndarray | None = None
    ) -> np.ndarray:
        """One predictor's columns of the matrix."""
        out = np.zeros((len(series), column.width)) if out is None else out
        if column.kind == "numeric":
            values = series.to_numpy(np.float64, copy=True, na_value=np.nan)
            values[np.isnan(values)] = column.fill
            out[:, 0] = self.scaled(column, values)
            if column.curves:
                terms = closed_terms(values, column.knots)
                out[:, 1 : 1 + len(column.curves)] = np.einsum("ij,kj->ik", terms, column.curves)
        else:
            one_hot(column, series, out)
        if column.marker:
            out[:, -1] = series.isna()
        return out

    @classmethod
    def usable(cls, sample: Sample) -> np.ndarray | None:
        """The rows that a model may be fitted on, where that is not all of them."""
        return None

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        columns, filled = {}, {}
        for name, series in sample.predictors.items():
            name = str(name)
            as_number = name not in sample.categorical or cls.takes_codes_as_numbers
            if not (as_number and is_numeric_dtype(series)):
                columns[name] = categorical_predictor(name, series)
                continue
            values = series.to_numpy(np.float64, na_value=np.nan)
            missing = np.isnan(values)
            columns[name] = Predictor(name, "numeric")
            if len(known := values[~missing]):
                median, low, high = float(np.median(known)), float(known.min()), float(known.max())
                columns[name] = Predictor(name, "numeric", median, low, high)
                filled[name] = np.where(missing, median, values) if missing.any() else values
        if filled:
            matrix = np.array(list(filled.values())).T  # by column, as a data frame's sums run
            scaler = resolve_name(f"sklearn.preprocessing:{cls.scaler[0]}")().fit(matrix)
            shifts = getattr(scaler, cls.scaler[1])
            for name, shift, scale in zip(filled, shifts, scaler.scale_, strict=True):
                columns[name] = replace(columns[name], shift=float(shift), scale=float(scale))

        recipe = cls(list(columns.values()))
        if not recipe.width:
            raise ValueError("no predictor has a value in the training rows")
        if len(sample) * recipe.width > MAX_CODED_CELLS:
            widest = max(recipe.columns, key=lambda column: column.width).name
            raise ValueError(
                f"{len(sample):,} rows by {recipe.width:,} coded columns are over the limit of "
                f"{MAX_CODED_CELLS:,} cells. Exclude columns or merge levels; "
                f"the widest is {widest!r}."
            )
        return recipe

    @abstractmethod
    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        """A number's values as they enter the matrix."""

    @abstractmethod
    def line(self, column: Predictor) -> tuple[float, float]:
        """What a number's zero becomes in the matrix, and what each of its units adds."""
