"""Intervals over the draws of an ensemble."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats, InputError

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
        self._outer, self._inner = int(rank), min(int(rank) + 1, draws - 1)
        self._least = np.empty(0)  # (..., 2, rank) in order: of the values, and of their negatives

    def add(self, chunk: NDArray) -> None:
        """Take in (draw, ...) values."""
        if not self._least.size:
            self._least = np.full((*chunk.shape[1:], 2, self._inner + 1), np.inf)
        _keep_least(chunk.reshape(len(chunk), -1), self._least.reshape(-1, 2, self._inner + 1))

    def edges(self) -> tuple[Floats, Floats]:
        """The low and the high edge, once every draw has been added."""
        outer, inner = self._least[..., self._outer], self._least[..., self._inner]
        edges = outer + self._fraction * (inner - outer)
        return edges[..., 0], -edges[..., 1]


@compiled
def _keep_least(values: NDArray, least: Floats) -> None:
    last = least.shape[2] - 1
    for cell in range(len(least)):
        for side in range(2):
            kept = least[cell, side]
            for draw in range(len(values)):
                value = -values[draw, cell] if side else values[draw, cell]
                if value < kept[last]:
                    for place in range(last, 0, -1):  # an insertion with no branches to guess
                        kept[place] = min(kept[place], max(kept[place - 1], value))
                    kept[0] = min(kept[0], value)
