"""From a file, an archive's files, or consecutive files to records."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lightning_app.reading.archives import unpack
from lightning_app.reading.assembly.channels import NoChannel, assemble
from lightning_app.reading.channel import Channel
from lightning_app.reading.companion import Companions
from lightning_app.reading.companions.events import Stretch, event_during
from lightning_app.reading.companions.kinds import described, kind_of
from lightning_app.reading.companions.search import at_home
from lightning_app.reading.consecutive import Extent, consecutive
from lightning_app.reading.files import channels_in, content_of
from lightning_app.reading.options import Options, is_date, nothing_inside, window_s
from lightning_app.records import CutShort, Finding, Flag, Input, InputError, Record

MEMBERS_LISTED = 3
POSIX_ZERO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, eq=False)
class Opened:
    """What a file stores, before any damage is looked for.

    Attributes:
        name: That of its records.
        options: With the companions as this file sees them.
        members: For an archive, each of its files or why that cannot be read.
    """

    path: Path
    name: str
    options: Options
    input: Input
    channels: Sequence[Channel] = ()
    members: "dict[Path, Opened | InputError] | None" = None

    @property
    def all_channels(self) -> list[Channel]:
        members = [member for member in (self.members or {}).values() if isinstance(member, Opened)]
        return [channel for file in (self, *members) for channel in file.channels]


def opened(path: Path, options: Options) -> Opened:
    """An `InputError` names the file, the cause and the remedy."""
    real = path.parent.resolve() / path.name
    try:
        stored = content_of(path)
        file = Opened(path, "", options, Input(path.name, hashlib.sha256(stored).hexdigest()))
        members = unpack(path.name, stored)
        if len(members) == 1 and not members[0][0].parent.parts:  # a plain file, perhaps compressed
            ((name, content),) = members
            return _with_channels(replace(file, name=name.stem), real, content)
        return _with_members(file, real, {real.joinpath(*name.parts[1:]): content for name, content in members})
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def extents_of(file: Opened) -> Iterator[Extent[Path]]:
    """Of its channels that another file may continue, as far as they lie between the dates that the user chose."""
    options = file.options
    dates = {name: getattr(options, name) if is_date(getattr(options, name)) else None for name in ("start", "end")}
    from_s, to_s = window_s(Options(**dates), POSIX_ZERO)  # type: ignore[arg-type]
    download = next(iter(options.companions.own_catalogs()), [])[:1]
    for channel in file.channels:
        if _may_be_continued(channel):
            assert channel.segments and channel.dt_s
            start_s, end_s = channel.segments.span_s
            stretch = Stretch(channel.site, max(start_s, from_s), min(end_s, to_s))
            rate = f"{channel.segments.traces[0].stats.sampling_rate:.2g}"  # a clock may be slightly off
            identity = (channel.component, channel.source.format, rate, channel.event, *download)
            identity += _sensor_of(channel) if options.start == dates["start"] else ()
            if stretch.start_s < stretch.end_s:
                event = event_during(stretch, options)
                yield Extent(file.path, identity, stretch.start_s, stretch.end_s, channel.dt_s, event)


def records_of(files: Sequence[Opened], detect: bool = True) -> list[Record]:
    """Those of one file, or of `consecutive` ones. Without `detect` they are only good for their labels."""
    try:
        return _from_archive(files[0], detect) if files[0].members is not None else _assembled(files, detect)
    except InputError as error:
        raise type(error)(f"{files[0].path}: {error}") from None


def broken_files(records: Sequence[Record], path: Path) -> dict[Path, InputError]:
    """The files that the records of `path` went without, each with its error."""
    broken = {}
    for flag in (flag for record in records for flag in record.flags):
        if flag.code == Finding.BROKEN_MEMBERS:
            broken[path] = InputError(f"{path}: {flag.details['errors']}")
        elif flag.code == Finding.BROKEN_COMPANION:
            broken[Path(flag.details["file"])] = InputError(flag.details["error"])
    return broken


def _may_be_continued(channel: Channel) -> bool:
    return bool(channel.segments and channel.site.station)


def _sensor_of(channel: Channel) -> tuple[Any, ...]:
    """What tells another sensor from another gain. It is not looked up for a file that ends before `start`."""
    sensor = channel.sensor
    corner = sensor.response and f"{sensor.response.flat_band_hz[0]:.1g}"
    return channel.unit.label, sensor.azimuth_deg, sensor.dip_deg, corner


def _with_channels(file: Opened, real: Path, content: bytes) -> Opened:
    options = replace(file.options, companions=file.options.companions.seen_from(real))
    return replace(file, options=options, channels=channels_in(content, options))


def _with_members(archive: Opened, real: Path, contents: dict[Path, bytes]) -> Opened:
    """An archive is a folder, whose files' paths lead through it."""
    companions = {path: described(path, real, content) for path, content in contents.items() if kind_of(content)}
    others = [path for path in contents if path not in companions or companions[path].has_samples]
    options = archive.options
    if own := list(at_home(companions.values(), others)):
        options = replace(options, companions=Companions([*own, *options.companions.files]))
    # A record is named after its file, and after its folders too where another folder has that name.
    uses = Counter(stem for _, stem in {(path.parent, path.stem) for path in others})
    members: dict[Path, Opened | InputError] = {}
    for path in others:
        inside = path.relative_to(real)
        name = ".".join([*inside.parts[:-1], path.stem]) if uses[path.stem] > 1 else path.stem
        try:
            members[inside] = _with_channels(Opened(inside, name, options, archive.input), path, contents[path])
        except InputError as error:
            members[inside] = error
    return replace(archive, members=members)


def _assembled(files: Sequence[Opened], detect: bool) -> list[Record]:
    first, options = files[0], files[0].options
    if first.channels and all(map(_may_be_continued, first.channels)) and not any(extents_of(first)):
        raise NoChannel(nothing_inside())  # an archive's other days
    channels = first.channels if len(files) == 1 else _joined(files)
    # A header's peak is checked only after the search for damage, and may show that the file is of no use.
    if not (detect or any(channel.stated_peak for channel in channels)):
        options = replace(options, detect=False)
    inputs = tuple(dict.fromkeys(file.input for file in files))
    records = assemble(channels, first.name, options)
    return [replace(record, source=replace(record.source, inputs=inputs)) for record in records]


def _joined(files: Sequence[Opened]) -> list[Channel]:
    """The channels that one file would give, if it held all their segments."""
    from lightning_app.reading.formats.traces import rejoined

    pieces = defaultdict(list)
    for channel in (channel for file in files for channel in file.channels):
        pieces[channel.component].append(channel)
    return [rejoined(pieces[component], files[0].options) for component in sorted(pieces)]


def _from_archive(archive: Opened, detect: bool) -> list[Record]:
    """Providers pack notes, plots and spectra with their records, so what cannot be read is only reported."""
    members = archive.members or {}
    files = {path: member for path, member in members.items() if isinstance(member, Opened)}
    errors = {path: member for path, member in members.items() if isinstance(member, InputError)}
    records: list[Record] = []
    for paths in read_together(list(files), [extent for file in files.values() for extent in extents_of(file)]):
        try:
            records += _assembled([files[path] for path in paths], detect)
        except InputError as error:
            errors[paths[0]] = error
    unchosen = [error for error in errors.values() if isinstance(error, NoChannel)]
    if unchosen and not records:
        raise unchosen[0]
    failed = [(path, error) for path, error in errors.items() if error not in unchosen]
    failed.sort(key=lambda failure: not isinstance(failure[1], CutShort))
    listed = " | ".join(f"{path.as_posix()}: {error}" for path, error in failed[:MEMBERS_LISTED])
    if not records:
        raise InputError(f"none of the archive's {len(members)} file(s) is read as a record. {listed}".strip())
    if not failed:
        return records
    code = Finding.BROKEN_MEMBERS if isinstance(failed[0][1], CutShort) else Finding.UNREAD_MEMBERS
    return [record.flagged(Flag(code, {"count": len(failed), "errors": listed})) for record in records]


def read_together(paths: Sequence[Path], extents: Sequence[Extent[Path]]) -> list[tuple[Path, ...]]:
    """The paths in their order, each alone or with those that are consecutive to it."""
    joined = {path: files for files in consecutive(extents) for path in files}
    return list(dict.fromkeys(joined.get(path, (path,)) for path in paths))
