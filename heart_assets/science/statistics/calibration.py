"""Logistic recalibration and lowess, for many resamples at once.

statsmodels fits one sample at a time and its lowess takes no counts. Tests hold both to it.
"""

import numpy as np
from scipy.special import expit, logit

from heart_assets.science.statistics.tally import Tally, ratio

RISK_LIMIT = 1e-8  # a risk of exactly 0 or 1 has no logit
SPAN = 2 / 3
_MAX_ANCHORS = 128
_MAX_UNBINNED = 1500
_MAX_STEPS = 100
_TOLERANCE = 1e-7


def _logits(tally: Tally) -> np.ndarray:
    return logit(np.clip(tally.risk, RISK_LIMIT, 1 - RISK_LIMIT))


def calibration_intercept(tally: Tally) -> np.ndarray:
    """The intercept of a logistic fit with the logit of the risk as an offset."""
    if tally.timed:
        return _pseudo_value_fit(tally.observed, with_slope=False)[0]
    offset = _logits(tally)[:, None]
    intercept = np.where(tally.all_events * tally.all_others > 0, 0.0, np.nan)
    low, high = np.full_like(intercept, -50), np.full_like(intercept, 50)
    for _ in range(_MAX_STEPS):
        fitted = expit(offset + intercept)
        expected = tally.counts * fitted
        shortfall = tally.all_events - expected.sum(axis=0)
        step = shortfall / np.maximum((expected * (1 - fitted)).sum(axis=0), 1e-100)
        if not (np.abs(step) > _TOLERANCE).any():
            break
        # Newton's step overshoots when risks are extreme, so it is kept inside a bracket.
        low, high = np.where(step > 0, intercept, low), np.where(step < 0, intercept, high)
        proposed = intercept + step
        intercept = np.where((proposed < low) | (proposed > high), (low + high) / 2, proposed)
    return intercept + step


def calibration_slope(tally: Tally) -> np.ndarray:
    """The unpenalised slope on the logit of the risk. It has no finite value under separation."""
    if tally.timed:
        return _pseudo_value_fit(tally.observed, with_slope=True)[1]
    x = _logits(tally)
    slopes = np.full(tally.events.shape[1], np.nan)
    active = np.flatnonzero(_outcomes_overlap(x, tally))
    x = x - np.average(x, weights=tally.rows)
    powers = np.stack([np.ones_like(x), x, x * x])
    counts, observed = tally.counts[:, active], powers[:2] @ tally.events[:, active]
    fit = np.stack([logit(observed[0] / counts.sum(axis=0)), np.zeros(len(active))])
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        fitted = expit(powers[:2].T @ fit)
        expected = counts * fitted
        g0, g1 = observed - powers[:2] @ expected
        h0, h1, h2 = powers @ (expected * (1 - fitted))
        step = ratio(np.stack([h2 * g0 - h1 * g1, h0 * g1 - h1 * g0]), h0 * h2 - h1 * h1)
        # Damped where it would move the typical row's log odds a long way.
        reach = np.sqrt(np.abs(ratio(g0 * step[0] + g1 * step[1], h0)))
        fit = fit + step / np.maximum(1, reach / 2)
        moving = np.abs(step[1]) > _TOLERANCE * (1 + np.abs(fit[1]))
        if not moving.all():
            slopes[active[~moving]] = fit[1, ~moving]
            active, fit = active[moving], fit[:, moving]
            counts, observed = counts[:, moving], observed[:, moving]
    return slopes


def _pseudo_value_fit(tally: Tally, with_slope: bool) -> np.ndarray:
    """The intercept and slope of least squares with the cloglog link, on the cloglog of the risk.
    Gauss–Newton starts from perfect calibration. NaN where it finds no optimum."""
    x = np.log(-np.log1p(-np.clip(tally.risk, RISK_LIMIT, 1 - RISK_LIMIT)))
    powers = np.stack([np.ones_like(x), x, x * x])
    found = np.full((2, tally.events.shape[1]), np.nan)
    usable = (np.minimum(tally.all_events, tally.all_others) > 1e-6) & (len(x) > with_slope)
    active = np.flatnonzero(usable)
    fit = np.stack([np.zeros(len(active)), np.ones(len(active))])
    events, counts = tally.events[:, active], tally.counts[:, active]
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        hazard = np.exp(np.minimum(powers[:2].T @ fit, 5))
        free = np.exp(-hazard)
        rise = hazard * free
        g0, g1 = powers[:2] @ (rise * (events - counts * (1 - free)))
        h0, h1, h2 = powers @ (counts * rise * rise)
        if with_slope:
            step = ratio(np.stack([h2 * g0 - h1 * g1, h0 * g1 - h1 * g0]), h0 * h2 - h1 * h1)
        else:
            step = np.stack([ratio(g0, h0), np.zeros_like(g0)])
        reach = np.abs(step).max(axis=0)
        fit = fit + step / np.maximum(1, reach)
        if not (moving := reach > _TOLERANCE).all():
            found[:, active[~moving]] = fit[:, ~moving]
            active, fit = active[moving], fit[:, moving]
            events, counts = events[:, moving], counts[:, moving]
    return found


def _outcomes_overlap(x: np.ndarray, tally: Tally) -> np.ndarray:
    (first_event, last_event), (first_other, last_other) = (
        (x[present.argmax(axis=0)], x[::-1][present[::-1].argmax(axis=0)])
        for present in (tally.events > 0, tally.others > 0)
    )
    has_both = tally.all_events * tally.all_others > 0
    return has_both & (first_event < last_other) & (first_other < last_event)


def smooth_outcomes(tally: Tally, at: np.ndarray) -> np.ndarray:
    """Lowess of outcome on risk with no robustness iterations, as (points, versions).

    Every version uses the windows of the sample itself.
    """
    return _lowess(tally.observed.binned(), at)


def _lowess(tally: Tally, at: np.ndarray) -> np.ndarray:
    offset = tally.risk - at[:, None]
    distance = np.abs(offset)
    nearest = np.argsort(distance, axis=1, kind="stable")
    in_span = max(int(SPAN * tally.rows.sum() + 1e-10), 1)
    last = (tally.rows[nearest].cumsum(axis=1) >= in_span).argmax(axis=1)
    points = np.arange(len(at))
    radius = distance[points, nearest[points, last]][:, None]
    scaled = np.minimum(distance / np.maximum(radius, 1e-300), 1)
    weight = 1 - scaled * scaled * scaled
    weight = weight * weight * weight
    # With heavily tied risks, a window may hold only the rows at its very edge.
    weight = np.where(weight.any(axis=1, keepdims=True), weight, distance <= radius)
    total = weight @ tally.counts
    mean_x = ratio((weight * offset) @ tally.counts, total)
    mean_square = ratio((weight * offset * offset) @ tally.counts, total)
    mean_y = ratio(weight @ tally.events, total)
    covariance = ratio((weight * offset) @ tally.events, total) - mean_x * mean_y
    spread = mean_square - mean_x * mean_x
    return mean_y - mean_x * covariance / np.where(spread > 1e-9 * mean_square, spread, np.inf)


def integrated_calibration_index(tally: Tally) -> np.ndarray:
    """As in R's lowess, the curve is interpolated between anchors when risks are many."""
    # Pseudo-values are noisier than outcomes, so their own curve is exact where that is cheap.
    exact = tally.timed and tally.events.shape[1] == 1 and len(tally.risk) <= _MAX_UNBINNED
    tally = tally.observed if exact else tally.observed.binned()
    risk = tally.risk
    if exact or len(risk) <= _MAX_ANCHORS:
        smooth = _lowess(tally, risk)
    else:
        steps = np.linspace(0, 1, _MAX_ANCHORS // 2)
        anchors = np.union1d(np.quantile(risk, steps), np.interp(steps, [0, 1], risk[[0, -1]]))
        fitted = _lowess(tally, anchors)
        left = np.minimum(np.searchsorted(anchors, risk, side="right") - 1, len(anchors) - 2)
        share = ((risk - anchors[left]) / np.diff(anchors)[left])[:, None]
        smooth = fitted[left] * (1 - share) + fitted[left + 1] * share
    return ratio(np.nansum(tally.counts * np.abs(smooth - risk[:, None]), axis=0), tally.size)
