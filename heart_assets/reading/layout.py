"""Where the table is among the first rows of a text file or a sheet, and its column names."""

from collections import Counter
from dataclasses import dataclass

from heart_assets.errors import InputError
from heart_assets.reading.cells import is_gap, is_number, key
from heart_assets.reading.source import column_names

Record = tuple[int, list[str]]  # a line number and its cells
HEAD_ROWS = 200


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]  # as written; empty for a file without one
    first_line: int  # of the data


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
    body = [cells for _, cells in records[len(records) // 2 :] if len(cells) == width]
    used = [place for place in range(width) if any(cells[place].strip() for cells in body)]
    numeric = [place for place in used if _mostly_numbers([cells[place] for cells in body])]
    full = [record for record in records if 2 * _filled(record[1]) > len(used)] or records
    above = []
    for record in full:
        if not _could_be_header(record[1], numeric, width):
            break
        above.append(record)
    if not above:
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
        key=lambda record: len({key(cell) for cell in record[1]} - {""}),
    )
    if len(header) == width - 1 and width - 1 in used and _has_row_names(body):
        header = ["", *header]
    header = header + [""] * (width - len(header))
    following = next((later for later, _ in records if later > line), None)
    if following is None:
        raise InputError(f"{name}: there are no rows below the header in line {line}.")
    return Layout(column_names(header, f"{name}, line {line}"), header, following)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _mostly_numbers(cells: list[str]) -> bool:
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
