"""Stretches where a record holds one value exactly, such as zero padding.

No spectrum describes them, and the sudden silence misleads the estimate of the motion beside them. So they are kept
out of the Gaussian model, and a sample lost inside one takes its value.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lightning_app.numerics.record import Floats, Record, spans

MIN_RUN = 32  # equal samples in a row, not counting missing ones between them


class Flats:
    """A record, split into flat stretches and the rest.

    Attributes:
        level: (time,) the value of each flat stretch, and NaN elsewhere.
        moving: The record from its first sample that is not flat to its last, with flat stretches missing.
        start: Where `moving` starts.
    """

    def __init__(self, record: Record) -> None:
        values, known = record.values, np.flatnonzero(~record.missing)
        self._missing, self.level = record.missing, np.full(values.size, np.nan)
        runs = spans((np.diff(values[known]) == 0) & ~record.clipped[known[1:]])
        reach = np.r_[0, known[1:-1], values.size - 1]  # a stretch at an end takes in what is missing beyond it
        for first, last in runs[runs[:, 1] - runs[:, 0] + 1 >= MIN_RUN]:
            self.level[reach[first] : reach[last] + 1] = values[known[first]]
        rest = values[np.isnan(self.level) & ~record.lost]
        if rest.size < MIN_RUN or rest.min() == rest.max():  # the steps between flats are all that there is to model
            self.level[:] = np.nan
        self.start, last = np.flatnonzero(np.isnan(self.level))[[0, -1]]
        self.moving = replace(record, values=np.where(np.isnan(self.level), values, np.nan)[self.start : last + 1])

    def fill(self, ensemble: Floats, rngs: Iterable[np.random.Generator]) -> None:
        """Fill the flat stretches of (draw, time), and carry each a random way into a gap that hides its end."""
        flat = ~np.isnan(self.level)
        if not flat.any():
            return
        ensemble[:, flat & self._missing] = self.level[flat & self._missing]
        gaps, beside = spans(self._missing & ~flat), np.r_[False, flat, False]
        after, before = gaps[beside[gaps[:, 0]]], gaps[beside[gaps[:, 1] + 1]]
        for draw, rng in zip(ensemble, rngs, strict=True):
            for start, stop in after:
                draw[start : rng.integers(start, stop + 1)] = self.level[start - 1]
            for start, stop in before:
                draw[rng.integers(start, stop + 1) : stop] = self.level[stop]
