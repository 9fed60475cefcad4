"""Levels at which a sound signal rests: the calms of wind, and a dead band round zero."""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.damage.levels import ABRUPT, FEWEST_LEVELS, LEAP, NEIGHBOURS, STAY, Indices, beside, runs
from lightning_app.records import Floats, Mask

LEVELS_COMPARED = 10  # on each side of a dead band, whose spacing is the signal's resolution there
HOLE = 3.5  # times their ninth decile of spacing: neither rounding nor chance leaves so wide a hole
LONG_REST, MISSED_TRAVEL = 20, 60  # samples, and reaches that the signal would have moved in them: no true rest
SMALL_PART = 1 / 4  # the most that a stall is of the range, and that a dead band is off centre or rails are uneven
CENTRED = 0.1  # of the range: a median this near its middle is that of a swing, since speeds are skewed
LOW_QUANTILE = 0.4  # calms come among the low readings, where a fill comes anywhere
FEWEST_FOR_A_FLOOR, FEWEST_CALMS = 30, 10  # samples: fewer are all positive, or tie at their least, by chance


@dataclass(frozen=True)
class Rest:
    """A value that a sensor or a logger stores whenever the signal is within `reach` of it."""

    level: float
    reach: float
    is_floor: bool

    def interrupts(self, heights: Floats, lengths: Indices, at: Indices) -> Mask:
        """Which of the runs `at` this level are fills after all: the signal on both sides is nowhere near resting."""
        offsets = beside(heights, at - 1, at + 1, NEIGHBOURS // 2) - self.level  # (side, run, neighbour)
        steps = np.abs(np.diff(offsets))
        if self.is_floor:
            return offsets[..., 0].min(axis=0) > self.reach + ABRUPT * steps.max(axis=(0, 2))
        height, pace = (np.median(part, axis=2).min(axis=0) for part in (np.abs(offsets), steps))
        far_off = (height > LEAP * self.reach) & (lengths[at] * pace > MISSED_TRAVEL * self.reach)
        return (lengths[at] >= LONG_REST) & far_off


def find_rest(values: Floats, ground_motion: bool) -> Rest | None:
    heights, _ = runs(values)
    levels, visits = np.unique(heights, return_counts=True)
    if levels.size < FEWEST_LEVELS:
        return None
    return (None if ground_motion else _calm(values, heights, levels)) or _dead_band(levels, visits)


def _calm(values: Floats, heights: Floats, levels: Floats) -> Rest | None:
    """The lowest level of a signal that is never negative, if that is near zero and the signal comes down to it."""
    lowest, next_lowest, highest = levels[[0, 1, -1]]
    near_zero = lowest >= 0 and next_lowest < highest / 2
    if not near_zero or np.count_nonzero(values == lowest) < 2:
        return None
    calm = heights == lowest
    approach = np.median(np.r_[heights[1:][calm[:-1]], heights[:-1][calm[1:]]])
    # A cup anemometer stalls, so its calms may lie a good way below its least other reading.
    stalls = next_lowest - lowest < SMALL_PART * (highest - lowest) and calm.sum() > 2
    stall = next_lowest - lowest if stalls else 0
    comes_down = approach - lowest <= stall + LEAP * np.median(np.abs(np.diff(heights[~calm])))
    # A signal that swings between two rails is clipped, however near zero the low one is.
    centred = abs(np.median(values) - (lowest + highest) / 2) < CENTRED * (highest - lowest)
    swings = lowest > 0 and centred and np.sum(values == highest) > SMALL_PART * np.sum(values == lowest)
    if comes_down and approach <= np.quantile(heights[~calm], LOW_QUANTILE) and not swings:
        return Rest(float(lowest), float(stall), is_floor=True)
    return None


def _dead_band(levels: Floats, visits: Indices) -> Rest | None:
    """The commonest level, if it stands alone in a hole among the others that is too wide for chance or rounding."""
    at = int(visits.argmax())
    below, above = levels[max(0, at - LEVELS_COMPARED) : at], levels[at + 1 : at + 1 + LEVELS_COMPARED]
    if visits[at] < STAY or min(below.size, above.size) < LEVELS_COMPARED / 2:
        return None
    hole, spacing = above[0] - below[-1], np.r_[np.diff(below), np.diff(above)]
    lopsided = abs(above[0] + below[-1] - 2 * levels[at]) > SMALL_PART * hole
    if HOLE * np.quantile(spacing, 0.9) < hole < np.ptp(levels) / 2 and not lopsided:
        return Rest(float(levels[at]), float(hole / 2), is_floor=False)
    return None


def floor_of(observed: Floats) -> float | None:
    """The least value of a quantity that is never negative and comes within reach of zero: its calms', or else 0."""
    if observed.size < FEWEST_FOR_A_FLOOR or not 0 <= observed.min() < np.ptp(observed):
        return None
    lowest = observed == observed.min()
    on_next_level = int(np.count_nonzero(observed == observed[~lowest].min()))
    has_calms = lowest.sum() > max(FEWEST_CALMS, 2 * on_next_level)
    return float(observed.min()) if has_calms else 0.0
