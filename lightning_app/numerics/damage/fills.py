"""Gaps that other software filled with a constant or a straight line.

A quiet or slow signal also repeats itself, once it is rounded. So a stretch counts as a fill only if the samples on
both sides of it move by enough steps of the stored resolution to make it all but impossible.
"""

import numpy as np

from lightning_app.numerics.damage.levels import Indices, beside, quantum, runs, unheld
from lightning_app.numerics.record import Floats, Mask, spans

NEIGHBOURS = 16  # on each side
IMPOSSIBLE = np.log(1e-10)
UNLIKELY = np.log(1e-3)  # enough for a value that is known to fill other gaps


def constant_fills(values: Floats) -> tuple[Mask, Mask]:
    """The samples in constant fills, and those of them that cannot be a clipped plateau. Padding is neither."""
    heights, lengths = runs(values)
    filled, jumped = np.zeros((2, heights.size), bool)
    inner = np.arange(1, heights.size - 1)
    at = inner[(lengths[inner] >= 3) | (heights[inner] == 0)]
    if at.size and heights.size > 4:
        counts = unheld(lengths)
        length, steps = counts[at], np.abs(np.diff(heights))
        nearby = beside(steps, at - 2, at + 1, NEIGHBOURS)
        pace = np.median(nearby, axis=2)
        resolution = np.maximum(quantum(heights, heights[at]), _recurring_step(np.hstack(list(nearby))))
        others = beside(counts, at - 1, at + 1, NEIGHBOURS)
        # The chance that a sample repeats the last: from the signal's pace, and from how often its neighbours do.
        repeat = np.maximum(2 * resolution / pace.min(axis=0), 1 - 1 / np.quantile(others, 0.75, axis=2).max(axis=0))
        log_chance = (length - 1) * np.log(np.minimum(repeat, 1))
        briskest = beside(steps, at - 2, at + 1, 4).max(axis=(0, 2))
        jumped[at] = np.minimum(steps[at - 1], steps[at]) > 5 * np.maximum(briskest, pace.max(axis=0))
        jumped[at] &= (length >= 3) | (np.minimum(steps[at - 1], steps[at]) > np.ptp(heights[heights != 0]))
        eased_into = np.maximum(steps[at - 1], steps[at]) < 1.5 * resolution  # as is the calm before an onset
        filled[at] = jumped[at] | ((log_chance < IMPOSSIBLE) & ~eased_into)
        suspect = (log_chance < UNLIKELY) | (length > 5 * others.max(axis=(0, 2)))
        filled[at] |= np.isin(heights[at], heights[filled]) & suspect
        filled[inner] |= _only_zeros(heights[inner], lengths[inner], filled[inner])
        if _zero_is_a_floor(heights):
            filled &= jumped | (heights != 0)
        jumped |= filled & (heights == 0)
    return np.repeat(filled, lengths), np.repeat(jumped, lengths)


def _recurring_step(steps: Floats) -> Floats:
    """The smallest step that each row takes four times, or 0. It shows the resolution even beside off-grid fills."""
    ordered = np.sort(steps, axis=1)
    recurs = ordered[:, 3:] < 1.001 * ordered[:, :-3]
    return np.where(recurs.any(axis=1), ordered[np.arange(len(ordered)), recurs.argmax(axis=1)], 0)


def _zero_is_a_floor(heights: Floats) -> bool:
    """Whether a signal that is never negative comes down to its zeros, as wind does to a calm."""
    if heights.min() != 0:
        return False
    zero = heights == 0
    approach = np.median(np.r_[heights[1:][zero[:-1]], heights[:-1][zero[1:]]])
    return bool(approach <= min(np.quantile(heights[~zero], 0.25), 5 * np.median(np.abs(np.diff(heights[~zero])))))


def _only_zeros(heights: Floats, lengths: Indices, filled: Mask) -> Mask:
    """Every zero, where the signal itself has next to none: the values nearest it are far rarer, or none is brief."""
    zero = heights == 0
    levels, visits = np.unique(heights[~zero], return_counts=True)
    if levels.size < 10 or not zero.any():
        return np.zeros(heights.size, bool)
    nearest = np.argsort(np.abs(levels))[:6]
    at = np.flatnonzero(zero[1:-1]) + 1
    off_crossings = np.count_nonzero(heights[at - 1] * heights[at + 1] > 0)
    scattered = off_crossings >= 10 * visits[nearest].max()
    never_brief = filled[zero].any() and lengths[zero].min() >= 5
    return zero & (scattered or never_brief)


def straight_fills(values: Floats) -> Mask:
    """The samples between the two ends of each sloping straight line. `values` may hold NaN."""
    found = np.zeros(values.size, bool)
    known = values[~np.isnan(values)]
    if known.size < 2 * NEIGHBOURS:
        return found
    bend = np.abs(np.diff(values, 2))
    tolerance = 2.01 * quantum(known, np.nan_to_num(values[1:-1]))  # rounding three samples bends a line this much
    straight = bend <= tolerance
    lines = spans(straight)
    start, stop = lines[np.diff(lines)[:, 0] >= 10].T
    near = beside(np.where(np.isnan(bend), 0.5, straight), start - 1, stop, NEIGHBOURS)
    chance = ((near.sum(axis=2) + 1) / (NEIGHBOURS + 2)).max(axis=0)
    # Old records were digitised as straight pieces and then filtered, which leaves them nearly straight all around.
    calm = np.quantile(beside(np.nan_to_num(bend, nan=np.ptp(known)), start - 1, stop, NEIGHBOURS), 0.25, axis=2)
    chance = np.maximum(chance, tolerance[start] / (calm.min(axis=0) / 2 + tolerance[start]))
    suspect = (chance < 0.4) & ((stop - start) * np.log(chance) < IMPOSSIBLE)
    suspect &= _slope_recurrences(values, (values[stop + 1] - values[start]) / (stop + 1 - start)) < 10
    for first, last in zip(start[suspect], stop[suspect] + 1, strict=True):
        line = values[first : last + 1]
        allowed = 2 * tolerance[first : last - 1].max()
        found[first + 1 : last] = np.abs(line - np.linspace(line[0], line[-1], line.size)).max() <= allowed
    return found


def _slope_recurrences(values: Floats, slopes: Floats) -> Indices:
    """How many stretches have each slope exactly. Detrending gives one slope to all the repeats of a rounded signal."""
    steps = np.diff(values)
    distinct = np.sort(steps[~np.isclose(steps, np.r_[np.nan, steps[:-1]], rtol=1e-6, atol=0)])
    margin = 1e-6 * np.abs(slopes)
    return np.searchsorted(distinct, slopes + margin) - np.searchsorted(distinct, slopes - margin)
