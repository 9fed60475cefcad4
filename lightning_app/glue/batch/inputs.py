"""What a batch's files hold, without their samples, and which of them make one recording."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lightning_app.reading import read
from lightning_app.reading.assembly.siblings import cross_checked, is_decimated_copy, is_saturated
from lightning_app.reading.companions.search import companions_of, files_named, remembered
from lightning_app.reading.options import Options
from lightning_app.records import InputError, Record, Recording
from lightning_app.records.grouping import Label, named, together
from lightning_app.writing.manifests import sha256


@dataclass(frozen=True)
class Part:
    """The channels that one file holds of one recording.

    Attributes:
        name: Tells it from the file's other parts. That of a file's only part is its `Record.name`.
        places: Where its channels come among the file's.
        companions: The path and hash of each StationXML or QuakeML file that was found and used for it.
        recording: The name of the recording, which `group` settles.
        saturated: Whether a channel of it is clipped.
        witnesses: The parts of a clipped recording that this is a decimated copy of, which `group` settles too.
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
    saturated: bool = False
    witnesses: tuple["Part", ...] = ()
    broken_members: str = ""

    @property
    def components(self) -> tuple[str, ...]:
        return tuple(label.component for label in self.labels)


Group = tuple[Part, ...]

# A file is surveyed, and then needed again for each of its recordings, so a process keeps what it read last.
SAMPLES_KEPT = 4_000_000
_kept: dict[str, list[Record]] = {}


_companion_hash = remembered(files=100_000)(sha256)


def survey(path: Path, reading: Mapping[str, Any]) -> list[Part]:
    """Read a file and describe the recordings in it."""
    records = read(path, **reading)
    used = {record.metadata.get(key) for record in records for key in ("inventory_file", "event_file")}
    found = [file for file in companions_of(path, reading.get("companions", ())) if file.name in used]
    companions = tuple((file, _companion_hash(file)) for file in found)
    broken = str(records[0].metadata.get("broken_members", ""))
    parts = [
        replace(part, companions=companions, broken_members=broken and f"{path}: {broken}")
        for part in describe(path, sha256(path), records)
    ]
    _keep(_version(parts[0], reading), records, is_needed_again=len(parts) > 1)
    return parts


def describe(path: Path, digest: str, records: Sequence[Record]) -> list[Part]:
    labels = [Label.of(record, path) for record in records]
    found, uses = together(labels), Counter[str]()
    parts = []
    for members in found:
        name = members.name if len(found) > 1 else labels[0].name
        uses[name] += 1
        unique = name if uses[name] == 1 else f"{name}-{uses[name]}"
        places = tuple(map(labels.index, members.labels))
        saturated = any(is_saturated(records[place]) for place in places)
        parts.append(Part(path, digest, unique, members.labels, places, saturated=saturated))
    return parts


def group(parts: Iterable[Part]) -> list[Group]:
    """The parts of each recording, in an order that depends only on their paths."""
    owners = {label: part for part in sorted(parts, key=lambda part: (part.path, part.name)) for label in part.labels}
    groups = [
        tuple(
            replace(part, recording=members.name, instrument=members.instrument)
            for part in dict.fromkeys(owners[label] for label in members.labels)
        )
        for members in together(list(owners))
    ]
    saturated = defaultdict(list)
    for members in groups:
        if any(part.saturated for part in members):
            saturated[members[0].labels[0].station].append(members)
    return [tuple(_witnessed(part, saturated[part.labels[0].station]) for part in members) for members in groups]


def _witnessed(part: Part, saturated: Sequence[Group]) -> Part:
    for members in saturated:
        if any(is_decimated_copy(own, label) for own in part.labels for other in members for label in other.labels):
            part = replace(part, witnesses=(*part.witnesses, *members))
    return part


def record_name(members: Group) -> str:
    return members[0].recording


def stamp_of(members: Group, stamp: str) -> str:
    """The settings' stamp with the hashes of companions and witnesses, so that a change in one redoes the recording."""
    digests = {digest for part in members for _, digest in part.companions}
    digests |= {witness.sha256 for part in members for witness in part.witnesses}
    return "+".join([stamp, *sorted(digests)])


def files_by_hash(reading: Mapping[str, Any]) -> dict[str, str]:
    """The options that name files, with each file as its name and hash."""
    files = {"inventory": files_named(reading.get("inventory"), None), "event": files_named(None, reading.get("event"))}
    return {
        name: ", ".join(f"{path.name}@{_companion_hash(path)[:12]}" for path in paths)
        for name, paths in files.items()
        if paths
    }


def read_recording(members: Group, reading: Mapping[str, Any]) -> Recording:
    """A group's recording, with its channels in the order of the parts and their `components`."""
    channels = []
    witnesses = dict.fromkeys(witness for part in members for witness in part.witnesses)
    for part in (*members, *witnesses):
        version, companions = _version(part, reading), [file for file, _ in part.companions]
        records = _kept.pop(version, None) or read(part.path, **{**reading, "companions": companions})
        if len(records) > len(part.places):
            _keep(version, records, is_needed_again=True)
        chosen = [records[place] for place in part.places if place < len(records)]
        if tuple(record.component for record in chosen) != part.components:
            raise InputError(f"{part.path} changed while it was being read; run the command again")
        channels += chosen
    options = Options(**{name: value for name, value in reading.items() if value is not None})
    own = cross_checked(channels, options)[: sum(len(part.places) for part in members)]
    return named(Recording(tuple(own), members[0].recording, members[0].instrument))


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
