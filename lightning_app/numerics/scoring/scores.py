"""Scores of an ensemble (draw, ...) against the truth (...), value by value."""

import numpy as np

from lightning_app.numerics.bands import band
from lightning_app.records import Floats, Mask


def covered(ensemble: Floats, truth: Floats, level: float = 0.95) -> Mask:
    """Where the central interval holds the truth. Its mean is the papers' P95 (Eq. 20, with the indicator righted)."""
    low, _, high = band(ensemble, level)
    return (low <= truth) & (truth <= high)


def error(ensemble: Floats, truth: Floats) -> Floats:
    """The absolute error of the ensemble mean. Its mean is the papers' e (Eq. 22)."""
    return np.abs(ensemble.mean(axis=0) - truth)


def width(ensemble: Floats, level: float = 0.95) -> Floats:
    """The central interval's width."""
    low, _, high = band(ensemble, level)
    return high - low


def crps(ensemble: Floats, truth: Floats) -> Floats:
    """The fair continuous ranked probability score, unbiased at any count. Of one draw, the absolute error."""
    draws = len(ensemble)
    errors = np.sort(ensemble - truth, axis=0)
    spread = np.tensordot(2 * np.arange(draws) - draws + 1, errors, axes=1) / max(1, draws * (draws - 1))
    return np.abs(errors).mean(axis=0) - spread


def wasserstein_hz(frequency_hz: Floats, density: Floats, truth: Floats, order: float = 1) -> Floats:
    """(...): how far power must move to turn PSDs (..., frequency) into the true one, all scaled to unit area.

    This is the papers' W_f (Eq. 18). The frequencies are evenly spaced.
    """

    def distance(cumulative: Floats) -> float:
        shares = np.union1d(cumulative, target)
        moved_hz = frequency_hz[np.searchsorted(cumulative, shares)] - frequency_hz[np.searchsorted(target, shares)]
        return float(np.diff(shares, prepend=0) @ np.abs(moved_hz) ** order) ** (1 / order)

    target = _cumulative(truth)
    return np.apply_along_axis(distance, -1, _cumulative(density))


def _cumulative(density: Floats) -> Floats:
    total = np.cumsum(density + 1e-300, axis=-1)  # a silent record counts as white
    return total / total[..., -1:]


def ranks(ensemble: Floats, truth: Floats, rng: np.random.Generator) -> Floats:
    """The truth's place among the draws, from 0 to 1. It is uniform if the ensemble is calibrated, ties or not."""
    below, ties = (ensemble < truth).sum(axis=0), (ensemble == truth).sum(axis=0)
    return (below + (ties + 1) * rng.random(truth.shape)) / (len(ensemble) + 1)
