"""Figures about the cohort's columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heart_assets.reporting.figures.canvas import (
    BLUE,
    CHARACTER,
    INK,
    MOST_PANELS,
    NARROW,
    ORANGE,
    SMALLEST_FONT,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.reporting.figures.names import shortened, wrapped
from heart_assets.reporting.wording import decimal, percent
from heart_assets.science.evaluation.levels import WITH_RARER
from heart_assets.science.outcomes.registry import outcome_of

MAX_IMPORTANT = 14
MAX_LONG_LEVELS = 4
_CELL_HEIGHT = 0.22


def class_balance(canvas: Canvas, tables: Tables) -> None:
    rows = tables["class_balance"].set_index("outcome").loc[[1, 0], "rows"].to_numpy(dtype=int)
    (axes,) = canvas.rows(["With the event", "Without it"], ["Rows"], row_height=0.3)
    axes.collections[0].remove()  # the stripes would cross the counts
    bars = axes.barh([0, 1], rows, 0.7, color=[ORANGE, BLUE])
    axes.bar_label(
        bars, [f"{each:,} ({percent(each / rows.sum(), 1)})" for each in rows], padding=4
    )
    axes.set_xlim(0, rows.max() * 1.6)


def _separation(bins: pd.DataFrame) -> float:
    """The largest difference between the two outcomes' cumulative shares."""
    counts = bins[["no_event", "event"]].to_numpy(dtype=float)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return float(np.abs((shares[:, 0] - shares[:, 1]).cumsum()).max())


def histograms(canvas: Canvas, tables: Tables) -> None:
    groups = list(tables["histograms"].groupby("predictor", sort=False))
    if not groups:
        return
    if len(groups) > MOST_PANELS:
        groups = sorted(groups, key=lambda group: -_separation(group[1]))[:MOST_PANELS]
    legend = [
        legend_entry(outcome_of(canvas.study).others, color=BLUE, lw=6, alpha=0.45),
        legend_entry("With the event", color=ORANGE),
    ]
    titles = [str(name) for name, _ in groups]
    grid = canvas.panels(
        titles, "", "Share of the outcome group, %", legend, shared=False, aspect=0.95
    )
    for axes, (_, bins) in zip(grid, groups, strict=True):
        counts = bins[["no_event", "event"]].to_numpy(dtype=float)
        others, events = (100 * counts / np.maximum(counts.sum(axis=0), 1)).T
        if bins["level"].isna().all():
            edges = np.r_[bins["low"].iloc[0], bins["high"]]
            axes.stairs(others, edges, fill=True, color=BLUE, alpha=0.45)
            axes.stairs(events, edges, color=ORANGE, linewidth=1.5)
        else:
            _level_bars(axes, list(bins["level"]), others, events)


def _level_bars(axes: Axes, levels: list[str], others: np.ndarray, events: np.ndarray) -> None:
    """Short names go under their bars; long ones are written over bars that lie on their side."""
    upright = (max(map(len, levels)) + 1) * len(levels) <= 16
    if not upright and len(levels) > MAX_LONG_LEVELS:
        commonest = np.argsort(-(others + events), kind="stable")[:MAX_LONG_LEVELS]
        levels = [levels[at] for at in commonest]
        others, events = others[commonest], events[commonest]
    places = np.arange(len(levels))
    bar = axes.bar if upright else axes.barh
    shift, width = ((-0.19, 0.19), 0.34) if upright else ((0.1, 0.32), 0.18)
    bar(places + shift[0], others, width, color=BLUE, alpha=0.45)
    bar(places + shift[1], events, width, fill=False, edgecolor=ORANGE, linewidth=1.2)
    if upright:
        axes.set_xticks(places, shortened(levels))
        return
    axes.set(yticks=[], ylim=(len(levels) - 0.4, -0.6))
    for place, level in enumerate(
        shortened((each.replace(WITH_RARER, " etc.") for each in levels), 20)
    ):
        axes.text(0, place - 0.07, f" {level}", fontsize=SMALLEST_FONT, va="baseline")


def _heat_map(axes: Axes, values: np.ndarray, written: Callable[[float], str]) -> None:
    """Blue below zero and red above. Each cell prints its value, so no colour bar is needed."""
    limit = np.nanmax(np.abs(values), initial=0.05)
    edges = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
    axes.pcolormesh(
        *edges, values, cmap="RdBu_r", vmin=-limit * 1.1, vmax=limit * 1.1, ec="white", lw=0.5
    )
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            style = {"color": "white" if abs(value) > 0.62 * limit else INK, "size": SMALLEST_FONT}
            axes.text(column, row, written(value), style, ha="center", va="center")
    axes.invert_yaxis()
    axes.set_axis_off()


def correlations(canvas: Canvas, tables: Tables) -> None:
    """A triangle, with each name on the diagonal: at the end of its row and over its column."""
    table, cell = tables["correlations"], 0.28
    *names, outcome = shortened(table.loc[table["with_outcome"], "column_a"], 46) or [""]
    if not names:
        return
    values = table["correlation"].to_numpy(dtype=float).reshape(len(names) + 1, -1)
    strongest = list(np.argsort(-np.abs(values[-1, :-1]), kind="stable"))
    for count in range(len(names) + 1, 1, -1):
        # The longest names get the shortest rows.
        order = sorted(strongest[: count - 1], key=lambda at: -len(names[at]))
        ends = (at * cell + CHARACTER * len(names[own]) for at, own in enumerate(order))
        if max(ends) + 0.2 <= NARROW:
            break
    names, values = [names[at] for at in order], values[np.ix_([*order, -1], [*order, -1])]
    values[np.triu_indices(count)] = np.nan
    height = count * _CELL_HEIGHT
    top = canvas.open(NARROW, height + 0.4) + 0.1
    axes = canvas.axes(0.1, top, count * cell, height)
    _heat_map(axes, values, lambda value: decimal(value, 2).replace("0.", "."))
    for at, name in enumerate(names):
        axes.text(at - 0.35, at, name, va="center")
    axes.text(-0.5, count, f"↑ {outcome}", va="center", weight="bold")


def importance(canvas: Canvas, tables: Tables) -> None:
    table, ranking = tables["importance"].dropna(subset="mean"), tables["ranking"]
    if table.empty:
        return
    wide = table.pivot(index="predictor", columns="model", values="mean")
    shown = ranking[ranking["model"].isin(wide.columns)]
    wide = wide.loc[wide.mean(axis=1).nlargest(MAX_IMPORTANT).index, shown["model"]]
    models = wrapped(shown["label"], 20, 2)
    head = 0.15 + CHARACTER * max(len(line) for name in models for line in name.split("\n"))
    cell = max((NARROW - 0.2) / len(models), 0.3)
    head, turn = (0.4, 0) if cell > head - 0.1 else (head, 90)
    # Each row of cells has an empty one above it, for its predictor's name.
    values = np.full((2 * len(wide), len(models)), np.nan)
    values[1::2] = 100 * wide.to_numpy()
    top = canvas.open(cell * len(models) + 0.2, head + 0.18 * len(values) + 0.1) + head
    axes = canvas.axes(0.1, top, cell * len(models), 0.18 * len(values))
    _heat_map(axes, values, lambda value: decimal(value, 1))
    for at, name in enumerate(shortened(wide.index, 58)):
        axes.text(-0.5, 2 * at + 0.35, name)
    for at, name in enumerate(models):
        style = {"va": "bottom", "ma": "left" if turn else "center", "rotation": turn}
        canvas.text(0.1 + (at + 0.5) * cell, top - 0.03, name, **style)
