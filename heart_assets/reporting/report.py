"""One self-contained page, with its figures, its tables and a manuscript as files beside it."""

import base64
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from heart_assets.reporting import wording
from heart_assets.reporting.checklist import checklist
from heart_assets.reporting.exhibits import (
    cohort,
    horizons,
    performance,
    regressions,
    thresholds,
    transport,
)
from heart_assets.reporting.exhibits.exhibit import ExhibitMaker, Results
from heart_assets.reporting.export import as_frame, write_csv
from heart_assets.reporting.figures.registry import FigureSpec, RenderedFigure
from heart_assets.reporting.latex import as_latex
from heart_assets.reporting.layout import least_on_page, pieces
from heart_assets.reporting.methods.paragraphs import methods
from heart_assets.reporting.monitoring import monitoring_exhibits
from heart_assets.science.evaluation.result import Result
from heart_assets.study import Study

REPORT_NEEDS = (
    "cohort_columns",
    "cohort_flow",
    "equations",
    "final_models",
    "findings",
    "models",
    "odds_ratios",
    "proportional_hazards",
    "provenance",
    "run_history",
)
MAX_ROWS_ON_PAGE = 60
STUDY_EXHIBITS: tuple[ExhibitMaker, ...] = (
    performance.leaderboard,
    performance.all_metrics,
    performance.against_leader,
    thresholds.thresholds,
    performance.behaviour,
    regressions.equations,
    regressions.odds_ratios,
    regressions.added_value,
    performance.changes,
    transport.subgroups,
    transport.sites,
    transport.periods,
    transport.external,
    transport.case_mix,
    monitoring_exhibits,
    horizons.further_horizons,
    horizons.proportional_hazards,
    horizons.follow_up,
    cohort.flow,
    cohort.table_one,
    cohort.sample_size,
    cohort.record,
)
_SEVERITIES = ("error", "warning", "info")


class Contents(NamedTuple):
    """All that a report can hold."""

    results: tuple[Result, ...]
    figures: tuple[FigureSpec, ...]
    exhibits: tuple[ExhibitMaker, ...]
    papers: Mapping[str, str]  # titles


def _embedded(svg: bytes) -> tuple[str, float]:
    """The figure in base 64, and its width in inches."""
    points = re.findall(rb'width="([\d.]+)pt"', svg)[0]
    return base64.b64encode(svg).decode(), float(points) / 72


def write_page(
    contents: Contents,
    directory: Path,
    study: Study,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, RenderedFigure],
) -> None:
    results, notice = Results(study, tables), wording.as_published_notice(study)
    exhibits = {
        each.name: each for make in contents.exhibits for each in make(results) if each.rows
    }
    for folder in ("figures", "tables"):
        (directory / folder).mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        (directory / "figures" / f"{name}.svg").write_bytes(figure.svg)
        (directory / "figures" / f"{name}.png").write_bytes(figure.png)
    for name in (result.table.name for result in contents.results if result.applies(study)):
        if len(tables[name]):
            write_csv(directory / "tables" / f"{name}.csv", tables[name], notice)
    for name, exhibit in exhibits.items():
        write_csv(directory / "tables" / f"{name}.csv", as_frame(exhibit), notice)
        (directory / "tables" / f"{name}.tex").write_text(as_latex(exhibit, notice), "utf-8")

    paragraphs, verdict = methods(results), tables["verdicts"].iloc[0]
    # What the checklist calls each place. The page adds each table's number as it gives one.
    places = dict.fromkeys(paragraphs, "Methods")
    places |= {"verdict": "Verdict", "audit": "Data", "study-file": "Appendix"}
    findings = results["findings"].astype(object).fillna("").itertuples()
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        study=study,
        results=results,
        verdict=verdict,
        disclaimer=wording.DISCLAIMER,
        finished_at=tables["run_history"]["finished_at"].max()
        if len(tables["run_history"])
        else None,
        papers=contents.papers,
        exhibits=exhibits,
        max_rows=MAX_ROWS_ON_PAGE,
        least_on_page=least_on_page,
        pieces=pieces,
        figures={
            spec.name: (spec, *_embedded(figures[spec.name].svg))
            for spec in contents.figures
            if spec.name in figures
        },
        figure_numbers=itertools.count(1),
        table_numbers=itertools.count(1),
        findings=sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity)),
        methods=paragraphs,
        checklist=checklist(results, {*exhibits, *places}),
        places=places,
    )
    (directory / "index.html").write_text(page, "utf-8")

    from heart_assets.reporting.manuscript import write_manuscript  # python-docx loads slowly

    write_manuscript(directory / "manuscript.docx", page, exhibits, figures, notice)
