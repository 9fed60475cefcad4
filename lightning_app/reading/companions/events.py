"""Which earthquake a record is of, and what the user says of it and of the site."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lightning_app.reading.companion import Companion, Companions
from lightning_app.reading.companions.catalogs import events_in, events_of
from lightning_app.reading.companions.kinds import Unreadable
from lightning_app.reading.companions.search import objects_in
from lightning_app.reading.folders import GMPROCESS_EVENT
from lightning_app.reading.options import Options
from lightning_app.records import Event, Finding, Flag, Floats, Input, InputError, Record, Site, option
from lightning_app.records.facts import epicentral_distance_km

FASTEST_WAVES_KM_S = 14.0  # P waves from the far side of the Earth, as a speed along its surface, are about so fast
SLOWEST_WAVES_KM_S = 2.0
CODA_S = 60.0
SLACK_S = 10.0  # for clocks, locations and the ringing of a site
ASSUMED_DISTANCE_KM = 200.0  # of a station that has no coordinates
REACH_S = 600.0  # downloads of an event last up to ten minutes
ONSET = 4.0  # motion that grows by this factor is an arrival; noise and coda vary by less from second to second


class Listed(NamedTuple):
    """An event, with the file that lists it."""

    event: Event
    file: Input | None = None


@dataclass(frozen=True)
class Stretch:
    """Where and when something was recorded, in POSIX times."""

    site: Site
    start_s: float
    end_s: float

    def distance_km(self, event: Event) -> float | None:
        return epicentral_distance_km(event, replace(self.site, stated_distance_km=None))

    def passed_s(self, event: Event) -> float:
        """How long after the origin the slowest waves have passed."""
        away_km = self.distance_km(event)
        return (ASSUMED_DISTANCE_KM if away_km is None else away_km) / SLOWEST_WAVES_KM_S

    def meets(self, event: Event, reach_s: float = 0.0) -> bool:
        """Whether it comes within `reach_s` of the time from the event's origin to the end of its coda."""
        origin_s = event.origin_time.timestamp() if event.origin_time else math.inf
        if not self.start_s - 86_400 < origin_s <= self.end_s + reach_s:  # most of a catalogue needs no distance
            return False
        return self.start_s - reach_s <= origin_s + self.passed_s(event) + CODA_S

    def shaking(self, listed: Listed) -> float:
        """The logarithm of an amplitude, roughly as a local magnitude has it."""
        away_km = self.passed_s(listed.event) * SLOWEST_WAVES_KM_S
        return (listed.event.magnitude or 0) - 1.5 * math.log10(away_km + 10)


class _Motion:
    """What a dated record shows of the events that it may be of."""

    def __init__(self, record: Record) -> None:
        assert record.start_time
        start_s = record.start_time.timestamp()
        self.record, self.stretch = record, Stretch(record.site, start_s, start_s + record.values.size * record.dt_s)
        self.block = max(8, round(1 / record.dt_s))

    @cached_property
    def levels(self) -> Floats:
        """The median step in each second, which neither an offset nor a spike moves."""
        steps = np.abs(np.diff(self.record.values))
        levels = np.median(steps[: steps.size // self.block * self.block].reshape(-1, self.block), axis=1)
        return levels if (levels > 0).any() else np.ones(1)

    @property
    def has_onset(self) -> bool:
        return bool(np.nanmax(self.levels) > ONSET * np.median(self.levels[self.levels > 0][:3]))

    def peaks_with(self, listed: Listed) -> bool:
        """Whether its strongest motion is an arrival that comes while the event's waves pass."""
        event, stretch = listed.event, self.stretch
        assert event.origin_time
        peak_s = stretch.start_s + (np.nanargmax(self.levels) + 1) * self.block * self.record.dt_s
        first_s = (stretch.distance_km(event) or 0) / FASTEST_WAVES_KM_S
        rupture_s = 10 ** (min(event.magnitude or 0, 10) / 2 - 2.2)  # 2 s at magnitude 5, and 20 s at 7
        last_s = stretch.passed_s(event) + rupture_s + SLACK_S
        return self.has_onset and bool(first_s <= peak_s - event.origin_time.timestamp() <= last_s)

    def likeliest(self, events: Iterable[Listed], reach_s: float = 0.0) -> Listed | None:
        """Of the events that it meets, one that it peaks with; and of those, the one that should shake it most."""
        met = [listed for listed in events if self.stretch.meets(listed.event, reach_s)]
        fitting = list(filter(self.peaks_with, met)) if len(met) > 1 else []
        return max(fitting or met, key=self.stretch.shaking, default=None)


def with_event(record: Record, options: Options) -> Record:
    """The user's figures overrule a catalogue, which overrules the record's header."""
    if options.event is None:
        listed, flags = _found(record, options.companions)
    else:
        listed, flags = _chosen(record, _given(options))
    record = _of_event(record, listed).flagged(*flags)
    event = record.event
    if options.magnitude is not None:
        event = replace(event, magnitude=float(options.magnitude), magnitude_type="")
    site = record.site | Site(vs30_m_s=options.vs30_m_s, stated_distance_km=options.distance_km)
    return replace(record, event=event, site=site)


def of_one_event(channels: Sequence[Record]) -> list[Record]:
    """A recording's channels, all with the event of the longest that has one. A dead or short one may show none."""
    listed = [channel for channel in channels if channel.source.catalog]
    if not listed:
        return list(channels)
    lead = max(listed, key=lambda channel: channel.values.size * channel.dt_s)
    shared = Site(stated_distance_km=lead.site.stated_distance_km)
    amended = [_of_event(channel, Listed(lead.event, lead.source.catalog)) for channel in channels]
    return [replace(channel, site=channel.site | shared) for channel in amended]


def event_during(stretch: Stretch, options: Options) -> str:
    """The name of the event that the times alone speak for, among those that were given or are the folder's own."""
    own = [_readable(files) for files in options.companions.own_catalogs()]
    for events in own if options.event is None else [_given(options)]:
        if met := [listed for listed in events if stretch.meets(listed.event)]:
            return max(met, key=stretch.shaking).event.name
    return ""


def _of_event(record: Record, listed: Listed | None) -> Record:
    if listed is None:
        return record
    site = record.site
    if listed.event.latitude_deg is not None and site.latitude_deg is not None:
        site = replace(site, stated_distance_km=None)  # it was from the header's epicentre
    source = replace(record.source, catalog=listed.file, event_in_header=False)
    return replace(record, event=record.event | listed.event, site=site, source=source)


def _given(options: Options) -> list[Listed]:
    objects = [Listed(event) for given in objects_in(options.event) for event in events_of(given)]
    return [*_readable(options.companions.named_catalogs), *objects]


def _chosen(record: Record, given: Sequence[Listed]) -> tuple[Listed, list[Flag]]:
    if record.start_time and (listed := _Motion(record).likeliest(given)):
        return listed, []
    if len(given) != 1:
        raise InputError(
            f"none of the {len(given)} events given with {option('event')} fits the time of {record.component}; "
            "give a file with its event alone"
        )
    origin = record.start_time and given[0].event.origin_time
    return given[0], [Flag(Finding.EVENT_MISFIT, {"time": origin.isoformat()})] if origin else []


def _found(record: Record, companions: Companions) -> tuple[Listed | None, list[Flag]]:
    """A folder's own events come first. Another folder's is borrowed only if the record bears it out."""
    own = companions.own_catalogs()
    if record.start_time is None:  # only gmprocess's layout says that a folder's records are all of one event
        declared = (file for files in own[:1] for file in files if file.input.file == GMPROCESS_EVENT)
        return next(_readable(declared), None), []
    motion = _Motion(record)
    for files in own:
        events = list(_readable(files))
        # A record with no arrival of its own is a part of the download: its noise beforehand, or its late coda.
        part = motion.likeliest(events, REACH_S)
        if listed := motion.likeliest(events) or (part if part and not motion.has_onset else None):
            return listed, []
        if flags := list(_broken(files)):
            return None, flags
    listed = motion.likeliest(_readable(companions.other_catalogs()))
    return listed if listed and motion.peaks_with(listed) else None, []


def _readable(files: Iterable[Companion]) -> Iterator[Listed]:
    for file in files:
        with suppress(Unreadable):
            source = file.input
            yield from (Listed(event, source) for event in events_in(file))


def _broken(files: Iterable[Companion]) -> Iterator[Flag]:
    for file in files:
        try:
            events_in(file)
        except Unreadable as error:
            yield error.flag
