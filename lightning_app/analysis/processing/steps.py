"""What turns recorded samples into ground motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lightning_app.numerics.ground_motion import kinematics
from lightning_app.numerics.ground_motion.superposition import Linear, superposing
from lightning_app.records import SI_UNITS, Floats, Record
from lightning_app.records.phrases import listed

SLOWEST_ACCELEROGRAM_DT_S = 0.1
USABLE_MARGIN = 1.25  # between a corner and the periods that it leaves alone, as in the NGA databases
ANTI_ALIAS = (0.8, 0.9)  # shares of the Nyquist frequency, between which a recorder's filter is not undone but faded
# The least gain that is divided by. Below its band a sensor falls off gently, and the high-pass holds the noise down.
WATER_LEVEL_BELOW, WATER_LEVEL_ABOVE = 1e-4, 0.05

Basis = Literal["off", "provider", "levelled", "need", "noise", "default", "motion", "given"]
_REASONS: dict[Basis, str] = {
    "need": "The provider has corrected this record, but its fills or its rounding would drift with less of a filter.",
    "noise": "The corners are where the signal falls to three times the noise before the event.",
    "default": "There is too little noise before the event to choose the corner by, so it is the default.",
    "motion": "The usual corner would cut into this record's long periods, so it lies where they have died away.",
}


def is_seismic(record: Record) -> bool:
    """Whether the record shows ground acceleration or velocity in SI units, and so has intensity measures."""
    in_si = record.quantity in ("acceleration", "velocity") and record.units == SI_UNITS[record.quantity]
    return in_si and not record.faults


def acceleration_units(record: Record) -> str | None:
    """None if the record cannot be taken as ground motion.

    A record that states no units gets a response spectrum, labelled "unknown", unless it is known to be
    something else or is sampled too slowly for an accelerogram.
    """
    if is_seismic(record):
        return SI_UNITS["acceleration"]
    unstated = record.units == "unknown" and record.quantity in ("acceleration", "unknown")
    return record.units if unstated and not record.faults and record.dt_s <= SLOWEST_ACCELEROGRAM_DT_S else None


@dataclass(frozen=True)
class Correction:
    """What is done about baseline and noise, and on what basis. A high-pass corner of 0 is no filter.

    Attributes:
        lowest_hz: A lower corner that would do the channel no harm, should another channel need it.
    """

    basis: Basis
    highpass_hz: float = 0.0
    lowpass_hz: float | None = None
    lowest_hz: float | None = None


@dataclass(frozen=True, eq=False)
class Processing:
    """The steps that every draw of a channel, and its zero fill, go through. They are linear."""

    record: Record
    correction: Correction

    def __reduce__(self) -> tuple:
        """Pickled without what it has worked out."""
        return Processing, (self.record, self.correction)

    def motion(self, recorded: Floats, detrend: bool = True) -> kinematics.Ground:
        """The acceleration, velocity and displacement of (..., time) values in the record's units."""
        dt_s, correction = self.record.dt_s, self.correction
        values = kinematics.differentiate(recorded, dt_s) if self.record.quantity == "velocity" else recorded
        if correction.highpass_hz:
            values = kinematics.detrended(values) if detrend else values
            return kinematics.Filtered(values, dt_s, correction.highpass_hz, self._gain)
        return (
            kinematics.Levelled(values, dt_s) if correction.basis == "levelled" else kinematics.FromRest(values, dt_s)
        )

    @cached_property
    def motion_of_draws(self) -> Linear:
        return superposing(self.motion, self.record)

    @property
    def removes_response(self) -> bool:
        return self.record.response is not None and self.correction.highpass_hz > 0

    @cached_property
    def corners_hz(self) -> tuple[float, float]:
        """The band that is left, after the provider's filters and the sensor's limits as well."""
        metadata, correction = self.record.metadata, self.correction
        lows = [correction.highpass_hz, metadata.get("provider_highpass_hz"), metadata.get("flat_above_hz")]
        highs = [correction.lowpass_hz, metadata.get("provider_lowpass_hz"), ANTI_ALIAS[0] / (2 * self.record.dt_s)]
        return max(map(float, filter(None, lows)), default=0.0), min(map(float, filter(None, highs)))

    def _gain(self, frequency_hz: Floats) -> np.ndarray:
        lowpass_hz, response = self.correction.lowpass_hz, self.record.response
        gain = kinematics.butterworth(frequency_hz / (lowpass_hz or np.inf))
        if response is None:
            return gain
        sensor = response.at(frequency_hz)
        into_fade = np.interp(2 * self.record.dt_s * frequency_hz, ANTI_ALIAS, [0, 1])
        above = frequency_hz > response.frequency_hz[np.abs(response.gain).argmax()]
        inverse = sensor.conj() / np.abs(sensor).clip(np.where(above, WATER_LEVEL_ABOVE, WATER_LEVEL_BELOW)) ** 2
        return gain * np.cos(np.pi / 2 * into_fade) ** 2 * inverse

    def __str__(self) -> str:
        correction = self.correction
        steps = ["is differentiated to acceleration"] if self.record.quantity == "velocity" else []
        if correction.highpass_hz:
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
        return f"Each draw {listed(steps)}. {_REASONS.get(correction.basis, '')}".strip()


def usable_band_hz(processings: Sequence[Processing]) -> tuple[float, float]:
    """The frequencies that every channel's filters leave alone."""
    lows_hz, highs_hz = zip(*(each.corners_hz for each in processings), strict=True)
    return USABLE_MARGIN * max(lows_hz), min(highs_hz)
