"""Gaps that other software filled with a constant or a straight line.

A quiet or slow signal also repeats itself, once it is rounded. So a stretch counts as a fill only if the samples on
both sides of it move by enough steps of the stored resolution to make it all but impossible.
"""

import numpy as np

from lightning_app.numerics.damage import levels
from lightning_app.numerics.damage.levels import FAINT, LEAP, NEAREST, NEIGHBOURS, STAY, Indices, beside, quantum, runs
from lightning_app.numerics.damage.resting import Rest
from lightning_app.records import Floats, Mask, spans

IMPOSSIBLE = np.log(1e-10)  # a chance that the ten million samples of a day do not meet
UNLIKELY = np.log(1e-3)  # enough for a value that is known to fill other gaps
QUARTILE = 0.25  # the calmest quarter of its neighbours speaks for a stretch, so that a calm is given every chance
LULL_S, LULL_SAMPLES, QUIET = 10.0, 500, 0.03  # the shortest rest between two events, and the share of the peak by it
FLANK = 4 * NEIGHBOURS  # samples that show a signal's level and strength, and not only its pace
OFF_CENTRE = 4  # standard deviations from the signal's level: padding so far off is not the signal at rest
RECURRING, SAME_STEP = 4, 1.001  # a step that comes so often, alike within this factor, is one of the resolution
NEAR_ZERO, RARER = 6, 10  # zeros are fills if they are so many times commoner than any of the six values nearest them
BRIEF_ZEROS = 5  # samples: a signal that has zeros of its own has some runs of them shorter than this
SHORTEST_LINE = 10  # straight bends in a row: fewer are never rare enough
LINE_TOLERANCE = 2.01  # steps of the resolution: rounding three samples bends a line by two
SINGLE_BEND = 8  # steps of single precision, which SAC stores: detrending and rounding bend a line by this much
USUALLY_STRAIGHT = 0.4  # where this share of bends is straight anyway, they come in runs and chance cannot be told
DETRENDED_REPEATS, SAME_SLOPE = 10, 1e-6  # so many stretches whose slopes agree to single precision are no fills


def _judged_runs(heights: Floats, lengths: Indices, at: Indices) -> tuple[Floats, Mask, Mask, Mask]:
    """What the signal round them says of the runs of equal samples `at`, given every run's height and length.

    Returns:
        The log of the chance that the signal would stay still for so long; whether the run outlasts all near it;
        whether both its edges dwarf the signal's own steps; and whether both are the least step that can be stored.
    """
    lengths, steps = levels.unheld(lengths), np.abs(np.diff(heights))
    smaller_edge, larger_edge = np.sort([steps[at - 1], steps[at]], axis=0)
    steps_beside = beside(steps, at - 2, at + 1, NEIGHBOURS)  # (side, run, neighbour), the nearest first
    lengths_beside = beside(lengths, at - 1, at + 1, NEIGHBOURS)
    pace = np.median(steps_beside, axis=2)
    resolution = np.maximum(quantum(heights, heights[at]), _recurring_step(np.hstack(list(steps_beside))))

    # Two estimates of the chance that a sample repeats the last; the larger counts.
    repeat_by_pace = 2 * resolution / pace.min(axis=0)
    repeat_by_neighbours = 1 - 1 / np.quantile(lengths_beside, 1 - QUARTILE, axis=2).max(axis=0)
    log_chance = (lengths[at] - 1) * np.log(np.maximum(repeat_by_pace, repeat_by_neighbours).clip(max=1))

    own_step = np.maximum(steps_beside[..., :NEAREST].max(axis=(0, 2)), pace.max(axis=0))
    # One or two zeros may be a crossing, unless they lie further off than the signal's whole range.
    no_crossing = (lengths[at] >= STAY) | (smaller_edge > np.ptp(heights[heights != 0]))
    outlasts = lengths[at] > LEAP * lengths_beside.max(axis=(0, 2))
    leapt_to = (smaller_edge > LEAP * own_step) & no_crossing
    return log_chance, outlasts, leapt_to, larger_edge / resolution < 1.5  # it rounds to one step


def constant_fills(values: Floats, rest: Rest | None) -> tuple[Mask, Mask]:
    """The samples in constant fills, and those of them that cannot be a clipped plateau. Padding is neither."""
    heights, lengths = runs(values)
    filled, no_plateau = np.zeros((2, heights.size), bool)
    if heights.size >= levels.FEWEST_LEVELS:
        candidates = _candidates(heights, lengths)
        log_chance, outlasts, leapt_to, eased_into = _judged_runs(heights, lengths, candidates)
        too_still = (log_chance < IMPOSSIBLE) & ~eased_into  # the calm before an onset is eased into
        no_plateau[candidates], filled[candidates] = leapt_to, leapt_to | too_still

        holds_a_filler = np.isin(heights[candidates], heights[filled])
        filled[candidates] |= holds_a_filler & ((log_chance < UNLIKELY) | outlasts)
        filled[1:-1] |= _only_zeros(heights[1:-1], lengths[1:-1], filled[1:-1])

        if rest:
            at_rest = heights == rest.level
            filled[at_rest] = no_plateau[at_rest] = False
            suspects = candidates[at_rest[candidates] & (too_still | leapt_to)]
            filled[suspects] = no_plateau[suspects] = rest.interrupts(heights, lengths, suspects)
        no_plateau |= filled & (heights == 0)
    return np.repeat(filled, lengths), np.repeat(no_plateau, lengths)


def _candidates(heights: Floats, lengths: Indices) -> Indices:
    """The runs worth a closer look. A quiet day of counts has millions that plainly are no fill."""
    at = np.flatnonzero((lengths[1:-1] >= STAY) | (heights[1:-1] == 0)) + 1
    if not at.size:
        return at
    steps = np.abs(np.diff(heights))
    briskest_ahead = levels.largest_ahead(steps, NEIGHBOURS).take(at + 1, mode="clip")
    least_repeat = np.minimum(2 * quantum(heights, heights[at]) / briskest_ahead, 1)
    may_be_too_still = (lengths[at] - 1) * np.log(least_repeat) < UNLIKELY
    may_be_leapt_to = steps[at] > LEAP * steps.take(at + 1, mode="clip")
    may_outlast = lengths[at] > LEAP * levels.largest_ahead(lengths, NEIGHBOURS)[at + 1]
    return at[may_be_too_still | may_be_leapt_to | may_outlast]


def lulls(values: Floats, filled: Mask, dt_s: float) -> Mask:
    """The long runs of zeros with quiet on both sides, as people put between two events. They are meant as rest."""
    found, runs_of_zeros = np.zeros(values.size, bool), spans(filled & (values == 0))
    for start, stop in runs_of_zeros[np.diff(runs_of_zeros)[:, 0] >= max(LULL_S / dt_s, LULL_SAMPLES)]:
        flanks = values[max(0, start - FLANK) : stop + FLANK]
        found[start:stop] = np.nanmax(np.abs(flanks)) < QUIET * np.nanmax(np.abs(values))
    return found


def padding(values: Floats, raw: bool) -> Mask:
    """The constant stretches at the ends that the signal leaps from, as raw counts do from zeros put round them.

    Zeros round a motion about zero are harmless, even where they cut it short, unless the samples are `raw`.
    """
    heights, lengths = runs(_start_levelled(_start_levelled(values)[::-1])[::-1])
    padded = np.zeros(heights.size, bool)
    if heights.size > 2 * NEIGHBOURS:
        moving = heights[1:-1]
        for end, inward in ((0, moving), (-1, moving[::-1])):
            if lengths[end] < STAY:
                continue
            level, first = heights[end], inward[: 2 * FLANK]
            leaps = abs(first[0] - level) > LEAP * np.abs(np.diff(first[:NEIGHBOURS])).max()
            off_centre = min(abs(np.median(first) - level), abs(np.median(moving) - level)) > OFF_CENTRE * first.std()
            if raw:
                padded[end] = leaps or (off_centre and level == 0) or _stops_dead(values[::-1] if end else values)
            else:
                padded[end] = leaps and off_centre and abs(first[0] - level) > FAINT * np.ptp(moving)
        if padded.any() and heights[0] == heights[-1]:
            padded[[0, -1]] = lengths[[0, -1]] >= STAY
    return np.repeat(padded, lengths)


def _stops_dead(values: Floats) -> bool:
    """Whether a long constant at the start, which is no rail, gives way at once to strong shaking."""
    length = int((values != values[0]).argmax())
    if length < 2 * NEIGHBOURS or not values.min() < values[0] < values.max():
        return False
    steps = np.abs(np.diff(values[length : length + NEIGHBOURS]))
    return bool(steps.size and steps.all() and np.median(steps) > FAINT * np.ptp(values) / 2)


def _start_levelled(values: Floats) -> Floats:
    """With a straight line at the start made level, as padding was before a trend was taken off."""
    rounding = SINGLE_BEND * np.spacing(np.float32(np.abs(values[[0, -1]]).max()))
    if values.size < NEIGHBOURS or np.abs(np.diff(values[:NEIGHBOURS], 2)).max() > rounding:
        return values
    last = int((np.abs(np.diff(values, 2)) > rounding).argmax()) + 1
    return np.r_[np.full(last, values[last]), values[last:]]


def _recurring_step(steps: Floats) -> Floats:
    """The smallest step that recurs in each row, or 0. It shows the resolution even beside off-grid fills."""
    ordered = np.sort(steps, axis=1)
    recurs = ordered[:, RECURRING - 1 :] < SAME_STEP * ordered[:, : 1 - RECURRING]
    return np.where(recurs.any(axis=1), ordered[np.arange(len(ordered)), recurs.argmax(axis=1)], 0)


def _only_zeros(heights: Floats, lengths: Indices, filled: Mask) -> Mask:
    """Every zero, where the signal itself has next to none: the values nearest it are far rarer, or none is brief."""
    zero = heights == 0
    if not zero.any():
        return zero
    others, visits = np.unique(heights[~zero], return_counts=True)
    if others.size < 2 * levels.FEWEST_LEVELS:
        return np.zeros(heights.size, bool)
    nearest = np.argpartition(np.abs(others), NEAR_ZERO)[:NEAR_ZERO]
    at = np.flatnonzero(zero[1:-1]) + 1
    off_crossings = np.count_nonzero(heights[at - 1] * heights[at + 1] > 0)
    scattered = off_crossings >= RARER * visits[nearest].max()
    never_brief = filled[zero].any() and lengths[zero].min() >= BRIEF_ZEROS
    return zero & (scattered or never_brief)


def straight_fills(values: Floats) -> Mask:
    """The samples between the two ends of each sloping straight line. `values` may hold NaN."""
    known = values[~np.isnan(values)] if np.isnan(values).any() else values
    if known.size < 2 * NEIGHBOURS:
        return np.zeros(values.size, bool)
    resolution = quantum(known, np.nan_to_num(values[1:-1]))
    found = _lines(values, resolution)
    if (before_detrending := levels.least_bend(known)) > 2 * resolution.min():
        found |= _lines(values, np.maximum(resolution, before_detrending))
    return found


def _lines(values: Floats, resolution: Floats) -> Mask:
    found = np.zeros(values.size, bool)
    bend = np.abs(np.diff(values, 2))
    tolerance = LINE_TOLERANCE * resolution
    straight = bend <= tolerance
    lines = spans(straight)
    start, stop = lines[np.diff(lines)[:, 0] >= SHORTEST_LINE].T
    if not start.size:
        return found
    near = beside(np.where(np.isnan(bend), 0.5, straight), start - 1, stop, NEIGHBOURS)
    chance = ((near.sum(axis=2) + 1) / (NEIGHBOURS + 2)).max(axis=0)  # of a straight bend, by Laplace's rule
    # Old records were digitised as straight pieces and then filtered, which leaves them nearly straight all around.
    bend = np.nan_to_num(bend, nan=np.nanmax(values) - np.nanmin(values))
    calm = np.quantile(beside(bend, start - 1, stop, NEIGHBOURS), QUARTILE, axis=2)
    chance = np.maximum(chance, tolerance[start] / (calm.min(axis=0) / 2 + tolerance[start]))
    suspect = (chance < USUALLY_STRAIGHT) & ((stop - start) * np.log(chance) < IMPOSSIBLE)
    if suspect.any():
        recurrences = _slope_recurrences(values, (values[stop + 1] - values[start]) / (stop + 1 - start))
        suspect &= (recurrences < DETRENDED_REPEATS) | (stop - start >= 2 * NEIGHBOURS)
    for first, last in zip(start[suspect], stop[suspect] + 1, strict=True):
        line = values[first : last + 1]
        allowed = 2 * tolerance[first : last - 1].max()
        found[first + 1 : last] = np.abs(line - np.linspace(line[0], line[-1], line.size)).max() <= allowed
    return found


def _slope_recurrences(values: Floats, slopes: Floats) -> Indices:
    """How many stretches have each slope exactly. Detrending gives one slope to all the repeats of a rounded signal."""
    steps = np.diff(values)
    distinct = np.sort(steps[~np.isclose(steps, np.r_[np.nan, steps[:-1]], rtol=SAME_SLOPE, atol=0)])
    margin = SAME_SLOPE * np.abs(slopes)
    return np.searchsorted(distinct, slopes + margin) - np.searchsorted(distinct, slopes - margin)
