"""What inventories say of a channel: where it is, which way it points, and what its counts are worth at each time."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from obspy import Inventory, UTCDateTime, read_inventory

from lightning_app.reading.channel import Channel
from lightning_app.reading.companion import Companion
from lightning_app.reading.companions import sacpz
from lightning_app.reading.companions.calibration import Calibration, calibration
from lightning_app.reading.companions.kinds import Unreadable, content_of
from lightning_app.reading.companions.search import objects_in
from lightning_app.reading.companions.stages import Chain, chain_of
from lightning_app.reading.options import Options, sample_at
from lightning_app.records import Fault, Finding, Flag, Input, InputError, Quantity, Sensor, Site, option

EVER = 1e18  # in POSIX seconds, for an epoch that is left open
CHANNELS_KEPT = 10_000  # a batch reads each file twice, and a channel's response takes some 20 kB
SLACK_S = 1.0  # many epochs end at 23:59:59
# The digitiser's gain, the overall one or a polynomial. Cut before these, a RESP file passes volts for counts.
RESP_REACHES_COUNTS = re.compile(rb"(?is:counts?\b.*?B058F04)|B058F03[^:]*: +0+\s|B062")

Entries = dict[str, list[tuple[Any, Any]]]  # ObsPy's Stations and Channels, by SEED id


@dataclass(frozen=True, eq=False)
class Epoch:
    """A channel for a span of POSIX times."""

    chain: Chain | None
    start_s: float = -EVER
    end_s: float = EVER
    site: Site = field(default_factory=Site)
    sensor: Sensor = field(default_factory=Sensor)
    file: Input | None = None


def epochs(options: Options, seed_id: str, begins: UTCDateTime, ends: UTCDateTime) -> list[Epoch]:
    """A channel's epochs from the one in which it `begins`, in order of time.

    They come from the inventories that were named or, if those give no gain, from the nearest found ones that do.

    Raises:
        Unreadable: No gain was found, and a file that may have held it is broken.
    """
    station = seed_id.rsplit(".", 3)[1]
    named = [file for file in options.companions.of_station(station) if file.named]
    best: list[Epoch] = []
    broken: list[Companion] = []
    for sources in ([*named, *objects_in(options.inventory)], *options.companions.found_inventories(station)):
        listed = [_epochs_in(source, _plain(seed_id)) for source in sources]
        broken += [source for source, found in zip(sources, listed, strict=True) if found is None]
        during = _during((epoch for found in listed for epoch in found or ()), begins, ends)
        if during and during[0].chain:
            return during
        best = best or during
    if broken:
        raise Unreadable(broken[0])
    return best


def _during(listed: Iterable[Epoch], begins: UTCDateTime, ends: UTCDateTime) -> list[Epoch]:
    """Those with a gain are preferred."""
    during = [epoch for epoch in listed if epoch.start_s <= ends.timestamp and epoch.end_s > begins.timestamp]
    during = [epoch for epoch in during if epoch.chain] or during
    during.sort(key=lambda epoch: (epoch.start_s, -len(epoch.chain.stages) if epoch.chain else 0))
    return during if during and during[0].start_s <= begins.timestamp + SLACK_S else []


def located(channel: Channel, epoch: Epoch) -> Channel:
    """With the site and the sensor's position that the inventory gives, in place of the header's."""
    source = replace(channel.source, inventory=epoch.file)
    return replace(channel, site=channel.site | epoch.site, sensor=channel.sensor | epoch.sensor, source=source)


def calibrated(
    channel: Channel, during: Sequence[Epoch], code: str, ends: UTCDateTime, quantity: Quantity | None
) -> Channel:
    """With the first epoch's calibration, and the gains of later ones."""
    assert channel.dt_s and channel.start_time
    first = _calibration(during[0], code, channel.dt_s, quantity)
    scale, changes, flags = first.unit.scale, [], list(first.flags)
    for earlier, epoch in pairwise(during):
        later = _calibration(epoch, code, channel.dt_s, quantity)
        after_s = epoch.start_s - channel.start_time.timestamp()
        if epoch.start_s < earlier.end_s - SLACK_S:
            if not np.isclose(later.unit.scale, scale, rtol=1e-3, atol=0):
                raise InputError(
                    f"the inventory has several sensitivities for {channel.component} on {ends.date}; "
                    "keep the right one"
                )
            continue
        if not (_same_shape(first, later) and _angles(epoch) == _angles(earlier)):
            raise InputError(
                f"the inventory changes the sensor of {channel.component} at {after_s:g} s; "
                f"read each side apart, with {option('start')} and {option('end')}"
            )
        flags += [flag for flag in later.flags if isinstance(flag.code, Fault)]
        if later.unit.scale != scale:
            flags.append(Flag(Finding.GAIN_CHANGE, {"factor": scale / later.unit.scale, "time_s": after_s}))
            scale = later.unit.scale
            changes.append((sample_at(after_s, channel.dt_s), scale / first.unit.scale))
    if (last_s := max(epoch.end_s for epoch in during)) < ends.timestamp - SLACK_S:
        flags.append(Flag(Finding.INVENTORY_ENDS, {"time": str(UTCDateTime(last_s))}))
    return replace(
        channel,
        unit=first.unit,
        quantity=first.quantity,
        digitiser_counts=True,
        zero_counts=first.zero_counts,
        gain_changes=tuple(changes),
        sensor=replace(channel.sensor, response=first.response, flat_above_hz=first.flat_above_hz),
    ).flagged(*dict.fromkeys(flags))


@lru_cache(maxsize=CHANNELS_KEPT)
def _calibration(epoch: Epoch, code: str, dt_s: float, quantity: Quantity | None) -> Calibration:
    assert epoch.chain
    return calibration(epoch.chain, code, dt_s, quantity)


def _angles(epoch: Epoch) -> tuple[float | None, float | None]:
    return epoch.sensor.azimuth_deg, epoch.sensor.dip_deg


def _same_shape(one: Calibration, other: Calibration) -> bool:
    if one.unit.label != other.unit.label or one.response is None or other.response is None:
        return one.unit.label == other.unit.label and one.response is other.response
    band_hz = one.response.frequency_hz[-1] * np.geomspace(1e-3, 0.5, 30)
    return np.allclose(one.response.at(band_hz), other.response.at(band_hz), rtol=0.05, atol=0)


def _epochs_in(source: Any, seed_id: str) -> list[Epoch] | None:
    """None for a file that is broken."""
    if isinstance(source, Companion):
        return _epochs_in_file(source, seed_id)
    if not isinstance(source, Inventory):
        raise InputError(f"{option('inventory')} takes StationXML files, folders of them, or ObsPy Inventories")
    return [_epoch(*entry, None) for entry in _by_id(source, seed_id.split(".")[-3]).get(seed_id, ())]


@lru_cache(maxsize=CHANNELS_KEPT)
def _epochs_in_file(file: Companion, seed_id: str) -> list[Epoch] | None:
    if file.format == "SACPZ":
        return _from_poles_and_zeros(file, seed_id)
    entries = _parsed(file)
    return None if entries is None else [_epoch(*entry, file.input) for entry in entries.get(seed_id, ())]


@lru_cache(maxsize=16)  # ObsPy's objects take far more memory than the epochs do
def _parsed(file: Companion) -> Entries | None:
    content = content_of(file)
    if file.format == "RESP" and not RESP_REACHES_COUNTS.search(content, content.rfind(b"B050F03")):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _by_id(read_inventory(io.BytesIO(content), file.format or None))
    except Exception:  # each of ObsPy's parsers fails in its own way
        return {} if file.has_samples else None  # many a full SEED volume has only a stub of a header


def _by_id(inventory: Inventory, only_station: str | None = None) -> Entries:
    found: Entries = {}
    for network in inventory:
        for station in network:
            for entry in station if only_station in (None, station.code.upper()) else ():
                seed_id = _plain(f"{network.code}.{station.code}.{entry.location_code}.{entry.code}")
                found.setdefault(seed_id, []).append((station, entry))
    return found


def _from_poles_and_zeros(file: Companion, seed_id: str) -> list[Epoch] | None:
    text = content_of(file).decode("latin_1")
    try:
        return [
            _commented_epoch(facts, chain, file.input)
            for facts, chain in sacpz.blocks(text)
            if sacpz.describes(facts, file, seed_id)
        ]
    except (ValueError, LookupError, TypeError):
        return None


def _commented_epoch(facts: dict[str, str], chain: Chain, file: Input) -> Epoch:
    """Its dip is left out, since some writers count that from the vertical and some from the horizontal."""

    def number(key: str) -> float | None:
        return float(found[0]) if (found := re.match(r"[-+]?\d+\.?\d*", facts.get(key, ""))) else None

    def time_s(key: str, otherwise: float) -> float:
        return UTCDateTime(facts[key]).timestamp if facts.get(key, "")[:4].isdigit() else otherwise

    site, sensor = Site(), Sensor()
    if number("LATITUDE") or number("LONGITUDE"):
        site = Site("", "", number("LATITUDE"), number("LONGITUDE"), number("ELEVATION"))
        sensor = Sensor(None if facts.get("CHANNEL", "").endswith("Z") else number("AZIMUTH"), None, number("DEPTH"))
    return Epoch(
        chain, time_s("START", time_s("EFFECTIVE", -EVER)), time_s("END", time_s("ENDDATE", EVER)), site, sensor, file
    )


def _epoch(station: Any, entry: Any, file: Input | None) -> Epoch:
    """Of an ObsPy Station and one of its Channels."""
    start_s = -EVER if entry.start_date is None else entry.start_date.timestamp
    end_s = EVER if entry.end_date is None else entry.end_date.timestamp
    site, sensor = Site(description=(station.site and station.site.name) or ""), Sensor(entry.azimuth, entry.dip)
    if entry.latitude or entry.longitude:  # formats that have no coordinates give zeros
        site |= Site("", "", entry.latitude, entry.longitude, entry.elevation)
        sensor = replace(sensor, depth_m=entry.depth)
    return Epoch(chain_of(entry.response), start_s, end_s, site, sensor, file)


def _plain(seed_id: str) -> str:
    """An empty location code is also written as blanks or dashes."""
    return seed_id.upper().replace(" ", "").replace(".--.", "..")
