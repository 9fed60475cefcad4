"""ASDF, as pyasdf and gmprocess write it: an HDF5 file of waveforms, with their StationXML and QuakeML."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence

import h5py
import numpy as np
from obspy import Trace, UTCDateTime, read_inventory

from lightning_app.reading.archives import MAX_BYTES
from lightning_app.reading.channel import Channel, left_out
from lightning_app.reading.companions.catalogs import events_in_content
from lightning_app.reading.companions.events import Listed, Stretch
from lightning_app.reading.formats.seismic import AGAIN
from lightning_app.reading.formats.traces import from_traces
from lightning_app.reading.options import Options
from lightning_app.records import CutShort, Event, InputError, Site

RAW_TAG = re.compile(r"(^|_)(raw|unprocessed)(_|$)")  # pyasdf's raw_recording, and gmprocess's EVENT_unprocessed


def parse(content: bytes, options: Options) -> list[Channel]:
    """Each channel as it was recorded. Its processed versions are read only where the file has no other."""
    try:
        with h5py.File(io.BytesIO(content)) as file, warnings.catch_warnings(action="ignore"):
            traces = _traces(file)
    except InputError:
        raise
    except Exception:  # HDF5 and ObsPy's parsers each fail in their own way
        raise CutShort(f"it is an ASDF file that is cut short or damaged; {AGAIN}") from None
    by_event, versions = defaultdict(list), defaultdict(set)
    for trace in traces:
        versions[trace.stats.event, trace.id].add(trace.stats.tag)
    skipped = set()
    for trace in traces:
        tags = versions[trace.stats.event, trace.id]
        if trace.stats.tag in (set(filter(RAW_TAG.search, tags)) or {min(tags)}):
            by_event[trace.stats.event].append(trace)
        elif not any(map(RAW_TAG.search, tags)):
            skipped.add(trace.stats.tag)
    flags = [left_out(f"The version {tag}", "only the first of a channel's tags is read") for tag in sorted(skipped)]
    return [channel.flagged(*flags) for its_own in by_event.values() for channel in from_traces(its_own, options)]


def _traces(file: h5py.File) -> list[Trace]:
    top = dict(_members(file))
    stations = [dict(_members(group)) for _, group in _members(top["Waveforms"])]
    datasets = [dataset for station in (*stations, top) for dataset in station.values() if hasattr(dataset, "nbytes")]
    if sum(dataset.nbytes for dataset in datasets) > MAX_BYTES:
        raise InputError(f"it unpacks to over the limit of {MAX_BYTES // 10**6:,} MB; save fewer stations to a file")
    events = events_in_content(quakeml, "QUAKEML") if (quakeml := _xml(top, "QuakeML")) else []
    traces = []
    for station in stations:
        stationxml = _xml(station, "StationXML")
        inventory = read_inventory(io.BytesIO(stationxml), "STATIONXML") if stationxml else None
        for name in sorted(station.keys() - {"StationXML"}):
            trace = _trace(name, station[name], events)
            trace.stats.inventory = inventory
            traces.append(trace)
    return traces


def _members(group: h5py.Group) -> Iterator[tuple[str, h5py.Group | h5py.Dataset]]:
    for name in group:
        member = None if isinstance(group.get(name, getlink=True), h5py.ExternalLink) else group[name]
        if member is None or (isinstance(member, h5py.Dataset) and (member.external or member.is_virtual)):
            raise InputError("it points to other files, which are not followed; give those files")
        yield name, member


def _xml(members: dict[str, h5py.Dataset], name: str) -> bytes:
    return members[name][()].tobytes().strip(b"\0 \n") if name in members else b""


def _trace(name: str, dataset: h5py.Dataset, events: Sequence[Event]) -> Trace:
    """Its name is ID__START__END__TAG."""
    seed_id, _, _, tag = name.split("__", 3)
    header = dict(zip(("network", "station", "location", "channel"), seed_id.split("."), strict=True))
    about = dataset.attrs
    times = {"starttime": UTCDateTime(ns=int(about["starttime"])), "sampling_rate": float(about["sampling_rate"])}
    trace = Trace(dataset[()], {**header, **times, "tag": tag, "_format": "ASDF"})
    stretch = Stretch(Site(), trace.stats.starttime.timestamp, trace.stats.endtime.timestamp)
    identifiers = re.split(r"[,/=&]", np.asarray(about.get("event_id", b""), "S").item().decode())
    fitting = [event for event in events if event.name in identifiers] or filter(stretch.meets, events)
    trace.stats.event = max(map(Listed, fitting), key=stretch.shaking, default=Listed(Event())).event
    return trace
