"""GeoNet V2A and V1A: for each component 16 lines of text, 40 integers, 60 reals, then its series in mm."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import fixed_values, sections
from lightning_app.reading.formats.fields import REAL, UNREAD, need, passband, place, real_of, text_of, utc
from lightning_app.records import Event, InputError, Sensor, Site, Source, Unit, direction

SIGNATURE = re.compile(r"(un)?corrected accelerogram.*(GNS|\nSite )", re.IGNORECASE)
TEXT_LINES, INTEGER_LINES, REAL_LINES = 16, 4, 6
LAYOUT = (10, 8)


def parse(text: str) -> list[Channel]:
    return sections(text, _channel)


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    header = "\n".join(lines[top : top + TEXT_LINES])
    need(r"\A(un)?corrected accelerogram", header, f"title in line {top + 1}")
    count = int(need(r"^Number of points +(\d+)\s", header, "number of points")[1])
    dt_s = float(
        need(rf"\bat +(?:intervals +of +)?({REAL}) *s(?:ec)?\b", text_of("^(.*intervals.*)", header), "time step")[1]
    )
    integers, at = fixed_values(lines, top + TEXT_LINES, 10 * INTEGER_LINES, *LAYOUT)
    if integers[33] != count:
        raise InputError(f"the header gives both {count:,} and {integers[33]:,.0f} samples; {UNREAD}")
    values, at = fixed_values(lines, at + REAL_LINES, count, *LAYOUT)
    for integrated in integers[34:36]:  # velocity and displacement
        _, at = fixed_values(lines, at, int(integrated) if 0 <= integrated < 1e8 else -1, *LAYOUT)
    component = text_of(r"^Component +(\S+)", header)
    corrected = header[0] in "Cc"
    mm_per_unit = real_of("in units of", header) or 1
    lead_s = integers[31] * dt_s  # processing puts samples before the stated start, for its filter's transient
    event = Event(
        " ".join(" ".join(lines[top + 6 : top + 8]).split()),
        utc(*integers[:5], seconds=integers[5] / 10),
        real_of(r"km +M[LW]?", header),
        depth_km=real_of(r"\bDepth", header),
        **place("^Epicentre", header),
    )
    site = Site(
        station=text_of(r"^Site +(\S+)", header),
        description=lines[top + 2].strip(),
        stated_distance_km=real_of(r"\bDist", header),
        **place("^Site", header),
    )
    band = passband(text_of(r"transition bands are(.*)", header))
    channel = Channel(
        values,
        dt_s,
        component or "channel",
        Unit("m/s2", 1e-3 * mm_per_unit, "acceleration"),
        "acceleration",
        start_time=utc(*integers[[8, 9, 18, 19, 38]], seconds=integers[39] / 1000 - lead_s),
        stated_peak=(real_of(r"^Acceleration: +peak", header) or 0) / mm_per_unit,
        event=event,
        site=site,
        sensor=Sensor(**direction(component)),
        source=Source("GeoNet V2A" if corrected else "GeoNet V1A", corrected=corrected, **band),
    )
    return channel, at
