"""From the columns of a table to channels."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.options import Options
from lightning_app.glue.reading.tables.clock import take_clock, timed
from lightning_app.glue.reading.tables.dialect import ABSENT
from lightning_app.glue.reading.tables.headings import STAMP, split_unit
from lightning_app.glue.reading.tables.table import Column, Table, numbers
from lightning_app.numerics.damage.outliers import CUSTOMARY
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Quantity
from lightning_app.numerics.units import Unit, parse_unit


def to_channels(table: Table, options: Options) -> list[Channel]:
    columns, findings = _columns(table)
    clock = take_clock(columns, table, options)
    if not columns:
        raise InputError("there is no column of samples; check that the file is a record")
    rows = _rows(columns, clock, table, options, findings)
    if table.stated.count not in (None, len(rows)):
        raise InputError(
            f"the header announces {table.stated.count:,} samples, but {len(rows):,} follow; "
            "get the whole file, or correct the header"
        )
    template = Channel(np.empty(0), table.stated.dt_s, metadata={"format": table.format})
    units = [_unit(column, table, options) for column in columns]
    if clock:
        template, rows = timed(template, replace(clock, cells=clock.cells.loc[rows]), table, options)
    elif table.blank is not None and not any(table.headings):  # lines of text, with no names above them
        _check_first_row(columns, table, options)
    if table.stated.scaled:
        findings.append("The scale factor in the header was not applied.")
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
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    patterns: dict[Quantity, str] = {"velocity": "vel(oc(ity)?)?[xyzne]?", "displacement": "disp(l(acement)?)?[xyzne]?"}
    named = (kind for kind, pattern in patterns.items() for word in words if re.fullmatch(pattern, word.lower()))
    return next(named, "unknown")


def _unit(column: Column, table: Table, options: Options) -> Unit:
    text = column.units or table.stated.units
    if "\N{REPLACEMENT CHARACTER}" in text and not options.units:
        raise InputError(f"the units of {column.name} are not written in UTF-8; save the file so, or give --units")
    return parse_unit(text)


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


def _samples(cells: pd.Series, table: Table) -> Floats:
    values = numbers(cells, table)
    return (
        np.where(values == table.stated.fill_value, np.nan, values) if table.stated.fill_value is not None else values
    )
