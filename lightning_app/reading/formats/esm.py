"""The ASCII format of ESM, AFAD and today's ITACA: `KEY: value` lines, then one value a line."""

import re
from typing import Any

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats import fields
from lightning_app.reading.formats.blocks import free_values
from lightning_app.reading.formats.fields import REAL, SPECTRUM, need, real_of, text_of
from lightning_app.records import Event, InputError, Sensor, Site, Source, direction

SIGNATURE = re.compile(r"EVENT_NAME *:|([A-Z][^:\n]*:.*\n)*SAMPLING_INTERVAL_S *:")
HYPOCENTRE = ("EVENT_LATITUDE_DEGREE", "EVENT_LONGITUDE_DEGREE", "EVENT_DEPTH_KM")
STATION = ("STATION_LATITUDE_DEGREE", "STATION_LONGITUDE_DEGREE", "STATION_ELEVATION_M", "VS30_M/S")


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    top = next((index for index, line in enumerate(lines) if line.strip() and ":" not in line), len(lines))
    header = "\n".join(lines[:top])

    def field(key: str) -> str:
        return text_of(f"^{key} *:(.*)", header)

    def number(key: str) -> Any:
        return real_of(f"^{key} *:", header)

    if re.search("SPECTR|^P?S[AVD]$", field("DATA_TYPE"), re.IGNORECASE):
        raise InputError(SPECTRUM)
    dt_s = float(need(rf"^SAMPLING_INTERVAL_S *:\s*({REAL})\s*$", header, "SAMPLING_INTERVAL_S")[1])
    count = int(need(r"^NDATA *:\s*(\d+)\s*$", header, "NDATA")[1])
    unit = fields.motion_unit(need(r"^UNITS *:[ \t]*(\S.*)", header, "UNITS")[1])
    stated = {"ACC": "acceleration", "VEL": "velocity", "DIS": "displacement"}.get(field("DATA_TYPE")[:3].upper())
    if stated and unit.dimension not in (stated, "unknown"):
        raise InputError(f"its DATA_TYPE is {stated}, but its UNITS are {field('UNITS')}; correct the header")
    # AFAD's raw files name a filter too, so only a stated corner shows that one was applied.
    band = fields.corners(number("LOW_CUT_FREQUENCY_HZ"), number("HIGH_CUT_FREQUENCY_HZ"))
    date = field("EVENT_DATE_YYYYMMDD")
    name, origin = f"{field('EVENT_NAME')} {date}".strip(), fields.year_first(f"{date} {field('EVENT_TIME_HHMMSS')}")
    event = Event(name, origin, None, *map(number, HYPOCENTRE))
    event |= fields.best_magnitude(number("MAGNITUDE_W"), None, number("MAGNITUDE_L"), None)
    site = Site(field("NETWORK"), field("STATION_CODE"), *map(number, STATION))
    site |= Site(description=field("STATION_NAME"), stated_distance_km=number("EPICENTRAL_DISTANCE_KM"))
    return [
        Channel(
            free_values(lines, top, count),
            dt_s,
            field("STREAM") or "channel",
            unit,
            unit.dimension,
            start_time=fields.year_first(field("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS")),
            stated_peak=real_of(f"^PG[AVD]_{re.escape(field('UNITS'))} *:", header),
            event=event,
            site=site,
            sensor=Sensor(depth_m=number("SENSOR_DEPTH_M"), location=field("LOCATION"), **direction(field("STREAM"))),
            source=Source("ESM ASCII", corrected="highpass_hz" in band, **band),
        )
    ]
