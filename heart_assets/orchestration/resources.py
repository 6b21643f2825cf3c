"""The resource through which every asset reaches its run's work."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.event_log import keep_connections_open
from heart_assets.orchestration.history import ROWLESS_TAG, STUDY_TAG
from heart_assets.orchestration.instance import PROCESS_TAG, fail_orphans, process_tag
from heart_assets.study import Study
from heart_assets.warehouse.database import OFFLINE
from heart_assets.workflow.housekeeping import mend
from heart_assets.workflow.lock import exclusive
from heart_assets.workflow.progress import Progress, ProgressLines
from heart_assets.workflow.publication import mark_stale
from heart_assets.workflow.session import Session
from heart_assets.workflow.study_run import StudyRun

KEY = "heart"
# Every event is on the run's page; the terminal is for progress and results.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Options:
    """What the command line sets. Runs from the UI take the environment's settings."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None


@dataclass
class Work:
    session: Session
    studies: dict[str, Study]
    job_study: str | None
    announced: set[str] = field(default_factory=set)
    _runs: dict[str, StudyRun] = field(default_factory=dict)

    def run(self, study: str) -> StudyRun:
        if study not in self._runs:
            self._runs[study] = StudyRun(self.studies[study], self.session)
        return self._runs[study]

    def mark_stale(self, study: str | None, message: str) -> None:
        # On a full disk the mark cannot be written; `heart status` still tells.
        with suppress(HeartError, OSError, duckdb.Error):
            if name := study or self.job_study:
                mark_stale(self.run(name), message)

    @contextmanager
    def explained(self, study: str | None = None) -> Iterator[None]:
        """Turns an error that the user can act on into a failure that says just that."""
        try:
            yield
        except (HeartError, OSError, duckdb.IOException) as error:
            self.mark_stale(study, str(error))
            raise dg.Failure(str(error), allow_retries=False) from None


def work_resource(home: Home, studies: dict[str, Study], options: Options) -> dg.ResourceDefinition:
    @dg.resource(description="The home's lock, the run's private DuckDB file and its workers.")
    def work(context: dg.InitResourceContext) -> Iterator[Work]:
        assert context.instance and context.run and context.log
        run, progress = context.run, options.progress or ProgressLines(context.log.info)
        keep_connections_open(context.instance)
        context.instance.add_run_tags(run.run_id, {PROCESS_TAG: process_tag(), ROWLESS_TAG: "true"})
        jobs = options.jobs or _jobs_setting()
        scheduler = options.scheduler or os.environ.get("HEART_SCHEDULER")
        database = DuckDBResource(
            database=str(home.scratch / "run.duckdb"), connection_config=OFFLINE
        )
        with exclusive(home, progress.say), database.get_connection() as connection:
            fail_orphans(context.instance)
            mend(home, progress.say)
            session = Session(home, run.run_id, connection, progress, jobs, scheduler)
            with closing(connection), closing(session):
                found = Work(session, studies, run.tags.get(STUDY_TAG))
                if found.job_study:
                    found.run(found.job_study)  # notes the inputs before the first is read
                yield found

    return work


def _jobs_setting() -> int | None:
    text = os.environ.get("HEART_JOBS", "")
    if text and not (text.isdecimal() and int(text) > 0):
        raise dg.Failure(f"HEART_JOBS must be a whole number above 0, not {text!r}.")
    return int(text) if text else None
