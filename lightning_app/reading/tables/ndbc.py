"""The text files of NOAA's National Data Buoy Center: names, units since 2007, then rows that start with the date."""

import re
from dataclasses import replace

import pandas as pd

from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options
from lightning_app.reading.tables.clock import join_calendar
from lightning_app.reading.tables.columns import channels_of, without_words
from lightning_app.reading.tables.dialect import BLANKS, Dialect
from lightning_app.reading.tables.table import Column, Table
from lightning_app.reading.tables.text import cells_of, lines_of
from lightning_app.records import CutShort, InputError

SIGNATURE = re.compile(r"^#?YY(YY)? +MM +DD +hh ", re.MULTILINE)
# Units, and the nines that mark a lost value in the archives. They differ: 99 is a direction, and 999 a pressure.
KNOWN = {
    **dict.fromkeys(("WDIR", "WD", "DIR", "MWD", "GDR"), ("degT", 999)),
    **dict.fromkeys(("WSPD", "SPD", "GST", "GSP"), ("m/s", 99)),
    **dict.fromkeys(("WVHT", "SwH", "WWH"), ("m", 99)),
    **dict.fromkeys(("DPD", "APD", "SwP", "WWP"), ("sec", 99)),
    **dict.fromkeys(("PRES", "BAR"), ("hPa", 9999)),
    **dict.fromkeys(("ATMP", "WTMP", "DEWP"), ("degC", 999)),
    "VIS": ("nmi", 99),
    "PTDY": ("hPa", 99),
    "TIDE": ("ft", 99),
    "GTIME": ("hhmm", 9999),
    "HEIGHT": ("m", 9999),
}


def parse(text: str, options: Options) -> list[Channel]:
    *_, before, last = ["", *text.rsplit("\n", 2)]
    if 0 < len(last) < len(before) and not before.startswith("#"):  # every row has one width, and ends its line
        raise CutShort("the file is cut short in its last line; get it again, or remove that line")
    lines = lines_of(re.sub(r" MM\b(?! +DD )", " NaN", text))
    first = next(at for at, line in enumerate(lines) if line)
    names = lines[first].removeprefix("#").split()
    if re.search(r"\.\d|< *freq", lines[first], re.IGNORECASE):
        raise InputError("it holds wave spectra, not a record; give the buoy's meteorological or wave-height file")
    below = "".join(lines[first + 1 : first + 2])
    units = below.split() if below.startswith("#") else [KNOWN.get(name, ("",))[0] for name in names]
    if len(units) != len(names):
        raise InputError("its lines of names and units do not match; save the table as plain CSV")
    cells, blank = cells_of(lines, first + 1, Dialect(BLANKS), len(names), text.endswith("\n"), ragged=True)
    table = Table(cells, names, "NDBC", blank=blank)
    columns = [Column(name, unit, cells[index]) for index, (name, unit) in enumerate(zip(names, units, strict=True))]
    calendar = [
        _whole_numbers(column) for column in columns[:6] if column.name in ("YY", "YYYY", "MM", "DD", "hh", "mm", "ss")
    ]
    readings, flags = without_words([_without_nines(column) for column in columns[len(calendar) :]])
    years = calendar[0].cells
    calendar[0] = replace(calendar[0], cells=years.mask(years < 100, years + 1900))  # two digits, until 1998
    join_calendar(calendar)
    return channels_of(readings, calendar[0], table, options, flags)


def _whole_numbers(column: Column) -> Column:
    return replace(column, cells=pd.to_numeric(column.cells, errors="coerce"))


def _without_nines(column: Column) -> Column:
    if column.name not in KNOWN:
        return column
    return replace(column, cells=column.cells.mask(column.cells == KNOWN[column.name][1]))
