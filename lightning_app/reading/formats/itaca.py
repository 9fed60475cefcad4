"""ITACA's older ASCII format: nine `Label : value` lines, one that gives the units, then five values a line."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats import fields
from lightning_app.reading.formats.blocks import free_values
from lightning_app.reading.formats.fields import REAL, SPECTRUM, need, real_of, text_of
from lightning_app.records import Event, InputError, Sensor, Site, Source, direction

SIGNATURE = re.compile(r"Event Date & Time *:|Per\(s\) *PSA", re.IGNORECASE)


def parse(text: str) -> list[Channel]:
    if text.lstrip().lower().startswith("per("):
        raise InputError(SPECTRUM)
    lines = text.split("\n")
    header = "\n".join(lines[:20])
    dt_s = float(need(rf"^Time Increment \(s\) *: *({REAL}) *$", header, "time increment")[1])
    count = int(need(r"^Number of Data *: *(\d+) *$", header, "number of data")[1])
    last = need(r"time series in +(\S+)", header, "units")
    unit = fields.motion_unit(last[1])
    component = text_of(r"^Orientation *:(.*)", header)
    band = fields.passband(text_of(r"^Filter Cut-off.*:(.*)", header))
    date = text_of(r"^Event Date & Time *:(.*)", header)
    site = Site(
        text_of(r"^Network *: *(\w*)", header),
        text_of(r"^Station Code / Name *:([^/\n]*)", header),
        description=text_of(r"^Station Code / Name *:[^/\n]*/(.*)", header),
    )
    return [
        Channel(
            free_values(lines, header.count("\n", 0, last.end()) + 1, count),
            dt_s,
            component or "channel",
            unit,
            unit.dimension,
            stated_peak=real_of(rf"^PG[AVD] \({re.escape(last[1])}\) *:", header),
            event=Event(date, fields.year_first(date)),
            site=site,
            sensor=Sensor(**direction(component)),
            source=Source("ITACA ASCII", corrected=bool(band), **band),
        )
    ]
