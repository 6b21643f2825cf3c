"""Mending a home, and finding what no study needs any more. Callers hold the home's lock."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.generations import (
    Generation,
    all_generations,
    current_generation,
    published_studies,
    unmerged_generations,
)
from heart_assets.workflow.catalog import study_files
from heart_assets.workflow.lock import exclusive

FILE_GONE = "its study file is missing"


def mend_if_idle(home: Home, say: Callable[[str], object]) -> None:
    """For commands that only read. They never wait, and also work in a read-only home."""
    if _needs_link(home) or _needs_publication(home):
        with suppress(HeartError, OSError), exclusive(home, say, wait=False):
            mend(home, say)


def mend(home: Home, say: Callable[[str], object], *, verify: bool = False) -> None:
    """Restores the link and any lost study. `verify` also reads the whole current generation."""
    from heart_assets.warehouse.contents import current_faults
    from heart_assets.warehouse.database import connect
    from heart_assets.warehouse.link import settle_link
    from heart_assets.warehouse.publishing import draft_warehouse

    settle_link(home)
    if _needs_publication(home) or (verify and current_faults(home)):
        with connect() as connection, draft_warehouse(home, connection, say) as draft:
            files = study_files(home, draft.studies)
            for name in draft.studies.keys() - files.keys():
                draft.mark_stale(name, FILE_GONE)
                draft.studies[name]["failure"] = {"message": FILE_GONE, "inputs": None}


def _needs_link(home: Home) -> bool:
    current = current_generation(home)
    return home.warehouse.resolve() != current.path.resolve() if current else False


def _needs_publication(home: Home) -> bool:
    files = study_files(home)
    return bool(unmerged_generations(home)) or any(
        name not in files and not entry.get("failure")
        for name, entry in published_studies(home).items()
    )


def unneeded(home: Home, *, spare_previous: bool) -> Iterator[Path]:
    """What can be deleted without losing a result.

    With `spare_previous`, the generation before the current one stays in case that is damaged,
    and so do each study's previous fits in case its last change is undone.
    """
    current = current_generation(home)
    if unmerged_generations(home):
        return  # There is no telling yet what they need.
    spent = _spent_generations(home, current, spare_previous) if current else []
    for generation in spent:
        yield from (generation.path, generation.manifest_path)
    for manifest in sorted(home.generations.glob("heart_*.json*")):
        if not manifest.with_suffix(".duckdb").exists():
            yield manifest

    entries = published_studies(home)
    kept = [each for each in all_generations(home) if each not in spent and spare_previous]
    in_use = [
        *entries.values(),
        *(entry for each in kept[-2:] for entry in each.studies().values()),
    ]
    models = {home.root / file for entry in in_use for file in entry["final_models"].values()}
    for study in entries:
        yield from sorted(set((home.models / study).glob("*.zip")) - models)

    keys = ("store", "previous_store") if spare_previous else ("store",)
    folders = {name for entry in entries.values() for key in keys for name in entry.get(key, ())}
    folders.update(_reserved_folders(home))
    yield from (folder for folder in sorted(home.store.glob("*")) if folder.name not in folders)


def delete(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _spent_generations(home: Home, current: Generation, spare_previous: bool) -> list[Generation]:
    manifest = current.manifest()
    merged = set(manifest.get("merged", ())).difference(manifest.get("damaged", ()))
    others = [each for each in all_generations(home) if each.name in merged]
    # A user removed some of these runs' rows from the current generation.
    partial = {entry["run_id"] for entry in manifest["studies"].values() if "incomplete" in entry}
    whole_copy = {
        entry["run_id"]: each
        for each in others
        if each.is_untouched()
        for entry in each.studies().values()
        if entry["run_id"] in partial and "incomplete" not in entry
    }
    return [
        each
        for each in (others[:-1] if spare_previous else others)
        if each not in whole_copy.values() and each.is_untouched() and not each.is_open()
    ]


def _reserved_folders(home: Home) -> Iterator[str]:
    """Those of each study's latest run, which may have yet to publish."""
    files = study_files(home)
    for file in home.state.glob("*.json"):
        with suppress(ValueError):
            reservation = json.loads(file.read_bytes())
            if file.stem in files or Path(reservation["path"]).exists():
                yield from reservation["store"]
