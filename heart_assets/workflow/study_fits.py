"""All the fits of one study, and the tables that record them."""

import io
import json
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import HeartError, StudyError
from heart_assets.science.fitting.checking import check_plan, supports_weights
from heart_assets.science.fitting.plan import ModelPlan, for_cohort, plan_models, plan_note
from heart_assets.science.schemes.base import Fold
from heart_assets.warehouse.disk import write_atomically
from heart_assets.warehouse.fold_store import Arrays
from heart_assets.workflow import tasks
from heart_assets.workflow.model_tasks import ModelTasks, Task, sample_digest
from heart_assets.workflow.session import Session
from heart_assets.workflow.study_data import StudyData

SENSITIVITY, FINAL = "sensitivity analyses", "final models"

Rows = Iterator[pd.DataFrame]


class StudyFits:
    def __init__(self, data: StudyData, session: Session) -> None:
        self.data, self.study, self.session = data, data.study, session
        self.fitter, self.store = session.fitter, session.fitter.store

    @cached_property
    def models(self) -> dict[str, ModelTasks]:
        sample = self.data.cohort.sample
        plans = [for_cohort(plan, len(sample)) for plan in plan_models(self.study)]
        if twins := {plan.name for plan in plans} & set(self.data.cohort.comparators):
            raise StudyError(
                f"{self.study.locate('data', 'comparators')}: data.comparators: {min(twins)!r} "
                "is also the name of a model. Rename the column."
            )
        rows = sample_digest(sample)
        return {plan.name: ModelTasks(plan, sample, rows, self.store) for plan in plans}

    @property
    def complete(self) -> dict[str, ModelTasks]:
        """The models whose folds are all stored for today's data, settings and code."""
        return {
            name: model
            for name, model in self.models.items()
            if not self.fitter.outstanding(self._fold_tasks(name).values())
        }

    def announce(self, names: Collection[str], folds: Collection[str] | None, rest: bool) -> None:
        """Checks the plans and tells the time ahead; `rest` is for what follows the folds."""
        for name in names:
            try:
                check_plan(self.models[name].plan)
            except StudyError as error:
                raise StudyError(f"{self.study.locate('models', name)}: {error}") from None
        stages = {name: list(self._fold_tasks(name, folds).values()) for name in names}
        if rest:
            ending = {name: self.models[name] for name in names} | self.complete
            stages[SENSITIVITY] = [task for *_, task in self._sensitivity_tasks(ending.values())]
            stages[FINAL] = list(self._final_tasks(ending).values())
        seen: set[str] = set()
        seconds = {}
        for stage, wanted in stages.items():
            todo = [task for task in self.fitter.outstanding(wanted) if task.key not in seen]
            seen.update(task.key for task in todo)
            seconds[stage] = sum(task.seconds for task in todo)
        self.fitter.progress.expect(seconds, self.session.workers.size if seen else 1)

    def fit(self, name: str, folds: Collection[str] | None) -> dict[str, dict[str, Any]]:
        """Fits some or all folds of a model. Returns each one's risks and chosen settings."""
        model, wanted = self.models[name], self._fold_tasks(name, folds)
        reused = {key: not self.fitter.outstanding([task]) for key, task in wanted.items()}
        self.fitter.run(name, wanted.values())
        return {
            fold.name: {
                "outcome": model.sample.outcome[fold.test],
                "risk": self.store.require(wanted[fold.name].key)["risk"],
                "params": model.plan.candidates[model.choice(fold.train)[0]],
                "reused": reused[fold.name],
            }
            for fold in self.data.folds
            if fold.name in wanted
        }

    def models_table(self) -> Rows:
        complete = self.complete
        for name, model in self.models.items():
            yield pd.DataFrame([_describe(model.plan) | {"complete": name in complete}])
        for name in self.data.cohort.comparators:
            row = {"model": name, "label": name, "learner": "comparator", "complexity": 0}
            yield pd.DataFrame([row | {"candidates": 0, "complete": True}])

    def predictions(self) -> Rows:
        if not self.complete:
            raise HeartError(f"No model of {self.study.name} has all its folds fitted yet.")
        for model, fold, stored in self._stored_folds():
            yield self._risks(model.plan.name, fold, fold.test, stored["risk"])
        for name, risk in self.data.cohort.comparators.items():
            for fold in self.data.folds:
                yield self._risks(name, fold, fold.test, risk.to_numpy()[fold.test])

    def tuning(self) -> Rows:
        for name, model in self.complete.items():
            params = [json.dumps(candidate) for candidate in model.plan.candidates]
            for fold in self.data.folds:
                chosen, scores = model.choice(fold.train)
                selected = np.arange(len(params)) == chosen
                yield _rows(name, fold, params=params, inner_score=scores, selected=selected)

    def importance(self) -> Rows:
        predictors = self.data.cohort.sample.predictors.columns
        for model, fold, stored in self._stored_folds():
            if "importance" in stored:
                values = stored["importance"]
                yield _rows(model.plan.name, fold, predictor=predictors, importance=values)

    def learning_curves(self) -> Rows:
        for model, fold, stored in self._stored_folds():
            if curves := {
                name.removeprefix(tasks.CURVE_PREFIX): values
                for name, values in stored.items()
                if name.startswith(tasks.CURVE_PREFIX)
            }:
                yield _rows(model.plan.name, fold, **curves)

    def sensitivity(self) -> Rows:
        wanted = list(self._sensitivity_tasks(self.complete.values()))
        self.fitter.run(SENSITIVITY, [task for *_, task in wanted])
        counts = self.data.cohort.alternative_counts
        analyses = pd.CategoricalDtype(sorted({analysis for analysis, *_ in wanted}))
        for analysis, name, fold, task in wanted:
            rows = fold.test
            if counts is not None and analysis.endswith("copies"):
                rows = np.repeat(rows, counts[rows])
            risk = self.store.require(task.key)["risk"]
            frame = self._risks(name, fold, rows, risk).assign(analysis=analysis)
            yield frame.astype({"analysis": analyses})

    def final_models(self) -> Rows:
        for name, task in self._finals.items():
            # Named by content, so that the published model stays until its successor is published.
            file = f"{name}-{task.key[:8]}{task.key[-4:]}.zip"
            path = self.session.home.models / self.study.name / file
            write_atomically(path, self.store.require(task.key)["model"].tobytes())
            params = json.dumps(self.models[name].final_params())
            file = str(path.relative_to(self.session.home.root))
            yield pd.DataFrame([{"model": name, "params": params, "file": file}])

    def equations(self) -> Rows:
        for name, task in self._finals.items():
            if (equation := self.store.require(task.key).get("equation")) is not None:
                yield pd.read_parquet(io.BytesIO(equation.tobytes())).assign(model=name)

    def external_predictions(self) -> Rows:
        for file, cohort in self.data.prepared.external.items():
            sample, rows = cohort.sample, np.arange(len(cohort.sample))
            calls = (
                (name, (tasks.score, (self._saved(task), sample.predictors)))
                for name, task in self._finals.items()
            )
            scored = dict(self.session.workers.as_finished(calls))
            risks = {name: scored[name] for name in self._finals} | dict(cohort.comparators.items())
            patient = rows if sample.patient is None else sample.patient
            shared = {"file": file, "row_id": rows, "patient": patient, "outcome": sample.outcome}
            for name, risk in risks.items():
                yield pd.DataFrame(shared | {"model": name, "risk": np.asarray(risk)})

    @cached_property
    def _finals(self) -> dict[str, Task]:
        finals = self._final_tasks(self.complete)
        self.fitter.run(FINAL, finals.values())
        return finals

    def _saved(self, final: Task) -> bytes:
        return self.store.require(final.key)["model"].tobytes()

    def _final_tasks(self, models: dict[str, ModelTasks]) -> dict[str, Task]:
        if not self.study.models.final_models:
            return {}
        metadata = {
            "study": self.study.name,
            "as_published": self.study.replication.as_published,
            "coded_gaps": self.data.cohort.coded_gaps,
        }
        return {name: model.final(metadata | {"model": name}) for name, model in models.items()}

    @cached_property
    def _all_fold_tasks(self) -> dict[str, dict[str, Task]]:
        shuffles = self.study.evaluation.permutations
        return {
            name: {fold.name: model.fold(fold, shuffles) for fold in self.data.folds}
            for name, model in self.models.items()
        }

    def _fold_tasks(self, name: str, folds: Collection[str] | None = None) -> dict[str, Task]:
        every = self._all_fold_tasks[name]
        return {key: task for key, task in every.items() if folds is None or key in folds}

    def _stored_folds(self) -> Iterator[tuple[ModelTasks, Fold, Arrays]]:
        for name, model in self.complete.items():
            for fold, task in zip(self.data.folds, self._fold_tasks(name).values(), strict=True):
                yield model, fold, self.store.require(task.key)

    def _sensitivity_tasks(
        self, models: Iterable[ModelTasks]
    ) -> Iterator[tuple[str, str, Fold, Task]]:
        if not self.study.evaluation.sensitivity:
            return
        weighted = self.study.models.class_weights == "balanced"
        analysis, weights = ("unweighted", "none") if weighted else ("weighted", "balanced")
        counts = self.data.cohort.alternative_counts
        for model in models:
            name = model.plan.name
            for fold in self.data.folds:
                if supports_weights(model.plan):
                    yield analysis, name, fold, model.reweighted(fold, weights)
                if counts is not None and counts[fold.test].any():
                    copies = "without_copies" if counts.min() == 0 else "with_copies"
                    yield copies, name, fold, model.recounted(fold, counts)

    def _risks(self, name: str, fold: Fold, rows: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
        outcome = self.data.cohort.sample.outcome[rows]
        frame = _rows(name, fold, row_id=rows.astype(np.int32), outcome=outcome, risk=risk)
        # At a million rows these tables are the run's largest objects.
        names = pd.CategoricalDtype([*self.complete_names, *self.data.cohort.comparators])
        return frame.astype({"model": names, "repeat": np.int32, "fold": np.int32})

    @cached_property
    def complete_names(self) -> list[str]:
        return list(self.complete)


def _rows(model: str, fold: Fold, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"model": model, "repeat": fold.repeat, "fold": fold.fold} | columns)


def _describe(plan: ModelPlan) -> dict[str, Any]:
    return {
        "model": plan.name,
        "label": plan.label,
        "learner": plan.learner,
        "complexity": plan.complexity,
        "tuning": plan.tuning,
        "candidates": len(plan.candidates),
        "grid": json.dumps(plan.grid),
        "note": plan_note(plan),
    }
