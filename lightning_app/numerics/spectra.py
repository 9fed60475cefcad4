"""Stationary spectra of a record or an ensemble: the power spectral density and the Fourier amplitude."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, signal

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats

SEGMENT_S = 5.12
MIN_SEGMENT_SAMPLES = 256
CHUNK_SAMPLES = 1_000_000


class Spectrum(NamedTuple):
    """A one-sided density per Hz, of shape (..., frequency)."""

    frequency_hz: Floats
    density: Floats


class FourierSpectrum(NamedTuple):
    """Amplitudes of shape (..., frequency), in the record's units times seconds."""

    frequency_hz: Floats
    amplitude: Floats


def complete_samples(values: ArrayLike, dt_s: float) -> Floats:
    """`values` as (..., time) floats, or an InputError if no spectrum can be taken of them."""
    samples: Floats = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    if not 0 < dt_s < np.inf:
        raise InputError(f"the time step must be a positive number of seconds, not {dt_s}")
    if samples.ndim == 0 or samples.shape[-1] < 2 or not samples.size:
        raise InputError(f"a spectrum needs at least 2 samples on the last axis, not shape {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError("some samples are missing or infinite; complete the record with `reconstruct` first")
    return samples


def chunks(rows: Floats, samples: int = CHUNK_SAMPLES) -> Iterator[Floats]:
    """(row, time) values a few rows at a time, so that work arrays stay small however many rows there are."""
    step = max(1, samples // rows.shape[-1])
    return (rows[start : start + step] for start in range(0, len(rows), step))


def psd(values: ArrayLike, dt_s: float, segment_s: float | None = None) -> Spectrum:
    """One-sided Welch PSD of (..., time) samples, in their units squared per Hz.

    Hann segments overlap by half, and each loses its mean.

    Args:
        values: A record or an ensemble.
        dt_s: The time step.
        segment_s: The segment length. By default 5.12 s or a quarter of the record, whichever is shorter,
            but at least 256 samples, which suits slowly sampled processes such as sea waves.
    """
    samples = complete_samples(values, dt_s)
    length = samples.shape[-1]
    if segment_s is None:
        segment = max(MIN_SEGMENT_SAMPLES, min(round(SEGMENT_S / dt_s), length // 4))
    elif 2 * dt_s <= segment_s < np.inf:
        segment = round(segment_s / dt_s)
    else:
        raise InputError(f"a Welch segment must span at least 2 samples ({2 * dt_s:g} s), not {segment_s} s")
    return Spectrum(*signal.welch(samples, 1 / dt_s, nperseg=min(segment, length)))


def fourier_amplitude(values: ArrayLike, dt_s: float, bands_per_octave: int | None = 12) -> FourierSpectrum:
    """|DFT|·dt of (..., time) samples above 0 Hz, as the root mean square over each band (None: unsmoothed)."""
    samples = complete_samples(values, dt_s)
    frequency_hz = fft.rfftfreq(samples.shape[-1], dt_s)[1:]
    amplitude = np.abs(fft.rfft(samples)[..., 1:]) * dt_s
    if bands_per_octave is None:
        return FourierSpectrum(frequency_hz, amplitude)
    _, starts, counts = np.unique(
        np.floor(bands_per_octave * np.log2(frequency_hz)), return_index=True, return_counts=True
    )
    power = np.add.reduceat(amplitude**2, starts, axis=-1) / counts
    return FourierSpectrum(np.add.reduceat(frequency_hz, starts) / counts, np.sqrt(power))
