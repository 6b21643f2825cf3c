"""Tables as LaTeX that fits the width of the text. Users' text stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.layout import GUTTER, Part, fitted, pieces, width

_ROOM = 345 / 8  # ems of \footnotesize across a plain A4 article, which has wide margins
_NUMBERED_LETTER = 5.5  # ems of “(U+5E74)”
_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATH = (
    _GREEK
    | {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
    | {sign: f"^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"−": "-", "⁺": "^+", "⁻": "^-", "±": r"\pm", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq"}
    | {"≈": r"\approx", "∞": r"\infty", "∆": r"\Delta", "→": r"\rightarrow", "←": r"\leftarrow"}
    | {"↑": r"\uparrow", "↓": r"\downarrow"}
)
# What pdfLaTeX sets with no package: Latin letters, but for those its default font lacks.
_SET_AS_IT_IS = "\x00-\x7f\xa0-ªº¬-¹¼-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĴ-ķĹ-ľŁ-ňŌ-ťŨ-űŴ-žȘ-ț–—‘’“”†‡•…‰€™"  # noqa: RUF001
_UNKNOWN_TO_PDFLATEX = re.compile(f"[^{_SET_AS_IT_IS}]+")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
    | {sign: f"${command}$" for sign, command in _MATH.items()}
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
)


def _by_engine(letters: re.Match[str]) -> str:
    """Letters that would stop pdfLaTeX are set by XeLaTeX and LuaLaTeX, and numbered otherwise."""
    numbers = " ".join(f"U+{ord(letter):04X}" for letter in letters[0])
    return rf"{{\ifdefined\Umathcode {letters[0]}\else\allowbreak({numbers})\allowbreak\fi}}"


def _text(text: str) -> str:
    return " ".join(
        r"\allowbreak{}".join(
            _UNKNOWN_TO_PDFLATEX.sub(_by_engine, piece.translate(_LATEX)) for piece in pieces(word)
        )
        for word in unicodedata.normalize("NFC", text).split(" ")
    )


def _measure(piece: str) -> float:
    numbered = _UNKNOWN_TO_PDFLATEX.search(piece.translate(_LATEX))
    return max(width(piece), _NUMBERED_LETTER if numbered else 0)


def _longtable(part: Part, caption: str, note: str) -> Iterator[str]:
    table = part.exhibit

    def line(cells: Sequence[str]) -> str:
        aligned = (
            (r"\raggedright " if place in table.text_columns else r"\raggedleft ")
            + r"\linebreak ".join(map(_text, part.lines(place, cell)))
            for place, cell in enumerate(cells)
        )
        return " & ".join(aligned) + r" \tabularnewline"

    # Rounded down, so that the columns never add up to more than the line.
    spec = "".join(rf"p{{{int(share * 1000) / 1000}\tableroom}}" for share in part.shares)
    head = [r"\toprule", line(table.header), r"\midrule"]
    yield rf"\edef\tableroom{{\dimexpr\the\linewidth-{2 * len(part.shares)}\tabcolsep\relax}}"
    yield rf"\begin{{longtable}}{{{spec}}}"
    yield from (rf"{caption} \\", *head, r"\endfirsthead", *head, r"\endhead")
    yield r"\bottomrule"
    if note:
        foot = r"p{\dimexpr\linewidth-2\tabcolsep-1pt}"
        yield r"\addlinespace[3pt]"
        yield rf"\multicolumn{{{len(part.shares)}}}{{{foot}}}{{\raggedright {_text(note)}}} \\"
    yield r"\endlastfoot"
    yield ("\n\\addlinespace[3pt]\n" if any(part.stacked) else "\n").join(map(line, table.rows))
    yield r"\end{longtable}"


def as_latex(exhibit: Exhibit, notice: str | None) -> str:
    caption = _text(" ".join(filter(None, [f"{exhibit.title}.", notice])))
    parts = list(fitted(exhibit, _ROOM, _measure))
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        r"\begingroup\footnotesize",
        rf"\setlength{{\tabcolsep}}{{{GUTTER / 2 * 8}pt}}\setlength{{\LTcapwidth}}{{\linewidth}}",
    ]
    for at, part in enumerate(parts):
        lines += [r"\addtocounter{table}{-1}"] if at else []
        title = r"\caption[]{Continued.}" if at else rf"\caption{{{caption}}}"
        lines += _longtable(part, title, exhibit.note if part is parts[-1] else "")
    return "\n".join([*lines, r"\endgroup", ""])
