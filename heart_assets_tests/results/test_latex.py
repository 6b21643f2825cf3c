"""Exported LaTeX compiles and fits the page, whatever letters a cohort's names hold."""

import re
import shutil
import subprocess

import pytest

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.latex import as_latex

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def latex_faults(folder, *tables, engine="pdflatex"):
    """Errors, and each line, cell or table that is wider than its room in a plain A4 article."""
    (folder / "page.tex").write_text(
        r"\documentclass[a4paper]{article}\usepackage{booktabs,longtable}\begin{document}"
        f"\n{''.join(tables)}\\end{{document}}",
        encoding="utf-8",
    )
    command = [engine, "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    faults = re.findall(r"^(?:!|Overfull \\hbox).*\n.*", done.stdout, re.MULTILINE)
    assert faults or done.returncode == 0
    return faults


def latex_of(*cells):
    return as_latex(Exhibit("t", cells[0], ["Name"], [[cell] for cell in cells]), None)


def test_greek_letters_and_signs_become_commands():
    text = latex_of("β-blocker ≥65", "ΔSpO₂ λ")
    assert text.isascii()
    assert r"$\beta$-blocker $\geq$65" in text
    assert r"$\Delta$SpO$_2$ $\lambda$" in text


def test_other_scripts_are_kept_for_the_engines_that_can_set_them():
    text = latex_of("Größe 年齢")
    assert r"Größe {\ifdefined\Umathcode 年齢\else\allowbreak(U+5E74 U+9F62)\allowbreak\fi}" in text
    assert "年" not in re.sub(r"\\ifdefined.*?\\else", "", text)


@needs_pdflatex
def test_every_letter_compiles(tmp_path):
    letters = [*range(0x530), *range(0x1E00, 0x2300), 0x5E74, 0xFEFF, 0xFFFD, 0x1F600]
    cells = ["".join(map(chr, letters[at : at + 8])) for at in range(0, len(letters), 8)]
    assert latex_faults(tmp_path, latex_of("β возраст ≥", "[1]", "*", *cells)) == []


@needs_pdflatex
def test_a_table_that_is_too_wide_is_noticed(tmp_path):
    table = rf"\begin{{longtable}}{{l}}{'m' * 60}\\\end{{longtable}}"
    assert "Overfull" in latex_faults(tmp_path, table)[0]


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_many_columns_of_any_names_come_in_parts_that_fit(engine, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"needs {engine}")
    names = ["β≥65", "年齢" * 12, "a年b年c", r"\{$&#^_~%}", "W" * 70, "[x]*", "возраст", "ab" * 32]
    header = ["Model", *names, *(f"Site {at}" for at in range(12))]
    rows = [[name, *(f"−{at}.001 (−1,000.5 to 2.25)" for at in range(20))] for name in names]
    table = as_latex(Exhibit("t", " ".join(names), header, rows, " ".join(names)), None)
    assert table.count("Continued.") >= 2
    assert [table.count(f"$-${at}.001") for at in range(20)] == [len(names)] * 20
    assert latex_faults(tmp_path, table, engine=engine) == []
