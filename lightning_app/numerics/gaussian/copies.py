"""Channels that record the same motion, and what sets one apart from the other. Samples are NaN where lost."""

import numpy as np
from scipy import signal

from lightning_app.records import Floats

CORRELATION = 0.9  # of two copies, at the best lag
SMOOTHED = 0.9  # the most of the original's fourth differences that a smoothed copy keeps
UNSHARED = 1.1  # the most curvature that it has over what the two share: a sensor elsewhere has more of its own
NOISIER = 3.0  # a noisy copy's power over the original's, as a mean over blocks, over the same for the whole record
_BLOCK = 16


def is_smoothed_copy(values: Floats, original: Floats) -> bool:
    """Whether a channel is the original through a low-pass filter."""
    own, theirs = _curvatures(values, original)
    fine, original_fine = np.diff([own, theirs], 2)
    chance = 3 * np.linalg.norm((fine - original_fine) * original_fine)
    is_smoother = fine @ original_fine + chance < SMOOTHED * original_fine @ original_fine
    return bool(is_smoother and own @ own < UNSHARED * own @ theirs)


def is_noisy_copy(values: Floats, original: Floats) -> bool:
    """Whether a channel is the original plus noise that outweighs it in quiet stretches."""
    squares = _curvatures(values, original) ** 2
    blocks = squares.shape[1] // _BLOCK
    own, theirs = squares[:, : blocks * _BLOCK].reshape(2, blocks, _BLOCK).sum(-1) + 1e-12
    return bool(blocks and np.mean(own / theirs) > NOISIER * own.sum() / theirs.sum())


def _curvatures(values: Floats, original: Floats) -> Floats:
    """(2, time) the second differences that both have, at the original's time and scale. Empty if it is no copy."""
    lag = np.abs(signal.correlate(np.nan_to_num(values), np.nan_to_num(original))).argmax() - (values.size - 1)
    pair = np.stack([np.roll(values, -lag), original])
    plain, curvatures = (each[:, ~np.isnan(each).any(0)] for each in (pair, np.diff(pair, 2)))
    (own, shared), (_, theirs) = plain @ plain.T
    return curvatures * [[theirs / shared], [1]] if shared**2 > CORRELATION**2 * own * theirs else np.empty((2, 0))
