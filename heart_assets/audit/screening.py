"""Whether new patients' values mean what they meant in training: row by row, and as whole columns.

`heart predict` and a study's external files both pass through a `Screen`, a batch at a time.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.audit.units import MIN_VALUES, Extent, are_shifted, in_another_unit
from heart_assets.audit.values import zero_can_be_real
from heart_assets.reading.cells import holds_numbers, is_among, label, listing, split_numbers
from heart_assets.reading.new_patients import MISSING_CODES, Seen, answers_yes_or_no

# Fewer rows are single patients, who may well have an unknown level.
MIN_ROWS = 5
SAMPLE = 2_000

Marks = dict[str, np.ndarray]  # for each name or reason that has any, a mask of its rows


@dataclass(frozen=True)
class Screened:
    frame: pd.DataFrame  # in the model's types
    outside: Marks  # by predictor: outside the training range or levels
    missing: Marks  # by predictor
    withheld: Marks  # by the reason for which these rows get no risk

    @property
    def scorable(self) -> np.ndarray:
        return ~marked_rows(self.withheld, len(self.frame))


def marked_rows(marks: Marks, rows: int) -> np.ndarray:
    return np.logical_or.reduce([np.zeros(rows, dtype=bool), *marks.values()])


class _Numbers:
    """One numeric predictor, with an even sample of the values that it has had so far."""

    def __init__(self, seen: Seen, accepted: bool) -> None:
        self.usual, self.accepted = Extent(seen.low, seen.high, seen.fill, seen.sd), accepted
        self.reason = f"{seen.name} is far outside the training range"
        self.zero_is_real = zero_can_be_real(seen.name)
        self.sample, self.step, self.recorded = np.empty(0), 1, 0

    def take(self, column: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
        """The column for the model, its rows unlike training, and those that get no risk."""
        values = column.to_numpy()
        far = outside = self.usual.outside(values)
        usable = ~np.isnan(values)
        if outside.any():
            far = self._far(values)
            # A code for missing costs its row the risk, but says nothing about the unit.
            usable[far] = ~np.isin(values[far], MISSING_CODES)
        self.sample = np.append(
            self.sample, values[usable][-self.recorded % self.step :: self.step]
        )
        self.recorded += int(usable.sum())
        while len(self.sample) > SAMPLE:
            self.sample, self.step = self.sample[::2].copy(), 2 * self.step
        return column, outside, far & (not self.accepted)

    def misfit(self) -> str | None:
        values, usual = self.sample, self.usual
        if not len(values):
            return None
        far, many = self._far(values), len(values) >= MIN_VALUES
        if (
            far.all()
            or (far.sum() >= 3 and far.mean() > 0.1)
            or (many and usual.outside(values).mean() > 0.5)
            or (len(values) >= MIN_ROWS and usual.outside(values).all())
            or in_another_unit(values, usual)
            or self._are_shifted_codes()
        ):
            return f"holds {Extent.of(values)}"
        return None

    def held(self) -> str:
        return str(self.usual)

    def _far(self, values: np.ndarray) -> np.ndarray:
        far = self.usual.far(values)
        return far & (values != 0) if self.zero_is_real else far

    def _are_shifted_codes(self) -> bool:
        """A short scale can be a number to the model, by `numeric` or under min-max scaling."""
        low, high, median = self.usual.low, self.usual.high, self.usual.median
        if high - low > 4 or any(value % 1 for value in (low, high, 2 * median)):
            return False
        return are_shifted(np.unique(self.sample).tolist(), np.arange(low, high + 1).tolist())


class _Levels:
    """One categorical predictor, with a count of the values that it has had so far."""

    def __init__(self, seen: Seen) -> None:
        self.seen, self.levels = seen, list(seen.levels or [])
        self.reason = f"{seen.name} has a level that training never showed"
        self.coded = isinstance(self.levels[0], float)
        self.counts: Counter[Any] = Counter()

    def take(self, column: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
        """The column for the model, its rows unlike training, and those that get no risk."""
        # Where a word stands among number codes, they have all been read as text.
        known = {label(level): level for level in self.levels}
        unknown = []
        for value, count in column.value_counts().items():
            self.counts[known.get(label(value), value)] += count
            unknown += [value] * (label(value) not in known)
        rows = column.isin(unknown).to_numpy() if unknown else np.zeros(len(column), dtype=bool)
        if self.coded and not holds_numbers(column):
            column = split_numbers(column)[0]
        return column, rows, rows

    def misfit(self) -> str | None:
        counts, total = self.counts, self.counts.total()
        unknown = pd.Series([value for value in counts if value not in self.levels], dtype=object)
        strays = sum(counts[value] for value in unknown)
        if not strays or (strays == total < MIN_ROWS):
            return None
        codes = pd.to_numeric(unknown, errors="coerce")
        # Beside other codes, the familiar ones may have other meanings too.
        others = sum(counts[value] for value in unknown[codes.notna() & ~codes.isin(MISSING_CODES)])
        numbers = [*(value for value in counts if value in self.levels), *codes.dropna().tolist()]
        # Beside H for hombre, M is no longer male.
        replaced = not self.coded and len(self.levels) == 2 and len(counts) == len(unknown) + 1 == 2
        if (
            (total >= MIN_ROWS and strays > total / 2)
            or (self.coded and are_shifted(numbers, self.levels))
            or (self.coded and others >= 3 and others > 0.2 * total)
            or (replaced and strays >= 2 and strays > 0.2 * total)
            or (not self.coded and answers_yes_or_no(self.levels) and is_among(codes, [2]).any())
        ):
            return f"has values that training never showed in {strays:,} of {total:,} rows"
        return None

    def held(self) -> str:
        return self.seen.shown or listing(self.levels)

    def lacks_commonest(self) -> bool:
        return self.coded and self.counts.total() >= 20 and not self.counts[self.seen.fill]


class Screen:
    """In an `accepted` column, the user vouches for numbers however far they are from training."""

    def __init__(self, predictors: Sequence[Seen], accepted: Collection[str] = ()) -> None:
        self.rows = 0
        self._columns = {
            seen.name: _Levels(seen) if seen.levels else _Numbers(seen, seen.name in accepted)
            for seen in predictors
            if seen.fill is not None  # the model ignores a column that training left empty
        }
        self._empty = set(self._columns)

    def take(self, frame: pd.DataFrame, rows: int | None = None) -> Screened:
        """The next rows, as `score_frames` gives them for a batch of so many `rows`."""
        joined = np.zeros(len(frame), dtype=bool)
        if rows is not None and rows != len(frame):
            joined = ~np.isin(np.arange(rows), frame.index)
            frame = frame.reindex(range(len(joined)))
        self.rows += len(frame)
        columns, outside, missing, withheld = dict(frame.items()), {}, {}, {}
        for name, screen in self._columns.items():
            missing[name] = frame[name].isna().to_numpy()
            columns[name], outside[name], withheld[screen.reason] = screen.take(frame[name])
            if not missing[name].all():
                self._empty.discard(name)
        withheld["no predictor has a value"] = np.logical_and.reduce([~joined, *missing.values()])
        withheld["the record's risk is in its first row of baseline"] = joined
        marks = (
            {k: v for k, v in each.items() if v.any()} for each in (outside, missing, withheld)
        )
        return Screened(pd.DataFrame(columns, copy=False), *marks)

    def misfits(self) -> dict[str, str]:
        """For each column that is empty, or seems in another unit or coding, a sentence."""
        found = {}
        for name, screen in self._columns.items():
            if name in self._empty and self.rows >= MIN_VALUES:
                found[name] = (
                    f"{name!r} is missing in all {self.rows:,} rows, and training held "
                    f"{screen.held()}. Fill it in."
                )
            elif misfit := screen.misfit():
                found[name] = (
                    f"{name!r} {misfit}, but training held {screen.held()}. If its unit or "
                    "coding differs, convert it."
                )
        return found

    def doubts(self) -> list[str]:
        """What may be another coding, but as well a selected group of patients."""
        return [
            f"No row has {label(screen.seen.fill)} for {name!r}, its commonest code in training "
            f"({screen.held()}). Check that the coding is the same."
            for name, screen in self._columns.items()
            if isinstance(screen, _Levels) and screen.lacks_commonest()
        ]
