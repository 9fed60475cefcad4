"""What a reader hands on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_app.records import UNKNOWN, Described, Finding, Flag, Floats, Quantity, Unit

Positions = NDArray[np.int64]
MAX_TITLE_LINES = 10_000  # above the samples in a text file


class Segments(NamedTuple):
    """All the ObsPy traces of a channel."""

    traces: Sequence[Any]

    @property
    def span_s(self) -> tuple[float, float]:
        """The POSIX times of the first sample, and of the one that would follow the last."""
        headers = [trace.stats for trace in self.traces]
        starts_s, ends_s = zip(*((h.starttime.timestamp, h.endtime.timestamp + h.delta) for h in headers), strict=True)
        return min(starts_s), max(ends_s)


class Block(NamedTuple):
    """A miniSEED record: its POSIX start, and version 2's quality flags. A trace lists them in `stats.blocks`."""

    start_ns: int
    samples: int
    bits: int = 0


@dataclass(frozen=True, eq=False)
class Channel(Described):
    """One channel as its source stores it. Fields that `Record` has too mean the same here.

    Attributes:
        values: The stored numbers, NaN where the source marks one as absent.
        positions: Each value's place on the time grid, counted from 0. Places are skipped in a gap and repeat in
            an overlap. None where the values simply follow each other.
        digitiser_counts: Whether `unit` scales raw counts, whose zero is arbitrary.
        zero_counts: Where the mean is data, as a temperature's is, the stored value that stands for 0 in `unit`.
        stated_peak: The largest absolute value according to the header, in stored units.
        gain_changes: The places from which a count is worth another amount, each with that amount over `unit`.
        resampled: Whether the values were interpolated between uneven samples.
        traced: Whether they may have been traced from film.
        segments: What it was made from, where another file may continue it.
    """

    values: Floats
    dt_s: float | None
    component: str = "channel"
    unit: Unit = UNKNOWN
    quantity: Quantity = "unknown"
    positions: Positions | None = None
    start_time: datetime | None = None
    digitiser_counts: bool = False
    zero_counts: float = 0.0
    stated_peak: float | None = None
    gain_changes: tuple[tuple[int, float], ...] = ()
    resampled: bool = False
    traced: bool = False
    segments: Segments | None = None
    flagged_blocks: tuple[Block, ...] = ()


def left_out(name: str, why: str) -> Flag:
    return Flag(Finding.LEFT_OUT, {"name": name, "why": why})
