"""The figures of a result, after Figs. 4 to 8 of the journal paper."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lightning_app.analysis import ChannelAnalysis
from lightning_app.numerics.bands import ENOUGH_DRAWS, Band
from lightning_app.numerics.ground_motion.compatible import compatible_motions, steadied
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum
from lightning_app.numerics.spectra.mother_wavelets import VOICES
from lightning_app.numerics.spectra.wavelets import epsd
from lightning_app.records import Floats, InputError, percent, spans
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.figures import plots
from lightning_app.writing.figures.plots import Sheet
from lightning_app.writing.names import printable

HEIGHTS_IN = {"record": 4.8, "psd": 5.2, "epsd": 6.9, "response": 3.7, "motions": 4.8}
DENSITIES_IN = 1.4  # of those heights: the row of probability densities, which a complete record does not have
TOP_IN = 0.55
LONGEST_NAME = 32
ZOOM_SAMPLES = 160
EPSD_DECADES = 4
UNRESOLVED_ROWS = 9  # wavelets of under five cycles per record, which say nothing about time
# New motions cost in proportion to each of these, and a figure needs few.
NEW_MOTIONS, EXCERPT_SAMPLES, EXCERPT_STEPS = 8, 12_000, 64
SHORTEST_EXCERPT_S = 30.0


class Figures:
    """Draws a result, beside the complete record if that is known."""

    def __init__(self, result: ChannelAnalysis, truth: ArrayLike | None = None) -> None:
        self.result, self.series = result, result.unwrapped
        self.record = self.series.record
        self.truth = None if truth is None else result.of_complete(truth)
        self.names = [name for name in HEIGHTS_IN if name != "response" or result.record.acceleration_units]
        self.lost = self.record.lost
        self.damaged = bool(self.lost.any())

    def draw(self, name: str) -> Sheet:
        """One of `names`."""
        if name not in self.names:
            raise InputError(f"this result has no figure {name!r}; choose from {', '.join(self.names)}")
        height_in = HEIGHTS_IN[name] - (DENSITIES_IN if name in ("psd", "epsd") and not self.damaged else 0)
        with matplotlib.rc_context(plots.STYLE):
            figure = Sheet(figsize=(plots.WIDTH_IN, height_in), dpi=plots.SHEET_DPI)
            figure.set_layout_engine("none")  # whatever the user's own style says
            getattr(self, f"_{name}")(figure)
            figure.heading(self._title, y=1 - 0.07 / height_in)
            self._legend(figure)
        return figure

    def save(self, folder: Path) -> list[Path]:
        """Write each figure as NAME.png."""
        paths = [folder / f"{name}.png" for name in self.names]
        for path in paths:
            with written_whole(path) as draft, matplotlib.rc_context(plots.STYLE):
                self.draw(path.stem).save_png(draft)
        return paths

    @property
    def _title(self) -> str:
        record, draws = self.record, len(self.result.drawn)
        filled = f"{percent(float(self.lost.mean()))} filled, {draws} {'draws' if draws > 1 else 'draw'}"
        state = "unreliable, not the true motion" if record.faults else filled if self.damaged else "complete"
        name = record.name if len(record.name) <= LONGEST_NAME else f"{record.name[:LONGEST_NAME]}…"
        subject = record.component if record.name.startswith(record.component) else f"{name}, {record.component}"
        return printable(f"{subject}: {state}")

    def _legend(self, figure: Figure) -> None:
        marks = {text: mark for ax in figure.axes for mark, text in zip(*ax.get_legend_handles_labels(), strict=True)}
        if len(self.result.drawn) < ENOUGH_DRAWS and plots.BAND["label"] in marks:
            marks["range of the draws"] = marks.pop(plots.BAND["label"])
        if len(marks) > 1:
            figure.legend(marks.values(), marks, loc="lower center", ncols=len(marks), columnspacing=1.4)

    def _measured(self, values: Floats) -> Floats:
        """(..., time) values as recorded, in the form that new motions take."""
        return self.result.acceleration(values) if self.result.record.acceleration_units else values

    @cached_property
    def _true_samples(self) -> Floats:
        assert self.truth
        circle, samples = self.record.unwrapped_from, self.truth.draw(0)
        return circle.near(samples, self.series.waveform.median) if circle else samples

    def _mark_bearings(self, ax: Axes) -> None:
        """A direction is drawn as one line, so its ticks start again at north."""
        if circle := self.record.unwrapped_from:
            ax.yaxis.set_major_formatter(lambda angle, _: f"{circle.wrapped(round(angle, 9)):.4g}")

    @cached_property
    def _some_draws(self) -> Floats:
        drawn = self.series.drawn
        return self._measured(drawn.draws(drawn.chunks(at_most=NEW_MOTIONS)[0]))

    @cached_property
    def _excerpt(self) -> slice:
        """The stretch that holds nearly all of the energy or, if that is long, the strongest part of it."""
        draw = self._some_draws[0]
        energy = np.append(0, np.cumsum((draw - draw.mean()) ** 2))
        first, last = np.searchsorted(energy, np.multiply([0.001, 0.999], energy[-1]))
        size = int(min(max(1.2 * (last - first), SHORTEST_EXCERPT_S / self.record.dt_s, 2), EXCERPT_SAMPLES, draw.size))
        start = first - size // 10 if last - first < 0.9 * size else (energy[size:] - energy[:-size]).argmax()
        start = int(np.clip(start, 0, draw.size - size))
        return slice(start, start + size)

    @cached_property
    def _new_motions(self) -> Floats:
        """As `generate` makes them, but of the excerpt alone."""
        source, dt_s = self._some_draws[:, self._excerpt], self.record.dt_s
        samples, seed = source.shape[-1], int(self.record.rng(self.result.seed).integers(2**63))
        spectra = epsd(source, dt_s, min(EXCERPT_STEPS, samples))
        spectrum = replace(spectra, density=spectra.density.mean(axis=0))
        if self.result.record.acceleration_units:
            return compatible_motions(spectrum, samples, dt_s, NEW_MOTIONS, seed, source, pilots=NEW_MOTIONS)
        return compatible_motions(steadied(spectrum), samples, dt_s, 1, seed) + source.mean()

    def _record(self, figure: Sheet) -> None:
        record, time_s, zoom = self.record, self.record.time_s, self._zoom()
        (whole,), (close,) = figure.row(TOP_IN, 1.4), figure.row(2.65, 1.4)
        observed = np.where(self.lost, np.nan, record.values)
        if self.damaged:
            band = Band(*np.where(_widened(self.lost), self.series.waveform, np.nan))
            plots.ribbon(whole, time_s, band.low, band.high)
            plots.trace(whole, time_s, band.median, color=plots.BLUE)
            plots.ribbon(close, time_s[zoom], band.low[zoom], band.high[zoom])
            for index in range(min(3, len(self.result.drawn))):
                draw = self.series.draw(index)[zoom].copy()
                plots.trace(close, time_s[zoom], draw, color=plots.BLUE, alpha=0.5, label="draws")
            plots.trace(close, time_s[zoom], band.median[zoom], **plots.MEDIAN)
        plots.trace(whole, time_s, observed, color=plots.GREY)
        whole.axvspan(time_s[zoom][0], time_s[zoom][-1], facecolor="0.93", edgecolor="0.85", zorder=0)
        if self.truth:
            plots.trace(close, time_s[zoom], self._true_samples[zoom], **plots.TRUTH)
        dots = {"marker": "o", "markersize": 2.4, "linewidth": 0 if self.damaged else 0.5}
        style = dots if zoom.stop - zoom.start <= 400 else {"linewidth": 1.4}
        plots.trace(close, time_s[zoom], observed[zoom], color=plots.GREY, label="observed", **style)
        for rail in (rail for rail in record.rails if np.isfinite(rail[0])):
            for ax, ends in ((whole, [0, -1]), (close, [zoom.start, zoom.stop - 1])):
                ax.plot(
                    time_s[ends],
                    rail[ends],
                    color=plots.VERMILION,
                    linewidth=0.7,
                    linestyle=":",
                    label="clipping level",
                )
        if self.damaged:
            self._mark_lost(whole)
        whole.set_title(f"(a) The record{' and its band; the strip marks what was lost' if self.damaged else ''}")
        close.set_title("(b) The shaded stretch")
        for ax in (whole, close):
            ax.set(xlabel="Time (s)", ylabel=_axis_label(record.quantity, record.units))
            self._mark_bearings(ax)

    def _zoom(self) -> slice:
        """The stretch where the band is widest, wide enough to show the whole of a gap there."""
        band, size = self.series.waveform, self.record.values.size
        spread, width = band.high - band.low, min(ZOOM_SAMPLES, size)
        weight = np.append(0, np.cumsum((spread if spread.any() else band.median - band.median.mean()) ** 2))
        heaviest = weight[width:] - weight[:-width]
        # A short gap lies in many equally heavy windows, of which the middle one centres it.
        first = int(heaviest.argmax())
        ties = int((heaviest[first : first + width] == heaviest[first]).sum())
        centre, half = first + (ties + width) // 2, ZOOM_SAMPLES // 2
        for start, stop in spans(self.lost):
            if start <= centre < stop:
                centre, half = (start + stop) // 2, max(half, stop - start)
        start = max(0, min(centre - half, size - 2 * half))
        return slice(start, min(size, start + 2 * half))

    def _mark_lost(self, ax: Axes) -> None:
        """A strip along the time axis, darker where more is lost."""
        starts = np.arange(0, self.lost.size, max(1, 2 * self.lost.size // plots.COLUMNS))
        share = np.add.reduceat(self.lost, starts, dtype=float) / np.diff(starts, append=self.lost.size)
        colours = np.tile(matplotlib.colors.to_rgba(plots.VERMILION), (1, share.size, 1))
        colours[..., 3] = np.where(share > 0, 0.25 + 0.75 * share, 0)  # any loss at all must show
        low, high = ax.get_ylim()
        bottom = low - 0.04 * (high - low)
        extent = (0, self.lost.size * self.record.dt_s, bottom, low)
        ax.imshow(colours, aspect="auto", extent=extent, interpolation="nearest")
        ax.set_ylim(bottom, high)

    def _psd(self, figure: Sheet) -> None:
        psd, truth = self.result.psd, self.truth.psd.draws[0] if self.truth else None
        frequency_hz, (ax,) = psd.axes["frequency_hz"], figure.row(TOP_IN, 2.5)
        plots.spectrum(ax, frequency_hz, psd.band, psd.zero_fill, truth)
        plots.mark_unusable(ax, frequency_hz, psd.usable)
        ax.set(title="(a) Power spectral density", xlabel="Frequency (Hz)", ylabel=f"PSD ({plots.pretty(psd.units)})")
        if not self.damaged:
            return
        # Where the power lies, and then high up, where fills differ most.
        power = np.cumsum(psd.band.median[1:])
        chosen = np.unique(1 + np.searchsorted(power, np.multiply([0.15, 0.5, 0.85, 0.99], power[-1])))
        panels = figure.row(3.75, 0.7, len(chosen), gap_in=0.4, right_in=0.3)
        for letter, index, small in zip("bcde", chosen, panels, strict=False):
            ax.axvline(frequency_hz[index], color="0.85", linewidth=0.7, zorder=0)
            plots.density(small, psd.draws[:, index], psd.zero_fill[index], None if truth is None else truth[index])
            small.set(title=f"({letter}) At {frequency_hz[index]:.3g} Hz", xlabel="PSD")
        _label_densities(panels[0])

    def _epsd(self, figure: Sheet) -> None:
        epsd, truth = self.result.epsd, self.truth.epsd.mean if self.truth else None
        # The lowest frequencies are often empty, and a logarithmic axis would give them half the picture.
        energy = np.cumsum(epsd.mean.sum(axis=1) * np.gradient(epsd.frequency_hz))
        unresolved = min(UNRESOLVED_ROWS, energy.size // 3)
        rows = slice(max(unresolved, int(np.searchsorted(energy, 0.002 * energy[-1])) - VOICES), None)
        frequency_hz, peak = epsd.frequency_hz[rows], epsd.mean[rows].max() or 1.0
        maps = {"(a) Mean evolutionary PSD" if self.damaged else "(a) Evolutionary PSD": epsd.mean}
        if self.damaged:
            maps |= {"(b) Zero fill": epsd.zero_fill} if truth is None else {"(b) Truth": truth}
        self._maps(figure, maps, frequency_hz, rows, peak)

        if not self.damaged:
            self._plain_cuts(figure, frequency_hz, rows, peak)
            return
        cuts = figure.row(3.35, 1.4, epsd.instant_s.size, gap_in=0.3, right_in=0.3)
        smalls = figure.row(5.4, 0.7, len(cuts), gap_in=0.3, right_in=0.3)
        for place, (instant_s, cut, small) in enumerate(zip(epsd.instant_s, cuts, smalls, strict=True)):
            at = (rows, int(np.searchsorted(epsd.time_s, instant_s)))
            band, true = Band(epsd.low[at], epsd.mean[at], epsd.high[at]), None if truth is None else truth[at]
            plots.spectrum(cut, frequency_hz, band, epsd.zero_fill[at], true, centre="mean")
            cut.set(title=f"({'cdef'[place]}) At {instant_s:.4g} s", xlabel="Frequency (Hz)")
            cut.set_ylim(peak / 10 ** (EPSD_DECADES + 1), 5 * peak)
            cut.yaxis.set_visible(not place)
            row = int((band.median * frequency_hz).argmax())  # the octave with the most energy
            draws = epsd.instants[:, rows, place][:, row]
            plots.density(small, draws, epsd.zero_fill[at][row], None if true is None else true[row])
            small.set_xlabel(f"EPSD at {frequency_hz[row]:.3g} Hz")
        cuts[0].set_ylabel(f"EPSD ({plots.pretty(epsd.units)})")
        _label_densities(smalls[0])

    def _plain_cuts(self, figure: Sheet, frequency_hz: Floats, rows: slice, peak: float) -> None:
        """With no bands to show, the instants share a panel."""
        epsd, (ax,) = self.result.epsd, figure.row(3.35, 1.4, right_in=1.0)
        for instant_s, colour in zip(epsd.instant_s, plots.SERIES, strict=False):
            density = epsd.mean[rows, np.searchsorted(epsd.time_s, instant_s)]
            ax.plot(frequency_hz, density, color=colour, linewidth=1.1, label=f"at {instant_s:.4g} s")
        ax.set(title="(b) At the marked times", xlabel="Frequency (Hz)", ylabel=f"EPSD ({plots.pretty(epsd.units)})")
        ax.set_ylim(peak / 10 ** (EPSD_DECADES + 1), 5 * peak)
        plots.logarithmic(ax, "xy")

    def _maps(self, figure: Sheet, maps: dict[str, Floats], frequency_hz: Floats, rows: slice, peak: float) -> None:
        """Densities over time and frequency, as images: a mesh of as many cells takes ten times as long."""
        epsd, floor, colours = self.result.epsd, peak / 10**EPSD_DECADES, matplotlib.colormaps["magma_r"]
        heights = np.linspace(np.log(frequency_hz[0]), np.log(frequency_hz[-1]), 300)
        nearest = np.interp(heights, np.log(frequency_hz), np.arange(frequency_hz.size)).round().astype(int)

        def paint(ax: Axes, shares: Floats) -> None:
            place = {"transform": ax.transAxes, "extent": (0, 1, 0, 1), "origin": "lower", "aspect": "auto"}
            ax.imshow(colours(shares, bytes=True), interpolation="nearest", **place)  # type: ignore[arg-type]

        panels = figure.row(TOP_IN, 2.05, len(maps), right_in=1.0)
        for ax, (title, density) in zip(panels, maps.items(), strict=True):
            paint(ax, np.log10(density[rows].clip(floor) / floor)[nearest] / EPSD_DECADES)
            ax.set(title=title, xlabel="Time (s)", xlim=epsd.time_s[[0, -1]], ylim=frequency_hz[[0, -1]])
            plots.logarithmic(ax, "y")
            ax.yaxis.set_visible(ax is panels[0])
        panels[0].set_ylabel("Frequency (Hz)")
        panels[0].plot(epsd.instant_s, frequency_hz[[0] * epsd.instant_s.size], "k^", markersize=3.5, clip_on=False)

        bar = figure.panel(plots.WIDTH_IN - 0.88, figure.get_figheight() - TOP_IN - 2.05, 0.09, 2.05)
        paint(bar, np.linspace(0, 1, 128)[:, None])
        bar.set(ylim=(floor, peak), ylabel=plots.pretty(epsd.units))
        plots.logarithmic(bar, "y")
        bar.xaxis.set_visible(False)
        bar.yaxis.tick_right()
        bar.yaxis.set_label_coords(9, 0.5)

    def _response(self, figure: Sheet) -> None:
        psa, truth = self.result.response, self.truth.response if self.truth else None
        assert psa is not None
        order = np.argsort(psa.axes["period_s"])
        order = order[psa.axes["period_s"][order] > 0]
        period_s, damping = psa.axes["period_s"][order], psa.axes["damping"][0]
        if not period_s.size:
            figure.text(0.5, 0.5, "No period above 0 s was asked for.", horizontalalignment="center")
            return
        band = Band(*(edge[0, order] for edge in psa.band))
        true = truth.draws[0, 0, order] if truth else None
        # With no band in the way, the new motions go in the same panel.
        panels = figure.row(TOP_IN, 2.4, 2 if self.damaged else 1, gap_in=0.3)
        left, right = panels[0], panels[-1]
        plots.spectrum(left, period_s, band, psa.zero_fill[0, order], true)
        left.set_ylabel(f"PSA, {100 * damping:g}% damped ({plots.pretty(psa.units)})")
        subject = f"{NEW_MOTIONS} new motions from the evolutionary PSD"
        right.set_title(f"(b) {subject}" if self.damaged else f"The record, and {subject}")
        if self.damaged:
            left.set_title("(a) The draws")
            right.sharey(left)
            right.tick_params(labelleft=False)
            plots.logarithmic(right, "x")
            right.plot(period_s, band.median if true is None else true, **(plots.TRUTH if truth else plots.MEDIAN))
        new = response_spectrum(self._new_motions, self.record.dt_s, period_s, damping)
        right.plot(period_s, new.T, color=plots.GREEN, linewidth=0.4, alpha=0.4)
        right.plot(period_s, np.median(new, axis=0), color=plots.GREEN, linewidth=1.6, label="new motions")
        for ax in panels:
            ax.set_xlabel("Period (s)")
            if period_s.size < 10:  # a few chosen periods are points, not a curve
                ax.margins(x=0.05)
                for line in ax.lines:
                    line.set(marker="o", markersize=3)
            plots.mark_unusable(ax, period_s, np.broadcast_to(psa.usable, psa.zero_fill.shape)[0, order])

    def _motions(self, figure: Sheet) -> None:
        result, record, part = self.result, self.record, self._excerpt
        draw = self._some_draws[0, part]
        traces = [("What was observed", np.where(self.lost[part], np.nan, draw), plots.GREY)]
        if self.truth:
            traces = [("The truth", self._measured(self._true_samples)[part], "black")]
        if self.damaged:
            traces.append(("One draw", draw, plots.BLUE))
        traces.append(("One new motion from the evolutionary PSD", self._new_motions[0], plots.GREEN))
        time_s, step_in = np.arange(part.start, part.stop) * record.dt_s, 4.1 / len(traces)
        axes = [figure.row(TOP_IN + place * step_in, step_in - 0.35)[0] for place in range(len(traces))]
        for letter, ax, (title, values, colour) in zip("abc", axes, traces, strict=False):
            plots.trace(ax, time_s, values, color=colour)
            ax.set(title=f"({letter}) {title}", xlim=time_s[[0, -1]])
            ax.xaxis.set_visible(ax is axes[-1])
        limits = np.array([ax.get_ylim() for ax in axes])
        for ax in axes:
            ax.set_ylim(limits.min(), limits.max())
            self._mark_bearings(ax)
        quantity = "acceleration" if result.record.seismic else record.quantity
        label = _axis_label(quantity, result.record.acceleration_units or record.units)
        figure.supylabel(label, x=0.015, fontsize=plots.STYLE["font.size"])
        axes[-1].set_xlabel("Time (s)")


def _axis_label(quantity: str, units: str) -> str:
    return f"{'Value' if quantity == 'unknown' else quantity.capitalize()} ({plots.pretty(units)})"


def _label_densities(ax: Axes) -> None:
    ax.set_ylabel("Probability\ndensity")
    ax.yaxis.set_label_coords(-0.08, 0.5)


def _widened(mask: np.ndarray) -> np.ndarray:
    """With each run's two neighbours, so that a line through a gap joins the observed samples."""
    padded = np.pad(mask, 1)
    return padded[:-2] | mask | padded[2:]
