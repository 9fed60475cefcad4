"""The distribution of the lost samples, given the observed ones and a spectrum."""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.gaussian import kernels
from lightning_app.numerics.gaussian.precision import Precision
from lightning_app.numerics.gaussian.rails import Rails
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.numerics.record import Floats, Record


@dataclass(frozen=True, eq=False)
class Observation:
    """A record brought to zero median and unit spread.

    Attributes:
        values: (time,), zero where lost.
        places: (lost,) where the lost samples are.
        side: (lost,) +1 for a sample above the high rail, -1 below the low one, 0 if it is missing.
        rail: (lost,) the rail that each clipped sample lies beyond.
    """

    values: Floats
    places: kernels.Indices
    side: Floats
    rail: Floats
    centre: float
    scale: float
    dt_s: float

    @classmethod
    def of(cls, record: Record) -> "Observation":
        lost = record.lost
        low, high = record.clip or (-np.inf, np.inf)
        known = record.values.clip(low, high)
        centre = float(np.median(record.values[~lost]))
        peak = np.nanmax(np.abs(known - centre))  # dividing first keeps the squares in range
        scale = float(peak * np.nanstd((known - centre) / peak))
        known = np.nan_to_num((known - centre) / scale)
        side = 1.0 * (record.values >= high) - (record.values <= low)
        return cls(np.where(lost, 0, known), np.flatnonzero(lost), side[lost], known[lost], centre, scale, record.dt_s)


class Conditional:
    """The lost samples are N(-Q⁻¹Bᵀe, Q⁻¹): B is the whitener's columns there, Q = BᵀB, and e the whitened rest.

    Attributes:
        mean: (lost,) the best fill.
        residual: (time,) the whitened record with that fill.
    """

    def __init__(self, observation: Observation, whitener: Whitener) -> None:
        self._places = places = observation.places
        self._columns = whitener.columns(places)
        reach = np.arange(places.size) - np.searchsorted(places, places - whitener.order)
        self._precision = Precision(kernels.gram(self._columns, places, reach), reach)

        # The offset is fitted by generalised least squares: a plain mean is too noisy for a record's quiet start.
        seen = np.ones(observation.values.size)
        seen[places] = 0
        whitened = np.stack([whitener(observation.values), whitener(seen)])
        record, constant = whitened - self.hidden(whitened)
        self._offset = record @ constant / (constant @ constant + 1e-2)
        known = (whitened[0] - self._offset * whitened[1])[None]

        shift = -kernels.correlate(self._columns, places, known)
        self._rails = None
        if observation.side.any():
            self._rails = Rails(self._precision, shift[:, 0], observation.side, observation.rail - self._offset)
            self._precision, centred = self._rails.precision, self._rails.mean[:, None].copy()
        else:
            centred = self._precision.solve(shift)
        self.mean = centred[:, 0] + self._offset
        self.residual = (known + kernels.superpose(self._columns, places, centred, seen.size))[0]

    def hidden(self, whitened: Floats) -> Floats:
        """The part of whitened signals (signal, time) that the lost samples alone can account for."""
        amounts = self._precision.solve(kernels.correlate(self._columns, self._places, whitened))
        return kernels.superpose(self._columns, self._places, amounts, whitened.shape[1])

    def draw(self, rngs: list[np.random.Generator]) -> Floats:
        """(draw, lost), one from each generator."""
        if self._rails:
            return self._rails.draw(rngs) + self._offset
        return self.mean + self._precision.deviations(rngs)
