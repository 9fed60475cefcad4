"""What stands above a table's data: titles, stated facts, column names and units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lightning_app.reading.tables.dialect import ABSENT, NUMBER, THOUSANDS
from lightning_app.records import COUNTS, parse_unit

DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}|\d{8}T"
CLOCK = r"\d{1,2}:\d\d"
STAMP = re.compile(f"{DATE}|{CLOCK}")
TIME = re.compile(
    r"t|secs?|seconds?|utc|epoch|zeit|temps|tiempo|tempo|zaman|時間|时间|"
    r"((elapsed|relative|rel|unix|utc|date)[ _]?)?time(s|[ _]?stamp)?([ _](utc|elapsed))?"
)
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
_HERTZ_IN = {"": 1.0, "hz": 1.0, "sps": 1.0, "samples/s": 1.0, "samples/sec": 1.0, "khz": 1e3}
_SAMPLING = re.compile(
    r"\b(?:(?P<rate>fs|sampl\w+[ _](?:rate|freq(?:uency)?))|dt|time[ _]?step|sampl\w+[ _](?:interval|period))"
    r"[ _]?[(\[]?(?P<before>[^\W\d]*)[)\]]?[ \t:=,;]+"
    r"(?P<value>(?>(?<!,)\d++,\d++|\d++\.?\d*+|\.\d++)(?:[ed][-+]?\d+)?)"
    r"(?:/(?P<divisor>\d+))?(?:[,;\t]| *)[(\[]?(?P<after>[^\s,;.=()\[\]]*+)(?P<next_key> *=)?",
    re.IGNORECASE,
)
_COUNT = re.compile(r"\b(?:npts|number of (?:points|samples))[\s:=,;]+(\d+)", re.IGNORECASE)
_FILL = re.compile(
    r"\b(?:(?:fill|missing)[ _]?value|no[ _]?data(?:[ _]value)?)[\s:=,;]+(-?\d+(?:[.,]\d+)?)", re.IGNORECASE
)
_UNITS = re.compile(r"(?:\b([a-z]++) )?\bunits?(?: of|\s*[:=,;\t])\s*([^\s,;]+)", re.IGNORECASE)
_OTHER_LENGTHS = re.compile(r"elev|alt|depth|dist|height|coord|length", re.IGNORECASE)
_SCALE = re.compile(r"\b(?:scal\w+[ _]factor|multiplier)[ \t:=,;]+(?!1(?:\.0*)?(?![\w.]|,\d))[-+.\d]", re.IGNORECASE)


@dataclass(frozen=True)
class Stated:
    """What the lines above the column names say about the data."""

    dt_s: float | None = None
    count: int | None = None
    units: str = ""
    fill_value: float | None = None
    time_units: str = ""
    scaled: bool = False


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or STAMP.match(cell))


def is_data(cells: Sequence[str], width: int, lead: int) -> bool:
    """Whether a row belongs to a table of `width` columns, the first with values in it being `lead`."""
    if width == 1:
        cells = [" ".join(cells).strip()]
    if any(cells[width:]) or len(cells) <= lead:
        return False
    first, rest = cells[lead], [cell for cell in cells[lead + 1 :] if cell]
    if first in ABSENT:
        return _is_data_with_first_absent(first, rest)
    if is_value(first):
        is_date_as_title = width > 1 and len(cells) == 1 and STAMP.match(first)
        return not is_date_as_title
    return _is_mistyped_data(first, rest)


def _is_data_with_first_absent(first: str, rest: list[str]) -> bool:
    is_empty_or_pandas_heading = not first and rest == [str(number) for number in range(len(rest))]
    return not is_empty_or_pandas_heading and all(is_value(cell) or cell in ABSENT for cell in rest)


def _is_mistyped_data(first: str, rest: list[str]) -> bool:
    """A mistyped number is not a heading: it must reach the check that names it."""
    # Such as "~0.5" and "about -170", but not "Level -1".
    is_decorated_number = re.fullmatch(r"\W*([^\W\d]+ )?([-+]?\d+[.,]|[-+]\d\d)\d+\W*", first)
    is_spreadsheet_error = re.fullmatch(r"#[A-Z/0]+[!?]", first)
    is_label_beside_values = rest and re.fullmatch(r"\w+ \d+", first)
    states_nothing = stated([first]) == Stated()  # unlike "dt 0.01"
    looks_like_value = is_decorated_number or is_spreadsheet_error or is_label_beside_values
    return bool(looks_like_value) and all(map(is_value, rest)) and states_nothing


def stated(lines: Sequence[str]) -> Stated:
    text = "\n".join(lines).replace('"', "")
    dt_s = count = None
    if bare := re.search(r"^[ \t]*(\d++)[ \t,;]+(\d*+[.,]\d++(?:[eE]-\d+)?)[\s,;]*\Z", text, re.MULTILINE):
        count, dt_s = int(bare[1]), _number(bare[2])
    else:
        dt_s = next(filter(None, map(_step_s, _SAMPLING.finditer(text))), None)
    if points := _COUNT.search(text):
        count = int(points[1])
    fill = _FILL.search(text)
    units = [unit for subject, unit in _UNITS.findall(text) if not _OTHER_LENGTHS.match(subject)]
    return Stated(
        dt_s,
        count,
        next(filter(_is_unit, units), ""),
        _number(fill[1]) if fill else None,
        next((unit for unit in units if unit.lower() in SECONDS_IN), ""),
        bool(_SCALE.search(text)),
    )


def _step_s(said: re.Match[str]) -> float | None:
    """None where the statement is not understood in full: it is better to ask for the step than to guess it."""
    unit = (said["before"] or ("" if said["next_key"] else said["after"])).lower()
    value, divisor = _number(said["value"]), int(said["divisor"] or 1)
    if not (value and divisor) or THOUSANDS.fullmatch(said["value"]):
        return None
    if unit in SECONDS_IN or not (unit or said["rate"]):  # loggers call a step of 10 ms their rate
        return value / divisor * SECONDS_IN[unit or "s"]
    return divisor / value / _HERTZ_IN[unit] if said["rate"] and unit in _HERTZ_IN else None


def column_names(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """The names in the last row that has one for each column, joined with a row of units below them."""
    rows = [[*row, *[""] * (width - len(row))][:width] for row in rows if any(row) and not any(row[width:])]
    if not rows:
        return [""] * width
    last = rows[-1]
    bare = ["" if cell.strip("()[] ") == "-" else cell.strip("()[] ") for cell in last]  # a dash stands for no units
    pairs = list(zip(rows[-2], bare, strict=True)) if len(rows) > 1 else []
    # Below a title, a row such as "EW, NS" or "time, G" holds names, though they could be units.
    is_named = all(name for name, unit in pairs if unit) and "time" not in map(str.lower, bare)
    has_units = any(_is_unit(unit) or _is_time_unit(name, unit) for name, unit in pairs)
    if pairs and is_named and (has_units or not any(bare)):
        last = [f"{name} ({unit})" if unit and not split_unit(name)[1] else name for name, unit in pairs]
    return list(last) if 2 * sum(map(bool, last)) >= width else [""] * width


def split_unit(heading: str) -> tuple[str, str]:
    """A column's name and its units, from "East (g)", "East [g]", "acc_cm_s2" or "time_ms"."""
    heading = unicodedata.normalize("NFKC", heading).strip()
    for part in re.finditer(r"[(\[]([^()\[\]]*)[)\]]", heading):
        if _is_unit(part[1]):
            return heading[: part.start()].rstrip(" _") + heading[part.end() :], part[1].strip()
    if bracketed := re.fullmatch(r"([^(\[]*)[(\[](.*)[)\]]", heading):
        name, unit = bracketed[1].rstrip(" _"), bracketed[2].strip(" .")
        direction = re.fullmatch(r"[NEXYZ]|N-?S|E-?W|U-?[DP]|[HN][12]|H[HN].|\d+.*|(?i:north|east)", unit)
        return (heading, "") if direction else (name, unit)
    for gap in re.finditer(r"[\s_,/]+(in )?|(?<=[a-z]ime)(?=[A-Z])", heading):
        name, unit = heading[: gap.start()], heading[gap.end() :]
        # A lone letter may well name a sensor, as in "station_G".
        plain = len(unit) > 2 or re.search("acc|disp|elev|eta|height|^a.?$", name, re.IGNORECASE)
        if name and (_is_time_unit(name, unit) or (_is_unit(unit) and plain)):
            return name, unit
    return heading, ""


def _is_time_unit(name: str, unit: str) -> bool:
    """In "Acc NS" and "sensor_h" the last word is no nanosecond or hour."""
    return unit.lower() in SECONDS_IN and (bool(TIME.fullmatch(name.lower())) or unit.lower() not in ("ns", "h", "d"))


def _is_unit(text: str) -> bool:
    unit = parse_unit(text)
    return unit.dimension != "unknown" or unit == COUNTS


def _number(text: str) -> float:
    return float(text.replace(",", ".").lower().replace("d", "e"))
