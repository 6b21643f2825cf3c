"""`heart ui` with its real daemon, and a real browser."""

import shutil
import time

import dagster as dg
import pytest

from heart_assets.home import Home
from heart_assets_tests.browser import CHROMIUM, graphql, open_browser, web_ui
from heart_assets_tests.platform.support import (
    PREDICTIONS,
    cohort_frame,
    edit,
    heart,
    query,
    stored_files,
    wait_for,
    write_study,
)


def wait_for_runs(instance, count):
    wait_for(lambda: sum(run.is_finished for run in instance.get_runs()) >= count, 300)
    runs = instance.get_runs()[::-1]
    assert [run.status for run in runs] == [dg.DagsterRunStatus.SUCCESS] * len(runs)
    return runs


def test_a_changed_file_gives_exactly_one_run_and_new_results(home, expected_predictions):
    study = Home(home).studies / "small.toml"
    edit(study, '"extra_trees"]', '"extra_trees", "catboost"]')
    heart(home, "run", "small", "--models", "extra_trees")  # so catboost is left out
    with web_ui(home) as (url, instance):
        write_study(home, "added")
        (Home(home).studies / "wrong.toml").write_text("[data]\nfiels = 1\n")
        wait_for(
            lambda: (
                '"added"'
                in (assets := graphql(url, "{ assetNodes { assetKey {path} description } }"))
                and "data.fiels" in assets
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


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_materialises_a_study_and_then_one_partition(heart_home, expected_predictions):
    write_study(heart_home)
    with web_ui(heart_home) as (url, instance), open_browser() as browser:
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
        assert sorted(file.name[:4] for file in stored_files(heart_home)) == ["fold", "sear"]
        assert query(heart_home, PREDICTIONS) == expected_predictions

        page.goto(f"{url}/assets/small/figure_roc_curves")
        page.get_by_text("Show Markdown").first.click()
        page.locator("img[src^='data:image/png']").first.wait_for()
        assert elsewhere == []
