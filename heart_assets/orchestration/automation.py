"""Reruns: a sensor for each study, and a daily schedule for what the sensor missed."""

import os
import re
import time
import zoneinfo
from collections.abc import Collection
from typing import Any

import dagster as dg

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.history import REASON_TAG, runs_of
from heart_assets.orchestration.instance import UNFINISHED, fail_orphans
from heart_assets.orchestration.partitions import partition_names, whole_range
from heart_assets.orchestration.report_server import ADDRESS_VARIABLE
from heart_assets.orchestration.resources import QUIET
from heart_assets.orchestration.versions import due_assets
from heart_assets.study import Study
from heart_assets.warehouse.disk import digest, stamp
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.freshness import differences, stale_reasons
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.inputs import USER_KINDS, inputs_on_disk

SENSOR_SECONDS = 5
ATTEMPT_TAG = "heart/attempt"
Answer = dg.RunRequest | dg.SkipReason


def daily_time() -> tuple[str, str]:
    """The schedule's cron expression and time zone."""
    at, zone = (
        os.environ.get("HEART_DAILY_AT") or "03:00",
        os.environ.get("HEART_TIMEZONE") or "UTC",
    )
    if not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at)):
        raise HeartError(f"HEART_DAILY_AT must be a time such as 03:00, not {at!r}.")
    try:
        zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise HeartError(
            f"HEART_TIMEZONE must be a zone such as Europe/London, not {zone!r}."
        ) from None
    return f"{int(found[2])} {int(found[1])} * * *", zone


class Reruns:
    """Decides from the files and Dagster's runs alone, so that a preview changes nothing."""

    def __init__(self, home: Home, study: Study, partitions: list[str]) -> None:
        self.home, self.study, self.partitions = home, study, partitions
        self.loaded = study.path.read_bytes()

    def sensor(self, job: Any, update_job: Any) -> dg.SensorDefinition:
        @dg.sensor(
            name=f"{self.study.name}_changes",
            jobs=[job, update_job],
            minimum_interval_seconds=SENSOR_SECONDS,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description="Reruns the study when its data, SQL or study file has changed, and "
            "publishes what was materialised alone.",
        )
        def changes(context: dg.SensorEvaluationContext) -> Answer:
            return self._on_change(context.instance)

        return changes

    def schedule(self, job: Any) -> dg.ScheduleDefinition:
        cron, zone = daily_time()

        @dg.schedule(
            name=f"{self.study.name}_daily",
            job=job,
            cron_schedule=cron,
            execution_timezone=zone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
            description="Reruns the study if it has been run before and is stale for any reason.",
        )
        def daily(context: dg.ScheduleEvaluationContext) -> Answer:
            if not (entry := published_studies(self.home).get(self.study.name)):
                return dg.SkipReason("The study has never been run.")
            reasons = stale_reasons(self.home, self.study.path, entry)
            if not reasons or self._is_busy(context.instance):
                return dg.SkipReason("The study is fresh, or a run of it is under way.")
            return self._rerun(context.instance, entry["unfitted"], reasons, {})

        return daily

    def _on_change(self, instance: dg.DagsterInstance) -> Answer:
        name, path = self.study.name, self.study.path
        entry = published_studies(self.home).get(name, {})
        unpublished = stamp(self.home.unpublished_marker(name))
        if not (entry or unpublished) or not path.exists():
            return dg.SkipReason("The study has never been run, or its file is gone.")
        if self._is_busy(instance):
            return dg.SkipReason("A run of the study is under way.")
        inputs = inputs_on_disk(path, entry)
        reasons = differences(entry["fingerprint"], inputs.fingerprint, USER_KINDS) if entry else []
        if failure := entry.get("failure"):
            if failure["inputs"] == inputs.user_digest:
                return dg.SkipReason(f"The run on these inputs failed: {failure['message']}")
            reasons = reasons or ["the inputs changed after a failed run"]
        if not (reasons or unpublished):
            return dg.SkipReason("Nothing has changed.")
        # The reports' address is new at each start of the UI, and a stopped run is then retried.
        attempt = digest(
            inputs.user_digest,
            inputs.stamps,
            stamp(path),
            entry.get("run_id"),
            os.environ.get(ADDRESS_VARIABLE),
            None if reasons else unpublished,
        )
        if instance.get_runs_count(dg.RunsFilter(tags={ATTEMPT_TAG: attempt})):
            return dg.SkipReason(
                "The last run did not publish. It is tried again when the UI restarts."
            )
        if not reasons:
            return dg.RunRequest(
                job_name=f"update_{name}", tags={ATTEMPT_TAG: attempt}, run_config=QUIET
            )
        stamps = [stamp(path), *(known[0] for known in inputs.stamps.values())]
        if any(abs(time.time() - each[2] / 1e9) < SENSOR_SECONDS for each in stamps if each):
            return dg.SkipReason(f"Waiting until the files stop changing: {reasons[0]}.")
        return self._rerun(instance, entry["unfitted"], reasons, {ATTEMPT_TAG: attempt})

    def _rerun(
        self,
        instance: dg.DagsterInstance,
        unfitted: Collection[str],
        reasons: list[str],
        tags: dict[str, str],
    ) -> Answer:
        """Models that the user has so far left out stay left out."""
        run = inspect_study(self.home, self.study)
        if self.study.path.read_bytes() != self.loaded or partition_names(run) != self.partitions:
            return dg.SkipReason("Waiting for the definitions to be reloaded.")
        models = sum(node.stage == "models" for node in run.graph.values())
        left_out = [name for name in unfitted if f"model_{name}" in run.graph]
        return dg.RunRequest(
            job_name=f"run_{self.study.name}",
            run_config=QUIET,
            asset_selection=due_assets(instance, run, left_out if len(left_out) < models else ()),
            tags=tags | whole_range(self.partitions) | {REASON_TAG: "; ".join(reasons)[:200]},
        )

    def _is_busy(self, instance: dg.DagsterInstance) -> bool:
        fail_orphans(instance)
        return bool(runs_of(instance, self.study.name, dg.RunsFilter(statuses=UNFINISHED)))
