"""Fits paper 2's default extra trees at each step of repairing its data."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.replication.repair import SPLITS, paper_protocol, repair_steps
from heart_assets.replication.results import replicates_ensembles
from heart_assets.science.cohort import Cohort
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import Study
from heart_assets.workflow.model_tasks import ModelTasks, sample_digest
from heart_assets.workflow.session import Session

SOURCES = ("int_stacked_rows", "cleveland_patients")
applies = replicates_ensembles


def step_models(study: Study, session: Session) -> dict[str, ModelTasks]:
    [plan] = plan_models(paper_protocol(study))
    steps = repair_steps(*map(session.bundled.frame, SOURCES))
    return {
        step: ModelTasks(plan, sample, sample_digest(sample), session.fitter.store)
        for step, sample in steps.items()
    }


def leak_steps(study: Study, session: Session) -> Iterator[pd.DataFrame]:
    for position, (step, model) in enumerate(step_models(study, session).items()):
        sample = model.sample
        folds = [outer_folds(Cohort(sample), paper_protocol(study, n))[0] for n in range(SPLITS)]
        wanted = [model.fold(fold, shuffles=0) for fold in folds]
        session.fitter.run(None, wanted)
        accuracy = [
            ((model.store.require(task.key)["risk"] > 0.5) == sample.outcome[fold.test]).mean()
            for fold, task in zip(folds, wanted, strict=True)
        ]
        shared = {"position": position, "step": step, "rows": len(sample)}
        yield pd.DataFrame(shared | {"split": range(SPLITS), "accuracy": accuracy})
