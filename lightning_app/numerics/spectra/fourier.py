"""The Fourier amplitude."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lightning_app.numerics.draws import Draws, as_draws
from lightning_app.numerics.spectra.long_spectra import band_energies
from lightning_app.numerics.spectra.stationary import BANDS_PER_OCTAVE, in_bands, power
from lightning_app.records import Floats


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
