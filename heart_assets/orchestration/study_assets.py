"""The factory that makes a study's assets. Each one asks its run for a result and shows it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from heart_assets import tables
from heart_assets.audit.checks import CHECKS
from heart_assets.orchestration.history import shorten_history
from heart_assets.orchestration.metadata import (
    declared_schema,
    figure_metadata,
    frame_metadata,
    plain,
)
from heart_assets.orchestration.model_assets import model_asset
from heart_assets.orchestration.resources import Work
from heart_assets.orchestration.study_keys import StudyKeys
from heart_assets.reporting.figures.registry import FigureSpec
from heart_assets.reporting.report import REPORT_NEEDS
from heart_assets.science.fitting.plan import plan_models
from heart_assets.study import Study
from heart_assets.workflow import leak_steps
from heart_assets.workflow.outputs import FIGURES, RESULTS
from heart_assets.workflow.publication import publish
from heart_assets.workflow.study_run import TABLES, StudyRun

Event = dg.Output[None] | dg.AssetCheckResult
Body = Callable[[StudyRun, dg.AssetExecutionContext], Iterable[Event]]


class StudyAssets:
    def __init__(self, study: Study, folds: dg.StaticPartitionsDefinition) -> None:
        self.study, self.keys = study, StudyKeys(study)
        self.plans = plan_models(study)
        self.assets: dict[dg.AssetKey, dg.AssetsDefinition] = {}
        self._add_data()
        for plan in self.plans:
            self.assets[self.keys.model(plan.name)] = model_asset(self.keys, plan, folds)
        self._add_fitted()
        self._add_results()

    def _add_data(self) -> None:
        data, key = self.study.data, self.keys.asset
        raw = {file: _raw_name(n, file) for n, file in enumerate((*data.files, *data.external), 1)}
        for file, name in raw.items():
            self._add(name, "data", [], f"The file {plain(file)}, as read.", partial(_raw, file))
        sources = [dg.AssetKey(data.dataset)] if data.dataset else [key(raw[f]) for f in data.files]
        self._add(
            "cleaned",
            "data",
            sources,
            "The rows that have an outcome, with gaps marked and a role for every column.",
            _cleaned,
        )
        self._add(
            "findings",
            "data",
            [key("cleaned"), *(key(raw[file]) for file in data.external)],
            tables.FINDINGS.description,
            _findings,
            check_specs=[
                dg.AssetCheckSpec(name, asset=key("findings"), description=text, blocking=True)
                for name, text in CHECKS.items()
            ],
        )
        self._add(
            "cohort",
            "data",
            [key("findings")],
            "The rows analysed, after acting on the audit: copies dropped, patients grouped.",
            _cohort,
        )
        for name in ("cohort_columns", "cohort_flow", "provenance", "folds"):
            self._add_table(name, "data", ["cohort"])

    def _add_fitted(self) -> None:
        self._add(
            "predictions",
            "fitted",
            [self.keys.model(plan.name) for plan in self.plans],
            tables.PREDICTIONS.description,
            _predictions,
            metadata=declared_schema(tables.PREDICTIONS),
            output_required=False,
        )
        for name in ("models", "tuning", "fold_importance", "learning_curves", "final_models"):
            self._add_table(name, "fitted", ["predictions"])
        self._add_table("equations", "fitted", ["final_models"])
        if self.study.evaluation.sensitivity:
            self._add_table("sensitivity_predictions", "fitted", ["tuning"])
        if self.study.data.external:
            self._add_table("external_predictions", "fitted", ["final_models"])
        if leak_steps.applies(self.study):
            sources = list(map(dg.AssetKey, leak_steps.SOURCES))
            body = partial(_table, "leak_steps")
            self._add("leak_steps", "fitted", sources, tables.LEAK_STEPS.description, body)

    def _add_results(self) -> None:
        results = [result for result in RESULTS if result.applies(self.study)]
        for result in results:
            self._add_table(result.table.name, "results", result.needs or ["cohort"])
            if result.table.name == "metrics":
                self._add_table("run_history", "results", ["metrics"])
        figures = [spec for spec in FIGURES if spec.applies(self.study)]
        for spec in figures:
            description, body = f"{spec.title}. {spec.caption}", partial(_figure, spec)
            self._add(f"figure_{spec.name}", "figures", self._known(spec.needs), description, body)
        shown = [
            *REPORT_NEEDS,
            *(result.table.name for result in results),
            *(f"figure_{spec.name}" for spec in figures),
        ]
        self._add("report", "publish", self._known(shown), "The self-contained page.", _report)
        read = {key for asset in self.assets.values() for key in asset.dependency_keys}
        self._add(
            "warehouse",
            "publish",
            [key for key in self.assets if key not in read],
            "Puts the tables in heart.duckdb and the report in reports/, in one step.",
            _warehouse,
        )

    def _known(self, names: Iterable[str]) -> list[dg.AssetKey]:
        """A table that does not apply to the study is empty, and has no asset."""
        return [key for key in map(self.keys.asset, dict.fromkeys(names)) if key in self.assets]

    def _add_table(self, name: str, stage: str, needs: Iterable[str]) -> None:
        table, body = TABLES[name], partial(_table, name)
        schema = declared_schema(table)
        self._add(name, stage, self._known(needs), table.description, body, metadata=schema)

    def _add(
        self,
        name: str,
        stage: str,
        deps: list[dg.AssetKey],
        description: str,
        body: Body,
        **definition: Any,
    ) -> None:
        study, key = self.study.name, self.keys.asset(name)

        @dg.asset(key=key, deps=deps, **self.keys.definition(stage, description), **definition)
        def asset(context: dg.AssetExecutionContext) -> Iterator[Event]:
            work: Work = context.resources.heart
            with work.explained(study):
                yield from body(work.run(study), context)

        self.assets[key] = asset


def _raw_name(position: int, file: str) -> str:
    return f"raw_{position}_{re.sub(r'[^A-Za-z0-9]+', '_', Path(file).stem)}".rstrip("_")


def _raw(file: str, run: StudyRun, _: dg.AssetExecutionContext) -> Iterator[Event]:
    metadata = frame_metadata(run.data.file(file).frame)
    yield dg.Output(None, metadata=metadata | {"sha256": run.inputs.fingerprint["data file"][file]})


def _cleaned(run: StudyRun, _: dg.AssetExecutionContext) -> Iterator[Event]:
    cleaned = run.data.cleaned
    columns = [
        dg.TableColumn(name, found.role, plain(found.detail))
        for name, found in cleaned.roles.items()
    ]
    metadata: dict[str, Any] = {
        "dagster/row_count": len(cleaned.outcome),
        "dagster/column_schema": dg.TableSchema(columns),
        "rows without an outcome": cleaned.rows_without_outcome,
    }
    yield dg.Output(None, metadata=metadata)


def _findings(run: StudyRun, context: dg.AssetExecutionContext) -> Iterator[Event]:
    yield from _table("findings", run, context)
    checks = run.data.prepared.checks
    if stop := run.data.reason_to_stop:
        context.resources.heart.mark_stale(run.study.name, stop)
    for name, check in checks.items():
        yield dg.AssetCheckResult(
            check_name=name,
            passed=check.passed,
            severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
            metadata={"message": dg.MetadataValue.text(check.message)},
        )


def _cohort(run: StudyRun, _: dg.AssetExecutionContext) -> Iterator[Event]:
    table, frame = run.cohort
    metadata = frame_metadata(frame, table)
    yield dg.Output(None, metadata=metadata | {"events": int(frame["outcome"].sum())})


def _table(name: str, run: StudyRun, _: dg.AssetExecutionContext) -> Iterator[Event]:
    yield dg.Output(None, metadata=frame_metadata(run[name], TABLES[name]))


def _predictions(run: StudyRun, context: dg.AssetExecutionContext) -> Iterator[Event]:
    if not run.fits.complete:
        context.log.warning("No model has all its folds yet, so the results stay as they were.")
        return
    yield from _table("predictions", run, context)


def _figure(spec: FigureSpec, run: StudyRun, context: dg.AssetExecutionContext) -> Iterator[Event]:
    keys = StudyKeys(run.study)
    if run.has("predictions"):
        run.start_figures(
            [found.name for found in FIGURES if keys.selected(context, f"figure_{found.name}")]
        )
    drawn = run.figure(spec.name)
    note = {"note": "There is nothing to draw for this study."}
    yield dg.Output(None, metadata=figure_metadata(drawn.png) if drawn else note)


def _report(run: StudyRun, _: dg.AssetExecutionContext) -> Iterator[Event]:
    metadata: dict[str, Any] = {
        "verdict": dg.MetadataValue.text(run["verdicts"]["verdict"].iloc[0]),
        "bytes": (run.report / "index.html").stat().st_size,
    }
    yield dg.Output(None, metadata=metadata)


def _warehouse(run: StudyRun, context: dg.AssetExecutionContext) -> Iterator[Event]:
    record, home = publish(run), run.session.home
    shorten_history(home, context.instance, run.study.name)
    metadata: dict[str, Any] = {
        "warehouse": dg.MetadataValue.path(home.warehouse),
        "report": dg.MetadataValue.path(home.report(run.study.name)),
        "models not fitted": ", ".join(record["unfitted"]) or "none",
    }
    yield dg.Output(None, metadata=metadata)
