"""Whole runs from the command line: results, what is refitted when, and failures."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from heart_assets.home import PACKAGE, Home
from heart_assets_tests.platform.support import (
    PREDICTIONS,
    cohort_frame,
    edit,
    environment,
    heart,
    query,
    session_processes,
    start_heart,
    stored_files,
    write_study,
)


def status(home, study="small"):
    lines = heart(home, "status").stdout
    return lines[lines.index(study) :]


def refitted_models(home, before):
    """Each model has one folder in the store."""
    return len({file.parent for file, _ in stored_files(home).items() - before.items()})


def test_every_row_is_held_out_once_for_each_model(finished_home):
    assert query(
        finished_home,
        "select model, count(*), count(distinct row_id), bool_and(p.outcome = c.outcome) "
        "from predictions p join folds using (study, repeat, fold, row_id) "
        "join cohorts.small c using (row_id) group by all order by all",
    ) == [("extra_trees", 120, 120, True), ("logistic_regression", 120, 120, True)]
    trees, regression = query(
        finished_home, "select count(*), sum(selected) from tuning group by model order by model"
    )
    assert trees == (6, 3)  # its own grid in full, in each fold
    assert regression[0] >= 9 and regression[1] == 3  # a sized search stops when its score does


def test_every_table_and_column_has_a_comment(finished_home):
    for catalog in ("duckdb_tables()", "duckdb_columns()"):
        uncommented = f"select table_name from {catalog} where not internal and comment is null"
        assert query(finished_home, uncommented) == []


def test_sql_prints_a_table_or_csv_and_cannot_write(finished_home):
    assert "logistic_regression" in heart(finished_home, "sql", "from metrics").stdout
    cells = "select '=1+1' as \"@a\", -1.5 as b, null as c, 'x,y' as d"
    assert heart(finished_home, "sql", cells, "--csv").stdout == "'@a,b,c,d\n'=1+1,-1.5,,\"x,y\"\n"
    assert "read-only" in heart(finished_home, "sql", "drop table metrics", succeeds=False).stderr


@pytest.mark.parametrize("command", [["status"], ["sql", "select 1"], ["run", "small"]])
def test_quick_commands_import_no_heavy_library(finished_home, command):
    script = (
        f"import sys; from heart_assets.cli.main import main; assert main({command}) == 0; "
        "assert not {'dagster', 'sklearn', 'pandas', 'jax', 'scipy'} & sys.modules.keys()"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], env=environment(finished_home)).returncode
        == 0
    )


def test_one_worker_gives_the_results_of_two(heart_home, finished_home, expected_predictions):
    write_study(heart_home)
    heart(heart_home, "run", "small", "--jobs", 1, "--models", "extra_trees")
    assert query(heart_home, "select distinct model from predictions") == [("extra_trees",)]
    assert "not fitted: logistic_regression" in status(heart_home)
    before = stored_files(heart_home)
    heart(heart_home, "run", "small", "--jobs", 1)
    assert refitted_models(heart_home, before) == 1
    assert query(heart_home, PREDICTIONS) == expected_predictions
    metrics = "from metrics order by all"
    assert query(heart_home, metrics) == query(finished_home, metrics)


def test_touching_files_or_moving_the_home_changes_nothing(home):
    for file in Home(home).studies.iterdir():
        os.utime(file)
    assert "fresh" in status(home)
    assert "nothing has changed" in heart(home, "run", "small").stderr


def test_a_new_threshold_refits_nothing_and_a_new_grid_one_model(home):
    study, before = Home(home).studies / "small.toml", stored_files(home)
    edit(study, "[evaluation]", "[evaluation]\nthreshold = 0.2")
    assert "evaluation.threshold changed from unset to 0.2" in status(home)
    heart(home, "run", "small")
    assert refitted_models(home, before) == 0
    edit(study, "max_depth = [3]", "max_depth = [2]")
    heart(home, "run", "small")
    assert refitted_models(home, before) == 1
    assert query(home, "select count(distinct run_id) from run_history") == [(3,)]
    assert "max_depth changed" in Home(home).report("small").read_text()

    heart(home, "clean")
    assert len(list(Home(home).store.iterdir())) == 2
    assert len(list(Home(home).generations.glob("*.duckdb"))) == 1
    assert "fresh" in status(home)


def test_report_code_refits_nothing_and_a_learners_code_or_library_refits_it(
    home, tmp_path, monkeypatch
):
    checkout = tmp_path / "checkout"
    for folder in ("heart_assets", "dbt_like_sql", "data"):
        shutil.copytree(PACKAGE.parent / folder, checkout / folder)
    monkeypatch.chdir(checkout)

    def run_after_editing(file):
        before = stored_files(home)
        with (checkout / "heart_assets" / file).open("a") as source:
            source.write("# edited\n")
        assert file in status(home)
        heart(home, "run", "small")
        return refitted_models(home, before)

    assert run_after_editing("reporting/report.py") == 0
    assert run_after_editing("science/learners/logistic_regression.py") == 1

    before = stored_files(home)
    (checkout / "scikit_learn-9.9.dist-info").mkdir()
    (checkout / "scikit_learn-9.9.dist-info/METADATA").write_text(
        "Name: scikit-learn\nVersion: 9.9"
    )
    assert "library scikit-learn changed" in status(home)
    heart(home, "run", "small")
    assert refitted_models(home, before) == 2


def test_bad_data_leaves_the_last_results_marked_as_stale(home, expected_predictions):
    data, page = Home(home).studies / "small.csv", Home(home).report("small")
    good = data.read_bytes()
    cohort_frame().assign(echo=lambda frame: frame["event"]).to_csv(data, index=False)
    assert 'exclude = ["echo"]' in heart(home, "run", "small", succeeds=False).stderr
    assert query(home, PREDICTIONS) == expected_predictions
    assert "echo" in query(home, "select stale_reason from studies")[0][0]
    assert "These results are stale" in page.read_text()
    assert "the last run failed" in status(home)

    data.write_bytes(good)
    heart(home, "run", "small")
    assert query(home, "select stale_reason from studies") == [(None,)]
    assert "These results are stale" not in page.read_text()


def test_a_failed_fit_is_an_error_and_never_a_score(home, expected_predictions):
    edit(Home(home).studies / "small.toml", "max_depth = [3]", "max_depth = [-3]")
    assert "max_depth" in heart(home, "run", "small", succeeds=False).stderr
    assert query(home, PREDICTIONS) == expected_predictions


def test_truncated_files_are_made_again(home, expected_predictions):
    for file in [*list(stored_files(home))[::3], *Home(home).models.glob("*/*.zip")]:
        os.truncate(file, 40)
    data = Home(home).studies / "small.csv"
    assert "heart run small" in heart(home, "predict", "small", data, succeeds=False).stderr
    heart(home, "run", "small")
    assert query(home, PREDICTIONS) == expected_predictions
    assert len(heart(home, "predict", "small", data).stdout.splitlines()) == 121


def test_runs_at_once_all_end_right(heart_home, expected_predictions):
    write_study(heart_home)
    write_study(heart_home, "other")
    runs = [
        start_heart(heart_home, "run", *arguments)
        for arguments in (
            ["small", "--models", "extra_trees"],
            ["small", "--models", "logistic_regression"],
            ["other"],
        )
    ]
    for run in runs:
        errors = run.communicate()[1]
        assert run.returncode == 0, errors
    others = [("other", *row[1:]) for row in expected_predictions]
    assert query(heart_home, PREDICTIONS) == others + expected_predictions


def test_a_run_opens_no_connection_beyond_loopback(heart_home, tmp_path, monkeypatch):
    """Each Python process of the run logs, and refuses, any attempt. None reaches a network."""
    log = tmp_path / "attempts"
    (tmp_path / "sitecustomize.py").write_text(
        f"""
import json, sys
def note(*event):
    with open({str(log)!r}, "a") as file:
        print(json.dumps(event), file=file)
def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        note(event, host)
        raise OSError("refused")
sys.addaudithook(guard)
note("started")
"""
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    study = write_study(heart_home)
    edit(study, '"extra_trees"]', '"extra_trees", "xgboost", "lightgbm", "catboost", "dl1"]')
    quick = "tuning = 'fixed', fixed.n_estimators = 5"
    boosters = "".join(f"{name} = {{ {quick} }}\n" for name in ("xgboost", "lightgbm", "catboost"))
    edit(study, "[models]\n", f"[models]\n{boosters}dl1.fixed.epochs = 2\n")

    run, remote = start_heart(heart_home, "run", "small", "--jobs", 1), set()
    while run.poll() is None:
        # Compiled code is out of the hook's sight, so the kernel's view is sampled too.
        for process in session_processes(run):
            with contextlib.suppress(psutil.Error):
                remote |= {found.raddr.ip for found in process.net_connections() if found.raddr}
        time.sleep(0.1)
    assert run.returncode == 0, run.stderr.read()
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert len(events) >= 2
    assert [event for event in events if event != ["started"]] == []
    assert remote <= {"127.0.0.1", "::1"}
    assert "telemetry:\n  enabled: false" in (Home(heart_home).dagster / "dagster.yaml").read_text()
