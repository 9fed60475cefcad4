"""How a text table separates its cells and writes its numbers."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from lightning_app.records import InputError

BLANKS = " "
ABSENT = frozenset(
    spelling
    for word in ("", "NaN", "-nan", "NA", "N/A", "#N/A", "<NA>", "NaT", "null", "None", "missing", "-", "--", "?")
    for spelling in (word, word.lower(), word.upper(), word.title())
)
NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d+)([eEdD][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str = "."

    def cells(self, line: str) -> list[str]:
        line = line.replace("\t", BLANKS).strip() if self.separator == BLANKS else line
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))]


def sniff(rows: Sequence[str], heading: str) -> Dialect:
    """The dialect of some lines of data, below `heading`."""
    separator = _separator(rows, heading)
    cells = [Dialect(separator).cells(row) for row in rows]
    if separator == ",":
        _check_commas_have_one_job(rows)
    for column in zip_longest(*cells, fillvalue=""):
        _check_ungrouped(column)
    numbers = [cell for row in cells for cell in row if NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if len(with_comma) <= sum("." in cell for cell in numbers):
        return Dialect(separator)
    if separator != ";" and all(map(THOUSANDS.fullmatch, with_comma)):
        if any("." in cell for cell in numbers):
            return Dialect(separator)
        raise InputError(f"the comma in {with_comma[0]} may mark decimals or thousands; save with decimal points")
    return Dialect(separator, ",")


def _check_commas_have_one_job(rows: Sequence[str]) -> None:
    """No program writes the whole number -0, or 01 after a time of 0, so these are halves of decimals."""
    in_pairs = sum(bool(re.fullmatch(r" *-?\d+,\d+(, *-?\d+,\d+)+ *", row)) for row in rows)
    if 2 * in_pairs > len(rows) and any(re.search(r"-0,|^ *\d,0\d|\d,\d+, ", row) for row in rows):
        raise InputError("commas both separate the cells and mark decimals; save it with semicolons or decimal points")


def _check_ungrouped(column: Sequence[str]) -> None:
    """Refuse a column such as 998, 1.032, 1.107, where every mark could be one of thousands."""
    marked = [cell for cell in column if re.search(r"\d[.,]", cell)]
    hundreds = {cell for cell in column if re.fullmatch(r"[-+]?[1-9]\d\d", cell)}
    if marked and len(hundreds) > 2 and all(THOUSANDS.fullmatch(cell.replace(".", ",")) for cell in marked):
        raise InputError(f"{marked[0]} seems to have its thousands marked; save the numbers without that mark")


def _separator(rows: Sequence[str], heading: str) -> str:
    def usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, row)) for row in rows) > len(rows)

    for separator in ";|":
        if usual(re.escape(separator)):
            return separator
    if usual(r",\s"):
        return ","
    if usual("\t") and not usual(r"\d +[-+]?[\d.,]+([eE]\S+)?(\s|$)"):
        return "\t"
    if not usual(","):
        return BLANKS
    words = [word for row in rows for word in row.split()]
    if not all(NUMBER.fullmatch(word) or word in ABSENT for word in words):
        return BLANKS if usual(r"\d +[-+]?\d+,\d+$") and not usual(r"\.") else ","
    if len(words) > len(rows):
        return BLANKS
    # Lines such as "3,25" are one number, or two whole ones.
    pairs = [word.split(",") for word in words if COMMA_NUMBER.fullmatch(word)]
    if len(pairs) < len(words) or any(left == "-0" or re.match(r"0\d|.*[eE]", right) for left, right in pairs):
        return BLANKS
    if heading and "," not in heading:
        return BLANKS
    if re.fullmatch(r"[^,]*,[^,\s][^,]*", heading):  # a blank after the comma would be prose, as in "level, m"
        return ","
    if len(pairs) > 4 and all(int(before[0] or 0) < int(after[0] or 0) for before, after in pairwise(pairs)):
        return ","
    raise InputError(f"{words[0]} may be one number or two columns; put names such as 'a' or 'a,b' right above it")
