"""The names that a study's assets go by, and what their definitions share."""

from dataclasses import dataclass
from typing import Any

import dagster as dg

from heart_assets.orchestration.resources import KEY
from heart_assets.study import Study

AS_PUBLISHED = "**A replication as published: it runs on known faults in the data.** "


@dataclass(frozen=True)
class StudyKeys:
    study: Study

    @property
    def job(self) -> str:
        return f"run_{self.study.name}"

    def asset(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.study.name, name])

    def model(self, name: str) -> dg.AssetKey:
        return self.asset(f"model_{name}")

    def selected(self, context: dg.AssetExecutionContext, name: str) -> bool:
        """Whether the asset is part of the run."""
        return self.asset(name) in context.job_def.asset_layer.executable_asset_keys

    def definition(self, stage: str, description: str) -> dict[str, Any]:
        warning = AS_PUBLISHED if self.study.replication.as_published else ""
        return {
            "dagster_type": dg.Nothing,
            "description": warning + description,
            "group_name": f"{self.study.name}/{stage}",
            "required_resource_keys": {KEY},
            # Folds run side by side inside one run; a run for each would take minutes.
            "backfill_policy": dg.BackfillPolicy.single_run(),
        }
