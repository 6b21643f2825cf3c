"""Assets' values and versions, and selections of them, as the web UI would launch them."""

import shutil
from contextlib import contextmanager

import dagster as dg
import pandas as pd
import pytest

from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets.orchestration.partitions import whole_range
from heart_assets.orchestration.repository import all_definitions
from heart_assets.orchestration.resources import QUIET
from heart_assets.workflow.outputs import TABLES
from heart_assets_tests.platform.support import (
    SMALL_STUDY,
    THRESHOLD_ASSETS,
    cohort_frame,
    edit,
    heart,
    query,
    stored_files,
    write_study,
)

FOLDS = ["r0f0", "r0f1", "r0f2"]


def key(name):
    return dg.AssetKey(["small", name])


@contextmanager
def materialised(home, *names, folds=FOLDS):
    job = all_definitions(Home(home)).resolve_job_def("run_small")
    with open_instance(Home(home)) as instance:
        result = job.execute_in_process(
            QUIET | {"resources": {"heart": {"config": {"jobs": 1}}}},
            instance,
            asset_selection=list(map(key, names)),
            tags=whole_range(folds),
            raise_on_error=False,
        )
        yield result, instance


def made(instance, run_id):
    events = instance.all_logs(run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
    return {
        event.asset_materialization.asset_key.path[-1]: event.asset_materialization.metadata
        for event in events
    }


def failure(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.error.to_string()


def test_an_assets_value_is_its_table(finished_home):
    definitions = all_definitions(Home(finished_home))
    with definitions.get_asset_value_loader() as loader:
        for name in ("metrics", "findings", "folds", "predictions"):
            table = loader.load_asset_value(key(name))
            assert list(table) == list(TABLES[name].columns)
            assert [(len(table),)] == query(finished_home, f"select count(*) from {name}")
        assert len(loader.load_asset_value(key("cohort"))) == 120
        assert len(loader.load_asset_value(key("raw_1_small"))) == 120
        risks = loader.load_asset_value(key("model_extra_trees"), partition_key="r0f1")
    assert [(risk,) for risk in risks.sort_values("row_id")["risk"]] == query(
        finished_home,
        "select risk from predictions where model = 'extra_trees' and fold = 1 order by row_id",
    )
    leaderboard = definitions.load_asset_value(key("leaderboard"))
    assert [(best,) for best in leaderboard["roc_auc"]] == query(
        finished_home, "select mean from metrics where metric = 'roc_auc' order by mean desc"
    )


def test_a_new_threshold_computes_only_what_it_affects_and_gives_a_cold_runs_results(
    home, tmp_path
):
    study = Home(home).studies / "small.toml"
    edit(study, "[evaluation]", "[evaluation]\nthreshold = 0.2")
    heart(home, "run", "small")
    with open_instance(Home(home)) as instance:
        shown = made(instance, instance.get_runs()[0].run_id)
    assert {name for name in shown if shown[name]["computed in this run"].value} == THRESHOLD_ASSETS

    cold = tmp_path / "cold"
    for folder in ("studies", "store"):
        shutil.copytree(home / folder, cold / folder)
    heart(cold, "run", "small")
    for name in TABLES.keys() - {"run_history"}:
        rows = f"select columns(*)::text from {name} order by all"
        assert query(home, rows) == query(cold, rows), name
    for file in Home(cold).report("small").parent.glob("*/*"):
        assert (home / file.relative_to(cold)).read_bytes() == file.read_bytes(), file.name


def test_an_asset_alone_brings_its_inputs_up_to_date_and_says_what_else_must_run(home):
    edit(Home(home).studies / "small.toml", "[evaluation]", "[evaluation]\nthreshold = 0.2")
    sensitivity = "select mean from metrics where metric = 'sensitivity' order by model"
    before = query(home, sensitivity)
    with materialised(home, "leaderboard") as (result, instance):
        shown = made(instance, result.run_id)
    assert {"metrics", "verdicts", "leaderboard"} <= shown.keys()
    assert "Materialise `warehouse`" in shown["leaderboard"]["published"].value
    assert "data audit" in shown["leaderboard"]["verdict"].value
    assert "roc_auc" in shown["leaderboard"]["preview"].records[0].data
    assert shown["metrics"]["preview"].records[0].data["metric"] == "roc_auc"
    assert query(home, sensitivity) == before
    with materialised(home, "warehouse") as (result, _):
        assert result.success
    assert all(new > old for new, old in zip(query(home, sensitivity), before, strict=True))


def test_no_selection_mixes_old_and_new_data_or_fits_out_of_sight(home):
    write_study(home, frame=cohort_frame(130))
    before = stored_files(home)
    with materialised(home, "metrics") as (result, instance):
        assert "No model of small has all its folds" in failure(result)
        assert instance.get_materialized_partitions(key("model_extra_trees")) == set()
    assert stored_files(home) == before

    with materialised(home, "model_extra_trees", "metrics") as (result, instance):
        assert made(instance, result.run_id)["predictions"]["dagster/row_count"].value == 130
    before = stored_files(home)
    with materialised(home, "final_models") as (result, _):
        assert "final_models needs final_fits" in failure(result)
    assert stored_files(home) == before


def test_a_fold_that_fails_is_the_only_partition_that_fails(heart_home, tmp_path, monkeypatch):
    (tmp_path / "touchy.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Touchy(GaussianNB):\n"
        "    def fit(self, X, y):\n"
        "        assert X[:, 1].max() > 5, 'the outlier is held out'\n"
        "        return super().fit(X, y)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    frame = cohort_frame()
    frame.loc[0, "marker"] = 30
    write_study(
        heart_home, frame=frame, text=SMALL_STUDY + '[models.touchy]\nestimator = "touchy.Touchy"'
    )
    edit(Home(heart_home).studies / "small.toml", '"extra_trees"]', '"extra_trees", "touchy"]')
    with materialised(heart_home, "model_touchy") as (result, instance):
        assert "the outlier is held out" in failure(result)
        folds = dg.StaticPartitionsDefinition(FOLDS)
        states = instance.get_status_by_partition(key("model_touchy"), FOLDS, folds)
    assert sorted(state.value for state in states.values()) == ["FAILED", *["MATERIALIZED"] * 2]


def test_a_failed_checks_line_names_the_column_and_the_remedy(heart_home):
    write_study(heart_home, frame=cohort_frame().assign(echo=lambda frame: frame["event"]))
    with materialised(heart_home, "findings") as (result, _):
        lines = [event.message or "" for event in result.all_events]
    assert any("did not pass" in line and 'exclude = ["echo"]' in line for line in lines)


def test_site_partitions_show_their_site_and_follow_the_data(heart_home):
    text = SMALL_STUDY.replace("folds = 3", 'scheme = "leave_one_site_out"')
    text = text.replace("[data]", '[data]\nsite = "site"')
    for sites, expected in (
        (["St. Mary's", "Zürich"], ["r0f0 St Mary s", "r0f1 Zürich"]),
        (["a", "b", "c"], ["r0f0 a", "r0f1 b", "r0f2 c"]),
    ):
        frame = cohort_frame().assign(site=pd.Series(sites * 60))
        write_study(heart_home, text=text, frame=frame)
        job = all_definitions(Home(heart_home)).resolve_job_def("run_small")
        assert job.partitions_def.get_partition_keys() == expected
    with materialised(heart_home, "model_extra_trees", folds=["r0f1 b"]) as (_, instance):
        assert instance.get_materialized_partitions(key("model_extra_trees")) == {"r0f1 b"}


@pytest.mark.parametrize("zone", ["London", "../etc"])
def test_an_unknown_time_zone_gets_a_message(heart_home, monkeypatch, zone):
    monkeypatch.setenv("HEART_TIMEZONE", zone)
    specs = {
        spec.key.path[-1]: spec
        for spec in all_definitions(Home(heart_home)).resolve_all_asset_specs()
    }
    assert "must be a zone such as Europe/London" in specs["schedule_error"].description
    assert "metrics" in specs
    if zone == "London":
        assert "HEART_TIMEZONE must be" in heart(heart_home, "ui", succeeds=False).stderr
