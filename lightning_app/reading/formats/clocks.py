"""The true rate of a recorder whose clock is slightly off, from the times that it gave its blocks of samples."""

import math
from typing import NamedTuple

import numpy as np

from lightning_app.reading.channel import Positions
from lightning_app.records import Floats, Mask

STAMP_RESOLUTION_S = 1e-4  # of a miniSEED header
MOST_RATE_ERROR = 0.02  # the oscillators of cheap sensors are so far off; a rate that differs more is another rate
MOST_SLIP = 20  # samples in one block: more is a gap, such as a logger leaves between its files
FEWEST_JOINTS = 4  # between blocks, that show a slip of over half a sample to be the clock's rather than a gap
JITTER_SPREAD = 5  # median deviations, which hold nearly all of a clock's jitter
ALIKE = 0.1  # of their median, within which three in four values lie
HARMLESS_STEPS = 1.0  # a clock that stays within a sample of its grid is left alone


class Clock(NamedTuple):
    """Where samples lie on a grid whose first point is at `start_s`.

    Attributes:
        places: Each sample's, in steps. They are whole numbers, unless the rate wanders so that no one grid fits.
        shift_s: The most by which that moves a block from its stated time.
    """

    dt_s: float
    start_s: float
    places: Positions | Floats
    shift_s: float


def true_clock(starts_s: Floats, counts: Positions, steps_s: Floats, rates_agree: bool) -> Clock | None:
    """From each block's stated start, count and step. None where the stated rate is right as it is."""
    stamped = _stamped(starts_s, counts, steps_s)
    starts_s, counts, steps_s = starts_s[stamped], np.add.reduceat(counts, stamped), steps_s[stamped]
    joined, slip = _joints(starts_s, counts, steps_s)
    ends_s = np.where(np.r_[joined, False], np.roll(starts_s, -1), starts_s + counts * steps_s * (1 + slip))
    run = np.r_[0, np.cumsum(~joined)]  # of blocks that follow each other with no sample lost
    firsts = np.cumsum(counts) - counts
    # The start and the end of each block, as a count of samples and as a time, about their means in its run.
    runs = np.tile(run, 2)
    (count, mean_count), (time_s, mean_s) = (
        _about_means(np.concatenate(edges), runs) for edges in ((firsts, firsts + counts), (starts_s, ends_s))
    )
    stated_s = _simplest_s(float(np.median(steps_s)), float(np.ptp(steps_s)))
    if rates_agree and np.abs(time_s / stated_s - count).max() < HARMLESS_STEPS / 2:
        return None
    fitted_s = float(count @ time_s / (count @ count))
    errors = (time_s / fitted_s - count)[: run.size]
    # A wandering rate leaves errors that persist from block to block. Those of late stamps come and go.
    persists = not rates_agree or np.diff(errors).std() < errors.std()
    in_order = (ends_s[:-1] <= starts_s[1:]).all()
    if np.abs(errors).max() > HARMLESS_STEPS and persists and in_order:
        within = np.arange(counts.sum()) - firsts.repeat(counts)
        times_s = starts_s.repeat(counts) + within * ((ends_s - starts_s) / counts).repeat(counts)
        return Clock(stated_s, starts_s[0], (times_s - starts_s[0]) / stated_s, 0.0)
    # Few digits, so that an instrument's channels come to the same rate.
    dt_s = _simplest_s(fitted_s, HARMLESS_STEPS * fitted_s / np.ptp(count))
    zeros_s = (mean_s - mean_count * dt_s)[run]
    start_s = starts_s[0] if abs(starts_s[0] - zeros_s[0]) <= dt_s / 2 else zeros_s[0]
    offsets = np.round((zeros_s - zeros_s[0]) / dt_s).astype(np.int64)
    shift_s = float(np.abs(start_s + (firsts + offsets) * dt_s - starts_s).max())
    return Clock(dt_s, start_s, np.arange(counts.sum()) + offsets.repeat(counts), shift_s)


def _stamped(starts_s: Floats, counts: Positions, steps_s: Floats) -> Positions:
    """The blocks whose time was read from the clock. A writer that splits a segment only counts on from its start.

    That is told from a good clock's few gaps by segments that are alike, in their length or in how fast they slip.
    """
    excess_s = np.diff(starts_s) - (counts * steps_s)[:-1]
    firsts = np.flatnonzero(np.r_[True, (np.abs(excess_s) > 1.01 * STAMP_RESOLUTION_S) | (np.diff(steps_s) != 0)])
    if firsts.size > FEWEST_JOINTS:
        lengths = np.add.reduceat(counts, firsts)[:-1]
        if any(_spread(each) < ALIKE * abs(np.median(each)) for each in (lengths, excess_s[firsts[1:] - 1] / lengths)):
            return firsts
    return np.arange(counts.size)


def _spread(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values - np.median(values)), 0.75))


def _joints(starts_s: Floats, counts: Positions, steps_s: Floats) -> tuple[Mask, float]:
    """Which blocks the next one follows with no sample lost, and the share by which they outlast their stated time."""
    counts, steps_s = counts[:-1], steps_s[:-1]
    excess = np.diff(starts_s) / steps_s - counts
    # A block that comes early leaves no gap, so it shows how far the stamps jitter, and may slip by any count.
    jitter = max(-np.quantile(excess, 0.25), 0) if excess.size else 0
    reach = MOST_RATE_ERROR * counts + np.minimum(JITTER_SPREAD * jitter, np.minimum(counts / 4, MOST_SLIP))
    near = (np.abs(excess) <= 0.5 + reach) & (excess <= 0.5 + MOST_SLIP)
    # A good clock's gaps are whole samples. Its stamps' rounding does not add up, as a slow clock's slips do.
    parts_s = ((excess - excess.round()) * steps_s)[near]
    whole = np.abs(parts_s) <= 1.01 * STAMP_RESOLUTION_S
    is_good = 2 * whole.sum() > whole.size and abs(parts_s[whole].sum()) <= JITTER_SPREAD * STAMP_RESOLUTION_S
    if is_good or near.sum() < max(FEWEST_JOINTS, near.size / 2):
        return np.abs(excess) < 0.5, 0.0
    slip = float(np.median((excess / counts)[near]))
    misfit = np.abs(excess - slip * counts)
    return near & (misfit < 0.5 + JITTER_SPREAD * np.median(misfit[near])), slip


def _about_means(values: Floats, runs: Positions) -> tuple[Floats, Floats]:
    means = np.bincount(runs, values) / np.bincount(runs)
    return values - means[runs], means


def _simplest_s(dt_s: float, tolerance_s: float) -> float:
    """The step, within the tolerance, whose rate has the fewest digits."""
    steps_s = (1 / float(f"{1 / dt_s:.{digits}g}") for digits in range(1, 10))
    return next((step_s for step_s in steps_s if math.isclose(step_s, dt_s, abs_tol=tolerance_s)), dt_s)
