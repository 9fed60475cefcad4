"""New motions that share a record's evolutionary spectrum, for Monte Carlo analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import fft, ndimage

from lightning_app.numerics.ground_motion.response_spectra import response_spectrum
from lightning_app.numerics.spectra import EvolutionarySpectrum
from lightning_app.numerics.spectra.representation import Phasors, random_phases, represent
from lightning_app.numerics.spectra.stationary import chunks
from lightning_app.records import Floats

PILOTS = 32  # the first motions, from which the correction is learnt
PASSES = 3
LONGEST_PERIOD_S = 20.0
PERIODS_PER_OCTAVE = 4
MAX_GAIN = 2.0
STEADY_CYCLES = 10


def compatible_motions(
    spectrum: EvolutionarySpectrum,
    samples: int,
    dt_s: float,
    count: int,
    seed: int,
    accelerations: Floats | None = None,
    pilots: int = PILOTS,
    phases: Phasors = random_phases,
) -> Floats:
    """(count, samples) motions that hold the spectrum's energy on average. Each depends on its index, not on `count`.

    They come from the spectral representation method. That method switches each cosine on and off, which spills
    power into long periods and leaves the ground moving at the end: the bias in the journal paper's Fig. 7.

    Args:
        accelerations: (draw, time) ground accelerations that the spectrum describes. Given these, the bias is
            removed: every motion passes through one filter, which gives the median response spectrum the shape
            of theirs, and is brought to rest. The motions keep their scatter, since none is matched on its own.
        pilots: From how many motions that filter is learnt.
        phases: One of `coherent_phases`, for a component that goes with others drawn from the same seed.
    """
    corrects = accelerations is not None and spectrum.density.any()
    rngs = [np.random.default_rng([seed, index]) for index in range(max(count, pilots) if corrects else count)]
    motions = represent(spectrum, samples, dt_s, rngs, phases)
    if accelerations is not None and corrects:
        corrected = _correction(motions[:pilots], accelerations, dt_s)
        for chunk in chunks(motions[:count]):
            chunk[:] = corrected(chunk)
    return motions[:count]


def coherent_phases(frequency_hz: Floats, coherency: np.ndarray) -> list[Phasors]:
    """For each channel of a (frequency, channel, channel) coherency, its mix of the same independent phases."""
    strengths, shapes = np.linalg.eigh(coherency)
    roots = shapes * np.sqrt(strengths.clip(0))[:, None, :]  # unlike Cholesky's, these exist for identical channels too

    def mixed(channel: int, rng: np.random.Generator, harmonic_hz: Floats) -> np.ndarray:
        nearest = np.rint(harmonic_hz / frequency_hz[1]).astype(int).clip(None, frequency_hz.size - 1)
        return np.sum([weights[nearest] * random_phases(rng, harmonic_hz) for weights in roots[:, channel].T], axis=0)

    return [partial(mixed, channel) for channel in range(coherency.shape[1])]


def steadied(spectrum: EvolutionarySpectrum) -> EvolutionarySpectrum:
    """A record's spectrum on even time steps, with each frequency averaged over some cycles and the energy kept.

    The spectrum of one record of a steady process, such as the sea, shows that record's chance wave groups.
    Random phases on top of them would count the chance twice, and give peaks that the process never has.
    """
    steps = np.minimum(STEADY_CYCLES / (spectrum.frequency_hz * spectrum.time_s[1]), spectrum.time_s.size)
    rows = zip(spectrum.density, steps, strict=True)
    density = np.array([ndimage.gaussian_filter1d(row, spread, mode="mirror") for row, spread in rows])
    return replace(spectrum, density=density)


def _correction(pilots: Floats, accelerations: Floats, dt_s: float) -> Callable[[Floats], Floats]:
    """The linear map that gives `pilots` the shape of response spectrum of `accelerations`, and keeps their energy."""
    samples = pilots.shape[-1]
    octaves = np.log2(max(min(LONGEST_PERIOD_S / dt_s, samples) / 2, 2))
    periods_s = 2 * dt_s * 2 ** np.arange(octaves, 0, -1 / PERIODS_PER_OCTAVE)
    target = np.median(response_spectrum(accelerations, dt_s, periods_s), axis=0)
    envelope = np.sqrt(np.mean(pilots**2, axis=0))
    padded = fft.next_fast_len(2 * samples, real=True)
    gain = np.ones_like(periods_s)

    def corrected(motions: Floats) -> Floats:
        response = np.interp(fft.rfftfreq(padded, dt_s), 1 / periods_s, gain)
        return _at_rest(fft.irfft(fft.rfft(motions, padded) * response, padded)[:, :samples], envelope)

    def corrected_pilots() -> Floats:
        return np.concatenate([corrected(chunk) for chunk in chunks(pilots)])

    for _ in range(PASSES):
        misfit = np.log(target / np.median(response_spectrum(corrected_pilots(), dt_s, periods_s), axis=0))
        # Smoothed, because a filter with sharp peaks rings and would spread the motion out in time.
        misfit = ndimage.gaussian_filter1d(misfit, PERIODS_PER_OCTAVE / 2, mode="nearest")
        gain = np.minimum(gain * np.exp(misfit), MAX_GAIN)
    gain *= np.sqrt(np.mean(envelope**2) / np.mean(corrected_pilots() ** 2))
    return corrected


def _at_rest(motions: Floats, envelope: Floats) -> Floats:
    """Accelerations that end with no velocity and no displacement, changed only where the envelope has motion."""
    moments = np.vander(np.linspace(-1, 1, motions.shape[-1]), 2).T
    shapes = moments * envelope
    return motions - (motions @ moments.T) @ np.linalg.pinv(shapes @ moments.T) @ shapes
