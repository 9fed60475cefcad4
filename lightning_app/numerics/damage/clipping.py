"""Rails: levels at which samples pile up because the instrument could go no further."""

from itertools import pairwise

import numpy as np

from lightning_app.numerics.damage.levels import quantum, runs, unheld
from lightning_app.numerics.record import Floats, Mask, spans

Rails = tuple[float, float]
BAND_WIDTHS = 0.04 / 1.5 ** np.arange(14)  # of the range: how far a plateau may lie below its overshoot
WORD_BITS = (16, 24, 32)


def find_rails(values: Floats) -> Rails | None:
    """The low and the high rail, infinite on a side that is not clipped; None if neither is."""
    heights, lengths = runs(values)
    if heights.size < 5:
        return None
    lengths = unheld(lengths)
    lengths[[0, -1]] = lengths[[0, -1]] == 1  # without padding
    values = np.repeat(heights, lengths)
    low, high = -_rail(-values), _rail(values)
    # Rails often mirror each other, and then a single sample on one side is evidence enough.
    if values.min() == -values.max() and _piled_up(np.abs(values), 3):
        top = values.max() * (1 - 1e-9)  # a computed tone's crests differ in their last digits
        if not (_crests_of_a_tone(values >= top) or _crests_of_a_tone(np.abs(values) >= top)):
            low, high = max(low, values.min()), min(high, values.max())
    if low >= high or np.isinf([low, high]).all() or _two_levels(values):
        return None
    return float(low), float(high)


def _two_levels(values: Floats) -> bool:
    """A square wave switches between its levels, where a clipped signal has to travel."""
    low, between, high = np.histogram(values, values.min() + np.ptp(values) * np.array([0, 0.1, 0.9, 1.1]))[0]
    return bool(between < 0.01 * values.size and min(low, high) > 0.05 * values.size)


def _rail(values: Floats) -> float:
    if values.max() == 0:  # a signal that rests at zero
        return np.inf
    top = float(values.max())
    rail = _plateau_edge(values)
    rail = rail if rail <= top else _crowd_edge(values)
    if _piled_up(values) and 2 * np.count_nonzero(values == top) > np.count_nonzero(values >= rail):
        rail = top
    elif rail <= top and _round_crests(values, rail):
        return np.inf
    at_rail = values >= rail
    # A one-sided pulse rises from a baseline, where the record begins, ends and mostly stays.
    baseline = at_rail.mean() > 0.5 and at_rail[:5].any() and at_rail[-5:].any()
    return np.inf if baseline or _crests_of_a_tone(at_rail) else rail


def _round_crests(values: Floats, rail: float) -> bool:
    """Whether the signal bends evenly through its visits to the top, as a sweep does. A plateau has corners."""
    bend = np.diff(values, 2)
    crests = [bend[start - 2 : stop] for start, stop in spans(values >= rail) if start > 1 and stop < bend.size]
    return bool(crests and np.mean([np.ptp(crest) < -crest.mean() / 2 for crest in crests]) > 0.9)


def _crests_of_a_tone(at_top: Mask) -> bool:
    """A steady tone with few samples a cycle also piles up at its top, but briefly and like clockwork."""
    visits = spans(at_top)
    if len(visits) < 4 or np.diff(visits).max() > 2:
        return False
    intervals = np.diff(visits[:, 0])
    return bool(np.mean(intervals % np.median(intervals) == 0) > 0.8)


def _piled_up(values: Floats, fewest: int = 2) -> bool:
    """Whether more samples equal the maximum than chance, or a repeating waveform, explains."""
    depths, counts = np.unique(np.round((values.max() - values) / (np.ptp(values) or 1), 10), return_counts=True)
    if depths.size < 8 or counts[0] < fewest:
        return False
    # A repeating waveform visits the next levels as often, give or take its arithmetic.
    excess = counts[0] / max(counts[1:][np.abs(depths[1:] - depth) < 1e-5].sum() for depth in depths[1:6])
    # The top level of a rounded, smooth crest holds up to 2.4 times the samples of the next.
    if excess > 3.5 and counts[0] >= 8:
        return True
    tie_chance = np.diff(depths[:200]).min() / (depths[5] / 5)
    return bool(excess > 1 and tie_chance ** (excess - 1) < 1e-3)


def _plateau_edge(values: Floats) -> float:
    """The inner edge of an uneven plateau below the maximum, or infinity if there is none.

    A smooth crest spends as long within a depth w of its top as between w and 4w. A plateau has no such shoulders.
    """
    span = np.ptp(values)
    depth = values.max() - values
    finest = 2 * quantum(values, values[[values.argmax()]])[0]
    best, plateau = 4.0, None
    for width in (width for width in BAND_WIDTHS * span if width >= finest):
        stays = spans(depth <= width)
        stays = stays[(np.diff(stays)[:, 0] >= 3) & (stays[:, 0] > 0) & (stays[:, 1] < values.size)]
        dwell = np.diff(stays).sum()
        contrast = dwell / (np.count_nonzero((depth > width) & (depth <= 4 * width)) + 2)
        if contrast > best and abs(values.max()) > 2 * width:
            best, plateau = contrast, stays
    if plateau is None:
        return np.inf
    core = np.concatenate([values[start + 1 : stop - 1] for start, stop in plateau])
    lower, level = np.quantile(core, [0.1, 0.5])
    if level == lower == values.max():
        return float(level)
    return float(values[values >= level - max(2.2 * (level - lower), 5e-4 * span)].min())


def _crowd_edge(values: Floats) -> float:
    """The inner edge of a thin band at the top that many brief peaks end in, or infinity if there is none.

    Peaks thin out upwards, and those of a repeating waveform crowd every one of its levels alike.
    """
    span = np.ptp(values)
    heights, _ = runs(values)
    depth = np.sort(values.max() - heights[heights > values.max() - 0.15 * span])
    finest = 2 * quantum(values, values[[values.argmax()]])[0]
    best, edge = 3.0, np.inf
    for width in (width for width in BAND_WIDTHS * span if finest <= width < 0.01 * span):
        crowd = np.searchsorted(depth, width, side="right")
        below = depth[crowd:]
        if crowd >= 6 and below.size >= 3 and len(spans(values >= values.max() - width)) >= 3:
            densest = np.max(np.searchsorted(below, below + width) - np.arange(below.size))
            # Smooth crests of one height crowd their top 2.4 times as much as the band below it.
            if crowd / (densest + 0.5) > best and crowd + 4 > 5 * densest:
                best = crowd / (densest + 0.5)
                edge = values[values >= values.max() - 1.5 * depth[crowd - 1]].min()
    return float(edge)


def wrapped_round(values: Floats) -> tuple[Floats, Mask, Rails] | None:
    """Undo the overflow of counts that passed full scale and came back with the other sign.

    Returns:
        The values with the wrapped samples put at the rail that they really passed, the samples among them that say
        nothing, and the rails. None if nothing overflowed.
    """
    reach = min(values.max(), -values.min())
    scales = [
        scale for bits in WORD_BITS if 0.97 * (scale := 2.0 ** (bits - 1)) < reach <= np.abs(values).max() <= scale
    ]
    if not scales or (values % 1).any() or _piled_up(values) or _piled_up(-values):
        return None
    (full_scale,) = scales
    steps = np.abs(np.diff(values))
    flips = np.flatnonzero(steps > full_scale)
    if np.count_nonzero(steps > 1.8 * full_scale) < 2 or np.median(steps) > full_scale / 4:
        return None
    saturated = np.abs(values) > 0.9 * full_scale
    inside = np.zeros(values.size, bool)
    for before, after in pairwise(flips):
        inside[before + 1 : after + 1] = after - before < 20 or saturated[before + 1 : after + 1].mean() > 0.9
    values, wrapped = values.copy(), np.zeros(values.size, bool)
    for start, stop in spans(inside):
        side = np.sign(values[start - 1])
        if side == np.sign(values[stop]):
            wrapped[start:stop] = saturated[start:stop] & (values[start:stop] * side < 0)
            values[start:stop][wrapped[start:stop]] = side * full_scale
    low, high = (side * (full_scale if (values[wrapped] * side > 0).any() else np.inf) for side in (-1, 1))
    return values, inside & ~wrapped, (low, high)
