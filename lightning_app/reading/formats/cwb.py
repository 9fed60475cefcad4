"""Taiwan's Central Weather Bureau: `#Label: value` lines, then rows of a time and three accelerations."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.blocks import column_values, other_count
from lightning_app.reading.formats.fields import REAL, UNREAD, motion_unit, need, real_of, text_of, year_first
from lightning_app.records import Event, InputError, Sensor, Site, Source, direction

SIGNATURE = re.compile(r"#Earthquake Information|(.*\n)*#DataSequence *:")


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    top = next((at for at, line in enumerate(lines) if line.strip() and not line.startswith("#")), len(lines))
    header = "\n".join(lines[:top])
    rate_hz = float(need(rf"^#SampleRate.*: *({REAL}) *$", header, "sample rate")[1])
    unit = motion_unit(need(r"^#AmplitudeUnit *: *(\S+)", header, "units")[1])
    sequence = need(r"^#DataSequence *: *Time +((?:\w+\([+-]\)[; ]*)+)$", header, "data sequence")[1]
    names = re.findall(r"\w+", sequence)
    length_s = real_of(r"^#RecordLength.*:", header) or 0
    # The length is given in whole seconds.
    time_s, *series = column_values(lines, top, 1 + len(names), round((length_s - 1) * rate_hz))
    if not rate_hz > 0 or not np.allclose(time_s - time_s[0], np.arange(time_s.size) / rate_hz, 0, 0.5 / rate_hz):
        raise InputError(f"its times do not advance at the stated {rate_hz:g} Hz; {UNREAD}")

    def time(label: str) -> datetime | None:
        hours_ahead = real_of(rf"^#{label} *\(GMT", header) or 0
        return year_first(text_of(rf"^#{label}[^:]*:(.*)", header), hours_ahead)

    def numbers(*labels: str) -> list[Any]:
        return [real_of(f"^#{label}.*:", header) for label in labels]

    source = numbers("Magnitude", "EpicenterLatitude", "EpicenterLongitude", "Depth")
    event = Event(text_of(r"^#Origin Time[^:]*:(.*)", header), time("Origin Time"), *source)
    site = Site("", text_of(r"^#StationCode *:(.*)", header), *numbers("StationLatitude", "StationLongitude"))
    site = replace(site, description=text_of(r"^#StationName *:(.*)", header))
    return [
        Channel(
            values,
            1 / rate_hz,
            name,
            unit,
            unit.dimension,
            start_time=time("StartTime"),
            stated_peak=_peak(name, header),
            event=event,
            site=site,
            sensor=Sensor(**direction(name if f"{name}(+)" in sequence else "")),
            source=Source("CWB"),
            flags=other_count(round(length_s * rate_hz), values.size) if length_s else (),
        )
        for name, values in zip(names, series, strict=True)
    ]


def _peak(name: str, header: str) -> float | None:
    extremes = re.findall(REAL, text_of(rf"^#AmplitudeMAX\. *{name} *:(.*)", header))
    return max((abs(float(extreme)) for extreme in extremes), default=None)
