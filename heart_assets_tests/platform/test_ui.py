"""`heart ui` with its real daemon, and a real browser."""

import json
import os
import shutil
import signal
import time
import urllib.error
import urllib.request

import dagster as dg
import pytest

from heart_assets.home import Home
from heart_assets.orchestration.partitions import whole_range
from heart_assets.workflow.lock import exclusive
from heart_assets_tests.browser import CHROMIUM, graphql, open_browser, web_ui
from heart_assets_tests.platform.support import (
    PREDICTIONS,
    THRESHOLD_ASSETS,
    cohort_frame,
    edit,
    heart,
    query,
    session_processes,
    stored_files,
    wait_for,
    write_study,
)

SUCCESS, FAILURE = dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE
PLACE = 'repositoryName: "__repository__", repositoryLocationName: "heart_assets.definitions"'
SENSOR = f'{{{PLACE}, sensorName: "small_changes"}}'
TREES = dg.AssetKey(["small", "model_extra_trees"])


def ask(url, text):
    answer = json.loads(graphql(url, text))
    assert "errors" not in answer, answer
    return next(iter(answer["data"].values()))


def assets(url, fields):
    job = f'pipeline: {{{PLACE}, pipelineName: "run_small"}}'
    nodes = ask(url, f"{{ assetNodes({job}) {{ assetKey {{ path }} {fields} }} }}")
    return {node["assetKey"]["path"][-1]: node for node in nodes}


def out_of_date(url):
    time.sleep(1)
    nodes = assets(url, "staleStatus")
    return {name for name, node in nodes.items() if node["staleStatus"] == "STALE"}


def pause_sensor(url):
    state = ask(url, f"{{ sensorOrError(sensorSelector: {SENSOR}) {{ ... on Sensor {{ id }} }} }}")
    ask(url, f'mutation {{ stopSensor(id: "{state["id"]}") {{ __typename }} }}')


def preview_sensor(url):
    fields = "... on DryRunInstigationTick { evaluationResult { runRequests { jobName } } }"
    preview = f"sensorDryRun(selectorData: {SENSOR}, cursor: null)"
    tick = ask(url, f"mutation {{ {preview} {{ {fields} }} }}")
    return [request["jobName"] for request in tick["evaluationResult"]["runRequests"]]


def launch_whole_study(url):
    tags = whole_range(["r0f0", "r0f2"]).items()
    tags = ", ".join(f'{{key: "{key}", value: "{value}"}}' for key, value in tags)
    job = f'selector: {{{PLACE}, jobName: "run_small"}}, executionMetadata: {{tags: [{tags}]}}'
    answer = ask(url, f"mutation {{ launchRun(executionParams: {{{job}}}) {{ __typename }} }}")
    assert answer == {"__typename": "LaunchRunSuccess"}


def reexecute(url, run, strategy):
    again = f'parentRunId: "{run.run_id}", strategy: {strategy}'
    launch = f"launchRunReexecution(reexecutionParams: {{{again}}})"
    answer = ask(url, f"mutation {{ {launch} {{ __typename ... on PythonError {{ message }} }} }}")
    assert answer == {"__typename": "LaunchRunSuccess"}


def finished_runs(instance, count):
    wait_for(lambda: sum(run.is_finished for run in instance.get_runs()) >= count, 300)
    return instance.get_runs()[::-1]


def wait_for_runs(instance, count):
    runs = finished_runs(instance, count)
    assert [run.status for run in runs] == [SUCCESS] * len(runs)
    return runs


def test_a_changed_file_gives_exactly_one_run_and_new_results(home, expected_predictions):
    study = Home(home).studies / "small.toml"
    edit(study, '"extra_trees"]', '"extra_trees", "catboost"]')
    heart(home, "run", "small", "--models", "extra_trees")  # so catboost is left out
    with web_ui(home) as (url, instance, _):
        write_study(home, "added")
        (Home(home).studies / "wrong.toml").write_text("[data]\nfiels = 1\n")
        wait_for(
            lambda: (
                '"added"'
                in (found := graphql(url, "{ assetNodes { assetKey {path} description } }"))
                and "data.fiels" in found
            )
        )
        assert len(instance.get_runs()) == 2

        for seed in (1, 2, 3):  # as when a file is saved in several steps
            cohort_frame(seed=seed).to_csv(study.with_suffix(".csv"), index=False)
            time.sleep(1)
        rerun = wait_for_runs(instance, 3)[-1]
        assert rerun.tags["heart/reason"] == "data file small.csv changed"
        assert query(home, "select outcome from cohorts.small order by row_id") == [
            (event,) for event in cohort_frame(seed=3)["event"]
        ]
        assert query(home, PREDICTIONS) != expected_predictions

        edit(study, '"catboost"]', '"catboost", "svm"]')
        assert len(wait_for_runs(instance, 4)) == 4
        assert query(home, "select model from models where not complete") == [("catboost",)]
        assert query(home, "select count(distinct model) from predictions") == [(3,)]
        time.sleep(12)
        assert len(instance.get_runs()) == 4
        assert out_of_date(url) == set()


def test_what_shows_as_out_of_date_is_what_a_change_affects(home):
    study = Home(home).studies / "small.toml"
    with web_ui(home) as (url, instance, _):
        pause_sensor(url)
        assert out_of_date(url) == set()
        edit(study, "[evaluation]", "[evaluation]\nthreshold = 0.2")
        assert wait_for(lambda: out_of_date(url)) == THRESHOLD_ASSETS
        assert wait_for(lambda: preview_sensor(url)) == preview_sensor(url) == ["run_small"]

        edit(study, "threshold = 0.2", "threshold = 40")
        wait_for(lambda: "threshold" in assets(url, "description")["metrics"]["description"])
        assert {"metrics", "warehouse"} <= out_of_date(url)
        assert len(instance.get_materialized_partitions(TREES)) == 3
        launch_whole_study(url)
        failed = finished_runs(instance, 2)[-1]
        assert failed.status == FAILURE

        # These runs inherit the tags of one whose process has ended.
        edit(study, "threshold = 40", "threshold = 0.2")
        wait_for(lambda: "Stale" not in assets(url, "description")["metrics"]["description"])
        for runs, strategy in ((3, "FROM_FAILURE"), (4, "ALL_STEPS")):
            reexecute(url, failed, strategy)
            assert finished_runs(instance, runs)[-1].status == SUCCESS
            assert "threshold = 0.2" in query(home, "select study_file from studies")[0][0]
            assert out_of_date(url) == set()
        fold = f"assetNodes(assetKeys: [{{path: {json.dumps(TREES.path)}}}])"
        fresh = ask(url, f'{{ {fold} {{ staleStatus(partition: "r0f1") }} }}')
        assert fresh == [{"staleStatus": "FRESH"}]

        cohort_frame(130).to_csv(study.with_suffix(".csv"), index=False)
        wait_for(lambda: not instance.get_materialized_partitions(TREES))
        assert {"raw_1_small", "cohort", "metrics"} <= out_of_date(url)


def test_a_run_that_is_stopped_or_killed_is_marked_and_tried_again(home, expected_predictions):
    data = Home(home).studies / "small.csv"

    def stop_in_its_first_step(instance, url, runs):
        wait_for(lambda: instance.get_runs_count() == runs)
        run = instance.get_runs()[0].run_id
        wait_for(lambda: instance.all_logs(run, dg.DagsterEventType.STEP_START))
        ask(url, f'mutation {{ terminateRun(runId: "{run}") {{ __typename }} }}')
        return finished_runs(instance, runs)[-1]

    with web_ui(home) as (url, instance, _):
        cohort_frame(seed=1).to_csv(data, index=False)
        assert stop_in_its_first_step(instance, url, 2).status == dg.DagsterRunStatus.CANCELED
        assert "stopped" in query(home, "select stale_reason from studies")[0][0]
        assert preview_sensor(url) == []

    # The lock keeps the retry from getting anywhere, should it start before it is killed.
    with exclusive(Home(home), print), web_ui(home) as (url, instance, server):
        wait_for(lambda: instance.get_runs()[0].status == dg.DagsterRunStatus.STARTING)
        for process in session_processes(server):
            os.kill(process.pid, signal.SIGKILL)

    with web_ui(home) as (url, instance, _):
        assert [run.status for run in finished_runs(instance, 4)[2:]] == [FAILURE, SUCCESS]
    assert query(home, "select stale_reason from studies") == [(None,)]
    assert query(home, PREDICTIONS) != expected_predictions


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_materialises_a_study_and_then_one_partition(
    heart_home, expected_predictions, capfd
):
    write_study(heart_home)
    with web_ui(heart_home) as (url, instance, _), open_browser() as browser:
        page, elsewhere = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.route(
            lambda address: not address.startswith(url),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )

        def launch():
            before = instance.get_runs_count()
            page.get_by_role("dialog").get_by_role("button", name="Launch").click()
            wait_for(lambda: page.wait_for_timeout(200) or instance.get_runs_count() > before)
            page.goto("about:blank")

        page.goto(f"{url}/locations/heart_assets.definitions/jobs/run_small")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        launch()
        assert len(wait_for_runs(instance, 1)) == 1
        assert query(heart_home, PREDICTIONS) == expected_predictions

        shutil.rmtree(Home(heart_home).store)
        page.goto(f"{url}/assets/small/model_extra_trees?view=partitions&partition=r0f1")
        page.get_by_text("roc_auc").wait_for()
        page.get_by_role("button", name="Materialize").first.click()
        launch()
        runs = wait_for_runs(instance, 3)
        assert runs[1].tags["dagster/partition"] == "r0f1"
        assert runs[2].job_name == "update_small"
        assert sorted(file.name[:6] for file in stored_files(heart_home)) == ["import", "search"]
        assert query(heart_home, PREDICTIONS) == expected_predictions

        page.goto(f"{url}/assets/small/figure_roc_curves")
        page.get_by_text("Show Markdown").first.click()
        page.locator("img[src^='data:image/png']").first.wait_for()

        page.goto(f"{url}/assets/small/leaderboard")
        link = page.locator("a[href$='/small/index.html']").first.get_attribute("href")
        with urllib.request.urlopen(link) as response:
            assert response.read() == Home(heart_home).report("small").read_bytes()
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(f"{link.rsplit('/', 3)[0]}/small/index.html")
        assert elsewhere == []
    assert "DEBUG" not in capfd.readouterr().err
