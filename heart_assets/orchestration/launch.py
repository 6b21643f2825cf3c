"""Running a study's job in this process, as the command line and the Python API do."""

import uuid
from collections.abc import Collection
from contextlib import closing

import dagster as dg

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.event_log import keep_connections_open
from heart_assets.orchestration.instance import PROCESS_TAG, open_instance, process_tag
from heart_assets.orchestration.partitions import whole_range
from heart_assets.orchestration.repository import Repository
from heart_assets.orchestration.resources import QUIET, WORK, Launch, worker_settings
from heart_assets.orchestration.versions import due_assets
from heart_assets.science.fitting.plan import plan_models
from heart_assets.study import Study
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.workers import LocalWorkers, default_jobs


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
        left_out = set(names).difference(models or names)
        _execute(now, Launch(progress, now, local), config, left_out)


def _execute(now: StudyRun, launch: Launch, config: dict[str, object], left_out: set[str]) -> None:
    repository, run_id = Repository(now.session.home), str(uuid.uuid4())
    if any(node.study is None for node in now.graph.values()):
        repository.add_bundled()
    repository.add_study(now)
    job = repository.definitions(launch).resolve_job_def(f"run_{now.study.name}")
    folds = list(job.partitions_def.get_partition_keys()) if job.partitions_def else []
    with open_instance(now.session.home) as instance:
        keep_connections_open(instance)
        due = due_assets(instance, now, left_out)
        try:
            result = job.execute_in_process(
                instance=instance,
                run_id=run_id,
                run_config=QUIET | {"resources": {WORK: {"config": config}}},
                asset_selection=due if len(due) < len(repository.nodes) else None,
                tags=whole_range(folds) | {PROCESS_TAG: process_tag(run_id)},
                raise_on_error=False,
            )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
    if not result.success:
        raise _cause(result)


def _cause(result: dg.ExecuteInProcessResult) -> BaseException:
    if stops := [
        str(check.metadata["message"].value)
        for check in result.get_asset_check_evaluations()
        if not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
    ]:
        return HeartError("\n".join(stops))
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error is None:
            continue
        if "DagsterExecutionInterruptedError" in error.to_string():
            return KeyboardInterrupt()
        while error.cause and error.cls_name != "Failure":
            error = error.cause
        if error.cls_name == "Failure":
            return HeartError(error.message.partition("Failure: ")[2].strip())
        return RuntimeError(error.to_string())
    return RuntimeError("The run failed, and Dagster recorded no cause.")
