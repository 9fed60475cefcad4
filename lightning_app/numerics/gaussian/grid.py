"""The grid that holds ln S(t, f), as arrays of shape (frame, knot).

Time is in samples and frequency in cycles per sample, so one grid serves every rate.
S is scaled so that white noise of unit variance has S = 1.
"""

import numpy as np
from scipy.interpolate import make_interp_spline

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats

HOP = 16  # frame j is centred on sample j·HOP
FLOOR = -30.0  # the least ln S of a record of unit variance; exact zeros would send it to minus infinity
RANGE = 25.0  # ln S within a frame spans at most this (109 dB), which float64 normal equations still resolve


def _knots(count: int = 48) -> Floats:
    """From 0 to Nyquist, in steps that grow by a constant ratio at first and then level off."""
    steps = 1 / (1 + 28 * np.exp(-0.125 * np.arange(count - 1)))
    return 0.5 * np.r_[0, np.cumsum(steps)] / steps.sum()


KNOTS = _knots()
SPACING = np.gradient(KNOTS)
SHARE = np.diff(np.r_[0, (KNOTS[1:] + KNOTS[:-1]) / 2, 0.5]) / 0.5  # of the band, that each knot stands for


def frame_count(samples: int) -> int:
    """Enough frames for every sample to lie between two."""
    return (samples - 1) // HOP + 2


@compiled
def per_frame(values: Floats) -> Floats:
    """Sums of (time,) over the samples nearest to each frame."""
    sums = np.zeros((values.size - 1) // HOP + 2)
    for frame in range(sums.size):
        sums[frame] = values[max(frame * HOP - HOP // 2, 0) : frame * HOP + HOP // 2].sum()
    return sums


def spline_to(frequency: Floats) -> Floats:
    """The (knot, frequency) matrix that interpolates from the knots."""
    return make_interp_spline(KNOTS, np.eye(KNOTS.size), k=3, bc_type="clamped")(frequency).T


def log_power(log_spectrum: Floats) -> Floats:
    """(..., frame, 1): ln of each frame's variance."""
    return np.log(np.exp(log_spectrum) @ SHARE)[..., None]


def bounded(log_spectrum: Floats) -> Floats:
    """Hold ln S to what the linear algebra can represent."""
    log_spectrum = log_spectrum.clip(FLOOR, -FLOOR)
    return np.maximum(log_spectrum, log_spectrum.max(-1, keepdims=True) - RANGE)
