"""The report as a manuscript for Word.

It is read off the finished page, so it has whatever the page has, under the same numbers.
"""

from collections.abc import Mapping
from pathlib import Path

from lxml import html
from lxml.html import HtmlElement

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.figures.registry import RenderedFigure
from heart_assets.reporting.word import WordDocument, printable

_BEFORE_RESULTS = ("verdict", "methods")
_AFTER_RESULTS = ("appendix", "tripod")
_BLOCKS = "./*[self::p or self::ul or self::ol or self::div or self::table or self::figure]"


def _words(element: HtmlElement) -> str:
    return " ".join(element.text_content().split())


def _name_of(place: HtmlElement) -> str:
    """“Table 3”, or else the heading of the section that holds the place."""
    names = place.xpath("./p[@class='title']/b") or place.xpath("ancestor-or-self::section/h2")
    return _words(names[0]).rstrip(".") if names else "Summary"


def _plain_table(table: HtmlElement) -> Exhibit:
    """One that the page writes itself, such as the checklist. On paper a link must name its end."""
    for link in table.xpath(".//a[starts-with(@href, '#')]"):
        for place in table.xpath("//*[@id=$name]", name=link.get("href")[1:]):
            if _name_of(place) not in _words(link.getparent()):
                link.text = f"{link.text} ({_name_of(place)})"
    header, *rows = ([_words(cell) for cell in row] for row in table.iter("tr"))
    return Exhibit("", "", header, rows, text_columns=tuple(range(len(header))))


class _Manuscript:
    def __init__(
        self,
        document: WordDocument,
        exhibits: Mapping[str, Exhibit],
        figures: Mapping[str, RenderedFigure],
    ) -> None:
        self.document, self.exhibits, self.figures = document, exhibits, figures

    def add(self, element: HtmlElement, level: int = 1) -> None:
        """`level` is that of a section's heading."""
        document, tag, name = self.document, element.tag, element.get("id", "")
        if "exhibit" in element.classes:
            document.paragraph(_words(element[0]), "Caption")
            document.table(self.exhibits[name])
        elif tag == "figure":
            document.paragraph(_words(element[0]), "Caption")
            document.picture(self.figures[name.removeprefix("figure-")].png, _words(element[0]))
            document.paragraph(_words(element.find("figcaption")), "Note")
        elif tag == "table":
            document.table(_plain_table(element))
        elif tag in ("h2", "h3"):
            document.paragraph(_words(element), f"Heading {level + (tag == 'h3')}")
        elif tag == "pre":
            document.paragraph(element.text_content().strip(), "Code")
        elif tag == "li":
            document.paragraph(_words(element), "List Bullet")
        elif tag in ("ul", "ol") or element.xpath(_BLOCKS):
            for child in element.iterchildren("*"):
                self.add(child, level)
        elif text := _words(element):
            paragraph = document.paragraph(text, "Note" if "note" in element.classes else "Normal")
            if {"headline", "fault"} & set(element.classes):
                paragraph.runs[0].bold = True
            if element.xpath("preceding-sibling::*[1][self::h2] and following-sibling::figure"):
                paragraph.paragraph_format.keep_with_next = True


def write_manuscript(
    path: Path,
    page: str,
    exhibits: Mapping[str, Exhibit],
    figures: Mapping[str, RenderedFigure],
    notice: str | None,
) -> None:
    root = html.document_fromstring(printable(page), html.HTMLParser(huge_tree=True))
    for links in root.find_class("files"):
        links.drop_tree()
    for severity in root.find_class("severity"):
        severity.text = f"{severity.text.capitalize()}:"
    for examples in root.iterfind(".//li//span[@class='note']"):
        examples.text = f" ({examples.text})"
    title = _words(root.find(".//title"))
    document = WordDocument(title, notice)
    manuscript = _Manuscript(document, exhibits, figures)
    sections = {section.get("id"): section for section in root.iterfind(".//main/section")}

    document.paragraph(title, "Title")
    for line in root.iterfind(".//header/p"):
        manuscript.add(line)
    document.paragraph("Summary", "Heading 1")
    for name in _BEFORE_RESULTS:
        manuscript.add(sections.pop(name))
    document.paragraph("Results", "Heading 1")
    for name, section in sections.items():
        manuscript.add(section, 1 if name in _AFTER_RESULTS else 2)
    document.save(path)
