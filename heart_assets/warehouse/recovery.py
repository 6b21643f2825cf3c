"""Brings into the next warehouse the results that only another generation holds."""

from datetime import datetime

from heart_assets.tables import RUN_HISTORY, STUDIES, Table
from heart_assets.warehouse.contents import Contents
from heart_assets.warehouse.database import identifier, literal
from heart_assets.warehouse.draft import COHORTS, DRAFT, OWNED, Draft, owned_tables, tables_in
from heart_assets.warehouse.generations import Generation


def recover_studies(draft: Draft, database: str, contents: Contents) -> list[str]:
    """Takes from `database` each study that is absent or older in the draft, and all history."""
    ours, theirs = _finished(draft, DRAFT), _finished(draft, database)
    newer = [
        study
        for study, finished in theirs.items()
        if finished > ours.get(study, datetime.min) and _is_not_superseded(draft, study, finished)
    ]
    for study in newer:
        draft.remove(study, sparing=RUN_HISTORY.name)
        if study in contents.studies:
            draft.studies[study] = contents.studies[study]
    present = tables_in(draft.connection, DRAFT)
    for schema, table in _owned(draft, database):
        source = identifier(database, schema, table.name)
        if schema == COHORTS or "study" not in table.columns:
            if table.name in newer if schema == COHORTS else (schema, table.name) not in present:
                draft.replace_table(schema, table, source)
        elif table.name == RUN_HISTORY.name:
            target = draft.ensure(RUN_HISTORY)
            draft.connection.execute(
                f"insert into {target} by name from {source} "
                f"anti join {target} using (study, run_id)"
            )
        else:
            for study in newer:
                rows = f"(select * exclude (study) from {source} where study = {literal(study)})"
                draft.replace_rows(table, study, rows)
    return newer


def note_losses(draft: Draft, damaged: Generation, *, is_later: bool) -> list[str]:
    """Keeps the entries of the studies whose latest tables were only in the damaged file.

    Their reports, folds and final models are outside it, and stay in use.
    """
    lost = {
        study: entry
        for study, entry in damaged.studies().items()
        if study not in draft.studies
        or (is_later and entry["run_id"] != draft.studies[study]["run_id"])
    }
    for study, entry in lost.items():
        reason = f"its tables of {entry['finished_at']} UTC were lost with {damaged.name}"
        draft.studies[study] = entry | {"incomplete": reason}
    return list(lost)


def _is_not_superseded(draft: Draft, study: str, finished: datetime) -> bool:
    """The draft's entry also counts, since a user may have deleted its row of `studies`."""
    latest = draft.studies.get(study, {}).get("finished_at", "")
    return finished.isoformat(sep=" ", timespec="minutes") >= latest


def _finished(draft: Draft, database: str) -> dict[str, datetime]:
    name = ("main", STUDIES.name)
    if (
        name
        not in owned_tables(draft.connection, database)
        & tables_in(draft.connection, database).keys()
    ):
        return {}
    query = f"select study, finished_at from {identifier(database, *name)}"
    return dict(draft.connection.execute(query).fetchall())


def _owned(draft: Draft, database: str) -> list[tuple[str, Table]]:
    connection = draft.connection
    columns, owned = tables_in(connection, database), owned_tables(connection, database)
    return [
        (schema, Table(name, comment or "", columns[schema, name]))
        for schema, name, comment in connection.execute(
            "select schema_name, table_name, comment from duckdb_tables() where database_name = ?",
            [database],
        ).fetchall()
        if (schema, name) in owned and name != OWNED.name
    ]
