"""GeoNet V2A and V1A: for each component 16 lines of text, 40 integers, 60 reals, then its series in mm."""

import re

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats.fields import AGAIN, REAL, fixed_values, need, real_of, sections, text_of, utc
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.units import parse_unit

SIGNATURE = re.compile(r"(un)?corrected accelerogram.*(GNS|\nSite )", re.IGNORECASE)
TEXT_LINES, INTEGER_LINES, REAL_LINES = 16, 4, 6
LAYOUT = (10, 8)


def parse(text: str) -> list[Channel]:
    return sections(text, _channel)


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    header = "\n".join(lines[top : top + TEXT_LINES])
    need(r"\A(un)?corrected accelerogram", header, f"title in line {top + 1}")
    count = int(need(r"^Number of points +(\d+)\s", header, "number of points")[1])
    dt_s = float(need(rf"at +({REAL}) +sec intervals", header, "time step")[1])
    integers, at = fixed_values(lines, top + TEXT_LINES, 10 * INTEGER_LINES, *LAYOUT)
    if integers[33] != count:
        raise InputError(f"the header gives both {count:,} and {integers[33]:,.0f} samples; {AGAIN}")
    values, at = fixed_values(lines, at + REAL_LINES, count, *LAYOUT)
    for integrated in integers[34:36]:  # velocity and displacement
        _, at = fixed_values(lines, at, int(integrated) if 0 <= integrated < 1e8 else -1, *LAYOUT)
    metadata = {
        "format": "GeoNet V2A" if header[0] in "Cc" else "GeoNet V1A",
        "event": " ".join(" ".join(lines[top + 6 : top + 8]).split()),
        "station": text_of(r"^Site +(\S+)", header),
        "station_name": lines[top + 2].strip(),
        "station_latitude": _degrees(r"^Site.*?(\d+) +(\d+) +(\d+)([NS])", header),
        "station_longitude": _degrees(r"^Site.*?(\d+) +(\d+) +(\d+)([EW])", header),
        "event_latitude": _degrees(r"^Epicentre.*?(\d+) +(\d+) +(\d+)([NS])", header),
        "event_longitude": _degrees(r"^Epicentre.*?(\d+) +(\d+) +(\d+)([EW])", header),
        "event_depth_km": real_of(r"\bDepth", header),
        "magnitude": real_of(r"km +M[LW]?", header),
        "epicentral_distance_km": real_of(r"\bDist", header),
    }
    channel = Channel(
        values,
        dt_s,
        text_of(r"^Component +(\S+)", header) or "channel",
        parse_unit("mm/s2"),
        "acceleration",
        start_time=utc(*integers[[8, 9, 18, 19, 38]], seconds=integers[39] / 1000),
        stated_peak=real_of(r"^Acceleration: +peak", header),
        metadata=metadata,
    )
    return channel, at


def _degrees(pattern: str, text: str) -> float | None:
    if not (match := re.search(pattern, text, re.MULTILINE)):
        return None
    degrees = int(match[1]) + int(match[2]) / 60 + int(match[3]) / 3600
    return round(-degrees if match[4] in "SW" else degrees, 5)
