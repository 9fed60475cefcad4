"""What one sensor would have recorded, from another that stands beside it. Samples are NaN where they are lost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal

from lightning_app.numerics.ground_motion.kinematics import butterworth
from lightning_app.records import Floats, Mask, bridged, spans

FADE = (0.8, 1.0)  # shares of the lower Nyquist frequency, between which recorders' filters differ
REACH = 16  # samples at the lower rate, over which that fading spreads a gap
LOWEST_HZ, FEWEST_CYCLES = 0.02, 8  # the lowest band that is compared, and its cycles in the shared time
BANDS_PER_OCTAVE = 2
FEWEST_SAMPLES = 128  # that both sensors have
# Two sensors are compared where their coherence is over a half, if for two octaves it is far above chance's.
USEFUL, CONVINCING, CONVINCING_BANDS = 0.5, 0.8, 4
CONVINCING_ABOVE_HZ = 0.3  # a few seconds of shaking hold so few slower waves that any two channels seem coherent
TAPER = 32  # samples at either end of a stretch that both have
FITS = 3  # of the sum, each with the coherence that the one before gave
CLOSEST = 1e-3  # the least incoherent share that a band is credited with, lest one band alone set the gain
NEGLIGIBLE = 0.05  # of the sum's amplitude: a channel that adds less is left out, lest its gaps cost the others'
SETTLING_CYCLES, LONGEST_SETTLING_S = 0.5, 3.0  # of the high-pass filter, on either side of a gap
BESIDE_S, GAIN_STEP = 1.0, 0.2  # of a gap, and a change of gain there that CONVINCING leaves no noise to explain
DRIFT_S = 0.15  # from a gap's edge, over which an error of gain sets in
BASELINE_S = 0.5  # the standard deviation of a running mean that follows a saturated sensor's swing
# The motion above a slower sensor's band. The first three were fitted to 52 accelerograms, cut off at 8, 16 and 20 Hz.
KAPPA_S = 0.04  # the usual decay of a spectrum of acceleration, as exp(-π κ f)
OWN_SHAPE = 0.6  # the weight against it of the channel's own spectrum, which is that of its coda and noise
MOST_OVER_OWN = 4.0  # in power, so that what a filter took out of the channel stays out
UNSEEN_SPREAD = 0.6  # in ln amplitude
ENVELOPE_CYCLES = 4  # of the band's top: the standard deviation of the running power
SEGMENT_CYCLES = 16  # of the same, in each segment of the channel's spectrum


class Match(NamedTuple):
    """A sum of one sensor's channels that follows a channel of another: in which band, and how closely.

    Attributes:
        unexplained: The share of the channel's power that is not coherent with it.
        gain_spread: The same share in the bands that set its gain, which noise may have lowered by as much.
    """

    values: Floats
    low_hz: float
    high_hz: float
    unexplained: float
    gain_spread: float


class _Bands(NamedTuple):
    """Two channels' coherence (band,) between these edges, and the first one's power."""

    edges_hz: Floats
    coherence: Floats
    power: Floats


def resampled(values: Floats, dt_s: float, time_s: Floats, gain_at: Callable[[Floats], np.ndarray]) -> Floats:
    """A channel through a filter, at other evenly spaced times, which count from its first sample."""
    slower_dt_s, seen = max(dt_s, time_s[1] - time_s[0]), ~np.isnan(values)
    reach = round(REACH * slower_dt_s / dt_s)
    whole = _centred(values)
    length = fft.next_fast_len(values.size + 8 * reach, real=True)
    padded = np.pad(whole, (0, length - values.size), "linear_ramp", end_values=whole[0])
    frequency_hz = fft.rfftfreq(length, dt_s)
    fade = _fade(frequency_hz, slower_dt_s)
    # At twice the rate, a spline is as good as the band-limited signal.
    fine = 2 * fft.irfft(fft.rfft(padded) * fade * gain_at(frequency_hz), 2 * length)
    found = ndimage.map_coordinates(fine, [2 * time_s / dt_s], order=5, mode="nearest")
    unseen = ndimage.maximum_filter1d(~seen, 2 * reach + 1, mode="constant", cval=True)
    return np.where(np.interp(time_s / dt_s, np.arange(values.size), unseen, 1, 1) > 0, np.nan, found)


def matched(own: Floats, others: Floats, dt_s: float) -> Match | None:
    """The sum of the `others` (channel, time) that is most like a channel, or None if they show another motion.

    Least squares finds the axes, so neither a wrong azimuth nor a wrong sign or gain does harm. Each band then counts
    by its signal-to-noise ratio, since in weak motion a sensor's noise would pull the gain towards zero.
    """
    shared = ~np.isnan(own + others.sum(0))
    if shared.sum() < FEWEST_SAMPLES:
        return None
    rows = np.r_[[own], others]
    spectra = fft.rfft(_taper(shared) * np.where(shared, rows - rows[:, shared].mean(1, keepdims=True), 0))
    frequency_hz, lowest_hz = fft.rfftfreq(own.size, dt_s), max(LOWEST_HZ, FEWEST_CYCLES / (shared.sum() * dt_s))
    precision = np.ones(frequency_hz.size)
    for _ in range(FITS):
        gram = ((spectra * precision) @ spectra.conj().T).real
        weights = np.linalg.lstsq(gram[1:, 1:], gram[0, 1:])[0]
        bands = _compared(spectra[0], weights @ spectra[1:], frequency_hz, lowest_hz)
        counts = np.histogram(frequency_hz, bands.edges_hz)[0]
        signal_to_noise = (bands.coherence > USEFUL) * bands.coherence / (1 - bands.coherence).clip(CLOSEST)
        by_band = signal_to_noise * counts / (bands.power + 1e-300)
        precision = np.r_[0, by_band, 0][bands.edges_hz.searchsorted(frequency_hz, "right")]
    sizes = np.abs(weights) * np.linalg.norm(spectra[1:], axis=1)
    needed = sizes > NEGLIGIBLE * np.linalg.norm(sizes)
    if not needed.all():
        return matched(own, others[needed], dt_s) if needed.any() else None
    if not (band_hz := _widest_band_hz(bands)):
        return None
    values = weights @ others
    shares = (float(np.average(1 - bands.coherence, weights=each)) for each in (bands.power, signal_to_noise * counts))
    return Match(values + np.mean((own - values)[shared]), *band_hz, *shares)


def gain_changes(own: Floats, guess: Floats, dt_s: float) -> bool:
    """Whether a channel is clearly one multiple of its guess before a gap, and another after it."""
    reach, steps = round(BESIDE_S / dt_s), np.diff([own, guess])
    for start, stop in spans(ndimage.binary_opening(np.isnan(steps).any(0), np.ones(REACH))):
        sides = (steps[:, max(0, start - reach) : start], steps[:, stop : stop + reach])
        grams = np.array([each @ each.T for each in (side[:, ~np.isnan(side).any(0)] for side in sides)])
        if (grams[:, 0, 1] ** 2 > CONVINCING * grams[:, 0, 0] * grams[:, 1, 1]).all():
            gains = grams[:, 0, 1] / grams[:, 1, 1]
            if np.ptp(gains) > GAIN_STEP * np.abs(gains).max():
                return True
    return False


def in_band(values: Floats, dt_s: float, slower_dt_s: float) -> Floats:
    """What a channel has below the frequency at which a slower sensor begins to fade."""
    seen = ~np.isnan(values)
    # The gaps are bridged at the running mean, since a step to the last sample would leak into the band.
    total, count = ndimage.gaussian_filter1d([np.nan_to_num(values), seen * 1.0], 2 * slower_dt_s / dt_s)
    slow = total / np.where(seen, count, np.nan)
    fade = _fade(np.arange(values.size) / (2 * values.size * dt_s), slower_dt_s / FADE[0])
    return slow + fft.idct(fft.dct(np.nan_to_num(values - slow)) * fade)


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
    return bridged(found)


def drifting(values: Floats, lost: Mask, dt_s: float) -> Floats:
    """The motion in the gaps that a drifting gain would change: none of it at their edges."""
    return (values - np.nanmean(values)) * _rising(ndimage.distance_transform_edt(lost) * dt_s / DRIFT_S)


def unseen_motion(
    own: Floats, guess: Floats, dt_s: float, slower_dt_s: float, is_velocity: bool, white: Floats
) -> Floats:
    """(draw, lost) the motion in a channel's gaps that is too quick for a slower sensor, whose `guess` lacks it.

    The edges of a gap show only as much of it as goes with their own shaking. This is the rest: it follows the power
    that the guess's highest octave gains over the edges. `white` is noise (draw, 1 + lost), whose first sets a level.
    """
    top_hz, lost, known = FADE[0] / 2 / slower_dt_s, np.isnan(own), ~np.isnan(own + guess)
    octave = signal.butter(4, (top_hz / 2, top_hz), "bandpass", fs=1 / dt_s, output="sos")
    power = ndimage.gaussian_filter1d(signal.sosfiltfilt(octave, _centred(guess)) ** 2, ENVELOPE_CYCLES / top_hz / dt_s)
    at_edges = np.exp(np.interp(np.flatnonzero(lost), np.flatnonzero(known), np.log(power[known] + 1e-300)))

    segment = min(round(SEGMENT_CYCLES / top_hz / dt_s), np.count_nonzero(~lost))
    tapered = _centred(own) * _taper(~ndimage.binary_opening(lost, np.ones(TAPER)))
    knots_hz, density = signal.welch(tapered, 1 / dt_s, nperseg=segment)
    length = fft.next_fast_len(max(white.shape[1], segment), real=True)
    frequency_hz = fft.rfftfreq(length, dt_s).clip(top_hz / 4)
    usual = np.exp(-2 * np.pi * KAPPA_S * frequency_hz) / frequency_hz ** (2 * is_velocity)
    in_octave = (top_hz / 2 < frequency_hz) & (frequency_hz < top_hz)
    its_own, usual = (each / np.mean(each * in_octave) for each in (np.interp(frequency_hz, knots_hz, density), usual))
    shape = np.minimum(its_own**OWN_SHAPE * usual ** (1 - OWN_SHAPE), MOST_OVER_OWN * its_own)
    gain = np.sqrt(shape) * (1 - _fade(frequency_hz, slower_dt_s) ** 2)
    noise = fft.irfft(fft.rfft(white[:, 1:], length) * gain, length)[:, : at_edges.size]
    return noise * np.exp(UNSEEN_SPREAD * white[:, :1]) * np.sqrt((power[lost] - at_edges).clip(0))


def _taper(kept: Mask) -> Floats:
    """A sharp edge would leak into every band that is otherwise empty, and be coherent there."""
    return _rising(ndimage.distance_transform_edt(np.pad(kept, 1))[1:-1] / TAPER)


def _rising(share: Floats) -> Floats:
    return np.sin(np.pi / 2 * share.clip(0, 1)) ** 2


def _fade(frequency_hz: Floats, dt_s: float) -> Floats:
    return np.cos(np.pi / 2 * np.interp(2 * dt_s * frequency_hz, FADE, (0, 1))) ** 2


def _centred(values: Floats) -> Floats:
    """Less the mean, and with straight lines across the gaps."""
    return bridged(values - values[~np.isnan(values)].mean())


def _compared(own: np.ndarray, other: np.ndarray, frequency_hz: Floats, lowest_hz: float) -> _Bands:
    """From two channels' Fourier transforms."""
    octaves = np.arange(int(BANDS_PER_OCTAVE * np.log2(frequency_hz[-1] / lowest_hz)), -1, -1) / BANDS_PER_OCTAVE
    edges_hz = frequency_hz[-1] / 2**octaves
    cross, first, second = (
        np.histogram(frequency_hz, edges_hz, weights=each)[0]
        for each in (own * other.conj(), abs(own) ** 2, abs(other) ** 2)
    )
    return _Bands(edges_hz, abs(cross) ** 2 / (first * second + 1e-300), first)


def _widest_band_hz(bands: _Bands) -> tuple[float, float] | None:
    """Of those in which the channels are coherent."""
    convincing: Mask = (bands.coherence > CONVINCING) & (bands.edges_hz[:-1] > CONVINCING_ABOVE_HZ)
    for start, stop in sorted(spans(bands.coherence > USEFUL).tolist(), key=lambda run: run[0] - run[1]):
        if convincing[start:stop].sum() >= CONVINCING_BANDS:
            return float(bands.edges_hz[start]), float(bands.edges_hz[stop])
    return None
