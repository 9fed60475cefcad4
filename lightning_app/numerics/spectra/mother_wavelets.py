"""The shape of a wavelet's spectrum: the default Morlet's, or that of any complex wavelet of PyWavelets."""

import math
import re
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lightning_app.records import Floats, InputError

OMEGA_0 = 6.0  # the default's frequency over the standard deviation of its Gaussian spectrum
VOICES = 8  # frequencies per octave, for the default and any wider band; a narrower one gets more in proportion
MOST_VOICES = 32  # an ensemble's evolutionary PSD takes memory in proportion
REACH = 3.0  # standard deviations at which the default's spectrum is cut; any wavelet's is cut at the same power, e⁻⁹
PERIODS = 4  # four standard deviations in time of the default
LOWEST_SHARE = 0.05  # of a wavelet's mean frequency. Some have a mean, and would see all slow motion at every scale
SAMPLES, PADDED = 2**14, 2**19  # of a wavelet, and of its transform; they resolve the narrowest band that is allowed
_CHOICES = "cmorB-C (such as cmor1.5-1), cgau1 to cgau8, shanB-C or fbspM-B-C"
_NAME = re.compile(r"[a-zA-Z]+(\d+(\.\d+)?(-\d+(\.\d+)?)*)?")  # PyWavelets would read cmor.5-1 as cmor5-1


class Mother(NamedTuple):
    """A wavelet at a frequency of 1.

    Attributes:
        power: Its power spectrum, on any scale.
        low: With `high`, the frequencies between which it has power.
        voices: How many to the octave resolve that band.
        periods: How far it reaches in time, on each side.
    """

    power: Callable[[NDArray[np.float32]], Any]
    low: float
    high: float
    voices: int
    periods: int


def mother(name: str | None) -> Mother:
    """The Morlet wavelet with ω₀ = 6, or the one that PyWavelets knows by this name."""
    if name is None:
        return Mother(_morlet_power, 1 - REACH / OMEGA_0, 1 + REACH / OMEGA_0, VOICES, PERIODS)
    if not isinstance(name, str):
        raise InputError(f"give the wavelet by its name: {_CHOICES}")
    return _named(name)


def _morlet_power(frequency: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.exp(-(((frequency - 1) * OMEGA_0) ** 2))


@lru_cache(maxsize=8)
def _named(name: str) -> Mother:
    values, time = _sampled(name)
    both_signs = np.abs(fft.fft(values, PADDED)) ** 2
    frequency = fft.rfftfreq(PADDED, time[1] - time[0])[1:]
    power = both_signs[1 : frequency.size + 1] + both_signs[: -frequency.size - 1 : -1]  # a real record has both
    if power[0] > power.max() / 2:
        raise InputError(f"the band of the wavelet {name} reaches down to zero frequency; raise its centre frequency C")
    strong = power > power.max() * np.exp(-(REACH**2))
    inside = np.flatnonzero(strong & (frequency > LOWEST_SHARE * np.average(frequency, weights=power * strong)))
    frequency, power = (part[inside[0] : inside[-1] + 1] for part in (frequency, power / power.max()))

    # With the harmonic mean as its frequency, white noise keeps its level under a wavelet of any width.
    centre = 1 / np.average(1 / frequency, weights=power)
    width = np.sqrt(2 * np.cov(frequency / centre, aweights=power, ddof=0))  # 1 / ω₀ for a Morlet wavelet
    voices = max(VOICES, round(VOICES / (OMEGA_0 * width + 1e-9)))
    if voices > MOST_VOICES:
        raise InputError(f"the band of the wavelet {name} is too narrow; the narrowest Morlet wavelet is cmor30-1")
    reach = np.abs(time[np.abs(values) > np.abs(values).max() * np.exp(-(PERIODS**2) / 2)]).max()
    periods = math.ceil(max(reach * centre, PERIODS * voices / VOICES))
    shape = partial(np.interp, xp=frequency / centre, fp=power)
    return Mother(shape, frequency[0] / centre, frequency[-1] / centre, voices, periods)


def _sampled(name: str) -> tuple[NDArray[np.complex128], Floats]:
    import pywt  # only here, so that the default starts no slower

    if not _NAME.fullmatch(name):
        raise InputError(f"no wavelet {name!r}; choose {_CHOICES}")
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about a name with no numbers
            wavelet = pywt.ContinuousWavelet(name)
    except ValueError:
        raise InputError(f"no wavelet {name!r}; choose {_CHOICES}") from None
    if not wavelet.complex_cwt:
        raise InputError(f"the wavelet {name} is real, so it has no envelope; choose {_CHOICES}")
    if wavelet.short_family_name == "cgau":
        return wavelet.wavefun(length=SAMPLES)
    if not (wavelet.bandwidth_frequency and wavelet.center_frequency):
        raise InputError(f"the numbers in the name of the wavelet {name} must be positive")
    if wavelet.short_family_name == "cmor":  # PyWavelets cuts it off at ±8, however long it is
        wavelet.upper_bound = 3 * math.sqrt(wavelet.bandwidth_frequency)
        wavelet.lower_bound = -wavelet.upper_bound
    # No band that is allowed reaches much past twice its centre, which must lie below the samples' Nyquist frequency.
    if 2 * wavelet.center_frequency >= SAMPLES / (4 * wavelet.upper_bound):
        raise InputError(f"the numbers in the name of the wavelet {name} are too large; C is usually 1, and not in Hz")
    return wavelet.wavefun(length=SAMPLES)
