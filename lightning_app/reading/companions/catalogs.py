"""The events that a file lists, or an ObsPy object."""

import io
import json
import re
import warnings
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from lightning_app.reading.companion import Companion
from lightning_app.reading.companions.kinds import Unreadable, content_of
from lightning_app.records import Event, InputError, option

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def events_in(file: Companion) -> list[Event]:
    if (events := _parsed(file)) is None:
        raise Unreadable(file)
    return events


def events_of(given: Any) -> list[Event]:
    if not hasattr(given, "events") and not hasattr(given, "origins"):
        raise InputError(f"{option('event')} takes a QuakeML file, or an ObsPy Event or Catalog")
    return [_facts(event) for event in getattr(given, "events", [given])]


def events_in_content(content: bytes, format: str) -> list[Event]:
    from obspy import read_events

    if format == "JSON":
        whole = json.loads(content)
        return list(map(_from_json, whole.get("features", [whole])))
    with warnings.catch_warnings(action="ignore"):
        events = events_of(read_events(_as_obspy_takes(content, format), format or None))
    # Where a format has no ids, ObsPy makes them up, anew in each process.
    stored = set(UUID.findall(content.decode("latin_1")))
    return [event if stored.issuperset(UUID.findall(event.name)) else _named_by_time(event) for event in events]


def _named_by_time(event: Event) -> Event:
    return replace(event, name=f"{event.origin_time:%Y%m%dT%H%M%S}" if event.origin_time else "")


@lru_cache(maxsize=100_000)
def _parsed(file: Companion) -> list[Event] | None:
    content = content_of(file)
    try:
        return events_in_content(content, file.format)
    except Exception:  # each of the parsers fails in its own way
        return None


def _as_obspy_takes(content: bytes, format: str) -> io.IOBase:
    if format in ("CSV", "EVENTTXT"):
        return io.StringIO(content.decode("utf_8_sig", "replace"))
    return io.BytesIO(_without_types(content) if format in ("QUAKEML", "SCML") else content)


def _without_types(content: bytes) -> bytes:
    """ObsPy drops an event whose type is not in the standard's list, such as "ice_quake"."""
    from lxml import etree

    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    for element in root.findall(".//{*}event/{*}type"):
        element.getparent().remove(element)
    return etree.tostring(root)


def _from_json(event: dict[str, Any]) -> Event:
    """A feature of the USGS's GeoJSON, or gmprocess's own few keys. Its event.json may be either."""
    if about := event.get("properties"):
        longitude, latitude, depth_km = event["geometry"]["coordinates"]
        time, magnitude, scale = datetime.fromtimestamp(about["time"] / 1000, UTC), about["mag"], about.get("magType")
    else:
        longitude, latitude, depth_km = event["longitude"], event["latitude"], event.get("depth_km", event.get("depth"))
        time, magnitude, scale = datetime.fromisoformat(event["time"]), event["magnitude"], event.get("magnitude_type")
    numbers = [None if number is None else float(number) for number in (magnitude, latitude, longitude, depth_km)]
    time = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    return Event(str(event["id"]), time, *numbers, magnitude_type=str(scale or ""))  # type: ignore[arg-type,misc]


def _facts(event: Any) -> Event:
    """Of an ObsPy Event."""
    identifier = str(event.resource_id)
    asked_for = re.search(r"eventid=([^&]+)", identifier, re.IGNORECASE)
    facts = Event(asked_for[1] if asked_for else identifier.removesuffix("/event").rsplit("/", 1)[-1])
    if origin := _preferred(event.origins, event.preferred_origin_id):
        time = origin.time and origin.time.datetime.replace(tzinfo=UTC)
        facts |= Event("", time, None, origin.latitude, origin.longitude, origin.depth and origin.depth / 1000)
    if magnitude := _preferred(event.magnitudes, event.preferred_magnitude_id):
        facts |= Event(magnitude=magnitude.mag, magnitude_type=magnitude.magnitude_type or "")
    return facts


def _preferred(candidates: list[Any], identifier: object) -> Any:
    return max(candidates, key=lambda candidate: candidate.resource_id == identifier, default=None)
