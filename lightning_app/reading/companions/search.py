"""Which of the user's files describe records: those that are named so, lie among the inputs, or lie beside them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from xml.parsers import expat

from lightning_app.reading.archives import MAX_BYTES, heads, unpack
from lightning_app.reading.companion import ANY_STATION, Companion, Companions
from lightning_app.reading.companions.catalogs import events_in
from lightning_app.reading.companions.kinds import HEAD_BYTES, Unreadable, content_of, described, kind_of
from lightning_app.reading.folders import find_files, gmprocess_event_of
from lightning_app.records import InputError

# Of the thousands of files that may lie beside a record, these need not be opened.
RECORD_SUFFIXES = (".mseed", ".miniseed", ".ms", ".msd", ".sac", ".at2", ".npy")
NOTE = re.compile(r"readme|licen[cs]e|\.(md|pdf|html|log|png)$", re.IGNORECASE)  # what is packed with responses
WANTED = {"inventory": "StationXML", "event": "QuakeML"}


class Inputs(NamedTuple):
    """The files of records, what describes them, and the error of each such file that is broken."""

    files: list[Path]
    companions: Companions
    broken: Mapping[Path, InputError]


def gather(paths: Sequence[Path], reading: Mapping[str, Any]) -> Inputs:
    """What lies among `paths` and below them. The records' files come in the order of `paths`."""
    named = named_companions(reading).files
    in_options = {Path(file.stored_in).resolve() for file in named}
    given = {file: _companions_in(file) for path in paths for file in find_files([path])}
    among = {file: found for file, found in given.items() if not (in_options and file.resolve() in in_options)}
    full_seed = {file for file, found in given.items() if any(each.has_samples for each in found)}
    files = [file for file in given if among.get(file) == () or file in full_seed]
    if not files:
        besides = " but those of stations' responses or of events" if given else ""
        raise InputError(f"there are no files to read in {', '.join(map(str, paths))}{besides}")
    inside = [file for found in among.values() for file in found]
    one_by_one = set(find_files(path for path in paths if not path.is_dir())).intersection(files)
    above = filter(None, map(gmprocess_event_of, {file.parent for file in files}))
    beside = [file for path in {*_beside(one_by_one), *above} if path not in given for file in _companions_in(path)]
    broken = {Path(file.path): Unreadable(file) for file in (*named, *inside) if _is_broken(file)}
    return Inputs(files, Companions([*named, *at_home(sorted([*inside, *beside]), files)]), broken)


def at_home(companions: Iterable[Companion], records: Iterable[PurePath]) -> Iterator[Companion]:
    """A catalogue in a folder with no records below it belongs to the nearest folder above that has some."""
    with_records = {above for folder in {record.parent for record in records} for above in (folder, *folder.parents)}
    for file in companions:
        homes = (str(folder) for folder in PurePath(file.path).parents if folder in with_records)
        yield file._replace(home=next(homes, file.home)) if file.home else file


def named_companions(reading: Mapping[str, Any]) -> Companions:
    """The files behind the options `inventory` and `event`."""
    paths = [(option, path) for option in WANTED for path in listed(reading.get(option)) if is_path(path)]
    return Companions(file for option, path in paths for file in _named(Path(path), option))


def files_by_hash(reading: Mapping[str, Any]) -> dict[str, str]:
    """The options that name files, with each file as its name and hash, and each ObsPy object as its kind."""
    files = (reading.get("companions") or named_companions(reading)).options
    shown = {option: [type(each).__name__ for each in objects_in(reading.get(option))] for option in WANTED}
    joined = {option: ", ".join(filter(None, [files.get(option), *kinds])) for option, kinds in shown.items()}
    return {option: text for option, text in joined.items() if text}


def objects_in(given: Any) -> list[Any]:
    """What an option holds besides paths."""
    return [each for each in listed(given) if not is_path(each)]


def listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _named(path: Path, option: str) -> list[Companion]:
    if path.is_dir():
        found = [file for inside in find_files([path]) for file in _companions_in(inside)]
        if not (found := [file for file in found if (file.home if option == "event" else file.stations)]):
            raise InputError(f"there is no {WANTED[option]} in {path}; give the file, or the folder that holds it")
    elif path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= MAX_BYTES:
        path = path.absolute()
        found = list(_companions_in(path)) or [described(path, path, unpack(path.name, path.read_bytes())[0][1])]
        for file in filter(_is_broken, found):
            raise Unreadable(file)
    else:
        raise InputError(f"the {WANTED[option]} {path} cannot be opened; check the path")
    if option == "event":
        return [file._replace(named=True, stations=(), home=str(path)) for file in found]
    # Poles and zeros with no comments may be meant for any station.
    loose = {file: (ANY_STATION,) for file in found if file.format == "SACPZ" and not path.is_dir()}
    return [file._replace(named=True, home="", stations=loose.get(file, file.stations)) for file in found]


def _beside(files: Iterable[Path]) -> Iterator[Path]:
    for folder in {file.parent for file in files}:
        with suppress(OSError):
            names = os.listdir(folder)  # noqa: PTH208 (a Path for each of thousands of files is slow)
            others = (name for name in names if not (name.startswith(".") or name.lower().endswith(RECORD_SUFFIXES)))
            yield from map(folder.joinpath, others)


def _companions_in(path: Path) -> tuple[Companion, ...]:
    try:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        return _looked_into(path, version) if status.st_size <= MAX_BYTES and path.is_file() else ()
    except OSError:
        return ()  # if it is an input, it is reported as any record that cannot be read


@lru_cache(maxsize=100_000)
def _looked_into(path: Path, version: object) -> tuple[Companion, ...]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if kind_of(head):
            return (described(path, path, head + file.read()),)
    try:
        members = unpack(path.name, path.read_bytes()) if _packs_companions_alone(path) else []
    except InputError:
        return ()  # as above
    inside = ((path.joinpath(*name.parts[1:]), content) for name, content in members if kind_of(content))
    return tuple(described(member, path, content) for member, content in inside)


def _packs_companions_alone(path: Path) -> bool:
    """An archive that holds records too keeps its companions to itself."""
    found = False
    for name, head in heads(path, HEAD_BYTES):
        if kind_of(head):
            found = True
        elif not NOTE.search(name):
            return False
    return found


@lru_cache(maxsize=100_000)
def _is_broken(file: Companion) -> bool:
    """As far as can be told quickly. An inventory is parsed in full only when a record needs it."""
    try:
        if file.home:
            events_in(file)
        elif file.format.endswith(("ML", "XSEED")):
            expat.ParserCreate().Parse(content_of(file), True)
    except (Unreadable, expat.ExpatError):
        return True
    return False
