"""What a sensor does besides clipping when it is driven past its range.

A feedback seismometer loses hold of its mass. It rings as it takes hold again, and its baseline then steps aside and
swings back at the sensor's own period, often for minutes.
"""

from dataclasses import dataclass

import numpy as np

from lightning_app.records import Floats, Mask, spans

FULL_SCALE = 2.0**23  # counts: a broadband sensor's range is matched to a 24-bit digitiser's
BLOCK_S = 1.0  # the baseline is a running median of blocks this long
# What is lost after a plateau. Beside an accelerometer, a broadband sensor that had lost hold rang for 0.45 s.
LEAST_RINGING_S, MOST_RINGING_S, RINGING_PER_PLATEAU = 0.1, 0.5, 2
SQUEEZED = "squeezed beside a plateau"
PINNED_S, PINNED_CYCLES = 1.0, 5  # a plateau longer than both hides too much to draw
FAR_PAST = 0.5  # of the peak: a transient larger than this swamps the motion


@dataclass(frozen=True)
class Transient:
    """A baseline's step and slow return.

    Attributes:
        share: Its height, as a share of the record's peak.
        below_hz: It is more than a third of the record's spectrum below this frequency.
    """

    share: float
    below_hz: float


def find_transient(values: Floats, dt_s: float, clipped: bool) -> Transient | None:
    """The swing of a seismometer's baseline that begins with its strongest shaking. `values` may hold NaN."""
    block = max(3, round(BLOCK_S / dt_s))
    places = np.flatnonzero(~np.isnan(values))
    if values.size < 12 * block or dt_s > BLOCK_S / 3:
        return None
    bridged = np.interp(np.arange(values.size), places, values[places]) if places.size < values.size else values
    blocks = bridged[: values.size // block * block].reshape(-1, block)
    means = blocks.mean(axis=1)
    quiet_level = np.median(means[:5])
    peaks = np.maximum(blocks.max(axis=1) - quiet_level, quiet_level - blocks.min(axis=1))
    peak, onset = peaks.max(), int(np.argmax(peaks > 0.7 * peaks.max()))
    baseline = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(means, 2, "edge"), 5), axis=1) - quiet_level

    crest = onset + int(np.abs(baseline[onset : onset + 10]).argmax())
    size = abs(baseline[crest])
    if size < 0.08 * peak or np.abs(baseline[: max(1, onset - 5)]).max() > size / 4:
        return None
    lobe = next(span for span in spans(baseline * baseline[crest] > 0.1 * size**2) if span[0] <= crest < span[1])
    lobe_s = np.ptp(lobe) * block * dt_s
    if clipped or reaches_full_scale(values):
        # Slow shaking moves the baseline too, but a transient is smooth, or else large.
        scatter = np.median(np.abs(means - quiet_level - baseline)[lobe[0] : lobe[1] + 5])
        is_smooth = lobe_s >= 5 and size > 8 * scatter
        saturated = (is_smooth or (lobe_s >= 3 and size > 0.3 * peak)) and _swings(baseline[onset:], 0.5 * size) <= 3
    else:
        # With no sign of a limit, it must not be a surface wave or the pulse near a fault, which rise slowly.
        sudden = crest - lobe[0] <= np.ptp(lobe) / 4
        rides_under_shaking = np.ptp(blocks[onset : crest + 1], axis=1).max() > 2 * size
        saturated = lobe_s >= 8 and sudden and rides_under_shaking and _swings(baseline[onset:], 0.5 * size) == 1
    if not saturated:
        return None
    shaking = blocks[max(0, onset - 10) : onset + 50].ravel()
    return Transient(float(size / peak), _outweighed_below_hz(shaking, dt_s, size))


def _outweighed_below_hz(shaking: Floats, dt_s: float, step: float) -> float:
    """The lowest frequency at which the spectrum, averaged over an octave, is three times that of a step."""
    # The differences of a step have the same amplitude at every frequency.
    power = np.abs(np.fft.rfft(np.diff(shaking))) ** 2
    frequency_hz = np.fft.rfftfreq(shaking.size - 1, dt_s)
    for corner_hz in np.geomspace(2 * frequency_hz[1], frequency_hz[-1] / 2, 50):
        octave = (frequency_hz >= corner_hz / np.sqrt(2)) & (frequency_hz <= corner_hz * np.sqrt(2))
        if power[octave].mean() > (3 * step) ** 2:
            break
    return float(f"{corner_hz:.2g}")


def reaches_full_scale(counts: Floats) -> bool:
    return bool(np.nanmax(np.abs(counts)) > 0.85 * FULL_SCALE)


def ends_pinned(counts: Floats, dt_s: float) -> bool:
    """Whether the signal has gone to the digitiser's full scale, and stays there until the record ends."""
    last = counts[-max(10, round(PINNED_S / dt_s)) :]
    return bool(reaches_full_scale(last) and np.ptp(last) < FULL_SCALE / 100 and np.ptp(counts) > FULL_SCALE / 2)


def _swings(baseline: Floats, level: float) -> int:
    """How many times the baseline goes past a level, on alternate sides."""
    return 1 + int(np.count_nonzero(np.diff(np.sign(baseline[np.abs(baseline) > level]))))


def ringing(values: Floats, clipped: Mask, dt_s: float, transient: bool) -> Mask:
    """The samples after each plateau on which a feedback sensor lost hold.

    A transient shows that it did. Otherwise it may be only the digitiser that clipped, and then the signal is no
    rougher after a plateau than round it.
    """
    found = np.zeros(values.size, bool)
    for start, stop in spans(clipped):
        length_s = min(max(LEAST_RINGING_S, RINGING_PER_PLATEAU * (stop - start) * dt_s), MOST_RINGING_S)
        length = round((MOST_RINGING_S if transient else length_s) / dt_s)
        before, after = values[max(0, start - 4 * length) : stop + 2], values[stop + 2 * length : stop + 5 * length]
        if transient or _roughness(values[stop + 1 : stop + length]) > 2.3 * max(_roughness(before), _roughness(after)):
            found[stop : stop + length] = True
    return found & ~clipped & ~np.isnan(values)


def shoulders(values: Floats, clipped: Mask) -> Mask:
    """The samples next to plateaus. A seismometer's own limit is soft, and it squeezes these too."""
    beside = np.convolve(clipped, np.ones(3, bool), "same")
    return beside & ~clipped & ~np.isnan(values)


def _roughness(values: Floats) -> float:
    return float(np.nan_to_num(np.abs(np.diff(values, 2))).max(initial=0))


def longest_pinned_s(values: Floats, clipped: Mask, dt_s: float) -> float:
    """How long the sensor was held at its limit at a stretch, if that was for many cycles of the motion; else 0."""
    longest_s = float(np.diff(spans(clipped)).max(initial=0) * dt_s)
    if longest_s <= PINNED_S:
        return 0.0
    steps = np.diff(np.where(clipped, np.nan, values))
    # Differences, and not the values, since a transient would pass for a slow motion.
    slope, bend = np.nansum(steps**2), np.nansum(np.diff(steps) ** 2)
    cycle_s = 2 * np.pi * dt_s * np.sqrt(slope / bend) if bend else np.inf
    return longest_s if longest_s > PINNED_CYCLES * cycle_s else 0.0


def crests_crowd(values: Floats, clipped: Mask) -> bool:
    """Whether far more unclipped waves end near the peak than a little lower, as no shaking's do.

    That is all that is left of clipping once a filter has rounded it off.
    """
    known = ~np.isnan(values)
    centred = values[known] - np.median(values[known][:: 1 + known.size // 10_000])
    starts = np.flatnonzero(np.diff(centred > 0, prepend=centred[0] <= 0))
    heights = np.maximum.reduceat(np.abs(centred), starts) / np.abs(centred).max()
    heights[np.logical_or.reduceat(clipped[known], starts)] = 0
    # The wider band allows for a filter's overshoot.
    bands = (np.histogram(heights, [1 - 2 * width, 1 - width, 1])[0] for width in (0.2, 0.3))
    crowded = any(top - below > 3 * np.sqrt(top + below) for below, top in bands)
    if not crowded or np.count_nonzero((heights > 0.4) & (heights < 0.8)) < 3:
        return False
    # A tone or a sweep has level crests too, but each wave is as long as the last.
    lengths = np.diff(starts, append=centred.size)[heights > 0.8]
    return bool(np.quantile(np.abs(np.diff(lengths)), 0.75) > max(1, 0.2 * np.median(lengths)))
