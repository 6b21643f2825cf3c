"""Dagster's record of past runs: kept short, and removed with a study that is forgotten."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing

import dagster as dg

from heart_assets.home import Home
from heart_assets.orchestration.instance import PROCESS_TAG, open_instance

STUDY_TAG = "heart/study"
# On every run that recorded no patient's row. Earlier releases put previews in the history.
ROWLESS_TAG = "heart/rowless"
REASON_TAG = "heart/reason"
KEPT_RUNS = 5


def runs_of(
    instance: dg.DagsterInstance, study: str, filters: dg.RunsFilter | None = None
) -> list[dg.DagsterRun]:
    """The latest first."""
    return [
        run
        for run in instance.get_runs(filters)
        if run.tags.get(STUDY_TAG) == study
        or any(key.has_prefix([study]) for key in run.asset_selection or ())
    ]


def shorten_history(home: Home, instance: dg.DagsterInstance, study: str) -> None:
    """Keeps the last few runs, and any that still shows an asset as materialised."""
    keys = instance.get_asset_keys(prefix=[study])
    showing = {
        event.run_id
        for event in instance.get_latest_materialization_events(keys).values()
        if event is not None
    }
    old = [
        run
        for place, run in enumerate(runs_of(instance, study))
        if run.is_finished
        and (_may_hold_rows(run) or (place >= KEPT_RUNS and run.run_id not in showing))
    ]
    _delete(home, instance, old)


def _may_hold_rows(run: dg.DagsterRun) -> bool:
    """A run that ended before its first step has neither tag, and recorded nothing."""
    return PROCESS_TAG in run.tags and ROWLESS_TAG not in run.tags


def forget_runs(home: Home, study: str) -> None:
    if not home.dagster.exists():
        return
    with open_instance(home) as instance:
        instance.wipe_assets(instance.get_asset_keys(prefix=[study]))
        _delete(home, instance, runs_of(instance, study))
        for state in instance.all_instigator_state():
            if state.name in (f"{study}_changes", f"{study}_daily"):
                instance.purge_ticks(state.instigator_origin_id, state.selector_id, float("inf"))
    # SQLite leaves what was deleted in free pages and in its log.
    for file in home.dagster.rglob("*.db"):
        with closing(sqlite3.connect(file, timeout=60)) as database:
            database.executescript("vacuum; pragma wal_checkpoint(truncate)")


def _delete(home: Home, instance: dg.DagsterInstance, runs: Iterable[dg.DagsterRun]) -> None:
    for run in runs:
        instance.delete_run(run.run_id)
        # Dagster empties a run's own SQLite file, and leaves it at its size.
        for file in home.dagster.glob(f"history/runs/{run.run_id}.db*"):
            file.unlink(missing_ok=True)
