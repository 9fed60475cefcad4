"""When an earthquake's waves should pass a station, and how strong a record is from moment to moment."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from lightning_app.records import Floats, Mask, bridged

# A continental crust. From about 150 km the first P wave runs through the mantle.
CRUST_KM_S, SHEAR_KM_S = 6.0, 3.5
# By the source's depth, after iasp91. Waves from below the crust cross it once, and no slow ones are trapped in it.
DEPTH_KM, MANTLE_KM_S, MANTLE_DELAY_S = (20, 50, 700), (8.0, 8.0, 9.3), (6.5, 2.5, 4.0)
SLOW_WAVES_KM, S_OVER_P = (40, 70), 1.78  # the depths over which those fade; the ratio of travel times without them
RUPTURE_KM_S = 2.0  # a slow one, such as Kaikoura's
STRESS_BAR = 100.0  # of Brune's source, which lasts for one period of its corner frequency
# The duration that the path adds, after Boore and Thompson (2014, BSSA 104, 2541).
PATH_KM, PATH_S, PATH_S_PER_KM = (0, 7, 45, 125, 175, 270), (0, 2.4, 8.4, 10.9, 17.4, 34.2), 0.156
BAND_HZ = (0.3, 15.0)  # holds an earthquake's acceleration, and little of a sensor's drift or hum
SEEN_SHARE = 0.2  # of a block's samples; with fewer, the lines across its gaps say little


class Arrivals(NamedTuple):
    """In seconds: when the P and S waves arrive, and how long the strong shaking then lasts.

    Attributes:
        longest_s: How long it lasts if the fault breaks slowly, which in a great earthquake is much longer.
    """

    p_s: float
    s_s: float
    duration_s: float
    longest_s: float

    @property
    def end_s(self) -> float:
        return self.s_s + self.duration_s

    def later(self, by_s: float) -> "Arrivals":
        return self._replace(p_s=self.p_s + by_s, s_s=self.s_s + by_s)


def expected_arrivals(magnitude: float, hypocentral_km: float, depth_km: float) -> Arrivals:
    """After the origin."""
    moment_dyne_cm = 10 ** (1.5 * magnitude + 16.05)
    corner_hz = 4.9e6 * SHEAR_KM_S * (STRESS_BAR / moment_dyne_cm) ** (1 / 3)
    path_s = np.interp(hypocentral_km, PATH_KM, PATH_S) + PATH_S_PER_KM * max(hypocentral_km - PATH_KM[-1], 0)
    mantle_km_s, delay_s = (np.interp(depth_km, DEPTH_KM, each) for each in (MANTLE_KM_S, MANTLE_DELAY_S))
    p_s = min(hypocentral_km / CRUST_KM_S, hypocentral_km / mantle_km_s + delay_s)
    s_s = np.interp(depth_km, SLOW_WAVES_KM, (hypocentral_km / SHEAR_KM_S, S_OVER_P * p_s))
    length_km = 10 ** (0.59 * magnitude - 2.44)  # Wells and Coppersmith (1994, BSSA 84, 974)
    return Arrivals(float(p_s), float(s_s), float(1 / corner_hz + path_s), float(length_km / RUPTURE_KM_S + path_s))


def block_power(values: Floats, dt_s: float, block: int, is_velocity: bool, band_hz: tuple = BAND_HZ) -> Floats:
    """The mean square of band-passed acceleration in each block of samples; NaN where most of it is missing."""
    return mean_squares(band_passed(values, dt_s, is_velocity, band_hz), ~np.isnan(values), block)


def band_passed(values: Floats, dt_s: float, is_velocity: bool, band_hz: tuple = BAND_HZ) -> Floats:
    """As acceleration, with lines across the gaps. The filter is causal, so nothing of an arrival shows before it."""
    if np.count_nonzero(~np.isnan(values)) < 2:
        return np.full(values.size, np.nan)
    whole = bridged(values)
    rate = np.diff(whole, prepend=whole[0]) / dt_s  # which has no offset to ring at the start
    padded = fft.next_fast_len(values.size + round(3 / band_hz[0] / dt_s), real=True)
    s = 2j * np.pi * fft.rfftfreq(padded, dt_s)
    low, high = 2 * np.pi * np.array(band_hz)
    gain = s / (s**2 + np.sqrt(2) * low * s + low**2) * high**2 / (s**2 + np.sqrt(2) * high * s + high**2)
    return fft.irfft(fft.rfft(rate, padded) * gain * (s if is_velocity else 1), padded)[: values.size]


def mean_squares(values: Floats, seen: Mask, block: int) -> Floats:
    count = values.size // block
    sums, counts = (each[: count * block].reshape(count, block).sum(axis=1) for each in (values**2 * seen, seen))
    return np.where(counts >= SEEN_SHARE * block, sums / np.maximum(counts, 1), np.nan)
