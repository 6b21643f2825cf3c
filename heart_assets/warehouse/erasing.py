"""Removes a study from every generation, so that no byte of it stays in any of them."""

import duckdb

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.contents import DamagedWarehouse, attached_copy, count_rows
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.draft import DRAFT, Draft
from heart_assets.warehouse.generations import Generation, all_generations, log_of
from heart_assets.warehouse.publishing import compacted


def require_erasable(home: Home) -> None:
    for generation in all_generations(home):
        if generation.is_open(for_writing=True):
            raise HeartError(f"A DuckDB session may write to {generation.path}. Close it first.")


def erase_study(home: Home, study: str) -> None:
    """The caller holds the lock. The current generation goes last, so that a repeat finishes."""
    for generation in all_generations(home):
        try:
            _rewrite(home, generation, study)
        except DamagedWarehouse as error:
            raise HeartError(
                f"{error}, so the study cannot be taken out of it. Delete that file, and "
                f"repeat: heart forget {study}"
            ) from None
        except duckdb.Error as error:
            raise HeartError(f"{generation.path} could not be rewritten: {error}") from None


def _rewrite(home: Home, generation: Generation, study: str) -> None:
    """Also where the study has no row: free blocks may hold those of an earlier run."""
    manifest, untouched = generation.manifest(), generation.is_untouched()
    with connect() as connection, attached_copy(connection, generation, DRAFT, home.scratch) as old:
        draft = Draft(connection, old.studies)
        draft.remove(study)
        draft.finish()
        changes = {"studies": draft.studies, "rows": count_rows(connection, DRAFT)}
        file = compacted(connection, home.scratch)
    # One that a user wrote to must go on looking so, or it would be deleted.
    seal = Generation(file).seal() if untouched else {"stamp": None, "sha256": None}
    file.replace(generation.path)
    log_of(generation.path).unlink(missing_ok=True)
    if manifest:
        generation.save_manifest(manifest | changes | seal)
    else:
        generation.manifest_path.unlink(missing_ok=True)
