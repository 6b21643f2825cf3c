"""A finished figure as SVG and PNG."""

import io
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import offset_copy
from PIL import Image

DPI = 300
_TICK, _TICK_FONT, _GAP = 3.5, 8, 6  # in points
_DIGIT = 0.07  # in inches
Ticks = dict[tuple[float, float], str]


def _uncrowded(ticks: Ticks, inches_per_unit: float) -> Ticks:
    """Every other label is blank if they would touch. A label of 0 stays."""
    places, labels = [x for x, _ in ticks], list(ticks.values())
    touch = any(
        (right - left) * inches_per_unit < _DIGIT * (len(first) + len(second)) / 2 + 0.06
        for (left, first), (right, second) in pairwise(zip(places, labels, strict=True))
    )
    if not touch or len(ticks) < 3:
        return ticks
    kept = labels.index("0") % 2 if "0" in labels else 0
    return {tick: label * (at % 2 == kept) for at, (tick, label) in enumerate(ticks.items())}


def _flatten_ticks(figure: Figure, axes: Axes) -> None:
    """Each axis gives way to one line of marks and plain labels. matplotlib's own ticks are five
    artists each, and building and measuring them was a third of the time to draw."""
    for axis, across in ((axes.xaxis, True), (axes.yaxis, False)):
        axis.set_visible(False)
        if not (axes.axison and len(places := axis.get_majorticklocs())):
            continue
        low, high = sorted(axis.get_view_interval())
        slack = 1e-9 * (high - low)
        labels = axis.get_major_formatter().format_ticks(list(places))
        ticks: Ticks = {
            (place, 0) if across else (0, place): label
            for place, label in zip(places, labels, strict=True)
            if low - slack <= place <= high + slack
        }
        if across and not isinstance(axis.get_major_locator(), FixedLocator):
            ticks = _uncrowded(ticks, axes.bbox.width / figure.dpi / (high - low))
        edge = axes.get_xaxis_transform() if across else axes.get_yaxis_transform()
        marks = Line2D([x for x, _ in ticks], [y for _, y in ticks], linestyle="", transform=edge)
        marks.set(marker=TICKDOWN if across else TICKLEFT, markersize=_TICK, markeredgewidth=0.8)
        marks.set_color(axes.spines["bottom"].get_edgecolor())
        figure.add_artist(marks)
        beside = offset_copy(edge, figure, -_GAP * (not across), -_GAP * across, "points")
        ha, va = ("center", "top") if across else ("right", "center_baseline")
        for (x, y), label in ticks.items():
            figure.add_artist(Text(x, y, label, size=_TICK_FONT, ha=ha, va=va, transform=beside))


def _png(figure: Figure) -> bytes:
    """With a palette of 256 colours, which is much smaller and quicker to pack than full colour."""
    figure.set_dpi(DPI)
    pixels = FigureCanvasAgg(figure)
    pixels.draw()
    # Quantising with the alpha channel is quicker, but gives coarser colours.
    image = Image.fromarray(np.asarray(pixels.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    # Each colour is a mean of near ones, which would leave the paper off white.
    palette = np.array(image.getpalette(), dtype=np.uint8).reshape(-1, 3)
    palette[palette.min(axis=1) >= 252] = 255
    image.putpalette(palette.tobytes())
    png = io.BytesIO()
    image.save(png, "png", dpi=(DPI, DPI), compress_level=4)
    return png.getvalue()


def images(figure: Figure) -> tuple[bytes, bytes]:
    for axes in figure.axes:
        _flatten_ticks(figure, axes)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue(), _png(figure)
