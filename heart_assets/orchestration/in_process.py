"""Running a study's job in this process, and turning its failure into the error behind it."""

import uuid

import dagster as dg

from heart_assets.errors import HeartError
from heart_assets.orchestration.event_log import keep_connections_open
from heart_assets.orchestration.instance import PROCESS_TAG, open_instance, process_tag
from heart_assets.orchestration.partitions import whole_range
from heart_assets.orchestration.repository import Repository
from heart_assets.orchestration.resources import QUIET, WORK, Launch
from heart_assets.orchestration.versions import due_assets
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.workers import LocalWorkers


def execute_job(
    now: StudyRun,
    progress: Progress,
    local: LocalWorkers,
    config: dict[str, object],
    left_out: set[str],
) -> None:
    repository, run_id = Repository(now.session.home), str(uuid.uuid4())
    if any(node.study is None for node in now.graph.values()):
        repository.add_bundled()
    repository.add_study(now)
    job = repository.definitions(Launch(progress, now, local)).resolve_job_def(
        f"run_{now.study.name}"
    )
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
