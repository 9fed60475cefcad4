"""Smooth Gaussian random fields on the grid: how errors in ln S hang together."""

from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from lightning_app.numerics.gaussian.grid import KNOTS, log_power
from lightning_app.records import Floats

# Correlation lengths (frames, knots). The error in ln S is a sum of these fields, each with its own learned spread.
SCALES = ((1, 30), (4, 30), (16, 30), (1, 7), (4, 7), (16, 5), (5, 1.5), (np.inf, 1), (np.inf, 5), (64, 30))
MAX_SPREAD = 3.0  # of the fields' sum in one cell
FREE_SHARE = 0.4  # of the most that a frame may rise, through which it rises unhindered
_BUMP_STEP, _BUMP_REACH = 0.8, 3  # bumps lie this many correlation lengths apart, and so many reach a place each way

Array = TypeVar("Array")


class Belief(NamedTuple, Generic[Array]):
    """The distribution of ln S. With e = ln S - centre, e + skew·(√(e² + 1) - 1) is a sum of Gaussian fields.

    Attributes:
        centre: (channel, frame, knot), the median.
        skew: (channel, frame, knot), inside ±1. Above zero, ln S may lie far below its median but not far above,
            as where a gap hides an onset.
        spread: (channel, frame, knot, field).
        loading: (channel, frame, knot, field), each field's correlation with one that all channels share.
    """

    centre: Array
    skew: Array
    spread: Array
    loading: Array


class Errors:
    """The sum of a belief's fields, drawn with a set value of one weighted mean of it: its level.

    Few spectra serve many draws, and the level of the lost motion decides most intervals. Left to chance, its spread
    over those few would be off by a fifth.
    """

    def __init__(self, belief: Belief[Floats], weights: Floats) -> None:
        """`weights` is (channel, frame, knot), on any scale."""
        own, shared = (np.moveaxis(part, -1, 0) for part in own_and_shared(belief))
        # Each field is its scale, its size in every cell, and how many independent ones the channels have.
        parts = [(np.hypot(own, shared), 1)] if len(weights) == 1 else [(own, len(weights)), (shared, 1)]
        self._fields = [(*pair, count) for sizes, count in parts for pair in zip(SCALES, sizes.copy(), strict=True)]
        covariance = sum(
            size * _correlated((size * weights).reshape(count, -1, *weights.shape[1:]).sum(1), *scale)
            for scale, size, count in self._fields
        )
        deviation = np.sqrt((weights * covariance).sum() + 1e-300)
        self._weights, self._per_level = weights / deviation, covariance / deviation

    def drawn(self, level: float, rng: np.random.Generator) -> Floats:
        """(channel, frame, knot). With a standard normal `level`, this is a plain draw."""
        total = np.zeros(self._weights.shape)
        for scale, size, count in self._fields:
            total += size * fields(count, total.shape[1], *scale, rng)
        return total + (level - (self._weights * total).sum()) * self._per_level


def own_and_shared(belief: Belief[Any]) -> tuple[Any, Any]:
    """The spreads of each channel's own fields, and of those that all share: of arrays or of tensors."""
    total = (belief.spread**2).sum(-1)[..., None]
    spread = belief.spread / (total / MAX_SPREAD**2).clip(1) ** 0.5
    return spread * (1 + 1e-6 - belief.loading**2) ** 0.5, spread * belief.loading


def skewed(errors: Any, skew: Any) -> Any:
    """The departures from the median that Gaussian errors stand for, of arrays or of tensors."""
    shifted = errors + skew
    return (shifted - skew * (shifted**2 + 1 - skew**2) ** 0.5) / (1 - skew**2)


def perturbed(belief: Belief[Floats], errors: Floats, headroom: Floats | float) -> Floats:
    """The ln S (channel, frame, knot) that these Gaussian errors stand for.

    The far tail of a log-normal level is absurd motion, so a frame's ln power is held to `headroom` (channel, frame, 1)
    above that of the median's loudest frame.
    """
    drawn = belief.centre + skewed(errors, belief.skew)
    free, hindered = FREE_SHARE * headroom, (1 - FREE_SHARE) * headroom
    excess = (log_power(drawn) - log_power(belief.centre).max(1, keepdims=True) - free).clip(0)
    return drawn - excess + hindered * np.tanh(excess / hindered)


def correlation(count: int, length: float) -> Floats:
    """The correlation matrix of `count` neighbours along one axis."""
    index = np.arange(count)
    return np.exp(-(((index[:, None] - index) / length) ** 2) / 2)


def fields(count: int, frames: int, length_frames: float, length_knots: float, rng: np.random.Generator) -> Floats:
    """(count, frame, knot), each of unit variance."""
    in_time, in_frequency = bumps(frames, length_frames), _knot_bumps(length_knots)
    noise = rng.standard_normal((in_time.shape[1], count * len(in_frequency)))
    return (in_time @ noise).reshape(frames, count, -1).swapaxes(0, 1) @ in_frequency


def _correlated(maps: Floats, length_frames: float, length_knots: float) -> Floats:
    """Each of (map, frame, knot), times a unit field's correlation matrix."""
    in_time, in_frequency = bumps(maps.shape[1], length_frames), _knot_bumps(length_knots)
    return np.stack([in_time @ (in_time.T @ each) for each in maps @ in_frequency.T]) @ in_frequency


@lru_cache(maxsize=8 * len(SCALES))
def bumps(count: int, length: float) -> sparse.csr_array:
    """(place, bump): overlapping bumps along one axis, whose products give the correlation."""
    position = np.arange(count)[:, None] / (_BUMP_STEP * length)
    near = np.rint(position).astype(int) + np.arange(-_BUMP_REACH, _BUMP_REACH + 1)
    heights = np.exp(-((_BUMP_STEP * (near - position)) ** 2))
    heights /= np.linalg.norm(heights, axis=1, keepdims=True)
    return sparse.csr_array((heights.ravel(), near.ravel() + _BUMP_REACH, near.shape[1] * np.arange(count + 1)))


@cache
def _knot_bumps(length_knots: float) -> Floats:
    return bumps(KNOTS.size, length_knots).toarray().T
