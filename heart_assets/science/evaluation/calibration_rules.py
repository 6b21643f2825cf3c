"""When risks count as well calibrated: by their average, their slope and their smooth curve."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

GOOD_RATIO = (0.9, 1.1)
GOOD_SLOPE = (0.8, 1.25)
# Three checks share one 5% of false alarms, so 95% intervals decide at Bonferroni's 98.3%.
JOINT_WIDENING = 1.22
# The curve is off where the observed odds differ from the predicted by this factor. Its band has
# many points, so it is widened, and must clear a second factor and not only the diagonal.
CURVE_FACTOR, BAND_FACTOR, WIDENING = 1.5, 1.15, 1.4
# Nor does a difference count that is under two points, or a fifth of a rarer event rate.
LEAST_DIFFERENCE, LEAST_SHARE = 0.02, 0.2
# Towards its ends the curve is extrapolated. It is read where this many events lie further out.
LEAST_EVENTS = 10

Grade = Literal["good", "looks good", "unsure", "wrong"]


@dataclass(frozen=True)
class Calibration:
    grade: Grade
    average: int  # observed/expected is clearly under 1 (−1), over it (1), or neither (0)
    spread: int  # the same for the slope
    point: Any  # the row of the curve that is most clearly off, or None


def judge_calibration(
    ratio: pd.Series, slope: pd.Series, curve: pd.DataFrame, rate: float, strict: bool = False
) -> Calibration:
    """`ratio` and `slope` have a `value` and its interval. `strict` is for one of many sites,
    periods or subgroups, where some interval would exclude 1 by chance."""
    checks = ((ratio, GOOD_RATIO), (slope, GOOD_SLOPE))
    average, spread = (_side(row, *bounds, strict) for row, bounds in checks)
    strays, point = _curve_faults(curve, rate)
    grade: Grade = "unsure"
    if average or spread or point is not None:
        grade = "wrong"
    elif not strays and all(low <= row["value"] <= high for row, (low, high) in checks):
        sure = all(low <= row["ci_low"] and row["ci_high"] <= high for row, (low, high) in checks)
        grade = "good" if sure else "looks good"
    return Calibration(grade, average, spread, point)


def _side(row: pd.Series, low: float, high: float, strict: bool) -> int:
    value, widening = row["value"], 1 if strict else JOINT_WIDENING
    bottom, top = (value + widening * (row[end] - value) for end in ("ci_low", "ci_high"))
    if value < low and top < (low if strict else 1):
        return -1
    return int(value > high and bottom > (high if strict else 1))


def _curve_faults(curve: pd.DataFrame, rate: float) -> tuple[bool, Any]:
    """Whether the curve is off anywhere, and the point where its band shows that best."""
    risk, observed, low, high = (
        curve[name].to_numpy(dtype=float) for name in ("risk", "observed", "ci_low", "ci_high")
    )
    least = min(LEAST_DIFFERENCE, LEAST_SHARE * min(rate, 1 - rate))

    def limits(factor: float, difference: float) -> tuple[np.ndarray, np.ndarray]:
        under, over = (risk * by / (1 - risk + risk * by) for by in (1 / factor, factor))
        return np.minimum(under, risk - difference), np.maximum(over, risk + difference)

    (under, over), (floor, ceiling) = limits(CURVE_FACTOR, least), limits(BAND_FACTOR, least)
    rarer = np.maximum(np.minimum(risk, 1 - risk), np.minimum(observed, 1 - observed))
    readable = curve["support"].to_numpy(dtype=float) * rarer >= LEAST_EVENTS
    off = readable & ((observed < under) | (observed > over))
    low, high = (observed + WIDENING * (end - observed) for end in (low, high))
    clear = off & ((high < floor) | (low > ceiling))
    if not clear.any():
        return bool(off.any()), None
    evidence = np.abs(observed - risk) / np.maximum(high - low, least)
    return True, curve.iloc[int(np.where(clear, evidence, -1).argmax())]
