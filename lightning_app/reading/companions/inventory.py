"""What inventories say of a channel: where it is, which way it points, and what its counts are worth at each time."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from obspy import Inventory, UTCDateTime, read_inventory

from lightning_app.reading.channel import Channel
from lightning_app.reading.companions.calibration import Calibration, calibration, has_gain
from lightning_app.reading.companions.search import STATIONS, as_input, kind, remembered
from lightning_app.reading.options import sample_at
from lightning_app.records import Fault, Finding, Flag, Input, InputError, Quantity, Sensor, Site, option

EVER = 1e18  # in POSIX seconds, for an epoch that is left open
SLACK_S = 1.0  # many epochs end at 23:59:59


@dataclass(frozen=True, eq=False)
class Epoch:
    """A channel for a span of POSIX times. An ObsPy Response that was attached to a Trace has no `entry`."""

    response: Any
    start_s: float = -EVER
    end_s: float = EVER
    entry: Any = None
    file: Input | None = None


def epochs(sources: Iterable[Any], seed_id: str, begins: UTCDateTime, ends: UTCDateTime) -> list[Epoch]:
    """A channel's epochs from the one in which it `begins`, in order of time. Those with a gain are preferred."""
    station, seed_id = seed_id.rsplit(".", 3)[1], _plain(seed_id)
    listed = [epoch for source in sources for epoch in _index(source, station).get(seed_id, ())]
    during = [epoch for epoch in listed if epoch.start_s <= ends.timestamp and epoch.end_s > begins.timestamp]
    during = [epoch for epoch in during if has_gain(epoch.response)] or during
    during.sort(key=lambda epoch: (epoch.start_s, -len(epoch.response.response_stages) if epoch.response else 0))
    return during if during and during[0].start_s <= begins.timestamp + SLACK_S else []


def located(channel: Channel, epoch: Epoch) -> Channel:
    """With the coordinates and the orientation that the inventory gives, in place of the header's."""
    entry = epoch.entry
    if entry is None:
        return channel
    site, sensor = Site(), Sensor(entry.azimuth, entry.dip)
    if entry.latitude or entry.longitude:  # formats that have no coordinates give zeros
        site = Site("", "", entry.latitude, entry.longitude, entry.elevation)
        sensor = replace(sensor, depth_m=entry.depth)
    source = replace(channel.source, inventory=epoch.file)
    return replace(channel, site=channel.site | site, sensor=channel.sensor | sensor, source=source)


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
        gain_changes=tuple(changes),
        sensor=replace(channel.sensor, response=first.response, flat_above_hz=first.flat_above_hz),
    ).flagged(*dict.fromkeys(flags))


@lru_cache(maxsize=256)  # a batch reads each file twice
def _calibration(epoch: Epoch, code: str, dt_s: float, quantity: Quantity | None) -> Calibration:
    return calibration(epoch.response, code, dt_s, quantity)


def _angles(epoch: Epoch) -> tuple[float | None, float | None]:
    return epoch.entry.azimuth, epoch.entry.dip


def _same_shape(one: Calibration, other: Calibration) -> bool:
    if one.unit.label != other.unit.label or one.response is None or other.response is None:
        return one.unit.label == other.unit.label and one.response is other.response
    band_hz = one.response.frequency_hz[-1] * np.geomspace(1e-3, 0.5, 30)
    return np.allclose(one.response.at(band_hz), other.response.at(band_hz), rtol=0.05, atol=0)


def _index(source: Any, station: str) -> dict[str, list[Epoch]]:
    """The epochs by their SEED ids. Parsing is slow, so a StationXML that lacks the station is passed over."""
    if isinstance(source, Inventory):
        return _by_id(source, None)
    if not isinstance(source, Path):
        raise InputError(f"{option('inventory')} takes StationXML files, folders of them, or ObsPy Inventories")
    if kind(source) == STATIONS and station.upper() not in _station_codes(source):
        return {}
    return _read(source)


@remembered(files=100_000)
def _station_codes(path: Path) -> set[str]:
    codes = re.findall(rb"Station\s[^>]*?\bcode\s*=\s*[\"']([^\"']*)", path.read_bytes())
    return {code.decode(errors="replace").strip().upper() for code in codes}


@remembered(files=32)
def _read(path: Path) -> dict[str, list[Epoch]]:
    format = "STATIONXML" if kind(path) == STATIONS else None
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # a name might pass for a URL
            return _by_id(read_inventory(file, format), as_input(path))
    except Exception:  # each of ObsPy's parsers fails in its own way
        raise InputError(f"the inventory {path} is not readable StationXML; download it again") from None


def _by_id(inventory: Inventory, file: Input | None) -> dict[str, list[Epoch]]:
    found: dict[str, list[Epoch]] = {}
    for seed_id, entry in _entries(inventory):
        start_s = -EVER if entry.start_date is None else entry.start_date.timestamp
        end_s = EVER if entry.end_date is None else entry.end_date.timestamp
        found.setdefault(_plain(seed_id), []).append(Epoch(entry.response, start_s, end_s, entry, file))
    return found


def _entries(inventory: Inventory) -> Iterator[tuple[str, Any]]:
    for network in inventory:
        for station in network:
            for entry in station:
                yield f"{network.code}.{station.code}.{entry.location_code}.{entry.code}", entry


def _plain(seed_id: str) -> str:
    """An empty location code is also written as blanks or dashes."""
    return seed_id.upper().replace(" ", "").replace(".--.", "..")
