"""COSMOS, volumes 0 to 2: blocks of text, integers, reals, comments and data, each announcing its own length."""

import math
import re

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats import fields
from lightning_app.reading.formats.blocks import fixed_values, line_at, sections
from lightning_app.reading.formats.fields import SPECTRUM, UNREAD, need, real_of, text_of
from lightning_app.records import Event, Fault, Flag, Floats, InputError, Sensor, Site, Source
from lightning_app.records.directions import Direction, direction, level
from lightning_app.records.units import COUNTS, G_M_S2, Unit

SIGNATURE = re.compile(r".*\(Format v\d+\.\d+ with +\d+ text lines", re.IGNORECASE)
UNKNOWN = -999
UNFIXED_PROBLEM = 2  # in integer 76
DIPS_DEG = {400: -90.0, 401: 90.0, 402: -90.0}  # the codes for up, down, and vertical with no sense given


def parse(text: str) -> list[Channel]:
    channels = sections(text, _channel)
    # Velocity and displacement beside an acceleration are only its integrals.
    return [channel for channel in channels if channel.quantity == "acceleration"] or channels


def _channel(lines: list[str], top: int) -> tuple[Channel, int]:
    if "spectr" in lines[top].lower():
        raise InputError(SPECTRUM)
    at = top + int(need(r"with +(\d+) text lines", lines[top], f"count of text lines in line {top + 1}")[1])
    header = "\n".join(lines[top:at])
    integers, at = _block(lines, at, "Integer")
    reals, at = _block(lines, at, "Real")
    if integers.size < 55 or reals.size < 64:
        raise InputError(f"the header's blocks of numbers are too short; {UNREAD}")
    first_comment = at + 1
    at = first_comment + int(need(r"^ *(\d+) +Comment", line_at(lines, at), "count of comments")[1])
    comments, announcement = "\n".join(lines[first_comment:at]), line_at(lines, at)
    values, end = _block(lines, at, r"(?:raw |acc|vel|dis)")
    if not line_at(lines, end).lower().startswith(("end-of-data", "/&")):
        raise InputError(f"the data do not end at line {end + 1}, as the header announces; {UNREAD}")
    unit = fields.motion_unit(need(r"units *= *([^(,]+)", announcement, "units")[1].strip())
    # Reals are numbered from 1, as in the format's description.
    real = {number: float(value) for number, value in enumerate(reals, 1) if value != UNKNOWN and math.isfinite(value)}
    year, _, month, day, hour, minute = integers[39:45]
    start_time = fields.utc(year, month, day, hour, minute, seconds=real.get(30, 0))
    if start_time is None or 30 not in real:
        start_time = fields.labelled_time("start time", header) or start_time
    corrected = lines[top].lower().startswith("corrected")
    band = fields.corners(real_of("filtered below", header), real_of("^Record filtered.*and above", header))
    band = (band or fields.corners(real.get(54), real.get(57))) if corrected else {}
    title = " ".join(header.split("\n")[1].removeprefix("Record of").split())
    origin = fields.labelled_time("Origin", header)
    event = Event(title, origin, latitude_deg=real.get(10), longitude_deg=real.get(11), depth_km=real.get(12))
    event |= fields.best_magnitude(real.get(13), real.get(14), real.get(15), real.get(16))
    station = text_of(r"Code: *\w*-(\w+)", header) or text_of(r"Statn No: *(\S+)", header)
    site = Site(text_of(r"Code: *(\w+)-", header), station, stated_distance_km=real.get(17))
    site |= Site("", "", real.get(1), real.get(2), elevation_m=real.get(3), vs30_m_s=_vs30_m_s(real.get(4)))
    component = text_of(r"<SCNL> *\w+\.(\w+)", comments) or text_of(r"^Sta Cha:?[^:\n]*:([^(\n]*)", header)
    is_acceleration = "acc" in announcement.lower()
    calibrated = _calibration(real) if unit == COUNTS and is_acceleration else None
    channel = Channel(
        values,
        _step_s(real, values.size, announcement),
        component or "channel",
        calibrated or unit,
        "acceleration" if unit.dimension == "unknown" and is_acceleration else unit.dimension,
        digitiser_counts=calibrated is not None,
        start_time=start_time,
        stated_peak=real.get(64) if corrected else None,
        event=event,
        site=site,
        sensor=Sensor(
            depth_m=-real[52] if real.get(52, 0) < 0 else None,  # the sensor's offset upwards from the station
            location=text_of(r"<SCNL> *\w+\.\w+\.\w+\.(\w+)", comments),
            **(_direction(integers) or direction(component)),
        ),
        source=Source("COSMOS", corrected=corrected, **band),
        flags=(Flag(Fault.PROVIDER_PROBLEM),) if UNFIXED_PROBLEM in integers[75:76] else (),
    )
    return channel, end + 1


def _calibration(real: dict[int, float]) -> Unit | None:
    """Real 22 is the recorder's microvolts a count, 42 the sensor's volts a g, and 47 the gain between them."""
    volts_per_count, volts_per_g = real.get(22, 0) * 1e-6, real.get(42, 0) * real.get(47, 1)
    if volts_per_count <= 0 or volts_per_g <= 0:
        return None
    return Unit("m/s2", volts_per_count / volts_per_g * G_M_S2, "acceleration")


def _vs30_m_s(stated: float | None) -> float | None:
    """Some writers give it in km/s."""
    return stated * 1000 if stated and stated < 10 else stated


def _direction(integers: Floats) -> Direction:
    """Integer 54 is the azimuth from north, and 55 that from the structure's own north, which is integer 21."""
    reference_deg, true_deg, relative_deg = integers[[20, 53, 54]]
    for code in (true_deg, relative_deg):
        if code in DIPS_DEG:
            return {"dip_deg": DIPS_DEG[code]}
    if 1 <= true_deg <= 360:
        return level(true_deg)
    if 1 <= relative_deg <= 360 and 0 <= reference_deg <= 360:
        return level(reference_deg + relative_deg)
    return {}


def _block(lines: list[str], at: int, kind: str) -> tuple[Floats, int]:
    pattern = rf"^ *(\d+) +{kind}.*Format *= *\( *([1-9]\d*)? *[IFEG]([1-9]\d*)"
    count, per_line, width = need(pattern, line_at(lines, at), f"count and format in line {at + 1}").groups("1")
    return fixed_values(lines, at + 1, int(count), int(per_line), int(width))


def _step_s(real: dict[int, float], count: int, announcement: str) -> float:
    """Real 62 is the series' step in ms. Where it is absent, real 34 is the recorder's in s."""
    dt_s = real[62] / 1000 if 62 in real else real.get(34, 0.0)
    about_s = text_of(r"approx\.? *(\d+) *sec", announcement)
    if about_s and not math.isclose(count * dt_s, int(about_s), rel_tol=0.05, abs_tol=1.5):
        raise InputError(f"{count:,} samples at {dt_s:g} s do not last the {about_s} s that the header says; {UNREAD}")
    return dt_s
