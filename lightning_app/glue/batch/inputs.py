"""What a batch's files hold, without their samples, and which of them make one station."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lightning_app.reading import read
from lightning_app.reading.assembly.channels import NoChannel
from lightning_app.reading.assembly.siblings import checked
from lightning_app.reading.companions.search import as_input, companions_of, files_by_hash
from lightning_app.reading.options import Options
from lightning_app.records import Finding, InputError, Record, Recording, Station
from lightning_app.records.grouping import Label, side_by_side, together


@dataclass(frozen=True)
class Part:
    """The channels that one file holds of one recording.

    Attributes:
        name: Tells it from the file's other parts. That of a file's only part is its `Record.name`.
        places: Where its channels come among the file's.
        companions: The path and hash of each StationXML or QuakeML file that was found and used for it.
        recording: The name of the recording, which `group` settles.
        broken_members: For an archive, the error for those of its records that are not whole.
    """

    path: Path
    sha256: str
    name: str
    labels: tuple[Label, ...]
    places: tuple[int, ...]
    companions: tuple[tuple[Path, str], ...] = ()
    recording: str = ""
    instrument: str = ""
    broken_members: str = ""

    @property
    def components(self) -> tuple[str, ...]:
        return tuple(label.component for label in self.labels)


Group = tuple[Part, ...]  # of one recording
StationFiles = tuple[Group, ...]

# A file is surveyed, and then needed again for each of its recordings, so a process keeps what it read last.
SAMPLES_KEPT = 4_000_000
_kept: dict[str, list[Record]] = {}


def survey(path: Path, reading: Mapping[str, Any]) -> list[Part]:
    """Read a file and describe the recordings in it."""
    records = read(path, **reading)
    used = {file for record in records for file in (record.source.inventory, record.source.catalog) if file}
    names = {file.file for file in used}
    found = (file for file in companions_of(path, reading.get("companions", ())) if file.name in names)
    companions = tuple((file, as_input(file).sha256) for file in found if as_input(file) in used)
    broken = (f"{path}: {flag.details['errors']}" for flag in records[0].flags if flag.code == Finding.BROKEN_MEMBERS)
    whole = Part(path, records[0].source.inputs[0].sha256, "", (), (), companions, broken_members=next(broken, ""))
    labels = [Label.of(record, path) for record in records]
    recordings, uses, parts = together(labels), Counter[str](), []
    for members in recordings:
        name = members.name if len(recordings) > 1 else labels[0].name
        uses[name] += 1
        unique = name if uses[name] == 1 else f"{name}-{uses[name]}"
        places = tuple(map(labels.index, members.labels))
        parts.append(replace(whole, name=unique, labels=members.labels, places=places))
    _keep(_version(whole, reading), records, is_needed_again=len(parts) > 1)
    return parts


def sorted_out(found: Iterable[tuple[Path, list[Part] | Exception]]) -> tuple[list[Part], list[tuple[Path, Exception]]]:
    """The parts of all files, and their failures. One may lack the chosen channels if another has them."""
    parts: list[Part] = []
    failures: list[tuple[Path, Exception]] = []
    unchosen = []
    for path, outcome in found:
        if isinstance(outcome, NoChannel):
            unchosen.append(outcome)
        elif isinstance(outcome, Exception):
            failures.append((path, outcome))
        else:
            parts += outcome
            failures += [(path, InputError(outcome[0].broken_members))] if outcome[0].broken_members else []
    if unchosen and not parts:
        raise unchosen[0]
    return parts, failures


def group(parts: Iterable[Part]) -> list[StationFiles]:
    """The parts of each recording of each station, in an order that depends only on their paths."""
    owners = {label: part for part in sorted(parts, key=lambda part: (part.path, part.name)) for label in part.labels}
    recordings = together(list(owners))
    groups = [
        tuple(
            replace(part, recording=members.name, instrument=members.instrument)
            for part in dict.fromkeys(owners[label] for label in members.labels)
        )
        for members in recordings
    ]
    stations = side_by_side([members.labels for members in recordings])
    return [tuple(groups[index] for index in indices) for indices in stations]


def stamp_of(members: Group, station: StationFiles, stamp: str) -> str:
    """The settings' stamp with the hashes of all else that a recording's numbers may depend on."""
    digests = {digest for other in station for part in other for _, digest in part.companions}
    digests |= {part.sha256 for other in station if other is not members for part in other}
    return "+".join([stamp, *sorted(digests)])


def read_station(station: StationFiles, reading: Mapping[str, Any]) -> Station:
    """With each recording's channels in the order of its parts and their `components`."""
    recordings = []
    for members in station:
        channels = tuple(record for part in members for record in _read_part(part, reading))
        recordings.append(Recording(channels, members[0].recording, members[0].instrument))
    options = Options(**{name: value for name, value in reading.items() if value is not None})
    return checked(Station(tuple(recordings)), options)


def _read_part(part: Part, reading: Mapping[str, Any]) -> list[Record]:
    version, companions = _version(part, reading), [file for file, _ in part.companions]
    records = _kept.pop(version, None) or read(part.path, **{**reading, "companions": companions})
    if len(records) > len(part.places):
        _keep(version, records, is_needed_again=True)
    chosen = [records[place] for place in part.places if place < len(records)]
    if tuple(record.component for record in chosen) != part.components:
        raise InputError(f"{part.path} changed while it was being read; run the command again")
    return chosen


def _version(part: Part, reading: Mapping[str, Any]) -> str:
    """All that decides what reading the part's file gives."""
    options = {**reading, **files_by_hash(reading), "companions": part.companions}
    return repr((part.path, part.sha256, sorted(options.items())))


def _keep(version: str, records: list[Record], is_needed_again: bool) -> None:
    """Let go of the oldest. A file of several recordings stays whatever its size, lest each read it again."""
    _kept[version] = records
    while sum(record.values.size for file in _kept.values() for record in file) > SAMPLES_KEPT:
        if len(_kept) == 1 and is_needed_again:
            return
        del _kept[next(iter(_kept))]
