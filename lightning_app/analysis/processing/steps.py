"""What turns recorded samples into ground motion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from lightning_app.numerics.draws import Draws, in_memory
from lightning_app.numerics.ground_motion import kinematics, long_records
from lightning_app.records import Floats, Mask, Record, listed, stretches

USABLE_MARGIN = 1.25  # between a corner and the periods that it leaves alone, as in the NGA databases
ANTI_ALIAS = (0.8, 0.9)  # shares of the Nyquist frequency, between which a recorder's filter is not undone but faded
# The least gain that is divided by. Below its band a sensor falls off gently, and the high-pass holds the noise down.
WATER_LEVEL_BELOW, WATER_LEVEL_ABOVE = 1e-4, 0.05
WEAKEST_GAIN = 0.01  # a sensor that shows less of the motion than this gives mostly its own noise
CONTINUOUS_S = 600.0  # a record that lasts so long is mostly noise, whatever else it holds
MOST_IMPULSES, MOST_IMPULSE_SAMPLES = 100, 4_000_000  # past which summing is slower than filtering, or too large
LONG_SAMPLES = 200_000
REACH_CYCLES = 4  # of the high-pass corner, after which less than 1e-4 is left of the filter's ringing
FEWEST_REACHES = 16  # in a shorter record, filtering near the gaps saves nothing

Form = Literal["acceleration", "velocity", "displacement"]
Basis = Literal["off", "provider", "levelled", "need", "noise", "default", "motion", "given"]
_REASONS: dict[Basis, str] = {
    "need": "The provider has corrected this record, but its fills or its rounding would drift with less of a filter.",
    "noise": "The high-pass is where the signal falls to three times the noise, or lower to spare its strongest band.",
    "default": "The noise before the event is too short or too strong to set the high-pass, so it is the default.",
    "motion": "The usual corner would cut into this record's long periods, so it lies where they have died away.",
}


@dataclass(frozen=True)
class Correction:
    """What is done about baseline and noise, and on what basis. A high-pass corner of 0 is no filter.

    Attributes:
        lowest_hz: A lower corner that would do the channel no harm, should another channel need it.
        at_the_floor: Whether the high-pass is the lowest that is allowed, so that the noise did not set it.
    """

    basis: Basis
    highpass_hz: float = 0.0
    lowpass_hz: float | None = None
    lowest_hz: float | None = None
    at_the_floor: bool = False


@dataclass(frozen=True, eq=False)
class Processing:
    """The steps that every draw of a channel, and its zero fill, go through. They are linear."""

    record: Record
    correction: Correction

    def __reduce__(self) -> tuple:
        return Processing, (self.record, self.correction)  # without what it has worked out

    def motion(self, recorded: Floats, detrend: bool = True) -> kinematics.Ground:
        """The acceleration, velocity and displacement of (..., time) values in the record's units."""
        dt_s, correction = self.record.dt_s, self.correction
        values = kinematics.differentiate(recorded, dt_s) if self.record.quantity == "velocity" else recorded
        if correction.highpass_hz:
            if window := self.record.window:
                values = kinematics.windowed(values, window.start, window.stop, window.fades)
            elif detrend:
                values = kinematics.detrended(values)
            return kinematics.Filtered(values, dt_s, correction.highpass_hz, self.gain)
        return (
            kinematics.Levelled(values, dt_s) if correction.basis == "levelled" else kinematics.FromRest(values, dt_s)
        )

    def of_draws(self, draws: Draws) -> Callable[[Form], Draws]:
        """`motion` of completions of the record, for each form. Where the damage is slight, only that is filtered."""
        if draws.held is None:
            return partial(self._near_the_gaps, draws, self.motion(draws.reference))
        if self._impulses is None:
            ground = self.motion(draws.held)
            return lambda form: in_memory(getattr(ground, form))
        weights = np.c_[np.ones(len(draws)), draws.held[:, self.record.lost] - np.nanmean(self.record.values)]
        return lambda form: in_memory(weights @ getattr(self._impulses, form))

    def _near_the_gaps(self, draws: Draws, reference: kinematics.Ground, form: Form) -> Draws:
        def of_change(values: Floats) -> Floats:  # gaps hardly change a long record's trend
            return getattr(self.motion(values, detrend=False), form)

        return long_records.filtered(draws, of_change, self._reach, getattr(reference, form))

    @cached_property
    def _impulses(self) -> kinematics.Ground | None:
        """The motion of the record with its lost samples at its mean, and of a unit at each, if they are few."""
        values, lost = self.record.values, np.flatnonzero(self.record.lost)
        if not 0 < lost.size <= min(MOST_IMPULSES, MOST_IMPULSE_SAMPLES // values.size):
            return None
        filled = np.where(self.record.lost, np.nanmean(values), values)
        return self.motion(np.vstack([filled, np.arange(values.size) == lost[:, None]]))

    @property
    def is_long(self) -> bool:
        """Whether the channel is long, and a gap changes its motion only nearby. With no filter, it drifts on."""
        local = self.record.acceleration_units is None or 0 < FEWEST_REACHES * self._reach < self.record.values.size
        return self.record.values.size >= LONG_SAMPLES and local and not self.record.window

    @property
    def _reach(self) -> int:
        highpass_hz = self.correction.highpass_hz
        return round(REACH_CYCLES / highpass_hz / self.record.dt_s) if highpass_hz else 0

    @property
    def removes_response(self) -> bool:
        return self.record.response is not None and self.correction.highpass_hz > 0

    @property
    def divides_spectra(self) -> bool:
        """Whether the PSD and its like are taken as recorded and divided by the response, with no filter."""
        chosen_for_shaking = self.removes_response and self.correction.basis != "given"
        unfiltered = self.record.ambient or (chosen_for_shaking and is_continuous(self.record))
        return unfiltered and self.record.response is not None

    @property
    def spectral_band_hz(self) -> tuple[float, float]:
        """Where the PSD and its like show the ground."""
        if self.divides_spectra:
            return lowest_shown_hz(self.record), ANTI_ALIAS[0] / (2 * self.record.dt_s)
        return usable_band_hz([self]) if self.removes_response else (0.0, np.inf)

    @cached_property
    def corners_hz(self) -> tuple[float, float]:
        """The band that is left, after the provider's filters and the sensor's limits as well."""
        source, correction = self.record.source, self.correction
        lows = [correction.highpass_hz, source.highpass_hz, self.record.sensor.flat_above_hz]
        highs = [correction.lowpass_hz, source.lowpass_hz, ANTI_ALIAS[0] / (2 * self.record.dt_s)]
        return max(filter(None, lows), default=0.0), min(filter(None, highs))

    def gain(self, frequency_hz: Floats) -> np.ndarray:
        """Of all but the high-pass."""
        lowpass = kinematics.butterworth(frequency_hz / (self.correction.lowpass_hz or np.inf))
        return lowpass * self.inverse_response(frequency_hz)

    def inverse_response(self, frequency_hz: Floats) -> np.ndarray:
        if (response := self.record.response) is None:
            return np.ones_like(frequency_hz)
        sensor = response.at(frequency_hz)
        into_fade = np.interp(2 * self.record.dt_s * frequency_hz, ANTI_ALIAS, [0, 1])
        above = frequency_hz > response.frequency_hz[np.abs(response.gain).argmax()]
        inverse = sensor.conj() / np.abs(sensor).clip(np.where(above, WATER_LEVEL_ABOVE, WATER_LEVEL_BELOW)) ** 2
        return np.cos(np.pi / 2 * into_fade) ** 2 * inverse

    def __str__(self) -> str:
        correction = self.correction
        steps = ["is differentiated to acceleration"] if self.record.quantity == "velocity" else []
        if correction.highpass_hz:
            if window := self.record.window:
                kept_s = stretches(np.array([[window.start, window.stop]]) * self.record.dt_s)
                steps.append(f"is cut to the event's own window, {kept_s}")
            steps.append("loses its linear trend")
            if self.removes_response:
                steps.append("has the instrument's response removed")
            lowpass = f" and low-passed at {correction.lowpass_hz:g} Hz" if correction.lowpass_hz else ""
            filters = f"high-passed at {correction.highpass_hz:g} Hz{lowpass}"
            steps.append(f"is {filters} (zero-phase Butterworth, {kinematics.POLES} poles, padded with zeros)")
        elif correction.basis == "levelled":
            steps.append("is not filtered again, but gets the offset and first velocity with which it does not drift")
        elif correction.basis == "provider":
            steps.append("is taken as the provider corrected it, and integrated from rest")
        else:
            steps.append("is integrated from rest, with no correction or filter")
        return f"Each draw {listed(steps)}. {self._reason}".strip()

    @property
    def _reason(self) -> str:
        correction = self.correction
        reason = _REASONS.get(correction.basis, "")
        if correction.basis == "noise" and correction.at_the_floor:
            reason = "The noise did not set the high-pass, which is the lowest that is allowed for this record."
        if correction.lowpass_hz and correction.basis != "given":
            reason += " Above the low-pass, the signal is under three times the noise."
        return reason


def is_continuous(record: Record) -> bool:
    return record.values.size * record.dt_s >= CONTINUOUS_S


def lowest_shown_hz(record: Record) -> float:
    """Below this frequency the sensor shows too little of the motion; 0 if its response is flat or not known."""
    if record.response is None:
        return 0.0
    shown = np.abs(record.response.gain) >= WEAKEST_GAIN
    return float(f"{record.response.frequency_hz[shown.argmax()]:.2g}")


def in_spectral_band(processings: Sequence[Processing], frequency_hz: Floats) -> Mask:
    lows_hz, highs_hz = zip(*(each.spectral_band_hz for each in processings), strict=True)
    return (frequency_hz >= max(lows_hz)) & (frequency_hz <= min(highs_hz))


def usable_band_hz(processings: Sequence[Processing]) -> tuple[float, float]:
    """The frequencies that every channel's filters leave alone."""
    lows_hz, highs_hz = zip(*(each.corners_hz for each in processings), strict=True)
    return USABLE_MARGIN * max(lows_hz), min(highs_hz)
