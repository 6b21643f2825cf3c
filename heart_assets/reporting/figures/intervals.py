"""Figures of estimates with their intervals, one to a row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heart_assets.reporting.exhibits.exhibit import headings
from heart_assets.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    REFERENCE,
    Canvas,
    Tables,
    intervals,
    legend_entry,
)
from heart_assets.reporting.figures.model_panels import recommended
from heart_assets.reporting.figures.names import short
from heart_assets.reporting.wording import SENSITIVITY_WORDS, threshold_words
from heart_assets.science.evaluation.curves import chosen_threshold
from heart_assets.science.evaluation.performance import CALIBRATION_METRICS

_MAX_ROWS = 100
_TRANSPORT = ("roc_auc", "observed_expected", "calibration_slope")
_PREDICTION: dict[str, Any] = {"color": ORANGE, "linewidth": 5, "alpha": 0.45}
SUMMARY: dict[str, Any] = {"color": INK, "marker": "D"}


def ranking(canvas: Canvas, tables: Tables) -> None:
    ranked, metrics = tables["ranking"].reset_index(drop=True), tables["metrics"]
    auc = metrics[metrics["metric"] == "roc_auc"].set_index("model").loc[ranked["model"]]
    ranked = ranked.assign(difference=ranked["difference"].mask(ranked["standing"] == "leader", 0))
    worse = (ranked["standing"] == "different") & ~ranked["comparator"]
    kinds: list[tuple[str, pd.Series, dict[str, Any]]] = [
        (
            "Simplest of the best",
            ranked["recommended"] & ~ranked["comparator"],
            {"color": INK, "marker": "D"},
        ),
        (
            "Not shown to be worse",
            ~(worse | ranked["comparator"] | ranked["recommended"]),
            {"color": BLUE, "marker": "o"},
        ),
        ("Worse", worse, {"color": GREY, "marker": "o", "markerfacecolor": "white"}),
        ("Existing score", ranked["comparator"], {"color": ORANGE, "marker": "s"}),
    ]
    kinds = [kind for kind in kinds if kind[1].any()]
    margin, titles = canvas.study.evaluation.margin, ["ROC-AUC"]
    legend = [legend_entry(label, **style) for label, _, style in kinds] if len(ranked) > 1 else []
    if len(ranked) > 1:
        titles.append("Difference from the leader")
        legend.append(legend_entry(f"Margin of ±{margin:g}", color=PALE, linewidth=8))
    scores, *gaps = canvas.rows(list(ranked["label"]), titles, legend)
    for _, chosen, style in kinds:
        rows = np.flatnonzero(chosen)
        intervals(scores, rows, *auc.iloc[rows][["mean", "ci_low", "ci_high"]].T.values, **style)
        for axes in gaps:
            columns = ranked.iloc[rows][["difference", "ci_low", "ci_high"]]
            intervals(axes, rows, *columns.T.values, **style)
    if auc["ci_low"].min() < 0.6:
        scores.axvline(0.5, **REFERENCE)
    for axes in gaps:
        axes.axvspan(-margin, margin, color=PALE, zorder=-1)
        axes.axvline(0, **REFERENCE)


def _metric_columns(
    grid: list[Axes],
    names: tuple[str, ...],
    table: pd.DataFrame,
    value: str = "value",
    **style: Any,
) -> None:
    """`table` has a `row` column. A metric that is undefined says so in its row."""
    for axes, name in zip(grid, names, strict=True):
        own = table[table["metric"] == name]
        intervals(axes, own["row"], own[value], own["ci_low"], own["ci_high"], **style)
        for row in own.loc[own[value].isna(), "row"]:
            place = axes.get_yaxis_transform()
            axes.text(0.5, row, "undefined", color=GREY, ha="center", va="center", transform=place)


def _mark_ideals(grid: list[Axes], names: tuple[str, ...]) -> None:
    for axes, name in zip(grid, names, strict=True):
        if name in CALIBRATION_METRICS:
            axes.axvline(1, **REFERENCE)
            low, high = axes.get_xlim()
            values = np.concatenate(
                [line.get_xdata() for line in axes.lines if line.get_marker() != "None"]
            )
            # One vast interval would flatten all the others; it runs off the edge instead.
            axes.set_xlim(
                max(low, np.nanmin([-1, *(values - 0.5)])),
                min(high, np.nanmax([3, *(values * 1.2)])),
            )


def _of_recommended(tables: Tables, name: str) -> pd.DataFrame:
    return tables[name][tables[name]["model"] == recommended(tables)["model"]]


def _numbered(table: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with a `row` for each group, and the first line of each."""
    table = table.assign(row=table.groupby(keys, sort=False).ngroup())
    table = table[table["row"] < _MAX_ROWS]
    return table, table.drop_duplicates("row")


def _counts(row: Any) -> str:
    return f"({row.events:,} of {row.patients:,})"


def subgroups(canvas: Canvas, tables: Tables) -> None:
    table, firsts = _numbered(_of_recommended(tables, "subgroup_metrics"), ["subgroup", "level"])
    if table.empty:
        return
    names = ("roc_auc", "sensitivity", "specificity", "observed_expected")
    labels = [f"{row.subgroup}: {row.level} {_counts(row)}" for row in firsts.itertuples()]
    legend = [legend_entry(recommended(tables)["label"], color=BLUE, marker="o")]
    threshold = threshold_words(canvas.study, chosen_threshold(tables))
    legend.append(legend_entry(f"At a threshold of {threshold}", linestyle=""))
    grid = canvas.rows(labels, headings(names), legend)
    _metric_columns(grid, names, table)
    _mark_ideals(grid, names)


def _summaries(grid: list[Axes], summaries: pd.DataFrame) -> None:
    for axes, name in zip(grid, _TRANSPORT, strict=True):
        own = summaries[summaries["metric"] == name].dropna(subset="prediction_low")
        axes.hlines(own["row"], own["prediction_low"], own["prediction_high"], **_PREDICTION)
    _metric_columns(grid, _TRANSPORT, summaries, **SUMMARY)
    _mark_ideals(grid, _TRANSPORT)


def _summary_legend() -> list[Any]:
    return [
        legend_entry("Random-effects summary", **SUMMARY),
        legend_entry("Range for a new site", **_PREDICTION),
    ]


def site_forest(canvas: Canvas, tables: Tables) -> None:
    table, firsts = _numbered(_of_recommended(tables, "site_metrics"), ["site"])
    labels = [f"{short(row.site, 24)} {_counts(row)}" for row in firsts.itertuples()]
    legend = [
        legend_entry(recommended(tables)["label"], color=BLUE, marker="o"),
        *_summary_legend(),
    ]
    grid = canvas.rows([*labels, "All sites"], headings(_TRANSPORT), legend)
    _metric_columns(grid, _TRANSPORT, table)
    _summaries(grid, _of_recommended(tables, "site_summaries").assign(row=len(labels)))


def period_forest(canvas: Canvas, tables: Tables) -> None:
    table, firsts = _numbered(_of_recommended(tables, "period_metrics"), ["period"])
    labels = [f"{row.period} {_counts(row)}" for row in firsts.itertuples()]
    legend = [legend_entry(recommended(tables)["label"], color=BLUE, marker="o")]
    grid = canvas.rows(labels, headings(_TRANSPORT), legend)
    _metric_columns(grid, _TRANSPORT, table)
    _mark_ideals(grid, _TRANSPORT)


def _by_rank(table: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    return tables["ranking"][["model", "label"]].merge(table, on="model")


def site_summaries(canvas: Canvas, tables: Tables) -> None:
    table, firsts = _numbered(_by_rank(tables["site_summaries"], tables), ["model"])
    _summaries(canvas.rows(list(firsts["label"]), headings(_TRANSPORT), _summary_legend()), table)


def external(canvas: Canvas, tables: Tables) -> None:
    table = _by_rank(tables["external_metrics"], tables).sort_values("file", kind="stable")
    table, firsts = _numbered(table, ["file", "model"])
    if table.empty:
        return
    labels = list(firsts["label"])
    if table["file"].nunique() > 1:
        labels = [f"{short(row.file, 18)}: {row.label}" for row in firsts.itertuples()]
    grid = canvas.rows(labels, headings(_TRANSPORT))
    _metric_columns(grid, _TRANSPORT, table)
    _mark_ideals(grid, _TRANSPORT)


def sensitivity(canvas: Canvas, tables: Tables) -> None:
    table, firsts = _numbered(_by_rank(tables["sensitivity_analyses"], tables), ["model"])
    if table.empty:
        return
    names = ("roc_auc", "brier", "observed_expected")
    styles: list[dict[str, Any]] = [
        {"color": BLUE, "marker": "o"},
        {"color": ORANGE, "marker": "s"},
        {"color": INK, "marker": "D"},
        {"color": GREY, "marker": "^"},
    ]
    analyses = list(zip(table["analysis"].unique(), styles, strict=False))
    legend = [legend_entry(SENSITIVITY_WORDS[name].capitalize(), **each) for name, each in analyses]
    row_height = 0.1 + 0.09 * len(analyses)
    grid = canvas.rows(list(firsts["label"]), headings(names), legend, row_height=row_height)
    apart = 0.09 / (row_height + 0.14)  # in rows, each of which may have its label above it
    for place, (analysis, style) in enumerate(analyses):
        own = table[table["analysis"] == analysis]
        own = own.assign(row=own["row"] + apart * (place - (len(analyses) - 1) / 2))
        _metric_columns(grid, names, own, "difference", markersize=4, **style)
    for axes in grid:
        axes.axvline(0, **REFERENCE)
        axes.locator_params(axis="x", nbins=2)
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, -0.002), max(high, 0.002))
