import shutil

import pytest

from heart_assets_tests.platform.support import PREDICTIONS, heart, query, write_study


@pytest.fixture(scope="session")
def finished_home(tmp_path_factory):
    """A home in which the study `small` has been run. Tests only read it."""
    home = tmp_path_factory.mktemp("finished") / "home"
    write_study(home)
    heart(home, "run", "small", "--jobs", 2)
    return home


@pytest.fixture(scope="session")
def expected_predictions(finished_home):
    return query(finished_home, PREDICTIONS)


@pytest.fixture
def home(finished_home, heart_home):
    """A test's own copy of the finished home."""
    shutil.copytree(finished_home, heart_home, symlinks=True)
    return heart_home
