"""The tables that record a study's fits. They read the fold store, and fit nothing."""

import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import HeartError
from heart_assets.science.cohort import Cohort
from heart_assets.science.fitting.model import risk_column
from heart_assets.science.fitting.plan import plan_note
from heart_assets.science.schemes.base import Fold
from heart_assets.warehouse.fold_store import Arrays
from heart_assets.workflow import tasks
from heart_assets.workflow.data_steps import recorded_outcome
from heart_assets.workflow.model_tasks import Task
from heart_assets.workflow.study_fits import Refit
from heart_assets.workflow.study_run import StudyRun

Frames = Iterator[pd.DataFrame]


def held_out_risks(run: StudyRun, model: str, folds: list[Fold]) -> Frames:
    for fold in folds:
        risk = _stored(run, run.fits.fold_tasks[model][fold.name])["risk"]
        yield _risks(run, model, fold, fold.test, risk)


def predictions(run: StudyRun) -> Frames:
    if not run.fits.has_results:
        raise HeartError(f"No model of {run.study.name} has all its folds. Materialise one first.")
    for model in run.fits.complete:
        yield from held_out_risks(run, model, run.folds)
    for name, risk in run.cohort.comparators.items():
        for fold in run.folds:
            yield _risks(run, name, fold, fold.test, risk.to_numpy()[fold.test])


def horizon_predictions(run: StudyRun) -> Frames:
    names = pd.CategoricalDtype(list(run.fits.models))
    for model, fold, stored in _stored_folds(run):
        for horizon in run.study.data.horizon[1:]:
            risk, rows = stored[risk_column(horizon)], fold.test.astype(np.int32)
            frame = _rows(model, fold, row_id=rows, horizon=horizon, risk=risk)
            frame = _with_score(run, run.cohort, model, frame)
            yield frame.astype({"model": names, "repeat": np.int32, "fold": np.int32})


def models(run: StudyRun) -> Frames:
    for name, model in run.fits.models.items():
        plan = model.plan
        row = {key: getattr(plan, key) for key in ("label", "learner", "complexity", "tuning")}
        row |= {"candidates": len(plan.candidates), "grid": json.dumps(plan.grid)}
        row |= {"model": name, "note": plan_note(plan), "complete": name in run.fits.complete}
        yield pd.DataFrame([row])
    for name in run.cohort.comparators:
        row = {"model": name, "label": name, "learner": "comparator", "complexity": 0}
        yield pd.DataFrame([row | {"candidates": 0, "complete": True}])


def tuning(run: StudyRun) -> Frames:
    for name in run.fits.complete:
        model = run.fits.models[name]
        for fold in run.folds:
            choice = model.choice(fold.train)
            params = list(map(json.dumps, choice.tried))
            selected = np.arange(len(params)) == choice.best
            yield _rows(name, fold, params=params, inner_score=choice.scores, selected=selected)


def fold_importance(run: StudyRun) -> Frames:
    return _by_predictor(run, "importance")


def fold_kept(run: StudyRun) -> Frames:
    return _by_predictor(run, "kept")


def _by_predictor(run: StudyRun, name: str) -> Frames:
    for model, fold, stored in _stored_folds(run):
        if name in stored:
            predictors = run.fits.models[model].sample.predictors.columns
            yield _rows(model, fold, predictor=predictors, **{name: stored[name]})


def learning_curves(run: StudyRun) -> Frames:
    for model, fold, stored in _stored_folds(run):
        if curves := {
            name.removeprefix(tasks.CURVE_PREFIX): values
            for name, values in stored.items()
            if name.startswith(tasks.CURVE_PREFIX)
        }:
            yield _rows(model, fold, **curves)


def sensitivity_predictions(run: StudyRun) -> Frames:
    return _refitted(run, list(run.fits.refits(run.fits.complete)))


def missing_data_predictions(run: StudyRun) -> Frames:
    ranking = run["ranking"]
    refits = list(run.fits.reimputed(ranking.loc[ranking["recommended"], "model"].iloc[0]))
    run.session.fitter.run("missing data", [refit.task for refit in refits])
    return _refitted(run, refits)


def _refitted(run: StudyRun, refits: list[Refit]) -> Frames:
    counts = run.cohort.alternative_counts
    analyses = pd.CategoricalDtype(sorted({refit.analysis for refit in refits}))
    for analysis, model, fold, task in refits:
        rows = fold.test
        if counts is not None and analysis.endswith("copies"):
            rows = np.repeat(rows, counts[rows])
        frame = _risks(run, model, fold, rows, _stored(run, task)["risk"])
        yield frame.assign(analysis=analysis).astype({"analysis": analyses})


def final_models(run: StudyRun) -> Frames:
    for name, task in run.fits.finals(run.fits.complete).items():
        # Named by content, so that the published model stays until its successor is published.
        file = f"models/{run.study.name}/{name}-{task.key[:8]}{task.key[-4:]}.zip"
        params = json.dumps((run.fits.models | run.fits.scores)[name].final_params())
        yield pd.DataFrame([{"model": name, "params": params, "file": file}])


def saved_model(run: StudyRun, name: str) -> bytes:
    return _stored(run, run.fits.finals(run.fits.models.keys() & {name})[name])["model"].tobytes()


def equations(run: StudyRun) -> Frames:
    return _of_additive_models(run, "equation")


def effects(run: StudyRun) -> Frames:
    return _of_additive_models(run, "effects")


def odds_ratios(run: StudyRun) -> Frames:
    return _of_additive_models(run, "odds_ratios")


def proportional_hazards(run: StudyRun) -> Frames:
    return _of_additive_models(run, "proportional_hazards")


def _of_additive_models(run: StudyRun, part: str) -> Frames:
    finals = run.fits.finals(run.fits.complete)
    for name in run.fits.complete:
        if (table := _stored(run, finals[name]).get(part)) is not None:
            yield pd.read_parquet(io.BytesIO(table.tobytes())).assign(model=name)


def external_predictions(run: StudyRun) -> Frames:
    workers = run.session.workers
    for file, cohort in run.value("findings").external.items():
        sample, rows = cohort.sample, np.arange(len(cohort.sample))
        columns = pd.concat([sample.predictors, cohort.comparators], axis=1)
        scoring = {
            name: workers.submit(tasks.score, saved_model(run, name), columns)
            for name in run.fits.complete
        }
        risks = {name: workers.result(future) for name, future in scoring.items()}
        patient = rows if sample.patient is None else sample.patient
        shared = {
            "file": file,
            "row_id": rows,
            "patient": patient,
            "outcome": recorded_outcome(sample),
        }
        for name, risk in (risks | dict(cohort.comparators.items())).items():
            frame = pd.DataFrame(shared | {"model": name, "risk": np.asarray(risk)})
            yield _with_score(run, cohort, name, frame)


def _stored(run: StudyRun, task: Task) -> Arrays:
    return run.session.fitter.store.require(task.key)


def _stored_folds(run: StudyRun) -> Iterator[tuple[str, Fold, Arrays]]:
    for model in run.fits.complete:
        for fold in run.folds:
            yield model, fold, _stored(run, run.fits.fold_tasks[model][fold.name])


def _risks(
    run: StudyRun, name: str, fold: Fold, rows: np.ndarray, risk: np.ndarray
) -> pd.DataFrame:
    outcome = recorded_outcome(run.cohort.sample)[rows]
    frame = _rows(name, fold, row_id=rows.astype(np.int32), outcome=outcome, risk=risk)
    # At a million rows these tables are the run's largest objects.
    names = pd.CategoricalDtype([*run.fits.models, *run.cohort.comparators])
    frame = frame.astype({"model": names, "repeat": np.int32, "fold": np.int32})
    return _with_score(run, run.cohort, name, frame)


def _with_score(run: StudyRun, cohort: Cohort, name: str, risks: pd.DataFrame) -> pd.DataFrame:
    """An existing score, and any update of it, gives no risk to a row that lacks the score."""
    score = run.fits.models[name].plan.score if name in run.fits.models else name
    if score is None:
        return risks
    return risks[cohort.comparators[score].notna().to_numpy()[risks["row_id"]]]


def _rows(model: str, fold: Fold, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"model": model, "repeat": fold.repeat, "fold": fold.fold} | columns)
