"""Intensity measures of ground motion. One that is added here reaches result.nc, the tables and the report.

They are taken of `Draws`, at a cost that follows the gaps and not the length, and so serve long records too.
"""

import numpy as np
from numpy.typing import ArrayLike

from lightning_app.numerics.draws import BRIDGE, Draws, complete_samples, in_memory, tiles
from lightning_app.numerics.ground_motion.kinematics import Filtered, integral
from lightning_app.records import G_M_S2, Floats, InputError, option

HIGHPASS_HZ = 0.1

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
ENERGY_MEASURES = tuple(name for name in MEASURES if name not in ("pga", "pgv", "pgd"))  # which add up over time


def intensity_measures(
    acceleration_m_s2: ArrayLike, dt_s: float, highpass_hz: float = HIGHPASS_HZ
) -> dict[str, Floats]:
    """Each of `MEASURES` for (..., time) acceleration, as (...). Only PGV and PGD are filtered."""
    acceleration = complete_samples(acceleration_m_s2, dt_s)
    check_corner(highpass_hz, 0.5 / dt_s)
    filtered = Filtered(acceleration, dt_s, highpass_hz)
    found = of_motion(in_memory(acceleration), in_memory(filtered.velocity), in_memory(filtered.displacement), dt_s)
    return {name: values.reshape(acceleration.shape[:-1])[()] for name, values in found.items()}


def of_motion(acceleration: Draws, velocity: Draws, displacement: Draws, dt_s: float) -> dict[str, Floats]:
    """Each of `MEASURES`, as (draw,), for motion that is already processed."""
    sums = _Sums(acceleration)
    start_s, middle_s, end_s = sums.reached(0.05, 0.75, 0.95) * dt_s
    return {
        "pga": sums.peak,
        "pgv": largest(velocity),
        "pgd": largest(displacement),
        "arias": np.pi / (2 * G_M_S2) * sums.energy * dt_s,
        "cav": sums.area * dt_s,
        "d5_75": middle_s - start_s,
        "d5_95": end_s - start_s,
    }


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


def largest(draws: Draws) -> Floats:
    """(draw,) the largest size of a sample."""
    peaks = np.full(len(draws), np.abs(draws.reference).max(where=~draws.varied, initial=0))
    for start, stop in tiles(draws.varied, bridge=BRIDGE):
        for rows, window in draws.windows(start, stop):
            peaks[rows] = np.max([peaks[rows], window.max(axis=-1), -window.min(axis=-1)], axis=0)
    return peaks


class _Sums:
    """Each draw's `peak`, and its `area` and `energy` by the trapezoidal rule with a step of 1, in one pass."""

    def __init__(self, draws: Draws) -> None:
        self._draws, reference = draws, draws.reference
        # The first and the last sample of each stretch in which the draws differ. Neighbours share a sample.
        self._pieces = list(tiles(draws.varied[:-1] | draws.varied[1:], bridge=BRIDGE))
        self._shared = integral(reference**2, 1.0)
        self._gained = np.zeros((len(draws), len(self._pieces) + 1))  # energy beyond that, before each piece
        self.peak = np.full(len(draws), np.abs(reference).max(where=~draws.varied, initial=0))
        self.area = np.full(len(draws), np.trapezoid(np.abs(reference)))
        for index, (first, last) in enumerate(self._pieces):
            weights = np.r_[0.5, np.ones(last - first - 1), 0.5]
            shared = np.abs(reference[first : last + 1])
            for rows, window in draws.windows(first, last + 1):
                size = np.abs(window)
                self.peak[rows] = np.maximum(self.peak[rows], size.max(axis=-1))
                self.area[rows] += size @ weights - shared @ weights
                self._gained[rows, index + 1] = self._gained[rows, index] + size**2 @ weights - shared**2 @ weights
        self.energy = self._shared[-1] + self._gained[:, -1]

    def reached(self, *shares: float) -> Floats:
        """(share, draw) the fractional sample at which the energy reaches each share of its total."""
        firsts, lasts = np.array([*self._pieces, (self._shared.size - 1,) * 2]).T
        targets = np.outer(self.energy, shares)
        at_lasts = self._shared[lasts[:-1]] + self._gained[:, 1:]
        piece = (at_lasts[:, None] < targets[..., None]).sum(axis=-1)  # the first that ends past the target
        targets -= np.take_along_axis(self._gained, piece, axis=1)
        found = _crossing(self._shared, targets)  # which is right where that lies before the piece
        inside = (targets > self._shared[firsts[piece]]) & (piece < len(self._pieces))
        for index in np.unique(piece[inside]):
            first, here = firsts[index], inside & (piece == index)
            for rows, window in self._draws.windows(first, lasts[index] + 1):
                for row, own in enumerate(integral(window**2, 1.0), rows.start):
                    found[row, here[row]] = first + _crossing(own, targets[row, here[row]] - self._shared[first])
        return found.T


def _crossing(rising: Floats, targets: Floats) -> Floats:
    after = np.searchsorted(rising, targets).clip(1, rising.size - 1)
    low, step = rising[after - 1], rising[after] - rising[after - 1]
    return after - 1 + np.divide(targets - low, step, out=np.zeros_like(low), where=step > 0)
