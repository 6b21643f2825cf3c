"""The look that all figures share, and their two layouts: small panels and labelled rows.

Positions are set in inches. matplotlib's own layout engines would draw each figure twice more.
"""

import io
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from PIL import Image

from heart_assets.reporting.labels import Labelled
from heart_assets.reporting.wording import as_published_notice
from heart_assets.study import Study

# Okabe and Ito's colours. Shape or dash always repeats what colour says.
BLUE, ORANGE, RED = "#0072B2", "#E69F00", "#D55E00"
INK, GREY, PALE = "#1F2933", "#7B8794", "#E4E7EB"
REFERENCE: dict[str, Any] = {"color": "#52606D", "linewidth": 0.9, "linestyle": ":"}
WIDTH = 9.0  # a figure of one or two panels is narrower
DPI = 300
_ROW = 0.25
_CHARACTER = 0.068
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "heart-assets",
}
Tables = Mapping[str, pd.DataFrame]


def short(text: object, limit: int = 34) -> str:
    """One printable line. The middle goes, since long names often differ only at their ends."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    if len(line) <= limit:
        return line
    return f"{line[: limit - limit // 3 - 1]}…{line[-(limit // 3) :]}"


def shortened(names: Iterable[object], limit: int = 34) -> list[str]:
    """Each as by `short`, but names that differ never read the same."""
    whole = [short(name, len(str(name))) for name in names]
    alike = defaultdict(list)
    for name in dict.fromkeys(whole):
        alike[short(name, limit)].append(name)
    shown: dict[str, str] = {}
    for text, group in alike.items():
        texts = [text]
        if group[1:]:
            head = limit // 3
            shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
            start = max(head, len(list(shared)) - 3)
            texts = [f"{name[:head]}…{name[start:]}" for name in group]
            texts = [each if len(each) <= limit else f"{each[: limit - 1]}…" for each in texts]
        shown |= dict(zip(group, texts, strict=True))
    count, number = Counter(shown.values()), {name: at for at, name in enumerate(shown, 1)}
    return [
        shown[name] if count[shown[name]] == 1 else f"{short(name, limit - 4)} #{number[name]}"
        for name in whole
    ]


def _wrapped(title: str, room: int) -> str:
    """At most two lines, broken after a space or underscore where there is one."""
    if title.count("\n") == 1:
        return "\n".join(short(line, room) for line in title.split("\n"))
    title = short(title, 2 * room)
    if len(title) <= room:
        return title
    breaks = [at for at in range(len(title) - room, room + 1) if title[at - 1] in " _"]
    cut = max(breaks, default=room)
    return f"{title[:cut]}\n{title[cut:]}"


def legend_entry(label: str, **style: Any) -> Artist:
    """An entry of a legend."""
    return Line2D([], [], label=f" {short(label, 60)}", **style)


def _legend_inches(entry: Artist) -> float:
    return 0.55 + _CHARACTER * len(str(entry.get_label()))


def _legend_columns(legend: Sequence[Artist], room: float) -> int:
    """As many as fit. matplotlib fills a legend column by column."""
    inches = [_legend_inches(entry) for entry in legend]
    for count in range(len(legend), 1, -1):
        if sum(column.max() for column in np.array_split(inches, count)) <= room:
            return count
    return 1


class Canvas:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.figure = Figure()
        self._width, self._height = WIDTH, 0.0

    def _open(self, height: float, legend: Sequence[Artist]) -> float:
        """Sizes the figure, and gives the inches that the notice and legend take at its top."""
        notice = as_published_notice(self.study)
        banner = 0.3 if notice else 0.0
        columns = _legend_columns(legend, self._width)
        top = banner + (0.14 + 0.18 * math.ceil(len(legend) / columns) if legend else 0)
        self._height = height + top
        self.figure.set_size_inches(self._width, self._height)
        if notice:
            self._text(self._width / 2, 0.15, notice, color=RED, weight="bold")
        if legend:
            anchor = (0, 1 - banner / self._height)
            self.figure.legend(
                handles=legend, loc="upper left", bbox_to_anchor=anchor, ncols=columns
            )
        return top

    def _text(self, left: float, top: float, text: str, **style: Any) -> None:
        self.figure.text(
            left / self._width, 1 - top / self._height, text, ha="center", va="center", **style
        )

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self._height
        place = (left / self._width, bottom, width / self._width, height / self._height)
        axes = self.figure.add_axes(place)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(lambda value, _: f"{value:z.6g}".replace("-", "−"))
        # Fixed places spare matplotlib from measuring every tick to place labels we do not have.
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        return axes

    def panels(
        self,
        titles: Sequence[str],
        x_label: str,
        y_label: str,
        legend: Sequence[Artist] = (),
        *,
        shared: bool = True,
        aspect: float = 0.85,
    ) -> list[Axes]:
        """A grid. With `shared` scales, only the outer panels have ticks."""
        columns = min(len(titles), 4)
        rows = math.ceil(len(titles) / columns)
        across, down = (0.22, 0.38) if shared else (0.5, 0.62)
        width = min((WIDTH - 0.95 - across * (columns - 1)) / columns, 3.4)
        room = int((width + across - 0.1) / 0.078)
        titles = [
            _wrapped(title if title.count("\n") == 1 else cut, room)
            for title, cut in zip(titles, shortened(titles, 2 * room), strict=True)
        ]
        second_line = 0.14 * any("\n" in title for title in titles)
        height, down = width * aspect, down + second_line
        body = rows * (height + down) - down
        used = columns * (width + across) - across
        if not as_published_notice(self.study):  # which needs the whole width
            self._width = min(WIDTH, max([used + 0.95, *map(_legend_inches, legend)]))
        top = self._open(body + 0.9 + second_line, legend) + 0.32 + second_line
        left = (self._width + 0.55 - used) / 2
        grid = []
        for place, title in enumerate(titles):
            row, column = divmod(place, columns)
            axes = self._axes(
                left + column * (width + across), top + row * (height + down), width, height
            )
            axes.set_title(title)
            if shared and column:
                axes.set_yticks([])
            if shared and place + columns < len(titles):
                axes.set_xticks([])
            grid.append(axes)
        self._text(left + used / 2, top + body + 0.42, x_label)
        self._text(left - 0.58, top + body / 2, y_label, rotation=90)
        return grid

    def rows(
        self,
        labels: Sequence[str],
        titles: Sequence[str],
        legend: Sequence[Artist] = (),
        *,
        row_height: float = _ROW,
        below: float = 0.4,
        stripes: bool = True,
    ) -> list[Axes]:
        """Panels side by side, with one row for each label; row 0 is at the top."""
        labels = shortened(labels, 46)
        left = 0.3 + _CHARACTER * max(map(len, labels))
        height = row_height * len(labels)
        top = self._open(height + 0.35 + below, legend) + 0.35
        width = (WIDTH - left) / len(titles)
        grid = []
        for place, title in enumerate(titles):
            axes = self._axes(left + place * width, top, width - 0.45, height)
            axes.set(title=title, yticks=[], ylim=(len(labels) - 0.5, -0.5))
            axes.spines["left"].set_visible(False)
            if stripes:
                rows = range(len(labels))
                axes.hlines(
                    rows, 0, 1, PALE, lw=0.6, zorder=0, transform=axes.get_yaxis_transform()
                )
            grid.append(axes)
        for row, label in enumerate(labels):
            y = 1 - (top + (row + 0.5) * row_height) / self._height
            self.figure.text((left - 0.1) / WIDTH, y, label, ha="right", va="center")
        return grid


def intervals(axes: Axes, rows: Any, value: Any, low: Any, high: Any, **style: Any) -> None:
    """Dots with whiskers. A missing value or interval draws nothing."""
    style = {"color": BLUE, "marker": "o", "markersize": 5, **style}
    rows, value, low, high = (np.asarray(each, dtype=float) for each in (rows, value, low, high))
    gaps = np.full(len(rows), np.nan)
    whiskers = np.c_[low, high, gaps].ravel(), np.c_[rows, rows, gaps].ravel()
    axes.plot(*whiskers, color=style["color"], linewidth=1.3)
    axes.plot(value, rows, linestyle="", **style)


def _png(figure: Figure) -> bytes:
    """With a palette of 256 colours, which is much smaller and quicker to pack than full colour."""
    figure.set_dpi(DPI)
    pixels = FigureCanvasAgg(figure)
    pixels.draw()
    image = Image.fromarray(np.asarray(pixels.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    # Each colour is a mean of near ones, which would leave the paper off white.
    palette = np.array(image.getpalette(), dtype=np.uint8).reshape(-1, 3)
    palette[palette.min(axis=1) >= 252] = 255
    image.putpalette(palette.tobytes())
    png = io.BytesIO()
    image.save(png, "png", dpi=(DPI, DPI), compress_level=4)
    return png.getvalue()


def render(
    draw: Callable[[Canvas, Tables], None], study: Study, tables: Tables
) -> tuple[bytes, bytes] | None:
    """SVG and PNG, or None if `draw` drew nothing."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The SVG keeps such text as text, and the browser has the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(study)
        draw(canvas, Labelled(study, tables))
        if not canvas.figure.axes:
            return None
        svg = io.BytesIO()
        canvas.figure.savefig(svg, format="svg", metadata={"Date": None})
        return svg.getvalue(), _png(canvas.figure)
