"""Processes given by a formula for their spectrum: ground motion, sea waves and wind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lightning_app.numerics.simulators.distributions import POSITIVE, Limits, Parameter, Parametric
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.numerics.spectra import EvolutionarySpectrum, represent
from lightning_app.records import Floats

SIMULATOR_VERSION = 117821787  # see versions.py

Drawn = Mapping[str, Any]

_ONE_SIDED_PER_HZ = 4 * np.pi  # times a two-sided density per rad/s
_ENVELOPES: dict[str, Callable[[Floats], Floats]] = {
    "none": lambda t: np.ones(1),
    "exponential": lambda t: 4 * (np.exp(-0.8 * t) - np.exp(-1.6 * t)),
    "jennings": lambda t: np.minimum(t / 2, 1) ** 2 * np.exp(-0.2 * np.maximum(t - 12, 0)),
}


@dataclass(frozen=True, kw_only=True)
class SpectralProcess(Parametric, ABC):
    """A Gaussian process with any evolutionary spectrum: subclass it and write `density`.

    Attributes:
        duration_s: The record's length.
        frequencies: Points, evenly spaced in log frequency, at which the density is taken.
        times: Points at which a density that changes in time is taken.
    """

    limits: ClassVar[Limits] = {"duration_s": POSITIVE}

    duration_s: Parameter = 40.0
    frequencies: int = 256
    times: int = 128

    @abstractmethod
    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        """The one-sided density per Hz, for a column of frequencies, a row of times and one draw of the parameters."""

    def simulate(self, rng: np.random.Generator) -> Simulation:
        drawn = {"duration_s": self.duration_s} | self.parameters(rng)
        samples = self.samples(float(drawn["duration_s"]))
        # From just under the lowest harmonic.
        frequency_hz = np.geomspace(0.25 / (samples * self.dt_s), 0.5 / self.dt_s, self.frequencies)
        time_s = np.linspace(0, (samples - 1) * self.dt_s, self.times)
        density = self.density(frequency_hz[:, None], time_s, drawn)
        if density.shape[1] == 1:
            time_s, density = time_s[[0, -1]], density.repeat(2, axis=1)
        spectrum = EvolutionarySpectrum(frequency_hz, time_s, density)
        return Simulation(represent(spectrum, samples, self.dt_s, [rng])[0], self.dt_s, spectrum, drawn)


@dataclass(frozen=True, kw_only=True)
class KanaiTajimi(SpectralProcess):
    """White noise filtered by a soil layer, in m/s².

    Attributes:
        ground_rad_s: The layer's natural frequency.
        ground_damping: Its damping ratio.
        intensity: The noise's two-sided density, in (m/s²)² per rad/s.
        envelope: none (stationary), exponential (over in 8 s) or jennings (strong from 2 to 12 s).
    """

    limits: ClassVar[Limits] = {
        **dict.fromkeys(("duration_s", "ground_rad_s", "ground_damping", "intensity"), POSITIVE),
        "envelope": tuple(_ENVELOPES),
    }

    ground_rad_s: Parameter = 5 * np.pi
    ground_damping: Parameter = 0.63
    intensity: Parameter = 0.011
    envelope: str = "jennings"

    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        x2 = (2 * np.pi * frequency_hz / drawn["ground_rad_s"]) ** 2
        viscous = 4 * drawn["ground_damping"] ** 2 * x2
        stationary = _ONE_SIDED_PER_HZ * drawn["intensity"] * (1 + viscous) / ((1 - x2) ** 2 + viscous)
        return stationary * _ENVELOPES[drawn["envelope"]](time_s) ** 2


@dataclass(frozen=True, kw_only=True)
class CloughPenzien(KanaiTajimi):
    """Kanai-Tajimi with a high-pass filter that keeps the displacement finite.

    Attributes:
        filter_ratio: The filter's frequency as a share of the ground's.
        filter_damping: Its damping ratio.
    """

    limits: ClassVar[Limits] = {**KanaiTajimi.limits, "filter_ratio": POSITIVE, "filter_damping": POSITIVE}

    filter_ratio: Parameter = 0.1
    filter_damping: Parameter = 0.6

    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        y2 = (2 * np.pi * frequency_hz / (drawn["filter_ratio"] * drawn["ground_rad_s"])) ** 2
        high_pass = y2**2 / ((1 - y2) ** 2 + 4 * drawn["filter_damping"] ** 2 * y2)
        return high_pass * super().density(frequency_hz, time_s, drawn)


@dataclass(frozen=True, kw_only=True)
class NonSeparable(SpectralProcess):
    """A benchmark whose frequency content falls as it decays. Its variance is 12.5 π^2.5 √t exp(-0.15 t)."""

    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        omega = 2 * np.pi * frequency_hz
        decay = np.exp(-0.15 * time_s - (omega / (5 * np.pi)) ** 2 * time_s)
        return _ONE_SIDED_PER_HZ * (omega * time_s) ** 2 / (5 * np.pi) * decay


@dataclass(frozen=True, kw_only=True)
class Jonswap(SpectralProcess):
    """The elevation of a stationary sea, in m.

    Attributes:
        wave_height_m: Significant wave height.
        peak_period_s: The period of the spectral peak.
        peakedness: γ. At 1 the spectrum is Pierson-Moskowitz.
    """

    limits: ClassVar[Limits] = {
        **dict.fromkeys(("duration_s", "wave_height_m", "peak_period_s"), POSITIVE),
        "peakedness": (1, 10),
    }

    dt_s: float = 0.5
    duration_s: Parameter = 600.0
    frequencies: int = 512
    wave_height_m: Parameter = 3.0
    peak_period_s: Parameter = 9.0
    peakedness: Parameter = 3.3

    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        x, gamma = frequency_hz * drawn["peak_period_s"], drawn["peakedness"]
        peak = gamma ** np.exp(-0.5 * ((x - 1) / np.where(x <= 1, 0.07, 0.09)) ** 2)
        level = (1 - 0.287 * np.log(gamma)) * 5 / 16 * drawn["wave_height_m"] ** 2 * drawn["peak_period_s"]
        return level * x**-5 * np.exp(-1.25 * x**-4) * peak


@dataclass(frozen=True, kw_only=True)
class Kaimal(SpectralProcess):
    """Turbulence about the mean wind speed, in m/s (the IEC form).

    Attributes:
        mean_speed_m_s: The mean wind speed, which is not added to the record.
        sigma_m_s: The standard deviation over all frequencies.
        length_scale_m: The integral length scale.
    """

    limits: ClassVar[Limits] = dict.fromkeys(("duration_s", "mean_speed_m_s", "sigma_m_s", "length_scale_m"), POSITIVE)

    dt_s: float = 0.25
    duration_s: Parameter = 600.0
    mean_speed_m_s: Parameter = 12.0
    sigma_m_s: Parameter = 2.0
    length_scale_m: Parameter = 340.2

    def density(self, frequency_hz: Floats, time_s: Floats, drawn: Drawn) -> Floats:
        passage_s = drawn["length_scale_m"] / drawn["mean_speed_m_s"]
        return 4 * drawn["sigma_m_s"] ** 2 * passage_s / (1 + 6 * frequency_hz * passage_s) ** (5 / 3)
