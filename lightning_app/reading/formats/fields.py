"""The fields of providers' headers."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict

import numpy as np

from lightning_app.records import Event, InputError, Unit, parse_unit

REAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
AGAIN = "get the file again from its provider"
UNREAD = "if the file is as its provider wrote it, this layout is not read, so save its samples as CSV"
SPECTRUM = "it is a spectrum, not a record; give the provider's time series"
HOURS_BEHIND_UTC = {"UTC": 0, "UT": 0, "GMT": 0, "PDT": 7, "PST": 8}

Corners = dict[str, Any]  # fields of a `Source`


class Place(TypedDict, total=False):
    latitude_deg: float | None
    longitude_deg: float | None


def need(pattern: str, text: str, what: str) -> re.Match[str]:
    if match := re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
        return match
    raise InputError(f"the header has no readable {what}; {UNREAD}")


def text_of(pattern: str, text: str) -> str:
    """The first group of a field that may be absent."""
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return " ".join(match[1].split()) if match else ""


def real_of(pattern: str, text: str) -> float | None:
    """The number that follows `pattern`, in a field that may be absent."""
    found = text_of(f"{pattern}[ \t]*({REAL})", text)
    return float(found) if found else None


def degrees_of(pattern: str, text: str) -> float | None:
    """A latitude or longitude, from groups for its degrees, any minutes and seconds, and last its hemisphere."""
    if not (match := re.search(pattern, text, re.IGNORECASE | re.MULTILINE)):
        return None
    *parts, hemisphere = match.groups()
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts) if part)
    return round(-degrees if hemisphere.upper() in "SW" else degrees, 6)


def place(label: str, text: str) -> Place:
    """The coordinates that follow `label` on its line, as 35.908N or 34 06 52N. Zeros are unknown."""
    angle = r"(?<![\w.])(\d+(?:\.\d+)?)(?: +(\d\d?) +(\d\d?(?:\.\d+)?)(?=[NSEW]))? *"
    north, east = (degrees_of(rf"{label}.*?{angle}([{sides}])(?![\w/])", text) for sides in ("NS", "EW"))
    return {"latitude_deg": north, "longitude_deg": east} if north or east else {}


def magnitude_in(text: str) -> float | None:
    """The best of those that are written as "Mw=6.4", "ML: 5.0" or "Mb5.2"."""
    stated = (real_of(rf"\bM{kind} *[=:]?", text) for kind in ("w", "", "s", "L", "[a-z]"))
    return next((magnitude for magnitude in stated if magnitude and magnitude < 10), None)


def best_magnitude(*stated: float | None) -> Event:
    """The first that is known of Mw, Ms, ML and another."""
    kinds = zip(stated, ("Mw", "Ms", "ML", ""), strict=True)
    return next((Event(magnitude=value, magnitude_type=kind) for value, kind in kinds if value), Event())


def motion_unit(text: str) -> Unit:
    unit = parse_unit(re.sub("(?i)^cms", "cm", text.rstrip(".")))  # Caltech writes CMS for centimetres
    if unit.dimension == "unknown" and unit.label != "counts":
        raise InputError(f"the header's units, {text!r}, are not units of ground motion; correct the header")
    return unit


def utc(*parts: float, days: float = 0, seconds: float = 0) -> datetime | None:
    """A time from its year, month, day, hour and minute. None for the nonsense that stands for an unknown one."""
    try:
        year, month, day, hour, minute = map(int, parts)
        return datetime(year, month, day, hour, minute, tzinfo=UTC) + timedelta(days=days, seconds=seconds)
    except (ValueError, OverflowError):
        return None


def year_first(text: str, hours_ahead: float = 0) -> datetime | None:
    """A time written as 20190728_160905.7 or 2019/07/28 16:09:05, or with the day first as 28/07/2019 16:09:05."""
    text = re.sub(r"^(\d\d)[/.](\d\d)[/.](\d{4})", r"\3\2\1", text.strip())
    if not (parts := re.match(r"(\d{4})\D?(\d\d)\D?(\d\d)\D+(\d\d)\D?(\d\d)\D?(\d\d?\.?\d*)", text)):
        return None
    return utc(*map(int, parts.groups()[:5]), seconds=float(parts[6]) - 3600 * hours_ahead)


def labelled_time(label: str, text: str) -> datetime | None:
    """The time after a label, as American providers write it: "Origin (BRK): 05/02/83, 16:42:38.5 PDT"."""
    pattern = rf"{label}[^:\n]*: *(\d+)/ ?(\d+)/ ?(\d+),? +(\d+): ?(\d+): ?(\d*\.?\d+) *\(?([A-Z]+)"
    match = re.search(pattern, text, re.IGNORECASE)
    if not match or match[7].upper() not in HOURS_BEHIND_UTC:
        return None
    month, day, year, hour, minute = map(int, match.groups()[:5])
    if (month, day, year) == (1, 1, 1980):  # a recorder's clock that was never set
        return None
    if month > 31:
        year, month, day = month, day, year
    elif year < 100:
        year += 1900 if year >= 33 else 2000  # the first accelerograms are of 1933
    return utc(year, month, day, hour, minute, seconds=float(match[6]) + 3600 * HOURS_BEHIND_UTC[match[7].upper()])


def corners(highpass_hz: float | None, lowpass_hz: float | None) -> Corners:
    """Of a provider's filter. Headers write 0 or less for a corner that was not applied."""
    stated = {"highpass_hz": highpass_hz, "lowpass_hz": lowpass_hz}
    return {name: corner_hz for name, corner_hz in stated.items() if corner_hz and corner_hz > 0}


def passband(line: str) -> Corners:
    """The corners in a line that gives two frequencies, or two ramps, whose middles are taken."""
    frequencies_hz = [float(word) for word in re.findall(r"\d*\.\d+|\d+", line)]
    if len(frequencies_hz) not in (2, 4):
        return {}
    return corners(*np.reshape(frequencies_hz, (2, -1)).mean(axis=1).round(6).tolist())
