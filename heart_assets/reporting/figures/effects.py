"""Figures of what each number does in a regression."""

import numpy as np
from matplotlib.ticker import NullLocator

from heart_assets.reporting.figures.canvas import (
    BLUE,
    INK,
    MOST_PANELS,
    ORANGE,
    REFERENCE,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.science.outcomes.registry import outcome_of

_STYLES = ((BLUE, "-"), (ORANGE, "--"), (INK, "-."))


def effect_curves(canvas: Canvas, tables: Tables) -> None:
    table, ranking = tables["effects"].dropna(subset="ci_low"), tables["ranking"]
    shown = ranking[ranking["model"].isin(table["model"])]
    shown = shown.sort_values("recommended", ascending=False, kind="stable")[: len(_STYLES)]
    if shown.empty:
        return
    table = table[table["model"].isin(shown["model"])]
    ratio = outcome_of(canvas.study).ratio
    reach = np.log(table[ratio]).abs().groupby(table["predictor"]).max()
    names = list(reach.nlargest(MOST_PANELS).index)
    lines = list(zip(shown.itertuples(), _STYLES, strict=False))
    legend = [
        legend_entry(model.label, color=colour, linestyle=dash) for model, (colour, dash) in lines
    ]
    grid = canvas.panels(
        names,
        "",
        f"{ratio.replace('_', ' ').capitalize()} against the median",
        legend,
        shared=False,
        aspect=0.8,
    )
    for axes, name in zip(grid, names, strict=True):
        own = table[table["predictor"] == name]
        for model, (colour, dash) in lines:
            curve = own[own["model"] == model.model]
            axes.fill_between(
                curve["value"], curve["ci_low"], curve["ci_high"], fc=colour, alpha=0.18
            )
            axes.plot(curve["value"], curve[ratio], color=colour, linestyle=dash)
        axes.axhline(1, **REFERENCE)
        low, high = np.clip([own["ci_low"].min() / 1.1, own["ci_high"].max() * 1.1], 1e-4, 1e4)
        low, high = min(low, 0.7), max(high, 1.45)
        step = next((each for each in (2**0.5, 2, 4, 10) if each**5 > high / low), 100)
        ticks = [float(f"{step**power:.2g}") for power in range(-5, 6)]
        axes.set_yscale("log")
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.yaxis.set_minor_locator(NullLocator())
        axes.set_ylim(low, high)
