"""From a column of times to a regular grid."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from lightning_app.reading.channel import Positions
from lightning_app.reading.tables.headings import CLOCK
from lightning_app.reading.uneven import typical_step_s
from lightning_app.records import Finding, Flag, Floats, InputError, option, spans

JITTER = 0.1  # of a step: what a logger's clock may be off by
ROUNDING = 0.3  # of a step: what printing the times with few decimals may move them by
MOST_UNEVEN = 20  # times: from the shortest tenth of the intervals to the longest
STEADY_ROWS = 20  # so many equal steps in a row are a rate, not a chance pattern of absent rows


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """A time step and each row's place on its grid.

    Attributes:
        positions: None where the times are too uneven to be moved onto the grid.
        jitter_s: How far they are moved, if that is more than their rounding.
    """

    dt_s: float
    positions: Positions | None
    jitter_s: float = 0.0


def stamp_seconds(stamps: pd.Series) -> tuple[Floats, datetime | None, list[Flag]]:
    """Seconds from the first stamp (NaN where one cannot be read), its time in UTC if known, and any findings."""
    if stamps.dtype.kind == "m":
        return stamps.dt.total_seconds().to_numpy(), None, []
    if stamps.dtype.kind == "M":
        readings = [pd.to_datetime(stamps, utc=True)]
    else:
        stamps = stamps.str.replace(r"(?<=:\d\d),", ".", regex=True).str.replace(r" ?(UTC|GMT)$", "", regex=True)
        first = str(stamps.iloc[0])
        if re.match(CLOCK, first):
            return _clock_seconds(stamps, first)
        readings = _readings(stamps, first)
    readings = [dates.where(dates.dt.year > 0) for dates in readings]  # an unset clock; Python has no year 0
    seconds = [(dates - dates.iloc[0]).dt.total_seconds().to_numpy() for dates in readings]
    if np.isnan(seconds[0]).any():
        return seconds[0], None, []
    if readings[0].equals(readings[-1]):
        return seconds[0], readings[0].iloc[0].floor("us").to_pydatetime(), []
    date = str(stamps.iloc[0])
    if not np.array_equal(*seconds):
        raise InputError(f"dates such as {date} may have the day or the month first; write them as year-month-day")
    return seconds[0], None, [Flag(Finding.AMBIGUOUS_DATE, {"date": date})]


def _clock_seconds(stamps: pd.Series, first: str) -> tuple[Floats, None, list[Flag]]:
    """Times of day. A spreadsheet shows minutes and seconds as 04:05.6, and hours and minutes as 04:05."""
    flags, turn_s = [], 86400
    if first.count(":") == 1 and stamps.str.contains(".", regex=False).any():
        stamps, turn_s = "0:" + stamps, 3600
    elif first.count(":") == 1:
        stamps = stamps + ":00"
        flags = [Flag(Finding.HOURS_ASSUMED, {"time": first})]
    time_s = pd.to_timedelta(stamps, errors="coerce").dt.total_seconds().to_numpy()
    turns = np.cumsum(np.diff(time_s, prepend=time_s[0]) < -0.9 * turn_s)  # as at midnight
    return time_s + turn_s * turns, None, flags


def _readings(stamps: pd.Series, first: str) -> list[pd.Series]:
    """The most complete ways to read the dates."""
    if re.match(r"\d{4}", first):
        iso = stamps.str.replace(r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-", regex=True)
        return [pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")]
    # One layout must fit every row, though whole seconds are often written without a fraction.
    stamps = stamps.str.replace(r"(:\d\d:\d\d)(?![.\d])", r"\1.0", regex=True)
    orders = (True,) if re.match(r"\d+\.", first) else (True, False)  # dotted dates have the day first
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        readings = [pd.to_datetime(stamps, dayfirst=order, utc=True, errors="coerce") for order in orders]
    return [dates for dates in readings if dates.count() == max(other.count() for other in readings)]


def fit_grid(time_s: Floats, given_dt_s: float | None, place: Callable[[int], str]) -> TimeGrid:
    """The grid of a column of times. `place` names a row in a message."""
    steps_s = np.diff(time_s)
    if not steps_s.size:
        raise InputError("there is only one row of data; export the whole record")
    if (steps_s <= 0).any():
        row = int((steps_s <= 0).argmax()) + 1
        if steps_s[row - 1] == 0:
            raise InputError(
                f"time repeats at {place(row)} with other values; remove one row, or save the times with more decimals"
            )
        raise InputError(f"time runs backwards at {place(row)}; correct or sort the times")
    unit_s = _usual_step_s(steps_s)
    if given_dt_s and np.isclose(steps_s, given_dt_s, rtol=ROUNDING, atol=0).any():
        unit_s = min(unit_s, given_dt_s, key=lambda step_s: round(step_s / given_dt_s))
    # Each pass sharpens the step enough to count the samples in longer gaps.
    for longest in (1, 8, 64, 512):
        strides = np.round(steps_s / unit_s)
        short = (strides >= 1) & (strides <= longest)
        unit_s = steps_s[short].sum() / strides[short].sum()
    strides = np.round(steps_s / unit_s)
    _check_one_rate(steps_s, strides, unit_s, given_dt_s, place)
    places = np.concatenate([[0], np.cumsum(strides)])
    dt_s, error_s = _simplest_step_s(time_s, places)
    noise_s = max(1e-3 * dt_s, 4 * np.spacing(np.abs(time_s).max()))
    rounding_s = min(0.51 * _resolution_s(time_s), ROUNDING * dt_s) + noise_s
    if error_s <= max(rounding_s, JITTER * dt_s) and strides.all():
        return TimeGrid(dt_s, places.astype(np.int64), error_s if error_s > rounding_s else 0.0)
    return TimeGrid(_uneven_step_s(time_s, given_dt_s), None)


def _uneven_step_s(time_s: Floats, given_dt_s: float | None) -> float:
    short_s, long_s = np.quantile(np.diff(time_s), [0.1, 0.9])
    # So are the periods of a spectrum, and the stamps of samples that arrive in bursts.
    if long_s > MOST_UNEVEN * short_s or time_s.size < STEADY_ROWS:
        raise InputError(
            f"time is off any regular grid, and too uneven to resample: its {time_s.size - 1:,} steps range from "
            f"{short_s:.3g} to {long_s:.3g} s; correct the times, or drop them and give {option('dt_s')}"
        )
    dt_s = typical_step_s(time_s)
    return given_dt_s if given_dt_s and 0.5 < given_dt_s / dt_s < 1.5 else dt_s


def _usual_step_s(steps_s: Floats) -> float:
    """The shortest step that is common: longer ones may be absent rows, and a rare shorter one is a fault."""
    ordered = np.sort(steps_s)
    stops = np.searchsorted(ordered, 1.55 * ordered, side="right")
    company = stops - np.arange(ordered.size)
    start = int((company >= company.max() / 4).argmax())
    return float(ordered[(start + stops[start] - 1) // 2])


def _check_one_rate(
    steps_s: Floats, strides: Floats, unit_s: float, given_dt_s: float | None, place: Callable[[int], str]
) -> None:
    steady = np.isclose(steps_s[1:], steps_s[:-1], rtol=0.01, atol=0)
    other_rate = ~np.isclose(steps_s[1:], unit_s, rtol=0.15, atol=0) & ((strides[1:] < 2) | (given_dt_s is None))
    for start, stop in spans(steady & other_rate):
        if stop - start >= STEADY_ROWS:
            raise InputError(
                f"it mixes rates: {1 / unit_s:.6g} Hz, and {1 / steps_s[start]:.6g} Hz from {place(start)}; split the "
                f"file there, or give {option('dt_s')} if rows are absent"
            )


def _simplest_step_s(time_s: Floats, places: Floats) -> tuple[float, float]:
    """The step or rate with the fewest digits that fits as well as any, and how far off its grid the times are."""
    elapsed_s = time_s - time_s[0]

    def error_s(dt_s: float) -> float:
        return float(np.ptp(elapsed_s - places * dt_s)) / 2

    centred = places - places.mean()
    fitted_s = float(centred @ elapsed_s / (centred @ centred))
    allowed_s = 1.5 * error_s(fitted_s) + 4 * np.spacing(np.abs(time_s).max())
    for digits in range(1, 10):
        for dt_s in (float(f"{fitted_s:.{digits}g}"), 1 / float(f"{1 / fitted_s:.{digits}g}")):
            if error_s(dt_s) <= allowed_s:
                return dt_s, error_s(dt_s)
    return fitted_s, error_s(fitted_s)


def _resolution_s(time_s: Floats) -> float:
    """The last decimal place that the times use, or their precision as single floats."""
    for decimals in range(7):
        if np.allclose(time_s, time_s.round(decimals), rtol=1e-15, atol=1e-9):
            return 10.0**-decimals
    return float(np.spacing(np.float32(np.abs(time_s).max())))
