"""Evolutionary spectra of processes other than earthquakes: waves, turbulence and vibrating things."""

import numpy as np

from lightning_app.numerics.simulators.broad.shapes import (
    DB,
    FREQUENCY,
    kindred_fields,
    log_uniform,
    low_pass,
    resonance,
    ripples,
)
from lightning_app.records import Floats


def other_process(channels: int, frames: int, rng: np.random.Generator) -> Floats:
    """ln S (channel, frame, knot): one process, or two of them mixed, over sensor noise."""
    spectra = np.full((channels, frames, FREQUENCY.size), -rng.uniform(25, 110) * DB)
    for level in (0, -rng.uniform(0, 40) * DB)[: rng.integers(1, 3)]:
        steady = (_waves, _turbulence, _modes)[rng.integers(3)](rng) + ripples(rng, rng.uniform(-0.3, 0.6))
        unlike = rng.uniform(0, 0.5)
        steady = steady + np.stack([ripples(rng, unlike) for _ in range(channels)])
        spectra = np.logaddexp(spectra, level + steady - steady.max())
    if rng.random() < 0.65:  # gusts, wave groups and changing weather
        for knots in (40, 40, 8):
            spectra += rng.exponential(0.3) * kindred_fields(channels, frames, (log_uniform(rng, 1, 40), knots), rng)
    return spectra


def _waves(rng: np.random.Generator) -> Floats:
    """JONSWAP, with a free tail."""
    ratio = FREQUENCY / log_uniform(rng, 0.012, 0.2)
    peak = rng.uniform(0, 1.6) * np.exp(-((ratio - 1) ** 2) / (2 * 0.09**2))
    floor = -rng.uniform(15, 50) * DB + low_pass(ratio, 2)
    return np.logaddexp(-rng.uniform(3, 5.5) * np.log(ratio) - 1.25 * ratio**-4 + peak, floor)


def _turbulence(rng: np.random.Generator) -> Floats:
    """A power law past a knee: Kaimal's for wind, and steeper for pressure and drift."""
    slope, knee = rng.choice([5 / 3, rng.uniform(0.5, 4.5)]), log_uniform(rng, 1e-4, 0.03)
    return np.logaddexp(*(-slope * np.log1p(frequency / knee) for frequency in (FREQUENCY, 1 - FREQUENCY)))


def _modes(rng: np.random.Generator) -> Floats:
    """An autoregression with up to three pairs of poles; with none, white noise."""
    delay = np.exp(-2j * np.pi * FREQUENCY)
    log_power = np.zeros(FREQUENCY.size)
    for _ in range(rng.integers(4)):
        angle = 2 * np.pi * log_uniform(rng, 0.008, 0.45)
        pole = np.exp(angle * (1j - log_uniform(rng, 0.04, 0.7)))
        log_power -= 2 * np.log(np.abs((1 - pole * delay) * (1 - pole.conjugate() * delay)))
    if rng.random() < 0.3:
        ratio = FREQUENCY / log_uniform(rng, 0.005, 0.3)
        log_power += np.log1p(log_uniform(rng, 10, 1000) * resonance(ratio, 0.04))
    return log_power
