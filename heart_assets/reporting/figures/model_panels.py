"""Figures with one panel for each model, in order of rank. Twelve lines in one plot cannot be
told apart, whatever their colours."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from heart_assets.reporting.figures.canvas import (
    BLUE,
    INK,
    ORANGE,
    REFERENCE,
    Canvas,
    Tables,
    legend_entry,
)
from heart_assets.reporting.figures.names import short
from heart_assets.reporting.wording import decimal, percent, threshold_words
from heart_assets.science.evaluation.curves import chosen_threshold
from heart_assets.science.schemes.registry import scheme_of

_BENCHMARK: dict[str, Any] = {"color": ORANGE, "linewidth": 1.1, "linestyle": "--"}
MAX_PANELS = 25
_UNIT = (-0.02, 1.02)


def recommended(tables: Tables) -> pd.Series:
    ranking = tables["ranking"]
    return ranking[ranking["recommended"]].iloc[0]


def _panels(
    canvas: Canvas,
    tables: Tables,
    table: pd.DataFrame,
    x_label: str,
    y_label: str,
    legend: Sequence[Artist] = (),
    **layout: Any,
) -> Iterator[tuple[Axes, str, pd.DataFrame]]:
    ranking = tables["ranking"]
    shown = ranking[ranking["model"].isin(table["model"])]
    if len(shown):
        grid = canvas.panels(list(shown["label"]), x_label, y_label, legend, **layout)
        for axes, model in zip(grid, shown["model"], strict=True):
            yield axes, model, table[table["model"] == model]


def _curves(canvas: Canvas, tables: Tables, metric: str, reference: str) -> Iterator[Axes]:
    curves, choice = tables["discrimination_curves"], recommended(tables)
    means = tables["metrics"].set_index(["metric", "model"])["mean"]
    legend = [legend_entry(reference, **REFERENCE)]
    if len(tables["ranking"]) > 1:
        legend[:0] = [
            legend_entry("The panel’s model", color=BLUE),
            legend_entry(choice["label"], **_BENCHMARK),
        ]
    scheme = scheme_of(canvas.study)
    area_of = "Mean area\n" if scheme.part or scheme.resamples else "Area "
    is_roc = metric == "roc_auc"
    labels = (
        ("1 − specificity", "Sensitivity")
        if is_roc
        else ("Recall (sensitivity)", "Precision (PPV)")
    )

    def trace(axes: Axes, curve: pd.DataFrame, **style: Any) -> None:
        recall = np.r_[0, curve["sensitivity"]]
        if is_roc:
            axes.plot(np.r_[0, curve["false_positive_rate"]], recall, **style)
        else:
            precision = curve["precision"].to_numpy()
            axes.plot(recall, np.r_[precision[0], precision], drawstyle="steps-pre", **style)

    for axes, model, curve in _panels(canvas, tables, curves, *labels, legend):
        if model != choice["model"]:
            trace(axes, curves[curves["model"] == choice["model"]], **_BENCHMARK)
        trace(axes, curve, color=BLUE)
        area = f"{area_of}{decimal(means[metric, model])}"
        # A rare outcome's precision lies along the bottom.
        below = is_roc or curve["precision"].iloc[-1] > 0.2
        axes.text(0.97, 0.02 if below else 1, area, ha="right", va="bottom" if below else "top")
        axes.set(xlim=_UNIT, ylim=_UNIT)
        yield axes


def roc_curves(canvas: Canvas, tables: Tables) -> None:
    for axes in _curves(canvas, tables, "roc_auc", "Chance"):
        axes.plot([0, 1], [0, 1], **REFERENCE)


def precision_recall_curves(canvas: Canvas, tables: Tables) -> None:
    prevalence = tables["discrimination_curves"]["precision"].iloc[-1]
    for axes in _curves(canvas, tables, "pr_auc", "Chance (the event rate)"):
        axes.plot([0, 1], [prevalence] * 2, **REFERENCE)


_CALIBRATION_LABELS = ("Predicted risk", "Observed share with the event")


def _calibration_legend() -> list[Artist]:
    return [
        legend_entry("Smooth curve, with 95% band", color=BLUE),
        legend_entry("Perfect calibration", **REFERENCE),
    ]


def _calibration_curve(axes: Axes, curve: pd.DataFrame, top: float) -> None:
    axes.plot([0, 1], [0, 1], **REFERENCE)
    axes.fill_between(curve["risk"], curve["ci_low"], curve["ci_high"], fc=BLUE, alpha=0.18)
    axes.plot(curve["risk"], curve["observed"], color=BLUE, marker="o" if len(curve) < 2 else "")
    limits = np.multiply(_UNIT, top)
    axes.set(xlim=limits, ylim=limits)


def _top(*frames: pd.DataFrame) -> float:
    highest = max(frame[["risk", "observed"]].max().max() for frame in frames)
    return float(np.clip(highest * 1.1, 0.01, 1))


def calibration(canvas: Canvas, tables: Tables) -> None:
    curves, groups = tables["calibration_curves"], tables["calibration_groups"]
    dots: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 2.5, "linestyle": ""}
    legend = [*_calibration_legend(), legend_entry("Tenths of risk", **dots)]
    top = _top(curves, groups)
    for axes, model, curve in _panels(canvas, tables, curves, *_CALIBRATION_LABELS, legend):
        _calibration_curve(axes, curve, top)
        own = groups[groups["model"] == model]
        axes.plot(own["risk"], own["observed"], **dots)


def _population_panels(
    canvas: Canvas, tables: Tables, curves: pd.DataFrame, column: str, *look: Any
) -> Iterator[tuple[Axes, pd.DataFrame, pd.DataFrame]]:
    """For each file or period, the recommended model and any existing score: the panel, its curve,
    and all the curves shown."""
    ranking = tables["ranking"]
    labels = ranking[ranking["recommended"] | ranking["comparator"]].set_index("model")["label"]
    shown = curves[curves["model"].isin(labels.index)]
    if groups := list(shown.groupby([column, "model"], sort=False))[:MAX_PANELS]:
        titles = [f"{short(labels[model], 28)}, {short(part, 28)}" for (part, model), _ in groups]
        for axes, (_, curve) in zip(canvas.panels(titles, *look), groups, strict=True):
            yield axes, curve, shown


def _calibration_by(canvas: Canvas, tables: Tables, name: str, column: str) -> None:
    look = (*_CALIBRATION_LABELS, _calibration_legend())
    for axes, curve, shown in _population_panels(canvas, tables, tables[name], column, *look):
        _calibration_curve(axes, curve, _top(shown))


def external_calibration(canvas: Canvas, tables: Tables) -> None:
    _calibration_by(canvas, tables, "external_calibration", "file")


def period_calibration(canvas: Canvas, tables: Tables) -> None:
    _calibration_by(canvas, tables, "period_calibration", "period")


def risk_distributions(canvas: Canvas, tables: Tables) -> None:
    bins, threshold = tables["risk_distributions"], chosen_threshold(tables)
    totals = bins.groupby(["model", "outcome"])["rows"].transform("sum").clip(lower=1)
    bins = bins.assign(share=(100 * bins["rows"] / totals).astype(float))
    top, right = bins["share"].max() * 1.05, bins["high"].max()
    legend = [
        legend_entry("With the event (above)", color=ORANGE, linewidth=6),
        legend_entry("Without it (below)", color=BLUE, linewidth=6),
        legend_entry(f"Threshold of {threshold_words(canvas.study, threshold)}", **REFERENCE),
    ]
    labels = ("Predicted risk", "Share of the outcome group, %")
    for axes, _, own in _panels(canvas, tables, bins, *labels, legend, aspect=0.65):
        for outcome, sign, colour in ((1, 1, ORANGE), (0, -1, BLUE)):
            group = own[own["outcome"] == outcome]
            axes.stairs(sign * group["share"], np.r_[0, group["high"]], fill=True, color=colour)
        axes.plot([threshold] * 2, [-top, top], **REFERENCE)
        axes.set(xlim=(0, right), ylim=(-top, top))
        axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")


def confusion_matrices(canvas: Canvas, tables: Tables) -> None:
    table = tables["threshold_metrics"]
    table = table[table["chosen"]]
    cells = ["true_positives", "false_negatives", "false_positives", "true_negatives"]
    call = f"Prediction at {threshold_words(canvas.study, chosen_threshold(tables))}"
    for axes, _, own in _panels(canvas, tables, table, call, "Outcome", aspect=0.65):
        counts = own[cells].to_numpy(dtype=int).reshape(2, 2)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        colours = np.array([[to_rgba(BLUE, 0.05 + 0.95 * each) for each in row] for row in shares])
        axes.pcolormesh([-0.5, 0.5, 1.5], [-0.5, 0.5, 1.5], colours, edgecolor="white", lw=1)
        for (row, column), count in np.ndenumerate(counts):
            share = shares[row, column]
            text, colour = f"{count:,}\n{percent(share)}", "white" if share > 0.65 else INK
            axes.text(column, row, text, ha="center", va="center", color=colour)
        if len(axes.get_xticks()):
            for at, name in enumerate(("Positive", "Negative")):
                axes.text(at, 1.58, name, size=8, ha="center", va="top")
        if len(axes.get_yticks()):
            for at, name in enumerate(("Event", "None")):
                axes.text(-0.53, at, name, size=8, ha="right", va="center", rotation=90)
        axes.invert_yaxis()
        axes.set_axis_off()


def learning_curves(canvas: Canvas, tables: Tables) -> None:
    curves = tables["mean_learning_curves"]
    curves = curves[curves["training"] >= 0.1].astype({"epoch": int})
    legend = [
        legend_entry("Training", **_BENCHMARK),
        legend_entry("Validation, with quartiles", color=BLUE),
    ]
    top = curves[["loss", "validation_q3"]].max().max()
    for axes, _, curve in _panels(canvas, tables, curves, "Epoch", "Log loss", legend):
        epoch = curve["epoch"] + 1
        axes.fill_between(
            epoch, curve["validation_q1"], curve["validation_q3"], fc=BLUE, alpha=0.18
        )
        axes.plot(epoch, curve["validation_loss"], color=BLUE)
        axes.plot(epoch, curve["loss"], **_BENCHMARK)
        axes.set(xlim=(0, curves["epoch"].max() + 2), ylim=(0, top * 1.05))
