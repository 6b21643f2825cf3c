"""Restricted cubic splines: cubic between their knots, and straight beyond the outer two."""

from dataclasses import replace

import numpy as np

from heart_assets.science.recipes.predictors import Predictor, closed_terms

# Harrell's quantiles, by the number of knots.
QUANTILES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
FEWEST_VALUES = 7  # a number with fewer distinct values stays a straight line


def knot_count(events: float, numbers: int) -> int:
    """Five knots from 40 events for each numeric predictor, four from 20, and otherwise three."""
    return 3 + int(events >= 20 * numbers) + int(events >= 40 * numbers)


def with_spline(column: Predictor, values: np.ndarray, count: int) -> Predictor:
    """The predictor with its curves, which on these values are uncorrelated with the straight line
    and with each other, and have variance 1. One penalty then treats every shape alike."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < FEWEST_VALUES:
        return column
    knots = np.unique([float(f"{at:.6g}") for at in np.quantile(known, QUANTILES[count])])
    if len(knots) < 3:
        return column
    # Each inner cubic is offset by the last two, so that squares and cubes cancel in the tail.
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    cubics = np.vstack([np.eye(len(share)), -share, share - 1]) / np.ptp(knots) ** 3
    restricted = np.zeros((len(knots) + 2, len(knots)))
    restricted[0, :2] = 1, -column.shift / column.scale
    restricted[1, 1], restricted[2:, 2:] = 1 / column.scale, cubics
    triangle = np.linalg.qr(closed_terms(known, knots.tolist()) @ restricted, mode="r")
    if np.linalg.cond(triangle) > 1e8:  # too few values lie between the knots
        return column
    curves = (restricted @ np.linalg.inv(triangle))[:, 2:] * np.sqrt(len(known))
    return replace(column, knots=knots.tolist(), curves=curves.T.tolist())
