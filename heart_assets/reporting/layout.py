"""How wide a table's columns must be, for the page, Word and LaTeX alike.

Widths are in ems, and err on the wide side of Computer Modern and Arial.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from heart_assets.reporting.exhibits.exhibit import Exhibit

GUTTER = 0.8  # between two columns
WIDE_FONT = 1.15  # DejaVu and Verdana, which stand in for a font that a system lacks
_LONGEST_WORD = 9.0
_NAME, _LONGEST_LINE = 7.0, 30.0
_LETTERS = (
    dict.fromkeys("abcdeghknopqsuvxyz/*?", 0.6)
    | dict.fromkeys("0123456789–", 0.56)
    | dict.fromkeys("frtI()-", 0.42)
    | dict.fromkeys("ijl.,:;'’![] ", 0.34)
    | dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw−+=<>", 0.84)
)
_BREAK = re.compile(r" |(?<=[A-Za-z]{2}-)(?=[A-Za-z]{2})")
_NUMBER = re.compile(r"\(?[−<-]?[\d,.]{1,20}(e[−+-]\d+)?%?\)?")


class Column(NamedTuple):
    least: float  # with every line broken
    tidy: float  # with each interval on a line of its own
    whole: float  # with only the heading and long text broken


class Part(NamedTuple):
    exhibit: Exhibit
    shares: list[float]  # of the room that the gutters leave
    stacked: list[bool]  # whether a column's intervals go under their values

    def lines(self, place: int, cell: str) -> list[str]:
        return _halves(cell) if self.stacked[place] else [cell]


@lru_cache(maxsize=4096)
def width(text: str) -> float:
    return sum(_LETTERS.get(letter, 1.1) for letter in text)


def pieces(word: str) -> list[str]:
    """A long word, cut where a line may break. A number is never cut."""
    if width(word) <= _LONGEST_WORD or _NUMBER.fullmatch(word):
        return [word]
    found = [""]
    for letter in word:
        if found[-1].endswith(("_", "/", "-")) or width(found[-1] + letter) > _LONGEST_WORD:
            found.append("")
        found[-1] += letter
    return found


def _halves(cell: str) -> list[str]:
    return re.split(r" (?=\()", cell, maxsplit=1)


def _columns(exhibit: Exhibit, measure: Callable[[str], float]) -> Iterator[Column]:
    for place, heading in enumerate(exhibit.header):
        cells = {row[place] for row in exhibit.rows} or {""}
        words = {word for cell in (heading, *cells) for word in _BREAK.split(cell)}
        least = max(measure(piece) for word in words for piece in pieces(word)) or 1.0
        whole = min(max(map(measure, cells)), _LONGEST_LINE)
        tidy = min(whole, _NAME)
        if place not in exhibit.text_columns:
            tidy = min(whole, max(measure(half) for cell in cells for half in _halves(cell)))
        yield Column(least, max(least, tidy), max(least, whole, measure(heading) / 2))


def _widths(sizes: Sequence[Column], room: float) -> np.ndarray:
    """The narrowest columns grow first: until all are tidy, and then until all are whole."""
    least, tidy, whole = np.array(sizes).T
    low, high = (least, tidy) if tidy.sum() > room else (tidy, whole)
    levels = np.unique([low, high])
    totals = [np.clip(level, low, high).sum() for level in levels]
    return np.clip(np.interp(room, totals, levels), low, high)


def _groups(sizes: Sequence[Column], names: list[int], room: float) -> list[list[int]]:
    groups = [list(names)]
    for at in range(len(names), len(sizes)):
        needed = sum(sizes[each].least + GUTTER for each in (*groups[-1], at))
        if needed > room and groups[-1] != names:
            groups.append(list(names))
        groups[-1].append(at)
    return groups


def fitted(exhibit: Exhibit, room: float, measure: Callable[[str], float]) -> Iterator[Part]:
    """The table in `room` ems. One that is too wide comes in parts, which repeat its row names."""
    sizes = list(_columns(exhibit, measure))
    names = [0, 1] if {0, 1} <= set(exhibit.text_columns) and len(sizes) > 2 else [0]
    # The least room that needs no more parts makes them even.
    choices = [_groups(sizes, names, room * tenths / 10) for tenths in range(6, 11)]
    for group in min(choices, key=len):
        own = [sizes[at] for at in group]
        part = replace(
            exhibit,
            header=[exhibit.header[at] for at in group],
            rows=[[row[at] for at in group] for row in exhibit.rows],
            text_columns=tuple(new for new, at in enumerate(group) if at in exhibit.text_columns),
        )
        widths = _widths(own, room - GUTTER * len(group))
        stacked = [
            at not in part.text_columns and widths[at] < size.whole for at, size in enumerate(own)
        ]
        yield Part(part, list(widths / widths.sum()), stacked)


def least_on_page(exhibit: Exhibit) -> float:
    """The ems that the page needs to show the table in columns. There an interval never breaks,
    nor does a short heading."""
    total = sum(
        max(size.tidy, width(heading) if len(heading) <= 12 and " " not in heading else 0)
        for size, heading in zip(_columns(exhibit, width), exhibit.header, strict=True)
    )
    return WIDE_FONT * total + GUTTER * len(exhibit.header)
