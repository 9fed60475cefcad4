"""The distribution of the lost samples, given the observed ones and a spectrum."""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.gaussian import kernels
from lightning_app.numerics.gaussian.rails import mapped_above, moments_above
from lightning_app.numerics.gaussian.whitening import ORDER, Whitener
from lightning_app.numerics.record import Floats, Record

RAIL_SWEEPS = 14
RAIL_DAMPING = 0.5  # neighbouring samples push the same way, so full steps overshoot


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

    Rails enter by expectation propagation, as one Gaussian pseudo-observation per clipped sample.

    Attributes:
        mean: (lost,) the best fill.
        residual: (time,) the whitened record with that fill.
    """

    def __init__(self, observation: Observation, whitener: Whitener) -> None:
        self._observation = observation
        self._places = places = observation.places
        self._reach = np.arange(places.size) - np.searchsorted(places, places - ORDER)
        self._columns = whitener.columns(places)
        self._precision = kernels.gram(self._columns, places, self._reach)
        self._factorise(np.zeros(places.size))

        # The offset is fitted by generalised least squares: a plain mean is too noisy for a record's quiet start.
        seen = np.ones(observation.values.size)
        seen[places] = 0
        whitened = np.stack([whitener(observation.values), whitener(seen)])
        record, constant = whitened - self.hidden(whitened)
        self._offset = record @ constant / (constant @ constant + 1e-2)
        known = (whitened[0] - self._offset * whitened[1])[None]

        shift = -kernels.correlate(self._columns, places, known)
        centred = self._obey_rails(shift) if observation.side.any() else self._solve(shift)
        self.mean = centred[:, 0] + self._offset
        self.residual = (known + kernels.superpose(self._columns, places, centred, seen.size))[0]

    def hidden(self, whitened: Floats) -> Floats:
        """The part of whitened signals (signal, time) that the lost samples alone can account for."""
        amounts = self._solve(kernels.correlate(self._columns, self._places, whitened))
        return kernels.superpose(self._columns, self._places, amounts, whitened.shape[1])

    def draw(self, noise: Floats) -> Floats:
        """Turn standard normal noise (draw, lost) into draws of the lost samples."""
        deviation = kernels.solve_upper(self._factor, self._reach, np.ascontiguousarray(noise.T)).T
        draws = self.mean + deviation
        if (clipped := self._observation.side != 0).any():
            side = self._observation.side[clipped]
            beyond = mapped_above(side * deviation[:, clipped] / self._spread, self._cut) - self._cut
            draws[:, clipped] = self._observation.rail[clipped] + side * self._uncut_spread * beyond
        return draws

    def _factorise(self, extra: Floats) -> None:
        for ridge in (1e-15, 1e-13, 1e-10, 1e-6):  # the least that outweighs rounding; more would damp long gaps
            self._factor = kernels.cholesky(self._precision, self._reach, extra + ridge * self._precision[:, -1])
            if (self._factor[:, -1] > 0).all():
                return
        raise FloatingPointError("the spectrum gives no valid precision matrix")

    def _solve(self, right: Floats) -> Floats:
        return kernels.solve_upper(self._factor, self._reach, kernels.solve_lower(self._factor, self._reach, right))

    def _obey_rails(self, shift: Floats) -> Floats:
        """Fit the pseudo-observations, and return the mean (lost, 1) that they give."""
        clipped = self._observation.side != 0
        side, rail = self._observation.side[clipped], self._observation.rail[clipped] - self._offset
        weight, pull = np.zeros(clipped.size), np.zeros(clipped.size)
        for sweep in range(RAIL_SWEEPS + 1):
            mean = self._solve(shift + pull[:, None])
            least = 1 / (self._precision[:, -1] + weight)
            variance = np.maximum(kernels.inverse_diagonal(self._factor, self._reach), least)[clipped]
            # Each sample's distribution without its own rail, but with all the others.
            uncut_variance = variance / (1 - variance * weight[clipped]).clip(1e-9)
            uncut_mean = uncut_variance * (mean[clipped, 0] / variance - pull[clipped])
            self._spread, self._uncut_spread = np.sqrt(variance), np.sqrt(uncut_variance)
            self._cut = (side * (rail - uncut_mean) / self._uncut_spread).clip(None, 1e3)
            if sweep == RAIL_SWEEPS:
                break
            step, shrink = moments_above(self._cut)
            cut_mean = rail + side * self._uncut_spread * (step - self._cut)
            weight[clipped] += RAIL_DAMPING * ((1 / shrink - 1) / uncut_variance - weight[clipped])
            pull[clipped] += RAIL_DAMPING * ((cut_mean / shrink - uncut_mean) / uncut_variance - pull[clipped])
            self._factorise(weight)
        return mean
