"""A process, recorded by an instrument and processed by a provider, each drawn at random."""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, SHARE, frame_count
from lightning_app.numerics.record import Floats
from lightning_app.numerics.simulators.broad.earthquakes import earthquake
from lightning_app.numerics.simulators.broad.others import other_process
from lightning_app.numerics.simulators.broad.shapes import DB, FREQUENCY, log_uniform, low_pass
from lightning_app.numerics.simulators.broad.synthesis import frequencies, minimum_phase, synthesise
from lightning_app.numerics.simulators.protocol import Simulation


@dataclass(frozen=True)
class Broad:
    """Earthquakes of magnitude 3.5 to 8 at 4 to 160 km, and other processes, at 1 to 500 Hz. The scale is arbitrary.

    Args:
        earthquake_share: The share of simulations that are earthquakes.
        max_samples: The length of the longest simulation.
    """

    earthquake_share: float = 0.82
    max_samples: int = 5200

    def simulate(self, rng: np.random.Generator) -> Simulation:
        is_earthquake = rng.random() < self.earthquake_share
        if is_earthquake:
            dt_s = 1 / rng.choice([50, 100, 200, log_uniform(rng, 20, 500)], p=[0.47, 0.22, 0.22, 0.09])
            length_s = rng.lognormal(np.log(24), 0.2) if rng.random() < 0.85 else log_uniform(rng, 6, 150)
            samples = round(length_s / dt_s)
        else:
            dt_s = rng.choice([0.01, 0.02, log_uniform(rng, 0.002, 1)], p=[0.15, 0.15, 0.7])
            samples = round(log_uniform(rng, 500, 5000))
        samples = min(max(samples, 500), self.max_samples)
        frames = frame_count(samples)
        log_spectrum = earthquake(frames, dt_s, rng) if is_earthquake else other_process(frames, rng)

        grid = frequencies(frames).clip(1e-5)
        causal, two_way = _filters(np.r_[FREQUENCY, grid], dt_s, is_earthquake, rng)
        response = minimum_phase(causal[KNOTS.size :]) + two_way[KNOTS.size :] / 2
        values = synthesise(log_spectrum, response, max(0, rng.uniform(-0.3, 0.4)), rng)[:samples]
        power = np.exp(log_spectrum + (causal + two_way)[: KNOTS.size])
        values, power = _stored(values, power, rng)

        spectrum = EvolutionarySpectrum(KNOTS / dt_s, np.arange(frames) * HOP * dt_s, 2 * dt_s * power.T)
        return Simulation(values, dt_s, spectrum, {"process": "earthquake" if is_earthquake else "other"})


def _filters(frequency: Floats, dt_s: float, is_earthquake: bool, rng: np.random.Generator) -> Floats:
    """ln power of the filters that run forwards in time, and of those that run both ways."""
    both = np.zeros((2, frequency.size))
    frequency_hz = frequency / dt_s
    if is_earthquake and rng.random() < 0.8:
        corner_hz = log_uniform(rng, 0.03, 0.5)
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


def _stored(values: Floats, power: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Add what a file adds to a motion, and to its spectrum: hum, rounding and padding."""
    rms = values.std()
    if rng.random() < 0.1:
        frequency = log_uniform(rng, 0.005, 0.45)
        amplitude = rms * (log_uniform(rng, 1e-3, 0.3) if rng.random() < 0.8 else log_uniform(rng, 1, 1e3))
        values = values + amplitude * np.cos(2 * np.pi * (frequency * np.arange(values.size) + rng.random()))
        weights = np.exp(-2 * (np.arange(KNOTS.size) - np.interp(frequency, KNOTS, np.arange(KNOTS.size))) ** 2)
        power = power + amplitude**2 / 2 * weights / (weights @ SHARE)

    step = rms * log_uniform(rng, 1e-6, rng.choice([1e-4, 1e-2, 0.3], p=[0.35, 0.55, 0.1]))
    if rng.random() < 0.5:
        # Noise of half a step keeps the rounding error white, and so keeps the spectrum true.
        values = step * np.rint(values / step + rng.normal(0, 0.5, values.size))
    else:
        values = values + step * rng.normal(0, 3**-0.5, values.size)
    power = power + step**2 / 3

    if rng.random() < 0.05:
        start, stop = np.rint(values.size * np.array([0, 1]) + rng.uniform([-0.1, -0.2], [0.1, 0.1]) * values.size)
        time, centres = np.arange(values.size), np.arange(len(power))[:, None] * HOP
        values = values * ((time >= start) & (time < stop))
        power = power * ((centres > start - HOP) & (centres < stop + HOP))
    return values, power
