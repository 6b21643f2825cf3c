"""The look that all figures share, and their two layouts: small panels and labelled rows.

A figure is drawn once, narrow enough for a phone, unless it would then be taller than a page.
Positions are set in inches. matplotlib's own layout engines would draw each figure twice more.
"""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from heart_assets.reporting.figures.images import images
from heart_assets.reporting.figures.names import short, shortened, wrapped
from heart_assets.reporting.labels import Labelled
from heart_assets.reporting.wording import as_published_notice
from heart_assets.study import Study

# Okabe and Ito's colours. Shape or dash always repeats what colour says.
BLUE, ORANGE, RED = "#0072B2", "#E69F00", "#D55E00"
INK, GREY, PALE = "#1F2933", "#7B8794", "#E4E7EB"
REFERENCE: dict[str, Any] = {"color": "#52606D", "linewidth": 0.9, "linestyle": ":"}
NARROW, WIDE = 4.5, 6.85  # a phone shows the first with 10 px text; the second fills A4
MOST_PANELS = 15  # of a narrow figure
SMALLEST_FONT = 7.5
CHARACTER, _BOLD_CHARACTER, _LINE = 0.068, 0.076, 0.14
_TALLEST_ROWS = 7.5
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
    "text.hinting": "no_hinting",  # slow, and invisible at 300 dpi
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.7,
    "svg.fonttype": "none",
    "svg.hashsalt": "heart-assets",
}
Tables = Mapping[str, pd.DataFrame]


def legend_entry(label: str, **style: Any) -> Artist:
    """An entry of a legend."""
    return Line2D([], [], label=f" {short(label, 56)}", **style)


def _legend_inches(entry: Artist) -> float:
    return 0.52 + CHARACTER * len(str(entry.get_label()))


def _legend_columns(legend: Sequence[Artist], room: float) -> int:
    """As many as fit. matplotlib fills a legend column by column."""
    inches = [_legend_inches(entry) for entry in legend]
    for count in range(len(legend), 1, -1):
        if sum(column.max() for column in np.array_split(inches, count)) <= room:
            return count
    return 1


def _extra_lines(texts: Sequence[str]) -> float:
    """The inches that the tallest text needs beyond one line."""
    return _LINE * max(text.count("\n") for text in texts)


class Canvas:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.figure = Figure()
        self._width, self._height = NARROW, 0.0

    def open(self, width: float, height: float, legend: Sequence[Artist] = ()) -> float:
        """Sizes the figure, and gives the inches that the notice and legend take at its top."""
        notice = as_published_notice(self.study)
        banner = 0.4 if notice else 0.0
        columns = _legend_columns(legend, width)
        top = banner + (0.12 + 0.18 * math.ceil(len(legend) / columns) if legend else 0)
        self._width, self._height = width, height + top
        self.figure.set_size_inches(self._width, self._height)
        if notice:
            self.text(width / 2, 0.2, notice.replace(". ", ".\n"), color=RED, weight="bold")
        if legend:
            anchor = (0, 1 - banner / self._height)
            self.figure.legend(
                handles=legend, loc="upper left", bbox_to_anchor=anchor, ncols=columns
            )
        return top

    def text(self, left: float, top: float, text: str, **style: Any) -> None:
        style = {"ha": "center", "va": "center", **style}
        self.figure.text(left / self._width, 1 - top / self._height, text, **style)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self._height
        place = (left / self._width, bottom, width / self._width, height / self._height)
        axes = self.figure.add_axes(place)
        for axis, room in ((axes.xaxis, width / 0.35), (axes.yaxis, height / 0.25)):
            steps = [1, 2, 2.5, 5, 10]
            axis.set_major_locator(MaxNLocator(int(np.clip(room, 2, 5)), steps=steps))
            axis.set_major_formatter(lambda value, _: f"{value:z.6g}".replace("-", "−"))
        return axes

    def panels(
        self,
        titles: Sequence[str],
        x_label: str,
        y_label: str,
        legend: Sequence[Artist] = (),
        *,
        shared: bool = True,
        aspect: float = 0.9,
        columns: int = 0,
    ) -> list[Axes]:
        """A grid. With `shared` scales, only the outer panels have ticks."""
        count = len(titles)
        columns = columns or (min(count, 2) if count <= 6 else 3 if count <= MOST_PANELS else 5)
        rows, whole = math.ceil(count / columns), NARROW if count <= MOST_PANELS else WIDE
        across, down = (0.17, 0.34) if shared else (0.42 + 0.1 * (columns < 3), 0.54)
        left, right = 0.5 + 0.2 * bool(y_label), 0.2
        used = whole - left - right
        width = (used + across) / columns - across
        titles = wrapped(titles, int((width + min(across, 0.3) - 0.06) / _BOLD_CHARACTER))
        height = min(width * aspect, 3)
        heads = [_extra_lines(titles[at : at + columns]) for at in range(0, count, columns)]
        tops = np.cumsum(heads) + np.arange(rows) * (height + down) + 0.3
        top = self.open(whole, tops[-1] + height + 0.35 + 0.2 * bool(x_label), legend)
        grid = []
        for place, title in enumerate(titles):
            row, column = divmod(place, columns)
            axes = self.axes(left + column * (width + across), top + tops[row], width, height)
            axes.set_title(title)
            if shared and column:
                axes.set_yticks([])
            if shared and place + columns < count:
                axes.set_xticks([])
            grid.append(axes)
        self.text(left + used / 2, top + tops[-1] + height + 0.4, x_label)
        self.text(0.12, top + (tops[0] + tops[-1] + height) / 2, y_label, rotation=90)
        return grid

    def rows(
        self,
        labels: Sequence[str],
        titles: Sequence[str],
        legend: Sequence[Artist] = (),
        *,
        row_height: float = 0.2,
    ) -> list[Axes]:
        """Panels side by side, with one row for each label; row 0 is at the top.

        Labels go above their rows where, beside them, they would crowd the panels.
        """
        count, single = len(labels), len(titles) == 1
        beside = wrapped(labels, 26, 2) if single else shortened(labels, 46)
        left = 0.2 + CHARACTER * max(len(line) for text in beside for line in text.split("\n"))
        whole, above = NARROW, 0.0
        if count * (row_height + _LINE * (not single)) > _TALLEST_ROWS:
            whole = WIDE
        elif not single and NARROW - left < 1.5 * len(titles):
            left, above = 0.25, _LINE
        pitch, step = row_height + above, (whole - left) / len(titles)
        titles = wrapped(titles, int((step - 0.05) / _BOLD_CHARACTER))
        head = 0.3 + _extra_lines(titles)
        top = self.open(whole, head + pitch * count + 0.35, legend) + head
        first = -(above + row_height / 2) / pitch
        grid = []
        for place, title in enumerate(titles):
            axes = self.axes(left + place * step, top, step - 0.28, pitch * count)
            axes.set(title=title, yticks=[], ylim=(first + count, first))
            axes.spines["left"].set_visible(False)
            across = axes.get_yaxis_transform()
            axes.hlines(range(count), 0, 1, PALE, lw=0.6, zorder=0, transform=across)
            grid.append(axes)
        for row, label in enumerate(shortened(labels, 60) if above else beside):
            if above:
                paper = {"facecolor": "white", "linewidth": 0, "pad": 1}
                self.text(left, top + row * pitch + 0.09, label, ha="left", bbox=paper)
            else:
                self.text(left - 0.1, top + (row + 0.5) * pitch, label, ha="right")
        return grid


def intervals(axes: Axes, rows: Any, value: Any, low: Any, high: Any, **style: Any) -> None:
    """Dots with whiskers. A missing value or interval draws nothing."""
    style = {"color": BLUE, "marker": "o", "markersize": 5, **style}
    rows, value, low, high = (np.asarray(each, dtype=float) for each in (rows, value, low, high))
    gaps = np.full(len(rows), np.nan)
    whiskers = np.c_[low, high, gaps].ravel(), np.c_[rows, rows, gaps].ravel()
    axes.plot(*whiskers, color=style["color"], linewidth=1.3)
    axes.plot(value, rows, linestyle="", **style)


def render(
    draw: Callable[[Canvas, Tables], None], study: Study, tables: Tables
) -> tuple[bytes, bytes] | None:
    """SVG and PNG, or None if `draw` drew nothing."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The SVG keeps such text as text, and the browser has the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(study)
        draw(canvas, Labelled(study, tables))
        return images(canvas.figure) if canvas.figure.axes else None
