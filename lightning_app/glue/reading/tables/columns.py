"""Which column of a table is time, which are channels, and what their cells hold."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.options import Options
from lightning_app.glue.reading.tables.dialect import ABSENT
from lightning_app.glue.reading.tables.headings import CLOCK, SECONDS_IN, STAMP, Stated, split_unit
from lightning_app.glue.reading.tables.times import fit_grid, stamp_seconds
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Mask, Quantity
from lightning_app.numerics.units import parse_unit

TIME = re.compile(
    r"t|secs?|seconds?|utc|epoch|zeit|temps|tiempo|tempo|zaman|時間|时间|"
    r"((elapsed|relative|rel|unix|utc|date)[ _]?)?time(s|[ _]?stamp)?([ _](utc|elapsed))?"
)
COUNTER = re.compile(r"|#|i|n|no\.?|nr\.?|id|idx|index|row|step|record|sample([ _]?(no\.?|number|index))?|unnamed: 0")
SPECTRAL = re.compile(r"f|per|periods?|freq\w*")
ORDINATE = re.compile(r"(p?s[av]|psd|fas|spectr\w+)(\b|_)")


@dataclass(frozen=True, eq=False)
class Table:
    """Cells by column, with each row's number in the source as the index. `blank` marks rows with nothing written."""

    cells: pd.DataFrame
    headings: list[str]
    format: str
    row_word: str = "line"
    decimal: str = "."
    stated: Stated = field(default_factory=Stated)
    blank: Mask | None = None
    findings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    units: str
    cells: pd.Series


def to_channels(table: Table, options: Options) -> list[Channel]:
    columns, findings = _columns(table)
    clock = _take_clock(columns, table, options)
    if not columns:
        raise InputError("there is no column of samples; check that the file is a record")
    rows = _rows(columns, clock, table, options, findings)
    if table.stated.count not in (None, len(rows)):
        raise InputError(
            f"the header announces {table.stated.count:,} samples, but {len(rows):,} follow; "
            "get the whole file, or correct the header"
        )
    template = Channel(np.empty(0), table.stated.dt_s, metadata={"format": table.format})
    if clock:
        template = _timed(template, replace(clock, cells=clock.cells.loc[rows]), table, options)
    units = [parse_unit(column.units or table.stated.units) for column in columns]
    # Beside an acceleration, a velocity or a displacement is ground motion too.
    seismic = any(unit.dimension == "acceleration" for unit in units)
    return [
        replace(
            template,
            values=_samples(column.cells.loc[rows], table),
            component=column.name or (f"column {number}" if len(columns) > 1 else "channel"),
            unit=unit,
            quantity=_named_quantity(column.name) if seismic or unit.dimension == "unknown" else "unknown",
            findings=(*table.findings, *findings, *template.findings),
        )
        for number, (column, unit) in enumerate(zip(columns, units, strict=True), 1)
    ]


def _named_quantity(name: str) -> Quantity:
    if re.match(r"(ground.)?vel(oc(ity)?)?(\b|_)", name, re.IGNORECASE):
        return "velocity"
    return "displacement" if re.match(r"(ground.)?disp(l(acement)?)?(\b|_)", name, re.IGNORECASE) else "unknown"


def _columns(table: Table) -> tuple[list[Column], list[str]]:
    """The columns of numbers and dates, and a finding for each column of words."""
    columns, findings = [], []
    for heading, (_, cells) in zip(table.headings, table.cells.items(), strict=True):
        if cells.dtype.kind not in "iufmM":
            cells = cells.astype("string").str.strip()
            cells = cells.mask(cells.isin(ABSENT))
            some = cells.dropna().iloc[:200]
            if len(some) and (some.str.match(r"[^\W\d]") & ~some.str.match(STAMP.pattern)).mean() > 0.9:
                findings.append(f"The column of text {heading or some.iloc[0]!r} was left out.")
                continue
        if heading or cells.notna().any():
            columns.append(Column(*split_unit(heading), cells))
    return columns, findings


def _take_clock(columns: list[Column], table: Table, options: Options) -> Column | None:
    """Remove the columns that tell time or count rows, and return the best of them."""
    stamps = [column for column in columns if _holds_stamps(column.cells)]
    named = [column for column in columns if TIME.fullmatch(column.name.lower()) and column not in stamps]
    if not stamps and columns and _is_spectrum(columns):
        raise InputError("by its column names it is a spectrum, not a record; give the time series")
    if len(named) > 1 and not all(named[0].cells.equals(column.cells) for column in named):
        named = [column for column in named if _advances(column, table)] or named
        if len(named) > 1 and named[0].units == named[1].units:
            raise InputError("there are several time columns that differ; save each with its channel as its own file")
    columns[:] = [column for column in columns if column not in stamps + named]
    leading: list[Column] = []
    while len(columns) > 1 and len(leading) < 2 and _advances(columns[0], table):
        if (stamps or named or (leading and not _counts_rows(leading[0]))) and not _counts_rows(columns[0]):
            break
        leading.append(columns.pop(0))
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
    steps = np.diff(_numbers(column.cells.dropna(), table))
    if parse_unit(column.units).dimension != "unknown" or not steps.size:
        return False
    forward = float((steps > 0).mean())
    return bool(max(forward, (steps < 0).mean()) >= 0.9 or (forward > 0.05 and (steps >= 0).all()))


def _counts_rows(column: Column) -> bool:
    if column.cells.dtype.kind not in "iuf" or not COUNTER.fullmatch(column.name.lower()):
        return False
    return bool((column.cells.dropna() % 1 == 0).all())


def _rows(columns: list[Column], clock: Column | None, table: Table, options: Options, findings: list[str]) -> pd.Index:
    """The rows that stand for samples."""
    index = table.cells.index
    if clock:
        return index[np.any([column.cells.notna() for column in (clock, *columns)], axis=0)]
    if (blank := table.blank) is None:
        return index
    if options.blank_lines == "skip" or table.stated.count == (~blank).sum():
        return index[~blank]
    written = np.flatnonzero(~blank)
    between = blank[written[0] : written[-1]]
    if not between.any() and options.blank_lines is None:
        if written[0] and any(table.headings):
            findings.append(
                "The empty rows below the column names were skipped; if they are lost samples, "
                "give --blank-lines missing."
            )
        return index[~blank]
    if options.blank_lines is None and table.stated.count is None:
        first = f"{table.row_word} {index[written[0] + between.argmax()]}"
        if len(written) > 2 and np.ptp(np.diff(written)) == 0:
            raise InputError(
                f"empty rows follow every value, from {first}, and may be spacing or lost samples; "
                "say which with --blank-lines skip or --blank-lines missing"
            )
        findings.append(
            f"Empty rows ({blank.sum():,}; see {first}) were read as lost samples; "
            "if they are only spacing, give --blank-lines skip."
        )
    return index


def _timed(channel: Channel, clock: Column, table: Table, options: Options) -> Channel:
    def place(row: int) -> str:
        return f"{table.row_word} {clock.cells.index[row]}"

    start_time: datetime | None = None
    findings: list[str] = []
    if _holds_stamps(clock.cells):
        time_s, start_time, findings = stamp_seconds(clock.cells)
    elif clock.units.lower() in ("", "utc", *SECONDS_IN):
        time_s = _numbers(clock.cells, table) * SECONDS_IN.get(clock.units.lower(), 1.0)
    else:
        raise InputError(f"time is in {clock.units!r}, which is not a known unit; head the column 'time (s)'")
    if not np.isfinite(time_s).all():
        raise InputError(f"{place(int(np.isfinite(time_s).argmin()))} has no readable time; correct or remove it")
    dt_s, positions, moved = fit_grid(time_s, options.dt_s or table.stated.dt_s, place)
    if not clock.units and not _holds_stamps(clock.cells):
        _check_seconds(time_s[0], dt_s)
    if 3e8 < time_s[0] < 5e9:
        start_time = datetime.fromtimestamp(time_s[0], UTC)
    if channel.dt_s and not np.isclose(channel.dt_s, dt_s, rtol=0.01, atol=0):
        raise InputError(f"the header gives a step of {channel.dt_s:g} s, but the times {dt_s:g} s; correct the header")
    return replace(channel, dt_s=dt_s, positions=positions, start_time=start_time, findings=(*findings, *moved))


def _check_seconds(first: float, step: float) -> None:
    """Refuse times without units that are evidently not seconds."""
    is_round = any(np.isclose(value, float(f"{value:.3g}"), rtol=1e-6, atol=0) for value in (step, 1 / step))
    if 20_000 < first < 80_000 and (step < 1e-4 or not is_round):
        raise InputError(
            "the times look like a spreadsheet's day numbers; format them as dates, or head them 'time (d)'"
        )
    if first > 1e11:
        raise InputError(f"times such as {first:.0f} are not seconds; name their units, as in 'time (ms)'")


def _samples(cells: pd.Series, table: Table) -> Floats:
    values = _numbers(cells, table)
    return (
        np.where(values == table.stated.fill_value, np.nan, values) if table.stated.fill_value is not None else values
    )


def _numbers(cells: pd.Series, table: Table) -> Floats:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    return np.array([_number(cell, row, table) for row, cell in cells.items()], float)


def _number(cell: Any, row: Any, table: Table) -> float:
    if pd.isna(cell):
        return np.nan
    try:
        if "_" not in cell and (table.decimal == "." or "." not in cell):
            return float(cell.replace(table.decimal, ".").upper().replace("D", "E"))  # Fortran writes 1.0D-3
    except ValueError:
        pass
    raise InputError(
        f"{table.row_word} {row} has {cell[:40]!r} where a number belongs; "
        f"write plain numbers such as -1234{table.decimal}5, and leave a lost sample empty"
    )
