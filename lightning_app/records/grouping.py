"""Which channels belong together. It goes by labels alone, so that a batch can decide without holding samples."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Self, TypeVar

from lightning_app.records.record import Record
from lightning_app.records.recording import Recording, Station

KIKNET_SENSORS = {"1": "borehole", "2": "surface"}
SEISMIC_CODE = re.compile(r"[FGDCESHBML][HLNGP][A-Z0-9]")

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Label:
    """What tells a channel from others.

    Attributes:
        file: Empty where only the name tells the channel's source.
        sensor: Which of the station's instruments, where the channel's name says: "HN", or "surface".
        version: What differs between a raw and a corrected copy.
        span_s: The POSIX times of its start and end, where known.
    """

    file: PurePath
    name: str
    component: str
    network: str
    station: str
    location: str
    sensor: str
    event: str
    version: tuple[str, bool]
    units: tuple[str, str]
    dt_s: float
    span_s: tuple[float, float] | None

    @classmethod
    def of(cls, record: Record, file: PurePath | None = None) -> Self:
        site, source = record.site, record.source
        start_s = record.start_time.timestamp() if record.start_time else None
        return cls(
            file=file or PurePath(source.file),
            name=record.name,
            component=record.component,
            network=site.network,
            station=site.station,
            location=record.sensor.location,
            sensor=_sensor(record.component, site.network) if site.station else "",
            event=record.event.name,
            version=(source.format, source.corrected),
            units=(record.quantity, record.units),
            dt_s=float(f"{record.dt_s:.7g}"),
            span_s=None if start_s is None else (start_s, start_s + record.values.size * record.dt_s),
        )

    @property
    def has_seed_id(self) -> bool:
        return self.component.startswith(f"{self.network}.{self.station}.{self.location}.")

    @property
    def instrument(self) -> str:
        if self.station and self.sensor not in ("", *KIKNET_SENSORS.values()):
            return f"{self.network}.{self.station}.{self.location}.{self.sensor}"
        return ".".join(filter(None, (self.network, self.station, self.location, self.sensor)))


@dataclass(frozen=True)
class Members:
    """A recording without its samples."""

    labels: tuple[Label, ...]
    name: str
    instrument: str


def recordings(records: Sequence[Record]) -> list[Recording]:
    """The records as recordings: each is of one instrument, has one time step, and overlaps in time.

    Recordings come in the order of their first channels, and hold the very records that were given.
    """
    by_label = {Label.of(record): record for record in records}
    return [
        Recording(tuple(by_label[label] for label in members.labels), members.name, members.instrument)
        for members in together(list(by_label))
    ]


def stations(found: Sequence[Recording]) -> list[Station]:
    """The recordings as stations, in the order of their first."""
    labels = [[Label.of(record) for record in recording] for recording in found]
    return [Station(tuple(found[index] for index in indices)) for indices in side_by_side(labels)]


def side_by_side(found: Sequence[Sequence[Label]]) -> list[list[int]]:
    """`stations`, for each recording's labels: the indices of those made at one site, of one event, at one time."""
    index = {labels[0]: number for number, labels in enumerate(found)}

    def site(labels: list[Label]) -> Hashable:
        first = labels[0]
        return (first.network, first.station, _event(labels)) if first.station and first.span_s else first

    piles: list[Iterable[list[Label]]] = []
    for alike in _sorted_by(map(list, found), site):
        for overlapping in _overlapping(alike):
            # Copies of one instrument in several folders are several downloads.
            copied = len({labels[0].instrument for labels in overlapping}) < len(overlapping)
            piles += _sorted_by(overlapping, lambda labels: labels[0].file.parent) if copied else [overlapping]
    return sorted(sorted(index[labels[0]] for labels in pile) for pile in piles)


def together(labels: Sequence[Label]) -> list[Members]:
    """`recordings`, for labels."""
    place = {label: index for index, label in enumerate(labels)}
    groups = [sorted(group, key=place.__getitem__) for group in _across_files(_within_files(labels))]
    groups.sort(key=lambda group: place[group[0]])
    instruments = [_instrument(group) for group in groups]
    stations = [_station(group) for group in groups]
    at_station = defaultdict(set)
    for station, instrument in zip(stations, instruments, strict=True):
        at_station[station].add(instrument)
    return [
        Members(tuple(group), _name(group, crowded=len(at_station[station]) > 1), instrument)
        for group, station, instrument in zip(groups, stations, instruments, strict=True)
    ]


def _sensor(component: str, network: str) -> str:
    code = component.rsplit(".", 1)[-1]
    if kiknet := re.fullmatch(r"(?:E-?W|N-?S|U-?D)([12])", code):
        return KIKNET_SENSORS[kiknet[1]]
    # Where nothing says that they are a SEED code, three letters may be a direction: DWN, LON or ENE.
    if network and code != component:
        return code[:2] if re.fullmatch(r"[A-Z]{2}[A-Z0-9]", code) else ""
    return code[:2] if SEISMIC_CODE.fullmatch(code) and (network or code != "ENE") else ""


def _station(group: Sequence[Label]) -> Hashable:
    folder = os.path.commonprefix([label.file.parent.parts for label in group])  # noqa: RUF071 (parts, not letters)
    return tuple(folder), group[0].network, group[0].station


def _event(group: Sequence[Label]) -> str:
    """A channel that is dead or short may have none."""
    return max(label.event for label in group)


def _within_files(labels: Iterable[Label]) -> Iterator[list[Label]]:
    """A source's channels belong together, as a table's or a structure's do, unless their codes say otherwise."""

    def source(label: Label) -> Hashable:
        instrument = label.instrument if label.has_seed_id else (label.station, label.sensor)
        return label.file, label.name, label.version, instrument, label.dt_s

    for alike in _sorted_by(labels, source):
        yield from _joined([[label] for label in alike])


def _across_files(parts: Iterable[list[Label]]) -> Iterable[list[Label]]:
    """Only files that say where and when they were recorded can join.

    Those of one folder join first. Then do channels that are still alone, as in an archive that has a folder for
    each: those of sibling folders, and at last any.
    """

    def origin(part: list[Label], folders_up: int | None) -> Hashable:
        first = part[0]
        can_join = first.span_s and len(part) == 1 if folders_up != 1 else first.span_s or first.event
        if not (first.station and can_join):
            return first
        folder, when = first.file.parts[:-folders_up] if folders_up else (), "" if first.span_s else first.event
        return folder, first.instrument, when, first.version, first.units, first.dt_s

    for folders_up in (1, 2, None):
        piles = _sorted_by(parts, partial(origin, folders_up=folders_up))
        parts = [joined for alike in piles for joined in _joined(alike)]
    return parts


def _sorted_by(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    piles = defaultdict(list)
    for item in items:
        piles[key(item)].append(item)
    return piles.values()


def _joined(parts: list[list[Label]]) -> Iterator[list[Label]]:
    """Join the parts that overlap in time. Where a component would come twice, only events say which go together."""
    for overlapping in _overlapping(parts):
        labels = [label for part in overlapping for label in part]
        if max(Counter(label.component for label in labels).values()) == 1:
            yield labels
        elif len(by_event := list(_sorted_by(overlapping, _event))) > 1:
            yield from (joined for of_one_event in by_event for joined in _joined(of_one_event))
        else:
            yield from overlapping


def _overlapping(parts: list[list[Label]]) -> Iterator[list[list[Label]]]:
    def shared_span_s(part: list[Label]) -> tuple[float, float]:
        starts_s, ends_s = zip(*(label.span_s or (-math.inf, math.inf) for label in part), strict=True)
        return max(starts_s), min(ends_s)

    found: list[list[Label]] = []
    shared_end_s = math.inf
    for part in sorted(parts, key=shared_span_s):
        start_s, end_s = shared_span_s(part)
        if start_s >= shared_end_s:
            yield found
            found, shared_end_s = [], math.inf
        found.append(part)
        shared_end_s = min(shared_end_s, end_s)
    yield found


def _instrument(group: Sequence[Label]) -> str:
    """A structure's sensors each have a location code of their own, and go by their station's name."""
    first = group[0]
    if all(label.instrument == first.instrument for label in group):
        return first.instrument
    return ".".join(filter(None, (first.network, first.station)))


def _name(group: Sequence[Label], crowded: bool) -> str:
    """What the names of its files share. At a station with several instruments, it says which this is."""
    first = group[0]
    if not (crowded or first.sensor in KIKNET_SENSORS.values()):
        return _shared([label.name for label in group])
    code = re.compile(rf"(?<![^\W_])({first.sensor})[A-Z0-9](?![^\W_])")
    name = _shared([code.sub(r"\1", label.name) if first.sensor else label.name for label in group])
    which = [word for word in (first.location, first.sensor) if word]
    return name if set(which) <= set(re.findall(r"[^\W_]+", name)) else ".".join([name, *which])


def _shared(names: Sequence[str]) -> str:
    """The words that the names share or, failing those, their first letters."""
    if len(set(names)) == 1:
        return names[0]
    words = [re.findall(r"[^\W_]+[\W_]*", name) for name in names]
    shared = "".join(column[0] for column in zip(*words, strict=False) if len(set(column)) == 1)
    return (shared or os.path.commonprefix(names)).rstrip("._- ") or min(names)  # noqa: RUF071 (names, not paths)
