"""The bootstrap of patients. Every model is scored on the same resamples."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from heart_assets.science.statistics.follow_up import Reweighting
from heart_assets.science.statistics.tally import Scored, Tally

MAX_UNITS = 2000
_DRAWS_AT_ONCE = 100  # keeps a resampled tally inside the processor's cache


def resample(
    scored: Scored,
    statistic: Callable[[Tally], np.ndarray],
    draws: int,
    seed: int,
    *,
    stratified: bool = False,
    out_of_bag: bool = False,
    population: int | None = None,
) -> np.ndarray:
    """`statistic` in each resample, as (models, the statistic's values, draws).

    `out_of_bag` scores the patients that each of the same resamples leaves out. Two samples whose
    patient codes come from one `population` get the same resamples.
    """
    random = np.random.default_rng(seed)
    strata = np.zeros(population or scored.patients, dtype=bool)
    if stratified:
        strata[scored.patient[scored.outcome == 1]] = True
    unit, sizes = _deal(strata, random)
    chunks = [
        _draw(sizes, min(_DRAWS_AT_ONCE, draws - done), random)
        for done in range(0, draws, _DRAWS_AT_ONCE)
    ]
    results = []
    for risk, exact in zip(scored.risks, scored.tallies, strict=True):
        tally, has = exact.binned(), ~np.isnan(risk)
        place = np.searchsorted(exact.risk[exact.bin_starts], risk[has], side="right") - 1
        cell = place + len(tally.risk) * (scored.outcome[has] == 1)
        recount = _recounting(tally, cell, unit[scored.patient[has]], sum(sizes))
        values = [
            statistic(recount((times_drawn == 0 if out_of_bag else times_drawn).astype(float)))
            for times_drawn in chunks
        ]
        binning_error = 0 if tally is exact else np.nan_to_num(statistic(tally) - statistic(exact))
        results.append(np.concatenate(values, axis=-1) - binning_error)
    return np.stack(results)


def _recounting(
    tally: Tally, cell: np.ndarray, unit: np.ndarray, units: int
) -> Callable[[np.ndarray], Tally]:
    """From how often each unit is drawn to the tally of those resamples."""
    from scipy.sparse import csr_array

    bins = len(tally.risk)

    def with_counts(counts: np.ndarray, **more: Any) -> Tally:
        return replace(tally, events=counts[bins:], others=counts[:bins], **more)

    if tally.timed is None:
        rows_of_unit = csr_array((np.ones(len(cell)), (cell, unit)), shape=(2 * bins, units))
        return lambda drawn: with_counts(rows_of_unit @ drawn)

    timed, follow_up = replace(tally.timed, unit=unit, units=units), tally.timed.follow_up
    reweighting, weight, beyond = (
        Reweighting(follow_up, unit, units),
        follow_up.weight,
        follow_up.beyond,
    )
    ended = np.flatnonzero(~beyond & (weight > 0))
    # The rows followed beyond the horizon share one weight, so they are summed by unit first.
    of_beyond = csr_array((weight[beyond], (cell[beyond], unit[beyond])), shape=(2 * bins, units))
    of_ended = csr_array(
        (weight[ended], (cell[ended], np.arange(len(ended)))), shape=(2 * bins, len(ended))
    ).tocsc()

    def recount(drawn: np.ndarray) -> Tally:
        factors = reweighting.factors(drawn)
        each = drawn[unit[ended]]
        each *= factors[reweighting.slot[ended]]
        counts = (of_beyond @ drawn) * factors[-1] + of_ended @ each
        return with_counts(counts, timed=timed, drawn=drawn)

    return recount


def _deal(strata: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, list[int]]:
    """Each patient's unit, and the units in each stratum.

    Beyond MAX_UNITS, patients are dealt at random into equal blocks. The blocks are as independent
    as the patients, so resampling them estimates the same variance at a bounded cost.
    """
    unit = np.empty(len(strata), dtype=np.int64)
    sizes: list[int] = []
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        size = min(len(members), MAX_UNITS)
        unit[members] = sum(sizes) + random.permutation(len(members)) % size
        sizes.append(size)
    return unit, sizes


def _draw(sizes: list[int], draws: int, random: np.random.Generator) -> np.ndarray:
    """How often each unit is drawn, as (units, draws)."""
    parts = []
    for size in sizes:
        cells = random.integers(size, size=(size, draws)) * draws + np.arange(draws)
        parts.append(np.bincount(cells.ravel(), minlength=size * draws).reshape(size, draws))
    return np.concatenate(parts).astype(np.uint8)


def percentile_interval(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The central 95% along the last axis; NaN where over a fifth of the draws are undefined."""
    usable = np.isnan(values).mean(axis=-1) <= 0.2
    low, high = np.nanquantile(np.where(usable[..., None], values, 0), [0.025, 0.975], axis=-1)
    return np.where(usable, low, np.nan), np.where(usable, high, np.nan)
