"""Every measure and spectrum. An entry in `MEASURES` reaches result.nc, the tables and the report."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from lightning_app.analysis.measures.forms import Forms
from lightning_app.analysis.processing.steps import in_spectral_band
from lightning_app.numerics.ground_motion import intensity
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum, rotd, rotd_peak
from lightning_app.numerics.spectra import cross, fourier_amplitude, stationary, steady, waves
from lightning_app.numerics.spectra.fourier import effective_amplitude
from lightning_app.records import Floats, Record
from lightning_app.records.angles import COMPASS, SIGNED_DEGREES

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
        function: Takes a `Forms` for each channel of the scope, and returns (draw,) values or a `Curve`.
            Measures that come out of one computation share a function, which returns them by name.
            It leaves out one that the record turns out not to have.
        scope: One channel, the two horizontals, any pair, the horizontals and the vertical, or all channels.
        applies: Whether a channel has it. Every channel of the scope must.
        choice: The one of `settings.CHOICES` that asks for it; empty if it is always given.
        of_event: Whether it is taken in the event's own window, where that is known.
    """

    name: str
    label: str
    units: str | Callable[..., str]
    function: Callable[..., Floats | Curve | dict]
    scope: Scope = "channel"
    applies: Callable[[Record], object] = lambda record: True
    choice: str = ""
    of_event: bool = False

    def __reduce__(self) -> tuple:
        """Pickled by name, since its functions may be lambdas."""
        return _named, (self.name,)


def _named(name: str) -> Measure:
    return MEASURES[name]


def density_units(record: Record) -> str:
    return f"({record.units})^2/Hz"


def _psd(forms: Forms) -> Curve:
    frequency_hz, density = forms.psd()
    return Curve(density, {"frequency_hz": frequency_hz})


def _fourier(forms: Forms) -> Curve:
    found = fourier_amplitude(forms.acceleration if forms.record.seismic else forms.recorded, forms.dt_s)
    gain = np.abs(forms.inverse_response(found.frequency_hz)) if forms.record.ambient else 1
    return Curve(found.amplitude * gain, {"frequency_hz": found.frequency_hz})


def _fourier_units(record: Record) -> str:
    return "m/s" if record.seismic else f"({record.units})*s"


def _psa(forms: Forms) -> Curve:
    periods_s, dampings = forms.settings.periods_s, forms.settings.dampings
    rows = [response_spectrum(forms.acceleration, forms.dt_s, periods_s, damping) for damping in dampings]
    return Curve(np.stack(rows, axis=1), _oscillators(forms))


def _rotd(first: Forms, second: Forms) -> dict[str, Curve]:
    periods_s, dampings = first.settings.periods_s, first.settings.dampings
    rows = [rotd(first.acceleration, second.acceleration, first.dt_s, periods_s, each) for each in dampings]
    median, largest = np.stack(rows, axis=2)
    return {"rotd50": Curve(median, _oscillators(first)), "rotd100": Curve(largest, _oscillators(first))}


def _rotd_peaks(first: Forms, second: Forms) -> dict[str, Floats]:
    pga = rotd_peak(first.acceleration, second.acceleration)
    pgv = rotd_peak(first.processed("velocity"), second.processed("velocity"))
    return dict(zip(("rotd50_pga", "rotd100_pga", "rotd50_pgv", "rotd100_pgv"), (*pga, *pgv), strict=True))


def _eas(first: Forms, second: Forms) -> dict[str, Curve]:
    if first.acceleration.held is None or second.acceleration.held is None:  # hours of record are no one event
        return {}
    found = effective_amplitude(first.acceleration.held, second.acceleration.held, first.dt_s)
    return {"eas": Curve(found.amplitude, {"frequency_hz": found.frequency_hz})} if found.frequency_hz.size else {}


def _oscillators(forms: Forms) -> dict[str, Floats]:
    return {"damping": np.array(forms.settings.dampings), "period_s": np.array(forms.settings.periods_s)}


def _intensity(forms: Forms) -> dict[str, Floats]:
    velocity, displacement = forms.processed("velocity"), forms.processed("displacement")
    return intensity.of_motion(forms.acceleration, velocity, displacement, forms.dt_s)


def _relation(first: Forms, second: Forms) -> dict[str, Curve]:
    found = cross.relation(first.signal, second.signal, first.dt_s, first.settings.segment_s)
    transfer = found.transfer * np.exp(-2j * np.pi * found.frequency_hz * _sampled_later_s(first, second))
    transfer *= stationary.quotient(
        second.inverse_response(found.frequency_hz), first.inverse_response(found.frequency_hz)
    )
    curves = {"coherence": found.coherence, "gain": np.abs(transfer), "phase": np.angle(transfer, deg=True)}
    return {name: Curve(values, {"frequency_hz": found.frequency_hz}) for name, values in curves.items()}


def _sampled_later_s(first: Forms, second: Forms) -> float:
    """The part of a step by which the second's samples follow those that they are paired with."""
    if not (first.record.start_time and second.record.start_time):
        return 0.0
    apart_s = (second.record.start_time - first.record.start_time).total_seconds()
    return apart_s + (second.shared.start - first.shared.start) * first.dt_s


def _gain_units(first: Record, second: Record) -> str:
    return "1" if first.units == second.units else f"({second.units})/({first.units})"


def _hv(first: Forms, second: Forms, vertical: Forms) -> dict[str, Curve | Floats]:
    segment_s = first.settings.segment_s or 0
    longer_s = segment_s if segment_s > cross.RATIO_SEGMENT_S else None
    signals, components = (first.signal, second.signal, vertical.signal), (first, second, vertical)
    gains = [forms.power_gain for forms in components]
    frequency_hz, ratio = cross.horizontal_to_vertical(*signals, first.dt_s, longer_s, gains)
    curve = Curve(ratio, {"frequency_hz": frequency_hz})
    usable = in_spectral_band([forms.processing for forms in components], frequency_hz)
    usable &= frequency_hz >= (first.settings.highpass_hz or 0)
    usable &= frequency_hz <= (first.settings.lowpass_hz or np.inf)
    if usable.sum() < 3:
        return {"hv": curve}
    peak_hz, peak = stationary.peak(frequency_hz[usable], ratio[..., usable])
    return {"hv": curve, "hv_peak_frequency": peak_hz, "hv_peak": peak}


def _modes(forms: Forms) -> dict[str, Floats]:
    found = steady.modal_frequencies(forms.recorded, forms.dt_s, forms.example)
    return {f"mode_{number}": frequency_hz for number, frequency_hz in enumerate(found.T, 1)}


def _waves(forms: Forms) -> dict[str, Floats | Curve]:
    band_hz, segment_s, dt_s = forms.settings.wave_band_hz, forms.settings.segment_s, forms.dt_s
    if not (band_hz and segment_s and (whole := waves.wave_measures(forms.psd(), band_hz))):
        return {}
    edges_hz = np.multiply.outer(np.minimum(band_hz, 0.5 / dt_s), np.ones_like(whole["m0"]))
    states = waves.sea_states(forms.signal, dt_s, segment_s, band_hz)
    middles = {
        "time_s": np.array([(start + stop) / 2 * dt_s for start, stop in waves.half_hours(forms.example.size, dt_s)])
    }
    series = {SEA_STATES[name]: Curve(values, middles) for name, values in states.items() if name in SEA_STATES}
    return {**whole, **dict(zip(WAVE_BAND, edges_hz, strict=True)), **series}


def _turbulence(forms: Forms) -> Floats:
    return steady.turbulence_intensity(forms.recorded)


def _direction(forms: Forms) -> dict[str, Floats]:
    assert forms.record.unwrapped_from
    mean_deg, spread_deg = steady.direction_and_spread_deg(forms.recorded, forms.record.unwrapped_from.turn)
    return {"mean_direction": mean_deg, "direction_spread": spread_deg}


def _is_direction(record: Record) -> bool:
    return _is_sound(record) and record.is_direction


def _is_linear(record: Record) -> bool:
    return _is_sound(record) and not record.is_direction


def _is_sound(record: Record) -> bool:
    return not record.faults


def _is_speed(record: Record) -> bool:
    return _is_linear(record) and abs(np.nanmean(record.values)) > np.nanstd(record.values)


def _given(function: Callable, scope: Scope, applies: Callable, choice: str, **about: tuple) -> dict[str, Measure]:
    """The measures that one function gives, from each one's label and units."""
    of_event = function in (_intensity, _psa, _fourier, _rotd, _rotd_peaks, _eas)
    return {
        name: Measure(name, one[0], one[1], function, scope, applies, choice, of_event) for name, one in about.items()
    }


def _in(pattern: str) -> Callable[[Record], str]:
    return lambda record: pattern.format(record.units)


_is_seismic, _psa_units = attrgetter("seismic"), attrgetter("acceleration_units")
_ROTD = {f"rotd{share}": (f"RotD{share}", "m/s2") for share in (50, 100)}
_ROTD_PEAKS = {
    f"rotd{share}_{name}": (f"RotD{share} {name.upper()}", units)
    for name, units in (("pga", "m/s2"), ("pgv", "m/s"))
    for share in (50, 100)
}
_HV = {"hv": ("H/V", "1"), "hv_peak_frequency": ("H/V peak frequency", "Hz"), "hv_peak": ("H/V peak", "1")}
_MODES = {f"mode_{number}": (f"Mode {number}", "Hz") for number in range(1, steady.MAX_MODES + 1)}
WAVE_BAND = {"wave_band_low": ("Wave band from", "Hz"), "wave_band_high": ("Wave band to", "Hz")}
_SEA_STATE = {"hm0": ("Hm0", _in("{}")), "tp": ("Tp", "s"), "tz": ("Tz", "s")}
SEA_STATES = {name: f"sea_state_{name}" for name in _SEA_STATE}
_WAVES = {
    **_SEA_STATE,
    **WAVE_BAND,
    "m0": ("Moment m0", _in("({})^2")),
    "m1": ("Moment m1", _in("({})^2*Hz")),
    "m2": ("Moment m2", _in("({})^2*Hz^2")),
    **{SEA_STATES[name]: (f"{label} of each half hour", units) for name, (label, units) in _SEA_STATE.items()},
}
_TRANSFER = {"gain": ("Transfer gain", _gain_units), "phase": ("Transfer phase", "deg")}
_DIRECTION = {"mean_direction": ("Mean direction", "deg"), "direction_spread": ("Spread of direction", "deg")}

ANGLES = {"phase": SIGNED_DEGREES, "mean_direction": COMPASS}  # the measures whose intervals are taken on a circle
MEASURES = {
    **_given(_intensity, "channel", _is_seismic, "", **intensity.MEASURES),
    **_given(_psa, "channel", _psa_units, "", psa=("PSA", _psa_units)),
    **_given(_psd, "channel", bool, "", psd=("PSD", density_units)),
    **_given(_fourier, "channel", bool, "", fourier=("Fourier amplitude", _fourier_units)),
    **_given(_direction, "channel", _is_direction, "", **_DIRECTION),
    **_given(_rotd, "horizontals", _is_seismic, "", **_ROTD),
    **_given(_rotd_peaks, "horizontals", _is_seismic, "", **_ROTD_PEAKS),
    **_given(_eas, "horizontals", _is_seismic, "", eas=("Effective amplitude spectrum", "m/s")),
    **_given(_relation, "pair", _is_sound, "coherence", coherence=("Coherence", "1")),
    **_given(_relation, "pair", _is_sound, "transfer", **_TRANSFER),
    **_given(_hv, "components", _is_sound, "hv", **_HV),
    **_given(_modes, "channel", _is_sound, "modes", **_MODES),
    **_given(_waves, "channel", _is_linear, "waves", **_WAVES),
    **_given(_turbulence, "channel", _is_speed, "turbulence", turbulence=("Turbulence intensity", "1")),
}
