"""What an instrument, a provider and a file do to a motion."""

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.grid import KNOTS, SHARE, per_frame
from lightning_app.numerics.simulators.broad.shapes import DB, FREQUENCY, log_uniform, low_pass
from lightning_app.records import Floats


def filters(frequency: Floats, dt_s: float, is_earthquake: bool, rng: np.random.Generator) -> Floats:
    """ln power of the filters that run forwards in time, and of those that run both ways."""
    both = np.zeros((2, frequency.size))
    frequency_hz = frequency / dt_s
    if is_earthquake and rng.random() < 0.8:
        corner_hz = log_uniform(rng, 0.02, 0.4)
        both[rng.integers(2)] += low_pass(corner_hz / frequency_hz, rng.choice([2, 4, 5, 8])).clip(-14)
    if is_earthquake and rng.random() < 0.45:
        both[rng.integers(2)] += low_pass(frequency_hz / log_uniform(rng, 13, 60), rng.choice([2, 2, 4, 4, 8]))
    elif rng.random() < 0.08:  # far oversampled
        both[rng.integers(2)] += low_pass(frequency / log_uniform(rng, 0.02, 0.3), rng.choice([4, 8, 12]))

    if rng.random() < (0.45 if dt_s < 0.015 else 0.2):  # a digitiser's steep anti-alias filter
        start, end = rng.uniform(0.36, 0.43), rng.uniform(0.46, 0.52)
        edge = ((frequency - start) / (end - start)).clip(0, 1)
        both[int(rng.random() < 0.7)] -= rng.uniform(35, 100) * DB * edge ** rng.uniform(1.5, 3.5)
    elif rng.random() < 0.6:  # a resampler's gentle one
        both[1] -= rng.uniform(1, 5) * DB * ((frequency - 0.42) / 0.08).clip(0) ** 1.5
    return both.clip(-40)


def faded(values: Floats, power: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Taper the ends of (channel, time) and of its spectrum, and now and then pad them before filtering.

    Padding that was filtered or detrended is not flat: it holds a slow drift, and little else.
    """
    samples = values.shape[1]
    time, gain = np.arange(samples), np.ones(samples)
    padded = rng.random() < 0.28
    for from_end, chance in ((time, 0.7), (time[::-1], 0.85)):
        if rng.random() < chance:
            pad = rng.uniform(0, 0.25) * samples if padded else 0
            ramp = ((from_end - pad + 0.5) / (samples * log_uniform(rng, 0.001 if padded else 0.005, 0.1))).clip(0, 1)
            gain *= np.sin(np.pi / 2 * ramp) ** rng.choice([1, 2, 2])
    kept = per_frame(gain**2) / per_frame(np.ones(samples)).clip(1)
    kept = np.maximum(kept, 0.03 * ndimage.maximum_filter1d(kept, 3))  # a frame reaches to its neighbours' centres
    values, power = values * gain, power * kept[:, None]
    if padded or rng.random() < 0.5:
        size = values.std() * log_uniform(rng, 1e-5, 1e-2)
        cycles, phases = rng.uniform(0, 6e-4, (2, len(values), 1)), rng.random((2, len(values), 1))
        values = values + size * np.cos(2 * np.pi * (cycles * time + phases)).sum(0)
        drift = np.exp(low_pass(FREQUENCY / KNOTS[1], 3))
        power = power + size**2 * drift / (drift @ SHARE)
    return values, power


def stored(values: Floats, power: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Add hum and rounding to (channel, time), and to its spectrum."""
    rms = values.std()
    if rng.random() < 0.06:
        frequency = log_uniform(rng, 0.005, 0.45)
        amplitude = rms * (log_uniform(rng, 1e-3, 0.3) if rng.random() < 0.8 else log_uniform(rng, 1, 1e3))
        phase = frequency * np.arange(values.shape[1]) + rng.random((len(values), 1))
        values = values + amplitude * np.cos(2 * np.pi * phase)
        weights = np.exp(-2 * (np.arange(KNOTS.size) - np.interp(frequency, KNOTS, np.arange(KNOTS.size))) ** 2)
        power = power + amplitude**2 / 2 * weights / (weights @ SHARE)

    step = rms * log_uniform(rng, 1e-6, rng.choice([1e-4, 1e-2, 0.3], p=[0.4, 0.5, 0.1]))
    if rng.random() < 0.5:
        # Noise of half a step keeps the rounding error white, and so keeps the spectrum true.
        values = step * np.rint(values / step + rng.normal(0, 0.5, values.shape))
    else:
        values = values + step * rng.normal(0, 3**-0.5, values.shape)
    return values, power + step**2 / 3
