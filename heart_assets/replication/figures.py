"""Figures about paper 2."""

from typing import Any

import numpy as np

from heart_assets.reporting.figures.canvas import BLUE, GREY, ORANGE, Canvas, Tables, legend_entry
from heart_assets.reporting.figures.intervals import SUMMARY


def paper_violins(canvas: Canvas, tables: Tables) -> None:
    figures = tables["paper_figures"].dropna(subset="ours")
    if figures.empty:
        return
    labels = tables["ranking"].set_index("model")["label"]
    groups = sorted(figures.groupby("model"), key=lambda group: labels[group[0]])
    ours: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 3, "linestyle": ""}
    paper: dict[str, Any] = {"color": ORANGE, "marker": "^", "markersize": 4, "linestyle": ""}
    (axes,) = canvas.rows(
        [labels[model] for model, _ in groups],
        ["Accuracy, precision, recall, F1 and kappa, %"],
        [legend_entry("Ours", **ours), legend_entry("The paper’s", **paper)],
        row_height=0.34,
    )
    for row, (_, scores) in enumerate(groups):
        for column, side, shift, style in (("ours", "low", -1, ours), ("paper", "high", 1, paper)):
            values = 100 * scores[column].to_numpy()
            if np.ptp(values) > 0:
                axes.violinplot(
                    values,
                    [row],
                    orientation="horizontal",
                    widths=0.9,
                    showextrema=False,
                    side=side,  # type: ignore[arg-type]
                    facecolor=(style["color"], 0.3),
                    linecolor=GREY,
                )
            axes.plot(values, [row + 0.14 * shift] * len(values), **style)


def leak_steps(canvas: Canvas, tables: Tables) -> None:
    steps = [step for _, step in tables["leak_steps"].groupby("position")]
    if not steps:
        return
    splits: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4, "alpha": 0.4}
    (axes,) = canvas.rows(
        [f"{step['step'].iloc[0]} ({step['rows'].iloc[0]:,} rows)" for step in steps],
        ["Held-out accuracy of default extra trees, %"],
        [
            legend_entry("One random split", linestyle="", **splits),
            legend_entry("Mean", linestyle="", **SUMMARY),
        ],
        row_height=0.6,
    )
    for row, step in enumerate(steps):
        accuracy = 100 * step["accuracy"].to_numpy(dtype=float)
        axes.plot(accuracy, row + np.linspace(0.02, 0.3, len(step)), linestyle="", **splits)
        axes.plot(accuracy.mean(), row, **SUMMARY)
        axes.text(accuracy.mean(), row - 0.17, f"{accuracy.mean():.1f}", ha="center", weight="bold")
