"""How far a model's risks move between bootstrap samples, and a release's between periods."""

from typing import Any

import numpy as np

from heart_assets.reporting.figures.canvas import (
    BLUE,
    INK,
    RED,
    REFERENCE,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.reporting.figures.names import short
from heart_assets.reporting.wording import threshold_words
from heart_assets.science.evaluation.monitoring import MONITORED, POOLED
from heart_assets.science.metrics.registry import METRICS

_MOST_SHOWN = 400  # patients; more would only make the file larger
_MOST_PREDICTORS = 12
_STEADY: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4, "linestyle": ""}
_DRIFTED = _STEADY | {"color": RED, "marker": "D", "markersize": 5}


def instability_plot(canvas: Canvas, tables: Tables) -> None:
    if (rows := tables["instability_by_risk"]).empty:
        return
    rows = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, _MOST_SHOWN).astype(int))]
    threshold, top = tables["instability"]["threshold"].iloc[0], min(1, 1.05 * rows["high"].max())
    titles = ["Refits’ risks: the middle 95%", "Mean absolute error", "Share that changes sides"]
    legend = [legend_entry(f"Threshold of {threshold_words(canvas.study, threshold)}", **REFERENCE)]
    grid = canvas.panels(titles, "The final model’s risk", "", legend, shared=False)
    # One path, broken between patients, draws far faster than a line for each.
    ends = np.column_stack([rows["low"], rows["high"], np.full(len(rows), np.nan)]).ravel()
    grid[0].plot(np.repeat(rows["risk"], 3), ends, color=BLUE, linewidth=0.5, alpha=0.6)
    grid[0].plot([0, top], [0, top], color=INK, linewidth=0.9)
    for axes, name in zip(grid[1:], ("mape", "changed"), strict=True):
        axes.plot(rows["risk"], rows[name], "o", color=BLUE, markersize=2, clip_on=False)
    for axes in grid:
        axes.axvline(threshold, **REFERENCE)
        axes.set(xlim=(0, max(top, rows["risk"].max())), ylim=(0, None))
    grid[0].set_ylim(0, top)


def release_performance(canvas: Canvas, tables: Tables) -> None:
    metrics, drift = tables["release_metrics"], tables["drift"]
    panels = [
        (
            f"{name}: {METRICS[metric].label}",
            rows,
            drift[(drift["model"] == name) & (drift["metric"] == metric)],
        )
        for name, own in metrics.groupby("model", sort=False)
        for metric in MONITORED
        for rows in [own[own["metric"] == metric]]
    ]
    for axes, rows, places in _over_time(canvas, panels, "Value, with its 95% interval"):
        axes.vlines(places, rows["ci_low"], rows["ci_high"], color=BLUE, linewidth=1, zorder=1)
        axes.axhline(rows["reference"].iloc[0], **REFERENCE)


def release_case_mix(canvas: Canvas, tables: Tables) -> None:
    shifts, drift = tables["release_shifts"], tables["drift"].fillna({"level": ""})
    shifts = shifts.fillna({"level": ""}).assign(value=shifts["standardised_difference"])
    keys, largest = ["model", "predictor", "level"], shifts["value"].abs().fillna(0)
    order = shifts.loc[largest.sort_values(ascending=False, kind="stable").index, keys]
    panels, several = [], shifts["model"].nunique() > 1
    for key in order.drop_duplicates(keys[:2])[:_MOST_PREDICTORS].to_numpy():
        name, predictor, level = key
        title = f"{name}: " * several + short(predictor) + f": {short(level)}" * bool(level)
        panels.append((title, *(each[(each[keys] == key).all(axis=1)] for each in (shifts, drift))))
    reach = max(0.5, 1.1 * largest.max()) if panels else 0
    for axes, _, _ in _over_time(canvas, panels, "Standardised difference"):
        axes.axhline(0, **REFERENCE)
        axes.set_ylim(-reach, reach)


def _over_time(canvas: Canvas, panels: list[Any], y_label: str) -> list[Any]:
    """Draws each panel's values by period. Returns its axes, its rows and their places."""
    if not (
        periods := sorted({each for _, rows, _ in panels for each in rows["period"]} - {*POOLED})
    ):
        return []
    legend = [legend_entry("No drift shown", **_STEADY), legend_entry("Drift", **_DRIFTED)]
    legend.append(legend_entry("In the release’s study", **REFERENCE))
    titles = [title for title, *_ in panels]
    grid = canvas.panels(titles, "Period", y_label, legend, shared=False, aspect=0.55, columns=2)
    drawn = []
    for axes, (_, rows, drift) in zip(grid, panels, strict=True):
        dated = rows[~rows["period"].isin(POOLED)]
        places, flagged = dated["period"].map(periods.index), dated["period"].isin(drift["period"])
        for marked, style in ((~flagged, _STEADY), (flagged, _DRIFTED)):
            axes.plot(places[marked], dated["value"][marked], **style)
        ticks = sorted({0, len(periods) - 1})
        axes.set_xticks(ticks, [periods[at] for at in ticks])
        axes.set_xlim(-0.5 - 0.1 * len(periods), 1.1 * len(periods) - 0.5)
        drawn += [(axes, dated, places)] * bool(len(dated))
    return drawn
