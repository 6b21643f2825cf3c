"""What a run's assets share: the home's lock, each study's values, and the queue of fits."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg
import duckdb

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.event_log import keep_connections_open
from heart_assets.orchestration.history import REASON_TAG, ROWLESS_TAG, STUDY_TAG
from heart_assets.orchestration.instance import PROCESS_TAG, fail_orphans, process_tag
from heart_assets.orchestration.io_manager import VersionedValues
from heart_assets.orchestration.metadata import value_metadata
from heart_assets.orchestration.partitions import partition_name
from heart_assets.orchestration.versions import (
    is_current,
    key_of,
    recorded_tags,
    retire_folds,
    version_tags,
)
from heart_assets.science.schemes.base import Fold
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.graph import FITS, MODEL_PREFIX, bundled_nodes, fit_tasks, start_run
from heart_assets.workflow.housekeeping import mend
from heart_assets.workflow.inputs import inputs_on_disk
from heart_assets.workflow.lock import exclusive
from heart_assets.workflow.progress import Progress, ProgressLines
from heart_assets.workflow.publication import reserve_folds
from heart_assets.workflow.session import Session
from heart_assets.workflow.stale_marks import STOPPED, mark_stale
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Graph, Node, Values
from heart_assets.workflow.workers import LocalWorkers, worker_settings

WORK = "heart"
# Every event is on the run's page; the terminal is for progress and results.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
Context = dg.AssetExecutionContext


@dataclass(frozen=True)
class Launch:
    """What a command has ready for a run in its own process. A run from the UI has none of it."""

    progress: Progress | None = None
    inspected: Values | None = None
    workers: LocalWorkers | None = None


class Work:
    def __init__(
        self,
        session: Session,
        instance: dg.DagsterInstance,
        io_manager: VersionedValues,
        faults: dict[str, str],
        job_study: str | None,
        inspected: Values | None,
    ) -> None:
        self.session, self.instance, self.io_manager = session, instance, io_manager
        self.faults, self.job_study, self.has_failed = faults, job_study, False
        self._inspected = inspected
        self._values: dict[str | None, Values] = {}
        self._seen: set[dg.AssetKey] = set()
        self._queued: set[str] = set()

    def values(self, study: str | None) -> Values:
        if study in self.faults:
            raise StudyError(self.faults[study or ""])
        if study not in self._values:
            if study is None:
                graph = Graph(*bundled_nodes(self.session.bundled.project))
                self._values[study] = Values(graph, self.session)
            else:
                run = self._values[study] = start_run(self.io_manager.studies[study], self.session)
                if self._inspected:
                    run.adopt(self._inspected)
                models = [node for node in run.graph.values() if node.stage == "models"]
                retire_folds(
                    self.instance, {key_of(node): run.version(node.name) for node in models}
                )
        return self._values[study]

    def selected(self, context: Context, run: Values) -> set[str]:
        """The assets that this run materialises. A re-execution may leave out some of its job's."""
        keys, steps = (
            context.job_def.asset_layer.executable_asset_keys,
            context.run.step_keys_to_execute,
        )
        return {
            name
            for name, node in run.graph.items()
            if key_of(node) in keys and (not steps or key_of(node).to_python_identifier() in steps)
        }

    def folds(self, context: Context, run: StudyRun) -> list[Fold]:
        folds = [fold for fold in run.folds if partition_name(fold) in context.partition_keys]
        if len(folds) < len(context.partition_keys):
            raise HeartError("The data now give other folds. Reload the page, and launch again.")
        return folds

    def update_upstream(self, context: Context, run: Values, node: Node) -> None:
        """Materialises what is upstream, out of date and not selected, unless that takes fits."""
        self._seen.add(key_of(node))
        upstream = [
            each for each in run.graph.values() if each.name in run.graph.upstream[node.name]
        ]
        upstream = [
            each for each in upstream if key_of(each) not in self._seen and each.stage != "models"
        ]
        recorded = recorded_tags(self.instance, map(key_of, upstream)) if upstream else {}
        for each in upstream:
            if (
                each.name in FITS
                and isinstance(run, StudyRun)
                and self.session.fitter.outstanding(fit_tasks(run, each.name))
            ):
                raise HeartError(
                    f"{node.name} needs {each.name}. Materialise that first, "
                    f"or launch the job update_{node.study}."
                )
            if not is_current(run, each, recorded.get(key_of(each), {})) or (
                each.stored and not run.is_stored(each.name)
            ):
                self.io_manager.keep(each, run.version(each.name), run.value(each.name))
                self.record(context, run, each, value_metadata(run, each))
            self._seen.add(key_of(each))

    def record(
        self,
        context: Context,
        run: Values,
        node: Node,
        metadata: dict[str, Any],
        partition: str | None = None,
    ) -> None:
        tags = version_tags(run, node)
        context.log_event(dg.AssetMaterialization(key_of(node), None, metadata, partition, tags))

    def queue_fits(self, context: Context, run: StudyRun) -> None:
        """At the first asset that fits, queues the fits of all that are selected."""
        if run.study.name in self._queued:
            return
        self._queued.add(run.study.name)
        selected, fits = self.selected(context, run), run.fits
        names = [name for name in fits.models if MODEL_PREFIX + name in selected]
        fits.check(names)
        reserve_folds(run)
        folds = self.folds(context, run) if names else []
        stages = {name: [fits.fold_tasks[name][fold.name] for fold in folds] for name in names}
        whole = names if len(folds) == len(run.folds) else []
        ending = [name for name in fits.models if name in whole or fits.is_complete(name)]
        for name in filter(selected.__contains__, FITS):
            stages[name.replace("_", " ")] = FITS[name](run, ending)
        self.session.fitter.queue(stages)

    def mark_stale(self, study: str | None, message: str) -> None:
        self.has_failed = True
        # On a full disk the mark cannot be written; `heart status` still tells.
        with suppress(HeartError, OSError, duckdb.Error):
            if name := study or self.job_study:
                run, entry = (
                    self._values.get(name),
                    published_studies(self.session.home).get(name, {}),
                )
                path = self.io_manager.studies[name].path
                inputs = run.inputs if isinstance(run, StudyRun) else inputs_on_disk(path, entry)
                mark_stale(self.session, name, inputs, message)

    @contextmanager
    def explained(self, study: str | None) -> Iterator[None]:
        """Turns an error that the user can act on into a failure that says just that."""
        try:
            yield
        except (HeartError, OSError, duckdb.IOException) as error:
            self.mark_stale(study, str(error))
            raise dg.Failure(str(error), allow_retries=False) from None


def work_resource(home: Home, faults: dict[str, str], launch: Launch) -> dg.ResourceDefinition:
    @dg.resource(
        description="The home's lock, and the workers that fit.",
        required_resource_keys={"duckdb", "io_manager"},
        config_schema={
            "jobs": dg.Field(int, is_required=False, description="Workers. Default: HEART_JOBS."),
            "scheduler": dg.Field(
                str,
                is_required=False,
                description="A Dask scheduler's address. Default: HEART_SCHEDULER.",
            ),
        },
    )
    def work(context: dg.InitResourceContext) -> Iterator[Work]:
        assert context.instance and context.run and context.log
        run, instance, config = context.run, context.instance, context.resource_config
        shown = launch.progress or ProgressLines(context.log.info)
        keep_connections_open(instance)
        instance.add_run_tags(
            run.run_id, {PROCESS_TAG: process_tag(run.run_id), ROWLESS_TAG: "true"}
        )
        jobs, scheduler = worker_settings(config)
        with exclusive(home, shown.say), context.resources.duckdb.get_connection() as connection:
            fail_orphans(instance)
            mend(home, shown.say)
            session = Session(home, run.run_id, connection, shown, jobs, scheduler, launch.workers)
            stored, study = context.resources.io_manager, run.tags.get(STUDY_TAG)
            found = Work(session, instance, stored, faults, study, launch.inspected)
            with closing(connection), session.lasting():
                try:
                    yield found
                finally:
                    # Where a rerun has published, the inputs are those of the results: no mark.
                    if REASON_TAG in run.tags and not found.has_failed:
                        found.mark_stale(None, STOPPED)

    return work
