"""Making the draws agree with the whole record's long periods, which the whiteners are too short to see.

Left alone, a fill adds a step of velocity that the rest of the record contradicts. So the prior that the whiteners
give the record's slowest cosine coefficients is exchanged for one of many candidates. A candidate passes the same
motion through a high-pass filter of its own, and adds noise. The observed samples weigh the candidates: a corrected
record favours a steep filter, a permanent offset a gentle one, and wind or a drifting sensor none.
"""

from collections.abc import Callable, Mapping
from functools import cache
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from scipy import signal, special

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.conditioning import Conditional, Link
from lightning_app.numerics.gaussian.grid import KNOTS, SHARE
from lightning_app.numerics.gaussian.kernels import cholesky, solve_lower
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.records import Floats

BAND = 0.003  # cycles per sample: one cycle in the longest whitener
FEWEST, MOST = 8, 48  # coefficients; the cost grows as the cube of their number
LEAST_KNOWN = 0.02  # of a direction's variance: the evidence is divided by this share, and its errors with it

# The candidates' ranges. Frequencies are shares of the band's top, and levels are in ln power.
CANDIDATES = 1024
CORNERS = (0.08, 3)
POLES = np.array([1, 2, 4])  # one turns a permanent offset into acceleration, and two a passing displacement
CAUSAL_SHARE = 2 / 3  # sources and instruments are causal, and many providers' filters are not
LEVEL_SPREAD = 1.7  # at the band's top, round the whiteners' own level
NOISE_LEVELS = (-14, 0)  # over the whiteners' mean power in the band
END_LEVELS = (-8, 1)  # of the velocity at the record's ends, over what the spectrum there would give


class Process(NamedTuple):
    """The channels' joint distribution before anything is observed.

    Attributes:
        whitener: Gives that of a channel or its remainder, with all its rows.
        links: Of the channels that have parents.
        offsets: (channel,) the mean of each channel or remainder.
    """

    whitener: Callable[[int], Whitener]
    links: Mapping[int, Link]
    offsets: Floats

    def moments(self, weights: Floats, channel: int) -> tuple[Floats, Floats]:
        """The mean and covariance of a channel's sums with these weights (sum, time), traced back through its links."""
        mean, covariance, reached = np.zeros(len(weights)), np.zeros((len(weights), len(weights))), {channel: weights}
        family = TopologicalSorter({channel: (), **{child: link.parents for child, link in self.links.items()}})
        for child in reversed([*family.static_order()]):
            if (weight := reached.get(child)) is None:
                continue
            link = self.links.get(child)
            on_remainder = weight * (link.scale if link else 1)
            root = self.whitener(child).noise_weights(on_remainder)
            mean, covariance = mean + on_remainder.sum(1) * self.offsets[child], covariance + root @ root.T
            for parent, taps, beyond in zip(link.parents, link.taps, link.beyond, strict=True) if link else ():
                extended = signal.oaconvolve(weight, taps[None, ::-1], axes=1)
                before, inside, after = np.split(extended, [taps.size // 2, -(taps.size // 2)], axis=1)
                mean += before @ beyond[0] + after @ beyond[1]
                reached[parent] = reached.get(parent, 0) + inside
        return mean, covariance


class LongPeriods:
    """Moves one channel's draws from the whiteners' prior to some candidates, which stand for the posterior of all.

    The move is the least that turns the one normal distribution into the other. So a draw keeps its place in the
    distribution, and stays as it is where the priors agree.

    Args:
        observation: The channel.
        channel: Its index.
        model: Of its lost samples, under the median spectrum.
        process: What that model was conditioned from.
        log_spectrum: (frame, knot) the channel's median.
        count: How many candidates to take.
    """

    def __init__(
        self,
        observation: Observation,
        channel: int,
        model: Conditional,
        process: Process,
        log_spectrum: Floats,
        count: int,
    ) -> None:
        cosines, sines = _waves(observation.values.size)
        expected, motion = process.moments(np.r_[cosines, sines], channel)
        at_lost, self._mean = cosines[:, observation.places], model.by_channel(model.mean)[channel]
        coupling = model.covariance_with(channel, at_lost)

        # In these directions the prior is white, and the gaps leave independent shares of it hidden.
        sizes, axes = np.linalg.eigh(motion[: len(cosines), : len(cosines)])
        whitening = axes / np.sqrt(sizes.clip(1e-12 * sizes[-1]))
        hidden, turn = np.linalg.eigh(whitening.T @ at_lost @ coupling.T @ whitening)
        basis, hidden = (whitening @ turn).T, hidden.clip(1e-12)
        mean, known = basis @ (cosines @ observation.filled(self._mean)), (1 - hidden).clip(LEAST_KNOWN)
        learnt = mean - basis @ expected[: len(cosines)]

        # Without the whiteners' prior, the observed samples amount to one noisy reading of each direction.
        back, ends = np.linalg.inv(basis), _end_velocities(log_spectrum, cosines)
        reading, error = back @ (mean + learnt * (1 / known - 1)), back * (hidden / known) @ back.T
        candidates = _candidates(len(cosines))
        weights = special.softmax(_log_likelihoods(candidates, motion, ends, reading, error))
        numbers = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)
        chosen = basis @ np.stack([_covariance(candidates, number, motion, ends) for number in numbers]) @ basis.T

        # In units of its present spread, a draw's departure from the mean gets this precision and this pull.
        spread, inverse = np.sqrt(hidden), np.linalg.inv(chosen)
        # LAPACK's quicker routine for eigenvalues can fail where nearly all of them are 1.
        turns, precision, _ = np.linalg.svd(spread[:, None] * inverse * spread + np.diag(known))
        pull = (1 - known) * learnt / spread - spread * (inverse @ mean)
        self._stretches = turns / np.sqrt(precision)[:, None] @ turns.mT - np.eye(len(basis))
        self._shifts = (turns / precision[:, None] @ turns.mT @ pull[..., None])[..., 0]
        self._to_departures, self._to_samples = (basis @ each / spread[:, None] for each in (at_lost, coupling))

    def moved(self, fills: Floats, number: int) -> Floats:
        """The `fills` (draw, lost) under one of the chosen candidates."""
        departures = (fills - self._mean) @ self._to_departures.T
        return fills + (departures @ self._stretches[number] + self._shifts[number]) @ self._to_samples


def _waves(samples: int) -> tuple[Floats, Floats]:
    """Cosines and sines (coefficient, time), each set orthonormal. The constant is left out: the offset is free."""
    count = min(max(round(2 * BAND * samples), FEWEST), MOST)
    turn = np.exp(1j * np.pi * (np.arange(samples) + 0.5) / samples)
    waves = np.sqrt(2 / samples) * np.cumprod(np.broadcast_to(turn, (count, samples)), axis=0)
    return waves.real.copy(), waves.imag.copy()


def _end_velocities(log_spectrum: Floats, cosines: Floats) -> Floats:
    """The coefficients' covariance from motion above the band, where the record cuts through it at either end."""
    above = np.flatnonzero(2 * cosines.shape[1] * KNOTS > len(cosines))
    variances = np.exp(log_spectrum[[0, -1]][:, above]) @ (SHARE[above] / (2 * np.pi * KNOTS[above]) ** 2)
    return cosines[:, [0, -1]] * variances @ cosines[:, [0, -1]].T


class _Candidates(NamedTuple):
    """The filters' responses and the noises' levels as (candidate, coefficient), and the ends' levels (candidate,)."""

    responses: np.ndarray
    noises: Floats
    ends: Floats


@cache
def _candidates(size: int) -> _Candidates:
    """For so many coefficients. Their parameters fill the ranges evenly, as the multiples of irrational numbers do."""
    roots = iter(np.sqrt([2, 3, 5, 7, 11, 13, 17]))

    def uniform(low: float = 0, high: float = 1) -> Floats:
        return low + (high - low) * (next(roots) * np.arange(1, CANDIDATES + 1)[:, None] % 1)

    frequency = np.arange(1, size + 1) / size
    corner, noise, end = (np.exp(uniform(*each)) for each in (np.log(CORNERS), NOISE_LEVELS, END_LEVELS))
    response = _butterworth(frequency / corner, POLES[uniform(0, POLES.size).astype(int)])
    response *= np.exp(LEVEL_SPREAD * special.ndtri(uniform()) / 2) / np.abs(response[:, -1:])
    # The noise is white or, like a tilting sensor's, a random walk with the same power at a sixth of the band.
    noise = noise / np.where(uniform() < 0.5, 1, 6 * frequency) ** 2
    response = np.where(uniform() < CAUSAL_SHARE, response, np.abs(response))
    return _Candidates(response, noise, end[:, 0])


def _butterworth(ratio: Floats, poles: np.ndarray) -> np.ndarray:
    """The response of causal high-pass filters, at frequencies over their corners."""
    response = np.ones(ratio.shape, complex)
    for pole in range(poles.max()):
        root = 1j * np.exp(1j * np.pi * (pole + 0.5) / poles)
        response *= np.where(pole < poles, 1j * ratio / (1j * ratio - root), 1)
    return response


@compiled
def _covariance(candidates: _Candidates, number: int, motion: Floats, ends: Floats) -> Floats:
    """Of the cosines under one candidate. `motion` is of the cosines and then the sines, which a filter mixes in."""
    size, response, end = len(ends), candidates.responses[number], candidates.ends[number]
    real, imaginary = response.real.copy(), response.imag.copy()
    covariance, power = np.empty((size, size)), np.trace(motion) / len(motion)
    for i in range(size):
        cosine_cosine, cosine_sine = motion[i], motion[i, size:]
        sine_cosine, sine_sine = motion[size + i], motion[size + i, size:]
        for j in range(size):
            with_cosine = real[i] * cosine_cosine[j] + imaginary[i] * sine_cosine[j]
            with_sine = real[i] * cosine_sine[j] + imaginary[i] * sine_sine[j]
            covariance[i, j] = with_cosine * real[j] + with_sine * imaginary[j] + end * ends[i, j]
        covariance[i, i] += power * candidates.noises[number, i]
    return covariance


@compiled
def _log_likelihoods(candidates: _Candidates, motion: Floats, ends: Floats, reading: Floats, error: Floats) -> Floats:
    """Of each candidate but for a constant, given a reading of the cosines whose error has this covariance."""
    size = reading.size
    found, band = np.zeros(candidates.ends.size), np.zeros((size, size))
    reach, ridge = np.arange(size), np.zeros(size)
    for number in range(found.size):
        covariance = _covariance(candidates, number, motion, ends)
        for i in range(size):
            row, ridge[i] = band[i, size - 1 - i :], 1e-12 * (covariance[i, i] + error[i, i])
            for j in range(i + 1):
                row[j] = covariance[i, j] + error[i, j]
        factor = cholesky(band, reach, ridge, np.zeros((size, size)))
        white = solve_lower(factor, reach, reading.reshape(-1, 1))
        for i in range(size):
            found[number] -= np.log(factor[i, -1]) + white[i, 0] ** 2 / 2
    return found
