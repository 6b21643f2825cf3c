"""A home that release 0.1.0 wrote, with the risks that its final models gave then."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heart_assets import predict
from heart_assets.home import Home
from heart_assets.study import load_study
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.warehouse.generations import all_generations, published_studies
from heart_assets.workflow.final_models import load_final_model
from heart_assets_tests.platform.support import heart, query

ARCHIVE = Path(__file__).with_name("stored") / "version_1_home.tar.xz"


@pytest.fixture
def old_home(heart_home):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(heart_home, filter="data")
    return heart_home


def rows_of(file, study):
    """The study's rows of each table, by column."""
    with connect(file, read_only=True) as warehouse:
        tables = "select table_name from duckdb_columns() where column_name = 'study'"
        found = {
            table: warehouse.sql(f"from {table} where study = '{study}' order by all").df()
            for (table,) in warehouse.sql(tables).fetchall()
        }
        return found | {"cohort": warehouse.sql(f"from cohorts.{study}").df()}


def assert_kept(before, after):
    assert len(before) > 50
    for table, rows in before.items():
        pd.testing.assert_frame_equal(after[table][rows.columns], rows, obj=table)


def test_every_final_model_gives_the_risks_that_it_gave(old_home):
    home, risks = Home(old_home), pd.read_csv(old_home / "risks.csv")
    patients = pd.read_csv(home.studies / "families.csv")
    assert list(risks) == list(published_studies(home)["families"]["final_models"])
    for model, expected in risks.items():
        found = load_final_model(home, "families", model).predict(patients)
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=model)


@pytest.mark.filterwarnings("ignore:.*no better than chance")
def test_new_patients_get_those_risks_with_a_warning_that_the_model_is_stale(old_home):
    with pytest.warns(UserWarning, match="stale: .*the code changed"):
        scored = predict("families", old_home / "studies" / "families.csv", model="lightgbm")
    expected = pd.read_csv(old_home / "risks.csv")["lightgbm"]
    np.testing.assert_allclose(scored["risk"], expected, atol=1e-6)


def test_its_study_files_and_fold_store_open(old_home):
    home = Home(old_home)
    assert [len(load_study(file).models.names) for file in sorted(home.studies.glob("*.toml"))] == [
        12,
        2,
    ]
    files = list(home.store.glob("*/*.parquet"))
    assert len(files) > 50
    assert all(FoldStore(home.store).has(f"{file.parent.name}/{file.stem}") for file in files)


def test_its_warehouse_is_whole_after_a_run_and_a_clean(old_home):
    before = rows_of(Home(old_home).warehouse, "families")
    heart(old_home, "run", "small")
    heart(old_home, "clean")
    assert_kept(before, rows_of(Home(old_home).warehouse, "families"))
    assert query(old_home, "from my_notes") == [("kept",)]
    runs = "select count(distinct run_id) from run_history where study = 'small'"
    assert query(old_home, runs) == [(2,)]
    assert len(list(Home(old_home).models.glob("families/*.zip"))) == 12


def test_a_study_that_it_lost_comes_back(old_home):
    """That release could start a publication from an older generation than the current one."""
    home = Home(old_home)
    first, second = (generation.path for generation in all_generations(home))
    before = rows_of(second, "families")
    for suffix in (".duckdb", ".json"):
        shutil.copy2(first.with_suffix(suffix), home.generations / f"heart_000003{suffix}")
    assert list(published_studies(home)) == ["small"]

    assert "Recovered from heart_000002.duckdb: families" in heart(old_home, "clean").stdout
    assert_kept(before, rows_of(home.warehouse, "families"))
    assert len(list(home.models.glob("families/*.zip"))) == 12
    assert query(old_home, "from my_notes") == [("kept",)]
