"""The SESAME ASCII format for ambient noise: `KEY = value` lines, a line of `####`, then three columns."""

import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import column_values, other_count
from lightning_app.reading.formats.fields import REAL, need, real_of, text_of, utc
from lightning_app.records import Quantity, Sensor, Site, Source, direction, level, parse_unit

SIGNATURE = re.compile(r" *SESAME ASCII data format", re.IGNORECASE)
SENSORS: dict[str, Quantity] = {"VEL": "velocity", "ACC": "acceleration", "DIS": "displacement"}


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    opening = "\n".join(lines[:1000])
    header = opening[: need(r"^####.*(?=\n\s*[-+.\d])", opening, "line of #### above the data").end()]

    def field(key: str) -> str:
        return text_of(rf"^ *{key} *=([^#\n]*)", header)

    rate_hz = float(need(rf"^({REAL})( *Hz)?$", field("SAMP_FREQ"), "SAMP_FREQ")[1])
    count = int(need(r"^\d+$", field("NDAT"), "NDAT")[0])
    series = column_values(lines, header.count("\n") + 1, 3, count)
    unit = parse_unit(field("UNITS"))
    sensor = SENSORS.get(field("SENSOR_TYPE")[:3].upper(), "unknown")
    start = [float(part) for part in re.findall(r"\d+\.?\d*", field("START_TIME"))]
    channels = []
    for index, (usual, values) in enumerate(zip("VNE", series, strict=True)):
        name = field(f"CH{index}_ID") or usual
        pointing = direction(name.split()[-1]) or direction(usual)  # SEISAN writes "S Z"
        if "azimuth_deg" in pointing:
            pointing = level(pointing["azimuth_deg"] + (real_of("", field("NORTH_ROT")) or 0))
        channels.append(
            Channel(
                values,
                1 / rate_hz if rate_hz else 0.0,
                name,
                unit,
                sensor if unit.dimension == "unknown" else unit.dimension,
                start_time=utc(*start[:5], seconds=start[5]) if len(start) == 6 else None,
                site=Site(station=field("STA_CODE")),
                sensor=Sensor(**pointing),
                source=Source("SESAME SAF"),
                flags=other_count(count, values.size),
            )
        )
    return channels
