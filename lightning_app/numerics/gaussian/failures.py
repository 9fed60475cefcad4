"""Failures that went unnoticed in a channel, and that a link would copy into another's gaps.

A dropout, a jump and a hidden clipping level show in the channel itself, and its samples there are set aside. Any
failure that lasts past a gap shows as a link that fits badly beside it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.conditioning import Link
from lightning_app.numerics.gaussian.copies import is_smoothed_copy
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.records import Floats, Mask, spans

WINDOW = (16, 400)  # the least and most samples over which a level is taken; between them, one mean period
# No ground or structure suddenly loses so much of its amplitude: for two windows, or for one, as in a chance lull.
SILENT, BRIEFLY_SILENT = 10.0, 40.0
LOUD = 0.3  # of a channel's spread: a weaker motion may sink into its digitiser's steps, and matters little
# A jump is a prediction error over those in a window on either side. At a gap's edge, one cause is likely for both.
JUMP, EDGE_JUMP, JUMP_ORDER, JUMP_WINDOW = 8.0, 4.5, 4, 24
EDGE = 2  # samples
MARGIN = 8  # samples that a filter may have smeared a failure over
CREST = 0.85  # of the peak: waves that reach this may have met the same clipping level, given a filter's overshoot
CREST_REACH = 100  # samples round such a wave, in which lower ones may have been squeezed and a sensor may ring
# A flat top: so many samples so near its height, as a share of those above 3/4.
FLAT, FLAT_SAMPLES, FLAT_SHARE = 0.95, 4, 0.7
BLOCK, DISAGREES, HARMLESS = 64, 30.0, 0.1  # a block's remainder over its usual power, and over the channel's amplitude
MULTIPLE = 0.9  # the correlation at which a remainder is taken for an error of gain


def without_failures(observations: Sequence[Observation], has_known_range: Sequence[bool]) -> dict[int, Observation]:
    """The channels by their indices, less the samples that would mislead where another is lost.

    A complete one is left out if that leaves it nothing to tell.
    """
    lost = np.stack([each.lost for each in observations])
    values = np.stack([each.filled(np.nan) for each in observations])
    checked = dict(enumerate(observations))
    for number, own in enumerate(values):
        others = [other for other in range(len(values)) if other != number and (lost[other] & ~lost[number]).any()]
        if not others:
            continue
        gaps = np.logical_or.reduce(lost[others])
        failed = _breaks(own, gaps)
        if not has_known_range[number]:
            failed |= _hidden_crests(own, values[others])
        failed = ndimage.binary_dilation(failed, iterations=MARGIN)
        checked[number] = _less(observations[number], failed)
        if failed[gaps].all() and not lost[number].any():
            del checked[number]
    return checked


def failed_samples(values: Floats, gaps: Mask) -> Mask:
    """Those of a sensor at another rate that would mislead in these gaps. `values` is NaN where lost.

    Breaks are sought in its increments, since the crest of a slow wave is as level as a dropout.
    """
    centred, steps = values - np.nanmean(values), np.diff(values, prepend=np.nan)
    failed = _breaks(steps / (np.nanstd(steps) or 1), gaps) | _hidden_crests(centred, np.where([gaps], np.nan, 0))
    return ndimage.binary_dilation(failed, iterations=MARGIN)


def link_fails(link: Link, child: int, observations: Sequence[Observation], filled: Floats) -> bool:
    lost = np.any([observations[each].lost for each in (child, *link.parents)], axis=0)
    remainder = link.scale * link.remainder(filled[child], [filled[parent] for parent in link.parents])
    return fails_beside_a_gap(filled[child], np.where(lost, np.nan, remainder))


def fails_beside_a_gap(values: Floats, remainder: Floats) -> bool:
    """Whether far more of a channel is unexplained there than noise and the usual share account for.

    The `remainder` is NaN in the gaps.
    """
    lost = np.isnan(remainder)
    left, whole = _variance(remainder, BLOCK), _variance(np.where(lost, np.nan, values), BLOCK)
    if np.isnan(left).all():
        return False
    usual = np.nanquantile(left, 0.1) + whole * np.nanquantile(left / (whole + 1e-300), 0.1)
    bad = (left > DISAGREES * usual) & (left > HARMLESS**2 * whole)
    gaps = spans(lost)
    gaps = gaps[gaps[:, 1] - gaps[:, 0] >= WINDOW[0]]
    sides = np.c_[gaps[:, 0] - BLOCK, gaps[:, 1]]
    is_inside = (sides >= 0) & (sides < bad.size)
    blocks = sides[is_inside.all(1)][..., None] + np.arange(BLOCK)
    return bool(bad[sides[is_inside]].any()) or _gain_steps(remainder[blocks], (values - remainder)[blocks])


def _gain_steps(left: Floats, explained: Floats) -> bool:
    """Whether what is left (gap, side, time) is one multiple of what is explained before a gap, and another after it.

    A link that lies between two gains fits neither, so that no block stands out.
    """
    left, explained = np.diff([left, explained])
    shared, power = (left * explained).sum(-1), (explained**2).sum(-1) + 1e-300
    is_multiple = (shared**2 > MULTIPLE**2 * power * (left**2).sum(-1)).all(1)
    return bool((is_multiple & (np.ptp(shared / power, axis=1) > 2 * HARMLESS)).any())


def _breaks(values: Floats, gaps: Mask) -> Mask:
    """The dropouts that meet another channel's gaps, and those of its long gaps that hold a jump."""
    long_gaps = ndimage.binary_opening(gaps, np.ones(WINDOW[0]))
    edges = ndimage.binary_dilation(np.diff(long_gaps, prepend=long_gaps[0]), iterations=EDGE)
    jumps = _jumps(values) > np.where(edges, EDGE_JUMP, JUMP)
    return _runs_with(_dropouts(values), gaps) | _runs_with(long_gaps, jumps)


def _dropouts(values: Floats) -> Mask:
    """From each sudden silence until the motion is back. `values` is NaN where lost."""
    period = 2 * np.pi * np.sqrt(np.nansum(values**2) / (np.nansum(np.diff(values) ** 2) + 1e-300))
    window = round(np.clip(period, *WINDOW))
    level, silent = np.sqrt(_variance(values, window)), np.zeros(values.size, bool)
    first, second = level[window:], np.pad(level, (0, window))[2 * window :]  # the two windows that follow each
    after = np.minimum(SILENT * np.fmax(first, second), BRIEFLY_SILENT * first)
    for start, _ in spans(np.maximum(after, LOUD) < level[:-window]):
        is_back = level[start + window :] > level[start] / np.sqrt(SILENT)
        silent[start + window : start + 2 * window + is_back.argmax() if is_back.any() else None] = True
    return silent


def _jumps(values: Floats) -> Floats:
    """How far each sample leaves the channel's course, as at a change of gain, over the errors before and after it."""
    found, length = np.zeros(values.size), JUMP_ORDER + 1
    rows = np.lib.stride_tricks.sliding_window_view(np.diff(values), length)
    whole = rows[~np.isnan(rows).any(1)]
    if len(whole) < 4 * JUMP_WINDOW:
        return found
    errors = rows[:, -1] - rows[:, :-1] @ np.linalg.lstsq(whole[:, :-1], whole[:, -1], rcond=1e-6)[0]
    level = np.sqrt(_variance(errors, JUMP_WINDOW))
    place = np.arange(JUMP_WINDOW + length, level.size - length - 1)
    beside = np.maximum(level[place - JUMP_WINDOW - length], level[place + length + 1])
    # A step of the digitiser in a quiet stretch is no failure.
    found[place + length] = np.abs(errors[place]) / np.maximum(beside, HARMLESS / JUMP)
    return found


def _hidden_crests(values: Floats, others: Floats) -> Mask:
    """The gaps of the `others` (other, time) round the highest waves, if those may be clipped."""
    size = np.nan_to_num(np.abs(values))
    crests = np.any(
        [_runs_with(side > size.max() / 4, side > CREST * size.max()) for side in (values, -values)], axis=0
    )
    crests &= ~_runs_with(crests, ndimage.binary_dilation(np.isnan(values), iterations=MARGIN))
    needy = others[np.isnan(others[:, crests]).any(1)]
    is_flat = any(_is_flat(size[start:stop]) for start, stop in spans(crests))
    # A filter rounds flat tops off, and leaves only waves that end at about one height.
    is_suspect = is_flat or (len(spans(crests)) > 1 and any(is_smoothed_copy(values, other) for other in needy))
    gaps = np.isnan(needy).any(0)
    return is_suspect & gaps & ndimage.binary_dilation(crests & gaps, iterations=CREST_REACH)


def _is_flat(wave: Floats) -> bool:
    top, shoulders = (np.count_nonzero(wave > share * wave.max()) for share in (FLAT, 0.75))
    return bool(top >= FLAT_SAMPLES and top >= FLAT_SHARE * shoulders)


def _variance(values: Floats, window: int) -> Floats:
    """Of the window that starts at each sample; NaN if it holds one."""
    if values.size < window:
        return np.empty(0)
    mean, square = (np.convolve(each, np.full(window, 1 / window), "valid") for each in (values, values**2))
    return (square - mean**2).clip(0)


def _runs_with(runs: Mask, marks: Mask) -> Mask:
    """Those runs that hold a mark, or end at one."""
    labels = ndimage.label(runs)[0]
    return runs & np.isin(labels, labels[ndimage.binary_dilation(marks, iterations=EDGE)])


def _less(observation: Observation, failed: Mask) -> Observation:
    """With these samples lost too, unless that leaves under a quarter of them."""
    places = np.flatnonzero(failed | observation.lost)
    if places.size == observation.places.size or places.size > 0.75 * failed.size:
        return observation
    side, rail = np.zeros((2, failed.size))
    side[observation.places], rail[observation.places] = observation.side, observation.rail
    values = np.where(failed, 0, observation.values)
    return replace(observation, values=values, places=places, side=side[places], rail=rail[places])
