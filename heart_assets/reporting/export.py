"""Tables as CSV and LaTeX. Users' text stays text in both."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.spreadsheet import escape_formula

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
        # After the \\ that ends a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
    | {sign: f"${command}$" for sign, command in _MATH.items()}
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
)


def write_csv(path: Path, frame: pd.DataFrame, notice: str | None) -> None:
    frame = frame.copy()
    for place, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(place, frame.iloc[:, place].map(escape_formula, na_action="ignore"))
    if notice:
        frame["notice"] = notice
    frame.to_csv(
        path, index=False, header=[escape_formula(name) for name in frame], lineterminator="\r\n"
    )


def _latex_text(text: str) -> str:
    """Letters that would stop pdfLaTeX are set by XeLaTeX and LuaLaTeX, and numbered otherwise."""

    def by_engine(letters: re.Match[str]) -> str:
        numbers = " ".join(f"U+{ord(letter):04X}" for letter in letters[0])
        return rf"{{\ifdefined\Umathcode {letters[0]}\else({numbers})\fi}}"

    return _UNKNOWN_TO_PDFLATEX.sub(by_engine, unicodedata.normalize("NFC", text).translate(_LATEX))


def as_latex(exhibit: Exhibit, notice: str | None) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(_latex_text(cell) for cell in cells) + r" \\"

    columns = range(len(exhibit.header))
    alignment = "".join("l" if column in exhibit.text_columns else "r" for column in columns)
    caption = " ".join(filter(None, [f"{exhibit.title}.", notice, exhibit.note]))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,longtable}",
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{_latex_text(caption)}}} \\",
            r"\toprule",
            line(list(exhibit.header)),
            r"\midrule",
            r"\endhead",
            *(line(list(row)) for row in exhibit.rows),
            r"\bottomrule",
            "\\end{longtable}\n",
        ]
    )
