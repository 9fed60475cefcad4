"""The look of the figures, and the marks they are drawn with."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator, NullFormatter
from scipy.stats import gaussian_kde

from lightning_app.numerics.bands import Band
from lightning_app.numerics.record import Floats

# Okabe and Ito's colours, which stay distinct for colour-blind readers. Line styles keep them so in grey print.
BLUE, SKY, VERMILION, GREEN, GREY = "#0072B2", "#A9D3EE", "#D55E00", "#009E73", "#666666"
MEDIAN: dict[str, Any] = {"color": BLUE, "linewidth": 1.3, "label": "median"}
BAND: dict[str, Any] = {"color": SKY, "linewidth": 0.4, "label": "95% band"}
ZERO_FILL: dict[str, Any] = {"color": VERMILION, "linewidth": 1.1, "linestyle": (0, (4, 1.6)), "label": "zero fill"}
TRUTH: dict[str, Any] = {"color": "black", "linewidth": 0.9, "label": "truth"}

STYLE: dict[Any, Any] = {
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
WIDTH_IN, DPI = 7.5, 200
COLUMNS = 1500  # a trace with more samples than pixels is drawn by its extremes in each column
DECADES = 6  # below its peak at which a spectrum is cut off; past an anti-alias filter it falls by 15 or more
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Sheet(Figure):
    """A figure that shows itself in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=120)
        return buffer.getvalue()


def pretty(units: str) -> str:
    """Units as they are printed: "(m/s2)^2/Hz" becomes "(m/s²)²/Hz"."""
    return units.replace("s2", "s²").replace("^2", "²").replace("unknown", "unknown units")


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


def logarithmic(ax: Axes, which: str) -> None:
    """Make the named axes logarithmic: "x", "y" or "xy"."""
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_formatter(Powers())
        axis.set_minor_formatter(NullFormatter())


def trace(ax: Axes, time_s: Floats, values: Floats, **style: Any) -> None:
    """A waveform, with NaN left blank."""
    if values.size > 4 * COLUMNS:
        time_s, low, high = _extremes(time_s, values, values)
        time_s, values = np.repeat(time_s, 2), np.column_stack([low, high]).ravel()
    ax.plot(time_s, values, **{"linewidth": 0.5, **style})
    # A line cannot show a sample that stands alone between two gaps.
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    alone = gaps[:-2] & ~gaps[1:-1] & gaps[2:]
    ax.plot(time_s[alone], values[alone], ".", color=style["color"], markersize=1.6, markeredgewidth=0)


def ribbon(ax: Axes, x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """The area between two curves."""
    ax.fill_between(*(_extremes(x, low, high) if x.size > 2 * COLUMNS else (x, low, high)), **(BAND | style))


def spectrum(ax: Axes, x: Floats, band: Band, zero_fill: Floats, truth: Floats | None, centre: str = "median") -> None:
    """A band on logarithmic axes, beside zero fill and the truth. A point at x = 0 is left out."""
    shown = x > 0
    ribbon(ax, x[shown], band.low[shown], band.high[shown])
    for values, style in [(zero_fill, ZERO_FILL), (band.median, MEDIAN | {"label": centre}), (truth, TRUTH)]:
        if values is not None:
            ax.plot(x[shown], values[shown], **style)
    peak = band.high[shown].max(initial=0)
    logarithmic(ax, "xy" if peak else "x")
    if peak and ax.get_ylim()[0] < peak / 10**DECADES:
        ax.set_ylim(peak / 10**DECADES, 2 * peak)


def density(ax: Axes, draws: Floats, zero_fill: float, truth: float | None) -> None:
    """The probability density of one positive value over the draws, with zero fill and the truth marked."""
    marks = [(zero_fill, ZERO_FILL), *([] if truth is None else [(truth, TRUTH)])]
    if draws.min() > 0 and np.ptp(np.log(draws)) > 1e-4:
        # Smoothed in the logarithm, so that no probability falls below zero.
        logs = np.log(draws)
        grid = np.linspace(logs.min() - logs.std() / 2, np.quantile(logs, 0.99) + logs.std() / 4, 200)
        height = gaussian_kde(logs)(grid) / np.exp(grid)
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
    starts = np.arange(0, x.size, x.size // COLUMNS)
    return x[starts], np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
