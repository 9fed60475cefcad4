"""Acceleration with the velocity and displacement that belong to it. Arrays are (..., time)."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lightning_app.records import Floats

POLES = 4
PEAKS_KEPT = 0.02  # as a share of their size
LEAD_IN_CYCLES = 2  # of the displacement, over which reaching the PGD takes a sixth of the PGV

Gain = Callable[[Floats], NDArray]  # of frequencies above 0 Hz


class Filtered:
    """Motion through a filter that removes the longest periods, integrated in the frequency domain."""

    def __init__(self, acceleration: Floats, dt_s: float, highpass_hz: float, gain: Gain | None = None) -> None:
        self._samples = samples = acceleration.shape[-1]
        # The filter's transients need zeros to die away in. The cap bounds the work for a corner far below 1/duration.
        padding = min(round(1.5 * POLES / highpass_hz / dt_s), max(4 * samples, 2**15))
        self._padded = fft.next_fast_len(samples + padding, real=True)
        frequency_hz = fft.rfftfreq(self._padded, dt_s)[1:]
        passed = butterworth(highpass_hz / frequency_hz) * (gain(frequency_hz) if gain else 1)
        self._spectrum = fft.rfft(acceleration, self._padded)
        self._spectrum *= np.append(0, passed)
        self._integral = np.append(0, 1 / (2j * np.pi * frequency_hz))

    @cached_property
    def acceleration(self) -> Floats:
        return self._in_time(self._spectrum)

    @cached_property
    def velocity(self) -> Floats:
        return self._in_time(self._spectrum * self._integral)

    @cached_property
    def displacement(self) -> Floats:
        return self._in_time(self._spectrum * self._integral**2)

    def _in_time(self, spectrum: NDArray) -> Floats:
        return fft.irfft(spectrum, self._padded)[..., : self._samples]


class FromRest:
    """Motion as a structural program takes it: integrated from rest by the trapezoidal rule."""

    def __init__(self, acceleration: Floats, dt_s: float) -> None:
        self.acceleration = acceleration
        self.velocity = integral(acceleration, dt_s)
        self.displacement = integral(self.velocity, dt_s)


class Levelled(FromRest):
    """Motion with the offset, first velocity and first displacement that leave the least displacement."""

    def __init__(self, acceleration: Floats, dt_s: float) -> None:
        super().__init__(acceleration, dt_s)
        place, per_s = _places(acceleration.shape[-1], dt_s)
        level, slope, curve = _fitted(self.displacement, place, 2)
        self.acceleration = acceleration - 2 * curve * per_s**2
        self.velocity -= (slope + 2 * curve * place) * per_s
        self.displacement -= level + slope * place + curve * place**2


Ground = Filtered | FromRest


def butterworth(ratio: Floats) -> Floats:
    """The gain of a low-pass at frequency over its corner. The inverse ratio gives a high-pass."""
    return 1 / np.hypot(1, ratio**POLES)


def detrended(values: Floats) -> Floats:
    """Less the straight line that fits best."""
    place, _ = _places(values.shape[-1], 1.0)
    line = np.concatenate(_fitted(values, place, 1), axis=-1) @ np.stack([np.ones_like(place), place])
    return np.subtract(values, line, out=line)


def windowed(values: Floats, start: int, stop: int, fades: tuple[int, int]) -> Floats:
    """Zero but for one stretch, which loses its own trend and fades in and out over so many samples."""
    kept = np.zeros_like(values)
    kept[..., start:stop] = detrended(values[..., start:stop])
    for end, samples in zip((kept[..., start:stop], kept[..., start:stop][..., ::-1]), fades, strict=True):
        samples = min(samples, end.shape[-1])
        end[..., :samples] *= np.sin(np.linspace(0, np.pi / 2, samples, endpoint=False)) ** 2
    return kept


def started_from_rest(ground: Ground, dt_s: float, lead_in: int = 0) -> tuple[Floats, float]:
    """One record's acceleration, pushed at its start so that integrating from rest gives its displacement.

    Filtered motion has begun before the first sample. A program that starts from rest misses that velocity, and
    drifts. It is supplied here over two of the record's own cycles or, if that moves its peaks, over whichever
    length moves them least. With `lead_in` samples put before the record, the push lies in those alone.

    Returns:
        The acceleration, and the largest share by which the push changes PGA, PGV, PGD or the record's energy.
    """
    acceleration, samples = np.pad(ground.acceleration, (lead_in, 0)), ground.acceleration.size
    unpushed = FromRest(acceleration, dt_s)
    # The velocity to aim at is the trapezoidal rule's, which no push can mend.
    velocity = unpushed.velocity[lead_in:] + (ground.velocity - unpushed.velocity[lead_in:]).mean()
    peaks = _peaks(ground.acceleration, velocity, ground.displacement)
    if samples < 16 or not peaks.all():
        return acceleration, 0.0
    drift = np.pad(ground.displacement, (lead_in, 0)) - unpushed.displacement
    cycle = 2 * np.pi * np.sqrt(peaks[2] / peaks[0]) / dt_s
    place, best, least = np.arange(acceleration.size), acceleration, np.inf
    for length in np.clip([2 * cycle, *np.geomspace(cycle / 32, 32 * cycle, 21)], 3, lead_in or samples // 4):
        # Half a sine leaves a velocity, and a whole one a displacement.
        end = lead_in or length
        phases = np.array([(place - end) / length + 1, 2 * place / end]).clip(0, [[1], [2]])
        pushes, after = np.sin(np.pi * phases) * (place < end), place >= end
        amounts = np.linalg.lstsq(FromRest(pushes, dt_s).displacement[:, after].T, drift[after])[0]
        pushed = FromRest(acceleration + amounts @ pushes, dt_s)
        moved = np.abs(_peaks(pushed.acceleration, pushed.velocity, pushed.displacement) / peaks - 1).max()
        # A strong push among the record's own cycles changes its response spectrum, even where it spares the peaks.
        moved = max(moved, np.sum((amounts @ pushes)[lead_in:] ** 2) / np.sum(acceleration**2))
        if moved < least:
            best, least = pushed.acceleration, moved
        if least < PEAKS_KEPT:
            break
    return best, float(least)


def lead_in_s(ground: Ground, dt_s: float) -> int:
    """The whole seconds that must be put before a record to start it from rest: none, if it has room for the push."""
    if started_from_rest(ground, dt_s)[1] < PEAKS_KEPT:
        return 0
    _, pgv, pgd = _peaks(ground.acceleration, ground.velocity, ground.displacement)
    return math.ceil(LEAD_IN_CYCLES * 2 * np.pi * pgd / pgv)


def _peaks(*motions: Floats) -> Floats:
    return np.abs(motions).max(axis=-1)


def differentiate(values: Floats, dt_s: float) -> Floats:
    """The band-limited derivative; finite differences would damp high frequencies."""
    length = values.shape[-1]
    slope = (values[..., -1:] - values[..., :1]) / (length - 1)
    level = values - values[..., :1] - slope * np.arange(length)
    # The record runs on until it has a length that transforms quickly, and fades out as its upturned mirror image.
    total = fft.next_fast_len(length + min(2 * (length - 1), 1024), real=True)
    reach = min((total - length) // 2, length - 1)
    fade = np.cos(np.pi / 2 * np.arange(1, reach + 1) / (reach + 1)) ** 2
    padded = np.zeros((*values.shape[:-1], total))
    padded[..., :length] = level
    padded[..., length : length + reach] = -level[..., ::-1][..., 1 : reach + 1] * fade
    padded[..., total - reach :] = (-level[..., 1 : reach + 1] * fade)[..., ::-1]
    spectrum = fft.rfft(padded) * (2j * np.pi * fft.rfftfreq(total))
    return (fft.irfft(spectrum, total)[..., :length] + slope) / dt_s


def integral(values: Floats, dt_s: float) -> Floats:
    return (np.cumsum(values, axis=-1) - (values + values[..., :1]) / 2) * dt_s


def _places(samples: int, dt_s: float) -> tuple[Floats, float]:
    """Time scaled to run from -1 to 1, and how fast it then runs."""
    return np.linspace(-1, 1, samples), 2 / (max(samples - 1, 1) * dt_s)


def _fitted(values: Floats, place: Floats, degree: int) -> Floats:
    """(power, ..., 1): the coefficients of the polynomial that fits each row best."""
    basis = np.stack([place**power for power in range(degree + 1)])
    return np.moveaxis(values @ basis.T @ np.linalg.pinv(basis @ basis.T), -1, 0)[..., None]
