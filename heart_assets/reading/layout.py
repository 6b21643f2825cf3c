"""Where the table is among the first rows of a text file or a sheet, and its column names."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch
from heart_assets.reading.cells import arrow_text, is_gap, is_number, key
from heart_assets.reading.source import Note, column_names

Record = tuple[int, list[str]]  # a line number and its cells
HEAD_ROWS = 200
_MEASURED = re.compile(r"[<>≤≥]?=? ?[\d.,]+ ?[^\d=:/–-]*")  # such as <5 and 57%
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|%|°?c|[kmµμ]?g|[cm]?m|m?[ls]|mm ?hg|bpm|y|y(ea)?rs?|months|days|hours|min"
    r"|units?|[^\W\d]{1,5}/[^\W\d]{1,4}[2²]?(/.*)?"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]  # as written; empty for a file without one
    first_line: int  # of the data
    skipped: tuple[int, ...] = ()  # lines of units or labels below the header

    def notes(self, file: str) -> tuple[Note, ...]:
        places = (f"{file}, line {line}" for line in self.skipped)
        return tuple(
            Note("units_row", "info", f"{at} holds units or labels.", "Left out.", None, 1, at)
            for at in places
        )


def usual_width(records: list[Record]) -> int:
    """Later rows weigh more, since titles come first."""
    widths: Counter[int] = Counter()
    for place, (_, cells) in enumerate(records, 1):
        widths[len(cells)] += place * min(len(cells), 2)
    return max(widths, key=lambda width: widths[width])


def find_layout(records: list[Record], name: str) -> Layout:
    """`records` are the first rows that are not blank."""
    if not records:
        raise InputError(f"{name}: the file is empty.")
    width = usual_width(records)
    numbering = [str(place) for place in range(1, width + 1)]
    if width > 5 and len(records) > 3:  # forms number their columns, above or below the names
        records = [one for one in records[:3] if one[1] != numbering] + records[3:]
    body = [cells for _, cells in records[len(records) // 2 :] if len(cells) == width]
    used = [place for place in range(width) if any(cells[place].strip() for cells in body)]
    numeric = [place for place in used if mostly_numbers([cells[place] for cells in body])]
    full = [record for record in records if 2 * _filled(record[1]) > len(used)] or records
    above: list[Record] = []
    for record in full:
        if not _could_be_header(record[1], numeric, width):
            break
        if above and _is_patient(record[1], numeric) and _filled(above[-1][1]) >= len(used) - 1:
            break
        above.append(record)
    if not above:
        for line, cells in full[1:6]:
            if _words(cells, numeric) == len(numeric) >= 3 and len(set(cells)) == len(cells):
                raise InputError(
                    f"{name}, line {line}: this looks like the header, but line {full[0][0]} above "
                    "it holds numbers. Delete what is above the header, or move it below."
                )
        # Short or wordy rows above the numbers are titles; a row with gaps is a patient.
        first = next(
            line
            for line, cells in records
            if line == full[0][0] or (len(cells) == width and not _words(cells, numeric))
        )
        return Layout(column_names([""] * width, name), [], first)
    # A row of group names or of units repeats itself, or has holes; the names do neither.
    line, header = max(
        above if numeric else above[:1],
        key=lambda record: (len({key(cell) for cell in record[1]} - {""}), _is_code(record[1])),
    )
    if len(header) == width - 1 and width - 1 in used and _has_row_names(body):
        header = ["", *header]
    header = header + [""] * (width - len(header))
    names, below = header, [(n, _padded(cells, width)) for n, cells in records if n > line]
    upper = next((_padded(cells, width) for n, cells in records if n == line - 1), None)
    if below and _names_grouped_columns(header, below[0][1], numeric, body):
        lower = below.pop(0)[1]
        grouped = _grouped(header, lower)
        names = [lower[p] if p in grouped else cell for p, cell in enumerate(header)]
        names = _told_apart(names, grouped)
    elif upper and len(set(upper) - {""}) > 1 and not any(map(is_number, upper)):
        grouped, names = _grouped(upper, header), list(header)
        for place, over in enumerate(upper):
            unit = _UNIT.fullmatch(header[place]) and place not in grouped
            if over and (unit or not header[place].strip()):
                names[place] = over
        names = _told_apart(names, grouped)
    skipped: list[int] = []
    while len(below) > 1 and len(skipped) < 3 and _describes_columns(below[0][1], numeric, body):
        skipped.append(below.pop(0)[0])
    if not below:
        raise InputError(f"{name}: there are no rows below the header in line {line}.")
    return Layout(column_names(names, f"{name}, line {line}"), header, below[0][0], tuple(skipped))


def without_filler(batch: Batch, layout: Layout) -> Batch:
    """Drops blank rows, and the header where stacked files repeat it."""
    frame = batch.written

    def rows_of(texts: Iterable[list[str]]) -> np.ndarray:
        """The rows that hold, in each column, one of the texts that are given for it."""
        rows = np.arange(len(frame))
        for column, own in zip(frame, texts, strict=False):
            cells = pc.utf8_trim(arrow_text(frame[column]).take(rows), " \t\ufeff")
            wanted = pc.utf8_lower(pa.array(own, pa.large_string()))
            rows = rows[pc.is_in(pc.utf8_lower(cells), wanted).to_numpy(False)]
            if not len(rows):
                break
        return rows

    keep, header = np.ones(len(frame), dtype=bool), [cell.strip() for cell in layout.header]
    keep[rows_of(repeat([""]))] = False
    if header:
        keep[rows_of([cell] for cell in header)] = False
    # Patients' own values can match headings that are numbers or letters.
    if sum(len(cell) > 1 and not is_number(cell) for cell in header) >= 3:
        for row in filter(keep.__getitem__, rows_of(repeat(header))):
            if sorted(map(key, frame.iloc[row])) == sorted(map(key, header)):
                raise InputError(
                    f"{batch.file}, line {batch.line[row]}: the header again, with the columns in "
                    "another order. Save each table as a file of its own, and name them all."
                )
    return batch.only(keep)


def _is_code(cells: list[str]) -> bool:
    """Whether the cells are names for programs, which win over labels for people."""
    return all(re.fullmatch(r"[a-z][\w.]*", cell) and not _UNIT.fullmatch(cell) for cell in cells)


def _padded(cells: list[str], width: int) -> list[str]:
    return [cell.strip() for cell in cells[:width]] + [""] * (width - len(cells))


def _filled(cells: list[str]) -> int:
    """A title that is merged across the table counts once."""
    texts = [cell for cell in cells if cell.strip()]
    return 1 if len(set(texts)) == 1 and not is_number(texts[0]) else len(texts)


def _grouped(upper: list[str], lower: list[str]) -> dict[int, str]:
    """The columns under a heading that spans several, merged or not, and that heading."""
    spans: list[list[int]] = []
    for place, (over, own) in enumerate(zip(upper, lower, strict=False)):
        within = spans and spans[-1][-1] == place - 1 and over.strip() in ("", upper[spans[-1][0]])
        if own.strip() and within:
            spans[-1].append(place)
        elif own.strip() and over.strip():
            spans.append([place])
    return {place: upper[span[0]] for span in spans if len(span) > 1 for place in span}


def _names_grouped_columns(
    upper: list[str], lower: list[str], numeric: list[int], body: list[list[str]]
) -> bool:
    """Whether the row below the header names the columns of its groups."""
    grouped = _grouped(upper, lower)
    others = [p for p in range(len(lower)) if p not in grouped and upper[p].strip()]
    bare = bool(others) and all(lower[place] in ("", upper[place].strip()) for place in others)
    return bool(grouped) and (bare or _describes_columns(lower, numeric, body))


def _told_apart(names: list[str], groups: dict[int, str]) -> list[str]:
    """Puts its group before a name that repeats, or is a number."""
    counts = Counter(map(key, names))
    return [
        f"{groups[place]} {name}"
        if place in groups and (counts[key(name)] > 1 or is_number(name))
        else name
        for place, name in enumerate(names)
    ]


def _is_patient(cells: list[str], numeric: list[int]) -> bool:
    return any(is_number(cells[place]) for place in numeric if place < len(cells))


def _describes_columns(cells: list[str], numeric: list[int], body: list[list[str]]) -> bool:
    """A row of units or labels has words over the numbers, and none of the patients' words."""
    if numeric and set(cells) <= {"", "-"}:
        return True  # no column has a unit
    words = {cells[place] for place in numeric if not is_gap(cells[place])}
    units = sum(_UNIT.fullmatch(word) is not None for word in words)
    if units > 1:
        words.discard("1")  # the unit of a pure number
    if any(map(is_number, words)) or (len(words) < 2 and not units):
        return False
    if 2 * sum(_MEASURED.fullmatch(word) is not None for word in words) > len(words):
        return False
    worded = [p for p, cell in enumerate(cells) if p not in numeric and not is_gap(cell)]
    return not any(sum(row[place] == cells[place] for row in body) > 1 for place in worded)


def mostly_numbers(cells: list[str]) -> bool:
    recorded = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(map(is_number, recorded)) > len(recorded)


def _words(cells: list[str], places: list[int]) -> int:
    present = [cells[place] for place in places if place < len(cells)]
    return sum(not is_number(cell) and not is_gap(cell) for cell in present)


def _could_be_header(cells: list[str], numeric: list[int], width: int) -> bool:
    # pandas names the columns of an array 0, 1, 2, ...
    counting = width > 3 and [cell for cell in cells if cell] in (
        [str(place) for place in range(width)],
        [str(place) for place in range(width - 1)],
    )
    words = _words(cells, numeric)
    return counting or not numeric or words >= 3 or (words > 0 and 3 * words >= len(numeric))


def _has_row_names(body: list[list[str]]) -> bool:
    """R's write.table gives its row names no heading."""
    return len({cells[0] for cells in body}) == len(body)
