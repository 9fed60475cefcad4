"""The evolutionary power spectral density, by the Morlet wavelet transform."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.record import Floats
from lightning_app.numerics.spectra import complete_samples

OMEGA_0 = 6.0  # a wavelet's frequency over the standard deviation of its Gaussian spectrum
VOICES = 8  # frequencies per octave
REACH = 3.0  # standard deviations at which a wavelet's spectrum is cut; its power there is e⁻⁹ of the peak


def epsd(values: ArrayLike, dt_s: float, time_steps: int | None = None) -> EvolutionarySpectrum:
    """One-sided Morlet evolutionary PSD of (..., time) samples about their mean, in their units squared per Hz.

    The trapezoidal integral over frequency and time is the record's energy, Σ(x − mean)²·dt. The record is
    mirrored at its ends, so no energy leaks out of it and the coda cannot wrap round onto the first arrival.

    Args:
        values: A record or an ensemble.
        dt_s: The time step.
        time_steps: Into how many steps the duration is cut; the density is averaged over each.
            By default 256 to 1,024, growing with the record.
    """
    samples = complete_samples(values, dt_s)
    length = samples.shape[-1]
    if time_steps is None:
        time_steps = min(length, int(np.clip(2 ** (length // 16).bit_length() // 2, 256, 1024)))
    if time_steps < 1:
        raise InputError(f"an evolutionary PSD needs at least one time step, not {time_steps}")

    # The Fourier transform of the mirrored record is its cosine transform, at frequencies k / (2·duration).
    cosines = fft.dct(samples - samples.mean(axis=-1, keepdims=True), norm="ortho")
    # Single precision is twice as fast, and ample once the scale is set aside.
    scale = np.maximum(np.abs(cosines).max(axis=-1, keepdims=True), np.finfo(float).tiny)
    cosines = (cosines / scale).astype(np.float32)
    centres, wavelets = _filter_bank(length)
    density = np.empty((*samples.shape[:-1], len(centres), time_steps + 1))
    for row, (start, gain) in enumerate(wavelets):
        density[..., row, :] = _envelope_power(cosines[..., start : start + len(gain)] * gain, time_steps)
    density *= 2 * dt_s * scale[..., None] ** 2
    duration_s = length * dt_s
    return EvolutionarySpectrum(centres / (2 * duration_s), np.linspace(0, duration_s, time_steps + 1), density)


@lru_cache(maxsize=2)
def _filter_bank(length: int) -> tuple[Floats, list[tuple[int, NDArray[np.float32]]]]:
    """Centre frequencies as cosine indices, and each wavelet's first index and gains."""
    centres = np.unique(np.round(length * 2.0 ** (-np.arange(VOICES * np.log2(length) + 1) / VOICES)).clip(1))
    weights = np.convolve(np.diff(centres), [0.5, 0.5])  # of the trapezoidal rule
    powers, total = [], np.zeros(length)
    for centre, weight in zip(centres, weights, strict=True):
        spread = centre / OMEGA_0
        index = np.arange(int(centre - REACH * spread + 0.5), min(int(centre + REACH * spread) + 1, length))
        # What a wavelet would hold past the Nyquist frequency folds back below it.
        power = sum(np.exp(-(((image - centre) / spread) ** 2)) for image in (index, 2 * length - index))
        power = power / np.sum(power)
        powers.append((index, power))
        total[index] += weight * power
    # A tight frame: each frequency's energy is shared out among the wavelets, and none is gained or lost.
    return centres, [(index[0], np.sqrt(power / total[index]).astype(np.float32)) for index, power in powers]


def _envelope_power(cosines: NDArray[np.float32], time_steps: int) -> NDArray[np.float32]:
    """The squared envelope of one band, averaged about each of `time_steps + 1` times.

    An envelope does not change when its band moves down to zero frequency, so a transform as long as the band
    is wide gives it, at a fraction of the record's sampling rate.
    """
    half = fft.next_fast_len(-(-cosines.shape[-1] // (4 * time_steps)), real=True)
    coefficients = fft.rfft(cosines, 4 * half * time_steps)
    power = coefficients.real**2 + coefficients.imag**2
    between = (power[..., :-1] + power[..., 1:]).reshape(*power.shape[:-1], 2 * time_steps, half)
    halves = np.einsum("...i->...", between) / np.float32(4 * half)
    halves = np.concatenate([halves[..., :1], halves, halves[..., -1:]], axis=-1)
    return halves[..., ::2] + halves[..., 1::2]
