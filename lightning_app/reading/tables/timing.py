"""Putting a table's rows on the grid that its clock gives."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from lightning_app.numerics.damage import Origin
from lightning_app.reading import uneven
from lightning_app.reading.channel import Channel, Positions
from lightning_app.reading.options import Options, nothing_inside, window_s
from lightning_app.reading.tables.clock import holds_stamps
from lightning_app.reading.tables.headings import SECONDS_IN, TIME
from lightning_app.reading.tables.table import Column, Table, numbers, samples
from lightning_app.reading.tables.times import fit_grid, stamp_seconds
from lightning_app.records import Finding, Flag, Floats, InputError

PROBE_ROWS = 5000
USUAL_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120)  # between a logger's rows


def timed(
    channel: Channel, clock: Column, columns: list[Column], table: Table, options: Options
) -> tuple[Channel, list[Floats]]:
    """The channel on the grid of the rows that the options choose, and each column's values on that grid."""
    units = clock.units or (clock.name if clock.name.lower() in SECONDS_IN else table.stated.time_units)
    is_stamps = holds_stamps(clock.cells)
    file_s, first_row_time, flags = _seconds(clock, units.lower(), table)
    order = _in_order(file_s, columns, flags)
    time_s = file_s[order]
    start_time = first_row_time and first_row_time + timedelta(seconds=time_s[0] - file_s[0])
    # A wrong clock outside the window must not bend the grid inside it.
    from_s, to_s = window_s(options, start_time)
    inside = (time_s - time_s[0] > from_s - 1e-6) & (time_s - time_s[0] < to_s + 1e-6)
    if inside.sum() < 2 <= inside.size:
        raise nothing_inside()
    rows, chosen_s = order[inside], time_s[inside]
    given_dt_s = options.dt_s or table.stated.dt_s
    fit = fit_grid(chosen_s, given_dt_s, lambda row: f"{table.row_word} {clock.cells.index[rows[row]]}")
    dt_s, positions, begins_s = fit.dt_s, fit.positions, chosen_s[0]
    if not units and not is_stamps:
        flags += _check_seconds(clock.name, chosen_s, dt_s, given_dt_s)
    if channel.dt_s and not np.isclose(channel.dt_s, dt_s, rtol=0.01, atol=0):
        raise InputError(f"the header gives a step of {channel.dt_s:g} s, but the times {dt_s:g} s; correct the header")
    series = [samples(column.cells.iloc[rows], table) for column in columns]
    if positions is None or (fit.jitter_s and _jitter_is_real(chosen_s / dt_s, series[0])):
        points = uneven.covered(chosen_s / dt_s)
        for place, column in enumerate(columns):
            origin = Origin(units=options.units or column.units or table.stated.units or "unknown", name=column.name)
            series[place] = uneven.on_grid(chosen_s / dt_s, series[place], points, options, origin)
        positions, begins_s = points - points[0], points[0] * dt_s
        channel = replace(channel, resampled=True)
        flags.append(Flag(Finding.RESAMPLED, {"count": rows.size, "dt_s": dt_s}))
    elif fit.jitter_s:
        flags.append(Flag(Finding.TIMES_ROUNDED, {"shift_s": fit.jitter_s}))
    first = 0 if inside[0] else round((begins_s - time_s[0]) / dt_s)
    zero_s = begins_s - first * dt_s
    if start_time is None and abs(zero_s) > 1.5 * dt_s and not is_stamps:
        flags.append(Flag(Finding.TIMES_SHIFTED, {"first_s": zero_s}))
    start_time = start_time and start_time + timedelta(seconds=zero_s - time_s[0])
    placed = replace(channel, dt_s=dt_s, positions=first + positions, start_time=start_time, flags=tuple(flags))
    return placed, series


def _in_order(time_s: Floats, columns: list[Column], flags: list[Flag]) -> Positions:
    """The rows without those that repeat an earlier one, and turned round if the newest came first."""
    order = np.arange(time_s.size)
    if (np.diff(time_s) > 0).all():
        return order
    rows = pd.DataFrame(dict(enumerate([time_s, *(column.cells.array for column in columns)])))
    order = order[~rows.duplicated().to_numpy()]
    if repeats := time_s.size - order.size:
        flags.append(Flag(Finding.REPEATED_ROWS, {"count": repeats}))
    steps_s = np.diff(time_s[order])
    return order[::-1] if (steps_s < 0).sum() > (steps_s > 0).sum() else order


def _jitter_is_real(places: Floats, values: Floats) -> bool:
    """Whether the samples were taken at their uneven times, and not just stamped late: they then fit those better."""
    places, values = places[:PROBE_ROWS], values[:PROBE_ROWS]
    smoothed = uneven.resampled(places, values, uneven.covered(places))
    roughness = [np.abs(np.diff(series[np.isfinite(series)], 4)) for series in (smoothed, values)]
    return all(map(len, roughness)) and bool(np.median(roughness[0]) < 0.7 * np.median(roughness[1]))


def _seconds(clock: Column, units: str, table: Table) -> tuple[Floats, datetime | None, list[Flag]]:
    """Each row's time, the date of the first if it is known, and any findings."""
    if holds_stamps(clock.cells):
        time_s, start_time, flags = stamp_seconds(clock.cells)
    elif units in ("", "utc", *SECONDS_IN):
        time_s, flags = numbers(clock.cells, table) * SECONDS_IN.get(units, 1.0), []
        start_time = datetime.fromtimestamp(time_s[0], UTC) if 3e8 < time_s[0] < 5e9 else None
    else:
        raise InputError(f"time is in {units!r}, which is not a known unit; head the column 'time (s)'")
    if not (readable := np.isfinite(time_s)).all():
        row = clock.cells.index[readable.argmin()]
        raise InputError(f"{table.row_word} {row} has no readable time; correct or remove it")
    return time_s, start_time, flags


def _check_seconds(name: str, times: Floats, step: float, given_dt_s: float | None) -> list[Flag]:
    """Refuse times without units that are evidently not seconds, and report those that well may not be."""
    is_round = any(np.isclose(value, float(f"{value:.3g}"), rtol=1e-6, atol=0) for value in (step, 1 / step))
    day_number = 20_000 < times[0] < 80_000 or 700_000 < times[0] < 760_000  # of spreadsheets, and of MATLAB
    if day_number and (step < 1e-4 or not is_round or np.isclose(step * 1440, USUAL_MINUTES, rtol=1e-3).any()):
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
        return [Flag(Finding.SECONDS_ASSUMED)]
    return []
