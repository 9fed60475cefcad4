"""Laying a channel's samples on their time grid."""

from dataclasses import dataclass

import numpy as np

from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options, sample_at, window_s
from lightning_app.records import MAX_SAMPLES, Floats, InputError, Mask, option, spans


@dataclass(frozen=True, eq=False)
class Grid:
    """The chosen part of a channel, which begins `first` samples after the channel does."""

    values: Floats
    first: int
    uncovered: Mask
    repeated: Mask
    conflicting: Mask


def lay_out(channel: Channel, dt_s: float, options: Options) -> Grid | None:
    """The samples between `options.start` and `options.end`, or None if there are none."""
    stored = channel.values
    positions = np.arange(stored.size) if channel.positions is None else channel.positions
    start, stop = (sample_at(time_s, dt_s) for time_s in window_s(options, channel.start_time))
    kept = (positions >= start) & (positions < stop)
    positions, stored = positions[kept], stored[kept]
    if not stored.size:
        return None
    first = int(positions.min())
    size = int(positions.max()) - first + 1
    if size > MAX_SAMPLES:
        ordered = np.sort(positions)
        widest = np.diff(ordered).argmax()
        before_s, after_s = ordered[widest : widest + 2] * dt_s
        gap = f", with a gap from {before_s:.12g} to {after_s:.12g} s" if size > 2 * stored.size else ""
        raise InputError(
            f"{channel.component} spans {size:,} samples{gap}, and the limit is {MAX_SAMPLES:,} per channel; "
            f"choose a part with {option('start')} and {option('end')}"
        )
    present = ~np.isnan(stored)
    uncovered = np.bincount(positions - first, minlength=size) == 0
    positions, stored = positions[present] - first, stored[present]
    values = np.full(size, np.nan)
    values[positions] = stored
    repeated = np.bincount(positions, minlength=size) > 1
    conflicting = np.zeros(size, bool)
    conflicting[positions[values[positions] != stored]] = True
    for start, stop in spans(repeated):
        # Where two versions differ at all, the samples on which they happen to agree are no more to be trusted.
        conflicting[start:stop] = conflicting[start:stop].any()
    values[conflicting] = np.nan
    return Grid(values, first, uncovered, repeated & ~conflicting, conflicting)
