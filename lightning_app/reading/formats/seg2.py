"""What ObsPy leaves out of SEG-2."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

SIGNATURES = (b"\x55\x3a\x01\0", b"\x3a\x55\0\x01")  # revision 1, little- and big-endian
SAMPLE_BYTES = {1: 2, 2: 4, 3: 2.5, 4: 4, 5: 8}  # by the code of the samples' format
ALIGNMENT_BYTES = 4


def is_whole(content: bytes) -> bool:
    """Whether each trace's samples end before the next trace or the file does."""
    order = "<" if content.startswith(SIGNATURES[0]) else ">"
    try:
        (traces,) = struct.unpack_from(f"{order}H", content, 6)
        starts = sorted(struct.unpack_from(f"{order}{traces}I", content, 32))
        for start, end in zip(starts, [*starts[1:], len(content)], strict=True):
            header_bytes, count, code = struct.unpack_from(f"{order}2xH4xIB", content, start)
            if header_bytes % ALIGNMENT_BYTES or start + header_bytes + count * SAMPLE_BYTES[code] > end:
                return False
    except (struct.error, KeyError, ValueError):
        return False
    return True


def correction_s(header: Mapping[str, str]) -> float:
    """ObsPy takes the local time of the trigger. The header may also give it in UTC, and the first sample's delay."""
    ahead_s = 0.0
    with suppress(KeyError, ValueError):
        stamps = (f"{header[f'ACQUISITION_DATE{end}']} {header[f'ACQUISITION_TIME{end}']}" for end in ("", "_UTC"))
        local, utc = (datetime.strptime(stamp, "%d/%b/%Y %H:%M:%S") for stamp in stamps)
        ahead_s = (local - utc).total_seconds()
    delay = re.fullmatch(r"[-+]?\d{0,6}\.?\d+", header.get("DELAY", ""))
    return (float(delay[0]) if delay else 0.0) - ahead_s
