"""StationXML and QuakeML files, which describe records rather than hold them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from lightning_app.reading.folders import find_files
from lightning_app.records import Input, InputError

STATIONS, EVENTS = "StationXML", "QuakeML"
SUFFIXES = (".xml", ".qml", ".quakeml", ".stationxml")
_ROOT = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*<.*?\b(FDSNStationXML|quakeml)[\s>]", re.DOTALL)

Parsed = TypeVar("Parsed")


def remembered(files: int) -> Callable[[Callable[[Path], Parsed]], Callable[[Path], Parsed]]:
    """Have a function read each file once in a process, and again only if the file has changed."""

    def decorate(parse: Callable[[Path], Parsed]) -> Callable[[Path], Parsed]:
        cached = lru_cache(files)(lambda path, *version: parse(path))

        @wraps(parse)
        def current(path: Path) -> Parsed:
            status = path.stat()
            return cached(path, status.st_ino, status.st_size, status.st_mtime_ns)

        return current

    return decorate


@remembered(files=100_000)
def as_input(path: Path) -> Input:
    with path.open("rb") as file:
        return Input(path.name, hashlib.file_digest(file, "sha256").hexdigest())


def kind(path: Path) -> str | None:
    """STATIONS or EVENTS, by the file's content."""
    try:
        return _kind(path) if path.is_file() else None
    except OSError:
        return None


@remembered(files=100_000)
def _kind(path: Path) -> str | None:
    with path.open("rb") as file:
        root = _ROOT.match(file.read(4096))
    return root and {b"FDSNStationXML": STATIONS, b"quakeml": EVENTS}[root[1]]


def gather(paths: Sequence[Path], inventory: Any, event: Any) -> tuple[list[Path], list[Path]]:
    """The records' files among `paths` and below them, in that order, and the companions that lie among them."""
    in_options = {path.resolve() for path in files_named(inventory, event)}
    files = dict.fromkeys(file for path in paths for file in find_files([path]))
    others = {file: None for file in files if kind(file) or file.resolve() in in_options}
    records = [file for file in files if file not in others]
    if not records:
        besides = " but those that describe stations or events" if others else ""
        raise InputError(f"there are no files to read in {', '.join(map(str, paths))}{besides}")
    return records, sorted(file for file in others if file.resolve() not in in_options)


def companions_of(path: Path, found: Iterable[Path]) -> list[Path]:
    """The companions in a file's own folder, and then those `found` elsewhere."""
    try:
        names = os.listdir(path.parent)  # noqa: PTH208 (a Path for each of thousands of files is slow)
    except OSError:
        names = []
    likely = sorted(name for name in names if name.lower().endswith(SUFFIXES) and not name.startswith("."))
    beside = filter(kind, map(path.parent.resolve().joinpath, likely))
    return list(dict.fromkeys([*beside, *map(Path, found)]))


def files_named(inventory: Any, event: Any) -> list[Path]:
    """The files behind the two options."""
    return [
        source for source in (*sources_of(inventory, STATIONS), *sources_of(event, EVENTS)) if isinstance(source, Path)
    ]


def files_by_hash(reading: Mapping[str, Any]) -> dict[str, str]:
    """The options that name files, with each file as its name and hash, and each ObsPy object as its kind."""

    def shown(source: Any) -> str:
        return f"{source.name}@{as_input(source).sha256[:12]}" if isinstance(source, Path) else type(source).__name__

    named = {"inventory": STATIONS, "event": EVENTS}
    sources = {name: sources_of(reading.get(name), wanted) for name, wanted in named.items()}
    return {name: ", ".join(map(shown, found)) for name, found in sources.items() if found}


def sources_of(given: Any, wanted: str) -> list[Any]:
    """An option's files and ObsPy objects, with each folder replaced by its files of the `wanted` kind."""
    sources: list[Any] = []
    for source in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if not isinstance(source, str | os.PathLike):
            sources.append(source)
        elif (path := Path(source)).is_dir():
            if not (inside := [file for file in find_files([path]) if kind(file) == wanted]):
                raise InputError(f"there is no {wanted} in {path}; give the file, or the folder that holds it")
            sources += inside
        elif path.is_file() and os.access(path, os.R_OK):
            sources.append(path)
        else:
            raise InputError(f"the {wanted} {path} cannot be opened; check the path")
    return sources
