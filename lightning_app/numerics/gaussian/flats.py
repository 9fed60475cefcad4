"""Stretches where a record runs dead straight, such as padding, even after it was detrended or filtered.

No spectrum describes them, and the sudden silence misleads the estimate of the motion beside them. So they are kept
out of the Gaussian model, and a sample lost inside one is put on its line.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.numerics.gaussian.tracks import Track
from lightning_app.records import Floats, Mask, spans

MIN_RUN, MIN_SLOPING_RUN = 32, 200  # samples in a row, not counting missing ones between them
STRAIGHT = 3e-6  # the most that they may bend, as a share of the sharper bends in the record


class Flats:
    """A track, split into flat stretches and the rest.

    Attributes:
        level: (time,) the values of the flat stretches, and NaN elsewhere.
        moving: The track with its flat stretches missing.
    """

    def __init__(self, track: Track) -> None:
        values, self._missing, self._start = track.values, np.isnan(track.values), track.start
        known, self.level = np.flatnonzero(~self._missing), np.full(values.size, np.nan)
        reach = np.r_[0, known[1:-1], values.size - 1]  # a stretch at an end takes in what is missing beyond it
        for first, last in _straight_runs(known, values[known], track.lost[known]):
            time, run = np.arange(reach[first], reach[last] + 1), known[first : last + 1]
            self.level[time] = np.interp(time, run, values[run])
        rest = values[np.isnan(self.level) & ~track.lost]
        if np.isnan(self.level).any() and (rest.size < MIN_RUN or rest.min() == rest.max()):
            self.level[:] = np.nan  # the steps between flats are all that there is to model
        self.moving = replace(track, values=np.where(np.isnan(self.level), values, np.nan))

    def fill(self, fills: Floats, places: Indices, rngs: Iterable[np.random.Generator]) -> None:
        """Set the flat samples of (draw, place), and carry a flat a random way into a gap that hides its end."""
        flat, places = ~np.isnan(self.level), places - self._start
        if not flat.any():
            return
        fills[:, flat[places]] = self.level[places[flat[places]]]
        gaps, beside = spans(self._missing & ~flat), np.r_[False, flat, False]
        after, before = gaps[beside[gaps[:, 0]]], gaps[beside[gaps[:, 1] + 1]]
        for draw, rng in zip(fills, rngs, strict=True):
            for start, stop in after:
                draw[slice(*places.searchsorted([start, rng.integers(start, stop + 1)]))] = self.level[start - 1]
            for start, stop in before:
                draw[slice(*places.searchsorted([rng.integers(start, stop + 1), stop]))] = self.level[stop]


def _straight_runs(time: Indices, values: Floats, clipped: Mask) -> Indices:
    """(run, 2): the first and the last sample of each."""
    if time.size < MIN_RUN:
        return np.empty((0, 2), np.intp)
    bend = np.abs(np.diff(np.diff(values) / np.diff(time))) / (time[2:] - time[:-2])
    sloping = spans((bend <= STRAIGHT * np.quantile(bend, 0.99)) & ~clipped[1:-1]) + np.array([0, 1])
    level = spans((np.diff(values) == 0) & ~clipped[1:])
    return np.r_[sloping[np.diff(sloping)[:, 0] + 1 >= MIN_SLOPING_RUN], level[np.diff(level)[:, 0] + 1 >= MIN_RUN]]
