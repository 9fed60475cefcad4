"""Caltech's volumes 1 and 2, as CSMIP, USC, RENADIC and BHRC write them.

Each channel has lines of text, of integers and of reals, then its data, and often a `/&` line. Volume 1 is
uncorrected: values at a stated rate, or pairs of a time and a value. Volume 2 has blocks of corrected acceleration,
velocity and displacement.
"""

import math
import re
from dataclasses import replace
from datetime import datetime

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats import fields
from lightning_app.reading.formats.blocks import fixed_values, line_at, other_count, sections
from lightning_app.reading.formats.fields import REAL, SPECTRUM, UNREAD, need, real_of, text_of
from lightning_app.reading.uneven import digitised
from lightning_app.records import G_M_S2, Direction, Event, InputError, Sensor, Site, Source, direction, level

VOLUME_1 = r" *(uncorrected accelerogram|file +\d+ of uncorrected accelerogram|\* *VOL1)"
VOLUME_2 = r" *(corrected accelerogram|\* *VOL2)"
VOLUME_3 = r" *(response (and fourier|spectr)|\* *VOL3)"
SIGNATURE = re.compile(f"{VOLUME_1}|{VOLUME_2}|{VOLUME_3}", re.IGNORECASE)
TEXT_LINES = {1: 13, 2: 25}
HEADER_LINES = {1: 27, 2: 45}
BLOCK = re.compile(rf" *(\d+) +points of (\w+) +data equally spaced at +({REAL}) +sec", re.IGNORECASE)
AT_A_RATE = re.compile(rf" *(\d+) +accelerogram points at +({REAL}) +pts/sec +in units of +(\S+)", re.IGNORECASE)
PEAK_UNITS = rf"^Peak acceleration *= *{REAL} +([\w/]+)"
PER_LINE = 10  # in volume 1, where no line announces a format
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def parse(text: str) -> list[Channel]:
    if re.match(VOLUME_3, text.lstrip(), re.IGNORECASE):
        raise InputError(SPECTRUM)
    return sections(text, _channel)


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    title = need(f"^(?:{VOLUME_1}|{VOLUME_2})", lines[top], f"title in line {top + 1}")
    volume = 1 if title[1] else 2
    header = "\n".join(lines[top : top + TEXT_LINES[volume]])
    provider = _provider(header)
    if volume == 1:
        series, end = _uncorrected(lines, top + HEADER_LINES[1], header, provider)
    else:
        series, end = _corrected(lines, top, header)
    component = text_of(r"^(?:Chan +\d+ *:|COMP )\s*?(\d+ +Deg|\S+)", header)
    # Volume 2 puts a title of its own above volume 1's lines.
    event_name, station, station_name = _names(lines[top + volume - 1 : top + TEXT_LINES[volume]], provider)
    band = fields.passband(text_of(r"filtered (?:with.* at|between)(.*)", header))
    channel = replace(
        series,
        component=component or "channel",
        quantity="acceleration",
        start_time=series.start_time or _start_time(header),
        event=replace(_event(header, provider), name=event_name),
        site=Site(
            station=station,
            description=station_name,
            elevation_m=real_of(r"\bAltitude", header),
            stated_distance_km=real_of("Epicentral distance *=", header),
            **fields.place(r"\bStation", header),
        ),
        sensor=Sensor(**_direction(component, header)),
        source=Source(f"{provider} V{volume}", corrected=volume == 2, **band),
    )
    return channel, end + 1 if line_at(lines, end).startswith("/&") else end


def _provider(header: str) -> str:
    marks = {"BHRC": r"\A *\* *VOL", "RENADIC": "RENADIC", "USC": r"ACCELEROGRAM DATA OF VOLUME|^STATION USC"}
    return next((name for name, mark in marks.items() if re.search(mark, header, re.MULTILINE)), "CSMIP")


def _uncorrected(lines: list[str], at: int, header: str, provider: str) -> tuple[Channel, int]:
    if announcement := AT_A_RATE.match(line_at(lines, at)):
        series, end = _at_a_rate(lines, at, announcement)
    elif BLOCK.match(line_at(lines, at)):
        series, end = _in_blocks(lines, at, header, usual=(8, 9))
    else:
        count = int(need(r"^No\. of points *= *(\d+)\s", header, "number of points")[1])
        unit = fields.motion_unit(need(r"^Units.* and +(\S+)", header, "units")[1])
        due = count if provider == "BHRC" else 2 * count
        # Fields are 7 or 13 wide, and USC puts a blank before them.
        width, indent = divmod(len(line_at(lines, at).rstrip()), min(due, PER_LINE) or 1)
        values, end = fixed_values(lines, at, due, PER_LINE, max(width, 1), indent)
        if provider == "BHRC":
            duration_s = float(need(rf"Duration *= *({REAL}) *(?:sec|$)", header, "duration")[1])
            rate_hz = float(f"{count / duration_s:.3g}") if duration_s > 0 else 0.0
            series = Channel(values, 1 / rate_hz if rate_hz else 0.0, unit=unit)
        else:
            series = replace(digitised(values, _start_time(header)), unit=unit)
    peak_g = text_of(rf"\bMax *= *({REAL}) *g\b", header)
    # With three decimals, a weak record's peak is too coarse to check the data against.
    if peak_g and abs(float(peak_g)) >= 0.02:
        series = replace(series, stated_peak=float(peak_g) * G_M_S2 / series.unit.scale)
    return series, end


def _at_a_rate(lines: list[str], at: int, announcement: re.Match[str]) -> tuple[Channel, int]:
    announced, rate_hz = int(announcement[1]), float(announcement[2])
    per_line, width = _layout(lines[at], (8, 9))
    # Some writers announce a few values more than their last line holds.
    rows = math.ceil(announced / per_line)
    count = announced
    if line_at(lines, at + rows + 1).startswith("/&"):
        count = min(announced, (rows - 1) * per_line + len(lines[at + rows].rstrip()) // width)
    values, end = fixed_values(lines, at + 1, count, per_line, width)
    dt_s = 1 / rate_hz if rate_hz else 0.0
    return Channel(values, dt_s, unit=fields.motion_unit(announcement[3]), flags=other_count(announced, count)), end


def _corrected(lines: list[str], top: int, header: str) -> tuple[Channel, int]:
    near = range(top + TEXT_LINES[2], min(top + 2 * HEADER_LINES[2], len(lines)))
    return _in_blocks(lines, next((at for at in near if BLOCK.match(lines[at])), len(lines)), header, usual=(8, 10))


def _in_blocks(lines: list[str], at: int, header: str, usual: tuple[int, int]) -> tuple[Channel, int]:
    """The acceleration. The blocks of its integrals are only checked."""
    announcement = line_at(lines, at)
    dt_s = float(need(BLOCK.pattern.replace(r"(\w+)", r"(acc\w*)"), announcement, "count of accelerations")[3])
    # Where the line ends after the step, as in USC's older files, the samples are in the units of the header's peak.
    is_bare = re.search(r"sec\.? *$", announcement, re.IGNORECASE) and "/" not in announcement
    stated = (PEAK_UNITS, header) if is_bare else (r"(?:units:?|, +in) +([\w/]+)", announcement)
    unit = fields.motion_unit(need(*stated, "units")[1])
    blocks = []
    while block := BLOCK.match(line_at(lines, at)):
        values, at = fixed_values(lines, at + 1, int(block[1]), *_layout(lines[at], usual))
        blocks.append(values)
    if re.match(r"[-+ ]*[\d.]", line_at(lines, at)):
        raise InputError(f"line {at + 1} lies past the values that the header announces; {UNREAD}")
    return Channel(blocks[0], dt_s, unit=unit, stated_peak=real_of(r"^Peak acceleration *=", header)), at


def _layout(announcement: str, usual: tuple[int, int]) -> tuple[int, int]:
    """The values on a line and their width, from a Fortran format such as (8f9.6)."""
    layout = re.search(r"\(([1-9]\d*)[fe]([1-9]\d*)\.", announcement, re.IGNORECASE)
    return (int(layout[1]), int(layout[2])) if layout else usual


def _names(lines: list[str], provider: str) -> tuple[str, str, str]:
    """The event's name, and the station's code and name, whose places on the lines differ between providers."""

    def words(number: int, columns: int) -> str:
        return " ".join(line_at(lines, number - 1)[:columns].split())

    header = "\n".join(lines)
    if provider == "BHRC":
        station, name = text_of(r"FILE: *(\w+)", header), text_of(r"^(.*) Station ", header)
        return text_of("^Origin Time *:(.*)", header), station, name
    if provider == "RENADIC":
        name = words(6, 80).partition("S/N")[0].strip()
        serial_number = text_of(r"S/N *(\w+)", words(6, 80))
        return words(2, 54), serial_number or name, name
    station = text_of(r"^Station +(?:No\.|Id\.|USC#) *(\w+)", header)
    return words(2, 54), station, words(6, 70 if provider == "USC" else 40)


def _event(header: str, provider: str) -> Event:
    source = text_of(r"^((?:Hypocenter|Epicenter).*)", header)
    return Event(
        origin_time=None if provider == "RENADIC" else _origin_time(header),
        magnitude=fields.magnitude_in(source) or real_of("^Magnitude *=", header),
        depth_km=real_of(r"\b(?:H *=|FD)", source) or None,
        **fields.place("", source),
    )


def _start_time(header: str) -> datetime | None:
    """What RENADIC calls the origin is the first sample, and its trigger comes 10 to 50 s later."""
    first_sample = fields.labelled_time("origin", header) if _provider(header) == "RENADIC" else None
    return first_sample or fields.labelled_time("(?:start|trigger) time", header)


def _origin_time(header: str) -> datetime | None:
    if usc := re.search(rf"({'|'.join(MONTHS)})\w* +(\d+), *(\d{{4}}) *- *(\d\d)(\d\d) (?:GMT|UTC)", header):
        return fields.utc(int(usc[3]), MONTHS.index(usc[1]) + 1, int(usc[2]), int(usc[4]), int(usc[5]))
    return fields.labelled_time("origin", header) or fields.year_first(text_of("^Origin Time *:(.*)", header))


def _direction(component: str, header: str) -> Direction:
    """BHRC's components are L1, V2 and T3, and its header has the azimuths of L and T."""
    if not (axis := re.fullmatch(r"([LTV])\d?", component)):
        return direction(component)
    if axis[1] == "V":
        return direction("V")
    azimuth_deg = real_of(rf"Azimuth.*\b{axis[1]}", header)
    return {"dip_deg": 0.0} if azimuth_deg is None else level(azimuth_deg)
