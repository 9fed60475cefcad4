"""Values that the signal cannot have taken: gap markers, spikes and bursts of garbage."""

from itertools import compress
from typing import NamedTuple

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
# Of its height: garbage gets there in a step or two, where a true pulse, such as a hammer's, takes several.
ROUGH, ROUGH_IN_TWO_STEPS = 0.7, 0.45
SHEER = 0.2  # of its height, at both edges: a true impact dies away, and a filtered one rings
STANDS_OUT = 2  # times the largest of the steps before it, which one step of noise in a thousand is
QUIET_SAMPLES, OVER_THE_NOISE = 200, 5  # on each side of a burst in a quiet stretch, whose range it has so many times
NOISY = 0.12  # of the steps in noise rise, and as many fall, even in coarse counts; in a fill they do not
WORTH_FINDING = 0.05  # of the range: many a published record has smaller glitches in its quiet, which move no measure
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


class _Stretches(NamedTuple):
    """Rough stretches between a leap and a leap back.

    Attributes:
        height: The furthest that each gets from the level beside it.
        pace: The largest step of the samples round it.
        edge: The lesser of its leaps in and out. A leap may take two steps, with a sample part of the way up.
    """

    starts: Indices
    stops: Indices
    height: Floats
    pace: Floats
    edge: Floats


def bursts(values: Floats, brief_events: bool = False) -> Mask:
    """Spikes and short stretches that begin and end abruptly, and tower over the samples round them.

    They must lie outside the range of all other samples too, unless they stand sheer in a quiet stretch.
    True `brief_events` tower as well, but they die away. Beside them, garbage must tower at both its edges.
    """
    steps = np.abs(np.diff(values, prepend=values[0], append=values[-1]))  # steps[i] leads to sample i
    starts, stops, height, pace, edge = _abrupt_stretches(values, steps)
    suspect = (height > TOWERING_FAR_OUT * pace) & (edge > (TOWERING if brief_events else ABRUPT) * pace)
    suspect &= (edge > SHEER * height) | (not brief_events)
    starts, stops, height, pace, edge = starts[suspect], stops[suspect], height[suspect], pace[suspect], edge[suspect]
    found, sound = np.zeros(values.size, bool), np.ones(values.size, bool)
    for start, stop in zip(starts, stops, strict=True):
        sound[start:stop] = False
    if sound.all() or sound.mean() < 0.5:
        return found
    low, high = values[sound].min(), values[sound].max()
    if low == high:  # impulses on a silent line are all that it has to say
        return found
    margin = (high - low) / 2
    towering, sheer = height > TOWERING * pace, (edge > SHEER * height) & (height > WORTH_FINDING * (high - low))
    stretches = [values[start:stop] for start, stop in zip(starts, stops, strict=True)]
    far_out = [burst.min() < low - margin or burst.max() > high + margin for burst in stretches]
    for burst in compress(stretches, ~(towering | far_out)):  # these are sound after all
        low, high = min(low, burst.min()), max(high, burst.max())
    for index, (start, stop, burst) in enumerate(zip(starts, stops, stretches, strict=True)):
        is_fill = burst.size >= levels.STAY and not np.ptp(burst) and start > 0 and stop < values.size
        is_outside = far_out[index] or burst.min() < low or burst.max() > high
        if not is_fill and (is_outside or (sheer[index] and _alone_in_noise(values, start, stop))):
            found[start:stop] = True
    return found


def _alone_in_noise(values: Floats, start: int, stop: int) -> bool:
    """Whether a stretch dwarfs the noise on both sides of it. Rain and the like come on a silent line, not in noise."""
    sides = values[max(start - QUIET_SAMPLES, 0) : start], values[stop : stop + QUIET_SAMPLES]
    for side in sides:
        steps = np.diff(side)
        if side.size < NEIGHBOURS or min(np.mean(steps > 0), np.mean(steps < 0)) < NOISY:
            return False
    return bool(np.abs(values[start:stop] - sides[0][-1]).max() > OVER_THE_NOISE * np.ptp(np.concatenate(sides)))


def _abrupt_stretches(values: Floats, steps: Floats) -> _Stretches:
    pace_before = np.r_[0, levels.largest_so_far(steps[:-1], NEIGHBOURS)]
    pace_after = np.r_[levels.largest_ahead(steps[1:], NEIGHBOURS), 0]
    # The record's ends may cut a burst short.
    openings = np.union1d(0, np.flatnonzero(steps > ABRUPT * pace_before))
    closings = np.union1d(np.flatnonzero(steps > ABRUPT * pace_after), values.size)
    first, last = (np.searchsorted(closings, openings + reach, side="right") for reach in (0, LONGEST_BURST))
    pairs = [(start, stop) for start, i, j in zip(openings, first, last, strict=True) for stop in closings[i:j]]
    starts, stops = np.array(pairs, np.intp).reshape(-1, 2).T
    # A sample that is only a little of the way up belongs to the burst, and must not set the pace.
    before, after = (starts - 1).clip(0), (stops + 1).clip(None, values.size)
    starts = np.where((steps[before] > STANDS_OUT * pace_before[before]) & (before > NEIGHBOURS), before, starts)
    stops = np.where((steps[after] > STANDS_OUT * pace_after[after]) & (after < values.size - NEIGHBOURS), after, stops)

    inside = np.minimum(starts[:, None] + np.arange(LONGEST_BURST + 2), stops[:, None] - 1)
    level = values[np.where(starts > 0, starts - 1, np.minimum(stops, values.size - 1))]
    height = np.abs(values[inside] - level[:, None]).max(axis=1)
    pace = np.maximum(pace_before[starts], pace_after[stops])
    pace[pace == 0] = FAINT * np.ptp(values)  # in silence, anything would tower
    # Near an end of the record, too few steps set the pace for a small first one to mean anything.
    leap_in = np.maximum(steps[starts], steps[np.minimum(starts + (starts > NEIGHBOURS), stops - 1)])
    leap_out = np.maximum(steps[stops], steps[np.maximum(stops - (stops < values.size - NEIGHBOURS), starts + 1)])
    # A record's end is no leap. It counts as one only right beside garbage, or it would take in sound samples.
    first_is_garbage, last_is_garbage = np.abs(values[[0, -1], None] - level) > IN_A_BURST * height
    leap_in = np.where(starts == 0, height * first_is_garbage, leap_in)
    leap_out = np.where(stops == values.size, height * last_is_garbage, leap_out)
    # A true pulse that rises in two steps rings, and so does not tower over the steps beside it.
    least = np.where(height > TOWERING / 2 * pace, ROUGH_IN_TWO_STEPS, ROUGH)
    rough = np.maximum(steps[inside].max(axis=1), steps[stops]) > least * height
    return _Stretches(*(each[rough] for each in (starts, stops, height, pace, np.minimum(leap_in, leap_out))))
