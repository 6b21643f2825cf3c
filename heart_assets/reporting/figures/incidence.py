"""The cumulative incidence in each risk group, with the numbers at risk."""

from typing import Any

import numpy as np

from heart_assets.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    SMALLEST_FONT,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.science.outcomes.horizons import time_unit

_STYLES = ((BLUE, "-"), (GREY, "--"), (ORANGE, "-."), (RED, "-"))
_COUNT: dict[str, Any] = {"fontsize": SMALLEST_FONT, "va": "center"}
_TICKS = 5
_MAX_MODELS = 2


def incidence_by_risk(canvas: Canvas, tables: Tables) -> None:
    ranking, curves, data = tables["ranking"], tables["incidence_curves"], canvas.study.data
    shown = ranking[ranking["recommended"] | ranking["comparator"]]
    shown = shown[shown["model"].isin(curves["model"])]
    shown = shown.sort_values("recommended", ascending=False, kind="stable")[:_MAX_MODELS]
    if shown.empty:
        return
    curves = curves[curves["model"].isin(shown["model"])]
    groups, end = int(curves["risk_group"].max()), curves["time"].max()
    legend = [
        legend_entry(f"Group {number}{' (lowest)' * (number == 1)}", color=colour, linestyle=dash)
        for number, (colour, dash) in enumerate(_STYLES[:groups], 1)
    ]
    legend.append(legend_entry("Mean predicted risk", color=INK, marker="o", linestyle=""))
    x_label = (time_unit(data) or "time").capitalize()
    grid = canvas.panels(
        list(shown["label"]), x_label, "Risk of the event", legend, shared=False, columns=1
    )
    top = min(1.0, 1.08 * curves[["incidence", "predicted"]].max().max())
    line = 0.075 * top
    for axes, model in zip(grid, shown["model"], strict=True):
        axes.text(-0.14 * end, -line, "At risk", **_COUNT)
        for number, curve in curves[curves["model"] == model].groupby("risk_group"):
            (colour, dash), height = _STYLES[number - 1], -line * (number + 1)
            axes.step(curve["time"], curve["incidence"], where="post", color=colour, linestyle=dash)
            axes.plot(end, curve["predicted"].iloc[0], marker="o", color=colour)
            axes.text(-0.14 * end, height, str(number), color=colour, weight="bold", **_COUNT)
            marked = curve.iloc[:: len(curve) // _TICKS]
            for row in marked.itertuples():
                axes.text(row.time, height, f"{row.at_risk:,}", ha="center", **_COUNT)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.set_xticks(
            marked["time"],
            [f"{time:,.4g}" if end < 100 else f"{time:,.0f}" for time in marked["time"]],
        )
        step = next(
            each for each in (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if top <= 6 * each
        )
        axes.set_yticks(np.arange(0, top + 1e-9, step))
        axes.set(xlim=(-0.16 * end, 1.08 * end), ylim=(-line * (groups + 1.8), top))
