"""Multiple imputation by chained equations, kept as plain data.

scikit-learn's IterativeImputer completes the training rows, with the outcome among the columns.
The means and covariances of the completed rows then give any row's missing values their normal
distribution: given its outcome for a training row, and without it for a row to be predicted.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from heart_assets.science.cohort import Sample
from heart_assets.science.recipes.predictors import Predictor
from heart_assets.science.recipes.registry import Standard

IMPUTATIONS = 5
ROUNDS = 5
MOST_ROWS = 3_000  # that the chain is run on
MOST_COLUMNS = 200  # coded; the cost grows with their cube
_RIDGE = 1e-3  # the levels of a category sum to 1, so the covariance alone has no inverse
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class ChainedImputer:
    columns: list[Predictor]
    mean: list[float]  # of the coded columns, then of the outcome
    covariance: list[list[float]]
    # Deviates by imputation and coded column. All new rows share them, so that a risk depends on
    # its own row alone.
    deviates: list[list[float]]

    @classmethod
    def fit(cls, sample: Sample, seed: int) -> Self:
        import_module("sklearn.experimental.enable_iterative_imputer")
        from sklearn.impute import IterativeImputer

        coding, random = Standard.fit(sample), np.random.default_rng(seed)
        if coding.width > MOST_COLUMNS:
            raise ValueError(
                f"chained imputation takes up to {MOST_COLUMNS} coded columns, and there are "
                f"{coding.width:,}. Exclude columns, merge levels or choose another missing_data."
            )
        matrix = np.column_stack([_coded(coding, sample.predictors), sample.endpoint.signal])
        chain = IterativeImputer(
            sample_posterior=True,
            max_iter=ROUNDS,
            skip_complete=True,
            keep_empty_features=True,
            random_state=seed,
        )
        completed = chain.fit_transform(matrix[random.permutation(len(matrix))[:MOST_ROWS]])
        covariance = np.cov(completed.T) + _RIDGE * np.eye(completed.shape[1])
        spread = ndtri((np.arange(IMPUTATIONS) + 0.5) / IMPUTATIONS)
        deviates = random.permuted(np.tile(spread / spread.std(), (coding.width, 1)), axis=1).T
        return cls(
            coding.columns, completed.mean(axis=0).tolist(), covariance.tolist(), deviates.tolist()
        )

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), columns=[Predictor(**each) for each in stored["columns"]])

    @cached_property
    def _coding(self) -> Standard:
        return Standard(self.columns)

    def for_training(self, sample: Sample, seed: int, imputation: int) -> pd.DataFrame:
        matrix = np.column_stack([_coded(self._coding, sample.predictors), sample.endpoint.signal])
        noise = np.random.default_rng([seed, imputation]).normal(size=matrix.shape)
        return self._filled(sample.predictors, matrix, noise)

    def for_prediction(self, frame: pd.DataFrame, imputation: int | None) -> pd.DataFrame:
        """With no `imputation`, each missing value takes its expected value."""
        matrix = _coded(self._coding, frame)
        noise = np.array(0.0 if imputation is None else self.deviates[imputation])
        return self._filled(frame, matrix, np.broadcast_to(noise, matrix.shape))

    def _filled(self, frame: pd.DataFrame, matrix: np.ndarray, noise: np.ndarray) -> pd.DataFrame:
        missing, width = np.isnan(matrix), matrix.shape[1]
        mean = np.array(self.mean)[:width]
        precision = np.linalg.inv(np.array(self.covariance)[:width, :width])
        pull, counts = np.nan_to_num(matrix - mean) @ precision, missing.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, 1 + len(alike) * count**2 // _BATCH_CELLS):
                places = np.nonzero(missing[rows])[1].reshape(-1, count)
                cells = rows[:, None], places
                spread = np.linalg.inv(precision[places[:, :, None], places[:, None, :]])
                draw = np.linalg.cholesky(spread) @ noise[cells][..., None]
                matrix[cells] = mean[places] + (draw - spread @ pull[cells][..., None])[..., 0]
        filled = frame.copy(deep=False)
        for column in self.columns:
            span = self._coding.spans[column.name]
            if (absent := missing[:, span].any(axis=1)).any():
                values = _decoded(column, matrix[:, span])
                known = frame[column.name].to_numpy(dtype=values.dtype, na_value=np.nan)
                filled[column.name] = np.where(absent, values, known)
        return filled


def _coded(coding: Standard, frame: pd.DataFrame) -> np.ndarray:
    matrix = coding.transform(frame)
    for name, span in coding.spans.items():
        if span.stop > span.start:
            matrix[frame[name].isna().to_numpy(), span] = np.nan
    return matrix


def _decoded(column: Predictor, block: np.ndarray) -> np.ndarray:
    """A number within the training range, or the nearest level."""
    if column.kind == "numeric":
        return np.clip(block[:, 0] * column.scale + column.shift, column.low, column.high)
    place = (block[:, 0] > 0.5).astype(int) if len(column.levels) == 2 else block.argmax(axis=1)
    return np.array(column.levels, dtype=object if isinstance(column.fill, str) else float)[place]
