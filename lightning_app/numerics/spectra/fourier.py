"""The Fourier amplitude of one channel, and the effective amplitude of two horizontals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lightning_app.numerics.draws import Draws, as_draws
from lightning_app.numerics.spectra.long_spectra import band_energies
from lightning_app.numerics.spectra.stationary import BANDS_PER_OCTAVE, in_bands, power
from lightning_app.records import Floats

EAS_HZ = (0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0)
EAS_BANDWIDTH = 188.5  # Konno and Ohmachi's b, as in PEER's NGA databases
EAS_LOBES = 3  # of that window on each side, beyond which a ten-thousandth of its weight lies
EAS_PADDING = 4  # times the length, so that the amplitude is nearly straight between bins


class FourierSpectrum(NamedTuple):
    """Amplitudes of shape (..., frequency), in the record's units times seconds."""

    frequency_hz: Floats
    amplitude: Floats


def fourier_amplitude(
    values: ArrayLike | Draws, dt_s: float, bands_per_octave: int | None = BANDS_PER_OCTAVE
) -> FourierSpectrum:
    """|DFT|·dt of (..., time) samples above 0 Hz, as the root mean square over each band (None: unsmoothed)."""
    draws = as_draws(values, dt_s)
    frequency_hz = fft.rfftfreq(draws.reference.size, dt_s)[1:]
    transform = fft.rfft(draws.reference if draws.held is None else draws.held)[..., 1:]
    energy = power(transform)
    if bands_per_octave is not None:
        frequency_hz, energy = in_bands(frequency_hz, energy, bands_per_octave)
    if draws.held is None:
        energy = band_energies(draws, dt_s, transform, frequency_hz, energy)
    return FourierSpectrum(frequency_hz, np.sqrt(energy).reshape(*draws.shape, -1) * dt_s)


def effective_amplitude(first: Floats, second: Floats, dt_s: float) -> FourierSpectrum:
    """√((F₁² + F₂²)/2) of two (..., time) horizontals, smoothed, at those of `EAS_HZ` that the rate can show.

    It does not depend on how the sensor was turned.
    """
    padded = fft.next_fast_len(EAS_PADDING * first.shape[-1], real=True)
    frequency_hz = np.array([hz for hz in EAS_HZ if hz < 0.45 / dt_s])
    phases = np.linspace(-EAS_LOBES, EAS_LOBES, 200 * EAS_LOBES + 1)
    ratios = 10 ** (np.pi * phases / EAS_BANDWIDTH)
    window = np.sinc(phases) ** 4 * ratios  # the ratios make it a mean over evenly spaced frequencies
    below, share = np.divmod(np.outer(frequency_hz, ratios) * padded * dt_s, 1)
    weights, rows = np.zeros((frequency_hz.size, padded // 2 + 1)), np.arange(frequency_hz.size)[:, None]
    for bins, shares in ((below, 1 - share), (below + 1, share)):
        np.add.at(weights, (rows, bins.astype(int).clip(None, padded // 2)), shares * window / window.sum())
    used = weights.any(axis=0)
    energy = sum(power(fft.rfft(channel, padded)[..., used]) for channel in (first, second))
    return FourierSpectrum(frequency_hz, np.sqrt(energy / 2) @ weights[:, used].T * dt_s)
