"""Puts the assets, jobs, sensors and schedules of all studies together."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.assets import build_asset
from heart_assets.orchestration.automation import Reruns
from heart_assets.orchestration.history import STUDY_TAG
from heart_assets.orchestration.io_manager import VersionedValues
from heart_assets.orchestration.metadata import declared_schema, escape_markdown
from heart_assets.orchestration.partitions import partition_names
from heart_assets.orchestration.report_server import ADDRESS_VARIABLE
from heart_assets.orchestration.resources import QUIET, WORK, Launch, work_resource
from heart_assets.orchestration.versions import key_of
from heart_assets.study import Study, load_study, parse_study
from heart_assets.warehouse.database import OFFLINE
from heart_assets.warehouse.disk import digest
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.warehouse.sql_files import load_project
from heart_assets.workflow.catalog import require_own_name, study_files
from heart_assets.workflow.graph import bundled_nodes, inspect_study
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Graph, Node

AS_PUBLISHED = "**A replication as published: it runs on known faults in the data.** "


def all_definitions(home: Home) -> dg.Definitions:
    repository = Repository(home)
    try:
        repository.add_bundled()
    except HeartError as error:
        repository.add_broken("dbt_like_sql", error)
    for name, path in study_files(home).items():
        try:
            require_own_name(home, path)
            repository.add_study(inspect_study(home, load_study(path)))
        except HeartError as error:
            repository.add_broken(name, error)
            with suppress(HeartError):
                repository.add_study(inspect_study(home, _last_published(home, path)), str(error))
    return repository.definitions(Launch())


class Repository:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.parts: list[dg.Definitions] = []
        self.nodes: dict[dg.AssetKey, Node] = {}
        self.studies: dict[str, Study] = {}
        self.broken: dict[dg.AssetKey, dg.AssetsDefinition] = {}
        self.faults: dict[str, str] = {}

    def definitions(self, launch: Launch) -> dg.Definitions:
        # The run's private database, in which SQL runs and the next warehouse is built.
        database = str(self.home.scratch / "run.duckdb")
        shared = dg.Definitions(
            assets=list(self.broken.values()),
            resources={
                WORK: work_resource(self.home, self.faults, launch),
                "duckdb": DuckDBResource(database=database, connection_config=OFFLINE),
                "io_manager": VersionedValues(self.home, self.nodes, self.studies),
            },
            executor=dg.in_process_executor,
        )
        return dg.Definitions.merge(shared, *self.parts)

    def add_bundled(self) -> None:
        project = load_project()
        graph, assets = Graph(*bundled_nodes(project)), []
        for name, node in graph.items():
            self.nodes[key_of(node)] = node
            more: dict[str, Any] = {"kinds": {"csv" if name in project.raw else "sql", "duckdb"}}
            if model := project.models.get(name):
                more["metadata"] = {"sql": dg.MetadataValue.md(f"```sql\n{model.query}\n```")}
            assets.append(build_asset(graph, node, sql_checks=project.checks[name], **more))
        self.parts.append(dg.Definitions(assets=assets))

    def add_study(self, run: StudyRun, fault: str = "") -> None:
        """With a `fault` in its file, the study is shown as it was last published."""
        study, names = run.study, partition_names(run)
        notice = AS_PUBLISHED if study.replication.as_published else ""
        if fault:
            notice = f"**Stale until its file is corrected:** {escape_markdown(fault)}\n\n{notice}"
        own = [node for node in run.graph.values() if node.study]
        try:
            folds = dg.StaticPartitionsDefinition(names)
            assets = [
                build_asset(
                    run.graph, node, notice + _link(node), **_particulars(run, node, folds, fault)
                )
                for node in own
            ]
            jobs = [
                dg.define_asset_job(
                    f"{verb}_{study.name}",
                    [key_of(node) for node in run.graph.values() if node.stage != without],
                    description=notice + text,
                    tags={STUDY_TAG: study.name},
                    config=QUIET,
                )
                for verb, without, text in (
                    ("run", None, escape_markdown(study.description) or "The whole study."),
                    ("update", "models", "Publishes results for the folds that are stored."),
                )
            ]
        except dg.DagsterInvalidDefinitionError as error:
            raise StudyError(f"{study.path}: {error}") from None
        reruns = Reruns(self.home, study, names)
        try:
            schedules = [reruns.schedule(jobs[0])]
        except HeartError as error:
            schedules = []
            self.add_broken("schedule", error)
        self.parts.append(dg.Definitions(assets, schedules, [reruns.sensor(*jobs)], jobs))
        self.nodes |= {key_of(node): node for node in own}
        self.studies[study.name] = study
        if fault:
            self.faults[study.name] = fault

    def add_broken(self, name: str, error: HeartError) -> None:
        """An asset that says what is wrong, beside the sound studies."""
        safe = re.sub(r"[^A-Za-z0-9_]", lambda found: f"_{ord(found[0]):x}", name)
        key, message = dg.AssetKey(["broken", f"{safe}_error"]), str(error)

        @dg.asset(key=key, group_name="broken", description=escape_markdown(message))
        def broken() -> None:
            raise dg.Failure(message)

        self.broken[key] = broken


def _particulars(
    run: StudyRun, node: Node, folds: dg.PartitionsDefinition, fault: str
) -> dict[str, Any]:
    more: dict[str, Any] = {"metadata": declared_schema(node.table) if node.table else {}}
    if node.stage == "models":
        more["partitions_def"] = folds
    elif fault:
        more["code_version"] = digest(fault)
    return more


def _link(node: Node) -> str:
    address = os.environ.get(ADDRESS_VARIABLE)
    if address and node.name in ("leaderboard", "report", "warehouse"):
        return f"[Open the published report]({address}/{node.study}/index.html)\n\n"
    return ""


def _last_published(home: Home, path: Path) -> Study:
    with read_warehouse(home) as warehouse:
        rows = warehouse.execute(
            "select study_file from studies where study = ?", [path.stem]
        ).fetchall()
    return parse_study(rows[0][0] if rows else "", path)
