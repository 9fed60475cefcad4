"""The look of the figures, and the marks they are drawn with."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator
from PIL import Image

from lightning_app.numerics.bands import Band
from lightning_app.records import Floats, Mask, spans
from lightning_app.writing.typesetting import typeset

# Okabe and Ito's colours, which stay distinct for colour-blind readers. Line styles keep them so in grey print.
BLUE, SKY, VERMILION, GREEN, GREY = "#0072B2", "#A9D3EE", "#D55E00", "#009E73", "#666666"
SERIES = (BLUE, VERMILION, GREEN, GREY)
MEDIAN: dict[str, Any] = {"color": BLUE, "linewidth": 1.3, "label": "median"}
BAND: dict[str, Any] = {"color": SKY, "linewidth": 0.4, "label": "95% band"}
ZERO_FILL: dict[str, Any] = {"color": VERMILION, "linewidth": 1.1, "linestyle": (0, (4, 1.6)), "label": "zero fill"}
TRUTH: dict[str, Any] = {"color": "black", "linewidth": 0.9, "label": "truth"}
UNUSABLE: dict[str, Any] = {"color": "0.55", "alpha": 0.25, "linewidth": 0, "zorder": 3, "label": "not usable"}

# Those that systems come with for Chinese, Japanese and Korean, which Matplotlib's own font lacks.
_EAST_ASIAN_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Hiragino Sans", "Arial Unicode MS"),
)
_REGULAR_FONTS = {font.name for font in fontManager.ttflist if font.weight == 400}
FONTS = ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in _REGULAR_FONTS)]

STYLE: dict[Any, Any] = {
    "font.family": FONTS,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0,
    "axes.formatter.limits": (-3, 5),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs stays text
}
WIDTH_IN = 7.5
SHEET_DPI = 150  # of a channel's figures, of which an event has hundreds
LEFT_IN, RIGHT_IN = 0.85, 0.15  # margins, of which the left has room for any tick label that STYLE allows
COLUMNS = 1000  # a trace with more samples than pixels is drawn by its extremes in each column
DECADES = 6  # below its peak at which a spectrum is cut off; past an anti-alias filter it falls by 15 or more
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Sheet(Figure):
    """A figure that shows itself in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=120)
        return buffer.getvalue()

    def heading(self, text: str, **place: Any) -> None:
        """In bold, unless it may need a font that has none."""
        font: dict[str, Any] = {"fontfamily": FONTS[0], "fontweight": "bold"} if text.isascii() else {}
        self.suptitle(legible(text), x=0.01, horizontalalignment="left", fontsize=10, **font, **place)

    def row(
        self, top_in: float, height_in: float, count: int = 1, gap_in: float = 0.2, right_in: float = RIGHT_IN
    ) -> list[Axes]:
        """Panels side by side. Their places are fixed, since Matplotlib's own layout draws everything three times."""
        sheet_in = self.get_size_inches()
        step_in = (sheet_in[0] - LEFT_IN - right_in + gap_in) / count
        bottom_in = sheet_in[1] - top_in - height_in
        return [self.panel(LEFT_IN + place * step_in, bottom_in, step_in - gap_in, height_in) for place in range(count)]

    def panel(self, left_in: float, bottom_in: float, width_in: float, height_in: float) -> Axes:
        box = np.divide([left_in, bottom_in, width_in, height_in], np.tile(self.get_size_inches(), 2))
        with rc_context({"axes.titley": 1.0}):
            ax = self.add_axes(tuple(box))
        ax.locator_params("x", nbins=7)
        ax.locator_params("y", nbins=5)
        ax.xaxis.set_label_coords(0.5, -0.25 / height_in)
        ax.yaxis.set_label_coords(-0.62 / width_in, 0.5)
        ax.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the title
        return ax

    def save_png(self, path: Path) -> None:
        """With a palette, which makes the file a third of the size."""
        canvas = FigureCanvasAgg(self)
        canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())
        indexed = Image.fromarray(pixels).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
        palette = np.array(indexed.getpalette(), np.uint8).reshape(-1, 3)
        palette[np.asarray(indexed)[0, 0]] = pixels[0, 0, :3]  # or the paper would come out off white
        indexed.putpalette(palette.tobytes())
        indexed.save(path, "PNG", compress_level=3, dpi=(self.dpi, self.dpi))


def pretty(units: str) -> str:
    """Units as they are printed in an axis label's brackets."""
    return "unknown units" if units == "unknown" else legible(typeset(units) or units)


def legible(text: str) -> str:
    """A user's text with a question mark for each character that no font here has, of which Matplotlib would warn."""
    if text.isascii():
        return text
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in FONTS]
    return "".join(each if any(font.get_char_index(ord(each)) for font in fonts) else "?" for each in text)


class Powers(Formatter):
    """Tick labels that are all plain or all powers of ten. Matplotlib's own are typeset, which is slow."""

    def __call__(self, value: float, pos: int | None = None) -> str:
        assert self.axis is not None
        low, high = self.axis.get_view_interval()
        smallest = low if self.axis.get_scale() == "log" else high / 10  # type: ignore[union-attr]
        if value <= 0 or (smallest > 1.01e-4 and high < 1e4):
            return f"{value:.5g}"
        mantissa, exponent = f"{value:.4e}".split("e")
        factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
        return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


class Decades(LogLocator):
    """Ticks at 1, 2 and 5 where there is room for them, and otherwise at powers of ten. All are in view."""

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        room, span = max(3, self.axis.get_tick_space()), np.log10(high / low)  # type: ignore[union-attr]
        step = int(np.ceil(span / room)) or 1
        digits = range(1, 10) if span < 0.7 else (1, 2, 5) if 3 * span <= room else (1,)
        powers = range(int(np.log10(low) // step) * step, int(np.ceil(np.log10(high))) + 1, step)
        ticks = (digit * 10.0**power for power in powers for digit in digits)
        return [tick for tick in ticks if 0.999 * low <= tick <= 1.001 * high]


def logarithmic(ax: Axes, which: str) -> None:
    """Make the named axes logarithmic: "x", "y" or "xy"."""
    for name in which:
        getattr(ax, f"set_{name}scale")("log")
        axis = getattr(ax, f"{name}axis")
        axis.set_major_formatter(Powers())
        axis.set_major_locator(Decades())
        axis.set_minor_locator(NullLocator())  # they would take most of the time that drawing does


def trace(ax: Axes, time_s: Floats, values: Floats, **style: Any) -> None:
    """A waveform, with NaN left blank."""
    if values.size > 2 * COLUMNS:
        time_s, low, high = _extremes(time_s, values, values)
        time_s, values = np.repeat(time_s, 2), np.column_stack([low, high]).ravel()
    ax.plot(time_s, values, **{"linewidth": 0.5, **style})
    # A line cannot show a sample that stands alone between two gaps.
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    alone = gaps[:-2] & ~gaps[1:-1] & gaps[2:]
    if alone.any():
        ax.plot(time_s[alone], values[alone], ".", color=style["color"], markersize=1.6, markeredgewidth=0)


def ribbon(ax: Axes, x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """The area between two curves."""
    ax.fill_between(*(_extremes(x, low, high) if x.size > 2 * COLUMNS else (x, low, high)), **(BAND | style))


def spectrum(ax: Axes, x: Floats, band: Band, zero_fill: Floats, truth: Floats | None, centre: str = "median") -> None:
    """A band on logarithmic axes, beside zero fill and the truth. A point at x = 0 is left out."""
    shown = x > 0
    curves: list[tuple[Floats | None, dict[str, Any]]]
    curves = [(zero_fill, ZERO_FILL), (band.median, MEDIAN | {"label": centre}), (truth, TRUTH)]
    if np.array_equal(band.low, band.high) and np.array_equal(band.median, zero_fill):  # nothing was filled
        curves[:2] = [(band.median, MEDIAN | {"label": "the record"})]
    else:
        ribbon(ax, x[shown], band.low[shown], band.high[shown])
    for values, style in curves:
        if values is not None:
            ax.plot(x[shown], values[shown], **style)
    peak = band.high[shown].max(initial=0)
    logarithmic(ax, "xy" if peak else "x")
    if peak and ax.get_ylim()[0] < peak / 10**DECADES:
        ax.set_ylim(peak / 10**DECADES, 2 * peak)


def mark_unusable(ax: Axes, x: Floats, usable: Mask | bool) -> None:
    """Grey over the parts of a spectrum that do not show the ground, up to the next point that does."""
    shown, limits = x > 0, ax.get_xlim()
    edges = np.r_[limits[0], x[shown], limits[1]]
    for start, stop in spans(~np.broadcast_to(usable, x.shape)[shown]):
        ax.axvspan(edges[start], edges[stop + 1], **UNUSABLE)
        ax.set_xlim(limits)


def density(ax: Axes, draws: Floats, zero_fill: float, truth: float | None) -> None:
    """The probability density of one positive value over the draws, with zero fill and the truth marked."""
    marks = [(zero_fill, ZERO_FILL), *([] if truth is None else [(truth, TRUTH)])]
    if draws.min() > 0 and np.ptp(np.log(draws)) > 1e-4:
        # Smoothed in the logarithm, so that no probability falls below zero.
        logs = np.log(draws)
        grid = np.linspace(logs.min() - logs.std() / 2, np.quantile(logs, 0.99) + logs.std() / 4, 100)
        width = logs.std(ddof=1) * logs.size**-0.2  # Scott's rule
        height = np.exp(-0.5 * ((grid[:, None] - logs) / width) ** 2).sum(axis=1) / np.exp(grid)
        ax.fill_between(np.exp(grid), height / height.max(), color=SKY, linewidth=0)
    for value, style in marks:
        ax.axvline(value, **style)
    ax.margins(x=0.06)
    ax.set(yticks=[], ylim=(0, 1.08))
    ax.spines["left"].set_visible(False)
    low, high = ax.get_xlim()
    ticks = [tick for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
    ax.set_xticks(ticks[:: max(1, len(ticks) - 1)])  # the panel has room for two long labels
    ax.xaxis.set_major_formatter(Powers())
    ax.tick_params(labelsize=7)


def _extremes(x: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    starts = np.arange(0, x.size, -(-x.size // COLUMNS))
    return x[starts], np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
