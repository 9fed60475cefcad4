"""The filters that a link is a sum of."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats

_BUMPS = np.arange(-4, 5)
_FAST_DT_S = 0.0075  # a shorter step gets one width more
# The bands of a long filter, in cosines. At a reach of 2.56 s they end at 1, 2, 3.5, 5.5, 8.5 and 12.5 Hz.
_BAND_EDGES = np.array([10, 20, 36, 56, 88, 128])
_DECAY = 6  # the reach over the lag past which a long filter is expected to fall as 1/lag


class Basis(NamedTuple):
    """`taps` is (filter, lag), with lag zero in the middle. Filters of one `family` share a prior variance."""

    taps: Floats
    family: Indices

    @property
    def reach(self) -> int:
        return self.taps.shape[1] // 2

    def padded(self, reach: int) -> Floats:
        return np.pad(self.taps, ((0, 0), (reach - self.reach,) * 2))


@cache
def short_basis(dt_s: float) -> Basis:
    """Nine bumps of each width, weaker at longer lags. So low frequencies get long lags for few coefficients."""
    widths = (1, 2, 4) if dt_s > _FAST_DT_S else (1, 2, 4, 8)
    lags = np.arange(-5 * widths[-1], 5 * widths[-1] + 1)
    offsets = [lags / width - _BUMPS[:, None] for width in widths]
    bumps = np.stack([offsets[0] == 0, *(np.exp(-(offset**2)) for offset in offsets[1:])])
    bumps = bumps / bumps.sum(-1, keepdims=True) / np.hypot(1, _BUMPS / 2)[:, None]
    return Basis(bumps.reshape(-1, lags.size), np.arange(len(widths)).repeat(_BUMPS.size))


@cache
def long_basis(dt_s: float, reach: int) -> Basis:
    """The short basis and decaying cosines, which hold a soil column's or a building's resonances, band by band."""
    short, lags = short_basis(dt_s), np.arange(-reach, reach + 1)
    cosines = fft.dct(np.eye(lags.size), norm="ortho", axis=0)[: min(_BAND_EDGES[-1], reach)]
    envelope = np.cos(np.pi / 2 * lags / (reach + 1)) / np.hypot(1, _DECAY * lags / reach)
    band = _BAND_EDGES.searchsorted(np.arange(len(cosines)), "right")
    return Basis(np.r_[short.padded(reach), cosines * envelope], np.r_[short.family, short.family[-1] + 1 + band])
