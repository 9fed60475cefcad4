"""Ground motion as a station records it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.ndimage import gaussian_filter

from lightning_app.numerics.simulators.distributions import POSITIVE, Limits, Parameter
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.numerics.simulators.sabetta import Sabetta2021
from lightning_app.numerics.spectra import EvolutionarySpectrum, represent
from lightning_app.records import Floats

SIMULATOR_VERSION = 1  # see versions.py


@dataclass(frozen=True, kw_only=True)
class Recorded(Sabetta2021):
    """`Sabetta2021` with what a real accelerogram adds: a site's peaks, bursts, an instrument's band and its noise.

    The defaults are the wide prior of the papers' networks as shipped.

    Attributes:
        ripple_db: The spread of the site's peaks and troughs, which stay the same throughout.
        flicker_db: The spread of the changes in power that last about half a second.
        highpass_hz: The low corner of the instrument's band.
        lowpass_hz: Its high corner.
        lowpass_order: That of the Butterworth filter there.
        noise_db: The power of white noise, relative to the record's mean power.
    """

    limits: ClassVar[Limits] = {
        **Sabetta2021.limits,
        **dict.fromkeys(("ripple_db", "flicker_db"), (0, 20)),
        **dict.fromkeys(("highpass_hz", "lowpass_hz", "lowpass_order"), POSITIVE),
        "noise_db": (-200, 20),
    }

    magnitude: Parameter = "uniform(5, 7.5)"
    repi_km: Parameter | None = "log_uniform(5, 100)"
    vs30_m_s: Parameter = "log_uniform(150, 1200)"
    frequency_sigma: float = 0.2
    bandwidth_sigma: float = 0.12
    ripple_db: Parameter = "uniform(1, 5)"
    flicker_db: Parameter = "uniform(1, 5)"
    highpass_hz: Parameter = "log_uniform(0.05, 0.5)"
    lowpass_hz: Parameter = "log_uniform(3, 60)"
    lowpass_order: Parameter = "choice(1, 1, 2, 2, 4)"
    noise_db: Parameter = "uniform(-75, -40)"

    def simulate(self, rng: np.random.Generator) -> Simulation:
        drawn = self.parameters(rng)
        if self.rjb_km is not None and self.repi_km == Recorded.repi_km:
            del drawn["repi_km"]  # it then follows from the distance that was given
        ground, samples = self.spectrum(drawn, rng)
        frequency_hz, time_s = ground.frequency_hz, ground.time_s
        decibels = drawn["ripple_db"] * _bumps((frequency_hz.size, 1), (1.5, 0), rng)
        frames = 0.25 / (time_s[1] - time_s[0])
        for bins in (6, 30):  # in bands of an octave or so, and at all frequencies at once
            decibels = decibels + drawn["flicker_db"] / 2**0.5 * _bumps(ground.density.shape, (bins, frames), rng)
        band = passed(frequency_hz, drawn["highpass_hz"], drawn["lowpass_hz"], drawn["lowpass_order"])
        spectrum = EvolutionarySpectrum(frequency_hz, time_s, ground.density * band[:, None] * 10 ** (decibels / 10))
        values = represent(spectrum, samples, self.dt_s, [rng])[0]
        values += rng.normal(0, values.std() * 10 ** (drawn["noise_db"] / 20), samples)
        return Simulation(values, self.dt_s, None, drawn)


def passed(frequency_hz: Floats, highpass_hz: float, lowpass_hz: float, lowpass_order: float) -> Floats:
    """The share of power that passes two Butterworth filters, of which the high-pass has order 4."""
    return 1 / (1 + (highpass_hz / frequency_hz) ** 8) / (1 + (frequency_hz / lowpass_hz) ** (2 * lowpass_order))


def _bumps(shape: tuple[int, ...], widths: tuple[float, float], rng: np.random.Generator) -> Floats:
    """A smooth random field of unit spread."""
    field = gaussian_filter(rng.standard_normal(shape), widths, mode="wrap")
    return field / np.sqrt(np.mean(field**2))
