"""What a rail says about a clipped sample: a normal distribution cut off on one side.

Everything is in standard units of the uncut distribution, signed so that the sample lies above `cut`.
"""

import numpy as np
from scipy import special

from lightning_app.numerics.record import Floats


def moments_above(cut: Floats) -> tuple[Floats, Floats]:
    """Mean and variance of a standard normal variable, given that it exceeds `cut`."""
    mean = np.sqrt(2 / np.pi) / special.erfcx(cut.clip(-20) / np.sqrt(2))
    # Far in the tail the exact form is a difference of huge numbers.
    return mean, np.where(cut < 30, 1 - mean * (mean - cut), 1 / (cut**2 + 6))


def mapped_above(normal: Floats, cut: Floats) -> Floats:
    """Carry standard normal values to the same quantiles of the distribution above `cut`."""
    return -special.ndtri_exp(special.log_ndtr(-normal.clip(-8)) + special.log_ndtr(-cut))
