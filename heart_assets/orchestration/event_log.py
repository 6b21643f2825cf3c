"""Spares a run most of the cost of Dagster's SQLite event log. The only use of its private API.

Dagster makes a new engine and connection for every event, and SQLite syncs its log to disk each
time that one closes. For a small study that is a third of the run.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage

BUSY_SECONDS = 60


def keep_connections_open(instance: dg.DagsterInstance) -> None:
    storage = instance.event_log_storage
    if not isinstance(storage, SqliteEventLogStorage) or "_connect" in vars(storage):
        return
    first_connect, engines = storage._connect, dict[str, sqlalchemy.Engine]()

    @contextmanager
    def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in engines:
            with first_connect(shard):  # which makes the shard's tables
                engines[shard] = sqlalchemy.create_engine(
                    storage.conn_string_for_shard(shard), connect_args={"timeout": BUSY_SECONDS}
                )
        with storage._db_lock, engines[shard].begin() as connection:
            yield connection

    vars(storage)["_connect"] = connect
