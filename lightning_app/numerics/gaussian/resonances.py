"""A lightly damped mode, whose peak is narrower than the knots can hold.

It is taken out as a link of the channel to its own last two samples. The remainder is then what drives the mode,
and the mode itself rings on through a gap.
"""

import numpy as np
from scipy import fft

from lightning_app.numerics.gaussian.conditioning import Link
from lightning_app.numerics.gaussian.grid import KNOTS, SPACING
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.records import Floats, spans

MIN_GAIN = 5.0  # in ln likelihood
MIN_CYCLES = 15  # in the record
MIN_GAP_CYCLES = 0.7  # a shorter gap is bridged as well without
_NARROWER = np.array([4, 8, 16, 40, 100])  # the widths that are tried, as divisors of the knots' spacing
_PADDING = 4


def find_mode(observation: Observation, filled: Floats, whitened: Floats) -> tuple[float, float] | None:
    """The frequency and half-width of the highest peak, in cycles per sample, if it is too sharp for the knots.

    Args:
        observation: The channel.
        filled: (time,) with its best fill.
        whitened: (time,) the same through its whitener, in which such a peak still stands out.
    """
    length = fft.next_fast_len(_PADDING * filled.size, real=True)
    frequency = fft.rfftfreq(length)
    peak = frequency[np.abs(fft.rfft(filled - filled.mean(), length)).argmax()]
    missing = np.zeros(filled.size, bool)
    missing[observation.places] = observation.side == 0
    gaps = spans(missing)
    inner = np.diff(gaps[(gaps[:, 0] > 0) & (gaps[:, 1] < filled.size)]).max(initial=0)
    if peak * filled.size < MIN_CYCLES or peak * inner < MIN_GAP_CYCLES or peak > 0.4:
        return None

    # Whittle's likelihood of a sharper peak in place of the knots' own, against that of white noise.
    spacing = np.interp(peak, KNOTS, SPACING)
    near = np.abs(frequency - peak) < 2 * spacing
    power, offset = np.abs(fft.rfft(whitened, length)[near]) ** 2, frequency[near] - peak
    widths = (spacing / _NARROWER).clip(0.3 / filled.size)
    flattening = (offset**2 + widths[:, None] ** 2) / (offset**2 + spacing**2)
    gains = np.log(flattening).mean(1) - np.log((power * flattening).mean(1) / power.mean())
    gains *= near.sum() * (filled.size - observation.places.size) / length
    return (float(peak), float(widths[gains.argmax()])) if gains.max() > MIN_GAIN else None


def mode_link(channel: int, frequency: float, width: float, filled: Floats, scale: float) -> Link:
    """The link that takes this mode out of a channel."""
    radius = np.exp(-2 * np.pi * width)
    taps = np.array([[0, 0, 0, 2 * radius * np.cos(2 * np.pi * frequency), -(radius**2)]])
    before = 2 * filled[0] - filled[2:0:-1]
    return Link((channel,), taps, np.array([[before, np.zeros(2)]]), scale)


def drive_gain(frequency: float) -> Floats:
    """(knot,): ln S of what drives a mode, less ln S of the channel as the knots hold it."""
    pole = np.exp(2 * np.pi * (1j * frequency - np.interp(frequency, KNOTS, SPACING) / 2))
    delay = np.exp(-2j * np.pi * KNOTS)
    return 2 * np.log(np.abs((1 - pole * delay) * (1 - pole.conjugate() * delay)))


def refitted_mode(link: Link, whitener: Whitener, filled: Floats) -> Link:
    """The link by generalised least squares on a complete draw (time,), or as it was if that gives no ringing."""
    extended = np.r_[link.beyond[0, 0], filled]
    signals = np.stack([link.remainder(filled, [filled]) * link.scale, extended[1:-1], extended[:-2]])
    left, *regressors = whitener(np.r_[signals, np.ones((1, filled.size))])
    last, before_last = link.taps[0, 3:] + np.linalg.lstsq(np.transpose(regressors), left, rcond=None)[0][:2]
    if last**2 + 4 * before_last >= 0:
        return link
    radius = np.sqrt(-before_last)
    frequency, width = np.arccos(last / (2 * radius)) / (2 * np.pi), -np.log(radius) / (2 * np.pi)
    return mode_link(link.parents[0], frequency, max(width, 0.1 / filled.size), filled, link.scale)
