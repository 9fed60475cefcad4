"""Smooth Gaussian random fields on the grid: how errors in ln S hang together."""

from functools import cache

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.grid import KNOTS
from lightning_app.numerics.record import Floats

# Correlation lengths (frames, knots). The error in ln S is a sum of these fields, each with its own learned spread.
SCALES = ((1, 30), (4, 30), (16, 30), (1, 7), (4, 7), (16, 5), (5, 1.5), (np.inf, 1), (np.inf, 5))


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
