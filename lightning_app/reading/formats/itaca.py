"""ITACA's older ASCII format: nine `Label : value` lines, one that gives the units, then five values a line."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import free_values
from lightning_app.reading.formats.fields import (
    REAL,
    SPECTRUM,
    iso,
    motion_unit,
    need,
    passband,
    real_of,
    text_of,
    year_first,
)
from lightning_app.records import InputError
from lightning_app.records.directions import direction

SIGNATURE = re.compile(r"Event Date & Time *:|Per\(s\) *PSA", re.IGNORECASE)


def parse(text: str) -> list[Channel]:
    if text.lstrip().lower().startswith("per("):
        raise InputError(SPECTRUM)
    lines = text.split("\n")
    header = "\n".join(lines[:20])
    dt_s = float(need(rf"^Time Increment \(s\) *: *({REAL}) *$", header, "time increment")[1])
    count = int(need(r"^Number of Data *: *(\d+) *$", header, "number of data")[1])
    last = need(r"time series in +(\S+)", header, "units")
    unit = motion_unit(last[1])
    component = text_of(r"^Orientation *:(.*)", header)
    band = passband(text_of(r"^Filter Cut-off.*:(.*)", header))
    metadata = {
        "format": "ITACA ASCII",
        "event": text_of(r"^Event Date & Time *:(.*)", header),
        "origin_time": iso(year_first(text_of(r"^Event Date & Time *:(.*)", header))),
        "network": text_of(r"^Network *: *(\w*)", header),
        "station": text_of(r"^Station Code / Name *:([^/\n]*)", header),
        "station_name": text_of(r"^Station Code / Name *:[^/\n]*/(.*)", header),
        **band,
    }
    return [
        Channel(
            free_values(lines, header.count("\n", 0, last.end()) + 1, count),
            dt_s,
            component or "channel",
            unit,
            unit.dimension,
            stated_peak=real_of(rf"^PG[AVD] \({re.escape(last[1])}\) *:", header),
            metadata=metadata,
            corrected=bool(band),
            **direction(component),
        )
    ]
