"""One study within one run: any of its tables by name, its figures and its report."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from heart_assets import tables
from heart_assets.errors import HeartError
from heart_assets.home import PACKAGE
from heart_assets.reporting.figures.registry import RenderedFigure
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import Result
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.schemes.base import folds_table
from heart_assets.study import Study
from heart_assets.warehouse.generations import Published, published_studies
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.warehouse.study_tables import StudyTables
from heart_assets.workflow import leak_steps
from heart_assets.workflow.cohort_table import cohort_table
from heart_assets.workflow.freshness import current_inputs, differences
from heart_assets.workflow.outputs import FIGURES, RESULTS, render_figure, write_report
from heart_assets.workflow.session import Session
from heart_assets.workflow.study_data import StudyData
from heart_assets.workflow.study_fits import StudyFits

TABLES = {table.name: table for table in (*tables.RECORDED, *(found.table for found in RESULTS))}
HEADLINE_METRICS = ("roc_auc", "pr_auc", "accuracy", "brier", "log_loss", "calibration_slope")


class StudyRun(Mapping[str, pd.DataFrame]):
    """Makes each table once, when it is first asked for, from the files as they are in this run.

    Only fits outlive a run. So whichever assets a user selects, nothing upstream is out of date.
    """

    def __init__(self, study: Study, session: Session) -> None:
        self.study, self.session = study, session
        self.previous: Published = published_studies(session.home).get(study.name, {})
        self.requirements = _requirements(study)
        # Taken before any file is read, so that a change during the run shows as stale.
        self.inputs = current_inputs(study.path, study.text, self.previous | self.requirements)
        self.data = StudyData(study, lambda: session.bundled)
        self.fits = StudyFits(self.data, session)
        self.saved = StudyTables(session.connection, study.name)
        self._frames: dict[str, pd.DataFrame] = {}
        self._figures: dict[str, Future[RenderedFigure | None]] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            table = TABLES[name]
            parts = list(self._makers[name]())
            frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
            self.saved.save(table, frame)
            self._frames[name] = frame.reindex(columns=list(table.columns))
        return self._frames[name]

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __contains__(self, name: object) -> bool:
        return name in TABLES

    def has(self, name: str) -> bool:
        """Whether the table has been made yet."""
        return name in self._frames

    @cached_property
    def cohort(self) -> tuple[tables.Table, pd.DataFrame]:
        table, frame = cohort_table(self.data.cohort)
        self.saved.save(table, frame)
        return table, frame

    def start_figures(self, names: list[str]) -> None:
        """Lets the workers draw while the run goes on."""
        for spec in FIGURES:
            if spec.name in names and spec.name not in self._figures:
                needed = {name: self[name] for name in spec.needs}
                self._figures[spec.name] = self.session.local_workers.submit(
                    render_figure, spec.name, self.study, needed
                )

    def figure(self, name: str) -> RenderedFigure | None:
        self.start_figures([name])
        return self.session.local_workers.result(self._figures[name])

    @cached_property
    def report(self) -> Path:
        """The report's folder, still private to the run."""
        names = [spec.name for spec in FIGURES if spec.applies(self.study)]
        self.start_figures(names)
        figures = {name: drawn for name in names if (drawn := self.figure(name))}
        folder = self.session.home.scratch / "reports" / self.study.name
        folder.mkdir(parents=True, exist_ok=True)
        write_report(folder, self.study, self, figures)
        return folder

    @cached_property
    def finished_at(self) -> datetime:
        return datetime.now(UTC).replace(tzinfo=None)

    @cached_property
    def _makers(self) -> dict[str, Callable[[], Iterable[pd.DataFrame]]]:
        data, fits, study = self.data, self.fits, self.study
        makers: dict[str, Callable[[], Iterable[pd.DataFrame]]] = {
            "findings": lambda: [data.prepared.findings],
            "cohort_columns": lambda: [data.prepared.columns],
            "cohort_flow": lambda: [data.prepared.flow],
            "folds": lambda: [folds_table(data.folds)],
            "models": fits.models_table,
            "predictions": fits.predictions,
            "tuning": fits.tuning,
            "fold_importance": fits.importance,
            "learning_curves": fits.learning_curves,
            "sensitivity_predictions": fits.sensitivity,
            "external_predictions": fits.external_predictions,
            "final_models": fits.final_models,
            "equations": fits.equations,
            "leak_steps": self._leak_steps,
            "provenance": self._provenance,
            "run_history": self._history,
        }
        for result in RESULTS:
            makers[result.table.name] = (
                partial(self._evaluate, result) if result.applies(study) else list
            )
        return makers

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.study, self.data.cohort, self)

    def _evaluate(self, result: Result) -> list[pd.DataFrame]:
        return [result.compute(self._evidence)]

    def _leak_steps(self) -> Iterator[pd.DataFrame]:
        if leak_steps.applies(self.study):
            yield from leak_steps.leak_steps(self.study, self.session)

    def _provenance(self) -> Iterator[pd.DataFrame]:
        for kind, part in (("data", "data file"), ("library", "library")):
            found = self.inputs.fingerprint[part]
            yield pd.DataFrame({"kind": kind, "name": list(found), "value": list(found.values())})

    def _history(self) -> Iterator[pd.DataFrame]:
        """The earlier runs, then this one."""
        changes = ["the first run"]
        if self.previous:
            changes = differences(self.previous["fingerprint"], self.inputs.fingerprint)
            # A damaged warehouse is replaced when this run publishes, and must not stop it.
            with suppress(HeartError), read_warehouse(self.session.home) as warehouse:
                yield warehouse.execute(
                    "select * exclude (study) from run_history where study = ? "
                    "order by finished_at",
                    [self.study.name],
                ).df()
        metrics = self["metrics"]
        yield metrics.loc[
            metrics["metric"].isin(HEADLINE_METRICS), ["model", "metric", "mean"]
        ].assign(
            run_id=self.session.run_id,
            finished_at=self.finished_at,
            data_checksums=json.dumps(self.inputs.fingerprint["data file"]),
            changes="; ".join(changes) or "no input changed",
            cohort_rows=len(self.data.cohort.sample),
        )


def _requirements(study: Study) -> Published:
    """The libraries, and the code outside this package, on which the study's models depend."""
    needs = [dependencies(plan) for plan in plan_models(study)]
    outside = {str(file) for files, _ in needs for file in files if PACKAGE not in file.parents}
    libraries = {name for _, names in needs for name in names}
    return {"libraries": sorted(libraries), "outside_code": sorted(outside)}
