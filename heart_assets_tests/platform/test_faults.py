import os
import resource
import signal

import dagster as dg
import psutil

from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets_tests.platform.kills import METHODS, Trial
from heart_assets_tests.platform.support import (
    PREDICTIONS,
    cohort_frame,
    heart,
    query,
    start_heart,
    stored_files,
    wait_for,
    write_study,
)


def test_disturbed_runs_resume_to_the_same_results(finished_home, tmp_path):
    trial = Trial(finished_home, tmp_path)
    assert trial.old != trial.new
    for seed, method in enumerate(METHODS):
        trial.kill_and_resume(seed, method)


def test_a_killed_run_keeps_its_folds_through_a_clean_and_is_marked_as_failed(heart_home):
    write_study(heart_home)
    run = start_heart(heart_home, "run", "small")
    wait_for(lambda: stored_files(heart_home))
    run.kill()
    run.communicate()
    finished = stored_files(heart_home)
    heart(heart_home, "clean")
    heart(heart_home, "run", "small")
    assert finished.items() <= stored_files(heart_home).items()
    with open_instance(Home(heart_home)) as instance:
        statuses = [run.status for run in instance.get_runs()]
    assert statuses == [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]


def test_ctrl_c_during_the_fits_ends_with_one_line(heart_home):
    write_study(heart_home)
    run = start_heart(heart_home, "run", "small")
    wait_for(lambda: stored_files(heart_home))
    os.killpg(run.pid, signal.SIGINT)
    errors = run.communicate()[1]
    assert "Traceback" not in errors
    assert (run.returncode, errors.splitlines()[-1]) == (130, "heart: interrupted.")


def test_ctrl_c_during_a_query_ends_with_one_line(finished_home):
    run = start_heart(finished_home, "sql", "select sum(hash(n)) from range(1e13::bigint) t(n)")
    try:
        wait_for(lambda: psutil.Process(run.pid).cpu_times().user > 2)
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=120)[1]
    finally:
        run.kill()
    assert (run.returncode, errors) == (130, "heart: interrupted.\n")


def test_running_out_of_space_leaves_the_published_results(home, expected_predictions):
    write_study(home, frame=cohort_frame(seed=1))
    # Writes past the limit fail as they do on a full disk. The warehouse is the largest file.
    limit = Home(home).warehouse.stat().st_size - 1
    heart(
        home,
        "run",
        "small",
        succeeds=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert query(home, PREDICTIONS) == expected_predictions
    heart(home, "run", "small")
    assert query(home, PREDICTIONS) != expected_predictions
