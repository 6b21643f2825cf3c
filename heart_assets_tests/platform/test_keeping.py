"""Real studies in a home that is copied, altered, kept private and forgotten."""

import os
import shutil
import stat

import pandas as pd
import pytest

from heart_assets import run_study
from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets.warehouse.database import connect
from heart_assets_tests.platform.publications import files_holding
from heart_assets_tests.platform.support import PREDICTIONS, cohort_frame, heart, query

QUICK = {"validation": {"folds": 2, "repeats": 1}, "evaluation": {"bootstrap": 100}}


@pytest.mark.parametrize("link", ["followed", "lost"])
def test_a_copied_home_works_as_before(finished_home, heart_home, expected_predictions, link):
    shutil.copytree(finished_home, heart_home, copy_function=shutil.copy)
    if link == "lost":
        Home(heart_home).warehouse.unlink()
    assert "Deleted 0 files" in heart(heart_home, "clean").stdout
    assert "nothing has changed" in heart(heart_home, "run", "small").stderr
    with connect(Home(heart_home).warehouse, read_only=True) as warehouse:
        assert warehouse.sql(PREDICTIONS).fetchall() == expected_predictions


def test_a_home_that_moves_alone_still_finds_its_data(heart_home, tmp_path):
    from heart_assets.study import load_study

    cohort_frame().to_csv(tmp_path / "mine.csv", index=False)
    heart(heart_home, "init", tmp_path / "mine.csv", "--outcome", "event")
    (tmp_path / "far").mkdir()
    study = load_study(heart_home.rename(tmp_path / "far" / "home") / "studies" / "mine.toml")
    assert study.resolve(study.data.files[0]) == tmp_path / "mine.csv"


def test_a_dropped_table_is_stale_and_is_made_again(home):
    metrics = query(home, "from metrics order by all")
    with connect(Home(home).warehouse) as session:
        session.execute("drop table metrics; drop table cohorts.small; delete from folds")
    assert "rows in cohorts.small, folds, metrics" in heart(home, "status").stdout
    heart(home, "run", "small")
    assert query(home, "from metrics order by all") == metrics
    assert query(home, "select count(*) from cohorts.small join folds using (row_id)") == [(120,)]
    assert "fresh" in heart(home, "status").stdout


def test_a_manuscript_that_was_edited_in_place_is_kept(home):
    manuscript = Home(home).report("small").with_name("manuscript.docx")
    manuscript.write_bytes(b"A week of writing")
    assert "manuscript.docx was edited" in heart(home, "run", "small").stderr
    heart(home, "clean")
    [kept] = manuscript.parent.glob("*_edited_*")
    assert kept.read_bytes() == b"A week of writing"
    assert manuscript.read_bytes().startswith(b"PK")


def test_a_study_whose_file_is_gone_is_stale(home):
    (Home(home).studies / "small.toml").unlink()
    assert "fresh" not in heart(home, "status").stdout
    assert query(home, "select stale_reason from studies") == [("its study file is missing",)]


def test_files_are_private_in_a_folder_that_was_not(finished_home):
    made = [path for path in finished_home.rglob("*") if "studies" not in path.parts]
    assert stat.S_IMODE(finished_home.stat().st_mode) & 0o077 == 0o077 & ~current_umask()
    assert len(made) > 50
    assert [path for path in made if path.stat().st_mode & 0o077] == []


def current_umask():
    os.umask(mask := os.umask(0))
    return mask


def test_dagster_holds_no_row(finished_home):
    markers = pd.read_csv(Home(finished_home).studies / "small.csv")["marker"].sort_values()
    risks = query(finished_home, "select risk from predictions limit 12")
    # The extremes are in the summaries.
    for value in [*markers[markers.index < 12][1:-1], *(risk for (risk,) in risks)]:
        assert files_holding(Home(finished_home).dagster, f'"{value:.6g}"') == []


def test_forgetting_asks_and_then_leaves_no_trace(home, expected_predictions):
    frame = cohort_frame(seed=5).assign(mrn=[f"ZQXK-0{row:03}" for row in range(120)])
    options = {"name": "secret", "id": "mrn", "models": ["logistic_regression"], "jobs": 1}
    run_study(frame, "event", settings=QUICK, **options)
    with connect(Home(home).warehouse) as session:
        session.execute("create table mine as select 1")
    results = run_study(frame[10:], "event", settings=QUICK, **options)
    own_file = results.report.with_name("comments.txt")
    own_file.write_text("mine")
    assert files_holding(home, "ZQXK-0")

    assert "--yes" in heart(home, "forget", "secret", succeeds=False, input="").stderr
    assert query(home, "select count(*) from cohorts.secret") == [(110,)]
    heart(home, "forget", "secret", input="y\n")

    assert files_holding(home, "ZQXK-0") == []
    assert [path for path in home.rglob("*") if "secret" in str(path.relative_to(home))] == [
        own_file.parent,
        own_file,
    ]
    assert files_holding(Home(home).generations, "secret") == []
    with open_instance(Home(home)) as instance:
        assert [run.job_name for run in instance.get_runs()] == ["run_small"]
        assert instance.get_asset_keys(prefix=["secret"]) == []
    assert len(list(Home(home).store.iterdir())) == 2
    assert query(home, PREDICTIONS) == expected_predictions
    assert query(home, "from mine") == [(1,)]
    assert "nothing has changed" in heart(home, "run", "small").stderr
