"""Tables as CSV and LaTeX. Users' text stays text in both."""

from pathlib import Path

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.spreadsheet import escape_formula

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
        "−": "$-$",
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
        "χ": r"$\chi$",
        "²": "$^2$",
    }
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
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


def as_latex(exhibit: Exhibit, notice: str | None) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    columns = range(len(exhibit.header))
    alignment = "".join("l" if column in exhibit.text_columns else "r" for column in columns)
    caption = " ".join(filter(None, [f"{exhibit.title}.", notice, exhibit.note]))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,longtable}",
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{caption.translate(_LATEX)}}} \\",
            r"\toprule",
            line(list(exhibit.header)),
            r"\midrule",
            r"\endhead",
            *(line(list(row)) for row in exhibit.rows),
            r"\bottomrule",
            "\\end{longtable}\n",
        ]
    )
