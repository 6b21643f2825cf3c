import gc
from pathlib import Path

import pytest

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
gc.set_threshold(100_000)  # as the program does: searching the imported libraries is slow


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


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_ui.py")
