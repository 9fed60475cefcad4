"""The evolutionary power spectral density, by the continuous wavelet transform."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.draws import complete_samples
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.spectra.mother_wavelets import Mother, mother
from lightning_app.records import Floats, InputError

LONGEST_KEPT = 2**17  # samples, of a record whose wavelets are kept for the next

Wavelet = tuple[int, NDArray[np.float32]]  # its first cosine index, and its gains from there


def epsd(
    values: ArrayLike, dt_s: float, time_steps: int | None = None, wavelet: str | None = None
) -> EvolutionarySpectrum:
    """One-sided evolutionary PSD of (..., time) samples about their mean, in their units squared per Hz.

    The trapezoidal integral over frequency and time is the record's energy, Σ(x − mean)²·dt. The record is
    mirrored at its ends, so no energy leaks out of it and the coda cannot wrap round onto the first arrival.

    Args:
        values: A record or an ensemble.
        dt_s: The time step.
        time_steps: Into how many steps the duration is cut; the density is averaged over each.
            By default 256 to 1,024, growing with the record.
        wavelet: The name of a complex wavelet of PyWavelets, such as "cmor0.5-1" to resolve time more finely, or
            "cmor10-1" to resolve frequency. By default the Morlet wavelet with ω₀ = 6, which is about "cmor1.8-1".
            A wide band keeps a sine's mean period, but the density peaks below its frequency: by a quarter with
            "cgau1", and by half with "shan1.5-1".
    """
    samples = complete_samples(values, dt_s)
    length = samples.shape[-1]
    if time_steps is None:
        time_steps = usual_time_steps(length)
    if time_steps < 1:
        raise InputError(f"an evolutionary PSD needs at least one time step, not {time_steps}")

    # The Fourier transform of the mirrored record is its cosine transform, at frequencies k / (2·duration).
    cosines = fft.dct(samples - samples.mean(axis=-1, keepdims=True), norm="ortho")
    centres = centres_of(length, mother(wavelet).voices)
    wavelets = kept_filter_bank(length, wavelet) if length <= LONGEST_KEPT else filter_bank(length, wavelet)
    density = band_densities(cosines.reshape(-1, length), dt_s, wavelets, centres.size, time_steps)
    duration_s = length * dt_s
    axes = centres / (2 * duration_s), np.linspace(0, duration_s, time_steps + 1)
    return EvolutionarySpectrum(*axes, density.reshape(*samples.shape[:-1], *density.shape[1:]))


def usual_time_steps(length: int) -> int:
    return min(length, int(np.clip(2 ** (length // 16).bit_length() // 2, 256, 1024)))


def centres_of(length: int, voices: int) -> Floats:
    """The wavelets' rising frequencies, as cosine indices. The last is the Nyquist frequency."""
    return np.unique(np.round(length * 2.0 ** (-np.arange(voices * np.log2(length) + 1) / voices)).clip(1))


def filter_bank(length: int, wavelet: str | None, count: int | None = None) -> Iterator[Wavelet]:
    """The lowest `count` wavelets, or all, one at a time: together they are twelve times the record's size or more."""
    shape = mother(wavelet)
    centres = centres_of(length, shape.voices)
    weights = np.convolve(np.diff(centres), [0.5, 0.5])  # of the trapezoidal rule
    total = np.zeros(length, np.float32)
    overlapping = centres * shape.low < centres[:count][-1] * shape.high + 1
    for centre, weight in zip(centres[overlapping], weights[overlapping], strict=True):
        start, power = _scaled(shape, float(centre), length)
        total[start : start + power.size] += float(weight) * power
    # A tight frame: each frequency's energy is shared out among the wavelets, and none is gained or lost.
    for centre in centres[:count]:
        start, power = _scaled(shape, float(centre), length)
        yield start, np.sqrt(power / total[start : start + power.size])


@lru_cache(maxsize=8)
def kept_filter_bank(length: int, wavelet: str | None) -> list[Wavelet]:
    return list(filter_bank(length, wavelet))


def _scaled(shape: Mother, centre: float, length: int) -> Wavelet:
    """A wavelet's first index, and its power from there, which adds up to 1."""
    start = min(max(int(centre * shape.low + 0.5), 1), length - 1)
    stop = min(int(centre * shape.high) + 1, length)
    frequency = np.arange(start, stop, dtype=np.float32) / centre
    power = shape.power(frequency)
    if stop == length:  # what it would hold past the Nyquist frequency folds back below it
        power += shape.power(2 * length / centre - frequency)
    return start, (power / power.sum()).astype(np.float32)


def band_densities(cosines: Floats, dt_s: float, wavelets: Iterable[Wavelet], count: int, time_steps: int) -> Floats:
    """(row, wavelet, time) from (row, index) cosines: each band's squared envelope, averaged about each time.

    An envelope does not change when its band moves down to zero frequency, so a transform as long as the band
    is wide gives it, at a fraction of the record's sampling rate.
    """
    # Single precision is twice as fast, and ample once the scale is set aside.
    scale = np.maximum(np.abs(cosines).max(axis=-1), np.finfo(float).tiny)
    singles = (cosines / scale[:, None]).astype(np.float32)
    density = np.empty((len(cosines), count, time_steps + 1))
    for row, (start, gain) in enumerate(wavelets):
        half = fft.next_fast_len(-(-gain.size // (4 * time_steps)), real=True)
        band = np.zeros((len(cosines), 4 * half * time_steps), np.float32)
        np.multiply(singles[:, start : start + gain.size], gain, out=band[:, : gain.size])
        _average_power(fft.rfft(band).view(np.float32), half, 2 * dt_s * scale**2, density, row)
    return density


@compiled
def _average_power(envelope: NDArray[np.float32], half: int, gain: Floats, density: Floats, row: int) -> None:
    """By the trapezoidal rule over `half` points on each side of each time. Real and imaginary parts alternate."""
    steps = density.shape[2] - 1
    power = np.empty(envelope.shape[1] // 2, np.float32)
    for draw in range(len(envelope)):
        parts = envelope[draw]
        for point in range(len(power)):
            power[point] = parts[2 * point] ** 2 + parts[2 * point + 1] ** 2
        for time in range(steps + 1):
            first, last = np.uintp(max(2 * time - 1, 0) * half), np.uintp(min(2 * time + 1, 2 * steps) * half)
            total = 0.5 * (power[last] - power[first])
            for point in range(first, last):
                total += power[point]
            density[draw, row, time] = total * gain[draw] / (last - first)
