"""USGS SMC: 11 lines of text, 48 integers, 50 reals, comments, then the values."""

import re

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats.fields import AGAIN, SPECTRUM, check_end, fixed_values, text_of, utc
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.units import UNKNOWN, parse_unit

SIGNATURE = re.compile(
    r" *[0-6] +((UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|RESPONSE SPECTR|FOURIER AMPL|UNKNOWN)", re.IGNORECASE
)
UNITS = {"1": "cm/s2", "2": "cm/s2", "3": "cm/s", "4": "cm"}
TEXT_LINES = 11
# Integers and reals are numbered from 1, as in the format's description.
DETAILS = {
    3: "event_latitude",
    4: "event_longitude",
    5: "event_depth_km",
    6: "magnitude",
    11: "station_latitude",
    12: "station_longitude",
    17: "epicentral_distance_km",
}


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    top = next(index for index, line in enumerate(lines) if line.strip())
    kind = lines[top].lstrip()[0]
    if kind in "56":
        raise InputError(SPECTRUM)
    integers, at = fixed_values(lines, top + TEXT_LINES, 48, 8, 10)
    reals, at = fixed_values(lines, at, 50, 5, 15)
    integer = {number: int(value) for number, value in enumerate(integers, 1) if 0 <= value < 1e10}
    real = {number: float(value) for number, value in enumerate(reals, 1) if abs(value) < 1e38}
    if not real.get(2):
        raise InputError("its samples are not evenly spaced; give the corrected (volume 2) file of the same record")
    if 17 not in integer:
        raise InputError(f"the header has no count of samples; {AGAIN}")
    at += integer.get(16, 0)
    wide = integer.get(47) == 8  # the layout with more digits
    values, end = fixed_values(lines, at, integer[17], *((5, 14) if wide else (8, 10)))
    check_end(lines, end)
    header = "\n".join(lines[top : top + TEXT_LINES])
    unit = parse_unit(UNITS[kind]) if kind in UNITS else UNKNOWN
    year, day, hour, minute, second, millisecond = (integer.get(number, 0) for number in range(2, 8))
    metadata = {
        "format": "USGS SMC",
        "event": " ".join(lines[top + 3].split()),
        "station": text_of(r"^station *=(.*?)(?:component|$)", header),
        **{name: real.get(number) for number, name in DETAILS.items()},
    }
    return [
        Channel(
            values,
            1 / real[2],
            text_of(r"component *=(.*)", header) or "channel",
            unit,
            unit.dimension,
            start_time=utc(year, 1, 1, hour, minute, days=day - 1, seconds=second + millisecond / 1000),
            stated_peak=max(abs(real.get(30, 0)), abs(real.get(32, 0))) if 30 in real and 32 in real else None,
            metadata=metadata,
        )
    ]
