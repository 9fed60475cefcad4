"""Clipping that was filtered afterwards, as every decimated channel's is.

The plateaus ripple and overshoot, so no sample marks them. But waves still end at one level and linger there, where
those of sound shaking thin out upwards.
"""

import numpy as np

from lightning_app.numerics.damage.levels import ENOUGH
from lightning_app.records import Floats, Mask

LEVELS = np.linspace(1, 0.56, 23)  # of the peak: those that are tried, since a filter may overshoot by half
BELOW, REACHED, RIPPLE = 0.7, 0.9, 0.05  # of a level: the band that it is compared with, and its plateaus' half width
OVERSHOOT, OVERSHOOTING = 1.2, 0.1  # of a level, and of the samples that reach it: at most so many go so high
CONVINCING = 12  # of `_crowding`, for both sides together: sound shaking, real and made up, stays just under it
EACH_SIDE = 2  # of the same: after a tilt, a record rests at a level on one side alone
WHITE = 4  # standard errors of the correlation between neighbouring samples, which a filter would have raised
LINES, IN_LINES = 20, 0.9  # a sum of tones has this share of its energy at so few frequencies
UNEVEN_WAVES = 0.1  # of their length: a sweep's waves change by less from one to the next


def filtered_clipping_level(values: Floats, clipped: Mask) -> float | None:
    """Half the distance between the levels at which waves crowd, if they do. `values` may hold NaN.

    Waves that hold a `clipped` sample are explained already, and don't count.
    """
    known = ~np.isnan(values)
    centred = values[known] - np.median(values[known][:: 1 + known.size // ENOUGH])
    if not centred.min() < 0 < centred.max():
        return None
    starts = np.flatnonzero(np.diff(centred > 0, prepend=centred[0] <= 0))
    lengths, sides = np.diff(starts, append=centred.size), (centred, -centred)
    unexplained = np.repeat(~np.logical_or.reduceat(clipped[known], starts), lengths)
    scores, levels = np.transpose([_crowding(side * unexplained, side.max(), starts) for side in sides])
    if scores.sum() < CONVINCING or scores.min() < EACH_SIDE:
        return None
    is_high = np.maximum.reduceat(np.abs(centred), starts) > BELOW * levels.min()
    return None if _is_test_signal(centred, lengths[is_high]) else float(levels.mean())


def _crowding(values: Floats, peak: float, starts: np.ndarray) -> tuple[float, float]:
    """The strongest evidence that the waves which begin at `starts` crowd at a positive level, and that level."""
    levels = peak * LEVELS
    edges = np.outer([BELOW, REACHED, 1 - RIPPLE, 1 + RIPPLE, OVERSHOOT], levels)
    samples_past, waves_past = _count_past(values, edges), _count_past(np.maximum.reduceat(values, starts), edges)
    # How much denser the samples are on the level than below it. Only whole waves are independent evidence of that.
    on_level = (samples_past[2] - samples_past[3] + 1) / (2 * RIPPLE)
    below_level = (samples_past[0] - samples_past[1] + 2) / (REACHED - BELOW)
    lingering = np.log(on_level / below_level) * np.sqrt(waves_past[1])
    # By how many of Poisson's standard deviations the waves that reach it outnumber those that end below it.
    ending = (2 * waves_past[1] - waves_past[0]) / np.sqrt(np.maximum(waves_past[0], 1))
    scores = np.where(samples_past[4] <= OVERSHOOTING * samples_past[1], lingering + 2 * ending, -np.inf)
    return scores.max(), levels[scores.argmax()]


def _count_past(heights: Floats, edges: Floats) -> np.ndarray:
    high = np.sort(heights[heights >= edges.min()])
    return high.size - np.searchsorted(high, edges)


def _is_test_signal(values: Floats, high_wave_lengths: np.ndarray) -> bool:
    """Uniform noise, tones and sweeps have level crests too."""
    white = abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < WHITE / np.sqrt(values.size)
    power = np.sort(np.abs(np.fft.rfft(values - values.mean())) ** 2)
    tonal = power[-LINES:].sum() > IN_LINES * power.sum()
    changes = np.abs(np.diff(high_wave_lengths))
    sweeping = np.mean(changes <= 1 + UNEVEN_WAVES * high_wave_lengths[1:]) > IN_LINES
    return bool(white or tonal or sweeping)
