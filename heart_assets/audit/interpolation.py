"""Rows that lie on the line between two rows of their class, as SMOTE and its kin make them.

Real rows do so too where patients are many, or measurements few, coarse or related. So a sample of
the class is set against two controls: the same rows moved a little in the directions in which their
neighbours differ, and the nearest rows of the other class.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from heart_assets.audit.alignment import measurements

MIN_COLUMNS = 3
MAX_COLUMNS = 40
LINE_COLUMNS = 12
MAX_ROWS = 8_000
TESTED_ROWS = 300
NEIGHBOURS = 16
EXCESS = 3
MIN_HITS = 5
_EVIDENCE_STEPS = (0, 2, 4, 6, 9, 12, 20)  # in nats


def interpolated_rows(predictors: pd.DataFrame, own: np.ndarray) -> tuple[np.ndarray, int]:
    """The interpolated rows among a sample of those marked `own`, and that sample's size.

    No row is given unless there are far more than chance explains.
    """
    found = np.arange(0), 0
    names = [name for name in measurements(predictors) if predictors[name][own].isna().mean() < 0.2]
    values = predictors[names[:MAX_COLUMNS]].to_numpy(dtype=float)
    complete = ~np.isnan(values).any(axis=1)
    rows, others = np.flatnonzero(complete & own), np.flatnonzero(complete & ~own)
    if len(names) < MIN_COLUMNS or len(rows) <= NEIGHBOURS:
        return found
    sample = values[rows[:: len(rows) // MAX_ROWS + 1]]
    steps = np.array([_rounding_step(column) for column in sample.T])
    # The neighbours may have been chosen in standard scores, or in the columns' own units.
    for scale in (np.maximum(sample.std(axis=0), steps), np.ones(len(steps))):
        tested = _test_class(values, rows, others, scale, steps)
        found = max(found, tested, key=lambda result: len(result[0]))
    return found


def _test_class(
    values: np.ndarray, rows: np.ndarray, others: np.ndarray, scale: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, int]:
    random = np.random.default_rng(0)
    centre = values[random.choice(rows)]
    rows = _around(values, rows, centre, scale)
    places = np.sort(random.permutation(min(len(rows), MAX_ROWS // 2))[:TESTED_ROWS])
    members = values[rows]
    points = members[places]

    def nearest(
        of: np.ndarray, among: np.ndarray, count: int, without: np.ndarray | None = None
    ) -> np.ndarray:
        """The nearest of `among` to each row, but for the one that `without` gives for it."""
        of, among = (of - centre) / scale, (among - centre) / scale
        distance = np.square(among).sum(axis=1) - 2 * of @ among.T
        if without is not None:
            distance[np.arange(len(of)), without] = np.inf
        return np.argpartition(distance, count - 1, axis=1)[:, :count]

    def evidence(candidates: np.ndarray, without: np.ndarray | None) -> np.ndarray:
        near = nearest(candidates, members, NEIGHBOURS, without)
        fine = slice(LINE_COLUMNS)
        return _line_evidence(candidates[:, fine], members[near, fine], steps[fine])

    observed = evidence(points, places)
    if (observed > 0).sum() < MIN_HITS:
        return np.arange(0), len(places)
    wider = min(4 * NEIGHBOURS, len(members) - 1)
    around = members[nearest(points, members, wider, places)]
    weights = random.normal(size=(len(points), wider, 1)) / np.sqrt(wider)
    move = (weights * (around - around.mean(axis=1, keepdims=True))).sum(axis=1) / 2
    moved = points + (move / steps).round() * steps
    controls = [evidence(moved, places)]
    if len(others):
        strangers = values[_around(values, others, centre, scale)]
        controls.append(evidence(strangers[nearest(points, strangers, 1)[:, 0]], None))
    for least in _EVIDENCE_STEPS:
        hits = int((observed > least).sum())
        chance = max(int((control > least).sum()) for control in controls)
        surprising = hits >= max(1, EXCESS * chance) and bdtrc(hits - 1, hits + chance, 0.5) < 1e-4
        # A few fits this exact are proof enough, where no control comes near one.
        exact = least == _EVIDENCE_STEPS[-1] and max(map(np.max, controls)) < least / 2
        if surprising or (exact and hits >= MIN_HITS):
            return rows[places[observed > least]], len(places)
    return np.arange(0), len(places)


def _around(
    values: np.ndarray, rows: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Of many rows, those nearest to the centre first: a random sample would part neighbours."""
    if len(rows) <= MAX_ROWS // 2:
        return rows
    distance = np.square((values[rows] - centre) / scale).sum(axis=1)
    kept = np.argpartition(distance, min(MAX_ROWS, len(rows) - 1))[:MAX_ROWS]
    return rows[kept[np.argsort(distance[kept])]]


def _line_evidence(points: np.ndarray, neighbours: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each point, the log of how narrowly it fits between its best pair of neighbours, or 0."""
    first, second = np.triu_indices(NEIGHBOURS, 1)
    offsets = (neighbours - points[:, None]) / steps
    # Only a pair that has the point between them in every column can fit.
    below, above = (np.packbits(side, axis=2) for side in (offsets < -0.9, offsets > 0.9))
    same_side = (below[:, first] & below[:, second]) | (above[:, first] & above[:, second])
    point, pair = np.nonzero(~same_side.any(axis=2))
    start = offsets[point, first[pair]]
    span = offsets[point, second[pair]] - start
    inside = (start * (start + span) < -0.1).sum(axis=1) >= MIN_COLUMNS
    point, start, span = point[inside], start[inside], span[inside]
    span[span == 0] = 1e-9
    best = np.zeros(len(points))
    # Rounding moves a value by half a step, and cutting off its decimals by up to a whole one.
    for slack in (0.51, 0.99):
        ends = np.sort([(-start - slack) / span, (-start + slack) / span], axis=0)
        fits = ends[0].max(axis=1) <= ends[1].min(axis=1)
        widths = np.log(np.maximum(np.abs(span[fits]) / (2 * slack), 1))
        # One column only says where on the line the point is.
        np.maximum.at(best, point[fits], widths.sum(axis=1) - widths.max(axis=1))
    return best


def _rounding_step(column: np.ndarray) -> float:
    distinct = np.unique(column)
    # A float32, or a number printed with six digits, is no finer than this.
    finest = max(1e-5 * np.abs(distinct).max(), 1e-12)
    for digits in range(7):
        scaled = distinct * 10**digits
        if np.mean(np.abs(scaled - scaled.round()) < 1e-3) >= 0.97:
            finest = max(finest, 10.0**-digits)
            break
    return max(finest, np.diff(distinct).min()) if len(distinct) >= 8 else finest
