"""The shape of the asset graph, and what the schedule decides."""

import os
from itertools import pairwise
from pathlib import Path

import dagster as dg
import pytest

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.automation import daily_time
from heart_assets.orchestration.instance import open_instance
from heart_assets.orchestration.repository import all_definitions
from heart_assets_tests.platform.support import cohort_frame, write_study


@pytest.fixture(scope="module")
def definitions(tmp_path_factory):
    home = tmp_path_factory.mktemp("graph")
    write_study(home, "class")
    write_study(home, "wrong", '[data]\nfiles = "x.csv"\noutcome = "y"\n[models]\nnames = ["svn"]')
    write_study(home, "no good")
    return all_definitions(Home(home))


def parents(definitions, *key):
    node = definitions.resolve_asset_graph().get(dg.AssetKey(key))
    return sorted(parent.path[-1] for parent in node.parent_keys)


def test_lineage_runs_from_the_raw_files_to_the_metrics(definitions):
    assert parents(definitions, "stg_kaggle") == ["raw_kaggle_1025", "raw_kaggle_303"]
    assert parents(definitions, "patients") == ["int_uci_rows"]
    assert parents(definitions, "class", "cleaned") == ["raw_1_class"]
    chain = ["cleveland_patients", "cleaned", "findings", "cohort", "folds", "model_catboost"]
    for parent, child in pairwise(chain):
        assert parents(definitions, "cleveland", child) == [parent]
    assert len(parents(definitions, "cleveland", "predictions")) == 12
    assert "predictions" in parents(definitions, "cleveland", "fold_metrics")
    assert "predictions" in parents(definitions, "cleveland", "metrics")


def test_the_graph_is_as_in_its_snapshot(definitions):
    """After a change that you meant, run this with UPDATE_SNAPSHOT=1."""
    graph, snapshot = definitions.resolve_asset_graph(), Path(__file__).with_name("asset_graph.txt")
    lines = [
        f"{key.to_user_string()} <- {' '.join(parents(definitions, *key.path))}".rstrip()
        for key in sorted(graph.get_all_asset_keys())
        if key.path[0] in ("class", "four_hospitals") or len(key.path) == 1
    ]
    if os.environ.get("UPDATE_SNAPSHOT"):
        snapshot.write_text("\n".join(lines) + "\n")
    assert lines == snapshot.read_text().splitlines()


def test_every_asset_is_described_and_every_check_blocks(definitions):
    assert all(spec.description for spec in definitions.resolve_all_asset_specs())
    assert all(check.blocking for asset in definitions.assets for check in asset.check_specs)


def test_each_sound_study_has_a_job_over_its_folds(definitions):
    jobs = {job.name: job for job in definitions.resolve_all_job_defs() if job.name[:4] == "run_"}
    assert {name: len(job.partitions_def.get_partition_keys()) for name, job in jobs.items()} == {
        "run_class": 3,
        "run_cleveland": 25,
        "run_four_hospitals": 4,
        "run_paper_ensembles": 1,
        "run_paper_ensembles_distinct": 25,
        "run_paper_nested": 25,
    }


def test_a_broken_study_is_one_asset_with_its_message(definitions):
    broken = [s for s in definitions.resolve_all_asset_specs() if s.group_name == "broken"]
    assert len(broken) == 2
    assert "unknown model 'svn'" in {s.key.path[1]: s.description for s in broken}["wrong_error"]


def test_the_schedule_reruns_only_what_was_run_and_is_stale(home):
    repository = all_definitions(Home(home)).get_repository_def()

    def requests(study):
        context = dg.build_schedule_context(open_instance(Home(home)), repository_def=repository)
        return repository.get_schedule_def(f"{study}_daily").evaluate_tick(context).run_requests

    assert requests("cleveland") == requests("small") == []
    write_study(home, frame=cohort_frame(seed=1))
    [request] = requests("small")
    assert request.tags["dagster/asset_partition_range_end"] == "r0f2"


def test_the_schedules_time_is_a_setting(monkeypatch):
    monkeypatch.setenv("HEART_DAILY_AT", "22:05")
    assert daily_time() == ("5 22 * * *", "UTC")
    monkeypatch.setenv("HEART_DAILY_AT", "25:00")
    with pytest.raises(HeartError, match="HEART_DAILY_AT"):
        daily_time()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("storage:\n  sqlite:\n    base_dir:\n      env: NOWHERE_SET\n", "NOWHERE_SET"),
        ("run_storage:\n  module: not_installed\n  class: Storage\n", "not_installed"),
    ],
)
def test_wrong_instance_settings_get_a_message(heart_home, settings, cause):
    home = Home(heart_home)
    home.dagster.mkdir(parents=True)
    (home.dagster / "dagster.yaml").write_text(settings)
    with pytest.raises(HeartError, match=rf"(?s)dagster\.yaml: .*{cause}") as caught:
        open_instance(home)
    assert 'File "' not in str(caught.value)
