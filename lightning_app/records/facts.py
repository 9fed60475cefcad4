"""What is known of a channel besides its samples. What is not known is None, or empty."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

from lightning_app.records.response import Response

EARTH_RADIUS_KM = 6371.0
SAME_DEPTH_M = 10.0  # a vault's sensors count as being at the surface, and a borehole's two as being at one depth
ASSUMED_DEPTH_KM = 10.0  # as catalogues fix it where they cannot tell


class _Facts:
    """Numbers are kept plain. Headers write NaN and infinity for what they don't know."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, float):
                object.__setattr__(self, name, float(value) if math.isfinite(value) else None)

    def __or__(self, other: Self) -> Self:
        """With all that `other` knows in place of what this does."""
        known = {name: value for name, value in vars(other).items() if value not in (None, "")}
        return type(self)(**vars(self) | known)


@dataclass(frozen=True)
class Event(_Facts):
    """An earthquake."""

    name: str = ""
    origin_time: datetime | None = None
    magnitude: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    depth_km: float | None = None
    magnitude_type: str = ""

    @property
    def is_known(self) -> bool:
        return self.origin_time is not None or self.magnitude is not None


@dataclass(frozen=True)
class Site(_Facts):
    """Where a station stands.

    Attributes:
        description: Its name in words.
        stated_distance_km: From the epicentre, as the user or a header gives it. It overrules the coordinates.
    """

    network: str = ""
    station: str = ""
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    elevation_m: float | None = None
    vs30_m_s: float | None = None
    description: str = ""
    stated_distance_km: float | None = None


@dataclass(frozen=True)
class Sensor(_Facts):
    """How one channel senses the motion.

    Attributes:
        azimuth_deg: Where a positive value points, clockwise from north.
        dip_deg: Down from the horizontal, as in SEED: -90 is up.
        depth_m: Below the surface.
        location: SEED's code for one of a station's places.
        response: Which is still in the samples; None where it is flat or not known.
        flat_above_hz: For a short-period sensor whose response is not known, where its sensitivity begins to hold.
        transient_below_hz: For a seismometer that saturated, the frequency below which its slow swing hides the ground.
        offset_removed: What was subtracted from the digitiser's counts, in the record's units.
        count_size: What one of those counts is worth, in the same units.
    """

    azimuth_deg: float | None = None
    dip_deg: float | None = None
    depth_m: float | None = None
    location: str = ""
    response: Response | None = None
    flat_above_hz: float | None = None
    transient_below_hz: float | None = None
    offset_removed: float | None = None
    count_size: float | None = None

    @property
    def position(self) -> dict[str, float | None]:
        """As the files of results give it."""
        return {"azimuth_deg": self.azimuth_deg, "dip_deg": self.dip_deg, "depth_m": self.depth_m}


class Window(NamedTuple):
    """The samples of a channel that hold its event, in which its ground motion is measured.

    Attributes:
        fades: The samples over which each end is faded; none where that is the record's own end.
        noise: The start and stop of the samples of noise before the event.
        snr: The event's largest running RMS over the RMS of that noise, or else of a steady end, if there is enough.
        ends_soon: Whether the record ends before the slower waves have surely passed.
    """

    start: int
    stop: int
    fades: tuple[int, int]
    noise: tuple[int, int]
    snr: float | None
    ends_soon: bool


class Input(NamedTuple):
    """A file that a record was made from."""

    file: str
    sha256: str


@dataclass(frozen=True)
class Source(_Facts):
    """Where samples came from, and what their provider did to them.

    Attributes:
        raw: Whether the format holds samples as they were digitised, with no baseline correction.
        corrected: Whether the provider says that it has removed the baseline and filtered the record.
        highpass_hz, lowpass_hz: The corners of the provider's filter.
        file: Its path among the files that were read together.
        inputs, inventory, catalog: The files that gave the samples, the response and the event.
        uncovered_samples: Those that no segment or row of the file covers.
        event_in_header: Whether the origin time is the file's own, and not a catalogue's.
        as_chosen: Whether the user chose the part, or vouched for it, so that no window is looked for.
        notes: The user's own entries of `Record.metadata`. Nothing depends on them.
    """

    format: str = ""
    raw: bool = False
    corrected: bool = False
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    file: str = ""
    inputs: tuple[Input, ...] = ()
    inventory: Input | None = None
    catalog: Input | None = None
    uncovered_samples: int | None = None
    event_in_header: bool = False
    as_chosen: bool = False
    notes: dict[str, str | float] = field(default_factory=dict, hash=False)


def epicentral_distance_km(event: Event, site: Site) -> float | None:
    """As it is stated, or else along a great circle."""
    if site.stated_distance_km is not None or not (corners := _corners(event, site)):
        return site.stated_distance_km
    north, east, other_north, other_east = corners
    haversine = math.sin((north - other_north) / 2) ** 2
    haversine += math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * math.asin(min(math.sqrt(haversine), 1.0))


def hypocentral_distance_km(event: Event, site: Site) -> float | None:
    distance_km = epicentral_distance_km(event, site)
    depth_km = ASSUMED_DEPTH_KM if event.depth_km is None else event.depth_km
    return None if distance_km is None else math.hypot(distance_km, depth_km)


def back_azimuth_deg(event: Event, site: Site) -> float | None:
    """The direction from the station to the epicentre, clockwise from north."""
    if not (corners := _corners(event, site)):
        return None
    north, east, own_north, own_east = corners
    across = math.cos(north) * math.sin(east - own_east)
    along = math.cos(own_north) * math.sin(north) - math.sin(own_north) * math.cos(north) * math.cos(east - own_east)
    return math.degrees(math.atan2(across, along)) % 360


def _corners(event: Event, site: Site) -> list[float] | None:
    """The latitudes and longitudes of both, in radians."""
    degrees = [event.latitude_deg, event.longitude_deg, site.latitude_deg, site.longitude_deg]
    return None if None in degrees else [math.radians(angle or 0) for angle in degrees]
