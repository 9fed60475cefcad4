"""The options of every command that reads records."""

import argparse
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any, Literal, TypedDict, get_args

import numpy as np

from lightning_app.reading.companion import Companions
from lightning_app.records import InputError, Quantity, option

Moment = float | str | datetime
BlankLines = Literal["missing", "skip"]
RANGES = {"magnitude": (-3, 10), "distance_km": (0, 20_040), "vs30_m_s": (30, 5000)}


@dataclass(frozen=True)
class Options:
    """What the user adds to a file, or overrules in it.

    `add_reading_options` explains them. In Python, `inventory` and `event` may also be ObsPy's objects, and
    `companions` holds the files behind those two, and those that were found.
    """

    dt_s: float | None = None
    units: str | None = None
    quantity: Quantity | None = None
    inventory: Any = None
    channels: Sequence[str] = ()
    start: Moment | None = None
    end: Moment | None = None
    missing: Sequence[Sequence[float]] = ()
    fill_value: float | None = None
    clip: Sequence[float] | None = None
    detect: bool = True
    blank_lines: BlankLines | None = None
    event: Any = None
    magnitude: float | None = None
    distance_km: float | None = None
    vs30_m_s: float | None = None
    companions: Companions = field(default_factory=Companions)

    def __post_init__(self) -> None:
        if self.dt_s is not None and not 0 < self.dt_s < math.inf:
            raise InputError(f"the time step must be a positive number of seconds, not {self.dt_s}")
        if self.clip is not None and not (np.shape(self.clip) == (2,) and self.clip[0] < self.clip[1]):
            raise InputError(f"clip takes the low rail and then the high one, not {self.clip}")
        for span in self.missing:
            if not (np.shape(span) == (2,) and 0 <= span[0] < span[1]):
                raise InputError(f"a missing span is two times in seconds, from 0 up and in order, not {span}")
        for name, (least, most) in RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{option(name)} must be from {least:g} to {most:g}, not {value}")
        for name, allowed in (("quantity", get_args(Quantity)), ("blank_lines", get_args(BlankLines))):
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"{name} is one of {', '.join(allowed)}, not {getattr(self, name)!r}")

    def wants(self, component: str) -> bool:
        """Whether a pattern matches the name, or the channel code that ends a SEED id."""
        patterns = [self.channels] if isinstance(self.channels, str) else self.channels
        names = (component.lower(), component.lower().rsplit(".")[-1])
        return not patterns or any(
            name == pattern.lower() or fnmatchcase(name, pattern.lower()) for name in names for pattern in patterns
        )


class Reading(TypedDict, total=False):
    """`Options` as keywords, for which None stands for the default."""

    dt_s: float | None
    units: str | None
    quantity: Quantity | None
    inventory: Any
    channels: Sequence[str] | None
    start: Moment | None
    end: Moment | None
    missing: Sequence[Sequence[float]] | None
    fill_value: float | None
    clip: Sequence[float] | None
    detect: bool | None
    blank_lines: BlankLines | None
    event: Any
    magnitude: float | None
    distance_km: float | None
    vs30_m_s: float | None


def nothing_inside() -> InputError:
    window = f"{option('start')} and {option('end')}"
    return InputError(f"no samples lie between {window}; seconds count from the first sample")


def sample_at(time_s: float, dt_s: float) -> int:
    """The first sample at or after a time, allowing for rounding."""
    return math.ceil(np.clip(time_s / dt_s - 1e-4, -(2.0**62), 2.0**62))


def window_s(options: Options, first_sample: datetime | None) -> tuple[float, float]:
    """`start` and `end` in seconds after the first sample, infinite where they are not given."""
    return (
        -math.inf if options.start is None else _seconds_after(options.start, first_sample),
        math.inf if options.end is None else _seconds_after(options.end, first_sample),
    )


def is_date(moment: Moment | None) -> bool:
    """Whether it is given, and not as a number of seconds."""
    try:
        # As text, or ObsPy's dates pass for numbers.
        return moment is not None and not math.isfinite(float(str(moment)))
    except ValueError:
        return True


def _seconds_after(moment: Moment, first_sample: datetime | None) -> float:
    if not is_date(moment):
        return float(str(moment))
    if not isinstance(moment, datetime):
        try:
            moment = datetime.fromisoformat(str(moment))
        except ValueError:
            raise InputError(
                f"{option('start')} and {option('end')} take seconds or a time such as "
                f"2019-07-06T03:20:00, not {moment!r}"
            ) from None
    if first_sample is None:
        raise InputError(
            f"the record has no date; give {option('start')} and {option('end')} in seconds from its first sample"
        )
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - first_sample).total_seconds()


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes "-0.6:0.8" and "-1e5" for the names of options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    add = parser.add_argument_group(
        "reading", "Times are seconds from a channel's first sample. Values are as stored in the file."
    ).add_argument
    add("--dt", dest="dt_s", type=float, metavar="S", help="time step, where the file has none")
    add("--units", metavar="U", help="units, where the file states none: g, gal, m/s2, cm/s, m, counts or any label")
    add("--quantity", choices=get_args(Quantity)[:3], help="marks a record in m/s or m as ground motion")
    add("--inventory", action="append", metavar="XML", help="StationXML, RESP and so on, if not beside the data")
    add("--channel", dest="channels", action="append", metavar="NAME", help="keep this channel, e.g. 'HN?'; repeatable")
    add("--start", metavar="T", help="read from here: seconds, or a UTC time such as 2019-07-06T03:20:00")
    add("--end", metavar="T", help="read up to here")
    add("--missing", action="append", type=_span, metavar="T0:T1", help="treat this span as lost; repeatable")
    add("--fill-value", type=float, metavar="X", help="the number that stands for a lost sample")
    add("--clip", type=_rails, metavar="LOW:HIGH", help="the rails; X alone means -X:X, and a side may be left empty")
    add("--no-detect", dest="detect", action="store_false", help="do not look for filled gaps, spikes or clipping")
    add("--blank-lines", choices=get_args(BlankLines), help="what empty rows mean in a table with no time column")
    add = parser.add_argument_group("earthquake and site", "In place of what headers and QuakeML say.").add_argument
    add("--event", metavar="XML", help="QuakeML or another catalogue, if not beside the data")
    add("--magnitude", type=float, metavar="M", help="moment magnitude")
    add("--distance", dest="distance_km", type=float, metavar="KM", help="from the epicentre")
    add("--vs30", dest="vs30_m_s", type=float, metavar="M/S", help="the mean shear-wave velocity of the top 30 m")


def reading_options(namespace: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `read` that the user gave."""
    given = {each.name: (getattr(namespace, each.name, None), each.default) for each in fields(Options)}
    options = {name: value for name, (value, default) in given.items() if value not in (None, default)}
    Options(**options)  # a bad option is one error, not one for each file
    return options


def _span(text: str, floor: float = 0.0) -> tuple[float, float]:
    try:
        low, high = re.split("[:,]", text)
        return float(low or floor), float(high or math.inf)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected two numbers with a colon between them, not {text!r}") from None


def _rails(text: str) -> tuple[float, float]:
    return _span(text if re.search("[:,]", text) else f"-{text}:{text}", floor=-math.inf)
