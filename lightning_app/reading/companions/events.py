"""The earthquake and the site of a record, from QuakeML and from the user."""

import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

from lightning_app.reading.companions.search import EVENTS, kind, remembered, sources_of
from lightning_app.reading.options import Options
from lightning_app.records import Event, InputError, Record, Site, option
from lightning_app.records.recording import Metadata, distance_km

SLOWEST_WAVES_KM_S = 2.0
CODA_S = 60.0
ASSUMED_DISTANCE_KM = 200.0  # of a station that has no coordinates


def with_event(record: Record, options: Options) -> Record:
    """The user's figures overrule a QuakeML file, which overrules the record's header."""
    metadata, findings = dict(record.metadata), list(record.findings)
    if options.event is not None:
        events = [event for source in sources_of(options.event, EVENTS) for event in _events(source)]
        event = _likeliest(events, record)
        if event is None and len(events) != 1:
            raise InputError(
                f"none of the {len(events)} events given with {option('event')} fits the time of {record.component}; "
                "give a file with its event alone"
            )
        if event is None and record.start_time and "origin_time" in events[0]:
            findings.append(f"The event's origin time, {events[0]['origin_time']}, does not fit the record's.")
        event = event or events[0]
    else:
        event = _likeliest(_found(options.companions), record)
    if event:
        if "event_latitude" in event and "station_latitude" in metadata:
            metadata.pop("epicentral_distance_km", None)  # it was from the header's epicentre
        metadata |= event
    if options.magnitude is not None:
        metadata.pop("magnitude_type", None)
    given = {
        "magnitude": options.magnitude,
        "epicentral_distance_km": options.distance_km,
        "vs30_m_s": options.vs30_m_s,
    }
    metadata |= {key: float(value) for key, value in given.items() if value is not None}
    return replace(record, metadata=metadata, findings=tuple(dict.fromkeys(findings)))


def _found(files: Iterable[Path]) -> Iterable[Metadata]:
    """A file that nobody named must not stop a record from being read."""
    for file in files:
        if kind(file) == EVENTS:
            try:
                yield from _events(file)
            except InputError:
                continue


def _likeliest(events: Iterable[Metadata], record: Record) -> Metadata | None:
    """Of the events whose waves pass the station during the record, the one that should shake it most."""
    if record.start_time is None:
        return None
    site, shaking = Site.of(record.metadata), []
    for facts in events:
        event = Event.of(facts)
        away_km = distance_km(event, site)
        away_km = ASSUMED_DISTANCE_KM if away_km is None else away_km
        late_s = (record.start_time - event.origin_time).total_seconds() if event.origin_time else math.inf
        if -record.values.size * record.dt_s <= late_s <= away_km / SLOWEST_WAVES_KM_S + CODA_S:
            # The logarithm of an amplitude, roughly as a local magnitude has it.
            shaking.append(((event.magnitude or 0) - 1.5 * math.log10(away_km + 10), facts))
    return max(shaking, key=lambda candidate: candidate[0])[1] if shaking else None


def _events(source: Any) -> list[Metadata]:
    if isinstance(source, Path):
        return _read(source)
    if not hasattr(source, "events") and not hasattr(source, "origins"):
        raise InputError(f"{option('event')} takes a QuakeML file, or an ObsPy Event or Catalog")
    return [_facts(event) for event in getattr(source, "events", [source])]


@remembered(files=10_000)
def _read(path: Path) -> list[Metadata]:
    from obspy import read_events

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # a name might pass for a URL
            catalog = read_events(file, format="QUAKEML")
    except Exception:  # ObsPy's parser fails in many ways
        raise InputError(f"the event file {path} is not readable QuakeML; download it again") from None
    return [{**_facts(event), "event_file": path.name} for event in catalog]


def _facts(event: Any) -> Metadata:
    """An ObsPy Event, under the keys of `Record.metadata`."""
    identifier = str(event.resource_id)
    asked_for = re.search(r"eventid=([^&]+)", identifier, re.IGNORECASE)
    facts = {"event": asked_for[1] if asked_for else identifier.rsplit("/", 1)[-1]}
    if origin := _preferred(event.origins, event.preferred_origin_id):
        facts["origin_time"] = origin.time and origin.time.datetime.replace(tzinfo=UTC).isoformat()
        facts |= {"event_latitude": origin.latitude, "event_longitude": origin.longitude}
        facts["event_depth_km"] = origin.depth and origin.depth / 1000
    if magnitude := _preferred(event.magnitudes, event.preferred_magnitude_id):
        facts |= {"magnitude": magnitude.mag, "magnitude_type": magnitude.magnitude_type}
    return {key: value for key, value in facts.items() if value is not None}


def _preferred(candidates: list[Any], identifier: object) -> Any:
    return max(candidates, key=lambda candidate: candidate.resource_id == identifier, default=None)
