"""The figures of a result, after Figs. 4 to 8 of the journal paper."""

from functools import cached_property
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.generation import generate
from lightning_app.glue.results import plots
from lightning_app.glue.results.result import Result
from lightning_app.numerics.bands import ENOUGH_DRAWS, Band
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.motions import PILOTS
from lightning_app.numerics.record import Floats, spans
from lightning_app.numerics.response import response_spectrum
from lightning_app.numerics.wavelets import VOICES

HEIGHTS_IN = {"record": 4.8, "psd": 5.2, "epsd": 6.8, "response": 3.7, "motions": 4.8}
ZOOM_SAMPLES = 160
EPSD_DECADES = 4
UNRESOLVED_ROWS = 9  # wavelets of under five cycles per record, which say nothing about time


class Figures:
    """Draws a result, beside the complete record if that is known."""

    def __init__(self, result: Result, truth: ArrayLike | None = None) -> None:
        self.result, self.record = result, result.record
        self.truth = None if truth is None else result.of_complete(truth)
        self.names = [name for name in HEIGHTS_IN if name != "response" or result.acceleration_units]

    def draw(self, name: str) -> Figure:
        """One of `names`."""
        if name not in self.names:
            raise InputError(f"this result has no figure {name!r}; choose from {', '.join(self.names)}")
        record, draws = self.record, len(self.result.ensemble)
        with matplotlib.rc_context(plots.STYLE):
            figure = plots.Sheet(figsize=(plots.WIDTH_IN, HEIGHTS_IN[name]), layout="constrained")
            getattr(self, f"_{name}")(figure)
            filled = f"{record.lost.mean():.1%} filled, {draws} draw{'s' * (draws > 1)}"
            title = f"{record.name}, {record.component}: {filled if record.lost.any() else 'complete'}"
            figure.suptitle(title, x=0.01, horizontalalignment="left", fontweight="bold", fontsize=10)
            marks = {
                text: mark for ax in figure.axes for mark, text in zip(*ax.get_legend_handles_labels(), strict=True)
            }
            if draws < ENOUGH_DRAWS and plots.BAND["label"] in marks:
                marks["range of the draws"] = marks.pop(plots.BAND["label"])
            if marks:
                figure.legend(marks.values(), marks, loc="outside lower center", ncols=len(marks), columnspacing=1.4)
        return figure

    def save(self, folder: Path) -> list[Path]:
        """Write each figure as NAME.png."""
        paths = [folder / f"{name}.png" for name in self.names]
        for path in paths:
            figure = self.draw(path.stem)
            with written_whole(path) as draft, matplotlib.rc_context(plots.STYLE):
                figure.savefig(draft, dpi=plots.DPI, pil_kwargs={"compress_level": 3})
        return paths

    @cached_property
    def _new_motions(self) -> Floats:
        return generate(self.result, PILOTS if self.result.acceleration_units else 1, self.result.seed)

    def _record(self, figure: Figure) -> None:
        record, band, time_s = self.record, self.result.waveform, self.record.time_s
        whole, close = figure.subplots(2, 1)
        observed = np.where(record.lost, np.nan, record.values)
        zoom = self._zoom()
        band = Band(*np.where(_widened(record.lost), band, np.nan))
        plots.ribbon(whole, time_s, band.low, band.high)
        plots.trace(whole, time_s, band.median, color=plots.BLUE)
        plots.trace(whole, time_s, observed, color=plots.GREY)
        whole.axvspan(time_s[zoom][0], time_s[zoom][-1], color="0.93", zorder=0)
        self._mark_lost(whole)
        whole.set_title("(a) The record" + " and its band; the strip marks what was lost" * bool(record.lost.any()))

        plots.ribbon(close, time_s[zoom], band.low[zoom], band.high[zoom])
        for draw in self.result.ensemble[:3, zoom]:
            plots.trace(close, time_s[zoom], draw, color=plots.BLUE, alpha=0.5, label="draws")
        plots.trace(close, time_s[zoom], band.median[zoom], **plots.MEDIAN)
        if self.truth:
            plots.trace(close, time_s[zoom], self.truth.ensemble[0, zoom], **plots.TRUTH)
        dots = (
            {"marker": "o", "markersize": 2.4, "linewidth": 0} if zoom.stop - zoom.start <= 400 else {"linewidth": 1.4}
        )
        plots.trace(close, time_s[zoom], observed[zoom], color=plots.GREY, label="observed", **dots)
        for rail in filter(np.isfinite, record.clip or ()):
            for ax in (whole, close):
                ax.axhline(rail, color=plots.VERMILION, linewidth=0.7, linestyle=":", label="rail")
        close.set_title("(b) The shaded stretch")
        for ax in (whole, close):
            ax.set(xlabel="Time (s)", ylabel=_axis_label(record.quantity, record.units))

    def _zoom(self) -> slice:
        """The stretch where the band is widest, wide enough to show the whole of a gap there."""
        band, size = self.result.waveform, self.record.values.size
        doubt = band.high - band.low
        weight = doubt if doubt.any() else np.abs(band.median - band.median.mean())
        centre, half = int(uniform_filter1d(weight**2, min(ZOOM_SAMPLES, size)).argmax()), ZOOM_SAMPLES // 2
        for start, stop in spans(self.record.lost):
            if start <= centre < stop:
                centre, half = (start + stop) // 2, max(half, stop - start)
        start = max(0, min(centre - half, size - 2 * half))
        return slice(start, min(size, start + 2 * half))

    def _mark_lost(self, ax: Axes) -> None:
        """A strip along the time axis, darker where more is lost."""
        lost = self.record.lost
        starts = np.arange(0, lost.size, max(1, lost.size // plots.COLUMNS))
        share = np.add.reduceat(lost, starts, dtype=float) / np.diff(starts, append=lost.size)
        colours = np.tile(matplotlib.colors.to_rgba(plots.VERMILION), (1, share.size, 1))
        colours[..., 3] = share
        low, high = ax.get_ylim()
        bottom = low - 0.04 * (high - low)
        ax.imshow(colours, aspect="auto", extent=(0, lost.size * self.record.dt_s, bottom, low))
        ax.set_ylim(bottom, high)

    def _psd(self, figure: Figure) -> None:
        psd, truth = self.result.psd, self.truth.psd.draws[0] if self.truth else None
        frequency_hz, units = psd.axes["frequency_hz"], plots.pretty(psd.units)
        # Where the power lies, and then high up, where fills differ most.
        power = np.cumsum(psd.band.median[1:])
        chosen = np.unique(1 + np.searchsorted(power, np.multiply([0.15, 0.5, 0.85, 0.99], power[-1])))
        grid = figure.add_gridspec(2, len(chosen), height_ratios=(3.2, 1))
        ax = figure.add_subplot(grid[0, :])
        plots.spectrum(ax, frequency_hz, psd.band, psd.zero_fill, truth)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.set(title="(a) Power spectral density", xlabel="Frequency (Hz)", ylabel=f"PSD ({units})")
        for place, index in enumerate(chosen):
            ax.axvline(frequency_hz[index], color="0.85", linewidth=0.7, zorder=0)
            small = figure.add_subplot(grid[1, place])
            plots.density(small, psd.draws[:, index], psd.zero_fill[index], None if truth is None else truth[index])
            small.set(title=f"({'bcde'[place]}) At {frequency_hz[index]:.3g} Hz", xlabel="PSD")
            small.set_ylabel("" if place else "Probability\ndensity")

    def _epsd(self, figure: Figure) -> None:
        epsd, truth = self.result.epsd, self.truth.epsd.mean if self.truth else None
        units = plots.pretty(epsd.units)
        # The lowest frequencies are often empty, and a logarithmic axis would give them half the picture.
        energy = np.cumsum(epsd.mean.sum(axis=1) * np.gradient(epsd.frequency_hz))
        unresolved = min(UNRESOLVED_ROWS, energy.size // 3)
        rows = slice(max(unresolved, int(np.searchsorted(energy, 0.002 * energy[-1])) - VOICES), None)
        frequency_hz, peak = epsd.frequency_hz[rows], epsd.mean[rows].max() or 1.0
        top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.2), squeeze=False).flat

        maps = top.subplots(1, 2, sharey=True)
        beside = ("(b) Zero fill", epsd.zero_fill) if truth is None else ("(b) Truth", truth)
        norm = LogNorm(peak / 10**EPSD_DECADES, peak)
        for ax, (title, density) in zip(maps, [("(a) Mean evolutionary PSD", epsd.mean), beside], strict=True):
            shown = density[rows].clip(peak / 10**EPSD_DECADES)
            mesh = ax.pcolormesh(epsd.time_s, frequency_hz, shown, norm=norm, cmap="magma_r", rasterized=True)
            ax.set(title=title, xlabel="Time (s)", ylim=frequency_hz[[0, -1]])
            plots.logarithmic(ax, "y")
        maps[0].set_ylabel("Frequency (Hz)")
        maps[0].plot(epsd.instant_s, frequency_hz[[0] * epsd.instant_s.size], "k^", markersize=3.5, clip_on=False)
        bar = top.colorbar(mesh, ax=maps, label=units, format=plots.Powers(), pad=0.02, aspect=25)
        bar.ax.yaxis.set_minor_locator(NullLocator())

        panels = bottom.subplots(2, epsd.instant_s.size, height_ratios=(2, 1), squeeze=False)
        for place, (instant_s, cut, small) in enumerate(zip(epsd.instant_s, *panels, strict=True)):
            at = (rows, int(np.searchsorted(epsd.time_s, instant_s)))
            band, true = Band(epsd.low[at], epsd.mean[at], epsd.high[at]), None if truth is None else truth[at]
            plots.spectrum(cut, frequency_hz, band, epsd.zero_fill[at], true, centre="mean")
            cut.set(title=f"({'cdef'[place]}) At {instant_s:.4g} s", xlabel="Frequency (Hz)")
            cut.set_ylim(peak / 10 ** (EPSD_DECADES + 1), 5 * peak)
            cut.tick_params(labelleft=not place)
            cut.yaxis.set_minor_locator(NullLocator())
            row = int((band.median * frequency_hz).argmax())  # the octave with the most energy
            draws = epsd.instants[:, rows, place][:, row]
            plots.density(small, draws, epsd.zero_fill[at][row], None if true is None else true[row])
            small.set_xlabel(f"EPSD at {frequency_hz[row]:.3g} Hz")
        panels[0, 0].set_ylabel(f"EPSD ({units})")
        panels[1, 0].set_ylabel("Probability\ndensity")

    def _response(self, figure: Figure) -> None:
        psa, truth = self.result.response, self.truth.response if self.truth else None
        assert psa is not None
        order = np.argsort(psa.axes["period_s"])
        order = order[psa.axes["period_s"][order] > 0]
        period_s, damping = psa.axes["period_s"][order], psa.axes["damping"][0]
        band = Band(*(edge[0, order] for edge in psa.band))
        true = truth.draws[0, 0, order] if truth else None
        left, right = figure.subplots(1, 2, sharex=True, sharey=True)
        plots.spectrum(left, period_s, band, psa.zero_fill[0, order], true)
        left.set(title="(a) The draws", ylabel=f"PSA, {100 * damping:g}% damped ({plots.pretty(psa.units)})")
        right.set_title(f"(b) {len(self._new_motions)} new motions from the evolutionary PSD")
        if period_s.size:
            new = response_spectrum(self._new_motions, self.record.dt_s, period_s, damping)
            right.plot(period_s, new.T, color=plots.GREEN, linewidth=0.4, alpha=0.3)
            right.plot(period_s, np.median(new, axis=0), color=plots.GREEN, linewidth=1.6, label="new motions")
            right.plot(period_s, band.median if true is None else true, **plots.TRUTH if truth else plots.MEDIAN)
        for ax in (left, right):
            ax.set_xlabel("Period (s)")
            if period_s.size < 10:  # a few chosen periods are points, not a curve
                ax.margins(x=0.05)
                for line in ax.lines:
                    line.set(marker="o", markersize=3)

    def _motions(self, figure: Figure) -> None:
        result, record = self.result, self.record
        draw = result.ensemble[0]
        first = self.truth.ensemble[0] if self.truth else result.zero_filled
        label = _axis_label(record.quantity, record.units)
        if result.acceleration_units:
            label = _axis_label("acceleration" if result.seismic else record.quantity, result.acceleration_units)
            draw = result.acceleration(draw)
            first = result.acceleration(first) if self.truth else draw
        traces = [
            ("(a) The truth", first, "black")
            if self.truth
            else ("(a) What was observed", np.where(record.lost, np.nan, first), plots.GREY),
            ("(b) One draw", draw, plots.BLUE),
            ("(c) One new motion from the evolutionary PSD", self._new_motions[0], plots.GREEN),
        ]
        axes = figure.subplots(3, 1, sharex=True, sharey=True)
        for ax, (title, values, colour) in zip(axes, traces, strict=True):
            plots.trace(ax, record.time_s, values, color=colour)
            ax.set_title(title)
        axes[1].set_ylabel(label)
        axes[2].set_xlabel("Time (s)")


def _axis_label(quantity: str, units: str) -> str:
    return f"{'Value' if quantity == 'unknown' else quantity.capitalize()} ({plots.pretty(units)})"


def _widened(mask: np.ndarray) -> np.ndarray:
    """With each run's two neighbours, so that a line through a gap joins the observed samples."""
    return np.convolve(mask, np.ones(3))[1:-1] > 0
