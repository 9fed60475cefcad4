"""Which column of a table tells the time, and in what units."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lightning_app.reading.options import Options
from lightning_app.reading.tables.headings import CLOCK, STAMP, TIME
from lightning_app.reading.tables.table import Column, Table, numbers
from lightning_app.reading.tables.times import STEADY_ROWS
from lightning_app.records import InputError, option, parse_unit

COUNTER = re.compile(r"|#|i|n|no\.?|nr\.?|id|idx|index|row|step|record|sample([ _]?(no\.?|number|index))?|unnamed: 0")
CALENDAR = {
    "year": "year|yr|yy(yy)?",
    "month": "month|mo|mm",
    "day": "day|dy|dd",
    "hour": "hours?|hr|hh",
    "minute": "minutes?|min|mn|mm",
    "second": "seconds?|sec|ss",
}
SEVERAL_CLOCKS = "there are several time columns that differ; save each with its channel as its own file"
SPECTRAL = re.compile(r"f|per|periods?|freq\w*")
ORDINATE = re.compile(r"(p?s[av]|psd|fas|spectr\w+)(\b|_)")


def take_clock(columns: list[Column], table: Table, options: Options) -> Column | None:
    """Remove the columns that tell time or count rows, and return the best of them.

    Dates are best, then a column that is named as time, and last one that only behaves like it.
    """
    join_calendar(columns)
    stamps = [column for column in columns if holds_stamps(column.cells)]
    if not stamps and len(columns) > 1 and _is_spectrum(columns):
        raise InputError("by its column names it is a spectrum, not a record; give the time series")
    if stamps and stamps[0].cells.dtype.kind == "O" and re.match(CLOCK, stamps[0].cells.dropna().iloc[0]):
        _check_no_plain_dates(columns)
    named = _named_as_time([column for column in columns if column not in stamps], table)
    columns[:] = [column for column in columns if column not in stamps + named]
    have_clock = bool(stamps or named)
    unnamed = _take_leading(columns, table, have_clock)
    unnamed = _take_ticking(columns, table, have_clock, unnamed)
    if stamps:
        dates = _date_with_time_of_day(stamps)
        # Dates beside a column of seconds are often too coarse to tell rows apart.
        if not (named and dates.cells.dropna().duplicated().any()):
            return dates
    if named:
        return named[0]
    if not unnamed:
        return None
    clock = unnamed[-1]
    return _counter_in_seconds(clock, options.dt_s or table.stated.dt_s) if _counts_rows(clock) else clock


def _check_no_plain_dates(columns: list[Column]) -> None:
    """Beside times of day, a spreadsheet's day numbers would pass for a channel, and a lost day go unnoticed."""
    for column in columns:
        if column.name.lower() == "date" and column.cells.dtype.kind in "iuf":
            raise InputError("the dates are plain numbers; format them as dates, such as 2019-07-06")


def _named_as_time(columns: list[Column], table: Table) -> list[Column]:
    """Of several that differ, those that stand still are channels, such as a temperature T."""
    named = [column for column in columns if TIME.fullmatch(column.name.lower())]
    if all(named[0].cells.equals(column.cells) for column in named[1:]):
        return named
    named = [column for column in named if _advances(column, table)] or named
    if len(named) > 1 and named[0].units == named[1].units:
        raise InputError(SEVERAL_CLOCKS)
    return named


def _take_leading(columns: list[Column], table: Table, have_clock: bool) -> list[Column]:
    """Remove up to two advancing columns on the left: counters of rows, and a clock if there is none yet."""
    taken: list[Column] = []
    while len(columns) > 1 and len(taken) < 2 and _advances(columns[0], table):
        is_counter = _counts_rows(columns[0])
        if have_clock and not is_counter:
            break
        have_clock = have_clock or not is_counter
        taken.append(columns.pop(0))
    return taken


def _take_ticking(columns: list[Column], table: Table, have_clock: bool, leading: list[Column]) -> list[Column]:
    """Remove the columns further right that tick like a clock. Returns `leading`, or the first of them in its place."""
    for column in [column for column in columns[1:] if _ticks(column, table)]:
        if not (have_clock or leading):
            leading = [column]
        elif column.name:
            continue  # beside another clock, a name makes it a channel
        elif leading and not column.cells.equals(leading[-1].cells):
            raise InputError(SEVERAL_CLOCKS)
        columns.remove(column)
    return leading


def _date_with_time_of_day(stamps: list[Column]) -> Column:
    """One column of a date and a time of day that stand in two; otherwise the first."""

    def is_time_of_day(column: Column) -> bool:
        return bool(re.match(CLOCK, column.cells.dropna().iloc[0]))

    if len(stamps) == 2 and all(column.cells.dtype.kind == "O" for column in stamps):
        date, time = sorted(stamps, key=is_time_of_day)
        if is_time_of_day(time):
            return replace(date, cells=date.cells.str.removesuffix(" 00:00:00") + " " + time.cells)
    return stamps[0]


def _counter_in_seconds(counter: Column, dt_s: float | None) -> Column:
    if dt_s is None:
        raise InputError(
            f"the first column may count samples or seconds; give the step in seconds with {option('dt_s')}"
        )
    steps = counter.cells.diff().abs()
    counts_seconds = steps[steps > 0].min() == dt_s
    return Column("time", "s", counter.cells if counts_seconds else counter.cells * dt_s)


def join_calendar(columns: list[Column]) -> None:
    """Make one column of dates of those that buoys and gauges write for the year, month, day and so on."""
    parts: dict[str, Column] = {}
    for place, (part, pattern) in enumerate(CALENDAR.items()):
        # A short name, such as "mm" or "min", counts only in its usual place.
        named = [column for column in columns[place : place + 1] if re.fullmatch(pattern, column.name.lower())]
        named += [column for column in columns if column.name.lower() == part]
        if not named or named[0].cells.dtype.kind not in "iuf":
            break
        parts[part] = named[0]
    if len(parts) >= 3:
        limits = {part: (1700, 2200) if part == "year" else (0, 60) for part in parts}
        cells = pd.DataFrame({part: one.cells.where(one.cells.between(*limits[part])) for part, one in parts.items()})
        others = [column for column in columns if column not in parts.values()]
        columns[:] = [Column("time", "", pd.to_datetime(cells, errors="coerce")), *others]


def _ticks(column: Column, table: Table) -> bool:
    if column.cells.dtype.kind not in "iuf" or parse_unit(column.units).dimension != "unknown":
        return False
    steps = np.diff(numbers(column.cells.dropna(), table))
    return bool(steps.size >= STEADY_ROWS and steps.min() > 0 and np.median(steps) < 1.01 * np.quantile(steps, 0.1))


def holds_stamps(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "mM"
    some = cells.dropna().iloc[:200]
    return bool(len(some) and some.str.match(STAMP.pattern).mean() > 0.5)


def _is_spectrum(columns: list[Column]) -> bool:
    axis = columns[0].name.lower()
    against_period = axis == "t" and any(ORDINATE.match(column.name.lower()) for column in columns)
    return against_period or bool(SPECTRAL.fullmatch(axis)) or columns[0].units.lower() == "hz"


def _advances(column: Column, table: Table) -> bool:
    """Whether a column runs one way, as time does, bar the few faults that the grid's checks will name."""
    steps = np.diff(numbers(column.cells.dropna(), table))
    if parse_unit(column.units).dimension != "unknown" or not steps.size:
        return False
    forward = float((steps > 0).mean())
    return bool(max(forward, (steps < 0).mean()) >= 0.9 or (forward > 0.05 and (steps >= 0).all()))


def _counts_rows(column: Column) -> bool:
    if column.cells.dtype.kind not in "iuf" or not COUNTER.fullmatch(column.name.lower()):
        return False
    return bool((column.cells.dropna() % 1 == 0).all())
