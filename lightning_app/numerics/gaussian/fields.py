"""Smooth Gaussian random fields on the grid: how errors in ln S hang together."""

from functools import cache

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.grid import KNOTS, log_power, per_frame
from lightning_app.numerics.record import Floats, Mask

# Correlation lengths (frames, knots). The error in ln S is a sum of these fields, each with its own learned spread.
SCALES = ((1, 30), (4, 30), (16, 30), (1, 7), (4, 7), (16, 5), (5, 1.5), (np.inf, 1), (np.inf, 5))
MAX_SPREAD = 3.0  # of ln S in one cell
HEADROOM = 3.0  # in ln power
PEAK_SPREAD = 0.9  # in ln power; chosen on real records, whose largest peaks are less Gaussian than simulated ones


def widened_at_peaks(spread: Floats, clipped: Mask) -> Floats:
    """The spreads (frame, knot, field), with more of the briefest broadband field round clipped samples."""
    near = ndimage.binary_dilation(per_frame(clipped.astype(float)) > 0)
    widened = spread.copy()
    widened[near, :, 0] = np.hypot(spread[near, :, 0], PEAK_SPREAD)
    return widened


def perturbed(mean: Floats, spread: Floats, factor: float, peak: float, rng: np.random.Generator) -> Floats:
    """A draw of ln S: the mean (frame, knot), plus `factor` times fields with these spreads (frame, knot, field).

    A very wide spread means "either silence or shaking", as where a gap hides an onset. Taken as Gaussian, its upper
    tail would be motion a thousand times the record's, so the spread is held in, and so is a frame that is louder
    than the mean's loudest, or whose RMS is above `peak`.
    """
    error = sum(spread[..., k] * field(len(mean), *scale, rng) for k, scale in enumerate(SCALES))
    drawn = mean + factor * error / (np.linalg.norm(spread, axis=-1) / MAX_SPREAD).clip(1)
    excess = (log_power(drawn) - min(log_power(mean).max(), 2 * np.log(peak))).clip(0)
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
