"""What the providers' text formats share: header fields, and blocks of a stated number of values."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from lightning_app.glue.reading.channel import Channel
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats
from lightning_app.numerics.units import Unit, parse_unit

REAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
AGAIN = "get the file again from its provider"
SPECTRUM = "it is a spectrum, not a record; give the provider's time series"


def need(pattern: str, text: str, what: str) -> re.Match[str]:
    if match := re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
        return match
    raise InputError(f"the header is cut short or has no readable {what}; {AGAIN}")


def text_of(pattern: str, text: str) -> str:
    """The first group of a field that may be absent."""
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return " ".join(match[1].split()) if match else ""


def real_of(pattern: str, text: str) -> float | None:
    """The number that follows `pattern`, in a field that may be absent."""
    found = text_of(f"{pattern}[ \t]*({REAL})", text)
    return float(found) if found else None


def motion_unit(text: str) -> Unit:
    unit = parse_unit(text)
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


def sections(text: str, read_one: Callable[[list[str], int], tuple[Channel, int]]) -> list[Channel]:
    """Channels that follow each other. `read_one` takes the index of one's first line, and returns that of the next."""
    lines = text.split("\n")
    channels, at = [], 0
    while at < len(lines):
        if lines[at].strip(" \t\x1a"):
            channel, at = read_one(lines, at)
            channels.append(channel)
        else:
            at += 1
    return channels


def fixed_values(lines: Sequence[str], start: int, count: int, per_line: int, width: int) -> tuple[Floats, int]:
    """`count` values cut by position, since neighbours may touch, and the index of the line after them."""
    stop = start + math.ceil(count / per_line)
    rows = [line.rstrip() for line in lines[start:stop]]
    if count < 0 or stop > len(lines):
        raise InputError(f"the header announces {count:,} values, but the file ends before them; {AGAIN}")
    words = []
    for index, row in enumerate(rows):
        due = min(per_line, count - index * per_line)
        # Some writers fill the last line up with zeros.
        if len(row) < due * width or row[due * width :].strip(" 0.Ee+-"):
            raise InputError(
                f"line {start + index + 1} is cut short or does not fit the {count:,} values that the header "
                f"announces; {AGAIN}"
            )
        words.append([row[at : at + width] for at in range(0, due * width, width)])
    return _reals(words, start), stop


def free_values(lines: Sequence[str], start: int, count: int) -> Floats:
    """The rest of the file as `count` values, separated by blanks or by their signs."""
    words = [re.sub(r"(?<=\d)-", " -", line).split() for line in lines[start:]]
    shapes = [re.sub(r"\d", "0", word.partition(".")[2]).replace("-", "+") for row in words[-9:] for word in row]
    if lines[-1].strip() and len(set(shapes[:-1])) == 1 and len(shapes[-1]) < len(shapes[0]):
        raise InputError(f"the file is cut short inside its last value; {AGAIN}")
    values = _reals(words, start)
    last_line = next((len(row) for row in reversed(words) if row), 0)
    if not count <= values.size < count + max(last_line, 1) or values[count:].any():
        raise InputError(f"the header announces {count:,} samples, but {values.size:,} follow; {AGAIN}")
    return values[:count]


def check_end(lines: Sequence[str], stop: int) -> None:
    for index in range(stop, len(lines)):
        if lines[index].strip():
            raise InputError(f"line {index + 1} lies past the values that the header announces; {AGAIN}")


def _reals(words: list[list[str]], start: int) -> Floats:
    values = []
    for index, row in enumerate(words, start + 1):
        for word in row:
            try:
                values.append(float(word.replace("D", "E").replace("_", "?")))  # Python would read 1_0 as 10
            except ValueError:
                raise InputError(f"line {index} has {word.strip()[:40]!r} where a number belongs; {AGAIN}") from None
    return np.array(values, float)
