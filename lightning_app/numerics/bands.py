"""Intervals over the draws of an ensemble."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats

LEVEL = 0.95
ENOUGH_DRAWS = 39  # the range of fewer draws holds a further one less often than that


class Band(NamedTuple):
    """A central interval and the median, each with the shape of one draw."""

    low: Floats
    median: Floats
    high: Floats


def band(draws: ArrayLike, level: float = LEVEL) -> Band:
    """The median and central interval of (draw, ...) values.

    Quantiles sit at Weibull positions, k / (n + 1), so that a further draw falls inside with probability
    `level`. The usual positions give too narrow a band when draws are few.
    """
    if not 0 < level < 1:
        raise InputError(f"the level of an interval must lie between 0 and 1, not {level}")
    return Band(*np.quantile(np.asarray(draws), [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0, method="weibull"))


class Tails:
    """The exact edges of `band` over draws that arrive in chunks, keeping only the extreme values of each cell."""

    def __init__(self, draws: int, level: float = LEVEL) -> None:
        rank, self._fraction = divmod(max((draws + 1) * (1 - level) / 2 - 1, 0), 1)
        self._rank = int(rank)
        self._kept: list[NDArray] = []

    def add(self, chunk: NDArray) -> None:
        """Take in (draw, ...) values."""
        ordered = np.concatenate([*self._kept, np.moveaxis(chunk, 0, -1)], axis=-1)
        ordered = np.sort(np.ascontiguousarray(ordered))
        depth = self._rank + 2
        self._kept = [ordered[..., :depth], ordered[..., depth:][..., -depth:]]

    def edges(self) -> tuple[Floats, Floats]:
        """The low and the high edge, once every draw has been added."""
        ordered = np.concatenate(self._kept, axis=-1, dtype=float)
        inner = min(self._rank + 1, ordered.shape[-1] - 1)
        low, high = (
            side[..., self._rank] + self._fraction * (side[..., inner] - side[..., self._rank])
            for side in (ordered, ordered[..., ::-1])
        )
        return low, high
