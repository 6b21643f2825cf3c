"""Publishing beside users' sessions, which are real DuckDB sessions in other processes."""

import os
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
from heart_assets.warehouse.generations import (
    all_generations,
    current_generation,
    log_of,
    published_studies,
)
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.workflow.housekeeping import delete, mend, unneeded
from heart_assets.workflow.lock import exclusive
from heart_assets_tests.platform.publications import publish_study, published_runs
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
    with exclusive(home, print), connect() as run, draft_warehouse(home, run, print) as draft:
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


def damage(file, how):
    whole = file.read_bytes()
    flipped = bytearray(whole)
    flipped[12_500::65_536] = bytes(byte ^ 1 for byte in flipped[12_500::65_536])
    before = file.stat()
    file.write_bytes({"cut": whole[: len(whole) // 2], "emptied": b"", "flipped": flipped}[how])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("how", ["cut", "emptied", "flipped"])
def test_a_damaged_warehouse_gives_way_to_the_one_before_and_names_the_loss(heart_home, how):
    home, told = Home(heart_home), []
    publish_study(heart_home, "a", 1)
    publish_study(heart_home, "b", 2)
    damage(home.warehouse.resolve(), how)
    with exclusive(home, print):
        mend(home, told.append, verify=True)
        delete(unneeded(home, spare_previous=False))
    assert "heart_000002.duckdb is damaged" in told[0]
    assert "the latest tables of b." in told[0]
    assert "were lost" in published_studies(home)["b"]["incomplete"]
    assert (home.models / "b" / "2.zip").exists()
    publish_study(heart_home, "b", 3, told.append)
    assert (published_runs(heart_home), len(told)) == ({"a": [1], "b": [3]}, 1)


def test_no_empty_warehouse_is_started_beside_a_damaged_one(heart_home):
    publish_study(heart_home, "a", 1)
    damage(Home(heart_home).warehouse.resolve(), "cut")
    with pytest.raises(HeartError, match="no other generation is whole"):
        publish_study(heart_home, "b", 2)
    assert len(all_generations(Home(heart_home))) == 1


@pytest.mark.parametrize("lost", ["heart_000002.json", "*.json"])
def test_a_lost_manifest_loses_no_study(heart_home, lost):
    publish_study(heart_home, "a", 1)
    publish_study(heart_home, "b", 2)
    delete(Home(heart_home).generations.glob(lost))
    publish_study(heart_home, "c", 3)
    assert published_runs(heart_home) == {"a": [1], "b": [2], "c": [3]}


@pytest.mark.parametrize("link", ["followed", "lost"])
def test_what_a_user_writes_where_the_link_was_is_kept(heart_home, link):
    publish_study(heart_home, "a", 1)
    file = Home(heart_home).warehouse
    content = file.read_bytes()
    file.unlink()
    if link == "followed":
        file.write_bytes(content)
    with session(heart_home) as ask:
        ask("create table mine as select 1")
    publish_study(heart_home, "b", 2)
    assert published_runs(heart_home) == {"a": [1], "b": [2]}
    assert query(heart_home, "from mine") == [(1,)]


def test_the_last_whole_copy_of_a_dropped_table_is_kept(heart_home):
    home = Home(heart_home)
    publish_study(heart_home, "a", 1)
    publish_study(heart_home, "b", 2)
    with session(heart_home) as ask:
        ask("drop table scores; drop table warehouse_tables")
    for run in (3, 4, 5):
        publish_study(heart_home, "b", run)
    assert query(heart_home, "select study from studies where stale_reason like '%scores'") == [
        ("a",)
    ]
    assert query(heart_home, "select distinct study from risks order by all") == [("a",), ("b",)]
    assert all_generations(home)[0].name == "heart_000001.duckdb"
    publish_study(heart_home, "a", 6)
    assert all_generations(home)[0].name != "heart_000001.duckdb"


def test_a_users_objects_survive_with_their_constraints(heart_home):
    publish(heart_home, "a", 1)
    with session(heart_home) as ask:
        ask("create table tree (id int primary key, parent int references tree (id))")
        ask("insert into tree values (1, null); insert into tree values (2, 1)")
        ask("create view risks as select 'mine'")
    publish_study(heart_home, "b", 2)
    assert query(heart_home, "select count(*) from tree, risks_yours") == [(2,)]


def test_a_generation_that_this_process_has_open_is_not_deleted(heart_home):
    publish_study(heart_home, "a", 1)
    with connect(Home(heart_home).warehouse) as notebook:
        for run in (2, 3, 4):
            publish_study(heart_home, "a", run)
        notebook.execute("create table mine as select 1")
    publish_study(heart_home, "a", 5)
    assert query(heart_home, "from mine") == [(1,)]


def test_reruns_keep_two_generations_of_one_size(heart_home):
    publish_study(heart_home, "a", 0)
    size = Home(heart_home).warehouse.stat().st_size
    for run in range(1, 9):
        publish_study(heart_home, "a", run)
    assert [each.path.stat().st_size for each in all_generations(Home(heart_home))] == [size] * 2
    assert len(list(Home(heart_home).models.glob("a/*"))) == 2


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
        assert list(unneeded(Home(heart_home), spare_previous=False)) == [
            first.path,
            first.manifest_path,
        ]


def test_the_fold_store_takes_a_damaged_file_for_a_missing_one(tmp_path):
    risks = np.random.default_rng(0).random(500)
    FoldStore(tmp_path).put("model/fold", {"risk": risks, "epoch": np.arange(3)})
    np.testing.assert_array_equal(FoldStore(tmp_path).require("model/fold")["risk"], risks)
    file = tmp_path / "model" / "fold.parquet"
    whole = file.read_bytes()
    for damaged in (b"", whole[:-9], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        file.write_bytes(damaged)
        assert not FoldStore(tmp_path).has("model/fold")
