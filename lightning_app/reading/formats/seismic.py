"""The formats that ObsPy reads, with the checks for a cut file that it leaves out."""

import io
import re
import struct
import warnings
from collections import defaultdict
from dataclasses import replace

import obspy
from obspy.io.mseed import InternalMSEEDWarning
from obspy.io.mseed.util import get_record_information

from lightning_app.reading.channel import Channel, FlaggedBlock
from lightning_app.reading.formats.traces import from_traces
from lightning_app.reading.options import Options
from lightning_app.records import CutShort, Finding, Flag, InputError

MSEED_BLOCK = re.compile(rb"[\d \0]{6}[DRQM][ \0]")
SMALLEST_BLOCK_BYTES = 128
SAC_HEADER_BYTES = 632
AGAIN = "download or export it again"


def parse(content: bytes, options: Options) -> list[Channel]:
    # ObsPy's own test for SAC turns down files that it can read.
    as_sac = {"format": "SAC", "fsize": False} if _is_sac(content) else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            stream = obspy.read(io.BytesIO(content), check_compression=False, **as_sac)
        except Exception as error:  # each of ObsPy's readers fails in its own way
            raise _refusal(content, error) from None
        is_mseed = any(trace.stats._format == "MSEED" for trace in stream)
        block_starts, flagged = _blocks(content) if is_mseed else ({}, {})
    for trace in stream:
        _check_whole(trace, content)
        if "sac" in trace.stats:  # ObsPy rounds the step to a microsecond
            trace.stats.delta = float(trace.stats.sac.delta)
    complaints = [str(warning.message) for warning in caught if warning.category is InternalMSEEDWarning]
    if corrupt := [complaint for complaint in complaints if "integrity" in complaint]:
        raise CutShort(f"its compressed samples fail their checksum ({corrupt[0][:120]}); {AGAIN}")
    flags = [Flag(Finding.READER_WARNING, {"text": " ".join(complaint.split())}) for complaint in complaints[:1]]
    channels = from_traces(stream, options, block_starts)
    return [replace(each, flagged_blocks=tuple(flagged.get(each.component, ()))).flagged(*flags) for each in channels]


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
    """Only a file that is surely miniSEED or K-NET is blamed, since ObsPy takes some formats for others."""
    cause = "" if isinstance(error, TypeError) else f" (ObsPy: {' '.join(str(error).split())[:120]})"
    if MSEED_BLOCK.match(content) or content.startswith(b"Origin Time"):
        return CutShort(f"it is cut short or damaged{cause}; {AGAIN}")
    return InputError(f"it is in no known format{cause}; convert it to miniSEED or CSV, or see docs/files.md")


def _blocks(content: bytes) -> tuple[dict[str, list[obspy.UTCDateTime]], dict[str, list[FlaggedBlock]]]:
    """The miniSEED blocks' times and flags. ObsPy drops these, and joins blocks up to half a sample apart."""
    starts, flagged = defaultdict(list), defaultdict(list)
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
                starts[seed_id].append(start := block["starttime"])
                if bits := block["data_quality_flags"]:
                    flagged[seed_id.removeprefix("...")].append(FlaggedBlock(start.timestamp, block["npts"], bits))
        if offset + length > len(content) and content[offset:].strip(b"\0 \r\n"):
            raise CutShort(f"the file is cut short inside a miniSEED block; {AGAIN}, or keep its first {offset} bytes")
        offset += length
    return starts, flagged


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
