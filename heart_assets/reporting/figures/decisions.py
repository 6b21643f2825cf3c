"""Decision curves: the recommended model, the existing scores, treat all and treat none."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from heart_assets.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    REFERENCE,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.reporting.figures.model_panels import MAX_PANELS, recommended
from heart_assets.reporting.wording import exact_percent, threshold_words
from heart_assets.science.evaluation.benefit import TREAT_ALL, TREAT_NONE
from heart_assets.science.evaluation.curves import chosen_threshold

Styles = dict[str, dict[str, Any]]
_SCORES = ((ORANGE, "--"), (RED, "-."), ("#009E73", (0, (5, 1))), ("#CC79A7", (0, (1, 1))))
_ALL: dict[str, Any] = {"color": GREY, "linewidth": 1.1, "linestyle": (0, (6, 2))}
_NONE: dict[str, Any] = {"color": INK, "linewidth": 0.8}
_OTHERS: dict[str, Any] = {"color": "#B8D8EB", "linewidth": 0.8}
_LABELS = ("Threshold: the risk at which you would act", "Net benefit")


def _styles(tables: Tables) -> Styles:
    ranking, choice = tables["ranking"], recommended(tables)["model"]
    scores = ranking.loc[ranking["comparator"] & ~ranking["recommended"], "model"]
    return {choice: {"color": BLUE, "linewidth": 1.9}} | {
        name: {"color": colour, "linestyle": dash}
        for name, (colour, dash) in zip(scores, cycle(_SCORES), strict=False)
    }


def _legend(canvas: Canvas, tables: Tables, styles: Styles) -> list[Artist]:
    labels = tables["ranking"].set_index("model")["label"]
    threshold = threshold_words(canvas.study, chosen_threshold(tables))
    return [
        *(legend_entry(labels[name], **style) for name, style in styles.items()),
        legend_entry("Treat all", **_ALL),
        legend_entry("Treat none", **_NONE),
        legend_entry(f"Threshold of {threshold}", **REFERENCE),
    ]


def _in_range(tables: Tables, curves: pd.DataFrame) -> pd.DataFrame:
    """The thresholds that the table of thresholds covers."""
    table = tables["threshold_metrics"]
    return curves[curves["threshold"] <= table.loc[table["shown"], "threshold"].max()]


def _frame(axes: Axes, tables: Tables, curves: pd.DataFrame) -> None:
    axes.axhline(0, **_NONE)
    axes.axvline(chosen_threshold(tables), **REFERENCE)
    axes.set_xlim(0, 1.03 * curves["threshold"].max())
    axes.xaxis.set_major_formatter(lambda value, _: exact_percent(value))


def _overlay(axes: Axes, tables: Tables, curves: pd.DataFrame, styles: Styles, top: float) -> None:
    first = curves[curves["model"] == curves["model"].iloc[0]]
    own = curves[curves["model"] == next(iter(styles))]
    own = own if len(own) else first
    axes.plot(own["threshold"], own["treat_all"], **_ALL)
    for name, curve in curves.groupby("model"):
        style = styles.get(name, _OTHERS)
        axes.plot(curve["threshold"], curve["net_benefit"], zorder=2 + (name in styles), **style)
    _frame(axes, tables, curves)
    axes.set_ylim(-0.15 * top, 1.08 * top)


def _top(curves: pd.DataFrame) -> float:
    return max(0.001, curves["net_benefit"].max(), curves["treat_all"].max())


def decision_curves(canvas: Canvas, tables: Tables) -> None:
    curves, styles = _in_range(tables, tables["decision_curves"]), _styles(tables)
    if curves.empty:
        return
    legend = _legend(canvas, tables, styles)
    if set(curves["model"]) - set(styles):
        legend.insert(len(styles), legend_entry("The other models", **_OTHERS))
    choice = recommended(tables)
    gains = tables["benefit_differences"]
    gains = gains[gains["model"] == choice["model"]]
    defaults = gains[gains["against"].isin([TREAT_ALL, TREAT_NONE])]
    against = {"the better of treating all and treating none": defaults.sort_values("difference")}
    against |= {name: gains[gains["against"] == name] for name in list(styles)[1:]}
    against = {name: rows for name, rows in against.items() if len(rows)}
    titles = ["Net benefit", *(f"{choice['label']} minus {name}" for name in against)]
    layout: dict[str, Any] = {"columns": 1, "aspect": 0.5} if len(titles) <= 3 else {}
    first, *rest = canvas.panels(titles[:MAX_PANELS], *_LABELS, legend, shared=False, **layout)
    _overlay(first, tables, curves, styles, _top(curves))
    for axes, rows in zip(rest, against.values(), strict=False):
        own = rows.drop_duplicates("threshold").sort_values("threshold")
        axes.fill_between(own["threshold"], own["ci_low"], own["ci_high"], fc=BLUE, alpha=0.18)
        axes.plot(own["threshold"], own["difference"], color=BLUE)
        _frame(axes, tables, curves)


def _by_population(canvas: Canvas, tables: Tables, name: str, column: str) -> None:
    styles, curves = _styles(tables), _in_range(tables, tables[name])
    curves = curves[curves["model"].isin(list(styles))]
    if groups := list(curves.groupby(column, sort=False))[:MAX_PANELS]:
        titles = [str(part) for part, _ in groups]
        grid = canvas.panels(titles, *_LABELS, _legend(canvas, tables, styles))
        for axes, (_, own) in zip(grid, groups, strict=True):
            _overlay(axes, tables, own, styles, _top(curves))


def external_decisions(canvas: Canvas, tables: Tables) -> None:
    _by_population(canvas, tables, "external_decision_curves", "file")


def period_decisions(canvas: Canvas, tables: Tables) -> None:
    _by_population(canvas, tables, "period_decision_curves", "period")
