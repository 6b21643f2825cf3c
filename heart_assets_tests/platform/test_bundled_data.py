import hashlib
import shutil

import numpy as np
import pandas as pd
import pytest

from heart_assets import home as places
from heart_assets.errors import InputError
from heart_assets.warehouse.bundled import BundledData, bundled_tables
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.sql_files import load_project

UCI_FILES = {
    "Cleveland": "cleveland",
    "Hungary": "hungarian",
    "Switzerland": "switzerland",
    "Long Beach": "va",
}


def test_raw_files_have_the_documented_checksums():
    documented = (places.RAW_DATA.parent / "README.md").read_text()
    files = list(places.RAW_DATA.glob("*.csv"))
    assert len(files) == 4
    for file in files:
        assert hashlib.sha256(file.read_bytes()).hexdigest() in documented


def test_patients_by_site():
    counts = bundled_tables()["patients"].groupby("site")["disease"].agg(["size", "sum"])
    assert counts.to_dict("split")["data"] == [[303, 139], [293, 106], [199, 148], [123, 115]]


def test_coded_gaps_are_null_and_negative_depression_is_kept():
    patients = bundled_tables()["patients"]
    assert patients[["chol", "trestbps"]].min().min() > 0
    assert patients.loc[patients["site"] == "Switzerland", "chol"].isna().all()
    assert patients["oldpeak"].min() < 0


def test_every_derived_row_is_a_cleveland_patient():
    tables = bundled_tables()
    linked = tables["patient_sources"].merge(tables["patients"]).query("source != 'uci'")
    assert set(linked["site"]) == {"Cleveland"}
    assert linked.groupby("source")["patient_id"].agg(["size", "nunique"]).T.to_dict("list") == {
        "kaggle_1025": [1025, 302],
        "kaggle_297": [297, 297],
        "kaggle_303": [303, 302],
        "statlog": [270, 270],
    }


def test_paper_2_stacks_303_patients_and_most_carry_both_labels():
    stacked = bundled_tables()["int_stacked_rows"]
    assert len(bundled_tables()["paper_ensembles_rows"].drop_duplicates()) == 599
    labels = stacked.groupby("patient_id")["target"].nunique()
    assert (len(stacked), len(labels), (labels == 2).sum()) == (1625, 303, 296)


@pytest.mark.parametrize("site", UCI_FILES)
def test_patients_agree_with_the_uci_originals(site, reference_data):
    ours = bundled_tables()["patients"].query("site == @site").iloc[:, 2:]
    file = reference_data / "uci" / f"processed.{UCI_FILES[site]}.data"
    original = pd.read_csv(file, names=ours.columns, na_values="?").drop_duplicates()
    original[["chol", "trestbps"]] = original[["chol", "trestbps"]].replace(0, np.nan)
    original["disease"] = original["disease"].clip(upper=1)
    np.testing.assert_array_equal(ours, original)


def test_the_rebuilt_297_file_is_the_public_one(reference_data):
    public = pd.read_csv(reference_data / "kaggle" / "heart_cleveland_upload.csv")
    np.testing.assert_array_equal(bundled_tables()["int_kaggle_297_file"].iloc[:, 1:], public)


def test_dependencies_come_from_the_sql_without_its_ctes():
    reads = load_project().models["int_linked_rows"].reads
    assert reads == {"int_kaggle_297_file", "int_uci_rows", "stg_kaggle", "stg_statlog"}


@pytest.mark.parametrize(
    ("file", "old", "new", "check"),
    [
        ("uci_four_hospitals.csv", "\n920,62,", "\n920,620,", "values_in_range"),
        ("uci_four_hospitals.csv", "\n920,62,Male", "\n920,62,Mael", "values_in_range"),
        ("uci_four_hospitals.csv", "\n920,62,", "\n919,62,", "uci_ids_are_keys"),
        ("statlog.csv", "70,1,4,130,322", "70,1,4,130,323", "rows_link_to_one_patient"),
        ("statlog.csv", "70,1,4,130,322", "70,1,3,130,322", "sources_agree"),
    ],
)
def test_a_wrong_cell_fails_its_check(file, old, new, check, tmp_path, monkeypatch):
    monkeypatch.setattr(places, "RAW_DATA", shutil.copytree(places.RAW_DATA, tmp_path / "raw"))
    path = tmp_path / "raw" / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=check):
        BundledData(connect(), load_project()).require_checks()
