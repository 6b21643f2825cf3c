"""Which columns of two tables hold the same measurement, judged by values alone.

Categories get recoded and columns renamed, but a patient's measurements stay as they are.
"""

import numpy as np
import pandas as pd

from heart_assets.reading.cells import holds_numbers

MIN_ANCHORS = 3
MAX_ANCHORS = 8
_CANDIDATES = 4
_PAIRS = 100_000


def spread_sample(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    return frame if len(frame) <= rows else frame.sample(rows, random_state=0)


def measurements(frame: pd.DataFrame) -> list[str]:
    """Number columns with too many values to be codes, the finest first."""
    sample = spread_sample(frame, 5000)
    levels = {name: column.nunique() for name, column in sample.items() if holds_numbers(column)}
    enough = min(8, max(2, len(frame) // 3))
    return sorted((name for name in levels if levels[name] >= enough), key=lambda n: -levels[n])


def align(frame: pd.DataFrame, reference: pd.DataFrame) -> dict[str, str]:
    """Reference column -> the frame's column, as the best-agreeing pairs of rows suggest.

    Unrelated tables can get an answer too, so the caller tests the matches against chance.
    """
    frame = spread_sample(frame[measurements(frame)], 20_000)
    samples = {name: column.dropna().to_numpy()[:2000] for name, column in frame.items()}
    candidates = {
        anchor: found
        for anchor in measurements(reference)[:MAX_ANCHORS]
        if (found := _candidates(samples, reference[anchor]))
    }
    if len(candidates) < MIN_ANCHORS:
        return {}
    rows, partners = _pairs(frame, reference, candidates)
    agrees = {
        anchor: frame[names].to_numpy()[rows] == reference[anchor].to_numpy()[partners, None]
        for anchor, names in candidates.items()
    }
    agreeing = np.sum([agree.any(axis=1) for agree in agrees.values()], axis=0)
    if (agreeing >= MIN_ANCHORS).sum() < 3:
        return {}
    best = agreeing >= np.sort(agreeing)[-3]
    chosen: dict[str, str] = {}
    matches = {}
    for anchor in sorted(agrees, key=lambda name: -agrees[name][best].sum(axis=0).max()):
        votes = agrees[anchor][best].mean(axis=0) * ~np.isin(candidates[anchor], [*chosen.values()])
        if votes.max() >= 0.5:
            chosen[anchor] = candidates[anchor][votes.argmax()]
            matches[anchor] = agrees[anchor][:, votes.argmax()]
    # A column that agrees only now and then, where all the others do, is another measurement.
    while len(matches) > MIN_ANCHORS:
        total = np.sum(list(matches.values()), axis=0)
        support = {
            anchor: (total == len(matches)).sum() / max((total - own == len(matches) - 1).sum(), 1)
            for anchor, own in matches.items()
        }
        weakest = min(support, key=lambda anchor: support[anchor])
        if support[weakest] >= 0.6:
            break
        del matches[weakest]
    return {anchor: chosen[anchor] for anchor in matches} if len(matches) >= MIN_ANCHORS else {}


def _candidates(samples: dict[str, np.ndarray], anchor: pd.Series) -> list[str]:
    """The columns that have most of the anchor's values and most nearly its distribution."""
    values = np.sort(anchor.dropna().to_numpy())
    edges = np.unique(np.quantile(values, np.linspace(0, 1, 11)))
    shape = np.histogram(values, edges)[0] / len(values)
    scores = {}
    for name, own in samples.items():
        shared = np.mean(values[np.searchsorted(values, own).clip(max=len(values) - 1)] == own)
        overlap = np.minimum(np.histogram(own, edges)[0] / len(own), shape).sum()
        if shared > 0 and overlap > 0.25:
            scores[name] = shared + overlap
    return sorted(scores, key=lambda name: -scores[name])[:_CANDIDATES]


def _pairs(
    frame: pd.DataFrame, reference: pd.DataFrame, candidates: dict[str, list[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that agree in one of the two finest anchors, up to a fixed number."""
    found = []
    for anchor in list(candidates)[:2]:
        theirs = reference[anchor].dropna()
        right = pd.DataFrame({"value": theirs.to_numpy(), "partner": theirs.index})
        counts = theirs.value_counts()
        for name in candidates[anchor]:
            partners = frame[name].map(counts).fillna(0).to_numpy()
            rows = np.flatnonzero((partners > 0) & (partners <= _PAIRS / 10))
            rows = rows[np.cumsum(partners[rows]) <= _PAIRS]
            left = pd.DataFrame({"value": frame[name].to_numpy()[rows], "row": rows})
            found.append(left.merge(right)[["row", "partner"]])
    pairs = pd.concat(found).drop_duplicates()
    return pairs["row"].to_numpy(), pairs["partner"].to_numpy()
