import csv
import re
import shutil
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from lxml import html
from PIL import Image
from scipy.special import expit

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.export import as_frame
from heart_assets.reporting.figures.canvas import render
from heart_assets.reporting.word import printable
from heart_assets.reporting.wording import as_published_notice
from heart_assets.science.schemes.base import Fold
from heart_assets.workflow.outputs import FIGURES, render_figure
from heart_assets_tests.browser import CHROMIUM, open_browser
from heart_assets_tests.results.studies import (
    full_tables,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)
from heart_assets_tests.results.test_latex import latex_faults, needs_pdflatex

HOSTILE = '=1+$\\x$<script>alert(1)</script>"; drop table_%&\x01\n心'


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A replication as published that has every figure, with a hostile name in every place."""
    tables = full_tables("leave_one_site_out", "tuned_ensembles", HOSTILE)
    return publish(tmp_path_factory.mktemp("report"), tables), tables


@pytest.fixture(scope="module")
def widest(tmp_path_factory):
    """Fourteen models with long names."""
    cohort, log_odds = make_cohort()
    names = ["β-blocker ≥65 年齢 W&M_50%", "WWWW" * 12, "Network 4 (64-32, batch norm, dropout)"]
    names += [f"Gradient boosting {number}" for number in range(11)]
    risks = noisy_risks(log_odds, {name: 0.2 + at / 4 for at, name in enumerate(names)})
    tables = tables_for(make_study(validation="repeats = 2"), cohort, risks)
    return publish(tmp_path_factory.mktemp("widest"), tables, figures=False), tables


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_every_figure_is_saved_as_text_and_carries_the_notice(hostile):
    page, tables = hostile
    texts = {}
    for spec in (spec for spec in FIGURES if spec.applies(tables.evidence.study)):
        assert (page.parent / "figures" / f"{spec.name}.png").read_bytes().startswith(b"\x89PNG")
        svg = ElementTree.parse(page.parent / "figures" / f"{spec.name}.svg").getroot()
        assert not [element for element in svg.iter() if element.tag.endswith("script")]
        texts[spec.name] = "".join(svg.itertext())
        lines = as_published_notice(tables.evidence.study).split(". ")
        assert all(line in texts[spec.name] for line in lines)
    assert "=1+$\\x$<script>" in texts["ranking"]


def test_every_exported_table_carries_the_notice_and_no_formula(hostile):
    page, tables = hostile
    notice = as_published_notice(tables.evidence.study)
    for path in (page.parent / "tables").glob("*.csv"):
        rows = read_csv(path)
        assert {row[-1] for row in rows[1:]} == {notice}
        assert "row_id" not in rows[0]
        assert not [cell for row in rows for cell in row if cell.startswith("=")], path.name
    assert [f"'{HOSTILE}", "numeric"] in [
        row[:2] for row in read_csv(page.parent / "tables" / "column_roles.csv")
    ]
    assert tables["verdicts"]["verdict"].item().startswith(notice)


def test_latex_holds_only_our_own_commands(hostile):
    page, tables = hostile
    ours = (
        r"\\(begin|end|end(first)?head|endlastfoot|caption|(top|mid|bottom)rule|text[a-z]+)\b"
        r"|\\((begin|end)group|footnotesize|setlength|tabcolsep|LTcapwidth|linewidth|tableroom)\b"
        r"|\\(edef|dimexpr|the|relax|ragged(left|right)|tabularnewline|(allow|line)break)\b"
        r"|\\(multicolumn|addlinespace|addtocounter|ifdefined|Umathcode|else|fi)\b|\\[\\&%$#_{}]"
        r"|\$(-|\^2|\\(pm|chi|rightarrow))\$"
    )
    paths = list((page.parent / "tables").glob("*.tex"))
    assert len(paths) > 20
    for path in paths:
        body = path.read_text("utf-8").split("\n", 1)[1]
        assert as_published_notice(tables.evidence.study) in body
        assert not re.search(r"[\\%$#_<>\x01]", re.sub(ours, "", body)), path.name


@needs_pdflatex
@pytest.mark.parametrize("report", ["hostile", "widest"])
def test_every_latex_table_compiles_and_fits_a4(report, request, tmp_path):
    paths = sorted((request.getfixturevalue(report)[0].parent / "tables").glob("*.tex"))
    assert len(paths) > 15
    assert latex_faults(tmp_path, *(path.read_text("utf-8") for path in paths)) == []


def test_every_png_has_300_dpi_on_white(hostile):
    paths = list((hostile[0].parent / "figures").glob("*.png"))
    assert len(paths) > 15
    for path in paths:
        points = float(ElementTree.parse(path.with_suffix(".svg")).getroot().get("width")[:-2])
        with Image.open(path) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            assert image.width == pytest.approx(points / 72 * 300, abs=1)
            assert image.convert("RGB").getpixel((0, 0)) == (255, 255, 255)


def test_the_manuscript_has_all_that_the_page_has(hostile):
    path, tables = hostile
    page = html.fromstring(printable(path.read_text("utf-8")))
    document = docx.Document(path.with_name("manuscript.docx"))
    paragraphs = [(each.style.name, each.text) for each in document.paragraphs]
    headings = [text for style, text in paragraphs if style == "Heading 1"]
    assert headings == ["Summary", "Methods", "Results", "Appendix", "TRIPOD+AI"]
    captions = [text for style, text in paragraphs if style == "Caption" and text != "Continued."]
    assert [text.split(".")[0] for text in captions] == [
        number.rstrip(".") for number in page.xpath("//p[@class='title']/b/text()")
    ]
    assert len(document.inline_shapes) == len(page.xpath("//img")) > 15
    assert max(shape.width.mm for shape in document.inline_shapes) < 174.1
    written = "".join("".join(document.element.xpath("//w:t/text()")).split())
    for element in page.xpath("//main//*[self::p[not(@class)] or self::td[@data-heading]]"):
        assert "".join(element.text_content().split()) in written
    checklist = {row.cells[0].text: row.cells[2].text for row in document.tables[-1].rows}
    assert len(checklist) == 53
    assert document.settings.element.xpath("w:writeProtection/@w:recommended") == ["1"]
    assert page.xpath("//*[@id='leaderboard']//b/text()")[0].rstrip(".") in checklist["23a"]
    assert document.sections[0].header.paragraphs[0].text == as_published_notice(
        tables.evidence.study
    )


@pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice"
)
def test_libreoffice_opens_the_manuscript_and_breaks_no_number(widest, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    manuscript = widest[0].with_name("manuscript.docx")
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", manuscript]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True, timeout=200)
    shown = subprocess.check_output(["pdftotext", "-raw", "manuscript.pdf", "-"], cwd=tmp_path)
    cells = " ".join(docx.Document(manuscript).element.xpath("//w:tc//w:t/text()"))
    written, seen = (Counter(re.findall(r"−?\d+\.\d+", text)) for text in (cells, shown.decode()))
    assert written.total() > 1000
    assert not written - seen


_CUT_NUMBERS = """[...document.querySelectorAll('td.number span, td.number small')].filter(each => {
    const box = each.getBoundingClientRect();
    return box.right > innerWidth || box.height > 2 * parseFloat(getComputedStyle(each).fontSize)
}).map(each => each.textContent)"""
_STACKED = "[...document.querySelectorAll('thead')].filter(each => !each.offsetHeight).length"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_reads_on_a_phone_a_tablet_and_paper(hostile, widest):
    with open_browser() as browser:
        page = browser.new_page()
        for path in (hostile[0], widest[0]):
            page.goto(path.as_uri())
            # 688 px is what the margins leave of A4.
            for media, width in (("screen", 390), ("screen", 600), ("screen", 768), ("print", 688)):
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") == width
                assert page.evaluate(_CUT_NUMBERS) == []
                for figure in page.locator("figure").all() if width == 390 else ():
                    name = figure.get_attribute("id").removeprefix("figure-")
                    svg = ElementTree.parse(path.parent / "figures" / f"{name}.svg").getroot()
                    scale = figure.locator("img").bounding_box()["width"] / float(
                        svg.get("width")[:-2]
                    )
                    assert 8.5 * scale >= 10, name
                    assert figure.locator("img").bounding_box()["width"] <= width, name
        assert page.evaluate(_STACKED) == 0, "on paper, every table keeps its columns"
        browser.close()


@pytest.mark.parametrize("name", ["ranking", "calibration", "importance", "correlations"])
def test_a_figure_of_fourteen_models_fits_a_phone_and_a_page(widest, name):
    tables = widest[1]
    names = [f"Systolic blood pressure at visit {at} (mm Hg)" for at in range(21)]
    pairs = pd.MultiIndex.from_product([names, names], names=["column_a", "column_b"])
    pairs = pairs.to_frame(index=False)
    shown = {each: tables[each] for each in ("ranking", "metrics")} | {
        "calibration_curves": tables["calibration_curves"],
        "calibration_groups": tables["calibration_groups"],
        "correlations": pairs.assign(correlation=0.3, with_outcome=pairs["column_b"] == names[-1]),
        "importance": tables["ranking"][["model"]].merge(
            pd.DataFrame({"predictor": names, "mean": 0.01}), how="cross"
        ),
    }
    svg = ElementTree.fromstring(render_figure(name, tables.evidence.study, shown).svg)
    width, height = (float(svg.get(side)[:-2]) / 72 for side in ("width", "height"))
    assert width * 85 <= 390  # the pixels to an inch at which its text is 10 px
    assert 8.5 * min(1, 240 / 25.4 / height) >= 8  # points, in print


def test_ticks_stand_at_their_values_and_their_labels_never_touch():
    def draw(canvas, _):
        canvas.open(4.5, 2)
        canvas.axes(0.5, 0.5, 1.75, 1).set(xlim=(-0.055, 0.05), ylim=(0, 10))

    svg = ElementTree.fromstring(render(draw, make_study(), {})[0])
    across = {each.text: float(each.get("x")) / 72 for each in svg.iterfind(".//{*}text")}
    assert {"−0.05", "0.05", "10"} <= set(across)
    assert "−0.025" not in across
    assert across["0.05"] == pytest.approx(0.5 + 1.75)
    assert across["−0.05"] == pytest.approx(0.5 + 1.75 * 0.005 / 0.105)


def test_the_printed_equation_is_whole_and_gives_the_risks(tmp_path):
    cohort, log_odds = make_cohort(60)
    tables = tables_for(make_study(validation='scheme = "holdout"'), cohort, {"a": expit(log_odds)})
    random = np.random.default_rng(0)
    # Values far from zero, like calendar years, make the terms nearly cancel the intercept.
    slopes, patients = random.normal(0, 0.1, 80), random.normal(2020, 1, (50, 80))
    intercept = -2020 * slopes.sum()
    tables["equations"] = pd.DataFrame(
        {
            "model": "a",
            "predictor": [None, *(f"x{at}" for at in range(80))],
            "term": ["intercept", *["linear"] * 80],
            "coefficient": [intercept, *slopes],
        }
    ).reindex(columns=tables["equations"].columns)
    page = html.fromstring(publish(tmp_path, tables, figures=False).read_text("utf-8"))
    on_page = page.xpath("//*[@id='equation_a']//td[2]/span/text()")
    in_csv = pd.read_csv(tmp_path / "tables" / "equation_a.csv")["Coefficient"].to_numpy()
    assert [float(text.replace("−", "-")) for text in on_page] == pytest.approx(in_csv, rel=1e-14)
    assert expit(in_csv[0] + patients @ in_csv[1:]) == pytest.approx(
        expit(intercept + patients @ slopes), abs=1e-8
    )


def test_the_numbers_of_the_pages_tables_read_as_numbers(widest):
    folder = widest[0].parent / "tables"
    for name in ("overall_metrics", "calibration_metrics", "risks_compared", "thresholds"):
        table = pd.read_csv(folder / f"{name}.csv").iloc[:, 1:].filter(regex="(?<!mark)$")
        assert list(table.select_dtypes("number")) == list(table), name
    gaps = pd.read_csv(folder / "against_leader.csv")["Difference"].dropna()
    assert len(gaps) == 13
    assert (gaps < 0).all()


def test_a_csv_has_a_column_for_each_number_in_a_cell():
    header = ["Name", "Mean", "Range", "Share", "Level"]
    rows = [
        ["1,000", "−1,234.5 (−2,000.0 to 1e−05) *", "−1 to 2", "5%", "10 to 20"],
        ["−1", "206 (68.0%)", "–", "–", "1,5"],
    ]
    assert as_frame(Exhibit("t", "", header, rows)).to_dict("list") == {
        "Name": ["1,000", "−1"],
        "Mean": ["-1234.5", "206"],
        "Mean, low": ["-2000.0", ""],
        "Mean, high": ["1e-05", ""],
        "Mean, %": ["", "68.0"],
        "Mean, mark": ["*", ""],
        "Range, low": ["-1", ""],
        "Range, high": ["2", ""],
        "Share, %": ["5", ""],
        "Level": ["10 to 20", "1,5"],
    }


def test_numbers_are_exported_in_full(hostile):
    page, tables = hostile
    exported = pd.read_csv(page.parent / "tables" / "metrics.csv")
    assert exported["mean"].to_numpy() == pytest.approx(tables["metrics"]["mean"].to_numpy())


def test_the_page_shows_what_moved_and_the_papers_figures(hostile):
    text = hostile[0].read_text("utf-8")
    assert "<body>\n<!--stale-->" in text
    for words in ("0.750 → 0.800", "from 290 to 300 rows", "98.15", "numpy 2.4.6", "seed 42"):
        assert words in text


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_opens_offline_in_a_browser(hostile):
    path, events, requests = hostile[0], [], []
    with open_browser() as browser:
        page = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: events.append(happened))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
        scripts, text = page.locator("script").count(), page.inner_text("body")
        overflow = page.evaluate("document.documentElement.scrollWidth > innerWidth")
        browser.close()
    assert (events, scripts, overflow) == ([], 0, False)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert drawn == [True for spec in FIGURES if spec.applies(hostile[1].evidence.study)]
    assert len(ids) == len(set(ids))
    for link in links:
        assert link[1:] in ids if link.startswith("#") else (path.parent / link).is_file(), link
    assert "<script>alert(1)</script>" in text
    assert "not a medical device" in text
    assert not re.search(r"\bnan\b|<NA>", text)


def test_paper_one_says_at_the_top_that_its_label_is_inverted(tmp_path):
    page = publish(tmp_path, full_tables("repeated_folds", "nested_comparison"), figures=False)
    text = page.read_text("utf-8")
    assert text.index("label is inverted") < text.index('class="headline"')
    assert "0.909 ± 0.041" in text
    assert "detectors of disease" in text


@pytest.mark.filterwarnings("error")
def test_one_useless_model_still_gets_a_whole_report(tmp_path):
    cohort, _ = make_cohort(60)
    tables = tables_for(make_study(validation='scheme = "holdout"'), cohort, {"a": np.zeros(60)})
    text = publish(tmp_path, tables).read_text("utf-8")
    assert "none should be used" in text
    assert "as published" not in text
    assert "notice" not in read_csv(tmp_path / "tables" / "leaderboard.csv")[0]


def test_a_holdout_without_events_says_that_nothing_can_be_judged(tmp_path):
    cohort, log_odds = make_cohort(60)
    healthy = np.flatnonzero(cohort.sample.outcome == 0)[:10]
    tables = tables_for(
        make_study(validation='scheme = "holdout"'),
        cohort,
        noisy_risks(log_odds, {"a": 1, "b": 2}),
        folds=[Fold(0, 0, np.setdiff1d(range(60), healthy), healthy)],
    )
    assert "No model can be judged" in publish(tmp_path, tables).read_text("utf-8")


def test_the_registries_load_no_heavy_library():
    code = (
        "import sys, heart_assets.reporting.report\n"
        "print({'matplotlib', 'statsmodels', 'scipy.stats', 'sklearn', 'docx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
