"""Intensity measures of ground motion, and the processing that keeps velocity and displacement from drifting."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats
from lightning_app.numerics.spectra import complete_samples
from lightning_app.numerics.units import G_M_S2

HIGHPASS_HZ = 0.1
POLES = 4

# name: (label, units)
MEASURES = {
    "pga": ("PGA", "m/s2"),
    "pgv": ("PGV", "m/s"),
    "pgd": ("PGD", "m"),
    "arias": ("Arias intensity", "m/s"),
    "cav": ("CAV", "m/s"),
    "d5_75": ("Duration 5-75%", "s"),
    "d5_95": ("Duration 5-95%", "s"),
}


def intensity_measures(
    acceleration_m_s2: ArrayLike, dt_s: float, highpass_hz: float = HIGHPASS_HZ
) -> dict[str, Floats]:
    """Each of `MEASURES` for (..., time) acceleration, as (...). Only PGV and PGD are filtered."""
    acceleration = complete_samples(acceleration_m_s2, dt_s)
    velocity, displacement = integrate(acceleration, dt_s, highpass_hz)
    size, square = np.abs(acceleration), acceleration**2
    energy = np.cumsum(square, axis=-1) - (square + square[..., :1]) / 2  # by the trapezoidal rule
    start, middle, end = (_crossing(energy, share) * dt_s for share in (0.05, 0.75, 0.95))
    return {
        "pga": size.max(axis=-1),
        "pgv": np.abs(velocity).max(axis=-1),
        "pgd": np.abs(displacement).max(axis=-1),
        "arias": np.pi / (2 * G_M_S2) * energy[..., -1] * dt_s,
        "cav": np.trapezoid(size, dx=dt_s),
        "d5_75": middle - start,
        "d5_95": end - start,
    }


def integrate(acceleration: Floats, dt_s: float, highpass_hz: float = HIGHPASS_HZ) -> tuple[Floats, Floats]:
    """Velocity and displacement of (..., time) acceleration, through a zero-phase Butterworth high-pass."""
    check_corner(highpass_hz)
    if highpass_hz >= 0.5 / dt_s:
        raise InputError(
            f"a high-pass corner of {highpass_hz:g} Hz leaves nothing of a record whose frequencies end at "
            f"{0.5 / dt_s:g} Hz; lower --highpass (highpass_hz=)"
        )
    length = acceleration.shape[-1]
    # The filter's transients need zeros to die away in. The cap bounds the work for a corner far below 1/duration.
    padding = min(round(1.5 * POLES / highpass_hz / dt_s), max(4 * length, 2**15))
    padded = fft.next_fast_len(length + padding, real=True)
    frequency_hz = fft.rfftfreq(padded, dt_s)[1:]
    per_integral = np.append(0, 1 / (2j * np.pi * frequency_hz))
    gain = np.append(0, 1 / np.hypot(1, (highpass_hz / frequency_hz) ** POLES))
    velocity = fft.rfft(acceleration, padded) * (gain * per_integral)
    return fft.irfft(velocity, padded)[..., :length], fft.irfft(velocity * per_integral, padded)[..., :length]


def check_corner(highpass_hz: float) -> None:
    if not 0 < highpass_hz < np.inf:
        raise InputError(f"the high-pass corner must be a positive frequency, not {highpass_hz} Hz")


def differentiate(values: Floats, dt_s: float) -> Floats:
    """The band-limited derivative of (..., time) samples; finite differences would damp high frequencies."""
    length = values.shape[-1]
    slope = (values[..., -1:] - values[..., :1]) / (length - 1)
    level = values - values[..., :1] - slope * np.arange(length)
    # With both ends at zero, the record and its upturned mirror image join with no step and no kink.
    spectrum = fft.rfft(np.concatenate([level, -level[..., -2:0:-1]], axis=-1))
    return (fft.irfft(spectrum * (2j * np.pi * fft.rfftfreq(2 * length - 2)))[..., :length] + slope) / dt_s


def _crossing(energy: Floats, share: float) -> Floats:
    """The fractional sample at which rising `energy` reaches a share of its last value."""
    target = share * energy[..., -1:]
    after = np.maximum((energy >= target).argmax(axis=-1, keepdims=True), 1)
    low, high = np.take_along_axis(energy, after - 1, -1), np.take_along_axis(energy, after, -1)
    return (after - 1 + np.divide(target - low, high - low, out=np.zeros_like(low), where=high > low))[..., 0]
