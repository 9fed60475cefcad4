"""The compiled inner loops.

A symmetric or lower-triangular banded matrix is stored by rows with the diagonal last: `band[j, -1 - d]` is
element (j, j - d), and row j reaches `reach[j]` places to the left. Loops run over slices from index 0,
which is the form that numba turns into vector instructions. Large results are allocated by the caller, since NumPy asks
for huge pages and numba does not.
"""

import numpy as np
from numpy.typing import NDArray

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.record import Floats

Indices = NDArray[np.intp]
GRAM_BLOCK = 48  # samples whose lost columns are multiplied together


@compiled
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@compiled
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] += factor * source[i]


@compiled
def _reflect(forward: Floats, backward: Floats, reflection: float) -> None:
    for i in range(forward.size):
        forward[i], backward[i] = forward[i] + reflection * backward[i], backward[i] + reflection * forward[i]


@compiled
def levinson(correlation: Floats, orders: Indices) -> Floats:
    """For each row of autocorrelations, the taps (oldest sample first) that give a unit-variance prediction error."""
    size = correlation.shape[1]
    taps = np.zeros((len(orders), size))
    forward = np.empty(size)
    for row, order in enumerate(orders):
        backward = taps[row]
        forward[:] = 0.0
        forward[0] = backward[-1] = error = 1.0
        for step in range(1, order + 1):
            reflection = -_dot(backward[size - step :], correlation[row, 1 : step + 1]) / error
            if not abs(reflection) < 1:  # rounding has used up the spectrum's range
                break
            _reflect(forward[: step + 1], backward[size - step - 1 :], reflection)
            error *= 1 - reflection**2
        backward /= np.sqrt(error)
    return taps


@compiled
def filtered(taps: Floats, rows: Indices, weights: Floats, padded: Floats) -> Floats:
    """A·x for each row x of `padded`, which has leading zeros. Row t of A is a weighted sum of two rows of `taps`."""
    out, blend = np.zeros((len(padded), len(rows))), np.empty(taps.shape[1])
    for t, row in enumerate(rows):
        if weights[t, 0]:
            blend[:] = 0.0
            _add(blend, weights[t, 0], taps[row])
            _add(blend, weights[t, 1], taps[row + 1])
            for k in range(len(padded)):
                out[k, t] = _dot(blend, padded[k, t : t + blend.size])
    return out


@compiled
def columns_at(taps: Floats, rows: Indices, weights: Floats, starts: Indices, columns: Floats) -> Floats:
    """Fill the zeros of `columns` with those of A whose first rows are `starts`, as far as the record goes."""
    size = taps.shape[1]
    for j, start in enumerate(starts):
        for lag in range(max(0, -start), min(size, len(rows) - start)):
            t, tap = start + lag, size - 1 - lag
            columns[j, lag] = weights[t, 0] * taps[rows[t], tap] + weights[t, 1] * taps[rows[t] + 1, tap]
    return columns


@compiled
def add_gram(band: Floats, columns: Floats, places: Indices, slots: Indices) -> None:
    """Add BᵀB to the rows and columns `slots` of `band`.

    Neighbouring columns are laid side by side in time, so that matrix products do the work.
    """
    size, width = columns.shape[1], band.shape[1] - 1
    near = [(0, np.empty((0, 0)))][:0]  # the blocks that still overlap, each with its first column's number
    first = 0
    while first < len(places):
        stop = np.searchsorted(places, places[first] + GRAM_BLOCK)
        block = np.zeros((places[stop - 1] - places[first] + size, stop - first))
        for j in range(first, stop):
            column, start = columns[j], places[j] - places[first]
            for lag in range(size):
                block[start + lag, j - first] = column[lag]
        near = [each for each in near if places[each[0]] + len(each[1]) > places[first]]
        near.append((first, block))
        for earlier, other in near:
            shared = other[places[first] - places[earlier] :]
            products = block[: len(shared)].T @ shared
            for j in range(first, stop):
                for i in range(earlier, min(earlier + other.shape[1], j + 1)):
                    if places[j] - places[i] < size:
                        band[slots[j], width - slots[j] + slots[i]] += products[j - first, i - earlier]
        first = stop


@compiled
def correlate(columns: Floats, places: Indices, signals: Floats) -> Floats:
    """Bᵀ·signals, of shape (lost, signal)."""
    out = np.empty((len(places), len(signals)))
    for j, place in enumerate(places):
        for k in range(len(signals)):
            out[j, k] = _dot(signals[k, place : place + columns.shape[1]], columns[j])
    return out


@compiled
def superpose(columns: Floats, places: Indices, amounts: Floats, samples: int) -> Floats:
    """B·amounts, of shape (signal, time)."""
    out = np.zeros((amounts.shape[1], samples))
    for j, place in enumerate(places):
        for k in range(len(out)):
            _add(out[k, place : place + columns.shape[1]], amounts[j, k], columns[j])
    return out


@compiled
def cholesky(band: Floats, reach: Indices, diagonal: Floats, factor: Floats) -> Floats:
    """Fill the zeros of `factor` with the lower factor L of band + diag(diagonal)."""
    width = band.shape[1] - 1
    for j in range(len(band)):
        first = width - reach[j]
        for back in range(reach[j], 0, -1):
            known = _dot(factor[j, first : width - back], factor[j - back, first + back : width])
            factor[j, width - back] = (band[j, width - back] - known) / factor[j - back, width]
        row = factor[j, first:width]
        factor[j, width] = np.sqrt(band[j, width] + diagonal[j] - _dot(row, row))
    return factor


@compiled
def solve_lower(factor: Floats, reach: Indices, right: Floats) -> Floats:
    """L⁻¹·right, for right of shape (lost, signal)."""
    width = factor.shape[1] - 1
    out = right.T.copy()
    for j in range(len(factor)):
        row = factor[j, width - reach[j] : width]
        for k in range(len(out)):
            out[k, j] = (out[k, j] - _dot(row, out[k, j - reach[j] : j])) / factor[j, width]
    return out.T.copy()


@compiled
def solve_upper(factor: Floats, reach: Indices, right: Floats) -> Floats:
    """L⁻ᵀ·right, for right of shape (lost, signal)."""
    width = factor.shape[1] - 1
    out = right.T.copy()
    for j in range(len(factor) - 1, -1, -1):
        row = factor[j, width - reach[j] : width]
        for k in range(len(out)):
            out[k, j] /= factor[j, width]
            _add(out[k, j - reach[j] : j], -out[k, j], row)
    return out.T.copy()


@compiled
def inverse_diagonal(factor: Floats, reach: Indices) -> Floats:
    """The diagonal of (L·Lᵀ)⁻¹ in linear time, by Takahashi's recursion within the band."""
    count, width = len(factor), factor.shape[1] - 1
    inverse = np.zeros((count, 2 * width + 1))  # both halves of each row, the diagonal in the middle
    column = np.empty(width)
    for j in range(count - 1, -1, -1):
        below = 0
        while j + below + 1 < count and reach[j + below + 1] > below:
            column[below] = factor[j + below + 1, width - below - 1] / factor[j, width]
            below += 1
        for k in range(below):
            value = -_dot(column[:below], inverse[j + 1 + k, width - k :])
            inverse[j, width + 1 + k] = inverse[j + 1 + k, width - 1 - k] = value
        inverse[j, width] = factor[j, width] ** -2 - _dot(column[:below], inverse[j, width + 1 :])
    return inverse[:, width].copy()
