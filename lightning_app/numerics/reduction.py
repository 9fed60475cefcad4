"""A few weighted rows of a table that are distributed, column by column, as all its rows are.

This is kernel quadrature. The rows and weights minimise a squared discrepancy, w'Kw, which sums over the columns the
Cramér distance between the two distributions and the error of the variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from lightning_app.records import Floats, InputError

VARIANCE_WEIGHT = 0.3  # by the Cramér distance alone, seven rows understate the spread by a sixth or more
RIDGE = 0.01  # of a typical row's own discrepancy; it shares the weight out evenly between rows that are alike
SWEEPS = 10  # the exchanges have usually stopped after four


class Representatives(NamedTuple):
    """A few draws that stand for all: their `indices`, in rising order, and `weights` that sum to 1."""

    indices: NDArray[np.int64]
    weights: Floats

    def median(self, values: ArrayLike) -> float:
        """The weighted median of one value for each of these draws."""
        values = self._checked(values)
        order = values.argsort()
        weights = self.weights[order]
        return float(np.interp(0.5, weights.cumsum() - weights / 2, values[order]))

    def std(self, values: ArrayLike) -> float:
        """The weighted standard deviation of one value for each of these draws."""
        values = self._checked(values)
        return float(np.sqrt(self.weights @ (values - self.weights @ values) ** 2))

    def _checked(self, values: ArrayLike) -> Floats:
        if np.shape(values) != self.weights.shape:
            raise InputError(f"give one value for each of the {self.weights.size} draws, not {np.shape(values)}")
        return np.asarray(values, float)


def reduced(table: Floats, count: int) -> Representatives:
    """`count` rows of a (row, column) table, or all if it has no more. A column counts as much as it varies."""
    if count >= len(table):
        return Representatives(np.arange(len(table)), np.full(len(table), 1 / len(table)))
    kernel = _kernel(table)
    rows: list[int] = []
    for _ in range(count):
        rows.append(_best_addition(kernel, rows))
    for _ in range(SWEEPS):
        before = list(rows)
        for place in range(count):
            rows[place] = _best_addition(kernel, rows[:place] + rows[place + 1 :])
        if rows == before:
            break
    rows.sort()
    weights = np.linalg.solve(kernel[rows][:, rows], np.ones(count)).clip(0)
    return Representatives(np.array(rows), weights / weights.sum())


def _kernel(table: Floats) -> Floats:
    """(row, row), centred so that all rows with equal weights have no discrepancy but the ridge's."""
    varied = table[:, np.ptp(table, axis=0) > 0]
    deviations = varied - varied.mean(axis=0)
    squares = deviations**2 / deviations.std(axis=0) ** 1.5  # whose products scale as the distances do
    kernel = VARIANCE_WEIGHT * squares @ squares.T - cdist(deviations, deviations, "cityblock")
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    return kernel / (np.median(kernel.diagonal()) or 1) + RIDGE * np.eye(len(table))


def _best_addition(kernel: Floats, rows: list[int]) -> int:
    """The row that, beside `rows`, leaves the least discrepancy with weights that are all positive.

    The best weights are proportional to the row sums of the inverse kernel, and the discrepancy is one over their
    total. The inverse is extended by each candidate at once, through its Schur complement.
    """
    candidates = np.setdiff1d(np.arange(len(kernel)), rows)
    inverse, across = np.linalg.inv(kernel[rows][:, rows]), kernel[rows].T[candidates]
    explained = across @ inverse
    own = (1 - explained.sum(axis=1)) / (kernel.diagonal()[candidates] - (explained * across).sum(axis=1))
    weights = np.c_[inverse.sum(axis=1) - explained * own[:, None], own]
    least = weights.min(axis=1)
    return int(candidates[np.where(least > 0, weights.sum(axis=1), least).argmax()])
