"""Figures about the cohort's columns."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heart_assets.reporting.figures.canvas import (
    BLUE,
    INK,
    ORANGE,
    WIDTH,
    Canvas,
    Tables,
    legend_entry,
    shortened,
)
from heart_assets.reporting.wording import decimal, percent
from heart_assets.science.outcomes.registry import outcome_of

MAX_HISTOGRAMS = 16
MAX_IMPORTANT = 14
MAX_LONG_LEVELS = 5


def class_balance(canvas: Canvas, tables: Tables) -> None:
    rows = tables["class_balance"].set_index("outcome").loc[[1, 0], "rows"].to_numpy(dtype=int)
    (axes,) = canvas.rows(
        ["With the event", "Without it"], ["Rows"], row_height=0.35, stripes=False
    )
    bars = axes.barh([0, 1], rows, 0.7, color=[ORANGE, BLUE])
    axes.bar_label(
        bars, [f"{each:,} ({percent(each / rows.sum(), 1)})" for each in rows], padding=4
    )
    axes.set_xlim(0, rows.max() * 1.2)


def _separation(bins: pd.DataFrame) -> float:
    """The largest difference between the two outcomes' cumulative shares."""
    counts = bins[["no_event", "event"]].to_numpy(dtype=float)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return float(np.abs((shares[:, 0] - shares[:, 1]).cumsum()).max())


def histograms(canvas: Canvas, tables: Tables) -> None:
    groups = list(tables["histograms"].groupby("predictor", sort=False))
    if not groups:
        return
    if len(groups) > MAX_HISTOGRAMS:
        groups = sorted(groups, key=lambda group: -_separation(group[1]))[:MAX_HISTOGRAMS]
    legend = [
        legend_entry(outcome_of(canvas.study).others, color=BLUE, lw=6, alpha=0.45),
        legend_entry("With the event", color=ORANGE),
    ]
    titles = shortened((name for name, _ in groups), 44)
    grid = canvas.panels(
        titles, "", "Patients in each outcome group, %", legend, shared=False, aspect=0.62
    )
    for axes, (_, bins) in zip(grid, groups, strict=True):
        counts = bins[["no_event", "event"]].to_numpy(dtype=float)
        others, events = (100 * counts / np.maximum(counts.sum(axis=0), 1)).T
        if bins["level"].isna().all():
            edges = np.r_[bins["low"].iloc[0], bins["high"]]
            axes.stairs(others, edges, fill=True, color=BLUE, alpha=0.45)
            axes.stairs(events, edges, color=ORANGE, linewidth=1.5)
            axes.locator_params(nbins=3)
        else:
            _level_bars(axes, list(bins["level"]), others, events)


def _level_bars(axes: Axes, levels: list[str], others: np.ndarray, events: np.ndarray) -> None:
    """Short names go under their bars; long ones are written over bars that lie on their side."""
    upright = (max(map(len, levels)) + 1) * len(levels) <= 26
    if not upright and len(levels) > MAX_LONG_LEVELS:
        commonest = np.argsort(-(others + events), kind="stable")[:MAX_LONG_LEVELS]
        levels = [levels[at] for at in commonest]
        others, events = others[commonest], events[commonest]
    places = np.arange(len(levels))
    bar = axes.bar if upright else axes.barh
    shift, width = ((-0.19, 0.19), 0.34) if upright else ((0.1, 0.32), 0.18)
    bar(places + shift[0], others, width, color=BLUE, alpha=0.45)
    bar(places + shift[1], events, width, fill=False, edgecolor=ORANGE, linewidth=1.2)
    axes.locator_params(nbins=3)
    if upright:
        axes.set_xticks(places, shortened(levels))
        return
    axes.set(yticks=[], ylim=(len(levels) - 0.4, -0.6))
    for place, level in enumerate(shortened(levels, 26)):
        axes.text(0, place - 0.07, f" {level}", fontsize=7, va="baseline")


def _heat_map(
    canvas: Canvas, title: str, rows: list[str], columns: list[str], values: np.ndarray, digits: int
) -> None:
    """Blue below zero and red above. Each cell prints its value, so no colour bar is needed."""
    columns = shortened(columns, 34)
    below = 0.3 + 0.046 * max(map(len, columns))
    (axes,) = canvas.rows(rows, [title], row_height=0.28, below=below, stripes=False)
    limit = np.nanmax(np.abs(values), initial=0.05)
    edges = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
    colours = matplotlib.colormaps["RdBu_r"]
    axes.pcolormesh(
        *edges, values, cmap=colours, vmin=-limit * 1.1, vmax=limit * 1.1, ec="white", lw=0.5
    )
    cell_points = axes.get_position().width * WIDTH * 72 / len(columns)
    size = min(8, cell_points / (0.72 * (digits + 3) + 0.4))
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.62 * limit else INK
            style = {"color": colour, "fontsize": size}
            axes.text(column, row, decimal(value, digits), style, ha="center", va="center")
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def correlations(canvas: Canvas, tables: Tables) -> None:
    table = tables["correlations"]
    names = list(table.loc[table["with_outcome"], "column_a"])
    values = table["correlation"].to_numpy(dtype=float).reshape(len(names), len(names))
    below_diagonal = np.where(np.tri(len(names), k=-1, dtype=bool), values, np.nan)
    if len(names) > 1:
        _heat_map(canvas, "Pearson’s r", names[1:], names[:-1], below_diagonal[1:, :-1], 2)


def importance(canvas: Canvas, tables: Tables) -> None:
    table, ranking = tables["importance"].dropna(subset="mean"), tables["ranking"]
    if table.empty:
        return
    wide = table.pivot(index="model", columns="predictor", values="mean")
    shown = ranking[ranking["model"].isin(wide.index)]
    wide = wide.loc[shown["model"], wide.mean().nlargest(MAX_IMPORTANT).index]
    title = "Fall in ROC-AUC when the column is shuffled"
    _heat_map(canvas, title, list(shown["label"]), list(wide.columns), wide.to_numpy(), 3)
