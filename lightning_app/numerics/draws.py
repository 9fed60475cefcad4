"""Draws as one reference record and the stretches in which they depart from it, so that the rest is worked once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats, InputError, Mask, spans

CHUNK_SAMPLES = 1_000_000
WINDOW_SAMPLES = 2**17  # few enough to stay in the processor's cache
TILE_SAMPLES = 2**16
BRIDGE = 256  # samples; working through so few costs less than starting another piece


@dataclass(frozen=True, eq=False)
class Draws:
    """Complete records that need never be in memory together.

    Attributes:
        reference: (time,) the first of them.
        varied: (time,) false where all of them equal the reference.
        shape: Of the axes before time.
        window: From (rows, start, stop) to those draws' (row, time) samples. Rows count through `shape`.
        held: (row, time) all of them, if they are in memory. Those of a long record are not.
    """

    reference: Floats
    varied: Mask
    shape: tuple[int, ...]
    window: Callable[[slice, int, int], Floats]
    held: Floats | None = None

    def __len__(self) -> int:
        return prod(self.shape)

    def windows(self, start: int, stop: int) -> Iterator[tuple[slice, Floats]]:
        """Every draw from sample `start` to `stop`, a few rows at a time."""
        for rows in row_slices(len(self), WINDOW_SAMPLES // (stop - start)):
            yield rows, self.window(rows, start, stop)

    def some(self, rows: slice) -> "Draws":
        """These draws, with the reference of all."""

        def window(within: slice, start: int, stop: int) -> Floats:
            return self.window(slice(rows.start + within.start, rows.start + within.stop), start, stop)

        return replace(self, shape=(rows.stop - rows.start,), window=window, held=None)

    def during(self, first: int, last: int) -> "Draws":
        """From sample `first` to `last`. Before and after the record, every draw stays at the reference's mean."""
        size, level = self.reference.size, self.reference.mean()
        if (first, last) == (0, size):
            return self
        if self.held is not None and 0 <= first < last <= size:
            return in_memory(self.held[:, first:last].reshape(*self.shape, -1))

        def cut(values: Callable[[int, int], NDArray], start: int, stop: int, outside: float) -> NDArray:
            inside = values(*np.clip([start, stop], 0, size).tolist())
            before = min(max(-start, 0), stop - start)
            padding = [(0, 0)] * (inside.ndim - 1) + [(before, stop - start - before - inside.shape[-1])]
            return np.pad(inside, padding, constant_values=outside) if any(padding[-1]) else inside

        return Draws(
            cut(lambda start, stop: self.reference[start:stop], first, last, level),
            cut(lambda start, stop: self.varied[start:stop], first, last, False),
            self.shape,
            lambda rows, start, stop: cut(partial(self.window, rows), first + start, first + stop, level),
        )

    def total(self, function: Callable[[Floats], Floats]) -> Floats:
        """(...) each draw's sum over time of a function of its samples."""
        totals = np.full(len(self), function(self.reference).sum())
        for start, stop in tiles(self.varied, bridge=BRIDGE):
            shared = function(self.reference[start:stop])
            for rows, window in self.windows(start, stop):
                totals[rows] += (function(window) - shared).sum(axis=-1)
        return totals.reshape(self.shape)

    @cached_property
    def spread(self) -> tuple[NDArray, NDArray]:
        """(time,) how far any draw is from the reference, and how much that changes from the sample before."""
        size, slope = np.zeros((2, self.reference.size), np.float32)
        for start, stop in tiles(self.varied, bridge=BRIDGE):
            start, stop = max(start - 1, 0), min(stop + 1, size.size)
            for _, window in self.windows(start, stop):
                _widen(
                    np.ascontiguousarray(window), self.reference[start:stop], size[start:stop], slope[start + 1 : stop]
                )
        slope[[0, -1]] += size[[0, -1]]  # from and to rest
        return size, slope


@compiled
def _widen(window: Floats, reference: Floats, size: NDArray, slope: NDArray) -> None:
    for row in range(len(window)):
        draw = window[row]
        for t in range(len(size)):
            apart = np.float32(abs(draw[t] - reference[t]))
            size[t] = apart if apart > size[t] else size[t]
        for t in range(len(slope)):
            change = np.float32(abs(draw[t + 1] - reference[t + 1] - (draw[t] - reference[t])))
            slope[t] = change if change > slope[t] else slope[t]


def as_draws(values: ArrayLike | Draws, dt_s: float) -> Draws:
    """(..., time) values as draws, with the first as their reference."""
    return values if isinstance(values, Draws) else in_memory(complete_samples(values, dt_s))


def in_memory(samples: Floats) -> Draws:
    """`as_draws`, for samples that are known to be complete."""
    table = samples.reshape(-1, samples.shape[-1])
    varied = table[-1] != table[0]
    if not varied.all():  # as it is once draws have been filtered
        varied = (table != table[0]).any(axis=0)
    return Draws(table[0], varied, samples.shape[:-1], lambda rows, start, stop: table[rows, start:stop], table)


def with_fills(values: Floats, lost: Mask, fills: Sequence[Floats]) -> Draws:
    """The draws that are a record (time,) with each of `fills` (lost,) in its lost samples."""
    places, reference = np.flatnonzero(lost), values.copy()
    reference[places] = fills[0]

    def window(rows: slice, start: int, stop: int) -> Floats:
        within = slice(*np.searchsorted(places, [start, stop]))
        samples = np.tile(reference[start:stop], (rows.stop - rows.start, 1))
        samples[:, places[within] - start] = [fill[within] for fill in fills[rows]]
        return samples

    return Draws(reference, lost & (len(fills) > 1), (len(fills),), window)


def widened(mask: Mask, reach: int) -> Mask:
    wide = np.zeros_like(mask)
    for start, stop in tiles(mask, mask.size, bridge=2 * reach):
        wide[max(start - reach, 0) : stop + reach] = True
    return wide


def complete_samples(values: ArrayLike, dt_s: float) -> Floats:
    """`values` as (..., time) floats, or an InputError if no spectrum can be taken of them."""
    samples: Floats = np.ma.filled(np.ma.masked_array(values, dtype=float), np.nan)
    if not 0 < dt_s < np.inf:
        raise InputError(f"the time step must be a positive number of seconds, not {dt_s}")
    if samples.ndim == 0 or samples.shape[-1] < 2 or not samples.size:
        raise InputError(f"a spectrum needs at least 2 samples on the last axis, not shape {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError("some samples are missing or infinite; complete the record with `reconstruct` first")
    return samples


def together(channels: Sequence[ArrayLike | Draws], dt_s: float) -> list[Draws]:
    """Channels whose draws go together, row by row."""
    draws = [as_draws(channel, dt_s) for channel in channels]
    shapes = [(*each.shape, each.reference.size) for each in draws]
    if len(set(shapes)) > 1:
        raise InputError(f"the channels must have one shape, not {' and '.join(map(str, shapes))}")
    return draws


def row_slices(count: int, at_most: int) -> Iterator[slice]:
    step = max(1, at_most)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def tiles(wanted: Mask, longest: int = TILE_SAMPLES, bridge: int = 0) -> Iterator[tuple[int, int]]:
    """(start, stop) of pieces that cover the runs of True, and the breaks between them of up to `bridge`."""
    runs = spans(wanted)
    apart = runs[1:, 0] - runs[:-1, 1] > bridge
    starts, stops = [*runs[:1, 0], *runs[1:, 0][apart]], [*runs[:-1, 1][apart], *runs[-1:, 1]]
    for start, stop in zip(starts, stops, strict=True):
        for first in range(start, stop, max(1, longest)):
            yield first, int(min(first + max(1, longest), stop))
