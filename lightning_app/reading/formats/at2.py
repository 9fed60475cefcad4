"""PEER's AT2, and its VT2 and DT2: a few lines of header, then values separated by blanks."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import free_values
from lightning_app.reading.formats.fields import REAL, SPECTRUM, corners, motion_unit, need, real_of
from lightning_app.records import Event, InputError, Sensor, Site, Source, direction

SIGNATURE = re.compile(
    r" *(PEER |PACIFIC ENG).*(DATABASE|STRONG.MOTION)|(.*\n){0,6}.*TIME (SERIES|HISTORY) IN UNITS OF.*\n.*NPTS",
    re.IGNORECASE,
)


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    header = "\n".join(lines[:12])
    if re.search(r"^.*SPECTR.*UNITS OF", header, re.IGNORECASE | re.MULTILINE):
        raise InputError(SPECTRUM)
    size = need(
        rf"^\s*(?:NPTS *= *(\d+)[ ,]+DT *= *({REAL}) *(?:SEC|,|$)|(\d+)[ ,]+({REAL}) +NPTS)", header, "NPTS and DT"
    )
    kind = need(r"^.*UNITS OF +(\S+?)[.,]?(?:\s|$)", header, "units")
    unit = motion_unit(kind[1])
    values = free_values(lines, header.count("\n", 0, size.end()) + 1, int(size[1] or size[3]))
    # "Event, date, station, component". Names may hold commas, and old files join the date to the event.
    title, _, component = header[: kind.start()].strip().rpartition("\n")[2].rpartition(",")
    dated = re.match(r"(.*\d+/\d+/\d+[^,]*),(.*)", title)
    event, station = dated.groups() if dated else title.rpartition(",")[::2]
    component = re.sub(r"\(.*", "", component).strip() if title else ""
    band = corners(real_of(r"\bHP *=", header), real_of(r"\bLP *=", header))
    return [
        Channel(
            values,
            float(size[2] or size[4]),
            component or "channel",
            unit,
            unit.dimension,
            event=Event(event.strip(" ,")),
            site=Site(station=station.strip()),
            sensor=Sensor(**direction(component)),
            source=Source("PEER AT2", corrected=True, **band),
        )
    ]
