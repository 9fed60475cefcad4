"""The journal paper's simulator: Sabetta et al. (2021), doi:10.1007/s10518-021-01077-1.

The coefficients are those of GMSim in idaholab/mastodon; none could be checked against the article.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lightning_app.numerics.simulators.distributions import Limits, Parameter, Parametric
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.numerics.spectra import EvolutionarySpectrum, represent
from lightning_app.records import Floats, InputError

SIMULATOR_VERSION = 629010145  # see versions.py

_G_M_S2 = 9.81
_TOP_HZ = 50.0  # the model's spectrum ends here, whatever the sampling rate
_STEP_S = 0.005  # of the sum that normalises the envelope

# mechanism: its term in log Arias intensity and in log duration
_MECHANISMS = {"normal": (0.0, 0.0), "strike-slip": (0.1185, -0.05), "reverse": (-0.0176, -0.032)}

# The median of epicentral minus Joyner-Boore distance in km, by magnitude (rows) and Joyner-Boore distance.
_MAGNITUDES = np.arange(4, 7.6, 0.5)
_RJB_KM = np.array([0, 5, 10, 20, 50, 100, 200])
_EXCESS_KM = np.array(
    [
        [0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6],
        [0.9, 0.9, 0.9, 0.9, 1.0, 1.0, 0.9],
        [1.4, 1.4, 1.5, 1.5, 1.6, 1.6, 1.6],
        [2.3, 2.3, 2.4, 2.5, 2.7, 2.8, 2.7],
        [3.7, 3.8, 4.0, 4.2, 4.7, 5.0, 4.8],
        [5.8, 6.2, 6.5, 7.1, 8.3, 8.9, 8.3],
        [8.5, 9.3, 10.0, 11.3, 13.9, 15.6, 14.5],
        [14.5, 15.7, 16.8, 18.7, 23.2, 26.5, 24.5],
    ]
)


@dataclass(frozen=True)
class Shaking:
    """One scenario's evolutionary spectrum. Time counts from the origin of the earthquake.

    Attributes:
        duration_s: The model's DV. The 5-95% duration is about 2.5 times as long.
        frequency_hz: The central frequency, extrapolated to t = 1 s.
        bandwidth: As a share of the central frequency.
    """

    magnitude: float
    repi_km: float
    arias_m_s: float
    duration_s: float
    frequency_hz: float
    bandwidth: float

    @property
    def travel_s(self) -> float:
        return np.hypot(self.repi_km, 10) / 7

    @property
    def phases_s(self) -> tuple[float, float, float]:
        """The P peak, the S peak and the start of the coda."""
        s_peak_s = self.travel_s + self.duration_s / 2
        return s_peak_s / 3, s_peak_s, s_peak_s + self.duration_s

    @property
    def total_s(self) -> float:
        return 1.3 * (self.travel_s + 3 * self.duration_s)

    def central_hz(self, time_s: Floats) -> Floats:
        return self.frequency_hz * np.clip(time_s, self.phases_s[0], self.phases_s[2]) ** -0.224

    def power(self, time_s: Floats) -> Floats:
        """Mean square acceleration in (m/s²)²."""
        area = self._envelope(np.arange(_STEP_S, self.total_s, _STEP_S)).sum() * _STEP_S
        return 2 * _G_M_S2 * self.arias_m_s / np.pi * self._envelope(time_s) / area

    def shape(self, frequency_hz: Floats, time_s: Floats) -> Floats:
        """(frequency, time), per Hz, with unit area up to 50 Hz."""
        grid_hz = np.geomspace(0.01, _TOP_HZ, 256)
        area = np.trapezoid(self._blend(grid_hz, time_s), grid_hz, axis=0)
        return self._blend(frequency_hz, time_s) / area

    def _envelope(self, time_s: Floats) -> Floats:
        p_peak_s, s_peak_s, coda_s = self.phases_s
        p_width, s_width = np.log(s_peak_s / self.travel_s) / 3, np.log(1 + 2 * self.duration_s / s_peak_s) / 3
        body_s, tail_s = np.clip(time_s, 1e-6, coda_s), np.maximum(time_s, coda_s)
        pulses = _lognormal(body_s, p_peak_s, p_width) + 24 * _lognormal(body_s, s_peak_s, s_width)
        coda_hz = self.central_hz(np.array(coda_s))
        return pulses * (coda_s / tail_s) ** 2 * np.exp(-2 * np.pi * coda_hz**0.71 * (tail_s - coda_s) / 250)

    def _blend(self, frequency_hz: Floats, time_s: Floats) -> Floats:
        """Lognormal above its mode, and its geometric mean with a Brune spectrum below."""
        f = frequency_hz[:, None]
        width = np.sqrt(np.log(1 + self.bandwidth**2))
        mode_hz = self.central_hz(time_s) * np.exp(-1.5 * width**2)
        corner_hz = 3.2 * 40 ** (1 / 3) * 10 ** (1.341 - self.magnitude / 2)

        def brune(f: Floats) -> Floats:
            return f**2 * np.exp(-0.03 * np.pi * f) / (1 + (f / corner_hz) ** 2)

        upper = _lognormal(f, mode_hz, width)
        lower = np.sqrt(upper * _lognormal(mode_hz, mode_hz, width) * brune(f) / brune(mode_hz))
        return np.where(f < mode_hz, lower, upper)


def _lognormal(x: Floats, mode: Floats | float, width: float) -> Floats:
    return np.exp(-0.5 * (np.log(x / mode) / width - width) ** 2) / (x * width * np.sqrt(2 * np.pi))


def median_shaking(magnitude: float, repi_km: float, rjb_km: float, vs30_m_s: float, mechanism: str) -> Shaking:
    """The scenario's spectrum with no scatter."""
    site = np.log(vs30_m_s / 800)
    arias_term, duration_term = _MECHANISMS[mechanism]
    r = np.hypot(rjb_km, 5)
    log_arias_cm_s = -2.2907 + 1.4033 * magnitude - 0.0881 * magnitude**2 + arias_term
    log_arias_cm_s += (0.487 * (magnitude - 7.5) - 1.0667) * np.log10(r) - 0.0054 * r - 1.0309 * site / np.log(10)
    r = np.hypot(rjb_km, 6)
    log_duration_s = 0.434 + (0.249 if magnitude <= 7 else 0.495) * (magnitude - 7) + duration_term
    log_duration_s += (0.258 - 0.098 * (magnitude - 7)) * np.log10(r) + 0.002 * r - 0.252 * site / np.log(10)
    return Shaking(
        magnitude=magnitude,
        repi_km=repi_km,
        arias_m_s=10**log_arias_cm_s / 100,
        duration_s=10**log_duration_s,
        frequency_hz=np.exp(3.5 - 0.208 * magnitude + 0.42 * site),
        bandwidth=0.44 + 0.07 * magnitude - 0.1 * site,
    )


def distances_km(magnitude: float, repi_km: float | None, rjb_km: float | None) -> tuple[float, float]:
    """The epicentral and Joyner-Boore distances. One that is None follows from the other by their median difference."""
    excess_km = np.array([np.interp(magnitude, _MAGNITUDES, column) for column in _EXCESS_KM.T])
    if rjb_km is None:
        repi_km = 18.6 if repi_km is None else repi_km
        return repi_km, max(0.0, repi_km - float(np.interp(repi_km, _RJB_KM + excess_km, excess_km)))
    return (rjb_km + float(np.interp(rjb_km, _RJB_KM, excess_km)) if repi_km is None else repi_km), rjb_km


@dataclass(frozen=True, kw_only=True)
class Sabetta2021(Parametric):
    """Non-stationary horizontal acceleration in m/s². The defaults are the journal paper's scenario.

    Attributes:
        magnitude: Moment magnitude.
        repi_km: Epicentral distance; 18.6 if neither distance is given.
        rjb_km: Joyner-Boore distance. Either distance follows from the other if left out.
        vs30_m_s: Mean shear-wave velocity of the top 30 m.
        mechanism: normal, strike-slip or reverse.
        scatter: Draw the four quantities below about their medians.
        arias_sigma: Standard deviation of log10 Arias intensity.
        duration_sigma: Standard deviation of log10 duration.
        frequency_sigma: Standard deviation of log10 central frequency; gapspec's choice.
        bandwidth_sigma: Standard deviation of log10 relative bandwidth; gapspec's choice.
    """

    limits: ClassVar[Limits] = {
        "magnitude": (3, 8.5),
        "repi_km": (0, 400),
        "rjb_km": (0, 400),
        "vs30_m_s": (50, 4000),
        "mechanism": tuple(_MECHANISMS),
    }

    magnitude: Parameter = 6.5
    repi_km: Parameter | None = None
    rjb_km: Parameter | None = None
    vs30_m_s: Parameter = 800.0
    mechanism: str = "normal"
    scatter: bool = True
    arias_sigma: float = 0.574
    duration_sigma: float = 0.211
    frequency_sigma: float = 0.1
    bandwidth_sigma: float = 0.05

    def simulate(self, rng: np.random.Generator) -> Simulation:
        scenario = self.parameters(rng)
        spectrum, samples = self.spectrum(scenario, rng)
        return Simulation(represent(spectrum, samples, self.dt_s, [rng])[0], self.dt_s, spectrum, scenario)

    def spectrum(self, scenario: dict[str, Any], rng: np.random.Generator) -> tuple[EvolutionarySpectrum, int]:
        """The spectrum and the number of samples. Both distances, and what is drawn here, are added to `scenario`."""
        scenario["repi_km"], scenario["rjb_km"] = distances_km(
            scenario["magnitude"], scenario.get("repi_km"), scenario.get("rjb_km")
        )
        median = vars(median_shaking(**{name: scenario[name] for name in Sabetta2021.limits}))
        sigmas = {
            "arias_m_s": self.arias_sigma,
            "duration_s": self.duration_sigma,
            "frequency_hz": self.frequency_sigma,
            "bandwidth": self.bandwidth_sigma,
        }
        drawn = {k: float(median[k] * 10 ** (self.scatter * sd * rng.normal())) for k, sd in sigmas.items()}
        scenario |= drawn
        shaking = Shaking(**median | drawn)

        if self.dt_s > 1:
            raise InputError(f"dt_s = {self.dt_s:g} is too coarse for an accelerogram; it is in seconds, such as 0.02")
        samples = self.samples(shaking.total_s)
        frequency_hz = np.geomspace(0.03, min(_TOP_HZ, 0.5 / self.dt_s), 64)
        time_s = np.linspace(0, (samples - 1) * self.dt_s, 192)
        density = shaking.power(time_s) * shaking.shape(frequency_hz, time_s)
        return EvolutionarySpectrum(frequency_hz, time_s, density), samples
