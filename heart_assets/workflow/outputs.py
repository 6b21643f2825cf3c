"""Every result, figure and exhibit: those of any study, with those of the replications."""

from collections.abc import Mapping
from functools import partial
from pkgutil import resolve_name

import pandas as pd

from heart_assets.replication import exhibits, published, results
from heart_assets.replication.registry import PAPER_FIGURES, remarks
from heart_assets.reporting import verdict
from heart_assets.reporting.figures.registry import STUDY_FIGURES, RenderedFigure
from heart_assets.reporting.report import STUDY_EXHIBITS, Contents, write_page
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.registry import EVALUATIONS
from heart_assets.science.evaluation.result import Rows, results_in
from heart_assets.study import Study
from heart_assets.tables import RECORDED


@verdict.declare_verdicts
def verdicts(evidence: Evidence) -> Rows:
    return verdict.write_verdict(evidence, *remarks(evidence))


RESULTS = (*EVALUATIONS, *results_in(results), verdicts)  # each follows those that it needs
TABLES = {table.name: table for table in (*RECORDED, *(found.table for found in RESULTS))}
FIGURES = (*STUDY_FIGURES, *PAPER_FIGURES)
_CONTENTS = Contents(RESULTS, FIGURES, (*STUDY_EXHIBITS, exhibits.paper), published.TITLES)
write_report = partial(write_page, _CONTENTS)


def render_figure(
    name: str, study: Study, tables: Mapping[str, pd.DataFrame]
) -> RenderedFigure | None:
    """None when the tables hold nothing to draw."""
    from heart_assets.reporting.figures.canvas import render

    drawer = next(spec.drawer for spec in FIGURES if spec.name == name)
    images = render(resolve_name(drawer), study, tables)
    return RenderedFigure(*images) if images else None
