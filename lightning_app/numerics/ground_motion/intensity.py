"""Intensity measures of ground motion."""

import numpy as np
from numpy.typing import ArrayLike

from lightning_app.numerics.ground_motion.kinematics import Filtered
from lightning_app.numerics.spectra.stationary import complete_samples
from lightning_app.records import G_M_S2, Floats, InputError, option

HIGHPASS_HZ = 0.1
DURATION_SHARES = (0.05, 0.75, 0.95)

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
    check_corner(highpass_hz, 0.5 / dt_s)
    filtered = Filtered(acceleration, dt_s, highpass_hz)
    return of_motion(acceleration, filtered.velocity, filtered.displacement, dt_s)


def of_motion(acceleration: Floats, velocity: Floats, displacement: Floats, dt_s: float) -> dict[str, Floats]:
    """Each of `MEASURES` for (..., time) motion that is already processed."""
    size, square = np.abs(acceleration), acceleration**2
    energy = np.cumsum(square, axis=-1) - (square + square[..., :1]) / 2  # by the trapezoidal rule
    return {
        "pga": size.max(axis=-1),
        "pgv": np.abs(velocity).max(axis=-1),
        "pgd": np.abs(displacement).max(axis=-1),
        "cav": np.trapezoid(size, dx=dt_s),
        **of_energy(energy[..., -1], np.array([_crossing(energy, share) for share in DURATION_SHARES]), dt_s),
    }


def of_energy(total: Floats, crossings: Floats, dt_s: float) -> dict[str, Floats]:
    """From the sum of squared acceleration, and the samples at which it reaches each of `DURATION_SHARES`."""
    start, middle, end = crossings * dt_s
    return {"arias": np.pi / (2 * G_M_S2) * total * dt_s, "d5_75": middle - start, "d5_95": end - start}


def check_corner(highpass_hz: float, top_hz: float = np.inf) -> None:
    """Refuse a high-pass corner that is no frequency below `top_hz`."""
    if not 0 < highpass_hz < np.inf:
        raise InputError(
            f"the high-pass corner must be a positive frequency, not {highpass_hz} Hz; "
            f"for no filter, give {option('process', False)}"
        )
    if highpass_hz >= top_hz:
        raise InputError(
            f"a high-pass corner of {highpass_hz:g} Hz leaves nothing of a record whose frequencies end at "
            f"{top_hz:g} Hz; lower {option('highpass_hz')}"
        )


def _crossing(energy: Floats, share: float) -> Floats:
    """The fractional sample at which rising `energy` reaches a share of its last value."""
    target = share * energy[..., -1:]
    after = np.maximum((energy >= target).argmax(axis=-1, keepdims=True), 1)
    low, high = np.take_along_axis(energy, after - 1, -1), np.take_along_axis(energy, after, -1)
    return (after - 1 + np.divide(target - low, high - low, out=np.zeros_like(low), where=high > low))[..., 0]
