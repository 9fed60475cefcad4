"""The earthquake and the site of a record, from QuakeML and from the user."""

import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

from lightning_app.reading.companions.search import EVENTS, as_input, kind, remembered, sources_of
from lightning_app.reading.options import Options
from lightning_app.records import Event, Finding, Flag, Input, InputError, Record, Site, option
from lightning_app.records.facts import epicentral_distance_km

SLOWEST_WAVES_KM_S = 2.0
CODA_S = 60.0
ASSUMED_DISTANCE_KM = 200.0  # of a station that has no coordinates


class Listed(NamedTuple):
    """An event, with the file that lists it."""

    event: Event
    file: Input | None = None


def with_event(record: Record, options: Options) -> Record:
    """The user's figures overrule a QuakeML file, which overrules the record's header."""
    if options.event is None:
        listed = _likeliest(_found(options.companions), record)
    else:
        given = [each for source in sources_of(options.event, EVENTS) for each in _events(source)]
        listed = _likeliest(given, record)
        if listed is None and len(given) != 1:
            raise InputError(
                f"none of the {len(given)} events given with {option('event')} fits the time of {record.component}; "
                "give a file with its event alone"
            )
        if listed is None and record.start_time and (origin := given[0].event.origin_time):
            record = record.flagged(Flag(Finding.EVENT_MISFIT, {"time": origin.isoformat()}))
        listed = listed or given[0]
    event, site, source = record.event, record.site, record.source
    if listed:
        event, source = event | listed.event, replace(source, catalog=listed.file)
        if listed.event.latitude_deg is not None and site.latitude_deg is not None:
            site = replace(site, stated_distance_km=None)  # it was from the header's epicentre
    if options.magnitude is not None:
        event = replace(event, magnitude=float(options.magnitude), magnitude_type="")
    site |= Site(vs30_m_s=options.vs30_m_s, stated_distance_km=options.distance_km)
    return replace(record, event=event, site=site, source=source)


def _found(files: Iterable[Path]) -> Iterable[Listed]:
    """A file that nobody named must not stop a record from being read."""
    for file in files:
        if kind(file) == EVENTS:
            try:
                yield from _events(file)
            except InputError:
                continue


def _likeliest(events: Iterable[Listed], record: Record) -> Listed | None:
    """Of the events whose waves pass the station during the record, the one that should shake it most."""
    if record.start_time is None:
        return None
    site, shaking = replace(record.site, stated_distance_km=None), []
    for listed in events:
        event = listed.event
        away_km = epicentral_distance_km(event, site)
        away_km = ASSUMED_DISTANCE_KM if away_km is None else away_km
        late_s = (record.start_time - event.origin_time).total_seconds() if event.origin_time else math.inf
        if -record.values.size * record.dt_s <= late_s <= away_km / SLOWEST_WAVES_KM_S + CODA_S:
            # The logarithm of an amplitude, roughly as a local magnitude has it.
            shaking.append(((event.magnitude or 0) - 1.5 * math.log10(away_km + 10), listed))
    return max(shaking, key=lambda candidate: candidate[0])[1] if shaking else None


def _events(source: Any) -> list[Listed]:
    if isinstance(source, Path):
        return _read(source)
    if not hasattr(source, "events") and not hasattr(source, "origins"):
        raise InputError(f"{option('event')} takes a QuakeML file, or an ObsPy Event or Catalog")
    return [Listed(_facts(event)) for event in getattr(source, "events", [source])]


@remembered(files=10_000)
def _read(path: Path) -> list[Listed]:
    from obspy import read_events

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # a name might pass for a URL
            catalog = read_events(file, format="QUAKEML")
    except Exception:  # ObsPy's parser fails in many ways
        raise InputError(f"the event file {path} is not readable QuakeML; download it again") from None
    return [Listed(_facts(event), as_input(path)) for event in catalog]


def _facts(event: Any) -> Event:
    """Of an ObsPy Event."""
    identifier = str(event.resource_id)
    asked_for = re.search(r"eventid=([^&]+)", identifier, re.IGNORECASE)
    facts = Event(asked_for[1] if asked_for else identifier.rsplit("/", 1)[-1])
    if origin := _preferred(event.origins, event.preferred_origin_id):
        time = origin.time and origin.time.datetime.replace(tzinfo=UTC)
        facts |= Event("", time, None, origin.latitude, origin.longitude, origin.depth and origin.depth / 1000)
    if magnitude := _preferred(event.magnitudes, event.preferred_magnitude_id):
        facts |= Event(magnitude=magnitude.mag, magnitude_type=magnitude.magnitude_type or "")
    return facts


def _preferred(candidates: list[Any], identifier: object) -> Any:
    return max(candidates, key=lambda candidate: candidate.resource_id == identifier, default=None)
