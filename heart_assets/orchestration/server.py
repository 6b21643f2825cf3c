"""Dagster's web server and daemon, reloaded whenever the set of studies changes."""

import json
import os
import runpy
import signal
import socket
import sys
import threading
import time
import urllib.request
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dagster import SupersessionWarning

from heart_assets.errors import HeartError
from heart_assets.home import RAW_DATA, SQL, Home
from heart_assets.orchestration.automation import daily_cron
from heart_assets.orchestration.instance import fail_orphans, open_instance
from heart_assets.science.schemes.registry import SCHEMES
from heart_assets.warehouse.disk import stamp
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.catalog import study_files

HOST = "127.0.0.1"
LOCATION = "heart_assets.definitions"
RELOAD = f"""mutation {{
  reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }}
}}"""


def serve(home: Home, port: int, say: Callable[[str], object]) -> None:
    """Becomes `dagster dev`, which stops its own processes on Ctrl-C."""
    _require_free(port)
    daily_cron()
    with open_instance(home) as instance:
        fail_orphans(instance)
    os.environ.update(HEART_HOME=str(home.root), DAGSTER_HOME=str(home.dagster))
    # Elsewhere, Dagster would warn about a checkout's own dagster.yaml.
    os.chdir(home.dagster)
    # Dagster's notice that `dg dev` supersedes this command is not for our users.
    warnings.simplefilter("ignore", SupersessionWarning)
    # Dagster treats SIGTERM as it does SIGINT, which a shell has a background job ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watch = (home, port, _graph_inputs(home), say)
    threading.Thread(target=_reload_on_change, args=watch, daemon=True).start()
    sys.argv = ["dagster", "dev", "--module-name", LOCATION, "--log-level", "warning"]
    sys.argv += ["--host", HOST, "--port", str(port)]
    runpy.run_module("dagster", run_name="__main__")


def _reload_on_change(
    home: Home, port: int, loaded: list[Any], say: Callable[[str], object]
) -> None:
    while not _ask(port, "{ version }"):
        time.sleep(0.5)
    say(f"Dagster is at http://{HOST}:{port}. Ctrl-C stops it.")
    while True:
        time.sleep(1)
        if (now := _graph_inputs(home)) != loaded and _ask(port, RELOAD):
            loaded = now


def _graph_inputs(home: Home) -> list[Any]:
    """All that the shape of the asset graph depends on."""
    files = [*study_files(home).values(), *sorted(SQL.glob("*/*.sql"))]
    # Only there does the number of partitions follow from the data.
    sites = {
        name: record["folds"]
        for name, record in published_studies(home).items()
        for scheme, kind in SCHEMES.items()
        if kind.separates
        and scheme in record["fingerprint"]["setting"].get("validation.scheme", "")
    }
    return [[(file, stamp(file)) for file in files], sorted(RAW_DATA.glob("*.csv")), sites]


def _ask(port: int, query: str) -> bool:
    request = urllib.request.Request(
        f"http://{HOST}:{port}/graphql",
        json.dumps({"query": query}).encode(),
        {"Content-Type": "application/json"},
    )
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), without_proxy.open(request, timeout=300):
        return True
    return False


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise HeartError(f"Cannot use port {port} ({error}). Choose another with --port.") from None
