"""Concordance of risks with the order of events up to the horizon, in n log n.

Each index is given as one value a row. Their mean is the index, and their spread its uncertainty.
"""

import numpy as np

from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT, FollowUp


def harrell(follow_up: FollowUp, risk: np.ndarray) -> np.ndarray:
    return _by_row(_against_later(follow_up, risk, follow_up.event.astype(float)))


def uno(follow_up: FollowUp, risk: np.ndarray) -> np.ndarray:
    return _by_row(_against_later(follow_up, risk, follow_up.event * follow_up.weight**2))


def wolbers(follow_up: FollowUp, risk: np.ndarray) -> np.ndarray:
    """Each event is also set against the competing events up to its time. The weights at tied
    times are those of R's pec."""
    cases, rivals = (follow_up.weight * (follow_up.ending == end) for end in (EVENT, COMPETING))
    earlier = _pairs(-2 * follow_up.slot - (cases > 0), risk, cases, rivals)
    outlasting = np.append(follow_up.uncensored[1:], 1)[follow_up.slot]
    return _by_row(_against_later(follow_up, risk, cases / outlasting) + earlier)


def _against_later(follow_up: FollowUp, risk: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """A row censored at an event's time outlived it."""
    order = 2 * follow_up.slot + (follow_up.ending == CENSORED)
    return _pairs(order, risk, cases, np.ones(len(risk)))


def _by_row(pairs: np.ndarray) -> np.ndarray:
    concordant, compared = pairs
    if not compared.any():
        return np.full(len(compared), np.nan)
    index = concordant.sum() / compared.sum()
    return index + 2 * (concordant - index * compared) / compared.mean()


def _pairs(
    order: np.ndarray, risk: np.ndarray, cases: np.ndarray, controls: np.ndarray
) -> np.ndarray:
    """The weight of each row's concordant pairs, and of all its pairs. A pair is a case, and a
    control that comes later in the order."""
    rank = np.unique(risk, return_inverse=True)[1]
    as_case = _later_and_lower(order, rank, controls, cases)
    return as_case + _later_and_lower(-order, rank.max() - rank, cases, controls)


def _later_and_lower(
    order: np.ndarray, rank: np.ndarray, weight: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """`own` times the weight of the later rows of a lower rank (a tie counts a half), and times
    that of all the later rows. A wavelet matrix answers every row at once, one bit at a time."""
    asking, counted = np.flatnonzero(own), np.flatnonzero(weight)
    counted = counted[np.argsort(-order[counted])]
    high = np.searchsorted(-order[counted], -order[asking])
    wanted, ranks, weight = rank[asking], rank[counted], weight[counted]
    low, lower, later = np.zeros_like(high), np.zeros(len(high)), _running(weight)[high]
    for bit in reversed(range(int(rank.max()).bit_length())):
        clear, is_set = (ranks >> bit) & 1 == 0, (wanted >> bit) & 1 == 1
        count, mass = _running(clear), _running(weight * clear)
        lower += is_set * (mass[high] - mass[low])
        low, high = (np.where(is_set, count[-1] + at - count[at], count[at]) for at in (low, high))
        moved = np.argsort(~clear, kind="stable")
        ranks, weight = ranks[moved], weight[moved]
    tied, found = _running(weight), np.zeros((2, len(own)))
    found[:, asking] = lower + (tied[high] - tied[low]) / 2, later
    return found * own


def _running(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], values.cumsum()])
