import csv
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from heart_assets.reporting.wording import as_published_notice
from heart_assets.science.schemes.base import Fold
from heart_assets.workflow.outputs import FIGURES
from heart_assets_tests.browser import CHROMIUM, open_browser
from heart_assets_tests.results.studies import (
    full_tables,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)

HOSTILE = '=1+$\\x$<script>alert(1)</script>"; drop table_%&\x01\n心'


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A replication as published that has every figure, with a hostile name in every place."""
    tables = full_tables("leave_one_site_out", "tuned_ensembles", HOSTILE)
    return publish(tmp_path_factory.mktemp("report"), tables), tables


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
        assert as_published_notice(tables.evidence.study) in texts[spec.name]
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
        r"\\(begin|end|endhead|caption|(top|mid|bottom)rule|text[a-z]+|[\\&%$#_{}])"
        r"|\$(-|\^2|\\(pm|chi|rightarrow))\$"
        r"|\\(ifdefined\\Umathcode|else|fi)\b"
    )
    paths = list((page.parent / "tables").glob("*.tex"))
    assert len(paths) > 20
    for path in paths:
        body = path.read_text("utf-8").split("\n", 1)[1]
        assert as_published_notice(tables.evidence.study) in body
        assert not re.search(r"[\\%$#_<>\x01]", re.sub(ours, "", body)), path.name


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
        "print({'matplotlib', 'statsmodels', 'scipy.stats', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
