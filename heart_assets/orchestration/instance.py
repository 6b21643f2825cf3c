"""Dagster's instance: under the home, with telemetry off, and with no run left hanging."""

import re
import socket
import time

import dagster as dg
import psutil
from filelock import FileLock

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.disk import write_atomically

PROCESS_TAG = "heart/process"
UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
SETTINGS = {
    "telemetry": "  enabled: false",
    "nux": "  enabled: false",
    # A run from an asset's page would print every event in the terminal.
    "python_logs": "  python_log_level: INFO",
    # Capturing standard output takes four more processes, which print tracebacks on Ctrl-C.
    "compute_logs": "  module: dagster._core.storage.noop_compute_log_manager\n"
    "  class: NoOpComputeLogManager",
}


def open_instance(home: Home) -> dg.DagsterInstance:
    home.create()
    home.dagster.mkdir(exist_ok=True)
    # Two first runs would otherwise both create the instance's tables.
    with FileLock(home.dagster / "setup.lock"):
        path = home.dagster / "dagster.yaml"
        path.touch()
        text = path.read_text(encoding="utf-8")
        # Also after a user has replaced the file, say to put the instance on PostgreSQL.
        if unset := [key for key in SETTINGS if not re.search(rf"(?m)^{key}\s*:", text)]:
            text += "".join(f"\n{key}:\n{SETTINGS[key]}\n" for key in unset)
            write_atomically(path, text.encode())
        try:
            return dg.DagsterInstance.from_config(str(home.dagster))
        except dg.DagsterInvalidConfigError as error:
            faults = (fault.message.partition("Stack Trace")[0].strip() for fault in error.errors)
            raise HeartError(f"{path}: {' '.join(faults)}") from error
        except Exception as error:  # the file may name any storage, which has its own errors
            raise HeartError(f"{path}: Dagster's instance could not be opened: {error}") from error


def process_tag(run_id: str, pid: int | None = None) -> str:
    """Tells a process from a later one with the same id. A re-execution copies a run's tags."""
    process = psutil.Process(pid)
    started = process.create_time() - psutil.boot_time()
    return f"{socket.gethostname()} {process.pid} {started:.0f} {run_id}"


def fail_orphans(instance: dg.DagsterInstance, starting_seconds: float = 300) -> None:
    """A run that was killed would show as running for good. One that is starting has no tag yet."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        tag = run.tags.get(PROCESS_TAG, "")
        if tag.endswith(run.run_id):
            ended = tag.startswith(f"{socket.gethostname()} ") and not _is_alive(tag)
        else:
            waited = time.time() - record.update_timestamp.timestamp()
            ended = run.status != dg.DagsterRunStatus.QUEUED and waited >= starting_seconds
        if ended:
            instance.report_run_failed(run, "Its process ended. The next run resumes its work.")


def _is_alive(tag: str) -> bool:
    _, pid, _, run_id = tag.split()
    try:
        running = psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        return running and process_tag(run_id, int(pid)) == tag
    except psutil.Error:
        return False
