from pathlib import Path

import pytest

from heart_assets.errors import StudyError
from heart_assets.study import parse_study
from heart_assets_tests.platform.support import heart

MINIMAL = '[data]\nfiles = ["a.csv"]\noutcome = "y"\n'


def test_the_defaults_are_the_safe_ones():
    study = parse_study(MINIMAL, Path("/somewhere/mine.toml"))
    assert (study.name, study.resolve("a.csv")) == ("mine", Path("/somewhere/a.csv"))
    assert (study.models.select_by, study.models.class_weights) == ("log_loss", "none")
    assert not study.replication.as_published


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[data]\nfiles = ["a.csv"]\n', "line 1: data.outcome: this key is required"),
        ('[data]\nfiles = ["a"]\noutcom = "y"\n', "line 3: data.outcom: unknown key"),
        ('[data]\noutcome = "y"\n', "data: needs `files`"),
        (MINIMAL + "[validation]\nfolds = 1\n", "line 5: validation.folds: .* 2, not 1"),
        (MINIMAL + '[validation]\nfolds = "5"\n', "validation.folds: .*integer"),
        (MINIMAL + '[validation]\nscheme = "loo"\n', "validation.scheme: .*'holdout'"),
        (MINIMAL + '[validation]\nscheme = "leave_one_site_out"\n', "data.site"),
        (MINIMAL + '[models]\nnmaes = ["svm"]\n', "line 5: models.nmaes: unknown key"),
        (MINIMAL + "[models.svm]\ngrid = { C = [] }\n", "models.svm.grid.C"),
        (MINIMAL + "[modles]\n", "line 4: modles: unknown key"),
        ("version = 2\n" + MINIMAL, "line 1: version"),
        ("[data\n", "not valid TOML.*line 1"),
    ],
)
def test_an_invalid_file_names_the_key(text, expected):
    with pytest.raises(StudyError, match=expected):
        parse_study(text, Path("mine.toml"))


def test_the_command_prints_one_message_and_fails(tmp_path, heart_home):
    path = tmp_path / "mine.toml"
    path.write_text(MINIMAL + "[validation]\nfodls = 5\n")
    done = heart(heart_home, "run", path, succeeds=False)
    assert done.stderr == f"heart: {path}, line 5: validation.fodls: unknown key\n"


def test_a_file_cannot_take_over_the_results_of_another_study(tmp_path, heart_home):
    path = tmp_path / "Cleveland.toml"
    path.write_text(MINIMAL)
    assert "Rename one of them" in heart(heart_home, "run", path, succeeds=False).stderr
