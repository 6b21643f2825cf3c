"""A Word document on A4, with real headings, captions and tables."""

import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.layout import GUTTER, WIDE_FONT, Part, fitted, width

_TEXT_WIDTH, _TALLEST_PICTURE = Mm(174), Mm(228)
_CELL_POINTS = 8
_ROWS_KEPT_TOGETHER = 24
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Size, bold, and the space before and after, in points.
_STYLES = {
    "Normal": (10.5, False, 0, 7),
    "Title": (20, True, 0, 10),
    "Heading 1": (15, True, 18, 6),
    "Heading 2": (12, True, 14, 4),
    "Heading 3": (10.5, True, 10, 4),
    "Caption": (9.5, True, 12, 4),
    "Note": (8.5, False, 4, 10),
    "Code": (8, False, 0, 7),
    "Cell": (_CELL_POINTS, False, 1.5, 1.5),
}


def printable(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _table_xml(part: Part) -> str:
    """Written as text, since python-docx takes seconds over a few thousand cells."""
    table = part.exhibit
    gutter = round(GUTTER * _CELL_POINTS * 20)  # in twentieths of a point, as are the widths
    room = _TEXT_WIDTH.twips - gutter * len(part.shares)
    widths = [int(share * room) + gutter for share in part.shares]

    def row(cells: Sequence[str], number: int) -> str:
        is_heading = number < 0
        look = '<w:shd w:val="clear" w:fill="E4E7EB"/>' if number == table.marked_row else ""
        if is_heading:
            look = f'<w:tcBorders>{_rule("bottom", 4)}</w:tcBorders><w:vAlign w:val="bottom"/>'
        may_part = len(table.rows) > _ROWS_KEPT_TOGETHER and 2 <= number < len(table.rows) - 3
        keep = "" if may_part else "<w:keepNext/>"
        xml = f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * is_heading}</w:trPr>"
        for place, cell in enumerate(cells):
            side = "left" if place in table.text_columns else "right"
            text = "<w:br/>".join(
                f"<w:t>{escape(printable(line))}</w:t>" for line in part.lines(place, cell)
            )
            xml += (
                f'<w:tc><w:tcPr><w:tcW w:w="{widths[place]}" w:type="dxa"/>{look}'
                f'</w:tcPr><w:p><w:pPr><w:pStyle w:val="Cell"/>{keep}<w:jc w:val="{side}"/></w:pPr>'
                f"<w:r>{text}</w:r></w:p></w:tc>"
            )
        return xml + "</w:tr>"

    margins = "".join(f'<w:{side} w:w="{gutter // 2}" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{each}"/>' for each in widths)
    rows = "".join(row(cells, at) for at, cells in enumerate([table.header, *table.rows], -1))
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{_rule('top', 8)}{_rule('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
    )


class WordDocument:
    def __init__(self, title: str, notice: str | None) -> None:
        """The notice heads every page."""
        self._document = document = docx.Document()
        about = document.core_properties
        about.title, about.author, about.comments = title[:255], "", "Made by heart-assets"
        about.created = about.modified = datetime.now(UTC)
        self._style_ids = {name: self._define(name, *look) for name, look in _STYLES.items()}
        self._style_ids["List Bullet"] = document.styles["List Bullet"].style_id
        # The next run replaces the file, so Word should steer an author to a copy.
        read_only = f'<w:writeProtection {nsdecls("w")} w:recommended="1"/>'
        document.settings.element.insert(0, parse_xml(read_only))
        page = document.sections[0]
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = Mm(18)
        page.top_margin = page.bottom_margin = Mm(22)
        if notice:
            page.header.paragraphs[0].add_run(notice).bold = True
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        number = f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
        footer._p.append(parse_xml(number))

    def _define(self, name: str, size: float, bold: bool, before: float, after: float) -> str:
        styles = self._document.styles
        style: Any = (
            styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        style.element._remove_rPr()  # the template's theme fonts would outrank ours
        font, spacing = style.font, style.paragraph_format
        font.name = "Courier New" if name == "Code" else "Arial"
        font.size, font.bold, font.color.rgb = Pt(size), bold, RGBColor(0, 0, 0)
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if name == "Normal" else 1
        spacing.keep_with_next = bold
        return str(style.style_id)

    def paragraph(self, text: str, style: str = "Normal") -> Any:
        paragraph = self._document.add_paragraph(printable(text))
        paragraph._p.style = self._style_ids[style]  # by name, it searches every style each time
        return paragraph

    def table(self, exhibit: Exhibit) -> None:
        room = _TEXT_WIDTH.pt / _CELL_POINTS
        for at, part in enumerate(fitted(exhibit, room, lambda text: WIDE_FONT * width(text))):
            if at:
                self.paragraph("Continued.", "Caption")
            self._document.element.body.sectPr.addprevious(parse_xml(_table_xml(part)))
        self.paragraph(exhibit.note, "Note")

    def picture(self, png: bytes, description: str) -> None:
        paragraph = self.paragraph("")
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(png))
        scale = min(1, _TEXT_WIDTH / shape.width, _TALLEST_PICTURE / shape.height)
        shape.width, shape.height = int(shape.width * scale), int(shape.height * scale)
        shape._inline.docPr.set("descr", description)

    def save(self, path: Path) -> None:
        self._document.save(str(path))
