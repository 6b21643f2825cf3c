"""Turns each node of the graph into an asset, with its checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from heart_assets.audit.checks import CHECKS
from heart_assets.orchestration.history import shorten_history
from heart_assets.orchestration.io_manager import VERSION
from heart_assets.orchestration.metadata import escape_markdown, fold_metadata, value_metadata
from heart_assets.orchestration.partitions import partition_name
from heart_assets.orchestration.resources import WORK, Work
from heart_assets.orchestration.versions import key_of
from heart_assets.reporting.monitoring import drift_warning
from heart_assets.warehouse.bundled import describe_failure
from heart_assets.warehouse.sql_files import SqlFile
from heart_assets.workflow.data_steps import reason_to_stop
from heart_assets.workflow.graph import MODEL_PREFIX
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Graph, Node, Values

Event = dg.Output[Any] | dg.AssetCheckResult
NO_DRIFT = "no_drift"


def build_asset(
    graph: Graph, node: Node, notice: str = "", sql_checks: list[SqlFile] | None = None, **more: Any
) -> dg.AssetsDefinition:
    checks = (
        CHECKS if node.name == "findings" else {c.name: c.description for c in sql_checks or ()}
    )

    if node.name == "drift":
        checks = {NO_DRIFT: "In no period does a release, or its case mix, differ from its study."}

    more.setdefault("code_version", graph.version(node.name))

    @dg.asset(
        key=key_of(node),
        deps=[key_of(graph[need]) for need in node.needs],
        description=notice + escape_markdown(node.description),
        group_name=f"{node.study or 'bundled'}/{node.stage}",
        required_resource_keys={WORK},
        # Folds run side by side inside one run; a run for each would take minutes.
        backfill_policy=dg.BackfillPolicy.single_run(),
        # Keeps the graph's order in a selection that leaves out the assets between.
        op_tags={"dagster/priority": -list(graph).index(node.name) if node.study else 1},
        output_required=node.name != "predictions",
        check_specs=[
            dg.AssetCheckSpec(name, asset=key_of(node), description=text, blocking=name != NO_DRIFT)
            for name, text in checks.items()
        ],
        **more,
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Event]:
        work: Work = context.resources.heart
        with work.explained(node.study):
            run = work.values(node.study)
            yield from _materialise(context, work, run, run.graph[node.name])
            if node.name == "findings":
                yield from _audit_checks(work, run, node)
            if node.name == "drift":
                message = drift_warning(run.value(node.name))
                yield _check_result(NO_DRIFT, not message, False, message or "No drift is shown.")
            for check in sql_checks or ():
                rows = run.session.bundled.offending_rows(check)
                if message := describe_failure(check, rows) if len(rows) else "":
                    work.mark_stale(None, message)
                yield _check_result(check.name, not message, True, message or "No row offends.")

    return asset


def _materialise(
    context: dg.AssetExecutionContext, work: Work, run: Values, node: Node
) -> Iterator[Event]:
    work.update_upstream(context, run, node)
    if isinstance(run, StudyRun):
        if node.stage in ("models", "fits"):
            work.queue_fits(context, run)
        if node.stage == "models":
            _fit_folds(context, work, run, node)
        elif (
            node.stage == "figures"
            and "predictions" in run.graph.upstream[node.name]
            and not work.has_failed
        ):
            figures = {name for name in work.selected(context, run) if name.startswith("figure_")}
            for name in figures:
                work.update_upstream(context, run, run.graph[name])
            run.start_figures(figures)
        elif node.name == "predictions" and not run.fits.has_results:
            context.log.warning("No model has all its folds yet, so the results stay as they were.")
            return
    value, version = run.value(node.name), run.version(node.name)
    shown = value_metadata(run, node)
    if node.name == "warehouse":
        shorten_history(run.session.home, context.instance, node.study or "")
    elif node.study and node.stage != "data" and "warehouse" not in work.selected(context, run):
        run.session.home.unpublished_marker(node.study).touch()  # for the study's sensor
        shown["published"] = (
            "Not by this run. Materialise `warehouse` to publish it. The study's sensor does so "
            "while it is on."
        )
    context.add_asset_metadata(shown)
    yield dg.Output(value, data_version=dg.DataVersion(version), metadata={VERSION: version})


def _fit_folds(context: dg.AssetExecutionContext, work: Work, run: StudyRun, node: Node) -> None:
    name, fitter = node.name.removeprefix(MODEL_PREFIX), run.session.fitter
    folds = work.folds(context, run)
    tasks = [run.fits.fold_tasks[name][fold.name] for fold in folds]
    errors = fitter.finish(name, tasks)
    for fold, task in zip(folds, tasks, strict=True):
        if task.key not in errors:
            metadata, partition = fold_metadata(run, name, fold), partition_name(fold)
            if errors:  # A step that fails has no output, and these folds are fitted.
                work.record(context, run, node, metadata, partition)
            else:
                context.add_asset_metadata(metadata, partition_key=partition)
    for error in errors.values():
        raise error


def _audit_checks(work: Work, run: Values, node: Node) -> Iterator[Event]:
    prepared = run.value(node.name)
    if reason := reason_to_stop(prepared):
        work.mark_stale(node.study, reason)
    for name, check in prepared.checks.items():
        yield _check_result(name, check.passed, check.blocking, check.message)


def _check_result(name: str, passed: bool, blocking: bool, message: str) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name,
        passed=passed,
        severity=dg.AssetCheckSeverity.ERROR if blocking else dg.AssetCheckSeverity.WARN,
        description=None if passed else message,
        metadata={"message": dg.MetadataValue.text(message)},
    )
