"""Smooth Gaussian random fields on the grid: how errors in ln S hang together."""

from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.grid import KNOTS, log_power
from lightning_app.numerics.record import Floats

# Correlation lengths (frames, knots). The error in ln S is a sum of these fields, each with its own learned spread.
SCALES = ((1, 30), (4, 30), (16, 30), (1, 7), (4, 7), (16, 5), (5, 1.5), (np.inf, 1), (np.inf, 5), (64, 30))
MAX_SPREAD = 3.0  # of the fields' sum in one cell
HEADROOM = 2.2  # in ln power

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


def gaussian_errors(belief: Belief[Floats], rng: np.random.Generator) -> Floats:
    """(channel, frame, knot): a draw of the sum of the fields."""
    channels, frames, _ = belief.centre.shape
    total = np.zeros(belief.centre.shape)
    for k, scale in enumerate(SCALES):
        unit = field(frames, *scale, rng)
        if channels > 1:
            own, loading = np.stack([field(frames, *scale, rng) for _ in range(channels)]), belief.loading[..., k]
            unit = loading * unit + np.sqrt(1 - loading**2) * own
        total += belief.spread[..., k] * unit
    return total / (np.linalg.norm(belief.spread, axis=-1) / MAX_SPREAD).clip(1)


def perturbed(belief: Belief[Floats], errors: Floats, peaks: Floats) -> Floats:
    """The ln S (channel, frame, knot) that these Gaussian errors stand for.

    The far tail of a log-normal level is absurd motion, so a frame is held in if it is louder than the median's
    loudest, or if its RMS is above its channel's element of `peaks`.
    """
    skew, shifted = belief.skew, errors + belief.skew
    drawn = belief.centre + (shifted - skew * np.sqrt(shifted**2 + 1 - skew**2)) / (1 - skew**2)
    loudest = np.minimum(log_power(belief.centre).max((1, 2)), 2 * np.log(peaks))
    excess = (log_power(drawn) - loudest[:, None, None]).clip(0)
    return drawn - excess + HEADROOM * np.tanh(excess / HEADROOM)


def correlation(count: int, length: float) -> Floats:
    """The correlation matrix of `count` neighbours along one axis."""
    index = np.arange(count)
    return np.exp(-(((index[:, None] - index) / length) ** 2) / 2)


def field(frames: int, length_frames: float, length_knots: float, rng: np.random.Generator) -> Floats:
    """(frame, knot) of unit variance; a single row where the field is constant in time."""
    modes = _modes(length_knots)
    if np.isinf(length_frames):
        return rng.standard_normal((1, len(modes))) @ modes
    margin = int(2.5 * length_frames) + 1
    kernel = np.exp(-((np.arange(-margin, margin + 1) / length_frames) ** 2))
    noise = rng.standard_normal((len(modes), frames + 2 * margin))
    return ndimage.correlate1d(noise, kernel / np.linalg.norm(kernel))[:, margin:-margin].T @ modes


@cache
def _modes(length_knots: float) -> Floats:
    """Overlapping bumps over the knots, whose products give the correlation."""
    centres = np.arange(-2 * length_knots, KNOTS.size + 2 * length_knots, 0.8 * length_knots)
    bumps = np.exp(-(((centres[:, None] - np.arange(KNOTS.size)) / length_knots) ** 2))
    return bumps / np.linalg.norm(bumps, axis=0)
