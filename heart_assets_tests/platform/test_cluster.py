import subprocess
import sys
from contextlib import ExitStack

import pytest

from heart_assets_tests.platform.support import (
    PREDICTIONS,
    environment,
    free_port,
    heart,
    query,
    start_heart,
    stored_files,
    wait_for,
    write_study,
)

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback. The workers know nothing of the home."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "dask",
                    *arguments,
                    "--host",
                    "127.0.0.1",
                    "--no-dashboard",
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                cwd=tmp_path,
                env=environment(tmp_path / "elsewhere"),
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = stack.enter_context(distributed.Client(address, timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_cluster_gives_the_local_results_also_when_a_worker_is_killed(
    cluster, tmp_path, expected_predictions
):
    client, workers = cluster
    for name in ("undisturbed", "disturbed"):
        home = tmp_path / name
        write_study(home)
        run = start_heart(home, "run", "small", "--scheduler", client.scheduler.address)
        wait_for(lambda: stored_files(home) or run.poll() is not None)  # noqa: B023
        if name == "disturbed":
            workers[0].kill()
        errors = run.communicate()[1]
        assert run.returncode == 0, errors
        assert query(home, PREDICTIONS) == expected_predictions
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 1
    assert sum(executed.values()) > len(stored_files(home)) / 2
    assert not (tmp_path / "elsewhere").exists()


def test_a_wrong_address_gets_a_message(heart_home):
    write_study(heart_home)
    done = heart(heart_home, "run", "small", "--scheduler", "nonsense://127.0.0.1", succeeds=False)
    assert "No Dask scheduler with workers at nonsense://127.0.0.1" in done.stderr
