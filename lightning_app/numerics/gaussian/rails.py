"""Drawing clipped samples: a joint normal distribution, cut off at the rails.

Expectation propagation gives a close approximation in linear time. From its draws, a few trajectories of exact
Hamiltonian Monte Carlo (Pakman and Paninski, 2014) reach the true distribution, where that is affordable.
"""

import math

import numpy as np
from scipy import special

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.kernels import Indices, inverse_column
from lightning_app.numerics.gaussian.precision import Precision
from lightning_app.records import Floats

MAX_SWEEPS = 15
# The search ends when every mean is this near its cut distribution's, in spreads.
# The finer bound is for draws that the exact sampler does not correct.
ROUGH, SETTLED = 0.06, 0.01
# The share of a step that a site takes. Neighbours tighten together, so a full step overshoots; loosening is safer.
TIGHTENING, LOOSENING = 0.65, 0.92
TRAJECTORIES = 2  # a third changed no score of clipped records
MAX_BOUNCES = 300
MAX_EXACT = 1_000_000  # clipped samples times lost ones; the exact sampler holds a matrix of that size


class Rails:
    """N(Q⁻¹·shift, Q⁻¹), given that each sample with a `side` of ±1 lies on that side of its `rail`.

    Attributes:
        sites: (2, lost), the weight and the pull of the Gaussian pseudo-observation that stands in for each rail.
            Those that are given are where the search starts.
        precision: Q with these.
        mean: (lost,) under that approximation.
    """

    def __init__(
        self, free: Precision, shift: Floats, side: Floats, rail: Floats, sites: Floats, is_rough: bool = False
    ) -> None:
        self._free, self._shift = free, shift
        self._clipped = clipped = np.flatnonzero(side)
        self._side, self._rail = side, rail = side[clipped], rail[clipped]
        self._is_exact = clipped.size * shift.size <= MAX_EXACT
        tolerance = ROUGH if is_rough or self._is_exact else SETTLED
        self.sites = sites.copy()
        weight, pull = self.sites
        for _ in range(MAX_SWEEPS):
            self.precision = free.plus(weight)
            self.mean = self.precision.solve((shift + pull)[:, None])[:, 0]
            self._spread = np.sqrt(self.precision.variances()[clipped])
            self._uncut_spread, self._cut, step, misfit = _matched(
                self.mean, self._spread, self.sites, clipped, side, rail
            )
            if misfit < tolerance:
                break
            self.sites[:, clipped] += step

    def draw(self, rngs: list[np.random.Generator]) -> Floats:
        """(draw, lost), one from each generator."""
        clipped, side, rail = self._clipped, self._side, self._rail
        deviation = self.precision.deviations(rngs)
        draws = self.mean + deviation
        beyond = mapped_above(side * deviation[:, clipped] / self._spread, self._cut) - self._cut
        draws[:, clipped] = rail + side * self._uncut_spread * beyond.clip(1e-9)
        if not self._is_exact:
            return draws

        free, covariance = self._free, np.zeros((clipped.size, self.mean.size))
        centre = free.solve(self._shift[:, None])[:, 0]
        room = side * (centre[clipped] - rail)
        draws -= centre
        for _ in range(TRAJECTORIES):
            for position, velocity in zip(draws, free.deviations(rngs), strict=True):
                _travel(position, velocity, free.factor, free.reach, covariance, clipped, side, room)
        return draws + centre


@compiled
def _matched(
    mean: Floats, spread: Floats, sites: Floats, clipped: Indices, side: Floats, rail: Floats
) -> tuple[Floats, Floats, Floats, float]:
    """Each clipped sample's distribution without its own site but with all the others, and then cut at its rail.

    Returns:
        Its spread before the cut; the cut in those spreads; a step of the sites (2, clipped) towards the cut
        distributions' moments; and how far the worst mean lies from its cut distribution's, in spreads.
    """
    uncut_spread, cut, step, misfit = np.empty(side.size), np.empty(side.size), np.empty((2, side.size)), 0.0
    for k, index in enumerate(clipped):
        variance = spread[k] ** 2
        uncut_variance = variance / max(1 - variance * sites[0, index], 1e-9)
        uncut_mean = uncut_variance * (mean[index] / variance - sites[1, index])
        uncut_spread[k] = np.sqrt(uncut_variance)
        cut[k] = min(side[k] * (rail[k] - uncut_mean) / uncut_spread[k], 1e3)
        above, shrink = moments_above(cut[k])
        cut_mean = rail[k] + side[k] * uncut_spread[k] * (above - cut[k])
        weight, pull = (1 / shrink - 1) / uncut_variance, (cut_mean / shrink - uncut_mean) / uncut_variance
        share = TIGHTENING if weight > sites[0, index] else LOOSENING
        step[0, k], step[1, k] = share * (weight - sites[0, index]), share * (pull - sites[1, index])
        misfit = max(misfit, abs(cut_mean - mean[index]) / spread[k])
    return uncut_spread, cut, step, misfit


@compiled
def moments_above(cut: float) -> tuple[float, float]:
    """Mean and variance of a standard normal variable, given that it exceeds `cut`."""
    if cut >= 30:  # far in the tail the exact forms underflow, or are a difference of huge numbers
        return cut + 1 / cut - 2 / cut**3, 1 / (cut**2 + 6)
    mean = np.sqrt(2 / np.pi) * np.exp(-(cut**2) / 2) / math.erfc(cut / np.sqrt(2))
    return mean, 1 - mean * (mean - cut)


def mapped_above(normal: Floats, cut: Floats) -> Floats:
    """Carry standard normal values to the same quantiles of the distribution above `cut`."""
    return -special.ndtri_exp(special.log_ndtr(-normal.clip(-8)) + special.log_ndtr(-cut))


@compiled
def _travel(
    position: Floats,
    velocity: Floats,
    factor: Floats,
    reach: Indices,
    covariance: Floats,
    clipped: Indices,
    side: Floats,
    room: Floats,
) -> None:
    """Move `position` a quarter of an orbit, bouncing off the rails; leave it if there are too many bounces.

    A row of `covariance` (clipped, lost) stays zero until its rail is first hit, since most never are.
    """
    here, remaining = position.copy(), 1.0  # times t are held as tan(t/2), which needs no trigonometry
    for _ in range(MAX_BOUNCES):
        time, wall = remaining, -1
        for k, index in enumerate(clipped):
            along, across = side[k] * here[index], side[k] * velocity[index]
            square = across**2 + along**2 - room[k] ** 2
            if square > 0:
                # The root at which the orbit leaves, in whichever form subtracts no like numbers.
                root = np.sqrt(square) + abs(across)
                hit = max(0.0, room[k] + along) / root if across < 0 else root / (along - room[k])
                if 0 <= hit < time:
                    time, wall = hit, k
        cosine, sine = (1 - time**2) / (1 + time**2), 2 * time / (1 + time**2)
        for i in range(here.size):
            here[i], velocity[i] = cosine * here[i] + sine * velocity[i], cosine * velocity[i] - sine * here[i]
        if wall < 0:
            if (side * here[clipped] + room >= 0).all():  # rounding can let a grazing orbit through
                position[:] = here
            return
        if covariance[wall, clipped[wall]] == 0:
            covariance[wall] = inverse_column(factor, reach, clipped[wall])
        push = 2 * velocity[clipped[wall]] / covariance[wall, clipped[wall]]
        for i in range(here.size):
            velocity[i] -= push * covariance[wall, i]
        remaining = (remaining - time) / (1 + remaining * time)
