"""A run as the command line and the Python API start it."""

from collections.abc import Collection
from contextlib import closing

from heart_assets.errors import StudyError
from heart_assets.home import Home
from heart_assets.science.fitting.plan import plan_models
from heart_assets.study import Study
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import LocalWorkers, default_jobs, worker_settings


def run_study(
    home: Home, study: Study, models: Collection[str] | None, progress: Progress, **workers: object
) -> None:
    """Raises a HeartError with the cause if the run fails. The UI shows the run either way."""
    names = [plan.name for plan in plan_models(study)]
    if models is not None and (not models or set(models) - set(names)):
        unknown = min(set(models) - set(names), default="")
        raise StudyError(f"{study.name} has no model {unknown!r}. Choose from: {', '.join(names)}.")
    now = inspect_study(home, study)
    config = {key: value for key, value in workers.items() if value is not None}
    jobs, scheduler = worker_settings(config)
    with closing(LocalWorkers(jobs or default_jobs(), home.scratch)) as local:
        if not (scheduler or now.is_stored("folds")):
            local.warm_up()
        # Imported here, so that the workers load their libraries meanwhile.
        from heart_assets.orchestration.in_process import execute_job

        left_out = set(names).difference(models or names)
        execute_job(now, progress, local, config, left_out)
