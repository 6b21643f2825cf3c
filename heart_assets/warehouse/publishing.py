"""Publishing: copy the current warehouse, change the copy, and make it the next generation."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.contents import (
    UNLOGGED,
    Contents,
    DamagedWarehouse,
    attached_copy,
    count_rows,
)
from heart_assets.warehouse.database import Connection, literal
from heart_assets.warehouse.draft import DRAFT, Draft, claim_tables
from heart_assets.warehouse.generations import (
    Generation,
    Manifest,
    all_generations,
    next_generation,
)
from heart_assets.warehouse.link import point_link, settle_link
from heart_assets.warehouse.recovery import note_losses, recover_studies
from heart_assets.warehouse.user_tables import OLDER, carry_user_tables, user_table_hashes

Say = Callable[[str], object]
# DuckDB 1.x cannot open a file in the default format of 2.0.
READABLE_BY_ALL = "storage_version 'v1.0.0'"


@contextmanager
def draft_warehouse(home: Home, connection: Connection, say: Say) -> Iterator[Draft]:
    """A private copy of the warehouse, published if the block ends without an error.

    The caller holds the home's lock. `say` is told of anything that was lost or brought back.
    """
    settle_link(home)
    damaged: dict[Generation, str] = {}
    try:
        with ExitStack() as stack:
            base, contents = _open_base(home, connection, stack, damaged)
            manifest = _inherit(connection, base, contents)
            draft = Draft(connection, contents.studies)
            news = _merge_others(home, draft, base, manifest, damaged)
            yield draft
            draft.finish()
            manifest |= {"studies": draft.studies, "rows": count_rows(connection, DRAFT)}
            try:
                file = compacted(connection, home.scratch)
            except (duckdb.ConstraintException, duckdb.InvalidInputException):
                # DuckDB cannot copy some tables of a user's, such as one that refers to itself.
                connection.execute(f"checkpoint {DRAFT}; detach {DRAFT}")
                file = contents.copy
            generation = next_generation(home)
            generation.save_manifest(manifest | Generation(file).seal())
            file.replace(generation.path)  # the moment at which the publication counts
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise HeartError(f"Cannot write the warehouse: {error}") from None
    point_link(home, generation)
    for line in news:
        say(line)


def compacted(connection: Connection, folder: Path) -> Path:
    """The draft in a new file, which has no free blocks and no trace of a deleted row."""
    file = folder / "compacted.duckdb"
    file.unlink(missing_ok=True)
    connection.execute(f"attach {literal(file)} as compacted ({READABLE_BY_ALL})")
    try:
        connection.execute(f"copy from database {DRAFT} to compacted; checkpoint compacted")
    finally:
        connection.execute("detach compacted")
    return file


def _open_base(
    home: Home, connection: Connection, stack: ExitStack, damaged: dict[Generation, str]
) -> tuple[Generation | None, Contents]:
    """Attaches the current generation or, if that is damaged, the latest whole one."""
    generations = all_generations(home)
    for base in sorted(generations, key=lambda found: (bool(found.manifest()), found))[::-1]:
        try:
            return base, stack.enter_context(attached_copy(connection, base, DRAFT, home.scratch))
        except DamagedWarehouse as error:
            damaged[base] = str(error)
    if generations:
        raise HeartError(
            f"{next(iter(damaged.values()))}, and no other generation is whole. Restore one from "
            f"a backup. Or move {home.generations} elsewhere and run each study again: their fits "
            "are stored, but their history and your own tables are not."
        )
    file = home.scratch / "first.duckdb"
    file.unlink(missing_ok=True)
    connection.execute(f"attach {literal(file)} as {DRAFT} ({READABLE_BY_ALL}, {UNLOGGED})")
    stack.callback(connection.execute, f"detach database if exists {DRAFT}")
    claim_tables(connection, DRAFT, ())
    return None, Contents(file, [], {}, {})


def _inherit(connection: Connection, base: Generation | None, contents: Contents) -> Manifest:
    """What is known of the other generations.

    `merged` have no result that the draft lacks. `carried` gives each one's state when its
    user's tables were last taken over, and `damaged` its stamp when it could not be read.
    """
    known = base.manifest() if base else {}
    manifest = {key: known.get(key, {}) for key in ("carried", "damaged")}
    manifest["merged"] = known.get("merged", [])
    if base:
        seen = {"stamp": contents.stamp, "tables": user_table_hashes(connection, DRAFT)}
        manifest["carried"][base.name] = seen
        manifest["merged"].append(base.name)
    return manifest


def _merge_others(
    home: Home,
    draft: Draft,
    base: Generation | None,
    manifest: Manifest,
    damaged: dict[Generation, str],
) -> list[str]:
    """Takes over late writes and lost studies, and returns what the user must be told."""
    generations, news = all_generations(home), []
    for other in generations:
        seen = manifest["carried"].get(other.name, {"stamp": None, "tables": {}})
        if (
            other == base
            or other in damaged
            or other.stamp() == manifest["damaged"].get(other.name)
        ):
            continue
        written = other.stamp() != seen["stamp"] and not other.is_untouched()
        if not written and other.name in manifest["merged"]:
            continue
        try:
            with attached_copy(draft.connection, other, OLDER, home.scratch) as contents:
                manifest["damaged"].pop(other.name, None)
                if (
                    written
                    and (tables := carry_user_tables(draft, other, seen["tables"])) is not None
                ):
                    manifest["carried"][other.name] = {"stamp": contents.stamp, "tables": tables}
                if other.name not in manifest["merged"]:
                    manifest["merged"].append(other.name)
                    if studies := recover_studies(draft, OLDER, contents):
                        news.append(f"Recovered from {other.name}: {', '.join(studies)}.")
        except DamagedWarehouse as error:
            damaged[other] = str(error)
    for other, fault in sorted(damaged.items()):
        manifest["damaged"][other.name] = other.stamp()
        later = bool(base and other > base)
        news.append(_losses(other, fault, note_losses(draft, other, is_later=later)))
    names = {found.name for found in generations}
    manifest["merged"] = sorted(names.intersection(manifest["merged"]))
    for key in ("carried", "damaged"):
        manifest[key] = {name: seen for name, seen in manifest[key].items() if name in names}
    return news


def _losses(damaged: Generation, fault: str, studies: list[str]) -> str:
    lost = "No study's results were only there."
    if not damaged.manifest():
        lost = "It has no manifest, so what it held is unknown."
    elif studies:
        lost = (
            f"Lost with it: the latest tables of {', '.join(studies)}. "
            f"`heart run {' '.join(studies)}` makes them again from the stored fits."
        )
    return (
        f"{fault}. The warehouse goes on from the generations that are whole. {lost} Anything "
        "that you wrote only to that file is lost too. It is kept until you delete it."
    )
