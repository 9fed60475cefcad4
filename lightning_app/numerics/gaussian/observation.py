"""A damaged channel, as the Gaussian model takes it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats, Record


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

    def filled(self, fill: Floats) -> Floats:
        """(time,), with these values (lost,) in place."""
        values = self.values.copy()
        values[self.places] = fill
        return values
