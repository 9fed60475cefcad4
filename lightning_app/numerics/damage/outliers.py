"""Values that the signal cannot have taken: gap markers, spikes and bursts of garbage."""

import numpy as np

from lightning_app.numerics.damage import levels
from lightning_app.numerics.damage.levels import ABRUPT, FAINT, FEWEST_LEVELS, NEIGHBOURS, Indices, beside
from lightning_app.records import Floats, Mask

INT32_MIN = -(2.0**31)
NEVER_DATA = 1e19  # NumPy, netCDF and SMC mark gaps with 1e20, 1e36 and 1e38
CUSTOMARY = (
    *(sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (-1, 1)),
    *(-12345.0, -32768.0, 32767.0, 2.0**31 - 1, -999.25, -999.9, 999.9, -99.9, 99.9, -9999.9, -999.99, -99.99),
)
LEAST_CUSTOMARY = 99  # in size: markers are larger, since ordinary data pass through the small ones
FAR_OUT, LEVELS_IN_A_RANGE = 3, 20  # a value that recurs so many ranges away from at least so many others is no data
ROUND_A_MARKER = 10  # steps on each side that a jump to a marker is compared with
LONGEST_BURST = 32  # samples: a longer stretch may be a true event
# A burst's height over the largest step near it, which no band-limited signal reaches; less at twice the record's peak.
TOWERING, TOWERING_FAR_OUT = 30, 8
ROUGH = 0.7  # of its height: garbage gets there in one step, where a true pulse, such as a hammer's, takes several
IN_A_BURST = 1 / 20  # of its height: an end sample this far off the level is part of the garbage


def markers(values: Floats) -> list[float]:
    """The values that stand for lost samples."""
    taken, counts = np.unique(values, return_counts=True)
    certain = (taken == INT32_MIN) | (np.abs(taken) >= NEVER_DATA)
    found = taken[certain].tolist()
    taken, counts = taken[~certain], counts[~certain]
    customary = np.abs(taken) > LEAST_CUSTOMARY
    customary[customary] = np.isin(taken[customary].astype(np.float32), np.array(CUSTOMARY, np.float32))
    ordinary = taken[~customary]
    if ordinary.size < FEWEST_LEVELS:
        return found
    values = values[~np.isin(values, found)] if found else values
    for level in taken[customary]:
        outside = max(ordinary[0] - level, level - ordinary[-1]) > np.ptp(ordinary)
        if outside or _jumped_to(values, level):
            found.append(float(level))
    # Any other value is a marker if it recurs far beyond all the rest. Zeros may be padding, and are judged as fills.
    for end, rest in ((0, ordinary[1:]), (-1, ordinary[:-1])):
        level = ordinary[end]
        far = np.abs(rest - level).min() > FAR_OUT * np.ptp(rest)
        if far and level and rest.size >= LEVELS_IN_A_RANGE and counts[~customary][end] > 1:
            found.append(float(level))
    return found


def _jumped_to(values: Floats, level: float) -> bool:
    """Whether the signal leaps to a value within its range, where it would pass through a true one."""
    heights, _ = levels.runs(values)
    at = np.flatnonzero(heights == level)
    place = np.clip(at - np.arange(at.size), 0, None)  # among the other runs
    steps = np.abs(np.diff(heights[heights != level]))
    nearby = beside(steps, np.minimum(place - 2, steps.size), np.minimum(place, steps.size), ROUND_A_MARKER)
    leap = np.abs(beside(heights, at - 1, at + 1, 1) - level).min(axis=(0, 2))
    return bool(np.mean(leap > ABRUPT * nearby.max(axis=(0, 2))) > 0.5)


def bursts(values: Floats, brief_events: bool = False) -> Mask:
    """Spikes and short stretches that begin and end abruptly, and tower over the samples round them and all others.

    True `brief_events` tower too, but they die away. Beside them, garbage must tower in its first and last step.
    """
    starts, stops, height, pace = _abrupt_stretches(values, TOWERING if brief_events else ABRUPT)
    suspect = height > TOWERING_FAR_OUT * pace
    starts, stops, towering = starts[suspect], stops[suspect], (height > TOWERING * pace)[suspect]
    found, sound = np.zeros(values.size, bool), np.ones(values.size, bool)
    for start, stop in zip(starts, stops, strict=True):
        sound[start:stop] = False
    if sound.all() or sound.mean() < 0.5:
        return found
    low, high = values[sound].min(), values[sound].max()
    if low == high:  # impulses on a silent line are all that it has to say
        return found
    for start, stop, towers in zip(starts, stops, towering, strict=True):
        burst = values[start:stop]
        beyond = max(burst.max() - high, low - burst.min())
        is_fill = burst.size >= levels.STAY and not np.ptp(burst) and start > 0 and stop < values.size
        if beyond > (0 if towers else (high - low) / 2) and not is_fill:
            found[start:stop] = True
    return found


def _abrupt_stretches(values: Floats, least_leap: float) -> tuple[Indices, Indices, Floats, Floats]:
    """Each rough stretch between a leap and a leap back: its start, its stop, its height and the pace round it."""
    steps = np.abs(np.diff(values, prepend=values[0], append=values[-1]))  # steps[i] leads to sample i
    pace_before = np.r_[0, levels.largest_so_far(steps[:-1], NEIGHBOURS)]
    pace_after = np.r_[levels.largest_ahead(steps[1:], NEIGHBOURS), 0]
    # The record's ends may cut a burst short.
    openings = np.union1d(0, np.flatnonzero(steps > ABRUPT * pace_before))
    closings = np.union1d(np.flatnonzero(steps > ABRUPT * pace_after), values.size)
    first, last = (np.searchsorted(closings, openings + reach, side="right") for reach in (0, LONGEST_BURST))
    pairs = [(start, stop) for start, i, j in zip(openings, first, last, strict=True) for stop in closings[i:j]]
    starts, stops = np.array(pairs, np.intp).reshape(-1, 2).T

    inside = np.minimum(starts[:, None] + np.arange(LONGEST_BURST), stops[:, None] - 1)
    level = values[np.where(starts > 0, starts - 1, np.minimum(stops, values.size - 1))]
    height = np.abs(values[inside] - level[:, None]).max(axis=1)
    pace = np.maximum(pace_before[starts], pace_after[stops])
    pace[pace == 0] = FAINT * np.ptp(values)  # in silence, anything would tower
    # A record's end is no leap. It counts as one only right beside garbage, or it would take in sound samples.
    first_is_garbage, last_is_garbage = np.abs(values[[0, -1], None] - level) > IN_A_BURST * height
    leap_in = np.where((starts == 0) & first_is_garbage, height, steps[starts])
    leap_out = np.where((stops == values.size) & last_is_garbage, height, steps[stops])
    abrupt = np.minimum(leap_in, leap_out) > least_leap * pace
    rough = np.maximum(steps[inside].max(axis=1), steps[stops]) > ROUGH * height
    kept = abrupt & rough
    return starts[kept], stops[kept], height[kept], pace[kept]
