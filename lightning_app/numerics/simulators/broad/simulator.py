"""A process, recorded by an instrument and processed by a provider, each drawn at random."""

from dataclasses import dataclass, replace

import numpy as np

from lightning_app.numerics.gaussian.grid import HOP, KNOTS, frame_count
from lightning_app.numerics.simulators.broad.earthquakes import Earthquake
from lightning_app.numerics.simulators.broad.others import other_process
from lightning_app.numerics.simulators.broad.recorders import faded, filters, stored
from lightning_app.numerics.simulators.broad.shapes import DB, FREQUENCY, log_uniform, ripples
from lightning_app.numerics.simulators.broad.structures import on_structure
from lightning_app.numerics.simulators.broad.synthesis import frequencies, minimum_phase, synthesise
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.numerics.spectra import EvolutionarySpectrum
from lightning_app.records import Floats

SIMULATOR_VERSION = 3  # see versions.py
LENGTHS = np.array([550, 850, 1250, 1800, 2600, 3800, 5600, 8400])  # few, so that a batch needs little cropping


@dataclass(frozen=True)
class Broad:
    """Earthquakes of magnitude 3 to 8 at up to 300 km, and other processes, at 1 to 500 Hz. The scale is arbitrary.

    The channels of a recording share their level and spectrum in part, and never their waveform.

    Args:
        earthquake_share: The share of simulations that are earthquakes.
        max_samples: The length of the longest simulation.
    """

    earthquake_share: float = 0.85
    max_samples: int = 8400

    def simulate(self, rng: np.random.Generator) -> Simulation:
        is_earthquake = rng.random() < self.earthquake_share
        channels = rng.choice([1, 2, 3, 5], p=[0.58, 0.18, 0.23, 0.01])
        if is_earthquake:
            rates_hz = [50, 100, 200, log_uniform(rng, 20, 500)]
            dt_s = 1 / rng.choice(rates_hz, p=[0.38, 0.37, 0.19, 0.06] if channels == 1 else [0.68, 0.22, 0.05, 0.05])
            quake = Earthquake.drawn(rng)
            onset_s, length_s = _window(quake, rng)
            samples = self._length(length_s / dt_s, channels, rng)
            onset_s = min(onset_s, rng.uniform(0.35, 0.7) * samples * dt_s)
            spectra = _shaking(quake, channels, frame_count(samples), dt_s, onset_s, rng)
            parameters = {"magnitude": quake.magnitude, "repi_km": quake.repi_km, "vs30_m_s": quake.vs30_m_s}
        else:
            dt_s = rng.choice([0.01, 0.02, log_uniform(rng, 0.002, 1)], p=[0.2, 0.15, 0.65])
            samples = self._length(log_uniform(rng, 500, 5000), channels, rng)
            spectra, parameters = other_process(channels, frame_count(samples), rng), {}
        if channels > 1 and rng.random() < 0.12:
            spectra[-1] = _unrelated(frame_count(samples), dt_s, rng)
        first, *companions = _recorded(spectra, samples, dt_s, is_earthquake, rng)
        process = {"process": "earthquake" if is_earthquake else "other"}
        return replace(first, parameters=process | parameters, companions=tuple(companions))

    def _length(self, samples: float, channels: int, rng: np.random.Generator) -> int:
        """Most recordings are cut short, since a long one costs more than it teaches."""
        nearest = LENGTHS[np.abs(np.log(LENGTHS / samples)).argmin()]
        longest = rng.choice(LENGTHS[-3:] if channels == 1 else LENGTHS[2:5], p=[0.5, 0.3, 0.2])
        return int(min(nearest, longest, self.max_samples))


def _window(quake: Earthquake, rng: np.random.Generator) -> tuple[float, float]:
    """When the S wave comes in the record, and how long that is, in seconds."""
    lead_s = quake.s_travel_s - quake.p_travel_s
    after_s = (10 + 4 * quake.duration_s) * rng.lognormal(0, 0.5)
    kind = rng.choice(["cut", "whole", "triggered"], p=[0.35, 0.44, 0.21])
    if kind == "cut":  # to the strong phase
        return rng.uniform(0.5, 6) if rng.random() < 0.9 else -rng.uniform(0, quake.duration_s), rng.lognormal(3.2, 0.2)
    if kind == "whole":  # a digital recorder keeps what came before its trigger
        onset_s = lead_s + log_uniform(rng, 2, 30)
        return onset_s, onset_s + 1.3 * after_s
    onset_s = lead_s * rng.uniform(-0.1, 1)  # film starts to run in the P wave or the S wave
    return onset_s, max(onset_s, 0) + 0.7 * after_s


def _shaking(
    quake: Earthquake, channels: int, frames: int, dt_s: float, onset_s: float, rng: np.random.Generator
) -> Floats:
    spectra = quake.log_spectra(channels, frames, dt_s, onset_s, rng)
    if rng.random() < (0.07 if channels == 1 else 0.2):
        spectra = on_structure(spectra, dt_s, rng)
    ambient = -rng.uniform(38, 120) * DB + rng.normal(0, 0.8) * np.log(FREQUENCY / dt_s / 5).clip(-2) + ripples(rng, 1)
    return np.logaddexp(spectra, ambient + rng.normal(0, 0.7, (channels, 1, 1)))


def _unrelated(frames: int, dt_s: float, rng: np.random.Generator) -> Floats:
    """A channel that has nothing to do with the others."""
    if dt_s > 0.05 or rng.random() < 0.5:
        return other_process(1, frames, rng)[0]
    return _shaking(Earthquake.drawn(rng), 1, frames, dt_s, rng.uniform(0, 0.6) * frames * HOP * dt_s, rng)[0]


def _recorded(
    spectra: Floats, samples: int, dt_s: float, is_earthquake: bool, rng: np.random.Generator
) -> list[Simulation]:
    frames = spectra.shape[1]
    grid = frequencies(frames).clip(1e-5)
    causal, two_way = filters(np.r_[FREQUENCY, grid], dt_s, is_earthquake, rng)
    response = minimum_phase(causal[KNOTS.size :]) + two_way[KNOTS.size :] / 2
    roughness = max(0, rng.uniform(-0.6, 0.42))
    motions, bursts = zip(*(synthesise(spectrum, response, roughness, rng) for spectrum in spectra), strict=True)
    values = np.stack(motions)[:, :samples]
    power = np.exp(spectra + np.stack(bursts) + (causal + two_way)[: KNOTS.size])
    if rng.random() < (0.4 if is_earthquake else 0.08):
        values, power = faded(values, power, rng)
    values, power = stored(values, power, rng)
    time_s = np.arange(frames, dtype=float) * HOP * dt_s
    return [
        Simulation(channel, dt_s, EvolutionarySpectrum(KNOTS / dt_s, time_s, 2 * dt_s * density.T))
        for channel, density in zip(values, power, strict=True)
    ]
