"""Publications of made-up studies, without the fits, and what a home must hold after them."""

import hashlib
import json
from datetime import datetime, timedelta

from heart_assets.home import Home
from heart_assets.tables import RUN_HISTORY, STUDIES, Table, integer, text
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.workflow.housekeeping import delete, mend, unneeded
from heart_assets.workflow.lock import exclusive

COLUMNS = {"value": integer("The run's number."), "patient": text("An id.")}
SCORES, RISKS = (Table(name, "Made up.", COLUMNS) for name in ("scores", "risks"))
ROWS = 40


def patient_id(study):
    return f"MRN{hashlib.sha256(study.encode()).hexdigest()[:12]}"


def publish_study(root, study, run, say=print):
    """As a run does: folds and a final model first, then the warehouse, then the tidying."""
    home, finished = Home(root), datetime(2030, 1, 1) + timedelta(minutes=run)
    rows = f"(select {run} as value, '{patient_id(study)}' as patient from range({ROWS}))"
    stamp = f"select 'run{run}' as run_id, timestamp '{finished}' as finished_at"
    entry = {
        "run_id": f"run{run}",
        "finished_at": finished.isoformat(" ", "minutes"),
        "path": f"studies/{study}.toml",
        "store": [f"{study}{run}"],
        "final_models": {"model": f"models/{study}/{run}.zip"},
    }
    with exclusive(home, say), connect() as connection:
        mend(home, say)
        reservation = json.dumps({"path": entry["path"], "store": entry["store"]})
        for name, content in {
            entry["path"]: "",
            f"state/{study}.json": reservation,
            f"store/{study}{run}/fold.parquet": patient_id(study),
            entry["final_models"]["model"]: patient_id(study),
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        with draft_warehouse(home, connection, say) as draft:
            for table in (SCORES, RISKS):
                draft.replace_rows(table, study, rows)
            draft.replace_rows(STUDIES, study, f"({stamp})")
            draft.replace_table("cohorts", Table(study, "Made up.", COLUMNS), rows)
            history = draft.ensure(RUN_HISTORY)
            connection.execute(f"insert into {history} by name {stamp}, '{study}' as study")
            draft.studies[study] = entry
        delete(unneeded(home, spare_previous=True))


def published_runs(root):
    """Each study's runs in order, after checking that all of the last one is in place."""
    entries = published_studies(Home(root))
    with read_warehouse(Home(root)) as warehouse:
        history = "select study, list(run_id[4:]::int order by finished_at) from run_history"
        runs = dict(warehouse.sql(f"{history} group by study").fetchall())
        expected = sorted((study, own[-1], ROWS) for study, own in runs.items())
        for table in (SCORES, RISKS):
            counts = f"select study, value, count(*) from {table.name} group by all order by all"
            assert warehouse.sql(counts).fetchall() == expected
        for study, run, _ in expected:
            assert warehouse.sql(f"select distinct value from cohorts.{study}").fetchall() == [
                (run,)
            ]
            assert entries[study]["run_id"] == f"run{run}"
            assert (root / f"models/{study}/{run}.zip").is_file()
            assert (root / f"store/{study}{run}/fold.parquet").is_file()
    assert entries.keys() == runs.keys()
    return runs


def files_holding(root, needle):
    files = (file for file in root.rglob("*") if file.is_file())
    return [file for file in files if needle.encode() in file.read_bytes()]
