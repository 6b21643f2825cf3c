"""Whether two sets of values of one column are in different units, or shifted codes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from heart_assets.reading.cells import label
from heart_assets.reading.new_patients import MISSING_CODES

MIN_VALUES = 10
# The smallest common factor between units is 1.61, for haemoglobin in g/dL and mmol/L.
MIN_FACTOR = 1.5
SURE_FACTOR = 7
MIN_SHIFT = 2.5  # in standard deviations
# Two units in one column: each has this many values, and none lies within this factor between.
MIN_DISTINCT = 5
MIN_EMPTY_FACTOR = 2


@dataclass(frozen=True)
class Extent:
    """As much of a column's numbers as a final model keeps."""

    low: float
    high: float
    median: float
    sd: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Extent":
        return cls(values.min(), values.max(), float(np.median(values)), values.std())

    def __str__(self) -> str:
        low, high, median = (label(float(f"{x:.6g}")) for x in (self.low, self.high, self.median))
        return low if low == high else f"{low} to {high} (median {median})"

    def outside(self, values: np.ndarray) -> np.ndarray:
        return (values < self.low) | (values > self.high)

    @property
    def allowed(self) -> tuple[float, float]:
        """Two ranges beyond the range but, in a column that stays clear of 0, from half its low."""
        reach = 2 * (self.high - self.low)
        floor = self.low / 2 if 10 * self.low >= self.median > 0 else -np.inf
        return max(self.low - reach, floor), self.high + reach

    def far(self, values: np.ndarray) -> np.ndarray:
        lowest, highest = self.allowed
        return (values < lowest) | (values > highest)


def in_another_unit(values: np.ndarray, usual: Extent) -> bool:
    """Whether the median is a multiple of the usual one, and more than sicker patients explain."""
    if len(values) < MIN_VALUES:
        return False
    own, apart = Extent.of(values), usual.outside(values).mean() > 0.5
    if min(own.median, usual.median) <= 0:
        return bool(apart and abs(own.median - usual.median) > MIN_SHIFT * usual.sd)
    factor = np.log(own.median / usual.median)
    if abs(factor) < np.log(MIN_FACTOR) or not own.sd * usual.sd:
        return False
    # Another unit stretches the spread as it does the median. A narrower population need not.
    stretched = np.log(own.sd / usual.sd) / factor > 0.3
    shifted = abs(own.median - usual.median) > MIN_SHIFT * np.sqrt(own.sd * usual.sd)
    # A skewed marker's ranges overlap in any two units.
    skewed = min(own.low, usual.low) >= 0 and len(values) >= 2 * MIN_VALUES
    return bool(stretched and (apart or shifted or (skewed and abs(factor) > np.log(SURE_FACTOR))))


def two_units(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows of two groups of values that lie a multiple apart, the smaller group first."""
    rows = np.flatnonzero((values > 0) & ~np.isin(values, MISSING_CODES))
    distinct = np.unique(values[rows])
    if len(distinct) < 2 * MIN_DISTINCT:
        return None
    inner = distinct[MIN_DISTINCT - 1 : 1 - MIN_DISTINCT]
    widest = np.argmax(inner[1:] / inner[:-1])
    below = values[rows] <= inner[widest]
    low, high = rows[below], rows[~below]
    empty = inner[widest + 1] / inner[widest]
    if empty < MIN_FACTOR or min(len(low), len(high)) < 0.02 * len(rows):
        return None
    first, median, third = np.transpose(
        [np.percentile(values[g], [25, 50, 75]) for g in (low, high)]
    )
    apart = empty >= MIN_EMPTY_FACTOR and median[1] > SURE_FACTOR * median[0]
    # Celsius and Fahrenheit, or inches and centimetres, lie closer, but each hardly varies.
    narrow = (third < 1.15 * first).all() and median[1] > 2 * median[0]
    if not apart and not narrow:
        return None
    return (low, high) if len(low) < len(high) else (high, low)


def are_shifted(codes: Collection[Any], usual: Collection[Any]) -> bool:
    """Whether the codes are the usual ones counted from another start, as 1 and 2 for 0 and 1."""
    if not all(isinstance(code, float) for code in (*codes, *usual)):
        return False
    own = {code for code in codes if code in usual or code not in MISSING_CODES}
    return not own <= set(usual) and any({c + step for c in own} <= set(usual) for step in (-1, 1))
