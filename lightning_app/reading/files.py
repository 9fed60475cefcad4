"""The channels that a file stores. A format is told by the content."""

import os
import re
import unicodedata
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from lightning_app.reading.archives import MAX_BYTES, ZIP
from lightning_app.reading.channel import MAX_TITLE_LINES, Channel
from lightning_app.reading.formats import PROVIDERS, npy
from lightning_app.reading.options import Options
from lightning_app.records import MAX_SAMPLES, CutShort, InputError, option

HEAD_BYTES = 8192
# The encodings that are read, and how much odder than another's each one's text may look and still be chosen.
HEAD_STARTS = {
    **dict.fromkeys(("utf_8", "utf_16", "utf_32"), 1e3),  # what decodes as these is hardly anything else
    "cp1252": 0.3,
    **dict.fromkeys(("cp932", "gb18030", "cp1251", "latin_1"), 0.0),
}
BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
# K-NET, SLIST and TSPAIR, Seismic Handler, GSE, and alphanumeric SAC (14 rows of reals, then one of integers).
OBSPY_TEXT = re.compile(
    r"\AOrigin Time {2}|\ATIMESERIES |\ADELTA: |^WID[12] |"
    r"\A( *-?\d*\.\d\S*( +-?\d*\.\d\S*){4} *\n){14} *-?\d+( +-?\d+){4} *\n",
    re.MULTILINE,
)
NOT_READ = {
    (b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd", b"\x1f\x9d"): "it is a kind of archive that is not read; unpack it",
    (b"\xd0\xcf\x11\xe0",): "it is an old Office file; save it as .xlsx or CSV",
    (b"%PDF", b"%!PS", b"{\\rtf"): "it is a document, not a record",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "it is a picture, not a record",
    (b"\x89HDF", b"CDF\x01", b"CDF\x02"): (
        "it is HDF5 or netCDF, of which only ASDF is read; "
        "save its samples as CSV, or open a result with lightning_app.load"
    ),
    (b"PAR1", b"ARROW1", b"TDSm"): "it is Parquet, Arrow or TDMS, which are not read; save it as CSV",
}


def content_of(path: Path) -> bytes:
    if path.suffix.lower() in (".wfdisc", ".qhd"):
        raise InputError("it only points to other files, which are not followed; save it as SAC with ObsPy")
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise InputError(f"it is over the limit of {MAX_BYTES // 10**6:,} MB a file; split it")
            return file.read(size or MAX_BYTES)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{str(error.strerror).lower()}; check the path") from None


def channels_in(content: bytes, options: Options) -> list[Channel]:
    # pandas and ObsPy each take a good part of a second to import, so a file pays only for its own.
    if not content or content.isspace():
        raise CutShort("the file is empty; export or download it again")
    if content.startswith(b"\x89HDF") and b"ASDF" in content and b"Waveforms" in content:
        from lightning_app.reading.formats import asdf

        return asdf.parse(content, options)
    if content.startswith(b"MS\x03"):
        from lightning_app.reading.formats import miniseed3

        return miniseed3.parse(content, options)
    for signatures, reason in NOT_READ.items():
        if content.startswith(signatures):
            raise InputError(reason)
    if content.startswith(b"\x93NUMPY"):
        return npy.parse(content, options)
    if content.startswith((*ZIP, b"MATLAB ")):
        from lightning_app.reading import tables

        is_workbook = content.startswith(ZIP) and not re.match(rb"(?s).{30}[^/\0]*\.npy", content[:300])
        return (tables.from_workbook if is_workbook else tables.from_variables)(content, options)
    if _is_text(content):
        _check_rows(content)
        return _from_text(_decoded(content), options)
    from lightning_app.reading.formats import seismic

    return seismic.parse(content, options)


def _is_text(content: bytes) -> bool:
    """Zero bytes mean a binary file, unless they are UTF-16's, padding at the end, or strays in a provider's text."""
    head = content[:HEAD_BYTES]
    if b"\0" not in head and b"\0" not in content.rstrip(b"\0"):
        return True
    is_wide = head.startswith(BYTE_ORDER_MARKS) and bool(re.search(rb"\d\0|\0\d", head) and b"\n" in head)
    return is_wide or any(provider.SIGNATURE.match(head.decode("latin_1")) for provider in PROVIDERS)


def _check_rows(content: bytes) -> None:
    """Before it is decoded. Text is parsed whole, so choosing a part of it would save no memory."""
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_SAMPLES + MAX_TITLE_LINES:
        raise InputError(f"it has over {MAX_SAMPLES:,} rows, the limit; split it into files of fewer rows")


def _decoded(content: bytes) -> str:
    fits = from_bytes(content, 1, 256, threshold=float("inf"), cp_isolation=[*HEAD_STARTS], preemptive_behaviour=False)
    best = min(fits, key=_unlikeliness)
    text = unicodedata.normalize("NFKC", str(best))  # such as a web page's no-break spaces
    # Old files are padded with zeros or the DOS end-of-file mark.
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")


def _unlikeliness(fit: CharsetMatch) -> float:
    """A few words above columns of numbers are too little for the library's own ranking, which favours rare pages."""
    return fit.chaos - max(HEAD_STARTS[encoding] for encoding in fit.could_be_from_charset)


def _from_text(text: str, options: Options) -> list[Channel]:
    head = text[:HEAD_BYTES].lstrip("\n")
    for provider in PROVIDERS:
        if provider.SIGNATURE.match(head):
            return provider.parse(text)
    if OBSPY_TEXT.search(head):
        from lightning_app.reading.formats import seismic

        return seismic.parse(text.lstrip("\n").encode(), options)
    if re.match(r"\s*<(!doctype html|html)", head, re.IGNORECASE):
        raise InputError("it is a web page, not a record; save the data file that it links to")
    if re.match(r"\s*<(\?xml|FDSN|q:quakeml)|\d{6}V |(#.*\n)*B050F03", head):
        raise InputError(f"it is XML or a station's response, not a record; give StationXML with {option('inventory')}")
    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        raise InputError("it is JSON, which is not read; save its samples as CSV")
    from lightning_app.reading import tables

    for logger in tables.LOGGERS:
        if found := logger.SIGNATURE.search(text, 0, HEAD_BYTES):
            # A user or a spreadsheet may have put lines above it. They stay as empty ones, which keeps the numbering.
            return logger.parse("\n" * text.count("\n", 0, found.start()) + text[found.start() :], options)
    return tables.from_text(text, options)
