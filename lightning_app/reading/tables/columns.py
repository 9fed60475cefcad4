"""From the columns of a table to channels."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lightning_app.numerics.damage.outliers import CUSTOMARY
from lightning_app.reading.channel import Channel, left_out
from lightning_app.reading.options import Options
from lightning_app.reading.tables.clock import take_clock
from lightning_app.reading.tables.dialect import ABSENT
from lightning_app.reading.tables.headings import STAMP, split_unit
from lightning_app.reading.tables.table import Column, Table, numbers, samples
from lightning_app.reading.tables.timing import timed
from lightning_app.records import Finding, Flag, InputError, Quantity, Site, Source, option, parse_unit

# Such as "1 013,5", "(0.2)" and "3.1 m". These are refused by name, where a column of other text is left out.
MEANT_AS_A_NUMBER = r"\W*\d[\d.,' ]*\S*( [^\s\d]+)?"


def to_channels(table: Table, options: Options) -> list[Channel]:
    """For a table of unknown layout, whose headings must be split and whose clock must be found."""
    headed = zip(table.headings, table.cells.items(), strict=True)
    columns, flags = without_words([Column(*split_unit(heading), cells) for heading, (_, cells) in headed])
    columns = [column for column in columns if column.name or column.units or column.cells.notna().any()]
    clock = take_clock(columns, table, options)
    return channels_of(columns, clock, table, options, flags)


def channels_of(
    columns: list[Column], clock: Column | None, table: Table, options: Options, flags: list[Flag], station: str = ""
) -> list[Channel]:
    if not columns:
        raise InputError("there is no column of samples; check that the file is a record")
    rows = _rows(columns, clock, table, options, flags)
    if table.stated.count not in (None, len(rows)):
        raise InputError(
            f"the header announces {table.stated.count:,} samples, but {len(rows):,} follow; "
            "get the whole file, or correct the header"
        )
    if not clock and table.blank is not None and not any(table.headings):  # lines of text, with no names above them
        _check_first_row(columns, table, options)
    if table.stated.scaled:
        flags.append(Flag(Finding.SCALE_IGNORED, {"value": ""}))
    names = [
        column.name or (f"column {number}" if len(columns) > 1 else "channel")
        for number, column in enumerate(columns, 1)
    ]
    columns = [
        replace(column, name=name, cells=column.cells.loc[rows]) for name, column in zip(names, columns, strict=True)
    ]
    columns = _with_data(columns, table, options, flags)
    template = Channel(np.empty(0), table.stated.dt_s, site=Site(station=station), source=Source(table.format))
    if clock:
        template, series = timed(template, replace(clock, cells=clock.cells.loc[rows]), columns, table, options)
    else:
        series = [samples(column.cells, table) for column in columns]
    units = [parse_unit(column.units or table.stated.units) for column in columns]
    # Beside an acceleration, a velocity or a displacement is ground motion too.
    seismic = any(unit.dimension == "acceleration" for unit in units)
    return [
        replace(
            template,
            values=values,
            component=column.name,
            unit=unit,
            quantity=_named_quantity(column.name) if seismic or unit.dimension == "unknown" else "unknown",
            flags=(*table.flags, *flags, *template.flags),
        )
        for column, unit, values in zip(columns, units, series, strict=True)
    ]


def _with_data(columns: list[Column], table: Table, options: Options, flags: list[Flag]) -> list[Column]:
    """Leave out the columns of sensors that were never fitted, which hold nothing or only a fill value."""
    fills = [options.fill_value, table.stated.fill_value, *(CUSTOMARY if options.detect else ())]

    def is_void(cells: pd.Series) -> bool:
        written = cells.dropna()
        return written.empty or (written.iloc[0] in fills and bool((written == written.iloc[0]).all()))

    void = [column for column in columns if is_void(column.cells)]
    if len(void) == len(columns):
        raise InputError("no sample is observed: every value is absent or a fill value")
    flags += [left_out(column.name, "it holds only absent or fill values") for column in void]
    return [column for column in columns if column not in void]


def _named_quantity(name: str) -> Quantity:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    patterns: dict[Quantity, str] = {"velocity": "vel(oc(ity)?)?[xyzne]?", "displacement": "disp(l(acement)?)?[xyzne]?"}
    named = (kind for kind, pattern in patterns.items() for word in words if re.fullmatch(pattern, word.lower()))
    return next(named, "unknown")


def _check_first_row(columns: list[Column], table: Table, options: Options) -> None:
    """Refuse whole numbers above decimals that are a count of the rows, or names of channels such as 090 and 360."""
    cells = pd.DataFrame(dict(enumerate(numbers(column.cells, table) for column in columns))).dropna(how="all")
    if len(cells) < 20:
        return
    first, rest = cells.iloc[0], cells.iloc[1:].abs()
    gap_marker = first.isin([options.fill_value, *CUSTOMARY])
    heads = (first % 1 == 0) & ((first > 5 * rest.max()) | first.isin([len(rest), len(rest) - 1])) & ~gap_marker
    if (heads & ((rest % 1 > 0).mean() > 0.5)).any():
        raise InputError(
            f"{first.max():.0f} in the first row looks like a heading, not a sample; "
            "put # before each line of headings, or a row of names above the samples"
        )


def without_words(columns: list[Column]) -> tuple[list[Column], list[Flag]]:
    """The columns of numbers and dates, and a finding for each column of words."""
    kept: list[Column] = []
    flags = []
    for column in columns:
        cells = column.cells
        if cells.dtype.kind not in "iufmM":
            cells = cells.astype("string").str.strip()
            cells = cells.mask(cells.isin(ABSENT))
            some = cells.dropna().iloc[:200]
            if len(some) and (~some.str.fullmatch(MEANT_AS_A_NUMBER) & ~some.str.match(STAMP.pattern)).mean() > 0.9:
                if kept and not column.name and (some == column.units).all():  # "acc (g)" above "0.1 g"
                    kept[-1] = replace(kept[-1], units=column.units)
                else:
                    flags.append(left_out(f"The column {column.name or some.iloc[0]!r}", "it holds text"))
                continue
        kept.append(replace(column, cells=cells))
    return kept, flags


def _rows(columns: list[Column], clock: Column | None, table: Table, options: Options, flags: list[Flag]) -> pd.Index:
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
            flags.append(Flag(Finding.EMPTY_ROWS_SKIPPED))
        return index[~blank]
    if options.blank_lines is None and table.stated.count is None:
        first = f"{table.row_word} {index[written[0] + between.argmax()]}"
        if len(written) > 2 and np.ptp(np.diff(written)) == 0:
            raise InputError(
                f"empty rows follow every value, from {first}, and may be spacing or lost samples; "
                f"say which with {option('blank_lines', 'skip')} or {option('blank_lines', 'missing')}"
            )
        flags.append(Flag(Finding.EMPTY_ROWS_LOST, {"count": int(blank.sum()), "first": first}))
    return index
