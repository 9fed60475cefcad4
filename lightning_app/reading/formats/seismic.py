"""The formats that ObsPy reads, with the checks for a cut file that it leaves out."""

import io
import re
import struct
import warnings
from collections import Counter, defaultdict, deque

import obspy
from obspy.io.gse2.libgse2 import ChksumError
from obspy.io.mseed import InternalMSEEDWarning
from obspy.io.mseed.util import get_record_information

from lightning_app.reading.channel import Block, Channel
from lightning_app.reading.formats import seg2
from lightning_app.reading.formats.traces import from_traces
from lightning_app.reading.options import Options
from lightning_app.records import CutShort, Finding, Flag, InputError

MSEED_BLOCK = re.compile(rb"[\d \0]{6}[DRQM][ \0]")
LINES_OF_TEXT = re.compile(rb"[^\0\n]*\n")
SMALLEST_BLOCK_BYTES = 128
SAC_HEADER_BYTES = 632
UNNAMED_TRACES = ("SEG2", "SEGY", "SU")
AGAIN = "download or export it again"


def parse(content: bytes, options: Options) -> list[Channel]:
    if content.startswith(seg2.SIGNATURES) and not seg2.is_whole(content):
        raise CutShort(f"it is SEG-2 that is cut short or damaged; {AGAIN}")
    # ObsPy's own test for SAC turns down files that it can read.
    as_sac = {"format": "SAC", "fsize": False} if _is_sac(content) else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            stream = obspy.read(io.BytesIO(content), check_compression=False, **as_sac)
        except Exception as error:  # each of ObsPy's readers fails in its own way
            raise _refusal(content, error) from None
        if any(trace.stats._format == "MSEED" for trace in stream):
            _list_blocks(stream, content)
    _number_channels(stream)
    for trace in stream:
        _check_whole(trace, content)
        if "sac" in trace.stats:  # ObsPy rounds the step to a microsecond
            trace.stats.delta = float(trace.stats.sac.delta)
    complaints = [str(warning.message) for warning in caught if warning.category is InternalMSEEDWarning]
    if corrupt := [complaint for complaint in complaints if "integrity" in complaint]:
        raise CutShort(f"its compressed samples fail their checksum ({corrupt[0][:120]}); {AGAIN}")
    flags = [Flag(Finding.READER_WARNING, {"text": " ".join(complaint.split())}) for complaint in complaints[:1]]
    return [channel.flagged(*flags) for channel in from_traces(stream, options)]


def _is_sac(content: bytes) -> bool:
    """By the header's version and count, in either byte order. Refuses one that lacks some of its samples."""
    for order in "<>" if len(content) >= SAC_HEADER_BYTES else "":
        dt_s, version, count = struct.unpack_from(f"{order}f300xi8xi", content)
        if version in (6, 7) and count >= 0 and 1e-9 < dt_s < 1e9:
            if (found := (len(content) - SAC_HEADER_BYTES) // 4) < count:
                raise CutShort(f"the file is cut short: it has {found:,} of its {count:,} samples; {AGAIN}")
            return True
    return False


def _refusal(content: bytes, error: Exception) -> InputError:
    """Only a file that is surely miniSEED, K-NET or GSE is blamed, since ObsPy takes some formats for others."""
    said = " ".join(str(error).split())[:120]
    cause = "" if isinstance(error, TypeError) or "BytesIO" in said else f" (ObsPy: {said})"
    if MSEED_BLOCK.match(content) or content.startswith(b"Origin Time") or isinstance(error, ChksumError):
        return CutShort(f"it is cut short or damaged{cause}; {AGAIN}")
    if 0 in content and LINES_OF_TEXT.match(content) and not re.search(rb"[\x01-\x08\x0e-\x19]", content):
        line = content.count(b"\n", 0, content.find(0)) + 1
        return InputError(f"it is text with zero bytes in line {line}, as a power cut leaves them; remove them")
    return InputError(
        f"it is in no known format{cause}; save its samples as CSV with the program that wrote it, or see docs/files.md"
    )


def _number_channels(stream: obspy.Stream) -> None:
    """Exploration formats have no codes. Their traces of one time are channels, and later ones continue those."""
    seen = Counter[int]()
    for stats in (trace.stats for trace in stream if trace.stats._format in UNNAMED_TRACES):
        seen[stats.starttime.ns] += 1
        if len(stream) > 1:
            stats.channel = str(seen[stats.starttime.ns]).zfill(len(str(len(stream))))
        if "seg2" in stats:
            stats.starttime += seg2.correction_s(stats.seg2)


def _list_blocks(stream: obspy.Stream, content: bytes) -> None:
    """Give each trace its miniSEED blocks. ObsPy drops their flags, and the times of those that it joins."""
    stored = _blocks(content)
    for trace in stream:
        waiting, blocks, left = stored[trace.id, trace.stats.mseed.dataquality], [], len(trace)
        while waiting and left > 0:
            blocks.append(waiting.popleft())
            left -= blocks[-1].samples
        if blocks and not left:
            # ObsPy's two parsers can disagree on a header's time correction; the trace has the last word.
            late_ns = trace.stats.starttime.ns - blocks[0].start_ns
            trace.stats.blocks = [block._replace(start_ns=block.start_ns + late_ns) for block in blocks]


def _blocks(content: bytes) -> dict[tuple[str, str], deque[Block]]:
    """By id and quality code, which is how ObsPy sorts them into traces."""
    found: dict[tuple[str, str], deque[Block]] = defaultdict(deque)
    offset = 0
    while offset < len(content):
        length = SMALLEST_BLOCK_BYTES
        if MSEED_BLOCK.match(content, offset) and offset + length <= len(content):
            try:
                block = get_record_information(io.BytesIO(content[offset : offset + 4096].ljust(4096, b"\0")))
            except Exception:
                raise CutShort(f"the miniSEED block at byte {offset:,} is damaged; {AGAIN}") from None
            length = block["record_length"]
            if block["npts"]:
                seed_id = ".".join(block[key] for key in ("network", "station", "location", "channel"))
                quality = chr(content[offset + 6])
                found[seed_id, quality].append(Block(block["starttime"].ns, block["npts"], block["data_quality_flags"]))
        if offset + length > len(content) and content[offset:].strip(b"\0 \r\n"):
            raise CutShort(f"the file is cut short inside a miniSEED block; {AGAIN}, or keep its first {offset} bytes")
        offset += length
    return found


def _check_whole(trace: obspy.Trace, content: bytes) -> None:
    stats = trace.stats
    announced = stats.npts
    if stats._format == "KNET":
        if "knet" not in stats:
            raise CutShort(f"the file is cut short inside its header; {AGAIN}")
        announced = round(stats.knet.duration * stats.sampling_rate)
        if len(content.rsplit(b"\n", 1)[-1]) % 9 not in (0, 8):  # a count takes 8 columns and a blank
            raise CutShort(f"the file is cut short inside its last value; {AGAIN}")
    if announced != len(trace.data):
        raise CutShort(f"the header announces {announced:,} samples, but {len(trace.data):,} follow; {AGAIN}")
    if "sac" in stats and stats.sac.get("iftype", 1) in (2, 3):
        raise InputError("it is a spectrum, not a record; give the time series")
    if "sac" in stats and not stats.sac.get("leven", 1):
        raise InputError("unevenly spaced SAC is not read; save its times and samples as CSV")
