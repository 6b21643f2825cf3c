"""Paper 2's default extra trees at each step of repairing its data."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.replication.repair import SPLITS, paper_protocol, repair_steps
from heart_assets.science.cohort import Cohort
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.schemes.base import Fold
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.workflow.model_tasks import ModelTasks, Task, sample_digest
from heart_assets.workflow.study_run import StudyRun

SOURCES = ("int_stacked_rows", "cleveland_patients")


def _steps(run: StudyRun) -> Iterator[tuple[str, ModelTasks, list[Fold]]]:
    [plan] = plan_models(paper_protocol(run.study))
    for step, sample in repair_steps(*map(run.value, SOURCES)).items():
        folds = [
            outer_folds(Cohort(sample), paper_protocol(run.study, n))[0] for n in range(SPLITS)
        ]
        yield step, ModelTasks(plan, sample, sample_digest(sample), run.session.fitter.store), folds


def leak_step_tasks(run: StudyRun, _: object) -> list[Task]:
    return [model.fold(fold, shuffles=0) for _, model, folds in _steps(run) for fold in folds]


def leak_steps(run: StudyRun) -> Iterator[pd.DataFrame]:
    for position, (step, model, folds) in enumerate(_steps(run)):
        outcome, accuracy = model.sample.outcome, []
        for fold in folds:
            risk = model.store.require(model.fold(fold, shuffles=0).key)["risk"]
            accuracy.append(((risk > 0.5) == outcome[fold.test]).mean())
        shared = {"position": position, "step": step, "rows": len(outcome)}
        yield pd.DataFrame(shared | {"split": range(SPLITS), "accuracy": accuracy})
