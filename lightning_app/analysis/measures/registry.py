"""Every measure and spectrum. An entry in `MEASURES` reaches result.nc, the tables and the report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lightning_app.analysis.measures.forms import Motion
from lightning_app.analysis.processing.steps import acceleration_units, is_seismic, usable_band_hz
from lightning_app.numerics.ground_motion import intensity, response_spectra
from lightning_app.numerics.spectra import cross, stationary, steady
from lightning_app.records import Floats, Record

Scope = Literal["channel", "horizontals", "pair", "components", "recording"]


class Curve(NamedTuple):
    """Values (draw, ...) and the coordinates of the dimensions after the draw, named with their units."""

    values: Floats
    axes: dict[str, Floats]


@dataclass(frozen=True)
class Measure:
    """A quantity that is computed on every draw.

    Attributes:
        name: Its key, and its variable in result.nc.
        label: Its name for a reader.
        units: Its units, or a function that gives them from the records of the scope.
        function: Takes a `Motion` for each channel of the scope, and returns (draw,) values or a `Curve`.
            Measures that come out of one computation share a function, which returns them by name.
            It leaves out one that the record turns out not to have. For a long record it is given a `LongMotion`.
        scope: One channel, the two horizontals, any pair, the horizontals and the vertical, or all channels.
        applies: Whether a channel has it. Every channel of the scope must.
        choice: The one of `settings.CHOICES` that asks for it; empty if it is always given.
    """

    name: str
    label: str
    units: str | Callable[..., str]
    function: Callable[..., Floats | Curve | dict]
    scope: Scope = "channel"
    applies: Callable[[Record], object] = lambda record: True
    choice: str = ""

    def __reduce__(self) -> tuple:
        """Pickled by name, since its functions may be lambdas."""
        return _named, (self.name,)


def _named(name: str) -> Measure:
    return MEASURES[name]


def density_units(record: Record) -> str:
    return f"({record.units})^2/Hz"


def _psd(motion: Motion) -> Curve:
    frequency_hz, density = stationary.psd(motion.signal, motion.dt_s, motion.settings.segment_s)
    return Curve(density, {"frequency_hz": frequency_hz})


def _fourier(motion: Motion) -> Curve:
    frequency_hz, amplitude = motion.fourier("acceleration" if is_seismic(motion.record) else "recorded")
    return Curve(amplitude, {"frequency_hz": frequency_hz})


def _fourier_units(record: Record) -> str:
    return "m/s" if is_seismic(record) else f"({record.units})*s"


def _psa(motion: Motion) -> Curve:
    periods_s, dampings = motion.settings.periods_s, motion.settings.dampings
    rows = [
        response_spectra.response_spectrum(motion.acceleration, motion.dt_s, periods_s, damping) for damping in dampings
    ]
    return Curve(np.stack(rows, axis=1), _oscillators(motion))


def _rotd(first: Motion, second: Motion) -> dict[str, Curve]:
    periods_s, dampings = first.settings.periods_s, first.settings.dampings
    rows = [
        response_spectra.rotd(first.acceleration, second.acceleration, first.dt_s, periods_s, each) for each in dampings
    ]
    median, largest = np.stack(rows, axis=2)
    return {"rotd50": Curve(median, _oscillators(first)), "rotd100": Curve(largest, _oscillators(first))}


def _rotd_peaks(first: Motion, second: Motion) -> dict[str, Floats]:
    pga = response_spectra.rotd_peak(first.acceleration, second.acceleration)
    pgv = response_spectra.rotd_peak(first.velocity, second.velocity)
    return dict(zip(("rotd50_pga", "rotd100_pga", "rotd50_pgv", "rotd100_pgv"), (*pga, *pgv), strict=True))


def _oscillators(motion: Motion) -> dict[str, Floats]:
    return {"damping": np.array(motion.settings.dampings), "period_s": np.array(motion.settings.periods_s)}


def _intensity(motion: Motion) -> dict[str, Floats]:
    return motion.intensity


def _relation(first: Motion, second: Motion) -> dict[str, Curve]:
    found = cross.relation(first.signal, second.signal, first.dt_s, first.settings.segment_s)
    transfer = found.transfer * np.exp(-2j * np.pi * found.frequency_hz * _sampled_later_s(first, second))
    curves = {"coherence": found.coherence, "gain": np.abs(transfer), "phase": np.angle(transfer, deg=True)}
    return {name: Curve(values, {"frequency_hz": found.frequency_hz}) for name, values in curves.items()}


def _sampled_later_s(first: Motion, second: Motion) -> float:
    """The part of a step by which the second's samples follow those that they are paired with."""
    if not (first.record.start_time and second.record.start_time):
        return 0.0
    apart_s = (second.record.start_time - first.record.start_time).total_seconds()
    return apart_s + (second.shared.start - first.shared.start) * first.dt_s


def _gain_units(first: Record, second: Record) -> str:
    return "1" if first.units == second.units else f"({second.units})/({first.units})"


def _hv(first: Motion, second: Motion, vertical: Motion) -> dict[str, Curve | Floats]:
    segment_s = first.settings.segment_s or 0
    longer_s = segment_s if segment_s > cross.RATIO_SEGMENT_S else None
    found = cross.horizontal_to_vertical(first.signal, second.signal, vertical.signal, first.dt_s, longer_s)
    curve = Curve(found.ratio, {"frequency_hz": found.frequency_hz})
    processings = [motion.processing for motion in (first, second, vertical)]
    low_hz, high_hz = usable_band_hz(processings) if first.processing.removes_response else (0, np.inf)
    usable = (found.frequency_hz >= low_hz) & (found.frequency_hz <= high_hz)
    if usable.sum() < 3:
        return {"hv": curve}
    peak_hz, peak = stationary.peak(found.frequency_hz[usable], found.ratio[..., usable])
    return {"hv": curve, "hv_peak_frequency": peak_hz, "hv_peak": peak}


def _modes(motion: Motion) -> dict[str, Floats]:
    found = steady.modal_frequencies(motion.recorded, motion.dt_s, motion.example)
    return {f"mode_{number}": frequency_hz for number, frequency_hz in enumerate(found.T, 1)}


def _waves(motion: Motion) -> dict[str, Floats]:
    return steady.wave_measures(stationary.psd(motion.signal, motion.dt_s, motion.settings.segment_s))


def _turbulence(motion: Motion) -> Floats:
    return steady.turbulence_intensity(motion.recorded)


def _is_sound(record: Record) -> bool:
    return not record.faults


def _is_speed(record: Record) -> bool:
    return _is_sound(record) and abs(np.nanmean(record.values)) > np.nanstd(record.values)


def _on_request(choice: str, function: Callable, scope: Scope, *entries: tuple) -> list[Measure]:
    """Entries of (name, label, units)."""
    return [Measure(name, label, units, function, scope, _is_sound, choice) for name, label, units in entries]


MEASURES = {
    measure.name: measure
    for measure in [
        *(Measure(name, *about, _intensity, applies=is_seismic) for name, about in intensity.MEASURES.items()),
        Measure("psa", "PSA", lambda record: str(acceleration_units(record)), _psa, applies=acceleration_units),
        Measure("psd", "PSD", density_units, _psd),
        Measure("fourier", "Fourier amplitude", _fourier_units, _fourier),
        Measure("rotd50", "RotD50", "m/s2", _rotd, "horizontals", is_seismic),
        Measure("rotd100", "RotD100", "m/s2", _rotd, "horizontals", is_seismic),
        Measure("rotd50_pga", "RotD50 PGA", "m/s2", _rotd_peaks, "horizontals", is_seismic),
        Measure("rotd100_pga", "RotD100 PGA", "m/s2", _rotd_peaks, "horizontals", is_seismic),
        Measure("rotd50_pgv", "RotD50 PGV", "m/s", _rotd_peaks, "horizontals", is_seismic),
        Measure("rotd100_pgv", "RotD100 PGV", "m/s", _rotd_peaks, "horizontals", is_seismic),
        *_on_request("coherence", _relation, "pair", ("coherence", "Coherence", "1")),
        *_on_request(
            "transfer", _relation, "pair", ("gain", "Transfer gain", _gain_units), ("phase", "Transfer phase", "deg")
        ),
        *_on_request(
            "hv",
            _hv,
            "components",
            ("hv", "H/V", "1"),
            ("hv_peak_frequency", "H/V peak frequency", "Hz"),
            ("hv_peak", "H/V peak", "1"),
        ),
        *_on_request(
            "modes", _modes, "channel", *((f"mode_{n}", f"Mode {n}", "Hz") for n in range(1, steady.MAX_MODES + 1))
        ),
        *_on_request(
            "waves",
            _waves,
            "channel",
            ("hm0", "Hm0", lambda record: record.units),
            ("tp", "Tp", "s"),
            ("tz", "Tz", "s"),
            ("m0", "Moment m0", lambda record: f"({record.units})^2"),
            ("m1", "Moment m1", lambda record: f"({record.units})^2*Hz"),
            ("m2", "Moment m2", lambda record: f"({record.units})^2*Hz^2"),
        ),
        Measure("turbulence", "Turbulence intensity", "1", _turbulence, applies=_is_speed, choice="turbulence"),
    ]
}
