"""The examples in the docs, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from heart_assets import run_study
from heart_assets.errors import StudyError
from heart_assets.home import PACKAGE
from heart_assets.science.fitting.plan import plan_models
from heart_assets.study import parse_study
from heart_assets.workflow.outputs import TABLES
from heart_assets_tests.platform.support import cohort_frame, heart, query, write_study

DOCS = PACKAGE.parent / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_walkthrough(heart_home):
    for line in "".join(examples("walkthrough.md", "sh")).splitlines():
        done = heart(heart_home, *shlex.split(line)[1:], cwd=PACKAGE.parent)
    header, *rows = done.stdout.splitlines()
    assert ("risk" in header.split(","), len(rows)) == (True, 270)


def test_the_notebook_example(monkeypatch):
    monkeypatch.chdir(PACKAGE.parent)
    [example], names = examples("walkthrough.md", "python"), {}
    exec(example, names)
    results = names["results"]
    scores = results.metrics.query("metric == 'roc_auc'").set_index("model")["mean"]
    assert scores[["logistic_regression", "bayes"]].between(0.8, 0.95).all()
    assert "Sex: female" in results.report.read_text()


def test_the_api_never_overwrites_a_study_of_the_users(heart_home):
    before = write_study(heart_home).read_text()
    with pytest.raises(StudyError, match="taken"):
        run_study(cohort_frame(), "event", name="small")
    assert (heart_home / "studies" / "small.toml").read_text() == before


def test_the_warehouse_page_has_working_queries_and_every_table(finished_home):
    queries = examples("warehouse.md", "sql")
    assert len(queries) >= 5
    for sql in queries:
        assert query(finished_home, sql.replace("cleveland", "small")), sql
    page = (DOCS / "warehouse.md").read_text()
    assert [name for name in TABLES if f"`{name}`" not in page] == []


def test_the_example_study_is_valid():
    [example] = examples("studies.md", "toml")
    assert len(plan_models(parse_study(example, Path("example.toml")))) == 3


def test_every_link_between_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
