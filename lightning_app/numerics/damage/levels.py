"""What the detectors share: runs of equal samples, the stored resolution, and what a sound signal does not do."""

import numpy as np
from numpy.typing import NDArray

from lightning_app.records import Floats

Indices = NDArray[np.intp]
FEWEST_LEVELS = 5  # a signal with fewer is a switch's, and has no habits for damage to break
NEIGHBOURS, NEAREST = 16, 4  # steps on each side: those that show the signal's pace, and those right at an edge
ABRUPT, LEAP = 3, 5  # times its neighbours: a step or a run that is rare in a sound signal, and one that never comes
STAY = 3  # samples on one level: two may just straddle a crest or a crossing
MOST = 0.9  # a share that means all, but for chance
FAINT = 0.01  # of the range: too little to change a measure
ENOUGH = 10_000  # samples show a median or a resolution as well as a day's do
BLOCK_LEVELS = 64  # among so many neighbouring levels, some two are one step of the resolution apart
ROUNDING, SINGLE_ROUNDING = 1e-12, 2e-6  # of the range: what arithmetic leaves, in double and in single precision


def runs(values: Floats) -> tuple[Floats, Indices]:
    """The value and the length of each run of equal samples."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    return values[starts], np.diff(starts, append=values.size)


def unheld(lengths: Indices) -> Indices:
    """The lengths of runs in new samples, where a logger wrote each sample several times."""
    return -(-lengths // lengths[1:-1].min())


def quantum(values: Floats, at: Floats) -> Floats:
    """The smallest spacing of the stored values near each of `at`.

    It is local because a number written with so many significant digits is coarser the larger it is.
    """
    if not at.size:
        return at
    levels = np.unique(values)
    floor = ROUNDING * (levels[-1] - levels[0])
    spacing = np.maximum(np.diff(levels, append=np.inf), floor)
    blocks = np.minimum.reduceat(spacing, np.arange(0, levels.size, BLOCK_LEVELS))
    padded = np.pad(blocks, 1, mode="edge")
    nearby = np.minimum(blocks, np.minimum(padded[:-2], padded[2:]))
    return nearby[np.searchsorted(levels[BLOCK_LEVELS::BLOCK_LEVELS], at, side="right")]


def near_peak(values: Floats) -> Floats:
    return values[max(0, int(values.argmax()) - ENOUGH // 2) :][:ENOUGH]


def least_bend(values: Floats) -> float:
    """The resolution as second differences show it, even after detrending; 0 where they show none."""
    noise = SINGLE_ROUNDING * np.ptp(values)
    bends = np.sort(np.abs(np.diff(near_peak(values), 2)))
    bends = np.r_[noise, bends[bends > noise]]
    # The least true bend is one step of the resolution. Those of printing's rounding lie far below it.
    leaps = np.flatnonzero(bends[1:] > LEAP * bends[:-1])
    leaps = leaps[leaps < MOST * bends.size]
    return float(bends[leaps[-1] + 1]) if leaps.size else 0.0


def beside(series: NDArray, before: Indices, after: Indices, count: int) -> NDArray:
    """(2, place, count): the items that end at `before`, and those that start at `after`; the end ones repeat."""
    reach = np.arange(count)
    return series.take(np.stack([before[:, None] - reach, after[:, None] + reach]), mode="clip")


def largest_so_far(series: NDArray, count: int) -> NDArray:
    """The largest of each item and the `count` - 1 before it. `count` is a power of two."""
    largest = series.copy()
    for shift in 2 ** np.arange(int(np.log2(count))):
        largest[shift:] = np.maximum(largest[shift:], largest[:-shift])
    return largest


def largest_ahead(series: NDArray, count: int) -> NDArray:
    """The largest of each item and the `count` - 1 after it."""
    return largest_so_far(series[::-1], count)[::-1]
