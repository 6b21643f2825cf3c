"""Dagster's instance on a PostgreSQL server that the test starts, set up as the docs say."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import dagster as dg
import pytest

from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets_tests.platform.support import PREDICTIONS, edit, free_port, heart, query
from heart_assets_tests.platform.test_docs import examples

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="")
pytestmark = pytest.mark.skipif(not INITDB, reason="needs a PostgreSQL server")


@pytest.fixture
def postgres(monkeypatch):
    pytest.importorskip("dagster_postgres")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to be root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [
                Path(INITDB).resolve().with_name(program),
                "-D",
                f"{folder}/data",
                *arguments,
            ]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username=heart", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        monkeypatch.setenv(
            "DAGSTER_POSTGRES_URL", f"postgresql+psycopg2://heart@127.0.0.1:{port}/postgres"
        )
        yield
        run("pg_ctl", "stop", "--mode=immediate")


def test_runs_are_recorded_and_forgotten_on_postgresql(postgres, home, expected_predictions):
    shutil.rmtree(Home(home).dagster)
    Home(home).dagster.mkdir()
    [settings] = examples("operations.md", "yaml")[-1:]
    (Home(home).dagster / "dagster.yaml").write_text(settings)
    edit(Home(home).studies / "small.toml", "[evaluation]", "[evaluation]\nthreshold = 0.2")
    heart(home, "run", "small")
    assert query(home, PREDICTIONS) == expected_predictions
    assert list(Home(home).dagster.rglob("*.db")) == []
    with open_instance(Home(home)) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS]
        assert (
            len(instance.get_materialized_partitions(dg.AssetKey(["small", "model_extra_trees"])))
            == 3
        )
        heart(home, "forget", "small", "--yes")
        assert (instance.get_runs(), instance.get_asset_keys()) == ([], [])
