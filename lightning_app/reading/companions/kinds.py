"""The formats of responses and events, how each is told from its first bytes, and getting at a file's content."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from lightning_app.reading.archives import unpack
from lightning_app.reading.companion import ANY_STATION, Companion
from lightning_app.records import Finding, Flag, InputError

HEAD_BYTES = 4096


class Kind(NamedTuple):
    """A format, by ObsPy's name for it.

    Attributes:
        signature: What a file of it begins with.
        codes: Finds the stations' codes in a format of responses, far faster than parsing it.
    """

    format: str
    title: str
    signature: bytes
    codes: bytes | None = None
    has_events: bool = False


def _xml(root: bytes) -> bytes:
    return rb"\s*(<[?!](?s:.)*?>\s*)?<(\w+:)?" + root + rb"[\s>]"


_XML_CODES = rb"tation\s[^>]*?\bcode\s*=\s*[\"']([^\"']*)"
# Those that say most about a channel come first.
KINDS = (
    Kind("STATIONXML", "StationXML", _xml(b"FDSNStationXML"), _XML_CODES),
    Kind("QUAKEML", "QuakeML", _xml(b"quakeml"), has_events=True),
    Kind("JSON", "JSON of an event", rb'\s*\{(?=(?s:.)*"time")(?s:.)*("magnitude"|"mag")\s*:', has_events=True),
)
_SIGNATURES = [re.compile(rb"(\xef\xbb\xbf)?(?:" + kind.signature + b")") for kind in KINDS]


class Unreadable(InputError):
    """A file of responses or events that is cut short or damaged."""

    def __init__(self, file: Companion) -> None:
        super().__init__(file)
        self.file = file

    def __str__(self) -> str:
        title = next((kind.title for kind in KINDS if kind.format == self.file.format), "as a response or an event")
        return f"{self.file.path}: it is not readable {title}; download it again"

    @property
    def flag(self) -> Flag:
        return Flag(Finding.BROKEN_COMPANION, {"file": self.file.path, "error": str(self)})


def kind_of(content: bytes) -> Kind | None:
    head = content[:HEAD_BYTES]
    return next((kind for kind, signature in zip(KINDS, _SIGNATURES, strict=True) if signature.match(head)), None)


def described(path: PurePath, stored_in: Path, content: bytes) -> Companion:
    """One of no known kind is left to ObsPy, and may be of any station. Its events belong to its folder, for now."""
    kind, file = kind_of(content), Companion(str(path), str(stored_in), hashlib.sha256(content).hexdigest(), "")
    if kind is None:
        return file._replace(rank=len(KINDS), stations=(ANY_STATION,))
    file = file._replace(format=kind.format, rank=KINDS.index(kind), home=str(path.parent) * kind.has_events)
    if kind.codes is None:
        return file
    codes = {code.decode("latin_1").strip().upper() for code in re.findall(kind.codes, content)}
    return file._replace(stations=tuple(sorted(codes)) or (ANY_STATION,))


def content_of(file: Companion) -> bytes:
    try:
        stored = Path(file.stored_in)
        content = _members(stored, stored.stat().st_mtime_ns).get(file.sha256)
    except OSError:
        content = None
    if content is None:
        raise InputError(f"{file.stored_in} changed while it was being read; run the command again")
    return content


@lru_cache(maxsize=2)  # an archive's members are asked for one after another
def _members(path: Path, version: int) -> dict[str, bytes]:
    """By their hashes. An archive's records are left out."""
    members = [content for _, content in unpack(path.name, path.read_bytes())]
    wanted = members if len(members) == 1 else filter(kind_of, members)
    return {hashlib.sha256(content).hexdigest(): content for content in wanted}
