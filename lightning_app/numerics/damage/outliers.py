"""Values that the signal cannot have taken: gap markers and lone spikes."""

import numpy as np

from lightning_app.numerics.damage.levels import beside, runs
from lightning_app.numerics.record import Floats, Mask

INT32_MIN = -(2.0**31)
NEVER_DATA = 1e19  # NumPy, netCDF and SMC mark gaps with 1e20, 1e36 and 1e38
CUSTOMARY = (
    *(sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (-1, 1)),
    *(-12345.0, -32768.0, 32767.0, 2.0**31 - 1, -999.25, -999.9, 999.9, -99.9, 99.9, -9999.9, -999.99, -99.99),
)
SPIKE_RATIO = 30  # times the largest step nearby; a band-limited signal cannot jump so


def markers(values: Floats) -> list[float]:
    """The values that stand for lost samples."""
    levels, counts = np.unique(values, return_counts=True)
    certain = (levels == INT32_MIN) | (np.abs(levels) >= NEVER_DATA)
    found = levels[certain].tolist()
    levels, counts = levels[~certain], counts[~certain]
    customary = np.isin(levels.astype(np.float32), np.array(CUSTOMARY, np.float32))
    ordinary = levels[~customary]
    if ordinary.size < 5:
        return found
    values = values[~np.isin(values, found)]
    for level in levels[customary]:
        outside = max(ordinary[0] - level, level - ordinary[-1]) > np.ptp(ordinary)
        if outside or _jumped_to(values, level):
            found.append(float(level))
    # Any other value is a marker if it recurs far beyond all the rest. Zeros may be padding, and are judged as fills.
    for end, rest in ((0, ordinary[1:]), (-1, ordinary[:-1])):
        level = ordinary[end]
        far = np.abs(rest - level).min() > 3 * np.ptp(rest)
        if far and level and rest.size >= 20 and counts[~customary][end] > 1:
            found.append(float(level))
    return found


def _jumped_to(values: Floats, level: float) -> bool:
    """Whether the signal leaps to a value within its range, where it would pass through a true one."""
    heights, _ = runs(values)
    at = np.flatnonzero(heights == level)
    place = np.clip(at - np.arange(at.size), 0, None)  # among the other runs
    rest = heights[heights != level]
    steps = np.abs(np.diff(rest))
    nearby = beside(steps, np.minimum(place - 2, steps.size), np.minimum(place, steps.size), 10).max(axis=(0, 2))
    leap = np.abs(beside(heights, at - 1, at + 1, 1) - level).min(axis=(0, 2))
    return bool(np.mean(leap > 3 * nearby) > 0.5)


def spikes(values: Floats) -> Mask:
    """Single samples that stand far from both neighbours and outside the range of the rest."""
    steps = np.diff(values)
    rise, fall = steps[:-1], -steps[1:]
    height = np.where(rise * fall > 0, np.minimum(np.abs(rise), np.abs(fall)), 0)
    across = np.abs(rise - fall)
    at = np.flatnonzero((height > SPIKE_RATIO * across) & (height > 0.2 * np.ptp(values) / SPIKE_RATIO))
    nearby = beside(np.abs(steps), at - 1, at + 2, 20).max(axis=(0, 2), initial=0)
    found = np.zeros(values.size, bool)
    found[at[(height[at] > SPIKE_RATIO * nearby) & (nearby > 0)] + 1] = True
    return found & ((values < values[~found].min()) | (values > values[~found].max()))
