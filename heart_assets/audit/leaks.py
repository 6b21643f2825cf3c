"""Columns, and patterns of gaps, that tell more about the outcome or site than they should."""

import re

import numpy as np
import pandas as pd
from scipy.special import ndtr

from heart_assets.audit.findings import KEPT, Finding, column_error, counted, example_rows
from heart_assets.audit.lookalikes import group_rows
from heart_assets.reading.cells import plain_words
from heart_assets.reading.source import SourceTable

# The best single markers in medicine, such as troponin, reach about 0.97.
GIVES_AWAY = 0.985
SUSPECT = 0.95
TELLING_GAPS = 0.6
MIN_CERTAIN = 15
# Where most patients have the event, a real predictor can mark a group who all have it.
MAX_CERTAIN_SHARE = 0.6
MAX_ROWS = 200_000
_DEATH = r"(in hospital )?(death|dead|died|deceased|expired|morgue|mortuary|exitus)( in hospital)?"
# Another endpoint, which the outcome is part of, or contains.
_OUTCOME_NAME = r"\b(death|died|dead|mortality|macc?e|composite|endpoint|outcome|autopsy)\b"
_PAST = r"\b(family|father|mother|history|prior|previous|risk|predicted|score)\b"


def roc_auc(score: np.ndarray, event: np.ndarray) -> tuple[float, float]:
    """The ROC-AUC in the better direction, and its p-value. 0.5 if a class is too small."""
    events, others = int(event.sum()), int((~event).sum())
    if min(events, others) < 5:
        return 0.5, 1.0
    ranks = pd.Series(score).rank().to_numpy()
    auc = (ranks[event].mean() - (events + 1) / 2) / others
    spread = ranks.std() / np.sqrt(events * others * (len(event) - 1))
    distance = abs(auc - 0.5)
    return 0.5 + distance, float(2 * ndtr(-distance / spread)) if spread else 1.0


def level_auc(codes: np.ndarray, event: np.ndarray) -> tuple[float, float]:
    """Each row is scored by its level's event rate in other rows, so rare levels cannot flatter."""
    codes = pd.factorize(codes)[0]
    levels = codes.max() + 1
    if levels <= 2:
        return roc_auc(codes, event)
    fold = np.empty(len(event), dtype=np.int64)
    shuffled = np.random.default_rng(0).permutation(len(event))
    fold[shuffled[np.argsort(event[shuffled], kind="stable")]] = np.arange(len(event)) % 10
    score = np.empty(len(event))
    for held_out in (fold == number for number in range(10)):
        seen = codes[~held_out]
        events = np.bincount(seen, event[~held_out], levels) + 0.5 * event.mean()
        score[held_out] = (events / (np.bincount(seen, minlength=levels) + 0.5))[codes[held_out]]
    # Held-out rates run against the outcome where a level tells nothing.
    if not event.any() or event.all() or score[event].mean() <= score[~event].mean():
        return 0.5, 1.0
    return roc_auc(score, event)


def leak_findings(
    source: SourceTable, kinds: dict[str, str], event: np.ndarray, keep: list[str]
) -> list[Finding]:
    findings = []
    for name, kind in kinds.items():
        column = source.frame[name]
        gaps = column.isna().to_numpy()
        ways = {"Whether {} is missing": roc_auc(gaps, event)} if gaps.any() else {}
        if kind == "categorical":
            ways["{} alone"] = level_auc(pd.factorize(column)[0], event)
        elif gaps.mean() <= 0.5:
            ways["{} alone"] = roc_auc(column.to_numpy()[~gaps], event[~gaps])
        way = max(ways, key=lambda words: ways[words][0])
        auc, p_value = ways[way]
        strong = auc >= SUSPECT and p_value * len(kinds) <= 0.01
        fact = f"{way.format(repr(name))} predicts the outcome with ROC-AUC {auc:.3f}"
        gives_away = strong and auc >= GIVES_AWAY
        if not gives_away and (certain := _certain_rows(column, kind, event)):
            fact, gives_away = certain, True
        if not strong and not gives_away:
            continue
        where = (name, len(column), example_rows(source, np.flatnonzero(event)))
        if name in keep:
            findings.append(Finding("outcome_leak", "info", f"{fact}.", KEPT, *where))
        elif gives_away:
            message = f"{fact}: it gives the outcome away."
            findings.append(column_error("outcome_leak", message, *where))
        else:
            action = "Kept. Make sure that it is known before the outcome is."
            findings.append(Finding("strong_predictor", "info", f"{fact}.", action, *where))
    return findings


def _certain_rows(column: pd.Series, kind: str, event: np.ndarray) -> str | None:
    """Says so if having a value, or one level, marks many patients of one class and no others.

    A cause of death does, although its ROC-AUC is modest where it is often left blank.
    """
    filled, name = column.notna().to_numpy(), str(column.name)
    groups = [(filled, "a value in", False)]
    if kind == "categorical":
        codes, levels = pd.factorize(column)
        sizes, events = np.bincount(codes + 1)[1:], np.bincount(codes + 1, event)[1:]
        pure = np.flatnonzero(((events == 0) | (events == sizes)) & (sizes >= 5))
        for code in pure[np.argsort(-sizes[pure])][:10]:
            fatal = re.fullmatch(_DEATH, plain_words(str(levels[code]))) is not None
            groups.append((codes == code, "one level of", fatal))
    named = re.search(_OUTCOME_NAME, plain_words(name)) and not re.search(_PAST, plain_words(name))
    for rows, marked, fatal in groups:
        count, inside = int(rows.sum()), event[rows]
        if count < 5 or inside.any() != inside.all():
            continue
        share = event.mean() if inside[0] else 1 - event.mean()
        chance = share**count
        # A real predictor can mark a large group who never have the event.
        telling = (rows is filled or inside[0]) and share <= MAX_CERTAIN_SHARE
        many = count >= max(MIN_CERTAIN, share * len(event) / 3)
        if (chance < 1e-8 and (named or (telling and many))) or (fatal and chance < 0.01):
            return f"All {count:,} patients with {marked} {name!r} have the same outcome"
    return None


def gap_pattern_findings(
    source: SourceTable, names: list[str], event: np.ndarray | None, site: pd.Series | None
) -> list[Finding]:
    gaps = source.frame[names].isna()
    gaps = gaps.loc[:, gaps.any()]
    if gaps.empty:
        return []
    pattern, rows = group_rows(gaps), np.flatnonzero(gaps.any(axis=1))
    targets = {} if event is None else {"the outcome": event}
    if site is not None:
        for name in site.value_counts().index[:10].tolist():
            targets[f"the site {name!r}"] = (site == name).to_numpy()
    told = {}
    for target, marked in targets.items():
        # Among many columns with gaps, whole patterns are too rare to learn from.
        results = [level_auc(pattern, marked), *(_gap_auc(gaps[n], marked) for n in gaps)]
        auc, p_value = max(results)
        if auc >= TELLING_GAPS and p_value * len(results) * len(targets) < 0.001:
            told[target] = auc
    if not told:
        return []
    message = (
        f"The pattern of missing values, in {counted(len(rows), 'row')}, reveals "
        + ", ".join(f"{target} (ROC-AUC {auc:.2f})" for target, auc in told.items())
        + "."
    )
    action = (
        "Models may learn who was measured: from imputed values, or from the markers that "
        '`missing_data = "indicator"` adds.'
    )
    if set(told) - {"the outcome"}:
        action += " Only sites that are held out of training show whether a model travels."
    where = example_rows(source, rows)
    return [Finding("informative_gaps", "warning", message, action, None, len(rows), where)]


def _gap_auc(gaps: pd.Series, event: np.ndarray) -> tuple[float, float]:
    """Ranks a column only if the closed form says that it could matter."""
    marked = gaps.to_numpy()
    if event.all() or not event.any():
        return 0.5, 1.0
    difference = abs(marked[event].mean() - marked[~event].mean())
    return roc_auc(marked, event) if 0.5 + difference / 2 >= TELLING_GAPS else (0.5, 1.0)
