"""Rows that are no patients: totals and means, the notes below a table, a template's rows."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch
from heart_assets.reading.cells import (
    arrow_text,
    as_text,
    holds_text,
    is_gap,
    is_number,
    label,
    matches,
    split_numbers,
    typed,
)
from heart_assets.reading.layout import mostly_numbers
from heart_assets.reading.source import Note

FOOTER_ROWS = 40
_UNLABELLED_ROWS = 6
_AFTER_LABEL = r"( ?[(±/:=+].*|\.| (sd|value|all))?"
_TOTAL = (
    r"(grand |sub[- ]?|sous-)?total[se]?|(zwischen|gesamt)?(summe|ergebnis)|gesamt|somme|suma"
    r"|totaal|toplam|итого?|всего|[合小总總][计計]|汇总"
)
_MEAN = (
    r"mean|average|avg|median[ae]?|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|średnia"
    r"|ortalama|среднее|平均[值値]?"
)
_SUMMARY = rf"(?i)\s*(({_TOTAL}|{_MEAN})( .*)?|sum|overall){_AFTER_LABEL}\s*"
_EXAMPLE = r"(?i)\(?(e\.? ?g|ex|z\.? ?b|example|beispiel|exemple|ejemplo|esempio|例|示例)[.:)]?"
# These could also be a name or a level.
_SHORT_SUMMARY = (
    r"(?i)(n|count|s\.?d|se|sem|st(an)?d(ard)?\.? ?(dev(iation)?|error)?|variance|min(imum)?"
    rf"|max(imum)?|range|iqr|q[13]|\d*%|percent|missing|m[eé]dia|all){_AFTER_LABEL}"
)


def without_summaries(batch: Batch, first: bool, last: bool) -> Batch:
    """Leaves such rows out, with a note of their lines. Any other misfit is an error."""
    table, dropped = _Table(batch, first), np.zeros(len(batch.line), dtype=bool)
    if last:
        dropped[table.footer_start() :] = True
    dropped[table.subtotals() + table.template_rows()] = True
    lines = batch.line[dropped].tolist()
    if misfits := set(batch.misfits).difference(lines):
        raise InputError(batch.misfits[min(misfits)])
    if not lines:
        return batch
    shown = ", ".join(map(str, lines[:12])) + ", ..." * (len(lines) > 12)
    where = f"{batch.file}, line{'s' * (len(lines) > 1)} {shown}"
    message = f"{where}: no patient, but a summary, a note, or what is left of a template."
    note = Note("summary_rows", "warning", message, "Left out.", None, len(lines), where)
    return replace(batch.only(~dropped), notes=(*batch.notes, note), misfits={})


def _shape(text: str) -> str:
    """The same for P7 and P120."""
    return re.sub(r"\d+", "0", text)


class _Table:
    """A batch's columns, as its first rows show them."""

    def __init__(self, batch: Batch, first: bool) -> None:
        self.batch, self.first = batch, first
        self.rows = len(batch.line)
        self.sampled = min(50, max(1, self.rows - 3, self.rows // 2))
        head = self._cells(slice(self.sampled))
        self.columns = [[cell for cell in cells if cell] for cells in zip(*head, strict=True)]
        self.numeric = [mostly_numbers(cells) for cells in self.columns]
        # A patient nearly always has a word in these.
        self.worded = [
            place
            for place, cells in enumerate(self.columns)
            if not self.numeric[place] and sum(not is_gap(c) for c in cells) >= 0.8 * len(head)
        ]
        self._numbers = cache(self._parse)

    def subtotals(self) -> list[int]:
        """Rows anywhere that are labelled as a summary in the first column."""
        column = self.batch.written.iloc[:, 0]
        if not holds_text(column):
            return []
        # A spreadsheet's subtotals are named after their group, as in "North Total".
        pattern = _SUMMARY if self._never_a_label(0) else rf"(.+) ({_TOTAL}|{_MEAN})"
        rows = np.flatnonzero(matches(arrow_text(column), pattern).to_numpy(False)).tolist()
        if not self._never_a_label(0):
            above = column.shift().iloc[rows].fillna("") + " "
            rows = [
                row
                for row, group in zip(rows, above, strict=True)
                if column.iloc[row].startswith(group)
            ]
        cells = self._cells(rows) if len(rows) else []
        return [row for row, own in zip(rows, cells, strict=True) if self._lacks_words(own, 0)]

    def template_rows(self) -> list[int]:
        """An example for those who fill the sheet in, and formulas that copy an empty row as 0."""
        first = self._cells(slice(1))[0][0] if self.first and self.rows else ""
        example = re.fullmatch(_EXAMPLE, first) and self._never_a_label(0)
        written = self.batch.written
        words = [place for place in self.worded if holds_text(written.iloc[:, place])]
        zeros: list[int] = []
        if words and len(self.columns) >= 5:
            noughts = pc.equal(arrow_text(written.iloc[:, words[-1]]), "0").fill_null(False)
            rows = np.flatnonzero(noughts.to_numpy(False))
            # In a column of levels, 0 can be one of them.
            if len(rows) and rows[0] >= min(20, self.sampled):
                rest = written.iloc[rows, 1:]
                zeros = rows[(rest.isna() | rest.isin(["0", "", 0])).all(axis=1)].tolist()
        return [0] * bool(example) + zeros

    def footer_start(self) -> int:
        top = max(1, self.rows - FOOTER_ROWS)
        start = self.rows
        unlabelled: dict[int, list[str]] = {}
        labelled: set[int] = set()  # those of them with a word in place of an id
        for row, cells in reversed(list(enumerate(self._cells(slice(top, None)), top))):
            if not self._is_labelled(row, cells) and not self._is_note(row, cells):
                # A label in any language, where no patient has a mere word.
                if self._never_a_label(0) and not any(map(str.isdigit, cells[0])):
                    labelled |= {row} if cells[0] and self._are_codes(0) else set()
                    cells = ["", *cells[1:]]
                cells = ["" if re.fullmatch(_SUMMARY, cell) else cell for cell in cells]
                if len(unlabelled) == _UNLABELLED_ROWS or not self._lacks_words(cells, None):
                    break
                unlabelled[row] = cells
            start = row

        def starts_at(end: int) -> bool:
            below = (cells for row, cells in unlabelled.items() if row > end)
            cells = unlabelled.get(end)
            # Such a word, and several measurements that are all typical, make no patient either.
            typical = end in labelled and len(set(cells or [])) > 4
            opens = cells is None or self._is_computed(cells, end, not typical)
            return opens and all(self._is_computed(cells, end, False) for cells in below)

        return next(filter(starts_at, range(start, self.rows + 1)))

    def _cells(self, rows: slice | list[int]) -> list[list[str]]:
        cells = self.batch.written.iloc[rows].to_numpy(dtype=object, na_value=None)
        return [
            ["" if cell is None or cell is pd.NaT else str(cell).strip() for cell in row]
            for row in cells
        ]

    def _parse(self, place: int) -> np.ndarray:
        name = self.batch.written.columns[place]
        return split_numbers(as_text(self.batch.source([name]).frame[name]))[0].to_numpy()

    def _never_a_label(self, place: int) -> bool:
        cells = self.columns[place]
        return self._are_codes(place) or len(set(cells)) == len(cells) > 4

    def _are_codes(self, place: int) -> bool:
        cells = self.columns[place]
        coded = sum(any(map(str.isdigit, cell)) for cell in cells) > 0.8 * len(cells)
        return self.numeric[place] or coded

    def _lacks_words(self, cells: list[str], but: int | None) -> bool:
        return all(
            is_gap(cells[place])
            or (is_number(cells[place]) and cells[place] not in self.columns[place])
            for place in self.worded
            if place != but
        )

    def _is_set_apart(self, row: int) -> bool:
        """Whether a blank line, which is rare in the table, comes shortly before the row."""
        steps = np.diff(self.batch.line[max(0, self.rows - 2 * FOOTER_ROWS) : row + 1])
        return bool(len(steps) and 0 < np.mean(steps > 1) < 0.5)

    def _is_labelled(self, row: int, cells: list[str]) -> bool:
        place = next((place for place, cell in enumerate(cells) if cell), 0)
        if self.columns[place].count(cells[place]) > (row < self.sampled):
            return False
        wordless = self._lacks_words(cells, place)
        unlike_a_patient = wordless and (
            bool(set(self.worded) - {place}) or self._is_set_apart(row)
        )
        if re.fullmatch(_SUMMARY, cells[place]):
            return unlike_a_patient or self._never_a_label(place)
        coded = any(map(str.isdigit, "".join(self.columns[place][:5])))
        short = not is_gap(cells[place]) and re.fullmatch(_SHORT_SUMMARY, cells[place])
        percent = cells[place][:-1].isdigit() and "%" in "".join(self.columns[place][:5])
        return bool(short) and not percent and (unlike_a_patient or (wordless and coded))

    def _is_note(self, row: int, cells: list[str]) -> bool:
        place = next((place for place, cell in enumerate(cells) if cell), 0)
        text, others = cells[place], self.columns[place]
        misfit = self.batch.separator and self.batch.line[row] in self.batch.misfits
        texts = set(cells) - {""}
        # A note that is merged across columns fills each of them.
        filled = 1 if len(texts) == 1 else len(cells) - cells.count("")
        few = filled <= 2 < len(cells) - 2 and not is_gap(text) and not is_number(text)
        if few and self._is_set_apart(row) and _shape(text) not in map(_shape, others):
            return True
        sparse = filled <= min(3, max(1, len(cells) // 2))
        marked = re.search(r"^[*#†‡§(\[¹²³]|[^\W\d](:( |$)|\uff1a)| = ", text) is not None
        sparse = sparse and (marked or not any(map(is_number, texts)))
        if (
            not (misfit or sparse)
            or (is_gap(text) and filled != 2)
            or not re.search(r"[^\W\d_]|^[*#†‡]", text)
        ):
            return False
        if others.count(text) > (row < self.sampled):
            return False
        phrases = sum(" " in cell for cell in others) > len(others) / 2
        return (
            marked
            or (self.numeric[place] and len(cells) > 2 and not is_gap(text))
            or (" " in text and not phrases)
            or len(text.split()) > 4
            or (self._is_set_apart(row) and not any(map(str.isdigit, text)))
        )

    def _is_computed(self, cells: list[str], end: int, opening: bool) -> bool:
        """Whether each cell sums up the rows above `end`.

        The row that opens a footer must also hold a value that no patient could have.
        """
        impossible = False
        for place, cell in enumerate(cells):
            if is_gap(cell):
                continue
            above = self._numbers(place)[:end]
            above = above[~np.isnan(above)]
            value = typed(pd.Series([cell], dtype="str"), self.batch.decimal).iloc[0]
            if len(above) < 5 or isinstance(value, str):
                return False
            decimals = len(label(value).partition(".")[2])
            statistics = [above.sum(), above.mean(), above.std(), above.std(ddof=1), len(above)]
            statistics += [] if opening else np.quantile(above, [0, 0.25, 0.5, 0.75, 1]).tolist()
            rounding = 0.51 * 10.0**-decimals if decimals else min(0.51, 0.05 * abs(value))
            tolerance = rounding + 1e-9 * abs(value)
            # Earlier batches add to a sum.
            beyond = not self.first and value >= above.sum() > 10 * above.max()
            if not beyond and np.abs(np.subtract(statistics, value)).min() > tolerance:
                return False
            extent = above.max() - above.min()
            fraction = value % 1 > 0 and not (above % 1).any()
            impossible |= fraction or value > above.max() + extent
        return impossible or not opening
