"""Publishing beside users' sessions, which are real DuckDB sessions in other processes."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.tables import Table, integer
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.warehouse.generations import all_generations, current_generation, log_of
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.workflow.housekeeping import unneeded
from heart_assets.workflow.lock import exclusive
from heart_assets_tests.platform.support import query

SCORES = Table("scores", "One row for each score.", {"value": integer("The score.")})
SESSION = """
import sys, duckdb
with duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True") as connection:
    for line in sys.stdin:
        print(connection.execute(line).fetchall(), flush=True)
"""


def publish(root, study, value, table=SCORES):
    home = Home(root)
    with exclusive(home, print), connect() as run, draft_warehouse(home, run) as draft:
        draft.replace_rows(table, study, f"(select {value} as value)")


@contextmanager
def session(root, read_only=False):
    command = [sys.executable, "-c", SESSION, Home(root).warehouse, str(read_only)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(sql):
            print(sql, file=process.stdin, flush=True)
            answer = process.stdout.readline().strip()
            assert answer
            return answer

        ask("select 1")
        ask.kill = process.kill
        yield ask


def test_a_study_replaces_only_its_own_rows(heart_home):
    for study, value in [("a", 1), ("b", 2), ("a", 3)]:
        publish(heart_home, study, value)
    assert query(heart_home, "from scores order by study") == [("a", 3), ("b", 2)]


def test_the_file_stays_in_the_format_of_duckdb_1_0(heart_home):
    publish(heart_home, "a", 1)
    publish(heart_home, "a", 2)
    assert int.from_bytes(Home(heart_home).warehouse.read_bytes()[12:20], "little") == 64


def test_a_failed_publication_changes_nothing(heart_home):
    publish(heart_home, "a", 1)
    with pytest.raises(Exception, match="Conversion"):
        publish(heart_home, "a", "'no number'")
    assert query(heart_home, "from scores") == [("a", 1)]


def test_a_new_column_keeps_the_rows_of_other_studies(heart_home):
    publish(heart_home, "a", 1)
    publish(heart_home, "b", 2, Table("scores", "", SCORES.columns | {"extra": integer("New.")}))
    assert query(heart_home, "from scores order by study") == [("a", 1, None), ("b", 2, None)]


@pytest.mark.parametrize("read_only", [True, False])
def test_an_open_session_blocks_nobody_and_keeps_its_view(heart_home, read_only):
    publish(heart_home, "a", 1)
    with session(heart_home, read_only) as ask:
        assert query(heart_home, "select value from scores") == [(1,)]
        publish(heart_home, "a", 2)
        assert query(heart_home, "select value from scores") == [(2,)]
        assert ask("select value from scores") == "[(1,)]"


def test_tables_made_before_during_and_after_a_run_are_carried(heart_home):
    publish(heart_home, "a", 1)
    with session(heart_home) as ask:
        ask("create table early as select 1 as x, 'a' as y")
        ask("create macro twice(x) as 2 * x")
        publish(heart_home, "a", 2)
        assert query(heart_home, "select twice(x) from early") == [(2,)]
        ask("insert into early values (5, 'b')")
        ask("create schema mine; create table mine.late as select 7 as x")
        ask("create view doubled as select 2 * value from scores")
    publish(heart_home, "a", 3)
    assert query(heart_home, "select x from early order by x") == [(1,), (5,)]
    assert query(heart_home, "from mine.late, doubled") == [(7, 6)]


def test_a_killed_sessions_log_is_neither_lost_nor_replayed_on_new_results(heart_home):
    publish(heart_home, "a", 1)
    with session(heart_home) as ask:
        ask("create table mine as select 1; delete from scores")
        ask.kill()
    # Where a DuckDB 1.x client leaves it.
    log_of(current_generation(Home(heart_home)).path).rename(log_of(Home(heart_home).warehouse))
    publish(heart_home, "a", 2)
    assert not log_of(Home(heart_home).warehouse).exists()
    assert query(heart_home, "from mine, scores") == [(1, "a", 2)]


def test_a_table_changed_in_two_generations_is_kept_twice(heart_home):
    publish(heart_home, "a", 1)
    with session(heart_home) as old:
        old("create table mine as select 1 as x")
        publish(heart_home, "a", 2)
        old("update mine set x = 2")
        with session(heart_home) as new:
            new("update mine set x = 3")
    publish(heart_home, "a", 3)
    assert query(heart_home, "from mine, mine_from_heart_000001") == [(3, 2)]


def test_a_dropped_table_does_not_come_back(heart_home):
    publish(heart_home, "a", 1)
    for statement in ("create table mine as select 1", "drop table mine"):
        with session(heart_home) as ask:
            ask(statement)
        publish(heart_home, "a", 2)
    assert query(heart_home, "from duckdb_tables() where table_name = 'mine'") == []


def test_a_database_made_before_the_first_run_is_adopted(heart_home):
    heart_home.mkdir()
    with session(heart_home) as ask:
        ask("create table scores as select 'mine'")
    publish(heart_home, "a", 1)
    assert query(heart_home, "from scores_yours, scores") == [("mine", "a", 1)]


def test_a_truncated_warehouse_gives_way_to_the_one_before(heart_home):
    publish(heart_home, "a", 1)
    publish(heart_home, "b", 2)
    file = Home(heart_home).warehouse.resolve()
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    publish(heart_home, "b", 3)
    assert query(heart_home, "from scores order by study") == [("a", 1), ("b", 3)]


def test_a_later_format_is_refused(heart_home):
    publish(heart_home, "a", 1)
    with session(heart_home) as ask:
        ask("update warehouse_tables set format_version = 99")
    with pytest.raises(HeartError, match="later release"):
        publish(heart_home, "a", 2)


def test_cleaning_spares_generations_that_are_current_open_or_written_to(heart_home):
    publish(heart_home, "a", 1)
    publish(heart_home, "a", 2)
    with session(heart_home) as ask:
        ask("create table mine as select 1")
    publish(heart_home, "a", 3)
    with session(heart_home, read_only=True):
        publish(heart_home, "a", 4)
        first = all_generations(Home(heart_home))[0]
        assert list(unneeded(Home(heart_home))) == [first.path, first.manifest_path]


def test_the_fold_store_takes_a_damaged_file_for_a_missing_one(tmp_path):
    risks = np.random.default_rng(0).random(500)
    FoldStore(tmp_path).put("model/fold", {"risk": risks, "epoch": np.arange(3)})
    np.testing.assert_array_equal(FoldStore(tmp_path).require("model/fold")["risk"], risks)
    file = tmp_path / "model" / "fold.parquet"
    whole = file.read_bytes()
    for damaged in (b"", whole[:-9], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        file.write_bytes(damaged)
        assert not FoldStore(tmp_path).has("model/fold")
