"""The channels that one instrument recorded together, and what is known of the earthquake and the site."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import isclose
from typing import Self

import numpy as np

from lightning_app.records.errors import InputError
from lightning_app.records.record import Record

EARTH_RADIUS_KM = 6371.0

Metadata = Mapping[str, str | float]


@dataclass(frozen=True)
class Event:
    """An earthquake. What is not known is None, or empty."""

    name: str = ""
    origin_time: datetime | None = None
    magnitude: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    depth_km: float | None = None

    @classmethod
    def of(cls, metadata: Metadata) -> Self:
        origin = metadata.get("origin_time")
        return cls(
            str(metadata.get("event", "")),
            datetime.fromisoformat(str(origin)) if origin else None,
            *_numbers(metadata, "magnitude", "event_latitude", "event_longitude", "event_depth_km"),
        )


@dataclass(frozen=True)
class Site:
    """Where an instrument stands. What is not known is None, or empty."""

    network: str = ""
    station: str = ""
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    elevation_m: float | None = None
    vs30_m_s: float | None = None

    @classmethod
    def of(cls, metadata: Metadata) -> Self:
        return cls(
            str(metadata.get("network", "")),
            str(metadata.get("station", "")),
            *_numbers(metadata, "station_latitude", "station_longitude", "station_elevation_m", "vs30_m_s"),
        )


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels with one time step, on one time axis. Each may start and end at its own sample of that axis.

    The event and the site come from the channels' `metadata`, which is what readers fill and results store.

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
    def metadata(self) -> Metadata:
        """Of all channels; where they differ, the first has its way."""
        return {key: value for channel in self.channels[::-1] for key, value in channel.metadata.items()}

    @property
    def event(self) -> Event:
        return Event.of(self.metadata)

    @property
    def site(self) -> Site:
        return Site.of(self.metadata)

    @property
    def epicentral_distance_km(self) -> float | None:
        """As the user or the header states it, or else along a great circle."""
        (stated,) = _numbers(self.metadata, "epicentral_distance_km")
        return distance_km(self.event, self.site) if stated is None else stated


def distance_km(event: Event, site: Site) -> float | None:
    """From the epicentre, along a great circle."""
    corners_deg = [event.latitude_deg, event.longitude_deg, site.latitude_deg, site.longitude_deg]
    if None in corners_deg:
        return None
    north, east, other_north, other_east = np.radians(np.array(corners_deg))
    haversine = np.sin((north - other_north) / 2) ** 2
    haversine += np.cos(north) * np.cos(other_north) * np.sin((east - other_east) / 2) ** 2
    return float(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine)))


def _numbers(metadata: Metadata, *keys: str) -> list[float | None]:
    values = (metadata.get(key) for key in keys)
    return [None if value is None or isinstance(value, str) or not np.isfinite(value) else value for value in values]
