"""Carrying long periods through long gaps, which the whiteners are too short to do.

The recording is completed again at a sixteenth of its rate, and in each long gap the lowest band of a draw is
exchanged for that of the slow draw.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from lightning_app.numerics.gaussian.flats import Flats
from lightning_app.numerics.gaussian.tracks import Track
from lightning_app.records import Floats, spans

FACTOR = 16
# In samples at the faster rate.
LONG_GAP = 400
MIN_OBSERVED = 12_000  # with fewer, the slow record is too short to say more than the fast one
SHORT_GAP = 48  # the best fill of a shorter gap passes for observed at the slow rate
STEADY = 2.5  # the loudest block round a gap over the median one, in amplitude
_AROUND = 8192
_REACH = 4 * FACTOR
_CROSSOVER = (0.08, 0.22)  # in cycles per slow sample, within the band that `_LOW_PASS` leaves untouched

_LOW_PASS = np.sinc(np.arange(-_REACH, _REACH + 1) / FACTOR) * np.kaiser(2 * _REACH + 1, 7)
_LOW_PASS /= _LOW_PASS.sum()

Gap = tuple[int, int]  # its start and stop on the axis


def long_gaps(tracks: Sequence[Track]) -> list[list[Gap]]:
    """For each track, the gaps that the slow rate helps with.

    Where channels are lost together, it serves all or none: a band from one draw has nothing in common with another's.
    """
    judged = [{gap: _suits(track, *gap) for gap in _long(track)} for track in tracks]
    unsuited = np.zeros(max(track.stop for track in tracks), bool)
    for start, stop in (gap for gaps in judged for gap, suits in gaps.items() if not suits):
        unsuited[start:stop] = True
    return [[gap for gap in gaps if not unsuited[slice(*gap)].any()] for gaps in judged]


def _long(track: Track) -> list[Gap]:
    if track.values.size - track.places.size < MIN_OBSERVED:
        return []
    gaps = (track.start + spans(np.isnan(track.values))).tolist()
    return [(start, stop) for start, stop in gaps if stop - start >= LONG_GAP]


def _suits(track: Track, start: int, stop: int) -> bool:
    """Whether the level holds round a gap, at either rate, and no padding reaches it.

    The slow rate's frames are too long to follow an earthquake.
    """
    around = track.over(max(track.start, start - _AROUND), min(track.stop, stop + _AROUND))
    if not np.isnan(Flats(around).level[max(0, start - around.start - 1) : stop - around.start + 1]).all():
        return False
    return _is_steady(around.values) or _is_steady(_decimated(around.values))


def _is_steady(values: Floats) -> bool:
    steps = np.abs(np.diff(values))
    levels = [block.mean() for block in np.array_split(steps[~np.isnan(steps)], 16) if block.size]
    return bool(levels) and max(levels) <= STEADY * np.median(levels)


def has_enough(slow: Track) -> bool:
    """Whether a slowed track has half the observed samples that `MIN_OBSERVED` stands for, and they vary."""
    observed = slow.values[~slow.lost]
    return observed.size >= MIN_OBSERVED / FACTOR / 2 and observed.min() < observed.max()


def slowed(track: Track, best: Floats) -> tuple[Track, Floats]:
    """The track at the slow rate, and its samples where the lost ones are `best` (lost,)."""
    values, unknown = track.values.copy(), np.zeros(track.values.size, bool)
    values[track.lost] = best
    gaps = spans(track.lost)
    for start, stop in gaps[gaps[:, 1] - gaps[:, 0] >= SHORT_GAP]:
        unknown[max(0, start - _REACH) : stop + _REACH] = True
    skipped = -track.start % FACTOR
    whole = _decimated(np.pad(values, _REACH, "reflect", reflect_type="odd")[skipped:])
    endless = np.broadcast_to(np.inf, whole.shape)
    slow = np.where(unknown[skipped::FACTOR], np.nan, whole)
    return Track(slow, -endless, endless, (track.start + skipped) // FACTOR), whole


def exchange_lows(
    track: Track, gaps: Sequence[Gap], fills: Floats, best: Floats, slow: Track, slow_changes: Floats
) -> None:
    """Give the `fills` (draw, lost) of some gaps the low band of the slow draws.

    Args:
        track: At the faster rate.
        gaps: From `long_gaps`.
        fills: Changed in place.
        best: (lost,) what `slowed` was given.
        slow: What it returned.
        slow_changes: (draw, slow lost), the slow draws less the samples that `slowed` returned with it.
    """
    for start, stop in gaps:
        inside = slice(*track.places.searchsorted([start, stop]))
        first, last = slow.places.searchsorted([(start - _REACH) / FACTOR, (stop + _REACH) / FACTOR])
        begin, count = slow.places[first] * FACTOR, last - first
        change = np.zeros((len(fills), max(count * FACTOR, stop - begin) + 2 * _REACH))
        change[:, start - begin + _REACH : stop - begin + _REACH] = fills[:, inside] - best[inside]
        difference = slow_changes[:, first:last] - _decimated(change)[:, :count]

        length = fft.next_fast_len(count + 64, real=True)
        lows = FACTOR * fft.irfft(fft.rfft(difference, length) * _crossover(fft.rfftfreq(length)), FACTOR * length)
        # Both draws start from the same observed samples, so the taper has little to take away.
        taper = np.minimum(np.arange(1, stop - start + 1), np.arange(stop - start, 0, -1)) / _REACH
        fills[:, inside] += lows[:, np.arange(start, stop) - begin] * np.sin(np.pi / 2 * taper.clip(None, 1)) ** 2


def _decimated(padded: Floats) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(padded, _LOW_PASS.size, axis=-1)
    return np.einsum("...k,k", windows[..., ::FACTOR, :], _LOW_PASS)  # a matrix product would copy the windows


def _crossover(frequency: Floats) -> np.ndarray:
    """A low-pass L with |L|² + |1 - L|² = 1, so that mixing two independent draws keeps their power."""
    turn = np.sin(np.pi / 2 * np.interp(frequency, _CROSSOVER, (0, 1))) ** 2
    return (1 + np.exp(-1j * np.pi * turn)) / 2
