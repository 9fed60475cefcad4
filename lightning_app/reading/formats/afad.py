"""The older format of Türkiye's AFAD: `LABEL : value` lines, the components' names, then a column for each."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import column_values, other_count
from lightning_app.reading.formats.fields import REAL, motion_unit, need, place, real_of, text_of, year_first
from lightning_app.records import Event, Sensor, Site, Source, direction

SIGNATURE = re.compile(r" *STRONG GROUND MOTION RECORDS OF T|(.*\n){1,20}RAW PGA VALUES", re.IGNORECASE)


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    header = "\n".join(lines[:40])
    names = need(r"^[ \t]*((?:(?:[NSEWUD]-[NSEWUD]|[LTVNEZ])\b[ \t]*){3})$", header, "names of components")
    dt_s = float(need(rf"^SAMPLING INTERVAL.*: *({REAL}) *$", header, "sampling interval")[1])
    count = int(need(r"^NUMBER OF DATA *: *(\d+) *$", header, "number of data")[1])
    unit = motion_unit(need(r"PGA VALUES *\((.*?)\)", header, "units")[1])
    series = column_values(lines, header.count("\n", 0, names.end()) + 1, 3, count)
    date = text_of("^EARTHQUAKE DATE *:(.*)", header)
    event = Event(
        date,
        year_first(date),
        real_of("^EARTHQUAKE MAGNITUDE *:", header),
        depth_km=real_of("^EARTHQUAKE DEPTH.*:", header),
        **place("^EPICENTER COORDINATES", header),
    )
    site = Site(
        station=text_of("^STATION ID *:(.*)", header),
        description=text_of("^PLACE *:(.*)", header),
        elevation_m=real_of("^STATION ALTITUDE.*:", header),
        **place("^STATION COORDINATES", header),
    )
    return [
        Channel(
            values,
            dt_s,
            name,
            unit,
            unit.dimension,
            start_time=year_first(text_of("^RECORD TIME *:(.*)", header)),
            stated_peak=real_of(rf"PGA VALUES.*\({name}\)", header),
            event=event,
            site=site,
            sensor=Sensor(**direction(name)),
            source=Source("AFAD ASCII"),
            flags=other_count(count, values.size),
        )
        for name, values in zip(names[1].split(), series, strict=True)
    ]
