"""The formats of responses and events, how each is told from its first bytes, and getting at a file's content."""

import hashlib
import re
from codecs import BOM_UTF8
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from lightning_app.reading.archives import unpack
from lightning_app.reading.companion import ANY_STATION, Companion
from lightning_app.reading.companions.sacpz import words_of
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


def _events(format: str, title: str, signature: bytes) -> Kind:
    return Kind(format, title, signature, has_events=True)


_XML_CODES = rb"tation\s[^>]*?\bcode\s*=\s*[\"']([^\"']*)"
_SACPZ = rb"([ \t\r]*(\*.*)?\n)*[ \t]*(ZEROS|POLES|CONSTANT)[ \t]+[-+\d]"
_JSON = rb'(?s:\s*\{(?:.*"properties"\s*:\s*\{[^{}]*"mag"|(?=[^{\[]*"latitude")[^{\[]*"magnitude"))'
_LINES = rb"(.*\n){0,20}?"
# Those that say most about a channel come first.
KINDS = (
    Kind("STATIONXML", "StationXML", _xml(b"FDSNStationXML"), _XML_CODES),
    Kind("SCML", "SeisComP XML", _xml(b"seiscomp"), _XML_CODES, has_events=True),
    Kind("INVENTORYXML", "ArcLink XML", _xml(b"inventory") + rb"[^>]*geofon", _XML_CODES),
    Kind("SEED", "SEED", rb"\d{6}V 0(05|08|10)", rb"\d{6}S 050.{4}(.{5})"),
    Kind("XSEED", "XML-SEED", _xml(b"xseed"), rb"<station_call_letters>([^<]*)"),
    Kind("RESP", "RESP", rb"(\s|#[^\r\n]*+)*+B050F03", rb"B050F03 +Station:[ \t]*(\S+)"),
    Kind("SACPZ", "SAC poles and zeros", _SACPZ, rb"\* *STATION\b(?: *\(\w+\))?[ :\t]*(\w+)"),
    Kind("STATIONTXT", "FDSN text of channels", rb"(?i:# ?network *\| *station *\| *location)", rb"\n[^|]*\|([^|]*)\|"),
    _events("QUAKEML", "QuakeML", _xml(b"quakeml")),
    _events("JSON", "JSON of an event", _JSON),
    _events("EVENTTXT", "FDSN text of events", rb"# ?EventID *\| *Time"),
    _events("CSV", "CSV of events", rb"id,time,lat,lon,dep,"),
    _events("CMTSOLUTION", "CMTSOLUTION", rb".*\nevent name:"),
    _events("NDK", "NDK", rb".*\n.*\nCENTROID:"),
    _events("NORDIC", "Nordic", rb" \d{4} [ \d]{4} [ \d]{4} [ \d.]{4}.[LRD].{57}1\r?\n"),
    _events("NLLOC_HYP", "NonLinLoc", rb'NLLOC "'),
    _events("IMS10BULLETIN", "IMS bulletin", _LINES + rb"DATA_TYPE BULLETIN IMS1"),
    _events("GSE2", "GSE bulletin", _LINES + rb"DATA_TYPE BULLETIN GSE2"),
    _events("MCHEDR", "PDE bulletin", rb"HY\d{8} \d{6}\."),
    _events("SCARDEC", "SCARDEC", rb"\d{4}( \d\d){4} +[\d.]+( +-?[\d.]+){2}\s*\n *[\d.]+ \S+E\+\d+( +-?[\d.]+){7}\s"),
    _events("HYPODDPHA", "hypoDD phases", rb"# +\d{4}( +\d\d?){4}( +-?[\d.]+){8} +\d+\s"),
    _events("FNETMT", "F-net catalogue", rb"Search Result\s+Search Condition"),
    _events("EVT", "Seismic Handler events", rb"Event ID +: "),
    _events(
        "ZMAP",
        "ZMAP",
        rb"(-?\d{1,3}\.\d+\t){2}(19|20)\d\d(\.\d+)?(\t\d\d?){2}(\t(-?[\d.]+|NaN)){2}(\t\d\d?){2}\t[\d.]+\s",
    ),
)
SEED_DATA = re.compile(rb"(?s:.{256})+?\d{6}[DRQM][ \0]")  # its blocks are a multiple of 256 bytes long
_SIGNATURES = [re.compile(rb"(\xef\xbb\xbf)?(?:" + kind.signature + b")") for kind in KINDS]


class Unreadable(InputError):
    """A file of responses or events that is cut short or damaged."""

    def __init__(self, file: Companion) -> None:
        super().__init__(file)
        self.file = file

    def __str__(self) -> str:
        title = next((kind.title for kind in KINDS if kind.format == self.file.format), "metadata")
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
    # SeisComP XML may hold stations, events or both.
    has_events = kind.has_events and (kind.codes is None or bool(re.search(rb"[<:]event\s", content)))
    codes = {code.decode("latin_1").strip().upper() for code in re.findall(kind.codes, content)} if kind.codes else ()
    has_samples = kind.format == "SEED" and bool(SEED_DATA.match(content))
    if kind.codes and not (codes or has_events or has_samples):
        codes = {*words_of(path.name)} if kind.format == "SACPZ" else {ANY_STATION}
    return file._replace(
        format=kind.format,
        rank=KINDS.index(kind),
        stations=tuple(sorted(codes)),
        home=str(path.parent) if has_events else "",
        has_samples=has_samples,
    )


def content_of(file: Companion) -> bytes:
    try:
        stored = Path(file.stored_in)
        content = _members(stored, stored.stat().st_mtime_ns).get(file.sha256)
    except OSError:
        content = None
    if content is None:
        raise InputError(f"{file.stored_in} changed while it was being read; run the command again")
    return content.removeprefix(BOM_UTF8)


@lru_cache(maxsize=2)  # an archive's members are asked for one after another
def _members(path: Path, version: int) -> dict[str, bytes]:
    """By their hashes. An archive's records are left out."""
    members = [content for _, content in unpack(path.name, path.read_bytes())]
    wanted = members if len(members) == 1 else filter(kind_of, members)
    return {hashlib.sha256(content).hexdigest(): content for content in wanted}
