"""Filters and intensity measures for draws of a long record, at a cost that follows its gaps and not its length."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lightning_app.numerics.draws import Draws, tiles, widened
from lightning_app.numerics.ground_motion.intensity import DURATION_SHARES, of_energy
from lightning_app.records import Floats

Filter = Callable[[Floats], Floats]  # linear, along the last axis


def filtered(draws: Draws, function: Filter, reach: int, reference: Floats) -> Draws:
    """The draws through a filter that forgets within `reach` samples, and that turns their reference into this one.

    Only each draw's difference from the reference is filtered, and only where a window is asked for.
    """
    samples = reference.size
    impulse = function(np.pad([1.0], reach))

    @lru_cache(maxsize=16)
    def gain(size: int) -> NDArray[np.complex64]:
        return fft.rfft(impulse, size).astype(np.complex64)

    def spread_out(change: Floats, start: int, stop: int) -> NDArray:
        """The filtered change, from `reach` samples before `start` to as many after `stop`."""
        if start == 0 or stop == samples:  # at a record's ends a filter has its own rules
            before, after = min(start, reach), min(samples - stop, reach)
            found = function(np.pad(change, [(0, 0), (before, after)]))
            return np.pad(found, [(0, 0), (reach, reach)])[:, before : before + stop - start + 2 * reach]
        size = fft.next_fast_len(stop - start + 2 * reach, real=True)
        return fft.irfft(fft.rfft(change.astype(np.float32), size) * gain(size), size)

    def window(rows: slice, start: int, stop: int) -> Floats:
        found = np.tile(reference[start:stop], (rows.stop - rows.start, 1))
        earliest = max(start - reach, 0)
        for piece in tiles(draws.varied[earliest : stop + reach], samples, bridge=2 * reach):
            first, last = earliest + piece[0], earliest + piece[1]
            change = spread_out(draws.window(rows, first, last) - draws.reference[first:last], first, last)
            low, high = max(start, first - reach), min(stop, last + reach)
            found[:, low - start : high - start] += change[:, low - first + reach : high - first + reach]
        return found

    return Draws(reference, widened(draws.varied, reach), draws.shape, window)


def largest(draws: Draws) -> Floats:
    """(draw,) the largest size of a sample."""
    peaks = np.full(len(draws), np.abs(draws.reference).max(where=~draws.varied, initial=0))
    for start, stop in tiles(draws.varied):
        for rows, window in draws.windows(start, stop):
            peaks[rows] = np.max([peaks[rows], window.max(axis=-1), -window.min(axis=-1)], axis=0)
    return peaks


def acceleration_measures(draws: Draws, dt_s: float) -> dict[str, Floats]:
    """(draw,) each intensity measure that needs no velocity or displacement, in one pass over the gaps."""
    reference, pieces = draws.reference, list(tiles(draws.varied))
    peak = np.full(len(draws), np.abs(reference).max(where=~draws.varied, initial=0))
    area = np.full(len(draws), np.abs(reference).sum())
    gained = np.zeros((len(draws), len(pieces) + 1))  # energy, beyond the reference's, before each piece and after all
    for index, (start, stop) in enumerate(pieces):
        shared = reference[start:stop]
        for rows, window in draws.windows(start, stop):
            size = np.abs(window)
            peak[rows] = np.maximum(peak[rows], size.max(axis=-1))
            area[rows] += size.sum(axis=-1) - np.abs(shared).sum()
            gained[rows, index + 1] = gained[rows, index] + np.einsum("ij,ij->i", size, size) - shared @ shared
    energy = np.cumsum(np.append(0, reference**2))  # before each sample
    totals = energy[-1] + gained[:, -1]
    starts, stops = np.array([*pieces, (reference.size, reference.size)]).T

    def crossing(row: int, target: float) -> float:
        """The fractional sample at which a draw's energy reaches the target."""
        index = int(np.searchsorted(energy[stops[:-1]] + gained[row, 1:], target))
        start, stop, target = starts[index], stops[index], target - float(gained[row, index])
        if target <= energy[start] or start == stop:
            return _reached(energy, target)
        own = draws.window(slice(row, row + 1), start, stop)[0]
        return start + _reached(np.cumsum(np.append(energy[start], own**2)), target)

    crossings = [[crossing(row, share * total) for row, total in enumerate(totals)] for share in DURATION_SHARES]
    return {"pga": peak, "cav": area * dt_s, **of_energy(totals, np.array(crossings), dt_s)}


def _reached(rising: Floats, target: float) -> float:
    after = int(np.clip(np.searchsorted(rising, target), 1, rising.size - 1))
    return float(np.interp(target, rising[after - 1 : after + 1], [after - 1, after]))
