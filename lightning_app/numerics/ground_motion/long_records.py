"""Filters for draws of a long record, at a cost that follows its gaps and not its length."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lightning_app.numerics.draws import Draws, tiles, widened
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
