"""Rails that slope, because a record was clipped and then detrended.

Such a rail is an edge of the samples' convex hull, and one that holds more of them than the two that make any edge.
"""

from collections import Counter
from collections.abc import Iterator
from math import lgamma

import numpy as np

from lightning_app.numerics.damage.clipping import CROWD, SAME_CREST, SHOULDERS, Clip, find_rails
from lightning_app.numerics.damage.levels import ENOUGH, STAY, Indices, least_bend, near_peak, runs
from lightning_app.records import Floats, Mask

# How far a sample may lie off a rail, as shares of the range: by rounding, and then on an uneven plateau.
ROUNDED, UNEVEN = (3e-7, 1e-5, 1e-4), (1e-3, 4e-3)
LEVELLING = 1.5  # tolerances: what is left of rounding once a fitted slope is taken off
NEARLY_ALL = 0.97  # a wider tolerance takes in a few sound samples too, so the finest that holds this share is true
NEARBY = 0.02  # of the range: the samples whose density says how many an edge holds by chance
EDGE_CHANCE = 3e-5  # for each edge and tolerance, so a few in a thousand for a record
BY_THE_PEAK, ABOVE_THE_CODA = 0.1, 1 / 4  # of the range and of the peak: no rail spares it, and a coda lines up easily
HULL_DEPTH = 10 * max(UNEVEN)  # deeper samples are neither on an edge nor nearby
LONGEST_HOLD = 100  # times that a logger writes one sample
MOST_CHORDS = 60  # a noisy record's hull takes about 30


def sloping_rails(values: Floats, filtered: bool) -> tuple[Clip, float] | None:
    """The rails at the first sample, and how much they rise with each. `values` may hold NaN."""
    places = np.flatnonzero(~np.isnan(values))
    known = values[places]
    found = []
    for tolerance, slope in sorted(_crowded_slopes(places, known).items()):
        level, rounding = known - slope * places, LEVELLING * tolerance * np.ptp(known)
        if tolerance in ROUNDED:
            level = level.clip(level.min() + rounding, level.max() - rounding)
        if clip := find_rails(level, filtered):
            margin = SAME_CREST * np.abs(level).max()  # so that a sample on a rail stays there through later arithmetic
            clipped = np.count_nonzero((level <= clip[0]) | (level >= clip[1]))
            found.append((clipped, (float(clip[0] + margin), float(clip[1] - margin)), slope))
    most = max((clipped for clipped, _, _ in found), default=0)
    return next(((clip, slope) for clipped, clip, slope in found if clipped >= NEARLY_ALL * most - 1), None)


def _crowded_slopes(places: Indices, known: Floats) -> dict[float, float]:
    """For each tolerance at which some edge is crowded, the slope of the most crowded one."""
    span, (_, lengths) = np.ptp(known), runs(near_peak(known))
    # Coarse samples line up by chance, and so do those that a logger wrote several times.
    resolution, hold = least_bend(known) / span, int(lengths[1:-1].min(initial=LONGEST_HOLD))
    middle = np.median(known[:: 1 + known.size // ENOUGH]) / span
    tolerances = [tolerance for tolerance in (*ROUNDED, *UNEVEN) if tolerance >= resolution / 2]
    slopes, most = {}, Counter[float]()
    for side in (1, -1):
        outer = _outer(side * known)
        time, height = places[outer], side * known[outer] / span
        for depth in _depths_below_edges(time, height, steepest=2 / places[-1]):
            for tolerance in tolerances:
                on_edge = depth <= tolerance
                heights = height[on_edge] - side * middle
                if heights.size <= max(2, most[tolerance]):
                    continue
                by_the_peak = height[on_edge].max() > height.max() - BY_THE_PEAK
                above_the_coda = heights.min() > ABOVE_THE_CODA * heights.max()
                if by_the_peak and above_the_coda and _is_crowded(time, depth, tolerance, hold):
                    rise = np.polyfit(time[on_edge] - time[on_edge][0], height[on_edge], 1)[0]
                    slopes[tolerance], most[tolerance] = float(side * span * rise), int(on_edge.sum())
    return slopes


def _outer(values: Floats) -> Mask:
    """The samples that are nearly the highest so far, counting from either end. Only they can be near the hull."""
    lifted = values + HULL_DEPTH * np.ptp(values)
    return (lifted >= np.maximum.accumulate(values)) | (lifted >= np.maximum.accumulate(values[::-1])[::-1])


def _depths_below_edges(time: Indices, height: Floats, steepest: float) -> Iterator[Floats]:
    """For each gentle edge of the upper hull, how far every sample lies below its line. The edges are by quickhull."""
    chords = [(0, time.size - 1)]
    for _ in range(MOST_CHORDS):
        if not chords:
            return
        first, last = chords.pop(0)
        if last - first < 2:
            continue
        slope = (height[last] - height[first]) / (time[last] - time[first])
        above = height[first:last] - height[first] - slope * (time[first:last] - time[first])
        if above.max() > min(ROUNDED) / SHOULDERS:
            peak = first + int(above.argmax())
            chords += [(first, peak), (peak, last)]
        elif 0 < abs(slope) < steepest:
            yield height[first] + slope * (time - time[first]) - height


def _is_crowded(time: Indices, depth: Floats, tolerance: float, hold: int) -> bool:
    """Whether more samples lie within `tolerance` of an edge than chance or round crests explain."""
    times_on_edge = time[depth <= tolerance]
    count, intervals = times_on_edge.size, np.diff(times_on_edge)
    # Poisson's chance of so many more than the two that make the edge, at the density of the samples near it.
    nearby = np.count_nonzero(depth <= NEARBY) - count + 1
    expected, extra = nearby * tolerance / NEARBY, count / hold - 2
    unlikely = extra > expected and extra * np.log(expected) - lgamma(extra + 1) < np.log(EDGE_CHANCE)
    visits = 1 + np.count_nonzero(intervals > STAY)
    # One short, straight crest may come of interpolating between samples.
    stays = visits >= CROWD or (1 in intervals and visits >= 2) or (count >= CROWD and tolerance == min(ROUNDED))
    just_below = np.count_nonzero((depth > tolerance) & (depth <= SHOULDERS * tolerance))
    return bool(unlikely and stays and count > 2 * just_below)
