"""The recommended model's bootstrap refits: as many as are cheap beside the study's own fits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heart_assets.science.fitting.resampling import scored_rows
from heart_assets.workflow.model_tasks import ModelTasks, Task
from heart_assets.workflow.study_run import StudyRun

FEWEST, FEWEST_TUNED, MOST = 20, 50, 200
BATCH = 10
SHARE = 0.15  # of the expected time of the study's folds
SPARE_SECONDS = 0.7  # a tenth of what any run spends on its start, results and report


def bootstrap_tasks(run: StudyRun) -> list[Task]:
    """The first fits the cohort itself."""
    model, (count, tuned) = _recommended(run), _extent(run)
    starts = range(1, count + 1, BATCH)
    batches = [range(start, min(start + BATCH, count + 1)) for start in starts]
    return [model.bootstrap(range(1), False), *(model.bootstrap(each, tuned) for each in batches)]


def bootstrap_predictions(run: StudyRun) -> Iterator[pd.DataFrame]:
    model, store = _recommended(run), run.session.fitter.store
    rows = scored_rows(model.plan, model.sample)
    risks = np.concatenate([store.require(task.key)["risks"] for task in bootstrap_tasks(run)])
    sample, place = np.divmod(np.arange(len(risks), dtype=np.int32), len(rows))
    columns = {"sample": sample, "tuned": _extent(run)[1], "row_id": rows[place], "risk": risks}
    yield pd.DataFrame({"model": model.plan.name} | columns).astype({"model": "category"})


def _recommended(run: StudyRun) -> ModelTasks:
    ranking = run["ranking"]
    return run.fits.models[ranking.loc[ranking["recommended"], "model"].iloc[0]]


def _extent(run: StudyRun) -> tuple[int, bool]:
    """How many samples, and whether each is tuned. From prior costs, never from a clock, so that a
    study always gets the same."""
    model, fits = _recommended(run), run.fits
    folds = [task for name in fits.complete for task in fits.fold_tasks[name].values()]
    spent = sum(each.seconds for task in folds for each in (task, *task.after))
    budget = SPARE_SECONDS + SHARE * spent
    if count := run.study.models.bootstrap_refits:
        return count, model.plan.searches
    tuned = model.plan.searches and FEWEST_TUNED * model.whole_fit_seconds(True) <= budget
    affordable = budget / model.whole_fit_seconds(tuned) // BATCH * BATCH
    return int(np.clip(affordable, FEWEST, MOST)), tuned
