"""The compiled inner loops.

A symmetric or lower-triangular banded matrix is stored by rows with the diagonal last: `band[j, -1 - d]` is
element (j, j - d), and row j reaches `reach[j]` places to the left. Loops run over slices from index 0, or
with unsigned indices: the forms that numba turns into vector instructions. Large results are allocated by the caller,
since NumPy asks for huge pages and numba does not.
"""

import numpy as np
from numpy.typing import NDArray

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats

Indices = NDArray[np.intp]
TAKING_TURNS = 3
PADDED = 16  # a loop over a multiple of this has no slow scalar remainder
BLOCK = 32  # samples that one matrix product serves


@compiled
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@compiled
def _four_dots(flat: Floats, one: int, four: int, stride: int, count: int) -> tuple[float, float, float, float]:
    """The products of `count` elements from `one` with those from `four` and the next three strides.

    Loads limit a dot product's speed, and these need five where four separate ones need eight.
    """
    own, start, step = np.uintp(one), np.uintp(four), np.uintp(stride)
    first = second = third = fourth = 0.0
    for i in range(np.uintp(count)):
        first += flat[own + i] * flat[start + i]
        second += flat[own + i] * flat[start + step + i]
        third += flat[own + i] * flat[start + step + step + i]
        fourth += flat[own + i] * flat[start + step + step + step + i]
    return first, second, third, fourth


@compiled
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] += factor * source[i]


@compiled
def levinson(correlation: Floats, early: Indices) -> Floats:
    """For each row of autocorrelations, the taps (oldest sample first) that give a unit-variance prediction error.

    They follow one row of taps for each of `early`: row t is of order t, from the autocorrelations `early[t]`, which
    the recursion passes on its way. Each step must wait for the one before, so a few rows take turns.
    """
    count, size = correlation.shape
    taps = np.zeros((early.size + count, size))
    taps[: min(1, early.size), -1] = 1.0
    for first in range(0, count, TAKING_TURNS):
        turns = min(TAKING_TURNS, count - first)
        shape = (turns, size + PADDED)
        forward, backward, lags = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        error, left = np.ones(turns), np.empty(turns)  # what is left of the next lag's correlation
        for row in range(turns):
            for lag in range(1, size):
                lags[row, lag - 1] = correlation[first + row, lag]
            forward[row, 0], backward[row, size - 1], left[row] = 1.0, 1.0, lags[row, 0]
        for step in range(1, size):
            length, shift = np.uintp((step // PADDED + 1) * PADDED), np.uintp(size - step - 1)
            for row in range(turns):
                reflection, total = -left[row] / error[row], 0.0
                if not abs(reflection) < 1:  # rounding has used up the spectrum's range
                    continue
                for i in range(length):
                    ahead, behind = forward[row, i], backward[row, shift + i]
                    forward[row, i], backward[row, shift + i] = ahead + reflection * behind, behind + reflection * ahead
                    total += (behind + reflection * ahead) * lags[row, i]
                left[row], error[row] = total, error[row] * (1 - reflection**2)
            if step < early.size and first <= early[step] < first + turns:
                turn = early[step] - first
                _add(taps[step], 1 / np.sqrt(error[turn]), backward[turn, :size])
        for row in range(turns):
            _add(taps[early.size + first + row], 1 / np.sqrt(error[row]), backward[row, :size])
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
def unfiltered(taps: Floats, rows: Indices, weights: Floats, padded: Floats) -> None:
    """Turn each column x of `padded`, which has leading zeros, into A⁻ᵀ·x. A matrix product serves many rows of A."""
    order, signals = taps.shape[1] - 1, padded.shape[1]
    for stop in range(len(rows), 0, -BLOCK):
        start = max(stop - BLOCK, 0)
        block = np.zeros((stop - start, order + stop - start))
        for t in range(stop - 1, start - 1, -1):
            blend, solved = block[t - start, t - start : t - start + order + 1], padded[t + order]
            _add(blend, weights[t, 0], taps[rows[t]])
            _add(blend, weights[t, 1], taps[rows[t] + 1])
            for later in range(t + 1, stop):
                _add(solved, -block[later - start, t - start + order], padded[later + order])
            for k in range(signals):
                solved[k] /= blend[order]
        earlier = block.T @ padded[start + order : stop + order]
        _add(padded[start : start + order].ravel(), -1.0, earlier.ravel())


@compiled
def convolved(taps: Floats, other: Floats) -> Floats:
    """The full convolution of each row of `taps` with `other`."""
    out = np.zeros((len(taps), taps.shape[1] + other.size - 1))
    for row in range(len(taps)):
        for lag, factor in enumerate(other):
            _add(out[row, lag : lag + taps.shape[1]], factor, taps[row])
    return out


@compiled
def columns_at(taps: Floats, rows: Indices, weights: Floats, starts: Indices, columns: Floats) -> Floats:
    """Fill the zeros of `columns` with those of A whose first rows are `starts`, as far as the record goes."""
    size = taps.shape[1]
    for j, start in enumerate(starts):
        for lag in range(max(0, -start), min(size, len(rows) - start)):
            t, tap = np.uintp(start + lag), np.uintp(size - 1 - lag)
            row, after = np.uintp(rows[t]), np.uintp(rows[t] + 1)
            columns[j, np.uintp(lag)] = weights[t, 0] * taps[row, tap] + weights[t, 1] * taps[after, tap]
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
        stop = np.searchsorted(places, places[first] + BLOCK)
        block = np.zeros((places[stop - 1] - places[first] + size, stop - first))
        for j in range(first, stop):
            column, start = columns[j], places[j] - places[first]
            for lag in range(size):
                block[np.uintp(start + lag), np.uintp(j - first)] = column[lag]
        near = [each for each in near if places[each[0]] + len(each[1]) > places[first]]
        near.append((first, block))
        for earlier, other in near:
            shared = other[places[first] - places[earlier] :]
            products = block[: len(shared)].T @ shared
            for j in range(first, stop):
                row, own, shift = band[slots[j]], products[j - first], width - slots[j]
                for i in range(np.uintp(min(other.shape[1], j + 1 - earlier))):
                    if places[j] - places[np.uintp(earlier) + i] < size:
                        row[np.uintp(shift + slots[np.uintp(earlier) + i])] += own[i]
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
    """Fill the zeros of `factor` with the lower factor L of band + diag(diagonal), four columns at a time."""
    count, width = len(band), band.shape[1] - 1
    given, flat, inverse = band.ravel(), factor.ravel(), np.empty(count)
    for first in range(0, count, 4):
        row, stop = first, min(first + 4, count)
        while row < count and row - reach[row] < stop:
            start, mine, theirs = row - reach[row], width * (row + 1), width * (first + 1)  # where column 0 would lie
            if start <= first and stop <= row:
                known = _four_dots(flat, mine + start, theirs + start, width, first - start)
                for column in range(4):
                    left = given[np.uintp(mine + first + column)] - known[column]
                    for k in range(column):
                        left -= flat[np.uintp(mine + first + k)] * flat[np.uintp(theirs + column * width + first + k)]
                    flat[np.uintp(mine + first + column)] = left * inverse[np.uintp(first + column)]
            else:  # the row ends or begins among these columns
                for column in range(max(start, first), min(stop, row + 1)):
                    left = given[mine + column] - _dot(
                        flat[mine + start : mine + column], flat[width * (column + 1) + start :]
                    )
                    if column == row:
                        left += diagonal[row]
                        inverse[row] = 1 / np.sqrt(left)
                    flat[mine + column] = left * inverse[column]
            row += 1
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
def inverse_column(factor: Floats, reach: Indices, index: int) -> Floats:
    """One column of (L·Lᵀ)⁻¹."""
    unit = np.zeros((len(factor), 1))
    unit[index] = 1.0
    return solve_upper(factor, reach, solve_lower(factor, reach, unit))[:, 0]


@compiled
def inverse_diagonal(factor: Floats, reach: Indices) -> Floats:
    """The diagonal of (L·Lᵀ)⁻¹ in linear time, by Takahashi's recursion within the band.

    Only a square of the inverse is needed at a time. It slides up a buffer that is small enough for the cache.
    """
    count, width = len(factor), factor.shape[1] - 1
    size = 2 * width + 8
    flat, diagonal = np.zeros((size + 4) * size), np.empty(count)
    inverse = flat.reshape(-1, size)
    column, place, last = inverse[-1], size, count - 1  # `place` is where sample j lies in the buffer
    for j in range(count - 1, -1, -1):
        while last - reach[last] > j:
            last -= 1
        below = last - j
        if place == 0:
            place = size - below
            for k in range(below):
                moved, kept = inverse[place + k, place:], inverse[k]
                for i in range(below):
                    moved[i] = kept[i]
        place -= 1
        for k in range(below):
            column[k] = -factor[j + 1 + k, width - 1 - k] / factor[j, width]
        row = inverse[place, place + 1 :]
        for first in range(0, below, 4):
            products = _four_dots(flat, flat.size - size, (place + 1 + first) * size + place + 1, size, below)
            for k in range(first, min(first + 4, below)):
                row[np.uintp(k)] = inverse[np.uintp(place + 1 + k), np.uintp(place)] = products[k - first]
        diagonal[j] = inverse[place, place] = factor[j, width] ** -2 + _dot(column[:below], row)
    return diagonal
