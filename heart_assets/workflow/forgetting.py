"""Removing every trace of a study from a home, but for Dagster's history."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from heart_assets.home import Home
from heart_assets.warehouse.disk import PARTIAL
from heart_assets.warehouse.erasing import erase_study, require_erasable
from heart_assets.warehouse.generations import all_generations
from heart_assets.workflow.catalog import is_saved_frame
from heart_assets.workflow.housekeeping import delete, mend, unneeded


def has_trace(home: Home, study: str) -> bool:
    return (
        any(study in generation.studies() for generation in all_generations(home))
        or home.report(study).parent.exists()
        or any(path.exists() for path in _own_files(home, study))
    )


def forget_study(home: Home, study: str, say: Callable[[str], object]) -> None:
    """The caller holds the home's lock. If this is interrupted, a repeat finishes it."""
    mend(home, say, verify=True)
    require_erasable(home)
    report = home.report(study)
    written = {report} | {
        home.root / name
        for generation in all_generations(home)
        for name in generation.studies().get(study, {}).get("outputs", ())
    }
    delete([*written, *report.parent.rglob(f"*{PARTIAL}")])
    erase_study(home, study)
    # Left by a query that was killed while it read a copy of the warehouse.
    delete({copy.parent for copy in home.root.glob("tmp*/heart_*.duckdb")})
    delete(home.state.glob(f"{study}.*"))
    delete(unneeded(home, spare_previous=True))
    delete(_own_files(home, study))
    for folder in sorted([report.parent, *report.parent.rglob("*")], reverse=True):
        with suppress(OSError):
            folder.rmdir()  # unless it holds a user's own files


def _own_files(home: Home, study: str) -> Iterator[Path]:
    study_file = home.studies / f"{study}.toml"
    if is_saved_frame(study_file):
        yield from (home.studies / f"{study}.parquet{end}" for end in ("", PARTIAL))
        yield study_file
    yield from home.state.glob(f"{study}.*")
    yield from (home.values / study, home.models / study)
