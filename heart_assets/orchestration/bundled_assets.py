"""One asset for each bundled raw file and each SQL file, with the SQL checks that block them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from heart_assets.orchestration.metadata import frame_metadata
from heart_assets.orchestration.resources import KEY, Work
from heart_assets.warehouse.bundled import describe_failure
from heart_assets.warehouse.sql_files import SqlFile, SqlProject


def bundled_assets(project: SqlProject) -> list[dg.AssetsDefinition]:
    raw = [
        _table_asset(
            name,
            project.checks[name],
            description=f"The file data/raw/{path.name}, with each row's position.",
            group_name="bundled/raw",
            kinds={"csv", "duckdb"},
        )
        for name, path in project.raw.items()
    ]
    return raw + [
        _table_asset(
            name,
            project.checks[name],
            deps=sorted(model.reads),
            description=model.description,
            group_name=f"bundled/{model.layer}",
            kinds={"sql", "duckdb"},
            metadata={"sql": dg.MetadataValue.md(f"```sql\n{model.query}\n```")},
        )
        for name, model in project.models.items()
    ]


def _table_asset(name: str, checks: list[SqlFile], **definition: Any) -> dg.AssetsDefinition:
    definition["dagster_type"] = dg.Nothing

    @dg.asset(
        name=name,
        required_resource_keys={KEY},
        backfill_policy=dg.BackfillPolicy.single_run(),
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=name, description=check.description, blocking=True)
            for check in checks
        ],
        **definition,
    )
    def table(context: dg.AssetExecutionContext) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
        work: Work = context.resources.heart
        with work.explained():
            bundled = work.session.bundled
            yield dg.Output(None, metadata=frame_metadata(bundled.frame(name)))
            for check in checks:
                rows = bundled.offending_rows(check)
                failure = describe_failure(check, rows) if len(rows) else None
                if failure:
                    work.mark_stale(None, failure)
                yield dg.AssetCheckResult(
                    check_name=check.name,
                    passed=not failure,
                    metadata={"offending rows": len(rows), "message": failure or "None offend."},
                )

    return table
