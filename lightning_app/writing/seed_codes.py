"""A channel's codes at the lengths that miniSEED and SAC allow. Channels that differ keep codes that differ."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_app.records import Record

HASH_CHARACTERS = 5  # of 36 each: among a thousand long names, two agree once in 120 times
NOT_ALLOWED = re.compile(r"[^A-Za-z0-9/_-]")


class Codes(NamedTuple):
    network: str
    station: str
    location: str
    channel: str


WIDTHS = {"mseed": (2, 5, 2, 3), "sac": (8, 8, 8, 8)}


def own_codes(record: Record) -> Codes:
    place = record.site.network, record.site.station, record.sensor.location
    return Codes(*place, record.component.removeprefix(".".join(place) + "."))


def fitted_codes(record: Record, siblings: Sequence[Record], format: str, location: str | None = None) -> Codes:
    """`siblings` are the channels of the record's instrument, and `location` takes the place of its own."""
    network, station, its_location, _ = own_codes(record)
    location = its_location if location is None else location
    network_width, station_width, location_width, channel_width = WIDTHS[format]
    if not location and station_width < len(station) <= station_width + location_width and station.isalnum():
        station, location = station[:-2], station[-2:]  # as ObsPy converts K-NET's six characters
    return Codes(
        _fitted(network, network_width),
        _fitted(station, station_width),
        _fitted(location, location_width),
        _channel_code(record, siblings, channel_width),
    )


def _fitted(code: str, width: int) -> str:
    """Stations are exported apart, so only a hash of the whole name can keep them apart."""
    if len(code) <= width and not NOT_ALLOWED.search(code):
        return code
    digits = np.base_repr(int.from_bytes(hashlib.sha256(code.encode(errors="replace")).digest()[:16]), 36)
    return (alphanumeric(code)[: max(width - HASH_CHARACTERS, 0)] + digits[-HASH_CHARACTERS:])[:width]


def _channel_code(record: Record, siblings: Sequence[Record], width: int) -> str:
    """Its name cut short or, if that does not tell the instrument's channels apart, its number among them."""
    cut = {each.component: alphanumeric(each.component.rsplit(".")[-1])[:width] for each in (*siblings, record)}
    if len(set(cut.values())) == len(cut):
        return cut[record.component]
    return f"{list(cut).index(record.component) + 1:03}"


def alphanumeric(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9/]", "", text)
