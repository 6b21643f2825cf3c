"""Reruns: a sensor for each study, and a daily schedule for what the sensor missed."""

import json
import os
import re
import time

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.instance import UNFINISHED, fail_orphans
from heart_assets.orchestration.partitions import fold_names, whole_range
from heart_assets.orchestration.resources import QUIET, STUDY_TAG
from heart_assets.orchestration.study_assets import StudyAssets
from heart_assets.warehouse.generations import Published, published_studies
from heart_assets.workflow.freshness import USER_KINDS, differences, inputs_on_disk, stale_reasons

JobType = UnresolvedAssetJobDefinition

SENSOR_SECONDS = 5
DEFAULT_DAILY_AT = "03:00"


def daily_cron() -> str:
    setting = os.environ.get("HEART_DAILY_AT") or DEFAULT_DAILY_AT
    if not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", setting)):
        raise HeartError(f"HEART_DAILY_AT must be a time such as 03:00, not {setting!r}.")
    return f"{int(found[2])} {int(found[1])} * * *"


class Reruns:
    def __init__(self, home: Home, built: StudyAssets, upstream: list[dg.AssetKey]) -> None:
        self.home, self.built, self.study = home, built, built.study
        self.upstream = upstream

    def sensor(self, job: JobType, results_job: JobType) -> dg.SensorDefinition:
        @dg.sensor(
            name=f"{self.study.name}_changes",
            jobs=[job, results_job],
            minimum_interval_seconds=SENSOR_SECONDS,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description="Reruns the study when its data, SQL or study file has changed, and "
            "updates its results after some of its models were materialised alone.",
        )
        def changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            record = published_studies(self.home).get(self.study.name)
            marker = self.home.unpublished_marker(self.study.name)
            if not record and not marker.exists():
                return dg.SkipReason("The study has never been run.")
            if self._is_busy(context.instance):
                return dg.SkipReason("A run of the study is under way.")
            answer = self._on_change(context, record) if record else None
            if answer is None and marker.exists():
                answer = dg.RunRequest(job_name=results_job.name, run_config=QUIET)
            if isinstance(answer, dg.RunRequest):
                marker.unlink(missing_ok=True)
            return answer or dg.SkipReason("Nothing has changed.")

        return changes

    def schedule(self, job: JobType) -> dg.ScheduleDefinition:
        @dg.schedule(
            name=f"{self.study.name}_daily",
            job=job,
            cron_schedule=daily_cron(),
            execution_timezone=os.environ.get("HEART_TIMEZONE") or "UTC",
            default_status=dg.DefaultScheduleStatus.RUNNING,
            description="Reruns the study if it has been run before and is stale for any reason.",
        )
        def daily(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            record = published_studies(self.home).get(self.study.name)
            if not record:
                return dg.SkipReason("The study has never been run.")
            reasons = stale_reasons(self.home, self.study.path, record)
            if not reasons or self._is_busy(context.instance):
                return dg.SkipReason("The study is fresh, or a run of it is under way.")
            return self._rerun(record, reasons)

        return daily

    def _on_change(
        self, context: dg.SensorEvaluationContext, record: Published
    ) -> dg.RunRequest | dg.SkipReason | None:
        """The cursor holds what was last seen. A run key would miss a change from A to B to A."""
        inputs = inputs_on_disk(self.study.path, record)
        reasons = differences(record["fingerprint"], inputs.fingerprint, USER_KINDS)
        if failure := record.get("failure"):
            same = failure["inputs"] == inputs.user_digest
            reasons = [] if same else ["the inputs changed after a failed run"]
        seen = json.loads(context.cursor or "{}")
        now = {"inputs": inputs.user_digest, "stamps": inputs.stamps, "run": record["run_id"]}
        if not reasons:
            context.update_cursor("{}")
            return None
        if seen.get("launched") == [inputs.user_digest, record["run_id"]]:
            return None
        if seen.get("now") != now:
            context.update_cursor(json.dumps({"now": now, "since": time.time()}))
            return dg.SkipReason(f"Waiting until the files stop changing: {reasons[0]}.")
        if time.time() - seen["since"] < SENSOR_SECONDS - 1:
            return dg.SkipReason("Waiting until the files stop changing.")
        if self.study.path.read_text(encoding="utf-8-sig", errors="replace") != self.study.text:
            return dg.SkipReason("Waiting for the definitions to be reloaded.")
        context.update_cursor(json.dumps({"launched": [inputs.user_digest, record["run_id"]]}))
        return self._rerun(record, reasons)

    def _rerun(self, record: Published, reasons: list[str]) -> dg.RunRequest:
        """Models that the user has so far left out stay left out."""
        names = [plan.name for plan in self.built.plans]
        left_out = set(record["unfitted"]) & set(names)
        selection = None
        if left_out and left_out != set(names):
            skipped = set(map(self.built.keys.model, left_out))
            selection = [*self.upstream, *(key for key in self.built.assets if key not in skipped)]
        return dg.RunRequest(
            job_name=self.built.keys.job,
            run_config=QUIET,
            asset_selection=selection,
            tags=whole_range(fold_names(self.study)) | {"heart/reason": "; ".join(reasons)[:200]},
        )

    def _is_busy(self, instance: dg.DagsterInstance) -> bool:
        fail_orphans(instance)
        return any(
            run.tags.get(STUDY_TAG) == self.study.name
            or any(key in self.built.assets for key in run.asset_selection or ())
            for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        )
