"""Reading a file, whose format is told by its content."""

import os
import re
from pathlib import Path
from typing import Any

from lightning_app.glue.reading.assembly import assemble
from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats import PROVIDERS, npy
from lightning_app.glue.reading.options import Options
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Record

MAX_FILE_BYTES = 500_000_000
HEAD_BYTES = 8192
# K-NET, SLIST and TSPAIR, Seismic Handler, GSE, and alphanumeric SAC (14 rows of reals, then one of integers).
OBSPY_TEXT = re.compile(
    r"\AOrigin Time {2}|\ATIMESERIES |\ADELTA: |^WID[12] |"
    r"\A( *-?\d*\.\d\S*( +-?\d*\.\d\S*){4} *\n){14} *-?\d+( +-?\d+){4} *\n",
    re.MULTILINE,
)
NOT_RECORDS = {
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"): "it is compressed; unpack it first",
    (b"\xd0\xcf\x11\xe0",): "it is an old Office file; save it as .xlsx or CSV",
    (b"\xff\xfe", b"\xfe\xff"): "it is UTF-16 text; save it as UTF-8",
    (b"<?xml", b"<FDSN"): "it is XML, not a record; if it is StationXML, give it with --inventory",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "it is a web page, not a record; download the record again",
    (b"\x89HDF",): "it is HDF5 or netCDF, not a record; lightning_app.load opens a result",
}


def read(path: str | os.PathLike[str], **options: Any) -> list[Record]:
    """Read every channel of a file, in SI units where they are known, with its damage marked.

    Args:
        path: A provider's file, anything that ObsPy reads, a table or a .npy array.
        **options: dt_s, units, quantity, inventory, channels, start, end, missing, fill_value, clip, detect and
            blank_lines, as described by `lightning_app.glue.reading.options.Options`.

    Raises:
        InputError: The message names the file, the cause and the remedy.
    """
    path = Path(path)
    chosen = Options(**{name: value for name, value in options.items() if value is not None})
    try:
        return assemble(_channels(_content(path), chosen), path.stem, chosen)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _content(path: Path) -> bytes:
    if path.suffix.lower() in (".wfdisc", ".qhd"):
        raise InputError("it only points to other files, which are not followed; convert it to miniSEED with ObsPy")
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise InputError(f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB a file; split it")
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise InputError(f"{str(error.strerror).lower()}; check the path") from None


def _channels(content: bytes, options: Options) -> list[Channel]:
    # pandas and ObsPy each take a good part of a second to import, so a file pays only for its own.
    if not content.strip():
        raise InputError("the file is empty; export or download it again")
    for signatures, reason in NOT_RECORDS.items():
        if content.startswith(signatures):
            raise InputError(reason)
    if content.startswith(b"\x93NUMPY"):
        return npy.parse(content, options)
    if content.startswith(b"PK\x03\x04"):
        from lightning_app.glue.reading.tables import from_workbook

        return from_workbook(content, options)
    if b"\0" in content[:HEAD_BYTES] or b"\0" in content.rstrip(b"\0"):
        from lightning_app.glue.reading.formats import seismic

        return seismic.parse(content, options)
    # Old files are padded with zeros or the DOS end-of-file mark.
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")
    head = text[:HEAD_BYTES].lstrip("\n")
    for provider in PROVIDERS:
        if provider.SIGNATURE.match(head):
            return provider.parse(text)
    if OBSPY_TEXT.search(head):
        from lightning_app.glue.reading.formats import seismic

        return seismic.parse(text.lstrip("\n").encode(), options)
    from lightning_app.glue.reading.tables import from_text

    return from_text(text, options)
