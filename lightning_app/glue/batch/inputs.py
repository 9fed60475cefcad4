"""What a batch's files hold, without their samples, and which of them make one station."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lightning_app.glue.batch.workers import attempt
from lightning_app.reading.assembly.channels import NoChannel
from lightning_app.reading.companions.search import Inputs
from lightning_app.reading.consecutive import Extent
from lightning_app.reading.options import Options
from lightning_app.reading.sources import Opened, broken_files, extents_of, opened, read_together, records_of
from lightning_app.reading.stations import settled
from lightning_app.records import InputError, Record, Recording, Station
from lightning_app.records.grouping import Label, side_by_side, together

Files = tuple[tuple[Path, str], ...]  # each path with its hash


@dataclass(frozen=True)
class Part:
    """The channels that one file, or several consecutive ones, hold of one recording.

    Attributes:
        name: Tells it from the file's other parts. That of a file's only part is its `Record.name`.
        places: Where its channels come among the file's.
        companions: The hash of each file that gave its responses or its event.
        recording: The name of the recording, which `group` settles.
    """

    files: Files
    name: str
    labels: tuple[Label, ...]
    places: tuple[int, ...]
    companions: frozenset[str] = frozenset()
    recording: str = ""
    instrument: str = ""

    @property
    def path(self) -> Path:
        return self.files[0][0]

    @property
    def components(self) -> tuple[str, ...]:
        return tuple(label.component for label in self.labels)


class Survey(NamedTuple):
    """Of a file, or of consecutive ones. One that fails on its own may still be read together with others."""

    files: Files = ()
    parts: Sequence[Part] = ()
    extents: Sequence[Extent] = ()
    errors: Mapping[Path, Exception] = {}


Group = tuple[Part, ...]  # of one recording
StationFiles = tuple[Group, ...]
Runner = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[tuple[int, Any]]]  # as `Workers.run`

# A file is surveyed, and then needed again for each of its recordings, so a process keeps what it read last.
SAMPLES_KEPT = 4_000_000
_kept: dict[tuple[Files, str], tuple[Any, int]] = {}  # an opened file or its records, with the count of samples


def _one_by_one(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> Iterable[tuple[int, Any]]:
    return enumerate(attempt(partial(function, *task)) for task in tasks)


def surveyed(
    found: Inputs, reading: Mapping[str, Any], run: Runner = _one_by_one
) -> tuple[list[Part], dict[Path, Exception]]:
    """The parts of all files, and an error for each that failed. One may lack what was chosen if another has it."""
    options = Options(**{**reading, "companions": found.companions})

    def surveys_of(sets: Sequence[Files]) -> dict[tuple[Path, ...], Survey]:
        done = {}
        for index, outcome in run(survey, [(files, options) for files in sets]):
            paths = tuple(path for path, _ in sets[index])
            done[paths] = outcome if isinstance(outcome, Survey) else Survey(errors={paths[0]: outcome})
        return done

    surveys = surveys_of([((path, ""),) for path in found.files])
    sets = read_together(found.files, [extent for each in surveys.values() for extent in each.extents])
    surveys |= surveys_of([tuple(surveys[path,].files[0] for path in paths) for paths in sets if len(paths) > 1])
    parts = [part for paths in sets for part in surveys[paths].parts]
    errors = {**found.broken, **{path: error for paths in sets for path, error in surveys[paths].errors.items()}}
    unchosen = [error for error in errors.values() if isinstance(error, NoChannel)]
    if unchosen and not parts:
        raise unchosen[0]
    return parts, {path: error for path, error in errors.items() if not isinstance(error, NoChannel)}


def survey(given: Files, options: Options) -> Survey:
    """Describe the recordings in a file, or in consecutive ones. The search for damage waits for their jobs."""
    files = [_opened(path, digest, options) for path, digest in given]
    stored = tuple((file.path, file.input.sha256) for file in files)
    path, extents = files[0].path, list(extents_of(files[0]))
    for file, known in zip(files, stored, strict=True):
        _keep(((known,), f"opened with {options}"), file, file.all_channels)
    try:
        records = records_of(files, detect=False)
    except InputError as error:
        return Survey(stored, (), extents, {path: error})
    used = (file for record in records for file in (record.source.inventory, record.source.catalog) if file)
    whole = Part(stored, "", (), (), frozenset(file.sha256 for file in used))
    places = {Label.of(record, path): place for place, record in enumerate(records)}
    recordings, uses, parts = together(list(places)), Counter[str](), []
    for members in recordings:
        name = members.name if len(recordings) > 1 else records[0].name
        uses[name] += 1
        unique = name if uses[name] == 1 else f"{name}-{uses[name]}"
        own = tuple(places[label] for label in members.labels)
        parts.append(replace(whole, name=unique, labels=members.labels, places=own))
    return Survey(stored, parts, extents, broken_files(records, path))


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
    digests = {digest for other in station for part in other for digest in part.companions}
    digests |= {digest for other in station if other is not members for part in other for _, digest in part.files}
    return "+".join([stamp, *sorted(digests)])


def read_station(station: StationFiles, reading: Mapping[str, Any]) -> Station:
    """With each recording's channels in the order of its parts. `reading` holds the batch's companions."""
    options = Options(**reading)
    recordings = []
    for members in station:
        channels = tuple(record for part in members for record in _read_part(part, options))
        recordings.append(Recording(channels, members[0].recording, members[0].instrument))
    return settled(Station(tuple(recordings)), options)


def _read_part(part: Part, options: Options) -> list[Record]:
    key = (part.files, f"read with {options}")
    records = _taken(key) or records_of([_opened(path, digest, options) for path, digest in part.files])
    if len(records) > len(part.places):
        _keep(key, records, records, is_needed_again=True)
    chosen = [records[place] for place in part.places if place < len(records)]
    if tuple(record.component for record in chosen) != part.components:
        raise InputError(f"{part.path} cannot be read as it was at first; run the command again")
    return chosen


def _opened(path: Path, digest: str, options: Options) -> Opened:
    """`digest` is empty the first time."""
    file = _taken((((path, digest),), f"opened with {options}")) or opened(path, options)
    if digest not in ("", file.input.sha256):
        raise InputError(f"{path} changed while it was being read; run the command again")
    return file


def _taken(key: tuple[Files, str]) -> Any:
    return _kept.pop(key, [None])[0]


def _keep(key: tuple[Files, str], what: Any, channels: Iterable[Any], is_needed_again: bool = False) -> None:
    """Let go of the oldest. A file of several recordings stays whatever its size, lest each read it again."""
    _kept[key] = what, sum(channel.values.size for channel in channels)
    samples = sum(count for _, count in _kept.values())
    while samples > SAMPLES_KEPT and not (is_needed_again and len(_kept) == 1):
        samples -= _kept.pop(next(iter(_kept)))[1]
