"""Spectra that compare channels: coherence, transfer functions, and the horizontal-to-vertical ratio."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.numerics.draws import Draws, together
from lightning_app.numerics.spectra.stationary import psd, quarter_s, quotient, usual_segment_s, welch
from lightning_app.records import Floats

RATIO_SEGMENT_S = 40.96  # ten cycles of 0.25 Hz, as the SESAME guidelines ask of a site's frequency
RATIO_CYCLES = 10
RATIO_TOP_HZ = 25.0
RATIO_POINTS_PER_OCTAVE = 24
KONNO_OHMACHI_B = 40


class Relation(NamedTuple):
    """How a second channel follows a first, as (..., frequency).

    Attributes:
        coherence: The magnitude-squared coherence, from 0 to 1.
        transfer: The complex H1 estimate, second over first. Its phase is negative where the second lags.
    """

    frequency_hz: Floats
    coherence: Floats
    transfer: NDArray[np.complex128]


def cross_density(
    first: ArrayLike | Draws, second: ArrayLike | Draws, dt_s: float, segment_s: float | None = None
) -> tuple[Floats, NDArray[np.complex128]]:
    """Frequencies, and the one-sided Welch cross-spectral density (..., frequency), with segments as in `psd`."""
    return welch(together([first, second], dt_s), dt_s, segment_s, lambda x, y: x.conj() * y)


def relation(
    first: ArrayLike | Draws, second: ArrayLike | Draws, dt_s: float, segment_s: float | None = None
) -> Relation:
    """The coherence and the transfer function of two (..., time) channels; 0 where either has no power.

    Segments last at most a quarter of the record, since with one alone any two channels are wholly coherent.
    """
    one, other = together([first, second], dt_s)
    samples = one.reference.size
    segment_s = min(segment_s or usual_segment_s(samples, dt_s), quarter_s(samples, dt_s))
    frequency_hz, cross = cross_density(one, other, dt_s, segment_s)
    power, other_power = (psd(channel, dt_s, 1 / frequency_hz[1]).density for channel in (one, other))
    coherence = np.minimum(quotient(np.abs(cross) ** 2, power * other_power), 1)
    return Relation(frequency_hz, coherence, quotient(cross, power))


def coherency(channels: Sequence[ArrayLike | Draws], dt_s: float) -> tuple[Floats, NDArray[np.complex128]]:
    """Frequencies, and the complex correlation (frequency, channel, channel) of the transforms of all draws.

    It is averaged over five bins, since the few segments of one earthquake are always somewhat coherent by chance.
    """
    draws = together(channels, dt_s)
    frequency_hz = psd(draws[0].reference, dt_s).frequency_hz
    matrix = np.zeros((frequency_hz.size, len(draws), len(draws)), complex)
    for row, column in zip(*np.tril_indices(len(draws)), strict=True):
        cross = cross_density(draws[column], draws[row], dt_s, 1 / frequency_hz[1])[1].reshape(-1, frequency_hz.size)
        matrix[:, row, column] = np.convolve(cross.mean(axis=0), [1, 3, 4, 3, 1])[2:-2]
        matrix[:, column, row] = matrix[:, row, column].conj()
    size = np.sqrt(np.einsum("fii->fi", matrix).real)
    return frequency_hz, np.where(np.eye(len(draws)), 1, quotient(matrix, size[:, :, None] * size[:, None, :]))


def horizontal_to_vertical(
    first: ArrayLike | Draws,
    second: ArrayLike | Draws,
    vertical: ArrayLike | Draws,
    dt_s: float,
    segment_s: float | None = None,
    gains: Sequence[Callable[[Floats], Floats]] = (np.ones_like,) * 3,
) -> tuple[Floats, Floats]:
    """Frequencies, and H/V of three components: the root of the horizontals' mean PSD over the vertical's.

    That mean does not depend on how the sensor was turned. Each PSD is smoothed with Konno and Ohmachi's window. The
    ratio runs from ten cycles in a segment (by default 40.96 s, or half the record) to 25 Hz or 0.8 of Nyquist.
    `gains` give the factor on each one's PSD at any frequencies, which removes its sensor's response.
    """
    channels = together([first, second, vertical], dt_s)
    segment_s = segment_s or max(min(RATIO_SEGMENT_S, channels[0].reference.size * dt_s / 2), 2 * dt_s)
    spectra = [psd(channel, dt_s, segment_s) for channel in channels]
    bins_hz = spectra[0].frequency_hz
    north, east, up = (each.density * gain(bins_hz) for each, gain in zip(spectra, gains, strict=True))
    top_hz = min(RATIO_TOP_HZ, 0.4 / dt_s)
    octaves = max(np.log2(top_hz / (RATIO_CYCLES * bins_hz[1])), 1)
    frequency_hz = top_hz * 2 ** np.linspace(-octaves, 0, round(octaves * RATIO_POINTS_PER_OCTAVE) + 1)
    window = np.sinc(KONNO_OHMACHI_B / np.pi * np.log10(bins_hz[1:, None] / frequency_hz)) ** 4
    return frequency_hz, np.sqrt(quotient((north + east)[..., 1:] @ window / 2, up[..., 1:] @ window))
