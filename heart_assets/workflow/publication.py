"""Making a run's results the published ones, or marking those as stale when a run fails."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.tables import RUN_HISTORY, STUDIES, Table, text
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.disk import checksum, stamp, write_atomically
from heart_assets.warehouse.draft import COHORTS, Draft
from heart_assets.warehouse.generations import Published
from heart_assets.warehouse.publishing import draft_warehouse
from heart_assets.workflow import leak_steps
from heart_assets.workflow.freshness import differences
from heart_assets.workflow.housekeeping import delete, unneeded
from heart_assets.workflow.study_run import TABLES, StudyRun

LEADERBOARD_METRICS = ("roc_auc", "accuracy", "brier", "calibration_slope")
STALE_BANNER = re.compile(r"<!--stale-->(.*?<!--/stale-->)?", re.DOTALL)


def publish(run: StudyRun) -> Published:
    """The swap of the warehouse's link is the moment at which the run counts."""
    home, study = run.session.home, run.study
    filled = {name: len(run[name]) > 0 for name in TABLES}
    record = _record(run)
    with draft_warehouse(home, run.session.connection, run.session.fitter.progress.say) as draft:
        for name, table in TABLES.items():
            source = run.saved.reference(name) if filled[name] else None
            if table is RUN_HISTORY:
                draft.connection.execute(
                    f"insert into {draft.ensure(table)} by name "
                    f"select ? as study, * from {source} where run_id = ?",
                    [study.name, run.session.run_id],
                )
            else:
                draft.replace_rows(table, study.name, source)
        _publish_cohort(run, draft)
        _publish_study(run, draft)
        if study.data.dataset:
            _publish_documented_marts(run, draft)
        draft.studies[study.name] = record
    _move_report(run, record)
    home.unpublished_marker(study.name).unlink(missing_ok=True)
    delete(unneeded(home, spare_previous=True))
    return record


def mark_stale(run: StudyRun, message: str) -> None:
    """Says, wherever the last good results are shown, that their inputs have moved on."""
    home, name, record = run.session.home, run.study.name, run.previous
    failure = {"message": message, "inputs": run.inputs.user_digest}
    if not record or record.get("failure") == failure:
        return
    if not differences(record["fingerprint"], run.inputs.fingerprint):
        return
    with draft_warehouse(home, run.session.connection, run.session.fitter.progress.say) as draft:
        draft.mark_stale(name, message)
        run.previous = draft.studies[name] = draft.studies[name] | {"failure": failure}
    if (page := home.report(name)).exists():
        banner = (
            '<!--stale--><p class="stale"><strong>These results are stale.</strong> The inputs '
            f"have changed, and the run on the new ones failed: {html.escape(message)}</p>"
            "<!--/stale-->"
        )
        marked = STALE_BANNER.sub(lambda _: banner, page.read_text(encoding="utf-8"), count=1)
        write_atomically(page, marked.encode())


def store_folders(run: StudyRun) -> list[str]:
    models = list(run.fits.models.values())
    if leak_steps.applies(run.study):
        models += leak_steps.step_models(run.study, run.session).values()
    return sorted({model.folder for model in models})


def reserve_folds(run: StudyRun) -> None:
    """Keeps `heart clean` from the folds of a run that has yet to publish."""
    reservation = {"path": str(run.study.path), "store": store_folders(run)}
    path = run.session.home.state / f"{run.study.name}.json"
    write_atomically(path, json.dumps(reservation).encode())


def _record(run: StudyRun) -> Published:
    """The study's entry in the manifest: all that commands need without opening the warehouse."""
    home, verdict, models = run.session.home, run["verdicts"].iloc[0], run["models"]
    final_models = dict(zip(run["final_models"]["model"], run["final_models"]["file"], strict=True))
    target = home.report(run.study.name).parent.relative_to(home.root)
    # Report files have no stamp yet, and are small enough to be hashed each time.
    outputs: Published = {
        str(target / file.relative_to(run.report)): [[], checksum(file)]
        for file in _files(run.report)
    }
    for file in final_models.values():
        outputs[file] = [stamp(home.root / file), checksum(home.root / file)]
    metrics = headline_metrics(run).reset_index()
    leaderboard = metrics[metrics["metric"].isin(LEADERBOARD_METRICS)]
    folders, before = store_folders(run), run.previous
    return run.requirements | {
        "path": home.shorten(run.study.path),
        "bundled": bool(run.study.data.dataset),
        "run_id": run.session.run_id,
        "finished_at": run.finished_at.isoformat(sep=" ", timespec="minutes"),
        "fingerprint": run.inputs.fingerprint,
        "stamps": run.inputs.stamps,
        "outputs": outputs,
        "store": folders,
        "previous_store": before.get(
            "previous_store" if folders == before.get("store") else "store", []
        ),
        "folds": len(run.data.folds),
        "fitted": list(run.fits.complete),
        "unfitted": models.loc[~models["complete"].astype(bool), "model"].tolist(),
        "final_models": final_models,
        "as_published": run.study.replication.as_published,
        "recommended_model": verdict["recommended_model"],
        "beats_chance": bool(verdict["beats_chance"]),
        "verdict": verdict["verdict"],
        "leaderboard": json.loads(leaderboard.to_json(orient="records")),
    }


def _publish_cohort(run: StudyRun, draft: Draft) -> None:
    table, _ = run.cohort
    draft.replace_table(
        COHORTS, replace(table, name=run.study.name), run.saved.reference(table.name)
    )


def _publish_study(run: StudyRun, draft: Draft) -> None:
    study = run.study
    draft.replace_rows(STUDIES, study.name, None)
    draft.connection.execute(
        f"insert into {draft.ensure(STUDIES)} by name select ? as study, ? as run_id, "
        "? as finished_at, ? as description, ? as as_published, ? as study_file",
        [
            study.name,
            run.session.run_id,
            run.finished_at,
            study.description,
            study.replication.as_published,
            study.text,
        ],
    )


def _publish_documented_marts(run: StudyRun, draft: Draft) -> None:
    bundled = run.session.bundled
    for name, model in bundled.project.models.items():
        if model.layer == "marts" and model.column_comments:
            bundled.build(name)
            columns = {column: text(comment) for column, comment in model.column_comments.items()}
            draft.replace_table("main", Table(name, model.description, columns), identifier(name))


def _move_report(run: StudyRun, record: Published) -> None:
    """The page holds all that it shows, so it is whole at every moment."""
    home = run.session.home
    target = home.report(run.study.name).parent
    for file in _files(run.report):
        write_atomically(target / file.relative_to(run.report), file.read_bytes())
    # Only what the last run wrote is removed: the folder may hold a user's own files.
    for name in run.previous.get("outputs", {}).keys() - record["outputs"].keys():
        if (home.root / name).is_relative_to(target):
            (home.root / name).unlink(missing_ok=True)


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())
