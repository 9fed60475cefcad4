"""What a sensor does besides clipping when it is driven past its range.

A feedback seismometer loses hold of its mass. It rings as it takes hold again, and its baseline then steps aside and
swings back at the sensor's own period, often for minutes.
"""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.damage.levels import FAINT, STAY
from lightning_app.records import Floats, Mask, bridged, spans

FULL_SCALE = 2.0**23  # counts: a broadband sensor's range is matched to a 24-bit digitiser's
NEAR_FULL_SCALE = 0.85  # of it: the sensor's own limit is a little lower, and a filter rounds the peaks off
BLOCK_S, MEDIAN_BLOCKS = 1.0, 5  # the baseline is a running median of block means, which shaking does not move
FEWEST_BLOCKS = 12  # a shorter record cannot hold a quiet start and a swing
STRONGEST = 0.7  # of the peak: the shaking in which a sensor loses hold
RISE_BLOCKS, SHAKING_BLOCKS = 10, 50  # after that: a transient has crested, and the shaking is mostly over
LEAST_STEP, LARGE_STEP = 0.08, 0.3  # of the peak: shaking leaves smaller steps, and seldom leaves larger ones
SUDDEN = 1 / 4  # a transient shows less than this of its height beforehand, and crests within this of its length
LOBE_EDGE = 0.1  # of its height: where a swing begins and ends
LARGE_LOBE_S, SMOOTH_LOBE_S, LONE_LOBE_S = 3, 5, 8  # the less else speaks for a transient, the longer it must last
SMOOTH = 8  # a transient's height over the scatter about it: slow shaking moves the baseline too, but roughly
MOST_SWINGS = 3  # past half its height: a sensor is damped, where surface waves go on
OUTWEIGHED = 3  # times a step's spectrum: the motion outweighs the transient
# What is lost after a plateau. Beside an accelerometer, a broadband sensor that had lost hold rang for 0.45 s.
LEAST_RINGING_S, MOST_RINGING_S, RINGING_PER_PLATEAU = 0.1, 0.5, 2
RINGING_ROUGHNESS, ROUND_RINGING = 2.3, 4  # ringing is so much rougher than so many times its length on each side
PINNED_S, PINNED_CYCLES = 1.0, 5  # a plateau longer than both hides too much to draw
FAR_PAST = 0.5  # of the peak: a transient larger than this swamps the motion
PINNED_SAMPLES = 10  # at low rates, fewer may be a crest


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
    block = round(BLOCK_S / dt_s)
    if values.size < FEWEST_BLOCKS * block or dt_s > BLOCK_S / STAY:
        return None
    blocks = bridged(values)[: values.size // block * block].reshape(-1, block)
    means = blocks.mean(axis=1)
    quiet_level = np.median(means[:MEDIAN_BLOCKS])
    peaks = np.maximum(blocks.max(axis=1) - quiet_level, quiet_level - blocks.min(axis=1))
    peak, onset = peaks.max(), int(np.argmax(peaks > STRONGEST * peaks.max()))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(means, MEDIAN_BLOCKS // 2, "edge"), MEDIAN_BLOCKS)
    baseline = np.median(windows, axis=1) - quiet_level

    crest = onset + int(np.abs(baseline[onset : onset + RISE_BLOCKS]).argmax())
    size = abs(baseline[crest])
    if size < LEAST_STEP * peak or np.abs(baseline[: max(1, onset - MEDIAN_BLOCKS)]).max() > SUDDEN * size:
        return None
    lobes = spans(baseline * np.sign(baseline[crest]) > LOBE_EDGE * size)
    start, stop = next(lobe for lobe in lobes if lobe[0] <= crest < lobe[1])
    lobe_s, swings = (stop - start) * block * dt_s, _swings(baseline[onset:], size / 2)
    if clipped or reaches_full_scale(values):
        scatter = np.median(np.abs(means - quiet_level - baseline)[start : stop + MEDIAN_BLOCKS])
        is_smooth = lobe_s >= SMOOTH_LOBE_S and size > SMOOTH * scatter
        is_large = lobe_s >= LARGE_LOBE_S and size > LARGE_STEP * peak
        saturated = (is_smooth or is_large) and swings <= MOST_SWINGS
    else:
        # With no sign of a limit, it must not be a surface wave or the pulse near a fault, which rise slowly.
        sudden = crest - start <= SUDDEN * (stop - start)
        rides_under_shaking = np.ptp(blocks[onset : crest + 1], axis=1).max() > 2 * size
        saturated = lobe_s >= LONE_LOBE_S and sudden and rides_under_shaking and swings == 1
    if not saturated:
        return None
    shaking = blocks[max(0, onset - RISE_BLOCKS) : onset + SHAKING_BLOCKS].ravel()
    return Transient(float(size / peak), _outweighed_below_hz(shaking, dt_s, size))


def _outweighed_below_hz(shaking: Floats, dt_s: float, step: float) -> float:
    """The lowest frequency at which the spectrum, averaged over an octave, outweighs that of a step."""
    # The differences of a step have the same amplitude at every frequency.
    power = np.abs(np.fft.rfft(np.diff(shaking))) ** 2
    frequency_hz = np.fft.rfftfreq(shaking.size - 1, dt_s)
    for corner_hz in np.geomspace(2 * frequency_hz[1], frequency_hz[-1] / 2):
        octave = (frequency_hz >= corner_hz / np.sqrt(2)) & (frequency_hz <= corner_hz * np.sqrt(2))
        if power[octave].mean() > (OUTWEIGHED * step) ** 2:
            break
    return float(f"{corner_hz:.2g}")


def reaches_full_scale(counts: Floats) -> bool:
    return bool(np.nanmax(np.abs(counts)) > NEAR_FULL_SCALE * FULL_SCALE)


def ends_pinned(counts: Floats, dt_s: float) -> bool:
    """Whether the signal has gone to the digitiser's full scale, and stays there until the record ends."""
    last = counts[-max(PINNED_SAMPLES, round(PINNED_S / dt_s)) :]
    return bool(reaches_full_scale(last) and np.ptp(last) < FAINT * FULL_SCALE and np.ptp(counts) > FULL_SCALE / 2)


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
        before = values[max(0, start - ROUND_RINGING * length) : stop + 2]  # with the plateau's own corners
        after = values[stop + 2 * length : stop + (1 + ROUND_RINGING) * length]  # without the ringing's tail
        usual = max(_roughness(before), _roughness(after))
        if transient or _roughness(values[stop + 1 : stop + length]) > RINGING_ROUGHNESS * usual:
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
