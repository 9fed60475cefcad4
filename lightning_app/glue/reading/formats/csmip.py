"""CSMIP volume 2: for each channel a header, then acceleration, velocity and displacement, then a `/&` line."""

import re
from datetime import datetime

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats.fields import (
    AGAIN,
    REAL,
    SPECTRUM,
    fixed_values,
    motion_unit,
    need,
    real_of,
    sections,
    text_of,
    utc,
)
from lightning_app.numerics.errors import InputError

SIGNATURE = re.compile(r" *((un)?corrected accelerogram|response and fourier)", re.IGNORECASE)
BLOCK = re.compile(rf" *(\d+) +points of (\w+) +data equally spaced at +({REAL}) +sec", re.IGNORECASE)
HOURS_BEHIND_UTC = {"UTC": 0, "GMT": 0, "PDT": 7, "PST": 8}


def parse(text: str) -> list[Channel]:
    opening = text.lstrip()[:20].lower()
    if opening.startswith("response"):
        raise InputError(SPECTRUM)
    if opening.startswith("uncorrected"):
        raise InputError("it is a CSMIP volume 1 file, which is not read; give the V2 file of the same record")
    return sections(text, _channel)


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    at = next((at for at in range(top, len(lines)) if BLOCK.match(lines[at])), len(lines))
    header = lines[top:at]
    text, announcement = "\n".join(header), "".join(lines[at : at + 1])
    count, _, dt_s = need(BLOCK.pattern.replace(r"(\w+)", "(accel)"), announcement, "count of accelerations").groups()
    if any(line.startswith("/&") for line in header) or len(header) < 25:
        raise InputError(f"the channel that begins in line {top + 1} is damaged; {AGAIN}")
    unit = motion_unit(need(r"(?:units:|, +in) +([\w/]+)", announcement, "units")[1])
    blocks = []
    while at < len(lines) and (block := BLOCK.match(lines[at])):
        layout = re.search(r"\(([1-9]\d*)[fe]([1-9]\d*)\.", lines[at], re.IGNORECASE)
        values, at = fixed_values(lines, at + 1, int(block[1]), *map(int, layout.groups() if layout else (8, 10)))
        blocks.append(values)
    if not "".join(lines[at : at + 1]).startswith("/&"):
        raise InputError(f"the channel of {int(count):,} samples does not end at line {at + 1} as it should; {AGAIN}")
    metadata = {
        "format": "CSMIP V2",
        "event": " ".join(header[2][:54].split()),
        "station": text_of(r"^Station No\. *(\w+)", text),
        "station_name": header[6][:40].strip(),
        "station_latitude": _degrees(r"^Station No\..*?(\d+\.\d+) *([NS])", text),
        "station_longitude": _degrees(r"^Station No\..*?(\d+\.\d+) *([EW])", text),
        "event_latitude": _degrees(r"^Hypocenter.*?(\d+\.\d+) *([NS])", text),
        "event_longitude": _degrees(r"^Hypocenter.*?(\d+\.\d+) *([EW])", text),
        "event_depth_km": real_of(r"^Hypocenter.*\bH *=", text),
        "magnitude": real_of(r"\bM[LWS] *[=:]", text),
    }
    channel = Channel(
        blocks[0],
        float(dt_s),
        text_of(r"^Chan +\d+ *: *(\d+ +Deg|\S+)", text) or "channel",
        unit,
        "acceleration",
        start_time=_start(text),
        stated_peak=real_of(r"^Peak acceleration *=", text),
        metadata=metadata,
    )
    return channel, at + 1


def _degrees(pattern: str, text: str) -> float | None:
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return float(match[1]) * (-1 if match[2] in "SW" else 1) if match else None


def _start(text: str) -> datetime | None:
    pattern = r"(?:start|trigger) time: *(\d+)/ ?(\d+)/(\d+), *(\d+): ?(\d+): ?(\d*\.?\d+) +(UTC|GMT|PDT|PST)"
    if not (match := re.search(pattern, text, re.IGNORECASE)):
        return None
    month, day, year, hour, minute = map(int, match.groups()[:5])
    year += 0 if year > 99 else 1900 if year > 60 else 2000
    return utc(year, month, day, hour, minute, seconds=float(match[6]) + 3600 * HOURS_BEHIND_UTC[match[7].upper()])
