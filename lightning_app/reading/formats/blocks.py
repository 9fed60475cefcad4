"""Blocks of a stated number of values in providers' text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats.fields import AGAIN, UNREAD
from lightning_app.records import MAX_SAMPLES, CutShort, Finding, Flag, Floats, InputError

TOUCHING_SIGN = re.compile(r"(?<=\d)-")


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


def line_at(lines: Sequence[str], at: int) -> str:
    return lines[at] if at < len(lines) else ""


def fixed_values(
    lines: Sequence[str], start: int, count: int, per_line: int, width: int, indent: int = 0
) -> tuple[Floats, int]:
    """`count` values cut by position, since neighbours may touch, and the index of the line after them."""
    _check_limit(count)
    stop = start + math.ceil(count / per_line)
    if count < 0 or stop > len(lines):
        raise CutShort(f"the header announces {count:,} values, but the file ends before them; {AGAIN}")

    def rows() -> Iterator[list[str]]:
        for at in range(start, stop):
            row, due = lines[at][indent:].rstrip(), min(per_line, count - (at - start) * per_line)
            if len(row) < due * width and not "".join(lines[at + 1 : at + 3]).strip():
                raise CutShort(f"the file is cut short in line {at + 1}; {AGAIN}")
            # Some writers fill the last line up with zeros.
            if len(row) < due * width or row[due * width :].strip(" 0.Ee+-"):
                raise InputError(f"line {at + 1} does not fit the {count:,} values that the header announces; {UNREAD}")
            yield [row[column : column + width] for column in range(0, due * width, width)]

    return reals(rows(), start), stop


def free_values(lines: Sequence[str], start: int, count: int) -> Floats:
    """The rest of the file as `count` values, separated by blanks or by their signs."""
    _check_limit(count)
    _check_last_value(lines, start)
    values = reals(map(_words, lines[start:]), start)
    last_line = next((len(_words(line)) for line in reversed(lines) if line.strip()), 1)
    if not count <= values.size < count + last_line or values[count:].any():
        raise _miscount(count, values.size)
    return values[:count]


def column_values(lines: Sequence[str], start: int, columns: int, count: int = 0) -> Floats:
    """(column, row): the rest of the file, which has at least `count` rows."""
    _check_limit(count)
    _check_last_value(lines, start)

    def rows() -> Iterator[list[str]]:
        for at in range(start, len(lines)):
            row = _words(lines[at])
            if len(row) not in (0, columns):
                if at == len(lines) - 1:
                    raise CutShort(f"line {at + 1} is cut short; {AGAIN}")
                raise InputError(f"line {at + 1} does not hold {columns} values; {UNREAD}")
            yield row

    values = reals(rows(), start).reshape(-1, columns)
    if len(values) < max(count, 1):
        raise _miscount(count, len(values))
    return values.T


def reals(rows: Iterable[list[str]], start: int) -> Floats:
    """The words of the lines from `start` on, as numbers."""

    def numbers() -> Iterator[float]:
        for line, row in enumerate(rows, start + 1):
            for word in row:
                try:
                    yield float(word.replace("D", "E").replace("_", "?"))  # Python would read 1_0 as 10
                except ValueError:
                    raise InputError(
                        f"line {line} has {word.strip()[:40]!r} where a number belongs; {UNREAD}"
                    ) from None

    return np.fromiter(numbers(), float)


def check_end(lines: Sequence[str], stop: int) -> None:
    for index in range(stop, len(lines)):
        if lines[index].strip():
            raise InputError(f"line {index + 1} lies past the values that the header announces; {UNREAD}")


def left_over(lines: Sequence[str], stop: int) -> tuple[Flag, ...]:
    """A finding for formats whose writers are known to add lines past their own count."""
    count = sum(bool(line.strip()) for line in lines[stop:])
    return (Flag(Finding.EXTRA_LINES, {"count": count}),) if count else ()


def other_count(announced: int, found: int) -> tuple[Flag, ...]:
    """A finding for formats whose counts are known to be a little off."""
    return () if announced == found else (Flag(Finding.OTHER_COUNT, {"announced": announced, "found": found}),)


def _check_limit(count: int) -> None:
    if count > MAX_SAMPLES:
        raise InputError(f"the header announces {count:,} values, over the limit of {MAX_SAMPLES:,}; split the record")


def _words(line: str) -> list[str]:
    return TOUCHING_SIGN.sub(" -", line).split()


def _miscount(announced: int, found: int) -> InputError:
    kind, remedy = (CutShort, AGAIN) if found <= announced else (InputError, UNREAD)
    return kind(f"the header announces {announced:,} samples, but {found:,} follow; {remedy}")


def _check_last_value(lines: Sequence[str], start: int) -> None:
    """A file that ends without a line break may have lost digits that all the values above it have."""
    words = [word for line in lines[max(start, len(lines) - 9) :] for word in _words(line)]
    shapes = [re.sub(r"\d", "0", word.partition(".")[2]).replace("-", "+") for word in words]
    if lines[-1].strip() and len(set(shapes[:-1])) == 1 and len(shapes[-1]) < len(shapes[0]):
        raise CutShort(f"the file is cut short inside its last value; {AGAIN}")
