"""Running a study's job in this process, as the command line and the Python API do."""

from collections.abc import Collection

import dagster as dg

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.event_log import keep_connections_open
from heart_assets.orchestration.graph import one_study_definitions
from heart_assets.orchestration.instance import PROCESS_TAG, open_instance, process_tag
from heart_assets.orchestration.partitions import whole_range
from heart_assets.orchestration.resources import QUIET, Options
from heart_assets.orchestration.study_keys import StudyKeys
from heart_assets.science.fitting.plan import plan_models
from heart_assets.study import Study


def run_study(home: Home, study: Study, models: Collection[str] | None, options: Options) -> None:
    """Raises a HeartError with the cause if the run fails. The UI shows the run either way."""
    names = [plan.name for plan in plan_models(study)]
    if models is not None and (not models or set(models) - set(names)):
        unknown = min(set(models) - set(names), default="")
        raise StudyError(f"{study.name} has no model {unknown!r}. Choose from: {', '.join(names)}.")
    job = one_study_definitions(home, study, options).resolve_job_def(StudyKeys(study).job)
    skipped = {StudyKeys(study).model(name) for name in names if models and name not in models}
    selection = [key for key in job.asset_layer.executable_asset_keys if key not in skipped]
    assert job.partitions_def
    with open_instance(home) as instance:
        keep_connections_open(instance)
        try:
            result = job.execute_in_process(
                instance=instance,
                run_config=QUIET,
                asset_selection=selection if skipped else None,
                tags=whole_range(list(job.partitions_def.get_partition_keys()))
                | {PROCESS_TAG: process_tag()},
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
