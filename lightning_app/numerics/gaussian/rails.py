"""Drawing clipped samples: a joint normal distribution, cut off at the rails.

Expectation propagation gives a close approximation in linear time. From its draws, a few trajectories of exact
Hamiltonian Monte Carlo (Pakman and Paninski, 2014) reach the true distribution, where that is affordable.
"""

import numpy as np
from scipy import special

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.numerics.gaussian.precision import Precision
from lightning_app.numerics.record import Floats

SWEEPS = 14
DAMPING = 0.5  # neighbouring samples push the same way, so full steps overshoot
TRAJECTORIES = 3
MAX_BOUNCES = 300
MAX_EXACT = 1_000_000  # clipped samples times lost ones; the exact sampler holds a matrix of that size


class Rails:
    """N(Q⁻¹·shift, Q⁻¹), given that each sample with a `side` of ±1 lies on that side of its `rail`.

    Attributes:
        precision: Q with one Gaussian pseudo-observation in place of each rail.
        mean: (lost,) under that approximation.
    """

    def __init__(self, free: Precision, shift: Floats, side: Floats, rail: Floats) -> None:
        self._free, self._shift = free, shift
        self._clipped = clipped = np.flatnonzero(side)
        self._side, self._rail = side, rail = side[clipped], rail[clipped]
        weight, pull = np.zeros(shift.size), np.zeros(shift.size)
        for _ in range(SWEEPS + 1):
            self.precision = free.plus(weight)
            self.mean = self.precision.solve((shift + pull)[:, None])[:, 0]
            variance = self.precision.variances()[clipped]
            # Each sample's distribution without its own rail, but with all the others.
            uncut_variance = variance / (1 - variance * weight[clipped]).clip(1e-9)
            uncut_mean = uncut_variance * (self.mean[clipped] / variance - pull[clipped])
            self._spread, self._uncut_spread = np.sqrt(variance), np.sqrt(uncut_variance)
            self._cut = (side * (rail - uncut_mean) / self._uncut_spread).clip(None, 1e3)
            step, shrink = moments_above(self._cut)
            cut_mean = rail + side * self._uncut_spread * (step - self._cut)
            weight[clipped] += DAMPING * ((1 / shrink - 1) / uncut_variance - weight[clipped])
            pull[clipped] += DAMPING * ((cut_mean / shrink - uncut_mean) / uncut_variance - pull[clipped])

    def draw(self, rngs: list[np.random.Generator]) -> Floats:
        """(draw, lost), one from each generator."""
        clipped, side, rail = self._clipped, self._side, self._rail
        deviation = self.precision.deviations(rngs)
        draws = self.mean + deviation
        beyond = mapped_above(side * deviation[:, clipped] / self._spread, self._cut) - self._cut
        draws[:, clipped] = rail + side * self._uncut_spread * beyond.clip(1e-9)
        if clipped.size * self.mean.size > MAX_EXACT:
            return draws

        normals = np.zeros((self.mean.size, clipped.size))
        normals[clipped, np.arange(clipped.size)] = 1
        covariance = self._free.solve(normals).T.copy()
        centre = self._free.solve(self._shift[:, None])[:, 0]
        draws -= centre
        for _ in range(TRAJECTORIES):
            for position, velocity in zip(draws, self._free.deviations(rngs), strict=True):
                _travel(position, velocity, covariance, clipped, side, side * (centre[clipped] - rail))
        return draws + centre


def moments_above(cut: Floats) -> tuple[Floats, Floats]:
    """Mean and variance of a standard normal variable, given that it exceeds `cut`."""
    mean = np.sqrt(2 / np.pi) / special.erfcx(cut.clip(-20) / np.sqrt(2))
    # Far in the tail the exact form is a difference of huge numbers.
    return mean, np.where(cut < 30, 1 - mean * (mean - cut), 1 / (cut**2 + 6))


def mapped_above(normal: Floats, cut: Floats) -> Floats:
    """Carry standard normal values to the same quantiles of the distribution above `cut`."""
    return -special.ndtri_exp(special.log_ndtr(-normal.clip(-8)) + special.log_ndtr(-cut))


@compiled
def _travel(
    position: Floats, velocity: Floats, covariance: Floats, clipped: Indices, side: Floats, room: Floats
) -> None:
    """Move `position` a quarter of an orbit, bouncing off the rails; leave it if there are too many bounces."""
    here, remaining, last = position.copy(), np.pi / 2, -1
    for _ in range(MAX_BOUNCES):
        time, wall = remaining, -1
        for k, index in enumerate(clipped):
            along, across = side[k] * here[index], side[k] * velocity[index]
            radius = np.sqrt(along**2 + across**2)
            if radius > abs(room[k]):
                hit = (np.arctan2(across, along) + np.arccos(-room[k] / radius)) % (2 * np.pi)
                if hit < time and (k != last or hit > 1e-12):
                    time, wall = hit, k
        cosine, sine = np.cos(time), np.sin(time)
        for i in range(here.size):
            here[i], velocity[i] = cosine * here[i] + sine * velocity[i], cosine * velocity[i] - sine * here[i]
        if wall < 0:
            if (side * here[clipped] + room >= 0).all():  # rounding can let a grazing orbit through
                position[:] = here
            return
        push = 2 * velocity[clipped[wall]] / covariance[wall, clipped[wall]]
        for i in range(here.size):
            velocity[i] -= push * covariance[wall, i]
        remaining, last = remaining - time, wall
