"""Excel and OpenDocument sheets: typed cells, merged ranges, and formulas without values."""

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch, OpenFile, check_bytes
from heart_assets.reading.cells import label
from heart_assets.reading.formats import choose
from heart_assets.reading.layout import HEAD_ROWS, find_layout, without_filler
from heart_assets.reading.source import check_size

Range = tuple[tuple[int, int], tuple[int, int]]  # its first and last (row, column), from 0

_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)(?<!/)>(.*?)</c>', re.DOTALL)
_NO_VALUE = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")
_DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")
_OPEN_DOCUMENT = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def read_workbook(file: OpenFile) -> Iterator[Batch]:
    import python_calamine as calamine

    try:
        archive = zipfile.ZipFile(file.content) if zipfile.is_zipfile(file.content) else None
        rows, top, title = _cells(file, archive)
        uncomputed = _first_uncomputed(archive, title) if archive else None
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{file.name}: cannot be read as a workbook: {error}") from None
    texts = ((line, list(map(label, cells))) for line, cells in enumerate(rows, top[0] + 1))
    filled = (record for record in texts if "".join(record[1]).strip())
    layout = find_layout(list(islice(filled, HEAD_ROWS)), file.name)
    rows = rows[layout.first_line - top[0] - 1 :]
    written, numbers = {}, {}
    for name, cells in zip(layout.names, zip(*rows, strict=True), strict=True):
        values = _durations_as_hours(cells)
        written[name] = pd.array(list(map(label, values)), dtype="str")
        stored = np.array([v if type(v) is float and abs(v) < 1e15 else np.nan for v in values])
        # Whole numbers read the same under any decimal mark.
        if (stored % 1 > 0).any():
            numbers[name] = stored
    lines = layout.first_line + np.arange(len(rows))
    batch = Batch(file.name, pd.DataFrame(written), lines, numbers=numbers)
    batch = replace(without_filler(batch, layout), notes=layout.notes(file.name))
    # Only a row of totals may do without its values.
    misfits = {
        line: f"{file.name}, line {line}, column {layout.names[place - top[1]]!r}: a formula "
        "whose value was never computed. Open the file in a spreadsheet program, and save it."
        for line, place in uncomputed or []
        if line in batch.line and 0 <= place - top[1] < len(layout.names)
    }
    yield replace(batch, misfits=misfits)


def _cells(
    file: OpenFile, archive: zipfile.ZipFile | None
) -> tuple[list[list[Any]], tuple[int, int], str]:
    """The chosen sheet's rows with merged ranges filled, where they start, and its title."""
    import python_calamine as calamine

    content = file.content
    if archive is not None:
        check_bytes(f"{file.name}, unpacked", sum(part.file_size for part in archive.filelist))
        content = _without_far_spaces(archive, file.name) or content
    open_document = archive is not None and "content.xml" in archive.namelist()
    content.seek(0)
    with calamine.load_workbook(content) as book:
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if file.table or sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=not open_document)
            for title in visible
        }
    tables = [title for title, one in sheets.items() if min(one.height, one.width) > 1]
    title = choose(visible if file.table else tables or visible, file.table, "sheet", file.name)
    sheet = sheets[title]
    check_size(file.name, sheet.height, sheet.width)
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    merged = _spans(archive, title) if archive and open_document else sheet.merged_cell_ranges
    for (first_row, first), (last_row, last) in merged:
        # A range across the whole table is a title, or heads a section.
        across = last - first + 1 >= sheet.width > 2
        if not across and 0 <= first_row - top < len(rows) and 0 <= first - left < sheet.width:
            value = rows[first_row - top][first - left]
            for row in rows[first_row - top : last_row - top + 1]:
                for place in range(first - left, min(last - left + 1, sheet.width)):
                    row[place] = value
    return rows, (top, left), title


def _durations_as_hours(cells: tuple[Any, ...]) -> tuple[Any, ...]:
    """Under 24 hours, a duration comes as a time of day; over, OpenDocument's comes as text."""

    def hours(cell: Any) -> Any:
        if isinstance(cell, datetime.timedelta):
            return cell.total_seconds() / 3600
        if isinstance(cell, datetime.time):
            return cell.hour + cell.minute / 60 + cell.second / 3600
        if isinstance(cell, str) and (parts := _DURATION.fullmatch(cell)):
            return int(parts[1]) + int(parts[2]) / 60 + float(parts[3]) / 3600
        return cell

    lasting = any(
        type(cell) is datetime.timedelta or (type(cell) is str and _DURATION.fullmatch(cell))
        for cell in cells
    )
    return tuple(map(hours, cells)) if lasting else cells


def _spans(archive: zipfile.ZipFile, title: str) -> Iterator[Range]:
    """OpenDocument's merged ranges, which calamine does not give."""

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_OPEN_DOCUMENT}number-{what}", 1))

    if b"-spanned" not in (content := archive.read("content.xml")):
        return
    for table in ElementTree.fromstring(content).iter(f"{_OPEN_DOCUMENT}table"):
        if table.get(f"{_OPEN_DOCUMENT}name") != title:
            continue
        top = 0
        for row in table.iter(f"{_OPEN_DOCUMENT}table-row"):
            left = 0
            for cell in row:
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    yield (top, left), (top + height - 1, left + width - 1)
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")


def _place(letters: bytes) -> int:
    return sum((sign - 64) * 26**power for power, sign in enumerate(reversed(letters))) - 1


def _first_uncomputed(archive: zipfile.ZipFile, title: str) -> list[tuple[int, int]]:
    """The lines and columns of the first formulas without a value. calamine reads them as empty."""
    if "xl/workbook.xml" not in archive.namelist():
        return []
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
    link = next(value for name, value in attributes.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    content = archive.read(posixpath.join("/xl", target).lstrip("/"))
    cells = (
        _CELL.match(content, content.rfind(b"<c ", 0, found.start()))
        for found in _NO_VALUE.finditer(content)
    )
    # A formula that gave an empty text has its type.
    bare = (cell for cell in cells if cell and b't="str"' not in cell[3])
    return [(int(cell[2]), _place(cell[1])) for cell in islice(bare, HEAD_ROWS)]


def _without_far_spaces(archive: zipfile.ZipFile, name: str) -> IO[bytes] | None:
    """A copy without cells of mere spaces, if a sheet is far larger than what it holds.

    calamine takes 32 bytes for every cell up to the last that is filled.
    """
    sparse = []
    for part in archive.filelist:
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename):
            with archive.open(part) as sheet:
                last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if last and (_place(last[1]) + 1) * int(last[2]) > max(part.file_size, 100_000):
                sparse.append(part.filename)
    if not sparse:
        return None
    blank = set()
    if "xl/sharedStrings.xml" in archive.namelist():
        texts = ElementTree.fromstring(archive.read("xl/sharedStrings.xml"))
        blank = {b"%d" % n for n, text in enumerate(texts) if not "".join(text.itertext()).strip()}

    def kept(cell: re.Match[bytes]) -> bytes:
        value = re.sub(rb"<[^>]*>", b"", cell[4]).strip()
        return b"" if not value or (b't="s"' in cell[3] and value in blank) else cell[0]

    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as trimmed:
        for part_name in dict.fromkeys(archive.namelist()):
            content = archive.read(part_name)
            if part_name in sparse:
                content = _CELL.sub(kept, content)
                cells = [(int(cell[2]), _place(cell[1]) + 1) for cell in _CELL.finditer(content)]
                check_size(name, *np.max(cells or [(0, 0)], axis=0))
            trimmed.writestr(part_name, content)
    return copy
