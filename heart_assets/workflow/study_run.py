"""One study within one run: its cohort, its fits, and any of its tables by name."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import cached_property

import pandas as pd

from heart_assets.reading.captions import with_file_labels
from heart_assets.reporting.figures.registry import RenderedFigure
from heart_assets.science.cohort import Cohort
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.schemes.base import Fold
from heart_assets.study import Study
from heart_assets.warehouse.generations import Published
from heart_assets.workflow.inputs import Inputs
from heart_assets.workflow.outputs import FIGURES, TABLES, render_figure
from heart_assets.workflow.session import Session
from heart_assets.workflow.study_fits import StudyFits
from heart_assets.workflow.values import Graph, Values

FIGURES_WORTH_WORKERS = 6


class StudyRun(Values, Mapping[str, pd.DataFrame]):
    def __init__(
        self, study: Study, previous: Published, inputs: Inputs, graph: Graph, session: Session
    ) -> None:
        super().__init__(graph, session)
        self.study, self.previous, self.inputs = study, previous, inputs
        self._drawing: dict[str, Future[RenderedFigure | None]] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A table that does not apply to the study is empty, and has no asset."""
        if name in self.graph:
            return self.graph[name].as_table(self.value(name))
        return pd.DataFrame(columns=list(TABLES[name].columns))

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __contains__(self, name: object) -> bool:
        return name in TABLES

    @property
    def cohort(self) -> Cohort:
        return self.value("cohort")

    @property
    def folds(self) -> list[Fold]:
        return self.value("folds")

    @cached_property
    def labelled_study(self) -> Study:
        """With the labels of its data files too."""
        return with_file_labels(self.study, self.value("findings").column_labels)

    @cached_property
    def fits(self) -> StudyFits:
        return StudyFits(self.study, self.cohort, self.folds, self.session.fitter)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.labelled_study, self.cohort, self)

    @cached_property
    def finished_at(self) -> datetime:
        return datetime.now(UTC).replace(tzinfo=None)

    def start_figures(self, assets: set[str]) -> None:
        """Lets the workers draw those of these assets that are not stored, side by side."""
        waiting = {name for name in assets - self._drawing.keys() if not self.is_stored(name)}
        for name in sorted(waiting) if len(waiting) >= FIGURES_WORTH_WORKERS else ():
            arguments = self._figure_arguments(name)
            self._drawing[name] = self.session.local_workers.submit(render_figure, *arguments)

    def draw(self, asset: str) -> RenderedFigure | None:
        if asset in self._drawing:
            return self.session.local_workers.result(self._drawing[asset])
        return render_figure(*self._figure_arguments(asset))

    def _figure_arguments(self, asset: str) -> tuple[str, Study, dict[str, pd.DataFrame]]:
        spec = next(spec for spec in FIGURES if f"figure_{spec.name}" == asset)
        return spec.name, self.labelled_study, {name: self[name] for name in spec.needs}
