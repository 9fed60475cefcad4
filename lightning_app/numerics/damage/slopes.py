"""Rails that slope, because a record was clipped and then detrended.

Such a rail is an edge of the samples' convex hull, and one that holds more of them than the two that make any edge.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import lgamma

import numpy as np

from lightning_app.numerics.damage.clipping import Clip, find_rails
from lightning_app.numerics.damage.levels import Indices, least_bend, near_peak, runs
from lightning_app.records import Floats, Mask

# How far a sample may lie off a rail, as shares of the range: by rounding, and then on an uneven plateau.
ROUNDED, UNEVEN = (3e-7, 1e-5, 1e-4), (1e-3, 4e-3)
NEARBY = 0.02  # of the range
MOST_CHORDS = 60  # a noisy record's hull takes about 30


@dataclass(frozen=True)
class _Grain:
    """How coarsely samples are stored, which makes them line up by chance.

    Attributes:
        resolution: As a share of the range.
        hold: How many times a logger wrote each sample.
    """

    resolution: float
    hold: int

    @classmethod
    def of(cls, values: Floats) -> "_Grain":
        return cls(least_bend(values) / np.ptp(values), int(runs(near_peak(values))[1][1:-1].min(initial=100)))


def sloping_rails(values: Floats, filtered: bool) -> tuple[Clip, float] | None:
    """The rails at the first sample, and how much they rise with each. `values` may hold NaN."""
    places = np.flatnonzero(~np.isnan(values))
    known = values[places]
    found = []
    for tolerance, slope in sorted(_crowded_slopes(places, known).items()):
        level, rounding = known - slope * places, 1.5 * tolerance * np.ptp(known)
        if tolerance in ROUNDED:
            level = level.clip(level.min() + rounding, level.max() - rounding)
        if clip := find_rails(level, filtered):
            margin = 1e-9 * np.abs(level).max()  # so that a sample on a rail stays there through later arithmetic
            clipped = np.count_nonzero((level <= clip[0]) | (level >= clip[1]))
            found.append((clipped, (float(clip[0] + margin), float(clip[1] - margin)), slope))
    # A wider tolerance takes in a few sound samples too, so the finest that holds nearly as many is the true one.
    most = max((clipped for clipped, _, _ in found), default=0)
    return next(((clip, slope) for clipped, clip, slope in found if clipped >= 0.97 * most - 1), None)


def _crowded_slopes(places: Indices, known: Floats) -> dict[float, float]:
    """For each tolerance at which some edge is crowded, the slope of the most crowded one."""
    span, grain = np.ptp(known), _Grain.of(known)
    middle = np.median(known[:: 1 + known.size // 10_000]) / span
    tolerances = [tolerance for tolerance in (*ROUNDED, *UNEVEN) if tolerance >= grain.resolution / 2]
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
                # A coda's samples line up more easily, and no rail spares the peak.
                by_the_peak = height[on_edge].max() > height.max() - 0.1 and heights.min() > heights.max() / 4
                if by_the_peak and _is_crowded(time, depth, tolerance, grain):
                    rise = np.polyfit(time[on_edge] - time[on_edge][0], height[on_edge], 1)[0]
                    slopes[tolerance], most[tolerance] = float(side * span * rise), int(on_edge.sum())
    return slopes


def _outer(values: Floats) -> Mask:
    """The samples that are nearly the highest so far, counting from either end. Only they can be near the hull."""
    lifted = values + 10 * max(UNEVEN) * np.ptp(values)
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
        if above.max() > min(ROUNDED) / 4:
            peak = first + int(above.argmax())
            chords += [(first, peak), (peak, last)]
        elif 0 < abs(slope) < steepest:
            yield height[first] + slope * (time - time[first]) - height


def _is_crowded(time: Indices, depth: Floats, tolerance: float, grain: _Grain) -> bool:
    """Whether more samples lie within `tolerance` of an edge than chance or round crests explain."""
    times_on_edge = time[depth <= tolerance]
    count, intervals = times_on_edge.size, np.diff(times_on_edge)
    # Poisson's chance of so many more than the two that make the edge, at the density of the samples near it.
    nearby = np.count_nonzero(depth <= NEARBY) - count + 1
    expected, extra = nearby * tolerance / NEARBY, count / grain.hold - 2
    unlikely = extra > expected and extra * np.log(expected) - lgamma(extra + 1) < np.log(3e-5)
    visits = 1 + np.count_nonzero(intervals > 3)
    # One short, straight crest may come of interpolating between samples.
    stays = visits >= 6 or (1 in intervals and visits >= 2) or (count >= 6 and tolerance == min(ROUNDED))
    just_below = np.count_nonzero((depth > tolerance) & (depth <= 4 * tolerance))
    return bool(unlikely and stays and count > 2 * just_below)
