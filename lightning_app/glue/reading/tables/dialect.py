"""How a text table separates its cells and writes its numbers."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lightning_app.numerics.errors import InputError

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


def sniff(rows: Sequence[str], first_line: str) -> Dialect:
    """The dialect of some lines of data."""
    separator = _separator(rows, first_line)
    numbers = [cell for row in rows for cell in Dialect(separator).cells(row) if NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if len(with_comma) <= sum("." in cell for cell in numbers):
        return Dialect(separator)
    if separator != ";" and all(map(THOUSANDS.fullmatch, with_comma)):
        if any("." in cell for cell in numbers):
            return Dialect(separator)
        raise InputError(f"the comma in {with_comma[0]} may mark decimals or thousands; save with decimal points")
    return Dialect(separator, ",")


def _separator(rows: Sequence[str], first_line: str) -> str:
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
    if re.search("[A-Za-z]", first_line):
        return "," if "," in first_line else BLANKS
    if len(pairs) > 4 and all(int(before[0] or 0) < int(after[0] or 0) for before, after in pairwise(pairs)):
        return ","
    raise InputError(f"{words[0]} may be one number or two columns; add a row of column names")
