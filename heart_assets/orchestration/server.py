"""Dagster's web server and daemon, reloaded whenever a study or its data changes."""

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

import dagster as dg

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.automation import daily_time
from heart_assets.orchestration.instance import UNFINISHED, fail_orphans, open_instance
from heart_assets.orchestration.report_server import ADDRESS_VARIABLE, serve_reports
from heart_assets.orchestration.versions import retire_folds
from heart_assets.warehouse.disk import stamp
from heart_assets.workflow.catalog import study_files
from heart_assets.workflow.inputs import bundled_files, data_files, result_code

HOST = "127.0.0.1"
LOCATION = "heart_assets.definitions"
RELOAD = f"""mutation {{
  reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }}
}}"""
VERSIONS = "{ assetNodes { assetKey { path } isPartitioned opVersion } }"


def serve(home: Home, port: int, say: Callable[[str], object]) -> None:
    """Becomes `dagster dev`, which stops its own processes on Ctrl-C."""
    _require_free(port)
    daily_time()
    with open_instance(home) as instance:
        fail_orphans(instance, starting_seconds=0)
    os.environ.update(HEART_HOME=str(home.root), DAGSTER_HOME=str(home.dagster))
    os.environ[ADDRESS_VARIABLE] = serve_reports(home.reports, HOST)
    # Elsewhere, Dagster would warn about a checkout's own dagster.yaml.
    os.chdir(home.dagster)
    # Dagster's notice that `dg dev` supersedes this command is not for our users.
    warnings.simplefilter("ignore", dg.SupersessionWarning)
    # Dagster treats SIGTERM as it does SIGINT, which a shell has a background job ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watch = (home, port, _stamps(home), say)
    threading.Thread(target=_follow_files, args=watch, daemon=True).start()
    sys.argv = ["dagster", "dev", "--module-name", LOCATION, "--log-level", "warning"]
    sys.argv += ["--host", HOST, "--port", str(port)]
    runpy.run_module("dagster", run_name="__main__")


def _follow_files(home: Home, port: int, loaded: list[Any], say: Callable[[str], object]) -> None:
    """Keeps the definitions, and so what shows as out of date, in step with the files."""
    while not _ask(port, "{ version }"):
        time.sleep(0.5)
    say(f"Dagster is at http://{HOST}:{port}. Ctrl-C stops it.")
    seen, checked = loaded, None
    with open_instance(home) as instance:
        while True:
            time.sleep(1)
            with suppress(HeartError, OSError):
                before, seen = seen, _stamps(home)
                if seen != loaded and seen == before and _ask(port, RELOAD):
                    loaded = seen
                # A run that began before a change ends with folds of the old data.
                state = (loaded, instance.get_runs_count(dg.RunsFilter(statuses=UNFINISHED)))
                if state != checked and (nodes := _ask(port, VERSIONS)) and _stamps(home) == loaded:
                    checked, models = state, [n for n in nodes["assetNodes"] if n["isPartitioned"]]
                    retire_folds(
                        instance,
                        {dg.AssetKey(n["assetKey"]["path"]): n["opVersion"] for n in models},
                    )


def _stamps(home: Home) -> list[Any]:
    """Of every file that the assets' versions depend on."""
    studies = study_files(home).values()
    files = [*studies, *bundled_files(), *result_code()]
    for path in studies:
        files += data_files(path, path.read_text(encoding="utf-8-sig", errors="replace")).values()
    return [(file, stamp(file)) for file in files]


def _ask(port: int, query: str) -> dict[str, Any] | None:
    request = urllib.request.Request(
        f"http://{HOST}:{port}/graphql",
        json.dumps({"query": query}).encode(),
        {"Content-Type": "application/json"},
    )
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), without_proxy.open(request, timeout=300) as response:
        return json.load(response).get("data")
    return None


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise HeartError(f"Cannot use port {port} ({error}). Choose another with --port.") from None
