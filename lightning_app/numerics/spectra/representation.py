"""The spectral representation method: records with a given evolutionary spectrum."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline

from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.records import Floats, InputError

_NODES = 64  # on a coarser axis, interpolating amplitude and not power would distort the spectrum
_TOLERANCE = 1e-4  # separable terms this much weaker than the first are dropped


Phasors = Callable[[np.random.Generator, Floats], np.ndarray]  # of unit mean power, at some frequencies in Hz


def random_phases(rng: np.random.Generator, frequency_hz: Floats) -> np.ndarray:
    return np.exp(2j * np.pi * rng.random(frequency_hz.size))


def represent(
    spectrum: EvolutionarySpectrum,
    samples: int,
    dt_s: float,
    rngs: Sequence[np.random.Generator],
    phases: Phasors = random_phases,
) -> Floats:
    """One record per generator, (len(rngs), samples): x(t) = Σ √(2 G(t, f) Δf) cos(2πft + φ).

    This is Eq. 3 of both papers for a one-sided density per Hz. √G is split into a few separable terms, each one
    inverse FFT with the same phases, so the cost is n log n and no frame limits the resolution in time or frequency.

    G has shape (frequency, time). It is zero outside its frequencies and keeps its first and last values outside its
    times, so a single time means a stationary process. Power above the Nyquist frequency is left out.
    """
    frequency_hz, time_s, density = spectrum.frequency_hz, spectrum.time_s, spectrum.density
    if density.shape != (frequency_hz.size, time_s.size) or frequency_hz.size < 2:
        raise InputError(f"the density must be (frequency, time) with two frequencies or more, not {density.shape}")
    if not (np.isfinite(density) & (density >= 0)).all():
        raise InputError("the spectral density must be finite and not negative")
    frequency_hz, density = _refined(frequency_hz, density)
    time_s, density = _refined(time_s, density.T)

    # Twice the record, or a stationary record would end where it began.
    period = fft.next_fast_len(2 * samples, real=True)
    harmonic_hz = fft.rfftfreq(period, dt_s)[: (period + 1) // 2]
    sample_s = np.arange(samples) * dt_s
    amplitude = np.sqrt(density / (2 * period * dt_s))
    terms = _separable_terms(amplitude * _makeup(frequency_hz, amplitude)[:, None] * _makeup(time_s, amplitude.T))
    records = np.zeros((len(rngs), samples))
    batch = max(1, 2**21 // period)
    for first in range(0, len(rngs), batch):
        phasors = np.array([phases(rng, harmonic_hz) for rng in rngs[first : first + batch]])
        phasors[:, 0] = 0
        for envelope, shape in terms:
            weights = np.interp(harmonic_hz, frequency_hz, shape, left=0, right=0)
            stationary = fft.irfft(phasors * weights, period, norm="forward")[:, :samples]
            records[first : first + batch] += np.interp(sample_s, time_s, envelope) * stationary
    return records


def _refined(nodes: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Rows interpolated linearly onto at least _NODES nodes."""
    if not 1 < nodes.size < _NODES:
        return nodes, rows
    parts = -(-_NODES // (nodes.size - 1))
    finer = np.interp(np.arange((nodes.size - 1) * parts + 1) / parts, np.arange(nodes.size), nodes)
    return finer, make_interp_spline(nodes, rows, k=1)(finer).clip(0)


def _makeup(nodes: Floats, amplitude: Floats) -> Floats:
    """Each row's gain that restores the energy lost by interpolating amplitude, and not power, between nodes."""
    energy = np.trapezoid(amplitude**2, nodes) + 1e-300
    return np.sqrt(energy / (energy - np.diff(amplitude) ** 2 @ np.diff(nodes) / 6))


def _separable_terms(amplitude: Floats) -> list[tuple[Floats, Floats]]:
    """(envelope, shape) pairs whose outer products add up to a (time, frequency) amplitude."""
    # Levelled first, so that quiet times and weak frequencies are as exact as strong ones.
    level_t = amplitude.max(axis=1, keepdims=True) + 1e-300
    level_f = (amplitude / level_t).max(axis=0) + 1e-300
    left, strength, right = np.linalg.svd(amplitude / level_t / level_f, full_matrices=False)
    kept = strength > _TOLERANCE * strength[0]
    return list(zip((left * strength * level_t).T[kept], (right * level_f)[kept], strict=True))
