"""Putting every draw of an ensemble through measures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.measures.estimates import Estimate, EvolutionaryEstimate
from lightning_app.analysis.measures.forms import Forms
from lightning_app.analysis.measures.registry import ANGLES, MEASURES, Curve, Measure, Scope, density_units
from lightning_app.analysis.processing.limits import Usable
from lightning_app.analysis.processing.steps import Processing, in_spectral_band, usable_band_hz
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.bands import Tails
from lightning_app.numerics.draws import Draws, in_memory
from lightning_app.numerics.spectra import wavelets
from lightning_app.records import Floats, InputError, Mask

# Every draw's evolutionary PSD is kept at the times by which these shares of the draws' variance have passed.
INSTANT_SHARES = (0.1, 0.35, 0.65, 0.9)
INSTANT_DRAWS = 128
STEEP_BINS = 6  # across each of the PSD's lowest, a falling response changes too much to be divided out to 1 dB


class Evaluation:
    """Some channels' draws with their processing, and the estimates made of them so far, by name."""

    def __init__(
        self, ensemble: Ensemble, settings: Measuring, processings: Sequence[Processing], usable: Usable, scope: Scope
    ) -> None:
        self.recorded, self.ensemble = ensemble, ensemble.unwrapped
        self.settings, self.processings, self.usable = settings, processings, usable
        self.measures = {
            name: measure
            for name, measure in MEASURES.items()
            if measure.scope == scope
            and measure.choice in ("", *settings.more_measures)
            and all(measure.applies(record) for record in ensemble.recording)
        }
        self.known: dict[str, Estimate] = {}

    def named(self, names: Iterable[str] | None = None) -> dict[str, Estimate]:
        """Those of these measures that apply; by default all."""
        names = list({**self.measures, **self.known} if names is None else names)
        wanted = [self.measures[name] for name in names if name in self.measures and name not in self.known]
        self.known |= self.estimates(wanted)
        for measure in wanted:
            if measure.name not in self.known:  # the record has no such thing, so it is not looked for again
                del self.measures[measure.name]
        return {name: self.known[name] for name in names if name in self.known}

    def singles(self) -> dict[str, Estimate]:
        """Those of one value for each draw. The spectra that every channel has are not computed to find that out."""
        names = (name for name in {**self.measures, **self.known} if name not in ("psd", "fourier", "psa"))
        return {name: found for name, found in self.named(names).items() if not found.axes}

    def estimates(self, measures: Sequence[Measure]) -> dict[str, Estimate]:
        """Those of the event from its window, and the rest from the whole record, each in one pass over the draws."""
        if not any(processing.record.window for processing in self.processings):
            return self._estimates(measures, self.ensemble, self.processings)
        inside = [replace(each, record=each.record.in_window()) for each in self.processings]
        of_event = self._estimates([each for each in measures if each.of_event], self._in_windows, inside)
        return of_event | self._estimates([each for each in measures if not each.of_event], self.ensemble, self._whole)

    @cached_property
    def _in_windows(self) -> Ensemble:
        return self.ensemble.in_windows()

    @cached_property
    def _whole(self) -> list[Processing]:
        return [replace(each, record=replace(each.record, window=None)) for each in self.processings]

    def _estimates(
        self, measures: Sequence[Measure], ensemble: Ensemble, processings: Sequence[Processing], built: bool = False
    ) -> dict[str, Estimate]:
        """`built` is for measures that need arrays."""
        if not measures:
            return {}
        chunks = [_curves(measures, channels) for channels in self._forms(ensemble, processings, built=built)]
        estimates = {}
        for measure in (measure for measure in measures if measure.name in chunks[0]):
            units = measure.units if isinstance(measure.units, str) else measure.units(*ensemble.recording)
            values = np.concatenate([chunk[measure.name].values for chunk in chunks])
            if measure.name in ANGLES:
                values = ANGLES[measure.name].gathered(values)
            axes = chunks[0][measure.name].axes
            draws, usable = _for_all_draws(values, ensemble), self._usable(measure, axes)
            estimates[measure.name] = Estimate(measure.label, units, draws, values[-1], axes, usable)
        return estimates

    def applied(self, function: Callable[[Floats], object], acceleration: bool) -> Estimate:
        """A user's function of one draw (channel, time), as a measure."""
        if acceleration and not all(record.acceleration_units for record in self.ensemble.recording):
            raise InputError(
                "only sound ground motion has an acceleration; give its units, or take the draws as recorded"
            )

        def of_each(*channels: Forms) -> Floats:
            chosen = (forms.acceleration if acceleration else forms.recorded for forms in channels)
            draws = np.stack([np.asarray(each.held) for each in chosen], axis=1)
            values = [np.asarray(function(draw)) for draw in draws]
            if any(each.dtype.kind not in "biuf" or each.shape != values[0].shape for each in values):
                raise InputError("the function must give real numbers, of the same shape for every draw")
            return np.array(values, dtype=float)

        measure = Measure("applied", getattr(function, "__name__", "function"), "", of_each)
        return self._estimates([measure], self.recorded, self.processings, built=True)["applied"]

    def evolutionary(self) -> EvolutionaryEstimate:
        """The first channel's evolutionary PSD. Every draw's would not fit in memory, so it is no `Measure`."""
        record, count = self.ensemble.recording.channels[0], self.ensemble.distinct
        columns = np.unique(np.round(self._instants() * wavelets.usual_time_steps(record.values.size)).astype(int))
        total, tails, instants, left = np.zeros(()), Tails(count), [], count
        chunks = self._forms(self.ensemble, self._whole, at_most=32)
        for spectrum in chain.from_iterable(forms.epsds() for (forms,) in chunks):
            drawn = spectrum.density[:left]
            left -= len(drawn)
            if len(drawn):
                total = total + drawn.sum(axis=0)
                tails.add(drawn)
                instants.append(drawn[..., columns])
        grids = (total / count, *tails.edges(), spectrum.density[-1].copy())
        at_instants = (spectrum.time_s[columns], _for_all_draws(np.concatenate(instants), self.ensemble))
        axes = spectrum.frequency_hz, spectrum.time_s
        usable = np.broadcast_to(not record.faults and self._usable_at(axes[0]), axes[0].shape)
        return EvolutionaryEstimate(density_units(record), *axes, *grids, *at_instants, usable)

    def _instants(self) -> Floats:
        """As shares of the duration. With one distinct draw, its energy stands in for the draws' variance."""
        record, first = self.ensemble.recording.channels[0], self.ensemble.draws(slice(1))[0]
        variance = (first - first.mean()) ** 2
        if self.ensemble.distinct > 1:
            variance[:] = 0
            variance[record.lost] = self.ensemble.fills[0][:INSTANT_DRAWS].var(axis=0)
        passed = np.cumsum(variance)
        return np.searchsorted(passed, np.multiply(INSTANT_SHARES, passed[-1])) / passed.size

    def _forms(
        self, ensemble: Ensemble, processings: Sequence[Processing], at_most: int = 128, built: bool = False
    ) -> Iterator[Sequence[Forms]]:
        """The distinct draws and then, if there is damage, zero fill: a few at a time, as the forms of each channel."""
        damaged = any(fills.size for fills in ensemble.fills)
        examples = [ensemble.draws(slice(1), index)[0] for index in range(len(ensemble.fills))]
        channels = list(zip(ensemble.recording, processings, ensemble.recording.overlap, examples, strict=True))

        def of(draws: Iterable[Draws]) -> list[Forms]:
            return [
                Forms(record, self.settings, processing, its_draws, shared, example)
                for (record, processing, shared, example), its_draws in zip(channels, draws, strict=True)
            ]

        places = range(len(channels))
        if damaged and not built and all(processing.is_long for processing in processings):
            yield of(map(ensemble.lazily, places))
            return
        for rows in ensemble.chunks(at_most=at_most):
            yield of(in_memory(ensemble.draws(rows, place)) for place in places)
        if damaged:
            yield of(in_memory(ensemble.zero_filled.draws(slice(1), place)) for place in places)

    def _usable(self, measure: Measure, axes: dict[str, Floats]) -> Mask | bool:
        if any(record.faults for record in self.ensemble.recording):
            return np.zeros(len([*axes.values()][-1]), bool) if axes else False
        if "period_s" in axes:
            return self.usable.at(axes["period_s"])
        if measure.name == "psd" and self.processings[0].divides_spectra:
            frequency_hz = axes["frequency_hz"]
            is_flat = np.abs(self.processings[0].inverse_response(frequency_hz)) < np.sqrt(2)
            return self._usable_at(frequency_hz) & (is_flat | (np.arange(frequency_hz.size) >= STEEP_BINS))
        if "frequency_hz" in axes:
            return self._usable_at(axes["frequency_hz"], filtered=measure.of_event)
        return measure.name.removeprefix("rotd50_").removeprefix("rotd100_") not in self.usable.excluded

    def _usable_at(self, frequency_hz: Floats, filtered: bool = False) -> Mask | bool:
        """For any spectrum. One of the samples as recorded has been through no filter, and so has no corners."""
        first, *others = self.processings
        if not (first.record.seismic or first.record.ambient):
            return True
        inside = self.usable.unflagged(frequency_hz)
        if first.record.ambient or (first.divides_spectra and not filtered):
            inside &= in_spectral_band(self.processings, frequency_hz)
            if not others:  # a sensor's unknown response drops out of a ratio
                inside &= frequency_hz >= (first.record.sensor.flat_above_hz or 0)
        elif filtered or first.removes_response:
            low_hz, high_hz = usable_band_hz(self.processings)
            return (
                inside
                & (frequency_hz >= max(low_hz, 1 / (self.usable.longest_s or np.inf)))
                & (frequency_hz <= high_hz)
            )
        return True if inside.all() else inside


def _for_all_draws(values: Floats, ensemble: Ensemble) -> Floats:
    draws = values[: ensemble.distinct]
    return draws if len(draws) > 1 else np.broadcast_to(draws, (len(ensemble), *draws.shape[1:]))


def _curves(measures: Sequence[Measure], channels: Sequence[Forms]) -> dict[str, Curve]:
    outputs = {function: function(*channels) for function in {measure.function for measure in measures}}
    curves = {}
    for measure in measures:
        output = outputs[measure.function]
        found = output.get(measure.name) if isinstance(output, dict) else output
        if found is not None:
            curves[measure.name] = found if isinstance(found, Curve) else Curve(found, {})
    return curves
