"""USGS SMC: 11 lines of text, 48 integers, 50 reals, comments, then values, or pairs of a time and a value."""

import re
from dataclasses import replace

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import check_end, fixed_values, left_over
from lightning_app.reading.formats.fields import SPECTRUM, UNREAD, best_magnitude, text_of, utc, year_first
from lightning_app.reading.uneven import digitised
from lightning_app.records import Direction, Event, Fault, Flag, InputError, Sensor, Site, Source, direction, level
from lightning_app.records.units import UNKNOWN, parse_unit

SIGNATURE = re.compile(
    r" *[0-6] +((UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|RESPONSE SPECTR|FOURIER AMPL|UNKNOWN)"
    r"|\* *\n(.*\n){10} +-32768 ",
    re.IGNORECASE,
)
UNITS = {"1": "cm/s2", "2": "cm/s2", "3": "cm/s", "4": "cm"}
TEXT_LINES = 11


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    top = next(index for index, line in enumerate(lines) if line.strip())
    kind = lines[top].lstrip()[0]
    if kind in "56":
        raise InputError(SPECTRUM)
    integers, at = fixed_values(lines, top + TEXT_LINES, 48, 8, 10)
    reals, at = fixed_values(lines, at, 50, 5, 15)
    # Integers and reals are numbered from 1, as in the format's description.
    integer = {number: int(value) for number, value in enumerate(integers, 1) if 0 <= value < 1e10}
    real = {number: float(value) for number, value in enumerate(reals, 1) if abs(value) < 1e38}
    if 17 not in integer:
        raise InputError(f"the header has no count of samples; {UNREAD}")
    wide = integer.get(47) == 8  # the layout with more digits
    values, end = fixed_values(lines, at + integer.get(16, 0), integer[17], *((5, 14) if wide else (8, 10)))
    year, day, hour, minute, second, millisecond = (integer.get(number, 0) for number in range(2, 8))
    start_time = utc(year, 1, 1, hour, minute, days=day - 1, seconds=second + millisecond / 1000)
    if real.get(2):
        check_end(lines, end)
        series = Channel(values, 1 / real[2], start_time=start_time)
    else:
        series = digitised(values, start_time)
        series = series.flagged(*left_over(lines, end))
    if integer.get(18) == 1:
        series = series.flagged(Flag(Fault.PROVIDER_PROBLEM))
    header = "\n".join(lines[top : top + TEXT_LINES]).replace("\0", " ")
    title = " ".join(header.split("\n")[3].split())
    unit = parse_unit(UNITS[kind]) if kind in UNITS else UNKNOWN
    component = text_of(r"component *=(.*)", header)
    origin = year_first(re.sub(r"\b(\d)\b", r"0\1", title)[:15] + "00")
    event = Event(title, origin, latitude_deg=real.get(3), longitude_deg=real.get(4), depth_km=real.get(5))
    event |= best_magnitude(real.get(6), real.get(7), real.get(8), real.get(9))
    station = text_of(r"^station *=(.*?)(?:component|$)", header)
    depth_m = -real[16] if real.get(16, 0) < 0 else None  # the sensor's offset upwards from the station
    return [
        replace(
            series,
            component=component or "channel",
            unit=unit,
            quantity=unit.dimension,
            stated_peak=max(abs(real.get(30, 0)), abs(real.get(32, 0))) if 30 in real and 32 in real else None,
            event=event,
            site=Site("", station, real.get(11), real.get(12), real.get(13), stated_distance_km=real.get(17)),
            sensor=Sensor(depth_m=depth_m, **(_direction(integer.get(13), integer.get(14)) or direction(component))),
            source=Source("USGS SMC", corrected=kind in "234"),
        )
    ]


def _direction(from_up_deg: int | None, azimuth_deg: int | None) -> Direction:
    if from_up_deg in (0, 180):
        return {"dip_deg": from_up_deg - 90.0}
    return level(azimuth_deg) if from_up_deg == 90 and azimuth_deg is not None and azimuth_deg <= 360 else {}
