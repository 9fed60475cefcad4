"""Campbell Scientific's TOA5: a line about the logger, then names, units and kinds of processing, then the rows."""

import re
from itertools import islice, zip_longest

import pandas as pd

from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options
from lightning_app.reading.tables.columns import channels_of, without_words
from lightning_app.reading.tables.dialect import sniff
from lightning_app.reading.tables.headings import is_value
from lightning_app.reading.tables.table import Column, Table
from lightning_app.reading.tables.text import COMMENT, SAMPLE_LINES, cells_of, lines_of
from lightning_app.records import InputError

SIGNATURE = re.compile(r'^"?TOA5"?[,;\t]', re.MULTILINE)
HEADER_LINES = 4
NO_READING = re.compile(r'(?<=[,;\t])"?(-?INF|-7999)"?(?![^,;\t\n])')  # besides NAN; the last is of two-byte floats


def parse(text: str, options: Options) -> list[Channel]:
    # A spreadsheet that saves the file again may change the separator, and fills each row up to the first one's width.
    lines = [line.rstrip(",;\t ") for line in lines_of(NO_READING.sub("NAN", text))]
    written = list(islice((at for at, line in enumerate(lines) if line and not COMMENT.match(line)), SAMPLE_LINES))
    if len(written) <= HEADER_LINES:
        raise InputError("there are no rows below its four lines of header")
    dialect = sniff([lines[at] for at in written[HEADER_LINES:]], lines[written[1]])
    logger, names, units, processing = (dialect.cells(lines[at]) for at in written[:HEADER_LINES])
    if len(units) > len(names) or any(map(is_value, processing)):
        raise InputError("its lines of names, units and processing do not match; save the table as plain CSV")
    cells, blank = cells_of(lines, written[HEADER_LINES], dialect, len(names), text.endswith("\n"))
    table = Table(cells, names, "Campbell TOA5", decimal=dialect.decimal, blank=blank)
    columns = [
        Column(name, unit, cells[index]) for index, (name, unit) in enumerate(zip_longest(names, units, fillvalue=""))
    ]
    stamps = [column for column in columns if column.units == "TS" or column.name == "TIMESTAMP"]
    clock = next(map(_clock, stamps), None)
    readings, flags = without_words([column for column in columns if column not in stamps and column.units != "RN"])
    return channels_of(readings, clock, table, options, flags, station="".join(logger[1:2]))


def _clock(stamps: Column) -> Column:
    """A logger may be set to write midnight as 24:00:00 of the day before."""
    cells = stamps.cells.astype("string")
    late = cells.str.contains(" 24:", na=False)
    days = pd.to_datetime(cells[late].str[:10], format="ISO8601", errors="coerce") + pd.Timedelta(days=1)
    cells[late] = days.dt.strftime("%Y-%m-%d 00") + cells[late].str[13:]
    return Column("time", "", cells)
