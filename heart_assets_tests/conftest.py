from pathlib import Path

import pytest

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference_data():
    """Public reference files that may be kept beside the checkout."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("no reference data beside the checkout")
    return REFERENCE_DATA


@pytest.fixture(autouse=True)
def heart_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEART_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
