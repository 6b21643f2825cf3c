"""What closes a run: its history, leaderboard and report, and making them the published ones."""

import hashlib
import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heart_assets.errors import HeartError
from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.tables import RUN_HISTORY, STUDIES, Table, text
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.disk import checksum, stamp, write_atomically
from heart_assets.warehouse.draft import COHORTS, Draft
from heart_assets.warehouse.generations import Published
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.workflow.data_steps import cohort_table
from heart_assets.workflow.fit_tables import saved_model
from heart_assets.workflow.freshness import differences
from heart_assets.workflow.housekeeping import delete, unneeded
from heart_assets.workflow.leak_steps import leak_step_tasks
from heart_assets.workflow.outputs import TABLES, write_report
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.tasks import requirements

LEADERBOARD_METRICS = ("roc_auc", "sensitivity", "specificity", "brier", "calibration_slope")
EDITABLE = (".docx", ".tex")
HISTORY_METRICS = ("roc_auc", "pr_auc", "accuracy", "brier", "log_loss", "calibration_slope")


def provenance(run: StudyRun) -> pd.DataFrame:
    files = run.inputs.fingerprint["data file"]
    if used := run.value("findings").bundled_files:
        files = {name: files[name] for name in (*used, *run.study.data.external)}
    found = {"data": files, "library": run.inputs.fingerprint["library"]}
    rows = [(kind, *item) for kind, values in found.items() for item in values.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "value"])


def leaderboard(run: StudyRun) -> pd.DataFrame:
    metrics = headline_metrics(run)
    ranking = run["ranking"][["rank", "model", "recommended", "standing"]]
    ranking = ranking.join(metrics.xs("roc_auc", level="metric"), on="model")
    others = metrics["mean"].unstack()[list(LEADERBOARD_METRICS[1:])]
    return ranking.rename(columns={"mean": "roc_auc"}).join(others, on="model")


def run_history(run: StudyRun) -> pd.DataFrame:
    """The earlier runs, then this one."""
    changes, parts = ["the first run"], []
    if run.previous:
        changes = differences(run.previous["fingerprint"], run.inputs.fingerprint)
        # A damaged warehouse is replaced when this run publishes, and must not stop it.
        with suppress(HeartError), read_warehouse(run.session.home) as warehouse:
            query = "select * exclude (study) from run_history where study = ? order by finished_at"
            parts.append(warehouse.execute(query, [run.study.name]).df())
    metrics = run["metrics"]
    latest = metrics.loc[
        metrics["metric"].isin(HISTORY_METRICS), ["model", "metric", "mean"]
    ].assign(
        run_id=run.session.run_id,
        finished_at=run.finished_at,
        data_checksums=json.dumps(run.inputs.fingerprint["data file"]),
        changes="; ".join(changes) or "no input changed",
        cohort_rows=len(run.cohort.sample),
    )
    return pd.concat([*parts, latest], ignore_index=True)[list(RUN_HISTORY.columns)]


def report_files(run: StudyRun) -> dict[str, bytes]:
    """By their paths within the report's folder."""
    assets = [name for name, node in run.graph.items() if node.stage == "figures"]
    figures = {name.removeprefix("figure_"): run.value(name) for name in assets if run.value(name)}
    with tempfile.TemporaryDirectory(dir=run.session.home.scratch) as folder:
        write_report(Path(folder), run.labelled_study, run, figures)
        files = (file for file in sorted(Path(folder).rglob("*")) if file.is_file())
        return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def publish(run: StudyRun) -> pd.DataFrame:
    """Returns the study's row of `studies`. The run counts once the next generation is in place."""
    session, home, study = run.session, run.session.home, run.study
    for name, file in run["final_models"][["model", "file"]].itertuples(index=False):
        write_atomically(home.root / file, saved_model(run, name))
    folder = home.report(study.name).parent
    report = {folder / name: content for name, content in run.value("report").items()}
    entry = _entry(run, report)
    row = {"run_id": session.run_id, "finished_at": run.finished_at, "study_file": study.text}
    row |= {"description": study.description, "as_published": study.replication.as_published}
    _set_aside_edits(run)
    with draft_warehouse(home, session.connection, session.fitter.progress.say) as draft:
        for name, table in TABLES.items():
            if table is RUN_HISTORY:
                latest = draft.source(run[name][run[name]["run_id"] == session.run_id])
                draft.add_rows(table, study.name, latest)
            else:
                draft.replace_rows(table, study.name, draft.source(run[name]))
        draft.replace_rows(STUDIES, study.name, draft.source(pd.DataFrame([row])))
        table, cohort = cohort_table(run.cohort)
        casts = (
            f"{identifier(name)}::{column.type} as {identifier(name)}"
            for name, column in table.columns.items()
        )
        rows = f"(select {', '.join(casts)} from {draft.source(cohort)})"
        draft.replace_table(COHORTS, replace(table, name=study.name), rows)
        if study.data.dataset:
            _publish_documented_marts(run, draft)
        draft.studies[study.name] = entry
    # The page holds all that it shows, so it is whole at every moment.
    for file, content in report.items():
        write_atomically(file, content, durable=file.name == "index.html")
    # Only what the last run wrote is removed: the folder may hold a user's own files.
    written = (home.root / name for name in run.previous.get("outputs", ()))
    delete(file for file in written if file.is_relative_to(folder) and file not in report)
    home.unpublished_marker(study.name).unlink(missing_ok=True)
    delete(unneeded(home, spare_previous=True))
    return pd.DataFrame([row])


def _set_aside_edits(run: StudyRun) -> None:
    """Renames the manuscript or a LaTeX table that an author has changed in place."""
    home = run.session.home
    for name, (_, written) in run.previous.get("outputs", {}).items():
        file = home.root / name
        if file.suffix in EDITABLE and file.is_file() and (found := checksum(file)) != written:
            kept = file.rename(file.with_stem(f"{file.stem}_edited_{found[:8]}"))
            run.session.fitter.progress.say(f"{name} was edited, and is kept as {kept.name}.")


def store_folders(run: StudyRun) -> list[str]:
    steps = leak_step_tasks(run, ()) if "leak_step_fits" in run.graph else []
    others = {task.key.partition("/")[0] for task in steps}
    return sorted({model.folder for model in (run.fits.models | run.fits.scores).values()} | others)


def reserve_folds(run: StudyRun) -> None:
    """Keeps `heart clean` from the folds of a run that has yet to publish."""
    home = run.session.home
    reservation = {"path": str(run.study.path), "store": store_folders(run)}
    write_atomically(home.state / f"{run.study.name}.json", json.dumps(reservation).encode())


def _entry(run: StudyRun, report: dict[Path, bytes]) -> Published:
    """The study's entry in the manifest: all that commands need without opening the warehouse."""
    home, verdict, models = run.session.home, run["verdicts"].iloc[0], run["models"]
    final_models = dict(zip(run["final_models"]["model"], run["final_models"]["file"], strict=True))
    # Report files have no stamp yet, and are small enough to be hashed each time.
    outputs: Published = {
        home.shorten(file): [[], hashlib.sha256(content).hexdigest()]
        for file, content in report.items()
    }
    for file in final_models.values():
        outputs[file] = [stamp(home.root / file), checksum(home.root / file)]
    metrics = headline_metrics(run).reset_index()
    shown = metrics[metrics["metric"].isin(LEADERBOARD_METRICS)]
    folders, before = store_folders(run), run.previous
    spare = "previous_store" if folders == before.get("store") else "store"
    return requirements(run.study) | {
        "path": home.shorten(run.study.path),
        "bundled": bool(run.study.data.dataset),
        "run_id": run.session.run_id,
        "finished_at": run.finished_at.isoformat(sep=" ", timespec="minutes"),
        "fingerprint": run.inputs.fingerprint,
        "stamps": run.inputs.stamps,
        "outputs": outputs,
        "store": folders,
        "previous_store": before.get(spare, []),
        "fitted": run.fits.complete,
        "unfitted": models.loc[~models["complete"].astype(bool), "model"].tolist(),
        "final_models": final_models,
        "labels": run.labelled_study.model_dump()["labels"],
        "as_published": run.study.replication.as_published,
        "recommended_model": verdict["recommended_model"],
        "beats_chance": bool(verdict["beats_chance"]),
        "verdict": verdict["verdict"],
        "warning": verdict["headline"] if verdict["warns"] else None,
        "threshold": run.evidence.threshold,
        "leaderboard": json.loads(shown.to_json(orient="records")),
    }


def _publish_documented_marts(run: StudyRun, draft: Draft) -> None:
    bundled = run.session.bundled
    for name, model in bundled.project.models.items():
        if model.layer == "marts" and model.column_comments:
            bundled.build(name)
            columns = {column: text(comment) for column, comment in model.column_comments.items()}
            draft.replace_table("main", Table(name, model.description, columns), identifier(name))
