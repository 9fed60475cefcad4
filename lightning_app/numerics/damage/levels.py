"""What the detectors share: runs of equal samples, and the resolution that the samples were stored at."""

import numpy as np
from numpy.typing import NDArray

from lightning_app.numerics.record import Floats

Indices = NDArray[np.intp]
LEVELS_COMPARED = 64
FLOAT_NOISE = 1e-12  # of the range: values closer than this differ only by arithmetic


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
    levels = np.unique(values)
    floor = FLOAT_NOISE * (levels[-1] - levels[0])
    spacing = np.maximum(np.diff(levels, append=np.inf), floor)
    blocks = np.minimum.reduceat(spacing, np.arange(0, levels.size, LEVELS_COMPARED))
    padded = np.pad(blocks, 1, mode="edge")
    nearby = np.minimum(blocks, np.minimum(padded[:-2], padded[2:]))
    return nearby[np.searchsorted(levels[LEVELS_COMPARED::LEVELS_COMPARED], at, side="right")]


def beside(series: NDArray, before: Indices, after: Indices, count: int) -> NDArray:
    """(2, place, count): the items that end at `before`, and those that start at `after`; the end ones repeat."""
    padded = np.pad(series, count + 1, mode="edge")
    reach = np.arange(count)
    return np.stack([padded[before[:, None] + count + 1 - reach], padded[after[:, None] + count + 1 + reach]])
