"""The channels that one instrument recorded together, and the recordings of one station."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from itertools import islice
from math import isclose
from operator import or_
from typing import Self

from lightning_app.records.errors import InputError
from lightning_app.records.facts import Event, Site, epicentral_distance_km
from lightning_app.records.record import Record


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels with one time step, on one time axis. Each may start and end at its own sample of that axis.

    Attributes:
        name: The name of its folder of results.
        instrument: Such as "BK.BRIB.01.HN"; empty where the source names none.
    """

    channels: tuple[Record, ...]
    name: str = "record"
    instrument: str = ""

    def __post_init__(self) -> None:
        if not self.channels:
            raise InputError("a recording needs at least one channel")
        if not all(isclose(channel.dt_s, self.dt_s, rel_tol=1e-6) for channel in self.channels):
            raise InputError("the channels of a recording must have one time step")

    def __iter__(self) -> Iterator[Record]:
        return iter(self.channels)

    def __len__(self) -> int:
        return len(self.channels)

    @property
    def dt_s(self) -> float:
        return self.channels[0].dt_s

    @property
    def start_time(self) -> datetime | None:
        """That of the earliest channel."""
        return min((channel.start_time for channel in self if channel.start_time), default=None)

    @cached_property
    def places(self) -> tuple[slice, ...]:
        """Where each channel lies on the time axis. One with no start time lies at its beginning."""
        start, places = self.start_time, []
        for channel in self:
            late_s = (channel.start_time - start).total_seconds() if start and channel.start_time else 0.0
            first = round(late_s / self.dt_s)
            places.append(slice(first, first + channel.values.size))
        return tuple(places)

    @property
    def samples(self) -> int:
        """The length of the time axis."""
        return max(place.stop for place in self.places)

    @property
    def overlap(self) -> tuple[slice, ...]:
        """Each channel's own samples in the time that all cover."""
        start = max(place.start for place in self.places)
        stop = max(start, min(place.stop for place in self.places))
        return tuple(slice(start - place.start, stop - place.start) for place in self.places)

    @cached_property
    def event(self) -> Event:
        """Of all channels; where they differ, the first has its way."""
        return reduce(or_, (channel.event for channel in self.channels[::-1]))

    @cached_property
    def site(self) -> Site:
        return reduce(or_, (channel.site for channel in self.channels[::-1]))

    @property
    def epicentral_distance_km(self) -> float | None:
        return epicentral_distance_km(self.event, self.site)


@dataclass(frozen=True, eq=False)
class Station:
    """The recordings that were made at one site over one stretch of time, each at its own rate."""

    recordings: tuple[Recording, ...]

    def __iter__(self) -> Iterator[Recording]:
        return iter(self.recordings)

    @property
    def channels(self) -> list[Record]:
        return [channel for recording in self for channel in recording]

    def with_channels(self, channels: Iterable[Record]) -> Self:
        """With these in place of its own, in the same order."""
        given = iter(channels)
        return type(self)(tuple(replace(old, channels=tuple(islice(given, len(old)))) for old in self))
