"""The registry of assets: what each needs, what else it is made from, and how it is made."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from heart_assets.audit.preparation import prepare
from heart_assets.errors import StudyError
from heart_assets.home import Home
from heart_assets.replication.results import replicates_ensembles
from heart_assets.reporting.report import REPORT_NEEDS
from heart_assets.science.evaluation.instability import is_bootstrapped
from heart_assets.science.evaluation.result import Result
from heart_assets.science.fitting.plan import plan_models, plan_scores
from heart_assets.science.schemes.base import folds_table
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import Study
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.disk import checksum
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.sql_files import SqlProject, load_project
from heart_assets.workflow import bootstraps, data_steps, fit_tables, leak_steps, publication, tasks
from heart_assets.workflow.inputs import (
    Inputs,
    bundled_files,
    code_version,
    current_inputs,
    named_releases,
)
from heart_assets.workflow.model_tasks import Task
from heart_assets.workflow.outputs import FIGURES, RESULTS, TABLES
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.session import Session
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Graph, Node

MODEL_PREFIX = "model_"
# Of `[evaluation]`. Any other setting counts as read by every result.
FEW_READ = {"threshold", "margin", "subgroups", "bands", "permutations", "sensitivity"}
# The assets that fit, besides the models: each one's tasks, given the models that are complete.
FITS: dict[str, Callable[[StudyRun, Collection[str]], list[Task]]] = {
    "sensitivity_fits": lambda run, names: [refit.task for refit in run.fits.refits(names)],
    "final_fits": lambda run, names: list(run.fits.finals(names).values()),
    "leak_step_fits": leak_steps.leak_step_tasks,
    "instability_fits": lambda run, names: [],  # none can be queued ahead: see `fit_tasks`
}


def start_run(study: Study, session: Session) -> StudyRun:
    """Notes the inputs before any is read, so that a change during the run shows as stale."""
    previous = published_studies(session.home).get(study.name, {})
    inputs = current_inputs(study.path, study.text, previous | tasks.requirements(study))
    return StudyRun(study, previous, inputs, _Registry(study, inputs).graph(), session)


def inspect_study(home: Home, study: Study) -> StudyRun:
    """For looking at a study outside a run. It stores nothing and takes no lock."""
    return start_run(study, Session(home, "", connect(), Progress()))


def bundled_nodes(project: SqlProject) -> Iterator[Node]:
    def node(name: str, stage: str, text: str, file: Path, needs: Iterable[str] = ()) -> Node:
        sources = [checksum(file), [check.query for check in project.checks[name]], code_version()]
        make = partial(_bundled_table, name)
        return Node(name, stage, text, tuple(sorted(needs)), make, made_from=sources)

    for name, path in project.raw.items():
        yield node(name, "raw", f"The file data/raw/{path.name}, with each row's position.", path)
    for name, model in project.models.items():
        yield node(name, model.layer, model.description, model.path, model.reads)


class _Registry:
    def __init__(self, study: Study, inputs: Inputs) -> None:
        self.study, self.inputs, self.settings = study, inputs, study.model_dump(mode="json")
        self.nodes: dict[str, Node] = {}

    def graph(self) -> Graph:
        study = self.study
        if study.data.dataset or study.replication.paper:
            self.nodes = {node.name: node for node in bundled_nodes(load_project())}
        if study.data.dataset and study.data.dataset not in self.nodes:
            raise StudyError(
                f"{study.locate('data', 'dataset')}: data.dataset: no bundled table is called "
                f"{study.data.dataset!r}."
            )
        self._data()
        self._fits()
        self._results()
        self._publication()
        return Graph(*self.nodes.values())

    def _data(self) -> None:
        study, data = self.study, self.study.data
        add = partial(self._add, "data")
        raw = {file: _raw_name(n, file) for n, file in enumerate((*data.files, *data.external), 1)}
        # The first two steps are not stored, since they hold columns such as names and notes.
        for file, name in raw.items():
            sources = [self.inputs.fingerprint["data file"][file], self.settings["data"]]
            add(
                name,
                [],
                partial(data_steps.read_file, file),
                f"The file {file}, as read.",
                as_table=lambda source: source.frame,
                stored=False,
                made_from=[*sources, code_version()],
            )
        files = [data.dataset] if data.dataset else [raw[file] for file in data.files]
        elsewhere = {"description", "labels", "validation", "models", "evaluation", "path", "text"}
        add(
            "cleaned",
            files,
            partial(data_steps.cleaned, files),
            "The rows that have an outcome, with missing values marked and a role for each column.",
            as_table=lambda cleaned: cleaned.source.frame,
            stored=False,
            made_from=[
                study.model_dump(mode="json", exclude=elsewhere),
                study.fits_models,
                *map(self.inputs.fingerprint["data file"].get, named_releases(study.text)),
            ],
        )
        external = [raw[file] for file in data.external]
        add(
            "findings",
            ["cleaned", *external],
            lambda run: prepare(study, run.value("cleaned"), list(map(run.value, external))),
            as_table=lambda prepared: prepared.findings,
            reads=["subgroups"],
            made_from=list(map(checksum, bundled_files())),  # it knows their patients
        )
        add(
            "cohort",
            ["findings"],
            data_steps.cohort,
            "The rows analysed, after acting on the audit: copies dropped, patients grouped.",
            as_table=lambda cohort: data_steps.cohort_table(cohort)[1],
            stored=False,
            ignores=("subgroups",),
        )
        add("cohort_columns", ["cohort"], lambda run: run.value("findings").columns)
        add("cohort_flow", ["cohort"], lambda run: run.value("findings").flow)
        sources = [self.inputs.fingerprint[kind] for kind in ("data file", "library")]
        add("provenance", ["cohort"], publication.provenance, made_from=sources)
        add(
            "folds",
            ["cohort"],
            lambda run: outer_folds(run.cohort, study),
            as_table=folds_table,
            made_from=self.settings["validation"],
        )

    def _fits(self) -> None:
        study, plans = self.study, plan_models(self.study)
        for plan in plans:
            search = f", chosen among {len(plan.candidates):,} settings" if plan.searches else ""
            self._add(
                "models",
                MODEL_PREFIX + plan.name,
                ["folds"],
                partial(_model_risks, plan.name),
                f"{plan.label}{search}. Partition r0f1 is repeat 0, fold 1.",
                stored=False,
                reads=["permutations"],
                made_from=[
                    asdict(plan),
                    self.settings["models"].get(plan.name),  # with its own predictors
                    tasks.code_digest(plan, "importance"),
                ],
            )
        models = [MODEL_PREFIX + plan.name for plan in plans]
        self._table(
            fit_tables.predictions, models or ["folds"], found_in_run=lambda run: run.fits.complete
        )
        for rows in (
            fit_tables.models,
            fit_tables.tuning,
            fit_tables.fold_importance,
            fit_tables.fold_kept,
            fit_tables.learning_curves,
        ):
            self._table(rows, ["predictions"])
        if study.data.horizon[1:]:
            self._table(fit_tables.horizon_predictions, ["predictions"])
        if study.evaluation.sensitivity and plans:
            self._fit("sensitivity_fits", ["tuning"], "Each fold refitted with one change.")
            self._table(fit_tables.sensitivity_predictions, ["sensitivity_fits"])
        if study.models.final_models:
            code = [tasks.code_digest(plan, "final") for plan in (*plans, *plan_scores(study))]
            text = "Each model tuned and fitted on the whole cohort."
            self._fit("final_fits", ["predictions"], text, code)
            self._table(fit_tables.final_models, ["final_fits"])
            for rows in (fit_tables.equations, fit_tables.effects, fit_tables.odds_ratios):
                self._table(rows, ["final_models"])
            if study.data.horizon:
                self._table(fit_tables.proportional_hazards, ["final_models"])
        if study.data.external:
            self._table(fit_tables.external_predictions, ["final_models"])
        if replicates_ensembles(study):
            text = "Extra trees at each step of repairing paper 2's data."
            self._fit("leak_step_fits", leak_steps.SOURCES, text, self.settings["validation"])
            self._table(leak_steps.leak_steps, ["leak_step_fits"])

    def _results(self) -> None:
        broad = self.study.evaluation.model_dump(mode="json", exclude=FEW_READ)
        for result in RESULTS:
            if result.applies(self.study):
                labels = self.settings["labels"] if result.table.name == "verdicts" else None
                self._add(
                    "results",
                    result.table.name,
                    result.needs or ["cohort"],
                    partial(_evaluate, result),
                    reads=result.reads,
                    ignores=result.ignores,
                    made_from=[broad, labels, code_version(result.module)],
                )
            if result.table.name == "ranking" and "sensitivity_fits" in self.nodes:
                # Only now is it known which model to refit.
                self._table(fit_tables.missing_data_predictions, ["ranking", "tuning"])
            if result.table.name == "ranking" and is_bootstrapped(self.study):
                text = "The recommended model, refitted on bootstrap samples of patients."
                code = [tasks.code_digest(plan, "bootstrap") for plan in plan_models(self.study)]
                sources = [code, self.study.models.bootstrap_refits]
                self._fit("instability_fits", ["ranking"], text, sources)
                self._table(bootstraps.bootstrap_predictions, ["instability_fits"])
        self._add(
            "results",
            "leaderboard",
            ["ranking", "metrics", "pooled_calibration", "verdicts"],
            publication.leaderboard,
            "The models in order of ROC-AUC, with the whole verdict.",
        )
        self._add(
            "results",
            "run_history",
            ["metrics"],
            publication.run_history,
            found_in_run=lambda run: run.session.run_id,
        )
        for spec in FIGURES:
            if spec.applies(self.study):
                name = f"figure_{spec.name}"
                self._add(
                    "figures",
                    name,
                    spec.needs,
                    partial(StudyRun.draw, asset=name),
                    f"{spec.title}. {spec.caption}",
                    reads=spec.reads,
                    ignores=spec.ignores,
                    made_from=[code_version(spec.drawer), self.settings["labels"]],
                )

    def _publication(self) -> None:
        shown = [name for name, node in self.nodes.items() if node.stage in ("results", "figures")]
        needs = [*REPORT_NEEDS, "leak_steps", *(name for name in shown if name != "leaderboard")]
        sources = [self.study.text, code_version(publication.write_report.func.__module__)]
        self._add(
            "publish",
            "report",
            needs,
            publication.report_files,
            "The self-contained page, with its figures and tables as files.",
            made_from=sources,
        )
        read = {need for node in self.nodes.values() for need in node.needs}
        self._add(
            "publish",
            "warehouse",
            [name for name, node in self.nodes.items() if node.study and name not in read],
            publication.publish,
            "Puts the tables in heart.duckdb and the report in reports/, in one step.",
        )

    def _add(
        self,
        stage: str,
        name: str,
        needs: Iterable[str],
        make: Callable[[StudyRun], Any],
        description: str = "",
        reads: Iterable[str] = (),
        **more: Any,
    ) -> None:
        table = TABLES.get(name)
        # A table that does not apply to the study has no asset.
        needs = tuple(
            need for need in dict.fromkeys(needs) if need in self.nodes or need not in TABLES
        )
        node = Node(name, stage, table.description if table else description, needs, make, **more)
        settings = {key: self.settings["evaluation"][key] for key in reads}
        self.nodes[name] = replace(node, study=self.study.name, table=table, reads=settings)

    def _table(
        self, rows: Callable[[StudyRun], fit_tables.Frames], needs: list[str], **more: Any
    ) -> None:
        def make(run: StudyRun) -> pd.DataFrame:
            parts, columns = list(rows(run)), list(TABLES[rows.__name__].columns)
            frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
            assert set(frame) <= set(columns), f"{rows.__name__} has an undeclared column"
            return frame.reindex(columns=columns)

        self._add("fitted", rows.__name__, needs, make, **more)

    def _fit(self, name: str, needs: Iterable[str], text: str, made_from: Any = None) -> None:
        def make(run: StudyRun) -> pd.DataFrame:
            wanted = fit_tasks(run, name)
            run.session.fitter.run(name.replace("_", " "), wanted)
            return pd.DataFrame({"file": [f"store/{task.key}.parquet" for task in wanted]})

        self._add("fits", name, needs, make, text, stored=False, made_from=made_from)


def fit_tasks(run: StudyRun, name: str) -> list[Task]:
    if name == "instability_fits":  # only the ranking tells which model it refits
        return bootstraps.bootstrap_tasks(run)
    return FITS[name](run, run.fits.complete if "predictions" in run.graph.upstream[name] else ())


def _bundled_table(name: str, run: StudyRun) -> pd.DataFrame:
    return run.session.bundled.frame(name)


def _model_risks(name: str, run: StudyRun) -> pd.DataFrame:
    """Those of the folds that are stored."""
    wanted, stored = run.fits.fold_tasks[name], run.session.fitter.store.has
    folds = [fold for fold in run.folds if stored(wanted[fold.name].key)]
    parts = list(fit_tables.held_out_risks(run, name, folds))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _evaluate(result: Result, run: StudyRun) -> pd.DataFrame:
    return result.compute(run.evidence)


def _raw_name(position: int, file: str) -> str:
    return f"raw_{position}_{re.sub(r'[^A-Za-z0-9]+', '_', Path(file).stem)}".rstrip("_")
