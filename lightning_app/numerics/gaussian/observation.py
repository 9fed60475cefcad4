"""A damaged channel, as the Gaussian model takes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lightning_app.numerics.gaussian.grid import HOP, per_frame
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats, Mask, Record


@dataclass(frozen=True, eq=False)
class Observation:
    """A channel brought to zero median and unit spread.

    Attributes:
        values: (time,), zero where lost.
        places: (lost,) where the lost samples are.
        side: (lost,) +1 for a sample above the high rail, -1 below the low one, 0 if it is missing.
        rail: (lost,) the rail that each clipped sample lies beyond.
    """

    values: Floats
    places: Indices
    side: Floats
    rail: Floats
    centre: float
    scale: float
    dt_s: float

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls.within(record.values, *record.rails, record.dt_s)

    @classmethod
    def within(cls, values: Floats, low: Floats, high: Floats, dt_s: float) -> Self:
        """Of samples that are NaN where missing, and the rails at each."""
        side = 1.0 * (values >= high) - (values <= low)
        lost = np.isnan(values) | (side != 0)
        known = values.clip(low, high)
        centre = float(np.median(values[~lost]))
        peak = np.nanmax(np.abs(known - centre))  # dividing first keeps the squares in range
        scale = float(peak * np.nanstd((known - centre) / peak))
        known = np.nan_to_num((known - centre) / scale)
        return cls(np.where(lost, 0, known), np.flatnonzero(lost), side[lost], known[lost], centre, scale, dt_s)

    @property
    def missing(self) -> Mask:
        """(time,) the lost samples that are not clipped."""
        return np.bincount(self.places[self.side == 0], minlength=self.values.size) > 0

    @cached_property
    def lost_per_frame(self) -> Floats:
        return self._per_frame(np.ones(self.places.size))

    @cached_property
    def frame_shares(self) -> tuple[Floats, Floats]:
        """(frame,) the share of each frame's samples that are observed, and the share that are clipped."""
        observed = per_frame(np.ones(self.values.size)) - self.lost_per_frame
        return observed / HOP, self._per_frame(np.abs(self.side)) / HOP

    def _per_frame(self, of_lost: Floats) -> Floats:
        return per_frame(np.bincount(self.places, of_lost, self.values.size))

    @property
    def lost(self) -> Mask:
        return np.bincount(self.places, minlength=self.values.size) > 0

    def filled(self, fill: Floats | float) -> Floats:
        """(time,), with these values (lost,) in place."""
        values = self.values.copy()
        values[self.places] = fill
        return values
