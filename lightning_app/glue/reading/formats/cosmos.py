"""COSMOS, volumes 0 to 2: blocks of text, integers, reals, comments and data, each announcing its own length."""

import math
import re

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats.fields import (
    AGAIN,
    SPECTRUM,
    fixed_values,
    motion_unit,
    need,
    sections,
    text_of,
    utc,
)
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats

SIGNATURE = re.compile(r".*\(Format v\d+\.\d+ with +\d+ text lines", re.IGNORECASE)
UNKNOWN = -999
# Reals are numbered from 1, as in the format's description.
DETAILS = {
    1: "station_latitude",
    2: "station_longitude",
    3: "station_elevation_m",
    4: "vs30_m_s",
    10: "event_latitude",
    11: "event_longitude",
    12: "event_depth_km",
    13: "magnitude",
    17: "epicentral_distance_km",
}


def parse(text: str) -> list[Channel]:
    channels = sections(text, _channel)
    # Velocity and displacement beside an acceleration are only its integrals.
    return [channel for channel in channels if channel.quantity == "acceleration"] or channels


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    if "spectr" in lines[top].lower():
        raise InputError(SPECTRUM)
    at = top + int(need(r"with +(\d+) text lines", lines[top], f"count of text lines in line {top + 1}")[1])
    header = "\n".join(lines[top:at])
    integers, at = _block(lines, at, "Integer")
    reals, at = _block(lines, at, "Real")
    if integers.size < 54 or reals.size < 64:
        raise InputError(f"the header's blocks of numbers are too short; {AGAIN}")
    first_comment = at + 1
    at = first_comment + int(need(r"^ *(\d+) +Comment", _line(lines, at), "count of comments")[1])
    comments, announcement = "\n".join(lines[first_comment:at]), _line(lines, at)
    values, end = _block(lines, at, r"(?:raw |acc|vel|dis)")
    if not _line(lines, end).lower().startswith("end-of-data"):
        raise InputError(f"the data do not end at line {end + 1}, as the header announces; {AGAIN}")
    unit = motion_unit(need(r"units *= *([^(,]+)", announcement, "units")[1].strip())
    real = {number: float(value) for number, value in enumerate(reals, 1) if value != UNKNOWN and math.isfinite(value)}
    year, _, month, day, hour, minute = integers[39:45]
    metadata = {
        "format": "COSMOS",
        "event": " ".join(header.split("\n")[1].removeprefix("Record of").split()),
        "network": text_of(r"Code: *(\w+)-", header),
        "station": text_of(r"Code: *\w*-(\w+)", header) or text_of(r"Statn No: *(\S+)", header),
        "location": text_of(r"<SCNL> *\w+\.\w+\.\w+\.(\w+)", comments),
        **{name: real.get(number) for number, name in DETAILS.items()},
    }
    component = text_of(r"<SCNL> *\w+\.(\w+)", comments) or text_of(r"^Sta Chan[^:\n]*:([^(\n]*)", header)
    channel = Channel(
        values,
        _step_s(real, values.size, announcement),
        component or "channel",
        unit,
        "acceleration" if unit.dimension == "unknown" and "acc" in announcement.lower() else unit.dimension,
        start_time=utc(year, month, day, hour, minute, seconds=real.get(30, 0)),
        stated_peak=real.get(64) if lines[top].lower().startswith("corrected") else None,
        metadata=metadata,
    )
    return channel, end + 1


def _line(lines: list[str], at: int) -> str:
    return lines[at] if at < len(lines) else ""


def _block(lines: list[str], at: int, kind: str) -> tuple[Floats, int]:
    pattern = rf"^ *(\d+) +{kind}.*Format *= *\( *([1-9]\d*)? *[IFEG]([1-9]\d*)"
    count, per_line, width = need(pattern, _line(lines, at), f"count and format in line {at + 1}").groups("1")
    return fixed_values(lines, at + 1, int(count), int(per_line), int(width))


def _step_s(real: dict[int, float], count: int, announcement: str) -> float:
    """Real 62 is the series' step in ms. Where it is absent, real 34 is the recorder's in s."""
    dt_s = real[62] / 1000 if 62 in real else real.get(34, 0.0)
    about_s = text_of(r"approx\.? *(\d+) *sec", announcement)
    if about_s and not math.isclose(count * dt_s, int(about_s), rel_tol=0.05, abs_tol=1.5):
        raise InputError(f"{count:,} samples at {dt_s:g} s do not last the {about_s} s that the header says; {AGAIN}")
    return dt_s
