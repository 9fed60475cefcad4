"""Evolutionary spectra of ground acceleration, from source, path and site, with wide scatter on each."""

import numpy as np

from lightning_app.numerics.gaussian.fields import field
from lightning_app.numerics.gaussian.grid import HOP, SHARE
from lightning_app.numerics.record import Floats
from lightning_app.numerics.simulators.broad.shapes import DB, FREQUENCY, log_uniform, low_pass, resonance, ripples

SHEAR_SPEED_KM_S = 3.5


def earthquake(frames: int, dt_s: float, rng: np.random.Generator) -> Floats:
    """ln S (frame, knot) of the ground's motion, with a peak of about 0."""
    frequency_hz, frame_s = FREQUENCY / dt_s, HOP * dt_s
    magnitude = rng.triangular(3.5, 6.9, 8.0)
    distance_km = log_uniform(rng, 4, 160)
    stress_bar = rng.lognormal(np.log(80), 0.7)
    corner_hz = 4.9e6 * SHEAR_SPEED_KM_S * (stress_bar / 10 ** (1.5 * magnitude + 16.05)) ** (1 / 3)

    steady = _source(frequency_hz, corner_hz, rng) + _path_and_site(frequency_hz, distance_km, rng) + ripples(rng, 1)
    steady -= steady.max()
    duration_s = (1 + 0.65 * corner_hz**-0.85 + 0.07 * distance_km) * rng.lognormal(0, 0.55)
    log_power = steady + np.log(_arrivals(frames, frame_s, frequency_hz, duration_s, distance_km, rng) + 1e-16)

    # Scattering makes the power flicker, and most in the weak high frequencies.
    depth = -np.maximum.accumulate(steady[0, ::-1])[::-1].clip(-15) / 15
    flicker = sum(
        rng.uniform(0.15, 1) * size * field(frames, max(seconds * rng.lognormal(0, 0.4) / frame_s, 0.6), knots, rng)
        for seconds, knots, size in ((0.25, 40, 0.6), (1.2, 40, 0.6), (0.3, 10, 0.65), (1.0, 6, 0.6), (3, 3, 0.55))
    )
    log_power = log_power + rng.lognormal(0, 0.25) * (1 + rng.uniform(0, 1.2) * depth) * flicker
    log_power -= log_power.max()
    if rng.random() < 0.65:
        log_power = np.logaddexp(log_power, _crackle(log_power, frequency_hz, rng))
    ambient = -rng.uniform(40, 115) * DB + rng.normal(0, 0.8) * np.log(frequency_hz / 5).clip(-2) + ripples(rng, 1)
    return np.logaddexp(log_power, ambient)


def _source(frequency_hz: Floats, corner_hz: float, rng: np.random.Generator) -> Floats:
    """Brune's spectrum, with its corner split in two as large earthquakes show."""
    corners_hz = corner_hz * 10 ** rng.uniform([-0.2, 0], [0.2, 0.95])
    return low_pass(corners_hz[0] / frequency_hz, 1) + low_pass(min(corners_hz[1], 8) / frequency_hz, 1)


def _path_and_site(frequency_hz: Floats, distance_km: float, rng: np.random.Generator) -> Floats:
    quality = log_uniform(rng, 120, 900) * frequency_hz ** rng.uniform(0.3, 0.8)
    path = -2 * np.pi * frequency_hz * distance_km / (SHEAR_SPEED_KM_S * quality)
    # Kappa is the slope at 10 Hz. Real spectra bend away from a straight line, mostly upwards.
    kappa_s, bend = rng.lognormal(np.log(0.043), 0.55), rng.uniform(0.35, 1.2)
    site = -2 * np.pi * kappa_s * 10 * (frequency_hz / 10) ** bend / bend
    first_mode_hz = rng.lognormal(np.log(2.3), 0.85)
    site += low_pass(first_mode_hz / frequency_hz, 1) * rng.uniform(0, 0.35)
    if rng.random() < 0.55:  # soft soil
        site += low_pass(frequency_hz / (first_mode_hz * rng.uniform(1, 4)), 2) * rng.uniform(0, 0.9)
    for mode in range(rng.integers(4)):
        mode_hz = first_mode_hz * (2 * mode + 1) * rng.lognormal(0, 0.2)
        site += np.log1p(log_uniform(rng, 0.5, 12) * resonance(frequency_hz / mode_hz, log_uniform(rng, 0.06, 0.35)))
    return path + site


def _arrivals(
    frames: int, frame_s: float, frequency_hz: Floats, duration_s: float, distance_km: float, rng: np.random.Generator
) -> Floats:
    """Power of P, S, later pulses, coda and surface waves, relative to the S wave's spectrum."""
    length_s = frames * frame_s
    # Most records are cut to start shortly before the strong phase. Some start long before it, or in it.
    onset_s = rng.uniform(0.3, 6) if rng.random() < 0.78 else rng.uniform(-duration_s / 2, 0.6 * length_s)
    since_s = np.arange(frames)[:, None] * frame_s - onset_s
    octaves = np.log(frequency_hz / 3).clip(-2.2, 2.5)
    stretch = np.exp(-rng.uniform(-0.03, 0.3) * octaves)  # long waves last longer

    power = _pulse(since_s / (rng.uniform(0.15, 0.5) * duration_s * stretch), rng.uniform(0.7, 3))
    lapse = since_s.clip(0) / duration_s
    decay = since_s.clip(0) * 2 * np.pi * frequency_hz ** rng.uniform(0.05, 0.5) / log_uniform(rng, 50, 400)
    power += (
        log_uniform(rng, 0.08, 1.5) * np.tanh(2 * lapse) ** 2 * (1 + lapse) ** -rng.uniform(1, 3.5) * np.exp(-decay)
    )

    p_since_s = (since_s + distance_km / 8 * rng.lognormal(0, 0.2)).clip(0)
    p_wave = -np.expm1(-p_since_s / log_uniform(rng, 0.1, 5)) * np.exp(-since_s.clip(0) / duration_s)
    power += log_uniform(rng, 0.008, 0.3) * p_wave ** rng.uniform(1, 2.5) * np.exp(rng.uniform(0, 1.3) * octaves)

    for _ in range(rng.poisson(1.8)):  # asperities and reflections
        delay_s, rise_s = rng.exponential(0.8 * duration_s), log_uniform(rng, 0.08, 1.5)
        tilt = np.exp(rng.normal(0, 0.6) * octaves)
        power += rng.lognormal(-0.3 - 0.7 * delay_s / duration_s, 1) * tilt * _pulse((since_s - delay_s) / rise_s, 2)
    if rng.random() < 0.25:  # a near-fault velocity pulse
        period_s = log_uniform(rng, 0.3, 3)
        band = np.exp(-2 * np.log(frequency_hz * period_s) ** 2)
        power += (
            log_uniform(rng, 2, 25) * band * _pulse((since_s - rng.uniform(0, 0.4) * duration_s) / (period_s / 2), 2)
        )
    if rng.random() < 0.45:  # surface waves
        band = np.exp(-((np.log(frequency_hz / log_uniform(rng, 0.15, 1.5)) / rng.uniform(0.4, 1)) ** 2))
        power += log_uniform(rng, 0.2, 5) * band * _pulse(since_s / (duration_s * rng.uniform(0.6, 2) + 2), 1.5)
    if rng.random() < 0.1:  # an aftershock
        power += log_uniform(rng, 0.003, 0.5) * np.exp(octaves / 2) * _pulse(since_s - rng.uniform(0, length_s), 1)
    return power


def _pulse(time: Floats, sharpness: float) -> Floats:
    """Saragoni and Hart's envelope, which starts at 0 and peaks at 1."""
    time = time.clip(0)
    return (time * np.exp(1 - time)) ** sharpness


def _crackle(log_power: Floats, frequency_hz: Floats, rng: np.random.Generator) -> Floats:
    """Broadband bursts that follow the shaking: yielding soil, rattling mounts, and the kinks of digitised film."""
    frames = len(log_power)
    level = np.log(np.exp(log_power) @ SHARE)[:, None]
    knee_hz, order = log_uniform(rng, 5, 30), rng.uniform(0, 4)
    alias_hz = 2 * frequency_hz[-1] - frequency_hz
    shape = np.logaddexp(low_pass(frequency_hz / knee_hz, 2) * order / 2, low_pass(alias_hz / knee_hz, 2) * order / 2)
    bursts = rng.uniform(0.2, 1.8) * field(frames, log_uniform(rng, 0.6, 3), 40, rng)
    follows = rng.uniform(0.6, 1.7) * (level - level.max())
    return -rng.uniform(20, 75) * DB + shape + follows + bursts + ripples(rng, 0.5)
