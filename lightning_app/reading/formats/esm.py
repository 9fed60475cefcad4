"""The ASCII format of ESM, AFAD and today's ITACA: `KEY: value` lines, then one value a line."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import free_values
from lightning_app.reading.formats.fields import (
    REAL,
    SPECTRUM,
    corners,
    iso,
    motion_unit,
    need,
    real_of,
    text_of,
    year_first,
)
from lightning_app.records import InputError
from lightning_app.records.directions import direction

SIGNATURE = re.compile(r"EVENT_NAME *:|([A-Z][^:\n]*:.*\n)*SAMPLING_INTERVAL_S *:")
NAMES = {"network": "NETWORK", "station": "STATION_CODE", "station_name": "STATION_NAME", "location": "LOCATION"}
NUMBERS = {
    "event_latitude": "EVENT_LATITUDE_DEGREE",
    "event_longitude": "EVENT_LONGITUDE_DEGREE",
    "event_depth_km": "EVENT_DEPTH_KM",
    "magnitude": "MAGNITUDE_[WL]",
    "station_latitude": "STATION_LATITUDE_DEGREE",
    "station_longitude": "STATION_LONGITUDE_DEGREE",
    "station_elevation_m": "STATION_ELEVATION_M",
    "vs30_m_s": "VS30_M/S",
    "epicentral_distance_km": "EPICENTRAL_DISTANCE_KM",
}


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    top = next((index for index, line in enumerate(lines) if line.strip() and ":" not in line), len(lines))
    header = "\n".join(lines[:top])

    def field(key: str) -> str:
        return text_of(f"^{key} *:(.*)", header)

    if re.search("SPECTR|^P?S[AVD]$", field("DATA_TYPE"), re.IGNORECASE):
        raise InputError(SPECTRUM)
    dt_s = float(need(rf"^SAMPLING_INTERVAL_S *:\s*({REAL})\s*$", header, "SAMPLING_INTERVAL_S")[1])
    count = int(need(r"^NDATA *:\s*(\d+)\s*$", header, "NDATA")[1])
    unit = motion_unit(need(r"^UNITS *:[ \t]*(\S.*)", header, "UNITS")[1])
    stated = {"ACC": "acceleration", "VEL": "velocity", "DIS": "displacement"}.get(field("DATA_TYPE")[:3].upper())
    if stated and unit.dimension not in (stated, "unknown"):
        raise InputError(f"its DATA_TYPE is {stated}, but its UNITS are {field('UNITS')}; correct the header")
    # AFAD's raw files name a filter too, so only a stated corner shows that one was applied.
    band = corners(real_of("^LOW_CUT_FREQUENCY_HZ *:", header), real_of("^HIGH_CUT_FREQUENCY_HZ *:", header))
    metadata = {
        "format": "ESM ASCII",
        "event": f"{field('EVENT_NAME')} {field('EVENT_DATE_YYYYMMDD')}".strip(),
        "origin_time": iso(year_first(f"{field('EVENT_DATE_YYYYMMDD')} {field('EVENT_TIME_HHMMSS')}")),
        **band,
        **{name: field(key) for name, key in NAMES.items()},
        **{name: real_of(f"^{key} *:", header) for name, key in NUMBERS.items()},
    }
    return [
        Channel(
            free_values(lines, top, count),
            dt_s,
            field("STREAM") or "channel",
            unit,
            unit.dimension,
            start_time=year_first(field("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS")),
            stated_peak=real_of(f"^PG[AVD]_{re.escape(field('UNITS'))} *:", header),
            metadata=metadata,
            depth_m=real_of("^SENSOR_DEPTH_M *:", header),
            corrected="provider_highpass_hz" in band,
            **direction(field("STREAM")),
        )
    ]
