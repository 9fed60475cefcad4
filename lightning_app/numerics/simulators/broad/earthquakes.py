"""Evolutionary spectra of ground acceleration, from source, path and site, with wide scatter on each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lightning_app.numerics.gaussian.grid import HOP, log_power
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

SHEAR_SPEED_KM_S = 3.5


@dataclass(frozen=True)
class Earthquake:
    """An earthquake, as one site felt it.

    Attributes:
        repi_km: The epicentral distance.
        path_km: The distance to the hypocentre.
        corner_hz: Of the source's spectrum.
        duration_s: Of the strong phase.
        p_travel_s: From the origin time to the first P wave.
        s_travel_s: To the first S wave.
    """

    magnitude: float
    repi_km: float
    vs30_m_s: float
    path_km: float
    corner_hz: float
    duration_s: float
    p_travel_s: float
    s_travel_s: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        magnitude = rng.triangular(3.0, 6.6, 8.2)
        repi_km = float(np.clip(rng.lognormal(np.log(28) + 0.25 * (magnitude - 6), 0.9), 1, 300))
        path_km = float(np.hypot(repi_km, rng.lognormal(np.log(9), 0.6)))
        vs30_m_s = rng.lognormal(np.log(400), 0.5)
        stress_bar = rng.lognormal(np.log(80), 0.7)
        corner_hz = 4.9e6 * SHEAR_SPEED_KM_S * (stress_bar / 10 ** (1.5 * magnitude + 16.05)) ** (1 / 3)
        duration_s = (0.4 + 0.7 * corner_hz**-0.9 + 0.07 * path_km) * rng.lognormal(-0.2 * np.log(vs30_m_s / 400), 0.5)
        p_travel_s = path_km / rng.lognormal(np.log(5.8), 0.08)
        s_travel_s = p_travel_s * rng.uniform(1.65, 1.9) + rng.exponential(0.1 * duration_s)
        return cls(magnitude, repi_km, vs30_m_s, path_km, corner_hz, duration_s, p_travel_s, s_travel_s)

    def log_spectra(self, channels: int, frames: int, dt_s: float, onset_s: float, rng: np.random.Generator) -> Floats:
        """ln S (channel, frame, knot), with a peak of about 0. The S wave comes `onset_s` after the first frame."""
        frequency_hz, frame_s = FREQUENCY / dt_s, HOP * dt_s
        octaves = np.log(frequency_hz / 3).clip(-2.2, 2.5)
        vertical = (rng.permutation(max(3, channels))[:channels] % 3 == 0)[:, None, None]
        steady = (
            self._source(frequency_hz, rng)
            + self._path_and_site(frequency_hz, rng)
            + ripples(rng, log_uniform(rng, 0.15, 0.8))
        )
        steady = steady + np.stack([ripples(rng, 0.55) for _ in vertical]) + vertical * rng.normal(0.5, 0.4) * octaves
        steady -= steady.max(-1, keepdims=True)
        since_s = np.arange(frames)[:, None] * frame_s - onset_s
        spectra = steady + np.log(self._arrivals(since_s, frequency_hz, octaves, vertical, rng) + 1e-16)

        # Scattering makes the power flicker: less where many short waves average out, and more where little is left.
        depth = -np.maximum.accumulate(steady[..., ::-1], -1)[..., ::-1].clip(-15) / 15
        flicker = np.zeros_like(spectra)
        for seconds, knots, size in ((0.25, 40, 0.34), (1.2, 40, 0.36), (0.3, 10, 0.6), (1.0, 6, 0.6), (3, 3, 0.55)):
            length = max(seconds * rng.lognormal(0, 0.4) / frame_s, 0.6)
            flicker += rng.uniform(0.15, 1) * size * kindred_fields(channels, frames, (length, knots), rng)
        # The few direct waves of the strong phase are more erratic than the many that make up a coda.
        level = log_power(spectra)
        erratic = 0.7 + rng.uniform(0, 0.9) * np.exp((level - level.max(1, keepdims=True)) / 2)
        by_band = np.exp(-rng.uniform(0.05, 0.42) * octaves.clip(-1, 1.5)) + rng.uniform(0, 1.2) * depth**2
        spectra += rng.lognormal(-0.05, 0.3) * by_band * erratic * flicker
        spectra -= spectra.max((1, 2), keepdims=True)
        if rng.random() < 0.68:
            spectra = np.logaddexp(spectra, _crackle(spectra, frequency_hz, rng))
        return spectra

    def _source(self, frequency_hz: Floats, rng: np.random.Generator) -> Floats:
        """Brune's spectrum, with its corner split in two as large earthquakes show."""
        corners_hz = self.corner_hz * 10 ** rng.uniform([-0.2, 0], [0.2, 0.95])
        return low_pass(corners_hz[0] / frequency_hz, 1) + low_pass(min(corners_hz[1], 8) / frequency_hz, 1)

    def _path_and_site(self, frequency_hz: Floats, rng: np.random.Generator) -> Floats:
        quality = log_uniform(rng, 160, 900) * frequency_hz ** rng.uniform(0.3, 0.8)
        path = -2 * np.pi * frequency_hz * self.path_km / (SHEAR_SPEED_KM_S * quality)
        stiffness = np.log(self.vs30_m_s / 400)
        # Kappa is the slope at 10 Hz. Real spectra bend away from a straight line, mostly upwards.
        kappa_s, bend = rng.lognormal(np.log(0.043) - 0.35 * stiffness, 0.4), rng.uniform(0.55, 1.15)
        site = -2 * np.pi * kappa_s * 10 * (frequency_hz / 10) ** bend / bend
        first_mode_hz = rng.lognormal(np.log(2.3) + stiffness, 0.7)
        site += low_pass(first_mode_hz / frequency_hz, 1) * rng.uniform(0, 0.35)
        if rng.random() < 0.55 - 0.3 * stiffness:  # soft soil
            site += low_pass(frequency_hz / (first_mode_hz * rng.uniform(1, 4)), 2) * 0.8 * rng.random() ** 2
        for mode in range(rng.integers(4)):
            ratio = frequency_hz / (first_mode_hz * (2 * mode + 1) * rng.lognormal(0, 0.2))
            site += np.log1p(log_uniform(rng, 0.4, 6) * resonance(ratio, log_uniform(rng, 0.06, 0.35)))
        return path + site

    def _arrivals(
        self, since_s: Floats, frequency_hz: Floats, octaves: Floats, vertical: np.ndarray, rng: np.random.Generator
    ) -> Floats:
        """Power of P, S, later pulses, coda and surface waves, relative to the S wave's spectrum."""

        def polarised(spread: float) -> Floats:
            return rng.lognormal(0, spread, vertical.shape)

        duration_s, after_s = self.duration_s, since_s.clip(0)
        stretch = np.exp(-rng.uniform(-0.03, 0.38) * octaves)  # long waves last longer
        rise_s = rng.uniform(0.12, 0.5) * duration_s * stretch * polarised(0.12)
        power = (
            np.where(vertical, rng.uniform(0.3, 1), 1) * polarised(0.3) * _pulse(since_s / rise_s, rng.uniform(0.7, 3))
        )

        lapse = after_s / duration_s
        decay = after_s * 2 * np.pi * frequency_hz ** rng.uniform(0.05, 0.6) / log_uniform(rng, 70, 700)
        coda = np.tanh(2 * lapse) ** 2 * (1 + lapse) ** -rng.uniform(1.3, 3.5) * np.exp(-decay)
        power += log_uniform(rng, 0.06, 1.5) * coda

        p_since_s = (since_s + self.s_travel_s - self.p_travel_s).clip(0)
        p_wave = (-np.expm1(-p_since_s / log_uniform(rng, 0.1, 5))) ** rng.uniform(1, 2.5)
        p_wave *= np.exp(-lapse + rng.normal(0, 0.06) * since_s.clip(-20, 0))
        p_size = log_uniform(rng, 0.006, 0.2) * np.where(vertical, log_uniform(rng, 2, 12), 1)
        power += p_size * p_wave * np.exp(rng.uniform(0, 1.1) * octaves)

        # A direct S wave that stands out as a spike. Its path is the shortest, so it keeps the most short waves.
        if rng.random() < (0.55 if duration_s < 4 else 0.25):
            spike = _pulse((since_s - rng.exponential(0.15 * duration_s)) / log_uniform(rng, 0.06, 0.4), 2)
            spike = spike * np.exp(rng.uniform(-0.2, 0.9) * octaves.clip(0))
            power += log_uniform(rng, 1, 12) * np.where(vertical, 0.3, 1) * polarised(0.7) * spike
        for _ in range(rng.poisson(1.6)):  # asperities and reflections
            delay_s = rng.exponential(0.8 * duration_s)
            size = rng.lognormal(-0.4 - 0.9 * delay_s / duration_s, 1) * np.exp(rng.normal(0, 0.6) * octaves)
            power += size * polarised(0.6) * _pulse((since_s - delay_s) / log_uniform(rng, 0.08, 1.5), 2)
        if rng.random() < (0.4 if self.path_km < 30 else 0.1):  # a near-fault velocity pulse
            period_s = rng.lognormal(0.6 * (self.magnitude - 6.3), 0.6)
            band = np.exp(-2 * np.log(frequency_hz * period_s) ** 2)
            pulse = _pulse((since_s - rng.uniform(0, 0.4) * duration_s) / (period_s / 2), 2)
            power += log_uniform(rng, 1, 14) * np.where(vertical, 0.2, 1) * polarised(0.8) * band * pulse
        if rng.random() < 0.45:  # surface waves
            band = np.exp(-((np.log(frequency_hz / log_uniform(rng, 0.15, 1.5)) / rng.uniform(0.4, 1)) ** 2))
            train = _pulse(since_s / (duration_s * rng.uniform(0.6, 2) + 2), 1.5)
            power += log_uniform(rng, 0.1, 4) * polarised(0.5) * band * train
        if rng.random() < 0.12:  # an aftershock
            shock = _pulse(since_s - rng.uniform(0, max(1, since_s.max())), 1)
            power += log_uniform(rng, 0.0003, 0.3) * polarised(0.4) * np.exp(octaves / 2) * shock
        return power


def _pulse(time: Floats, sharpness: float) -> Floats:
    """Saragoni and Hart's envelope, which starts at 0 and peaks at 1."""
    time = time.clip(0)
    return (time * np.exp(1 - time)) ** sharpness


def _crackle(spectra: Floats, frequency_hz: Floats, rng: np.random.Generator) -> Floats:
    """Broadband bursts that follow the shaking: yielding soil, rattling mounts, and the kinks of digitised film."""
    channels, frames, _ = spectra.shape
    level = log_power(spectra)
    knee_hz, order = log_uniform(rng, 5, 30), rng.uniform(0, 4)
    alias_hz = 2 * frequency_hz[-1] - frequency_hz
    shape = np.logaddexp(low_pass(frequency_hz / knee_hz, 2) * order / 2, low_pass(alias_hz / knee_hz, 2) * order / 2)
    bursts = rng.uniform(0.2, 1.8) * kindred_fields(channels, frames, (log_uniform(rng, 0.6, 3), 40), rng)
    follows = rng.uniform(0.6, 1.7) * (level - level.max(1, keepdims=True))
    size = -(rng.uniform(22, 80) + rng.normal(0, 3, (channels, 1, 1))) * DB
    return size + shape + follows + bursts + ripples(rng, 0.5)
