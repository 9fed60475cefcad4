"""Which column of a table tells the time, and in what units."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.options import NOTHING_INSIDE, Options, window_s
from lightning_app.glue.reading.tables.headings import CLOCK, SECONDS_IN, STAMP, TIME
from lightning_app.glue.reading.tables.table import Column, Table, numbers
from lightning_app.glue.reading.tables.times import STEADY_ROWS, fit_grid, stamp_seconds
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats
from lightning_app.numerics.units import parse_unit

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
    """Remove the columns that tell time or count rows, and return the best of them."""
    _join_calendar(columns)
    stamps = [column for column in columns if _holds_stamps(column.cells)]
    named = [column for column in columns if TIME.fullmatch(column.name.lower()) and column not in stamps]
    if not stamps and len(columns) > 1 and _is_spectrum(columns):
        raise InputError("by its column names it is a spectrum, not a record; give the time series")
    if len(named) > 1 and not all(named[0].cells.equals(column.cells) for column in named):
        named = [column for column in named if _advances(column, table)] or named
        if len(named) > 1 and named[0].units == named[1].units:
            raise InputError(SEVERAL_CLOCKS)
    columns[:] = [column for column in columns if column not in stamps + named]
    leading: list[Column] = []
    while len(columns) > 1 and len(leading) < 2 and _advances(columns[0], table):
        if (stamps or named or (leading and not _counts_rows(leading[0]))) and not _counts_rows(columns[0]):
            break
        leading.append(columns.pop(0))
    # A column further right that ticks like a clock is one too, unless a name makes it a channel beside another.
    for column in [column for column in columns[1:] if _ticks(column, table)]:
        if not (stamps or named or leading):
            leading.append(column)
        elif column.name:
            continue
        elif leading and not column.cells.equals(leading[-1].cells):
            raise InputError(SEVERAL_CLOCKS)
        columns.remove(column)
    if len(stamps) == 2 and all(column.cells.dtype.kind == "O" for column in stamps):
        date, time = sorted(stamps, key=lambda column: bool(re.match(CLOCK, column.cells.dropna().iloc[0])))
        if re.match(CLOCK, time.cells.dropna().iloc[0]):
            stamps = [replace(date, cells=date.cells.str.removesuffix(" 00:00:00") + " " + time.cells)]
    # Dates beside a column of seconds are often too coarse to tell rows apart.
    if stamps and not (named and stamps[0].cells.dropna().duplicated().any()):
        return stamps[0]
    if named or not leading:
        return named[0] if named else None
    if _counts_rows(leading[-1]):
        if (dt_s := options.dt_s or table.stated.dt_s) is None:
            raise InputError("the first column may count samples or seconds; give the step in seconds with --dt")
        steps = leading[-1].cells.diff()
        return Column("time", "s", leading[-1].cells * (1 if steps.min() == dt_s else dt_s))
    return leading[-1]


def _join_calendar(columns: list[Column]) -> None:
    """Make one column of dates of those that buoys and gauges write for the year, month, day and so on."""
    parts = {}
    for (part, pattern), column in zip(CALENDAR.items(), columns, strict=False):
        if not re.fullmatch(pattern, column.name.lower()) or column.cells.dtype.kind not in "iuf":
            break
        parts[part] = column.cells.where(column.cells.between(*(1700, 2200) if part == "year" else (0, 60)))
    if len(parts) >= 3:
        columns[: len(parts)] = [Column("time", "", pd.to_datetime(pd.DataFrame(parts), errors="coerce"))]


def _ticks(column: Column, table: Table) -> bool:
    if column.cells.dtype.kind not in "iuf" or parse_unit(column.units).dimension != "unknown":
        return False
    steps = np.diff(numbers(column.cells.dropna(), table))
    return bool(steps.size >= STEADY_ROWS and steps.min() > 0 and np.median(steps) < 1.01 * np.quantile(steps, 0.1))


def _holds_stamps(cells: pd.Series) -> bool:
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


def timed(channel: Channel, clock: Column, table: Table, options: Options) -> tuple[Channel, pd.Index]:
    """The channel on the grid of the rows that the options choose, and those rows."""
    units = clock.units or (clock.name if clock.name.lower() in SECONDS_IN else table.stated.time_units)
    time_s, start_time, findings = _seconds(clock, units.lower(), table)
    # A wrong clock outside the window must not bend the grid inside it.
    from_s, to_s = window_s(options, start_time)
    inside = (time_s - time_s[0] > from_s - 1e-6) & (time_s - time_s[0] < to_s + 1e-6)
    if inside.sum() < 2 <= inside.size:
        raise InputError(NOTHING_INSIDE)
    rows, chosen_s = clock.cells.index[inside], time_s[inside]
    given_dt_s = options.dt_s or table.stated.dt_s
    dt_s, positions, moved = fit_grid(chosen_s, given_dt_s, lambda row: f"{table.row_word} {rows[row]}")
    if not units and not _holds_stamps(clock.cells):
        findings += _check_seconds(clock.name, chosen_s, dt_s, given_dt_s)
    if channel.dt_s and not np.isclose(channel.dt_s, dt_s, rtol=0.01, atol=0):
        raise InputError(f"the header gives a step of {channel.dt_s:g} s, but the times {dt_s:g} s; correct the header")
    if start_time is None and abs(time_s[0]) > 1.5 * dt_s and not _holds_stamps(clock.cells):
        findings.append(f"Times count from the first row, which the file puts at {time_s[0]:.10g} s.")
    skipped_s = chosen_s[0] - time_s[0]
    first = round(skipped_s / dt_s)
    start_time = start_time and start_time + timedelta(seconds=skipped_s - first * dt_s)
    return replace(
        channel, dt_s=dt_s, positions=first + positions, start_time=start_time, findings=(*findings, *moved)
    ), rows


def _seconds(clock: Column, units: str, table: Table) -> tuple[Floats, datetime | None, list[str]]:
    """Each row's time, the date of the first if it is known, and any findings."""
    if _holds_stamps(clock.cells):
        time_s, start_time, findings = stamp_seconds(clock.cells)
    elif units in ("", "utc", *SECONDS_IN):
        time_s, findings = numbers(clock.cells, table) * SECONDS_IN.get(units, 1.0), []
        start_time = datetime.fromtimestamp(time_s[0], UTC) if 3e8 < time_s[0] < 5e9 else None
    else:
        raise InputError(f"time is in {units!r}, which is not a known unit; head the column 'time (s)'")
    if not (readable := np.isfinite(time_s)).all():
        row = clock.cells.index[readable.argmin()]
        raise InputError(f"{table.row_word} {row} has no readable time; correct or remove it")
    return time_s, start_time, findings


def _check_seconds(name: str, times: Floats, step: float, given_dt_s: float | None) -> list[str]:
    """Refuse times without units that are evidently not seconds, and report those that well may not be."""
    is_round = any(np.isclose(value, float(f"{value:.3g}"), rtol=1e-6, atol=0) for value in (step, 1 / step))
    day_number = 20_000 < times[0] < 80_000 or 700_000 < times[0] < 760_000  # of spreadsheets, and of MATLAB
    if day_number and (step < 1e-4 or not is_round or np.isclose(step, 1 / 24)):
        raise InputError("the times look like day numbers; format them as dates, or head them 'time (d)'")
    skips_to_hundreds = 1 <= step < 30 and np.ptp(times) > 200 and (times % 100 < 60).all()
    if skips_to_hundreds or re.fullmatch(r"date|years?|months?|y+m+d+\w*", name.lower()):
        raise InputError("the times are dates or clock readings in plain digits; write them as 2019-07-06 03:20:00")
    if times[0] > 1e11:
        raise InputError(f"times such as {times[0]:.0f} are not seconds; name their units, as in 'time (ms)'")
    remedy = "head them 'time (ms)' or the like, or 'sample' if they count samples"
    if step >= 1 and given_dt_s and not np.isclose(step, given_dt_s, rtol=0.01, atol=0):
        raise InputError(f"the times advance by {step:g}, which is not the step of {given_dt_s:g} s; {remedy}")
    if given_dt_s is None and (step >= 1 or day_number or (name and not TIME.fullmatch(name.lower()))):
        return [f"The times have no units and were taken as seconds; if they are not, {remedy}."]
    return []
