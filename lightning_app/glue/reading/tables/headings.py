"""What stands above a table's data: titles, stated facts, column names and units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lightning_app.glue.reading.tables.dialect import ABSENT, NUMBER
from lightning_app.numerics.units import COUNTS, parse_unit

DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}|\d{8}T"
CLOCK = r"\d{1,2}:\d\d"
STAMP = re.compile(f"{DATE}|{CLOCK}")
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
    **dict.fromkeys(("d", "days"), 86400.0),
}
_VALUE = r"[\s:=,;]+((?:\d*+[.,])?\d++(?:e[-+]?\d+)?)"
_STEP = re.compile(
    rf"\b(?:dt|time[ _]?step|sampl\w+[ _](?:interval|period))[ _]?[(\[]?(ms|s|sec)?[)\]]?{_VALUE} *(ms)?", re.IGNORECASE
)
_RATE = re.compile(rf"\b(?:fs|sampl\w+[ _](?:rate|freq\w*))[ _]?[(\[]?(k)?(?:hz)?[)\]]?{_VALUE} *(k)?", re.IGNORECASE)
_COUNT = re.compile(r"\b(?:npts|number of (?:points|samples))[\s:=,;]+(\d+)", re.IGNORECASE)
_FILL = re.compile(
    r"\b(?:(?:fill|missing)[ _]?value|no[ _]?data(?:[ _]value)?)[\s:=,;]+(-?\d+(?:[.,]\d+)?)", re.IGNORECASE
)
_UNITS = re.compile(r"\bunits?(?: of|\s*[:=,;\t])\s*([^\s,;]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Stated:
    """What the lines above the column names say about the data."""

    dt_s: float | None = None
    count: int | None = None
    units: str = ""
    fill_value: float | None = None


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or STAMP.match(cell))


def is_data(cells: Sequence[str], width: int, lead: int) -> bool:
    """Whether a row belongs to a table of `width` columns, the first with values in it being `lead`."""
    cells = [" ".join(cells).strip()] if width == 1 else cells
    if any(cells[width:]) or len(cells) <= lead:
        return False
    first, rest = cells[lead], [cell for cell in cells[lead + 1 :] if cell]
    if first in ABSENT:
        numbered = not first and rest == [str(number) for number in range(len(rest))]  # pandas' default names
        return not (numbered and rest) and all(is_value(cell) or cell in ABSENT for cell in rest) and any(cells[lead:])
    if is_value(first):
        return len(cells) > 1 or width == 1 or not STAMP.match(first)
    # A mistyped number is not a heading: it must reach the check that names it.
    mistyped = re.fullmatch(r"\W*([^\W\d]+ )?[-+]?\d+[.,]\d+\W*|#[A-Z/0]+[!?]" + r"|\w+ \d+" * bool(rest), first)
    return bool(mistyped) and all(map(is_value, rest)) and stated([first]) == Stated()


def stated(lines: Sequence[str]) -> Stated:
    text = "\n".join(lines).replace('"', "")
    dt_s = count = None
    if bare := re.search(r"^[ \t]*(\d++)[ \t,;]+(\d*+[.,]\d++(?:[eE]-\d+)?)[\s,;]*\Z", text, re.MULTILINE):
        count, dt_s = int(bare[1]), _number(bare[2])
    elif step := _STEP.search(text):
        dt_s = _number(step[2]) * SECONDS_IN[(step[1] or step[3] or "s").lower()]
    elif (rate := _RATE.search(text)) and _number(rate[2]):
        dt_s = 1 / (_number(rate[2]) * (1000 if rate[1] or rate[3] else 1))
    if points := _COUNT.search(text):
        count = int(points[1])
    fill = _FILL.search(text)
    return Stated(dt_s, count, next(filter(_is_unit, _UNITS.findall(text)), ""), _number(fill[1]) if fill else None)


def column_names(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """The names in the last row that has one for each column, joined with a row of units below them."""
    rows = [[*row, *[""] * (width - len(row))][:width] for row in rows if any(row) and not any(row[width:])]
    if not rows or 2 * sum(map(bool, rows[-1])) < width:
        return [""] * width
    last = rows[-1]
    bare = [cell.strip("()[] ") for cell in last]
    if len(rows) > 1 and any(_is_unit(cell) or cell.lower() in SECONDS_IN for cell in bare):
        return [
            f"{name} ({unit})" if unit and not split_unit(name)[1] else name
            for name, unit in zip(rows[-2], bare, strict=True)
        ]
    return last


def split_unit(heading: str) -> tuple[str, str]:
    """A column's name and its units, from "East (g)", "East [g]", "acc_cm_s2" or "time_ms"."""
    heading = unicodedata.normalize("NFKC", heading).strip()
    if bracketed := re.fullmatch(r"([^(\[]*)[(\[](.*)[)\]]", heading):
        name, unit = bracketed[1].rstrip(" _"), bracketed[2].strip()
        direction = re.fullmatch(r"[NEXYZ]|N-?S|E-?W|U-?[DP]|[HN][12]|H[HN].|\d+.*", unit) or unit.lower() in (
            "north",
            "east",
        )
        return (heading, "") if direction else (name, unit)
    for gap in re.finditer(r"[\s_,/]+(in )?", heading):
        name, unit = heading[: gap.start()], heading[gap.end() :]
        # A lone letter may well name a sensor, as in "station_G".
        plain = len(unit) > 2 or re.search("acc|disp|elev|eta|height|^a.?$", name, re.IGNORECASE)
        if name and (unit.lower() in SECONDS_IN or (_is_unit(unit) and plain)):
            return name, unit
    return heading, ""


def _is_unit(text: str) -> bool:
    unit = parse_unit(text)
    return unit.dimension != "unknown" or unit == COUNTS


def _number(text: str) -> float:
    return float(text.replace(",", "."))
