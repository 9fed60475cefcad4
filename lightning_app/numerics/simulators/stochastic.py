"""The conference paper's simulator: Boore's stochastic method, for a point source and a finite fault (EXSIM).

Regional values are those of leslieDLcy/stoexsim, with its spreading corrected to be 1 at 1 km and not at 10 km.
"""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from scipy import fft

from lightning_app.numerics.simulators.distributions import POSITIVE, Limits, Parameter, Parametric
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.records import Floats

SIMULATOR_VERSION = 217526741  # see versions.py

# mechanism: (a, b) of log length and of log width in km, each a + b M (Wells and Coppersmith)
_RUPTURES = {
    "normal": ((-1.88, 0.50), (-1.14, 0.35)),
    "strike-slip": ((-2.57, 0.62), (-0.76, 0.27)),
    "reverse": ((-2.42, 0.58), (-1.61, 0.41)),
    "unknown": ((-2.44, 0.59), (-1.01, 0.32)),
}
_CELL_KM = 1.5
_Q_VELOCITY_KM_S = 3.6
_SITE_HZ, _SITE_GAIN = (0.5, 1, 2, 5, 10), (1, 1.13, 1.22, 1.36, 1.41)


@dataclass(frozen=True)
class Sources:
    """Points that each radiate a burst of noise. Every field is (source,); moments are in dyne·cm."""

    moment: Floats
    corner_hz: Floats
    distance_km: Floats
    rise_s: Floats
    delay_s: Floats

    @property
    def duration_s(self) -> Floats:
        path_s = np.interp(self.distance_km, (0, 10, 50), (0, 0.128, 0.173))
        return self.rise_s + path_s + 0.0746 * np.maximum(self.distance_km - 50, 0)

    def __getitem__(self, part: slice) -> "Sources":
        return Sources(*(getattr(self, field.name)[part] for field in fields(self)))


@dataclass(frozen=True, kw_only=True)
class PointSource(Parametric):
    """Horizontal acceleration on hard rock, in m/s², from a Brune source. It has no P waves or coda.

    Attributes:
        magnitude: Moment magnitude.
        repi_km: Epicentral distance.
        depth_km: Depth of the source, or of the fault's centre.
        stress_bar: Stress drop. If left out it grows with magnitude, and is 92 bar at M 6.5.
        log_stress_shift: Added to log10 of the stress drop.
        near_spreading: Exponent of geometrical spreading from 10 to 70 km.
        far_spreading: The same from 70 to 119 km.
        q0: The quality factor at 1 Hz.
        q_exponent: Its growth with frequency.
        kappa_s: High-frequency decay at the site.
        log_site_shift: Added to log10 of the site's amplification.
        density_g_cm3: Density at the source.
        shear_velocity_km_s: Shear-wave velocity at the source.
        window: The noise's envelope, box or saragoni-hart.
        pad_s: Quiet time before and after the shaking, which holds the tails of the long periods.
    """

    limits: ClassVar[Limits] = {
        "magnitude": (2, 8.5),
        "repi_km": (0, 1000),
        "depth_km": (0.1, 700),
        **dict.fromkeys(("stress_bar", "q0", "density_g_cm3", "shear_velocity_km_s"), POSITIVE),
        **dict.fromkeys(("log_stress_shift", "near_spreading", "far_spreading", "log_site_shift"), (-5, 5)),
        "q_exponent": (0, 1),
        "kappa_s": (0, 1),
        "window": ("box", "saragoni-hart"),
        "pad_s": (0, 1000),
    }

    magnitude: Parameter = 6.5
    repi_km: Parameter = 18.6
    depth_km: Parameter = 9.2
    stress_bar: Parameter | None = None
    log_stress_shift: Parameter = 0.0
    near_spreading: Parameter = -1.35
    far_spreading: Parameter = -0.57
    q0: Parameter = 250.4
    q_exponent: Parameter = 0.4
    kappa_s: Parameter = 0.02
    log_site_shift: Parameter = 0.0
    density_g_cm3: Parameter = 2.7
    shear_velocity_km_s: Parameter = 3.2
    window: str = "box"
    pad_s: Parameter = 10.0

    def parameters(self, rng: np.random.Generator) -> dict[str, Any]:
        drawn = super().parameters(rng)
        stress_bar = drawn.get("stress_bar", 10 ** (1.499 + 0.3506 * (drawn["magnitude"] - 5.17)))
        drawn["stress_bar"] = stress_bar * 10 ** drawn.pop("log_stress_shift")
        return drawn

    def sources(self, drawn: dict[str, Any], rng: np.random.Generator) -> Sources:
        """The points that radiate, for one draw of the parameters."""
        moment = 10 ** (1.5 * drawn["magnitude"] + 16.05)
        corner_hz = 4.9e6 * drawn["shear_velocity_km_s"] * (drawn["stress_bar"] / moment) ** (1 / 3)
        distance_km = np.hypot(drawn["repi_km"], drawn["depth_km"])
        return Sources(*np.array([[moment], [corner_hz], [distance_km], [1 / corner_hz], [0]]))

    def simulate(self, rng: np.random.Generator) -> Simulation:
        drawn = self.parameters(rng)
        sources = self.sources(drawn, rng)
        start_s = drawn["pad_s"] + sources.delay_s - sources.delay_s.min()
        samples = self.samples((start_s + sources.duration_s).max() + drawn["pad_s"] + 2 * self.dt_s)
        period = fft.next_fast_len(samples, real=True)
        frequency_hz = fft.rfftfreq(period, self.dt_s)
        total = np.zeros(frequency_hz.size, complex)
        batch = max(1, 2**18 // period)
        for first in range(0, start_s.size, batch):
            part = slice(first, first + batch)
            noise = fft.rfft(self._bursts(start_s[part], sources[part].duration_s, period, drawn["window"], rng))
            total += (noise * fourier_amplitude(frequency_hz, sources[part], drawn)).sum(axis=0)
        return Simulation(fft.irfft(total, period)[:samples] / self.dt_s, self.dt_s, parameters=drawn)

    def _bursts(self, start_s: Floats, duration_s: Floats, size: int, window: str, rng: np.random.Generator) -> Floats:
        """(source, time) windowed noise whose transform has a mean square of 1."""
        bursts = np.zeros((start_s.size, size))
        for row, start, length in zip(bursts, start_s / self.dt_s, duration_s / self.dt_s, strict=True):
            first, count = int(start), max(1, round(length))
            share = (np.arange(count) + 0.5) / count
            if window == "box":
                envelope = np.sin(np.pi / 2 * np.minimum(np.minimum(share, 1 - share) / 0.01, 1)) ** 2
            else:
                envelope = (5 * share * np.exp(1 - 5 * share)) ** 0.673
            noise = envelope * rng.standard_normal(count)
            row[first : first + count] = noise / np.linalg.norm(noise)
        return bursts


def fourier_amplitude(frequency_hz: Floats, sources: Sources, drawn: dict[str, Any]) -> Floats:
    """(source, frequency): each source's root-mean-square Fourier amplitude of acceleration, in m/s."""
    f, r = frequency_hz, sources.distance_km[:, None]
    constant = 0.55 * 0.707 * 2 * 1e-22 / (4 * np.pi * drawn["density_g_cm3"] * drawn["shear_velocity_km_s"] ** 3)
    source = constant * sources.moment[:, None] * (2 * np.pi * f) ** 2 / (1 + (f / sources.corner_hz[:, None]) ** 2)
    spreading = (
        0.1
        * (np.minimum(r, 70) / 10) ** drawn["near_spreading"]
        * (np.clip(r, 70, 119) / 70) ** drawn["far_spreading"]
        * (np.maximum(r, 119) / 119) ** -1.53
    )
    anelastic = np.exp(-np.pi * f ** (1 - drawn["q_exponent"]) * r / (drawn["q0"] * _Q_VELOCITY_KM_S))
    site = 10 ** drawn["log_site_shift"] * np.interp(f, _SITE_HZ, _SITE_GAIN) * np.exp(-np.pi * drawn["kappa_s"] * f)
    return source * spreading * anelastic * site


@dataclass(frozen=True, kw_only=True)
class FiniteFault(PointSource):
    """A fault of point sources with dynamic corner frequencies (Motazedian and Atkinson, as revised by Boore, 2009).

    The site is on the footwall, `repi_km` from the middle of the fault's trace. Slip is uniform.

    Attributes:
        mechanism: normal, strike-slip, reverse or unknown; it sets the fault's size.
        log_aspect_shift: Added to log10 of the fault's length, and taken from that of its width.
        dip_deg: The fault's dip.
        top_km: Depth of its upper edge. If left out it follows from `depth_km`, and is at least 1.
        hypocentre_along: Where the rupture starts, as a share of the length.
        hypocentre_down: The same, as a share of the width.
        pulsing_percent: How much of the fault slips at one time.
        rupture_velocity_ratio: As a share of the shear-wave velocity.
    """

    limits: ClassVar[Limits] = {
        **PointSource.limits,
        "mechanism": tuple(_RUPTURES),
        "log_aspect_shift": (-1, 1),
        "dip_deg": (1, 90),
        "top_km": (0, 700),
        "hypocentre_along": (0, 1),
        "hypocentre_down": (0, 1),
        "pulsing_percent": (0, 100),
        "rupture_velocity_ratio": (0.1, 2),
    }

    mechanism: str = "normal"
    log_aspect_shift: Parameter = 0.0
    dip_deg: Parameter = 85.0
    top_km: Parameter | None = None
    hypocentre_along: Parameter = "uniform(0, 1)"
    hypocentre_down: Parameter = "uniform(0, 1)"
    pulsing_percent: Parameter = 50.0
    rupture_velocity_ratio: Parameter = 0.8

    def sources(self, drawn: dict[str, Any], rng: np.random.Generator) -> Sources:
        whole = super().sources(drawn, rng)
        aspect, dip = 10 ** drawn["log_aspect_shift"], np.radians(drawn["dip_deg"])
        length_km, width_km = (10 ** (a + b * drawn["magnitude"]) for a, b in _RUPTURES[drawn["mechanism"]])
        length_km, width_km = length_km * aspect, width_km / aspect
        top_km = drawn.get("top_km", max(1, drawn["depth_km"] - width_km * np.sin(dip) / 2))

        columns, rows = max(1, int(length_km / _CELL_KM)), max(1, int(width_km / _CELL_KM))
        i, j = np.indices((columns, rows)).reshape(2, -1)
        along_km, down_km = (i + 0.5) * length_km / columns, (j + 0.5) * width_km / rows
        offsets_km = [
            along_km - length_km / 2,
            drawn["repi_km"] + down_km * np.cos(dip),
            top_km + down_km * np.sin(dip),
        ]
        distance_km = np.linalg.norm(offsets_km, axis=0)

        # The rupture spreads in square rings, and the last few of them slip together.
        di = i - min(int(drawn["hypocentre_along"] * columns), columns - 1)
        dj = j - min(int(drawn["hypocentre_down"] * rows), rows - 1)
        ring = np.maximum(abs(di), abs(dj))
        slipping = np.convolve(np.bincount(ring), np.ones(max(1, int(columns * drawn["pulsing_percent"] / 200))))
        dynamic_hz = whole.corner_hz * (i.size / slipping[: ring.max() + 1]) ** (1 / 3)

        # Up to a fixed 100 Hz and not to Nyquist, so that the level is the same at every sampling rate.
        f = np.linspace(0, 100, 4001)[:, None]
        radiated = (
            f**2 * np.exp(-np.pi * drawn["kappa_s"] * f) / (1 + (f / np.r_[whole.corner_hz, dynamic_hz]) ** 2)
        ) ** 2
        energy = radiated.sum(axis=0)
        corner_hz = dynamic_hz * (energy[0] / energy[1:]) ** 0.25

        rise_s = 1 / dynamic_hz[ring]
        rupture_km = np.hypot(di * length_km / columns, dj * width_km / rows)
        travel_s = (rupture_km / drawn["rupture_velocity_ratio"] + distance_km) / drawn["shear_velocity_km_s"]
        moment = np.full(i.size, whole.moment[0] / np.sqrt(i.size))
        return Sources(moment, corner_hz[ring], distance_km, rise_s, travel_s + rng.uniform(0, rise_s))
