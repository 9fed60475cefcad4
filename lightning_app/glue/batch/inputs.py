"""Which files a batch reads, and which of them hold channels of the same record."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_app.glue.reading import read
from lightning_app.numerics.record import Record


@dataclass(frozen=True)
class Part:
    """The channels that one file holds of one record, without their samples.

    Attributes:
        name: The `Record.name` of these channels.
        site: What the files of one record have in common; None where the file does not say where it is from.
        span_s: The first and last sample's POSIX times, where known.
    """

    path: Path
    sha256: str
    name: str
    components: tuple[str, ...]
    site: tuple[str, ...] | None = None
    span_s: tuple[float, float] | None = None


Group = tuple[Part, ...]


def find_files(paths: Iterable[Path], skip: Callable[[Path], bool]) -> list[Path]:
    """The named files and those below the named folders, each once, in an order that `paths` does not affect.

    Within folders, hidden entries and those that `skip` accepts are left out.
    """
    found = {file for path in paths for file in (_walk(path, skip) if path.is_dir() else [path])}
    # A link keeps its own name, which is the one the user knows.
    return sorted({file.parent.resolve() / file.name for file in found})


def _walk(folder: Path, skip: Callable[[Path], bool]) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if not os.access(entry, os.R_OK):
            yield entry  # to be reported, like any other file that cannot be read
        elif skip(entry):
            continue
        elif entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # a link may lead in a circle
            yield from _walk(entry, skip)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def survey(path: Path, reading: Mapping[str, Any]) -> list[Part]:
    """Read a file and describe the records in it."""
    by_name: dict[str, list[Record]] = defaultdict(list)
    for record in read(path, **reading):
        by_name[record.name].append(record)
    digest = sha256(path)
    return [describe(path, digest, channels) for channels in by_name.values()]


def describe(path: Path, digest: str, channels: Sequence[Record]) -> Part:
    first = channels[0]
    details = {key: str(first.metadata.get(key, "")) for key in ("format", "network", "station", "location", "event")}
    located = details["station"] and (first.start_time or details["event"])
    site = (str(path.parent), first.quantity, first.units, *details.values()) if located else None
    span_s = None
    if first.start_time:
        start_s = first.start_time.timestamp()
        span_s = (start_s, start_s + first.values.size * first.dt_s)
    return Part(path, digest, first.name, tuple(channel.component for channel in channels), site, span_s)


def group(parts: Iterable[Part]) -> list[Group]:
    """Join the parts that are from one folder, station and event and that overlap in time.

    Where a component would come twice, as with a raw and a corrected copy, nothing says which belong together,
    and each file stays a record of its own.
    """
    groups: list[Group] = []
    by_site: dict[tuple[Any, ...], list[Part]] = defaultdict(list)
    for part in parts:
        if part.site is None:
            groups.append((part,))
        else:
            by_site[*part.site, part.span_s is None].append(part)
    for neighbours in by_site.values():
        for together in _overlapping(neighbours):
            components = [component for part in together for component in part.components]
            if len(set(components)) == len(components):
                groups.append(tuple(sorted(together, key=_order)))
            else:
                groups.extend((part,) for part in together)
    return sorted(groups, key=lambda members: _order(members[0]))


def _order(part: Part) -> tuple[Path, str]:
    return part.path, part.name


def _overlapping(parts: list[Part]) -> Iterator[list[Part]]:
    together: list[Part] = []
    shared_end_s = float("inf")
    for part in sorted(parts, key=lambda part: (part.span_s or (), _order(part))):
        start_s, end_s = part.span_s or (0.0, float("inf"))
        if start_s >= shared_end_s:
            yield together
            together, shared_end_s = [], float("inf")
        together.append(part)
        shared_end_s = min(shared_end_s, end_s)
    yield together


def record_name(members: Group) -> str:
    """The words that the names of a record's files share or, failing those, their first letters."""
    names = [part.name for part in members]
    if len(set(names)) == 1:
        return names[0]
    words = [re.findall(r"[^\W_]+[\W_]*", name) for name in names]
    shared = "".join(column[0] for column in zip(*words, strict=False) if len(set(column)) == 1)
    return (shared or os.path.commonprefix(names)).rstrip("._- ") or names[0]  # noqa: RUF071 (names, not paths)
