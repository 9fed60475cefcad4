"""Finding the table in a text."""

import io
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from lightning_app.reading.channel import MAX_TITLE_LINES, Channel, left_out
from lightning_app.reading.options import Options
from lightning_app.reading.tables.columns import to_channels
from lightning_app.reading.tables.dialect import ABSENT, BLANKS, NUMBER, Dialect, sniff
from lightning_app.reading.tables.headings import TIME, Stated, column_names, is_data, is_value, split_unit, stated
from lightning_app.reading.tables.table import Table
from lightning_app.records import CutShort, Finding, Flag, InputError, Mask

MAX_COLUMNS = 1000
MAX_LINE_CHARACTERS = 30 * MAX_COLUMNS
SAMPLE_LINES = 200
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|%|//|```)")
ROW_START = re.compile(r'[^"]*\d\s*([,;\t]|$)')  # a number ends a cell before any quotation mark
SUMMARY = re.compile(r"(totals?|sum|mean|average|median|(max|min)(imum)?|peak|rms|std(ev)?|count):?", re.IGNORECASE)
NO_TABLE = "it is not in a known format and holds no table of numbers; docs/files.md lists what can be read"


class NoTable(InputError):
    """Text with no numbers in rows, such as a workbook's sheet of notes."""


def from_text(text: str, options: Options, format: str = "table", row_word: str = "line") -> list[Channel]:
    lines = lines_of(text)
    numeric = [line for line in lines[:MAX_TITLE_LINES] if re.search(r"\d", line) and not COMMENT.match(line)]
    sample = numeric[min(len(numeric) // 2, SAMPLE_LINES) :: 1 + len(numeric) // SAMPLE_LINES]  # below any title
    if not sample:
        if lines[-1] in ABSENT - {""}:
            raise InputError("no sample is observed: every value is absent")
        raise NoTable(NO_TABLE)
    dialect = sniff(sample, _last_words(lines))
    width, lead = _shape([dialect.cells(line) for line in sample])
    top = _first_data_line(lines, dialect, width, lead)
    footer = _take_summary(lines, dialect) if lead == 0 else ()
    above = [line for line in lines[:top] if line.strip()]
    names = column_names([_heading_cells(line, dialect, width) for line in above], width)
    cells, blank = cells_of(lines, top, dialect, width, ends_whole=text.endswith("\n") or bool(footer))
    table = Table(cells, names, format, row_word, dialect.decimal, stated(above), blank, footer)
    if width > 1 and dialect.separator != BLANKS and format == "table" and options.blank_lines is None:
        # A row of lost samples would have its separators, so a line without any is only spacing.
        rows = ~blank
        rows[blank] = [dialect.separator in lines[number - 1] for number in cells.index[blank]]
        table = replace(table, cells=cells[rows], blank=blank[rows])
    return to_channels(_unwrapped(table), options)


def lines_of(text: str) -> list[str]:
    lines = unicodedata.normalize("NFKC", text).replace("−", "-").removesuffix("\n").split("\n")
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise InputError("a line is too long to be a table's row; put each sample on a line of its own")
    if '"' in text:
        _join_broken_cells(lines)
    return lines


def _join_broken_cells(lines: list[str]) -> None:
    """A spreadsheet quotes a cell that has line breaks. Its other lines become comments, which keeps the numbering."""
    unpaired = [at for at, line in enumerate(lines) if line.count('"') % 2]
    for first, last in zip(unpaired[::2], unpaired[1::2], strict=False):
        rest = lines[first + 1 : last + 1]
        # Two stray marks, as for inches or ditto, must not swallow the rows between them.
        if re.search(r'(^|[,;\t])"[^"]*$', lines[first]) and not any(map(ROW_START.match, rest)):
            lines[first : last + 1] = [" ".join([lines[first], *rest]), *"#" * len(rest)]


def _last_words(lines: list[str]) -> str:
    """The last line with words in it that stands above the first numbers."""
    opening = takewhile(lambda line: not re.fullmatch(r"[-+]?\d+,\d+", line.strip()), lines[:MAX_TITLE_LINES])
    worded = [line.strip() for line in opening if re.search(r"[^\W\d]", line) and line.strip() not in ABSENT]
    return worded[-1] if worded else ""


def _check_last_value(lines: list[str]) -> None:
    """A file that ends without a line break may have lost the digits that all the values above it have."""
    shapes = [re.sub(r"\d", "0", re.split("[.,]", line.rstrip())[-1]).replace("-", "+") for line in lines[-100:]]
    if len(shapes) == 100 and len(set(shapes[:-1])) == 1 and shapes[0][:-1].startswith(shapes[-1] or "?"):
        raise CutShort(f"the file is cut short in line {len(lines)}; get it again, or remove that line")


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns, over the limit of {MAX_COLUMNS:,}; let time run down the rows")


def _shape(rows: list[list[str]]) -> tuple[int, int]:
    """The number of columns, and the first of them that holds numbers or dates."""
    widths = Counter(map(len, rows))
    width = max(width for width, count in widths.items() if 10 * count >= max(widths.values()))
    check_width(width)
    for column in range(width):
        cells = [row[column] for row in rows if len(row) > column and row[column] not in ABSENT]
        if 4 * sum(map(is_value, cells)) > len(cells):
            return width, column
    raise NoTable(NO_TABLE)


def _first_data_line(lines: list[str], dialect: Dialect, width: int, lead: int) -> int:
    data: list[int] = []
    named = False
    for number, line in enumerate(lines):
        if not line.strip() or COMMENT.match(line):
            continue
        cells = dialect.cells(line)
        if is_data(cells, width, lead) and not _is_count_and_step(lines[number : number + 3], dialect):
            data.append(number)
        elif not named and any(TIME.fullmatch(split_unit(cell)[0].lower()) for cell in cells):
            data, named = [], True  # what stood above the column names was a title, such as a date
        if len(data) > 3:
            break
    if not data:
        raise NoTable(NO_TABLE)
    top = data[1] if _is_row_of_no_units(lines, data, dialect) else data[0]
    # Empty rows right above the first value may be lost samples too.
    while top and not any(dialect.cells(lines[top - 1])):
        top -= 1
    return top


def _take_summary(lines: list[str], dialect: Dialect) -> tuple[Flag, ...]:
    """Remove the totals and the like that a spreadsheet has below its rows, with the empty rows round them."""
    labels: list[str] = []
    end = len(lines)
    for at in reversed(range(len(lines))):
        cells = dialect.cells(lines[at])
        if any(cells) and not SUMMARY.fullmatch(cells[0]):
            end = at + 1
            break
        labels += filter(None, cells[:1])
    if labels:
        del lines[end:]
    return tuple(left_out(f"The row {label!r}", "it sums up the table") for label in reversed(labels))


def _is_row_of_no_units(lines: list[str], data: list[int], dialect: Dialect) -> bool:
    """Whether the first row is dashes below the column names, in a table that marks no other sample with a dash."""
    if len(data) < 2 or not data[0] or set(dialect.cells(lines[data[0]])) != {"-"}:
        return False
    return not any("-" in dialect.cells(line) for line in lines[data[1] : data[1] + MAX_TITLE_LINES])


def _is_count_and_step(lines: list[str], dialect: Dialect) -> bool:
    """Whether the first of three lines is "11800 0.005", above times that advance by that step."""
    said = stated(lines[:1])
    times = [cells[0] for cells in map(dialect.cells, lines[1:]) if cells and NUMBER.fullmatch(cells[0])]
    if not (said.count and said.dt_s) or len(times) < 2:
        return False
    first, second = (float(re.sub("[dD]", "e", time).replace(",", ".")) for time in times)
    return first < said.count and bool(np.isclose(second - first, said.dt_s, rtol=0.01, atol=0))


def _heading_cells(line: str, dialect: Dialect, width: int) -> list[str]:
    if stated([line]) != Stated() or line.startswith("sep="):  # which tells Excel the separator
        return []
    line = re.sub(r"^\s*(#|%|//|```.*)(?![,;\t])", "", line)
    if dialect.separator != BLANKS:
        return dialect.cells(line)
    # Names may have blanks in them, as in "Time (s)  East acc (g)".
    splits = (re.split(gap, line.strip()) for gap in (r"\s+", r"\s+(?![(\[\s])", r"\s{2,}|\t", ","))
    return next(([name.strip('" ') for name in names] for names in splits if len(names) == width), [])


def cells_of(
    lines: list[str], top: int, dialect: Dialect, width: int, ends_whole: bool, ragged: bool = False
) -> tuple[pd.DataFrame, Mask]:
    """The rows from `top` on, indexed by line number, and which of them have nothing written, not even NaN.

    Rows that are `ragged` may lack their last cells.
    """
    numbers, rows = np.arange(top, len(lines)), lines[top:]
    if any(map("".join(rows).__contains__, ("#", "%", "//", "`"))):  # spares most files a search of every line
        numbers = numbers[[not COMMENT.match(row) for row in rows]]
        rows = [lines[number] for number in numbers]
    if dialect.separator == BLANKS:
        rows = [row.strip() for row in rows]
    options = {
        "sep": r"\s+" if dialect.separator == BLANKS else dialect.separator,
        "header": None,
        "skip_blank_lines": False,
        "skipinitialspace": True,
    }
    try:
        # A spare column takes a trailing separator, and the first row keeps pandas from reading any as an index.
        cells = pd.read_csv(
            io.BytesIO("\n".join([dialect.separator.join(["NaN"] * (width + 1)), *rows, ""]).encode()),
            decimal=dialect.decimal,
            na_values=list(ABSENT),
            low_memory=False,
            **options,
        ).iloc[1:]
    except pd.errors.ParserError:
        cells = None
    if cells is None or len(cells) != len(rows) or cells[width].notna().any():
        wide = (
            at for at, row in enumerate(rows) if len(dialect.cells(row)) > width + 1 or any(dialect.cells(row)[width:])
        )
        fault = next(wide, next((at for at, row in enumerate(rows) if row.count('"') % 2), 0))
        raise InputError(f"line {numbers[fault] + 1} does not fit the table's {width} column(s); correct or remove it")
    cells = cells.drop(columns=width).set_axis(np.add(numbers, 1))
    for at in np.flatnonzero(cells[width - 1].isna()) if width > 1 else ():
        last = at == len(rows) - 1
        if (last or dialect.separator == BLANKS) and rows[at].strip() and len(dialect.cells(rows[at])) < width:
            if last and not ends_whole:
                raise CutShort(f"the file is cut short in line {numbers[at] + 1}; get it again, or remove that line")
            if not (last or ragged) and len(dialect.cells(rows[at])) > 1 and rows[at + 1]:
                raise InputError(f"line {numbers[at] + 1} lacks a value, and blanks don't tell which; write NaN there")
    if not ends_whole:
        _check_last_value(lines)
    blank = cells.isna().all(axis=1).to_numpy(copy=True)
    blank[blank] = [not rows[at].strip(" \t,;") for at in np.flatnonzero(blank)]
    return cells, blank


def _unwrapped(table: Table) -> Table:
    """One column in place of a series that was written several values to a line."""
    cells = table.cells.loc[~table.blank if table.blank is not None else slice(None)]
    cells = cells.dropna(how="all", axis=1) if len(cells) > 1 else cells
    if any(table.headings) or cells.shape[1] < 3 or any(kind.kind == "O" for kind in cells.dtypes):
        return table
    values = cells.to_numpy(float)
    series = values.ravel()[: values.size - int(np.isnan(values[-1, ::-1]).argmin())]
    down = cells.diff().abs().mean().min()
    across = (cells.iloc[:, 0] - cells.iloc[:, -1].shift()).abs().mean()
    # In a wrapped series a line's last value is nearer to the next line's first than any value is to the one below.
    if not (len(cells) == 1 or table.stated.count == series.size or (len(cells) > 2 and across < 0.6 * down)):
        return table
    finding = Flag(Finding.WRAPPED_LINES, {"count": values.shape[1]})
    return replace(table, cells=pd.DataFrame(series), headings=[""], blank=None, flags=(*table.flags, finding))
