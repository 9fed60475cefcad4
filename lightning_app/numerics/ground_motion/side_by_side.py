"""What one sensor would have recorded, from another that stands beside it. Samples are NaN where they are lost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from lightning_app.numerics.ground_motion.kinematics import butterworth
from lightning_app.records import Floats, Mask, spans

FADE = (0.8, 1.0)  # shares of the lower Nyquist frequency, between which recorders' filters differ
REACH = 16  # samples at the lower rate, over which that fading spreads a gap
LOWEST_HZ, FEWEST_CYCLES = 0.02, 8  # the lowest band that is compared, and its cycles in the shared time
BANDS_PER_OCTAVE = 2
FEWEST_SAMPLES = 128  # that both sensors have
# Two sensors are compared where their coherence is over a half, if for two octaves it is far above chance's.
USEFUL, CONVINCING, CONVINCING_BANDS = 0.5, 0.8, 4
CONVINCING_ABOVE_HZ = 0.3  # a few seconds of shaking hold so few slower waves that any two channels seem coherent
NEGLIGIBLE = 0.05  # of the sum's amplitude: a channel that adds less is left out, lest its gaps cost the others'
SETTLING_CYCLES, LONGEST_SETTLING_S = 0.5, 3.0  # of the high-pass filter, on either side of a gap
DRIFT_S = 0.15  # from a gap's edge, over which an error of gain sets in
BASELINE_S = 0.5  # the standard deviation of a running mean that follows a saturated sensor's swing


class Match(NamedTuple):
    """A sum of one sensor's channels that follows a channel of another: in which band, and how closely."""

    values: Floats
    low_hz: float
    high_hz: float
    unexplained: float


def resampled(values: Floats, dt_s: float, time_s: Floats, gain_at: Callable[[Floats], np.ndarray]) -> Floats:
    """A channel through a filter, at other evenly spaced times, which count from its first sample."""
    slower_dt_s, seen = max(dt_s, time_s[1] - time_s[0]), ~np.isnan(values)
    reach = round(REACH * slower_dt_s / dt_s)
    bridged = np.interp(np.arange(values.size), np.flatnonzero(seen), values[seen] - values[seen].mean())
    length = fft.next_fast_len(values.size + 8 * reach, real=True)
    padded = np.pad(bridged, (0, length - values.size), "linear_ramp", end_values=bridged[0])
    frequency_hz = fft.rfftfreq(length, dt_s)
    fade = np.cos(np.pi / 2 * np.interp(2 * slower_dt_s * frequency_hz, FADE, (0, 1))) ** 2
    # At twice the rate, a spline is as good as the band-limited signal.
    fine = 2 * fft.irfft(fft.rfft(padded) * fade * gain_at(frequency_hz), 2 * length)
    found = ndimage.map_coordinates(fine, [2 * time_s / dt_s], order=5, mode="nearest")
    unseen = ndimage.maximum_filter1d(~seen, 2 * reach + 1, mode="constant", cval=True)
    return np.where(np.interp(time_s / dt_s, np.arange(values.size), unseen, 1, 1) > 0, np.nan, found)


def matched(own: Floats, others: Floats, dt_s: float) -> Match | None:
    """The sum of the `others` (channel, time) that is most like a channel, or None if they show another motion.

    Least squares finds the axes, so neither a wrong azimuth nor a wrong sign or gain does harm.
    """
    shared = ~np.isnan(own + others.sum(0))
    if shared.sum() < FEWEST_SAMPLES:
        return None
    target, sources = own[shared] - own[shared].mean(), others[:, shared] - others[:, shared].mean(1, keepdims=True)
    weights = np.linalg.lstsq(sources.T, target)[0]
    sizes = np.abs(weights) * sources.std(1)
    needed = sizes > NEGLIGIBLE * np.linalg.norm(sizes)
    if not needed.all():
        return matched(own, others[needed], dt_s) if needed.any() else None
    pair = np.zeros((2, own.size))
    pair[:, shared] = target, weights @ sources
    found = _compared(pair, dt_s, max(LOWEST_HZ, FEWEST_CYCLES / (shared.sum() * dt_s)))
    values = weights @ others
    return found and Match(values + np.mean((own - values)[shared]), *found)


def above(values: Floats, low_hz: float, dt_s: float, are_increments: bool) -> Floats:
    """A channel without what lies below a frequency, and summed up if it is of increments."""
    length = fft.next_fast_len(2 * values.size, real=True)
    frequency_hz = fft.rfftfreq(length, dt_s).clip(1e-9)
    gain = butterworth(low_hz / frequency_hz) / (1 - np.exp(-2j * np.pi * frequency_hz * dt_s) if are_increments else 1)
    passed = fft.irfft(fft.rfft(np.nan_to_num(values - np.nanmean(values)), length) * gain, length)[: values.size]
    settling = round(min(SETTLING_CYCLES / low_hz, LONGEST_SETTLING_S) / dt_s)
    inner = ndimage.binary_fill_holes(~np.isnan(values)) & np.isnan(values)
    return np.where(ndimage.maximum_filter1d(inner, 2 * settling + 1) | np.isnan(values), np.nan, passed)


def baseline(values: Floats, dt_s: float) -> Floats:
    """The running mean of each stretch between gaps, and a straight line across these."""
    found = np.full(values.size, np.nan)
    for start, stop in spans(~np.isnan(values)):
        found[start:stop] = ndimage.gaussian_filter1d(values[start:stop], BASELINE_S / dt_s)
    known = np.flatnonzero(~np.isnan(found))
    return np.interp(np.arange(values.size), known, found[known])


def drifting(values: Floats, lost: Mask, dt_s: float) -> Floats:
    """The motion in the gaps that a drifting gain would change: none of it at their edges."""
    inwards = ndimage.distance_transform_edt(lost) * dt_s / DRIFT_S
    return (values - np.nanmean(values)) * np.sin(np.pi / 2 * inwards.clip(0, 1)) ** 2


def _compared(pair: Floats, dt_s: float, lowest_hz: float) -> tuple[float, float, float] | None:
    """The widest band in which two channels are coherent, and the share of the first's power that is not."""
    frequency_hz, (own, other) = fft.rfftfreq(pair.shape[1], dt_s), fft.rfft(pair)
    octaves = np.arange(int(BANDS_PER_OCTAVE * np.log2(frequency_hz[-1] / lowest_hz)), -1, -1) / BANDS_PER_OCTAVE
    edges_hz = frequency_hz[-1] / 2**octaves
    cross, first, second = (
        np.histogram(frequency_hz, edges_hz, weights=each)[0]
        for each in (own * other.conj(), abs(own) ** 2, abs(other) ** 2)
    )
    coherence = abs(cross) ** 2 / (first * second + 1e-300)
    convincing: Mask = (coherence > CONVINCING) & (edges_hz[:-1] > CONVINCING_ABOVE_HZ)
    for start, stop in sorted(spans(coherence > USEFUL).tolist(), key=lambda run: run[0] - run[1]):
        if convincing[start:stop].sum() >= CONVINCING_BANDS:
            return float(edges_hz[start]), float(edges_hz[stop]), float(first @ (1 - coherence) / first.sum())
    return None
