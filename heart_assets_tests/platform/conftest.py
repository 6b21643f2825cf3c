import shutil

import pytest

from heart_assets.home import BUNDLED_STUDIES, Home, private_files
from heart_assets.study import load_study
from heart_assets.workflow.graph import inspect_study
from heart_assets_tests.platform.support import PREDICTIONS, heart, query, write_study


@pytest.fixture(scope="session")
def finished_home(tmp_path_factory):
    """A home in which the study `small` has been run. Tests only read it."""
    home = tmp_path_factory.mktemp("finished") / "home"
    write_study(home)
    heart(home, "run", "small", "--jobs", 2)
    # Or each of some fifty loads of the definitions would audit this study to name its sites.
    run = inspect_study(Home(home), load_study(BUNDLED_STUDIES / "four_hospitals.toml"))
    with private_files():
        run.store.put(run.graph["folds"].folder, run.version("folds"), run.folds)
    return home


@pytest.fixture(scope="session")
def expected_predictions(finished_home):
    return query(finished_home, PREDICTIONS)


@pytest.fixture
def home(finished_home, heart_home):
    """A test's own copy of the finished home."""
    shutil.copytree(finished_home, heart_home, symlinks=True)
    return heart_home
