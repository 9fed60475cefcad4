"""Counts that passed the digitiser's full scale and came back with the other sign."""

from itertools import pairwise

import numpy as np

from lightning_app.numerics.damage.clipping import NO_RAIL, Clip, piled_up
from lightning_app.numerics.damage.levels import MOST
from lightning_app.records import Floats, Mask, spans

FULL_SCALES = (2.0**15, 2.0**23, 2.0**31)  # of words of 16, 24 and 32 bits
REACHED = 0.97  # of full scale: counts that wrap round come this close to it on both sides
NOISE_STEP = 1 / 4  # of full scale: counts whose median step is larger are noise, which changes sign anyway
BRIEF = 20  # samples between two changes of sign: no sound wave of that size is so short


def wrapped_round(values: Floats) -> tuple[Floats, Mask, Clip] | None:
    """Undo an overflow.

    Returns:
        The values with the wrapped samples put at the rail that they really passed, the samples among them that say
        nothing, and the rails. None if nothing overflowed.
    """
    full_scale = _full_scale_reached(values)
    if full_scale is None:
        return None
    steps = np.abs(np.diff(values))
    wraps = np.count_nonzero(steps > MOST * 2 * full_scale)
    if wraps < 2 or np.median(steps) > NOISE_STEP * full_scale:
        return None

    saturated = np.abs(values) > MOST * full_scale
    overflowing = np.zeros(values.size, bool)
    for start, stop in pairwise(np.flatnonzero(steps > full_scale) + 1):
        overflowing[start:stop] = stop - start < BRIEF or saturated[start:stop].mean() > MOST

    values, wrapped = values.copy(), np.zeros(values.size, bool)
    for start, stop in spans(overflowing):
        side = np.sign(values[start - 1])
        if side == np.sign(values[stop]):  # otherwise there is no telling which rail was passed
            wrapped[start:stop] = saturated[start:stop] & (values[start:stop] * side < 0)
            values[start:stop][wrapped[start:stop]] = side * full_scale
    low = -full_scale if (values[wrapped] < 0).any() else -NO_RAIL
    high = full_scale if (values[wrapped] > 0).any() else NO_RAIL
    return values, overflowing & ~wrapped, (low, high)


def _full_scale_reached(values: Floats) -> float | None:
    """The full scale that counts come close to on both sides, without passing it or piling up as clipped ones do."""
    nearer, further = sorted((values.max(), -values.min()))
    reached = [scale for scale in FULL_SCALES if REACHED * scale < nearer and further <= scale]
    if not reached or (values % 1).any() or piled_up(values) or piled_up(-values):
        return None
    return reached[0]
