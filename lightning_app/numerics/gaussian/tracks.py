"""Channels on a shared time axis, and the stretches round their damage: the only places where work is done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats, Mask, spans

# All in samples.
MARGIN = 4096  # taken in on both sides of the damage, to learn the spectrum from
OVERLAP = 1024  # taken in past a cut through the damage
LONGEST = 32768  # damage that runs on for longer is cut, which bounds the memory; less for over three channels
UNCUT = 128  # no cut goes through a gap that is this long


@dataclass(frozen=True, eq=False)
class Track:
    """A channel's samples, NaN where missing, with its rails at each and the place of the first on the axis."""

    values: Floats
    low: Floats
    high: Floats
    start: int = 0

    @property
    def stop(self) -> int:
        return self.start + self.values.size

    @cached_property
    def lost(self) -> Mask:
        return ~((self.values > self.low) & (self.values < self.high))

    @cached_property
    def places(self) -> Indices:
        """Where the lost samples lie on the axis."""
        return self.start + np.flatnonzero(self.lost)

    def over(self, start: int, stop: int) -> "Track":
        """This part of the axis. Where the channel does not reach, its samples are missing."""
        index = np.arange(start, stop) - self.start
        inside, index = (index >= 0) & (index < self.values.size), index.clip(0, self.values.size - 1)
        return Track(np.where(inside, self.values[index], np.nan), self.low[index], self.high[index], start)


class Stretch(NamedTuple):
    """The lost samples from `first` up to `last` are drawn, given what lies from `start` up to `stop`."""

    start: int
    first: int
    last: int
    stop: int


def stretches(tracks: Sequence[Track]) -> list[Stretch]:
    """Stretches that between them hold each lost sample once."""
    samples = max(track.stop for track in tracks)
    damage = np.zeros(samples, np.float32)  # how bad a place is for a cut
    for track in tracks:
        damage[track.places] += 1
        gaps = track.start + spans(track.lost)
        for start, stop in gaps[gaps[:, 1] - gaps[:, 0] >= UNCUT]:
            damage[start:stop] = np.inf
    runs = spans(damage > 0)
    apart = np.flatnonzero(runs[1:, 0] - runs[:-1, 1] > MARGIN)
    found, longest = [], max(2 * MARGIN, 3 * LONGEST // max(3, len(tracks)))
    for first, last in zip(runs[np.r_[0, apart + 1], 0].tolist(), runs[np.r_[apart, -1], 1].tolist(), strict=True):
        for begin, end in pairwise([first, *_cuts(damage, first, last, longest), last]):
            margin = min(max(MARGIN, end - begin), 2 * MARGIN)
            before, after = margin if begin == first else OVERLAP, margin if end == last else OVERLAP
            found.append(Stretch(max(0, begin - before), begin, end, min(samples, end + after)))
    return found


def _cuts(damage: np.ndarray, first: int, last: int, longest: int) -> Iterator[int]:
    """The least damaged place near each of some evenly spaced ones."""
    parts = -(-(last - first) // longest)
    leeway = longest // 5
    for part in range(1, parts):
        start = first + (last - first) * part // parts - leeway
        window = damage[start : start + 2 * leeway]
        nearby = ndimage.gaussian_filter1d(window.clip(None, 1e3), UNCUT / 2) + window
        if np.isfinite(nearby.min()):
            yield start + int(nearby.argmin())
