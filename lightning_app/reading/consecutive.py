"""Which files carry on where others end, as those of an archive of hours or days do. It needs no samples."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Generic, TypeVar

from lightning_app.records import MAX_SAMPLES

MAX_JOINED_SAMPLES = 6 * MAX_SAMPLES  # of all the channels in the files, which are held at once
# At a cut, a recorder may lose or repeat a packet or so. Triggers lie further apart, and copies overlap more.
SHORT_S = 10.0
LOST_SHARE, REPEATED_SHARE = 0.01, 0.1  # of the shorter file, where that is more

File = TypeVar("File", bound=PurePath)


@dataclass(frozen=True)
class Extent(Generic[File]):
    """The POSIX times for which a file holds a channel.

    Attributes:
        channel: All that must agree between the files.
        event: The name of the earthquake whose waves pass in that time, if one is known.
    """

    file: File
    channel: Hashable
    start_s: float
    end_s: float
    dt_s: float
    event: str = ""

    def continues(self, earlier: "Extent") -> bool:
        shorter_s, longer_s = sorted(each.end_s - each.start_s for each in (self, earlier))
        most_lost_s = min(max(SHORT_S, LOST_SHARE * shorter_s, 1.5 * self.dt_s), longer_s / 2)
        most_repeated_s = min(max(SHORT_S, REPEATED_SHARE * shorter_s), shorter_s / 2)
        return self.file != earlier.file and -most_repeated_s <= self.start_s - earlier.end_s <= most_lost_s


def consecutive(extents: Iterable[Extent[File]]) -> list[tuple[File, ...]]:
    """The sets of several files that are to be read as one, each in order of time.

    Files that would make too long a record are joined only where an earthquake's waves span the cut.
    """
    by_channel, by_file = defaultdict(list), defaultdict(list)
    for extent in sorted(extents, key=lambda extent: (extent.start_s, extent.file)):
        by_channel[extent.channel].append(extent)
        by_file[extent.file].append(extent)
    cuts = [cut for alike in by_channel.values() for run in _runs(alike) for cut in pairwise(run)]

    def fits(files: Sequence[File]) -> bool:
        return _is_within_limits([extent for file in files for extent in by_file[file]])

    joined = list(filter(fits, _connected(cuts)))
    done = {file for files in joined for file in files}
    in_events = [(one, other) for one, other in cuts if one.file not in done and one.event == other.event != ""]
    joined += filter(fits, _connected(in_events))
    return sorted(tuple(sorted(files, key=lambda file: (by_file[file][0].start_s, file))) for files in joined)


def _runs(extents: Sequence[Extent[File]]) -> list[list[Extent[File]]]:
    """One channel's extents, in order of time, as runs that hold one earthquake at most."""
    runs: list[list[Extent[File]]] = []
    event_of: dict[int, str] = {}
    going_on: list[int] = []
    for extent in extents:
        going_on = [index for index in going_on if _may_go_on(runs[index][-1], extent.start_s)]
        continued = [
            index
            for index in going_on
            if extent.continues(runs[index][-1]) and len({event_of[index], extent.event} - {""}) < 2
        ]
        if not continued:
            going_on.append(len(runs))
            continued.append(len(runs))
            runs.append([])
        # Of several copies of an archive, each file stays with its own.
        index = max(continued, key=lambda index: _kinship(runs[index][-1:], extent))
        runs[index].append(extent)
        event_of[index] = extent.event or event_of.get(index, "")
    return runs


def _may_go_on(last: Extent, time_s: float) -> bool:
    return time_s - last.end_s <= max(SHORT_S, last.end_s - last.start_s)


def _kinship(earlier: Sequence[Extent], extent: Extent) -> int:
    return len(os.path.commonprefix([str(each.file) for each in (*earlier, extent)]))  # noqa: RUF071 (names count too)


def _connected(cuts: Iterable[tuple[Extent[File], Extent[File]]]) -> Iterator[list[File]]:
    neighbours = defaultdict(list)
    for one, other in cuts:
        neighbours[one.file].append(other.file)
        neighbours[other.file].append(one.file)
    while neighbours:
        files, waiting = [], [next(iter(neighbours))]
        while waiting:
            if (file := waiting.pop()) in neighbours:
                files.append(file)
                waiting += neighbours.pop(file)
        yield files


def _is_within_limits(extents: Iterable[Extent]) -> bool:
    starts_s: dict[Hashable, float] = {}
    samples = Counter[Hashable]()
    for extent in sorted(extents, key=lambda extent: extent.start_s):
        span_s = extent.end_s - starts_s.setdefault(extent.channel, extent.start_s)
        samples[extent.channel] = max(samples[extent.channel], round(span_s / extent.dt_s))
    return max(samples.values()) <= MAX_SAMPLES and samples.total() <= MAX_JOINED_SAMPLES
