"""Exported LaTeX compiles, whatever letters a cohort's names hold."""

import re
import shutil
import subprocess

import pytest

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.export import as_latex


def latex_of(*cells):
    return as_latex(Exhibit("t", cells[0], ["Name"], [[cell] for cell in cells]), None)


def test_greek_letters_and_signs_become_commands():
    text = latex_of("β-blocker ≥65", "ΔSpO₂ λ")
    assert text.isascii()
    assert r"$\beta$-blocker $\geq$65" in text
    assert r"$\Delta$SpO$_2$ $\lambda$" in text


def test_other_scripts_are_kept_for_the_engines_that_can_set_them():
    text = latex_of("Größe 年齢")
    assert r"Größe {\ifdefined\Umathcode 年齢\else(U+5E74 U+9F62)\fi}" in text
    assert "年" not in re.sub(r"\\ifdefined.*?\\else", "", text)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_letter_compiles(tmp_path):
    letters = [*range(0x530), *range(0x1E00, 0x2300), 0x5E74, 0xFEFF, 0xFFFD, 0x1F600]
    cells = ["".join(map(chr, letters[at : at + 8])) for at in range(0, len(letters), 8)]
    (tmp_path / "page.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
        f"\n{latex_of('β возраст ≥', '[1]', '*', *cells)}\\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, re.findall(r"^!.*", done.stdout, re.MULTILINE)
