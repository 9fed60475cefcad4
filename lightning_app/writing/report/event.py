"""An event's page: the flatfile as a table that links to the reports, and its motions against distance."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from lightning_app.analysis import GRADES, HEADLINES
from lightning_app.records.facts import SAME_DEPTH_M
from lightning_app.writing.names import printable
from lightning_app.writing.report.pages import write_page
from lightning_app.writing.report.values import nearest

Row = Mapping[str, Any]

PERIODS_S = (0.3, 1.0, 3.0)
MEANINGS: dict[str, str] = {  # from the best to the worst
    **{status: headline.partition(": ")[2] for status, headline in HEADLINES.items()},
    "unreliable": "a channel does not show the event's true motion, so it has no measures.",
    "failed": "the file could not be read, or a channel could not be completed.",
}


class Plotted(NamedTuple):
    stem: str
    label: str
    units: str = "m/s2"


PGA, PGV = Plotted("rotd50_pga", "PGA"), Plotted("rotd50_pgv", "PGV", "m/s")


class View(NamedTuple):
    """One event, or all of them.

    Attributes:
        key: The `view` of its rows; empty if it has all rows.
        unplaced: The instruments that its charts leave out for want of a distance.
    """

    key: str
    title: str
    magnitude: str
    origin_time: datetime | None
    rows: Sequence[Row]
    charts: list[dict[str, Any]]
    by_distance: bool
    unplaced: list[str]


def write_event_page(rows: Sequence[Row], path: Path) -> None:
    """`rows` have the flatfile's columns and the remarks; any but `instrument` and `verdict` may be absent or None."""
    spectra = _spectra(rows)
    rows = sorted(rows, key=lambda row: (_distance_km(row) is None, _distance_km(row) or 0, row["instrument"]))
    outranked = {_station(row) for row in rows if row.get("preferred") is False}
    rows = [_shown(row, has_rival=_station(row) in outranked) for row in rows]
    by_event = defaultdict(list)
    for row in rows:
        by_event[row["view"]].append(row)
    events = [_view(key, by_event[key], by_event[key][0], spectra) for key in sorted(by_event) if key]
    # A file that could not be read has no event, but is no reason to doubt that there is only one.
    is_one = len(events) == 1 and all(row["verdict"] == "failed" for row in by_event[""])
    everything = _view("", rows, events[0].rows[0] if is_one else {}, spectra)
    write_page(
        "event",
        path,
        plotted=bool(everything.charts),
        rows=rows,
        views=[everything] if is_one else [everything, *events],
        columns=[PGA, PGV, *spectra] if any(_is_measured(row, spectra) for row in rows) else [],
        meanings=MEANINGS,
    )


def _shown(row: Row, has_rival: bool) -> Row:
    """With what the page adds. A row from an earlier release has no remarks, so its columns stand in for them."""
    counts = {"samples missing": row.get("missing_samples"), "clipped": row.get("clipped_samples")}
    stand_ins = {
        "tags": [tag for tag, count in counts.items() if count],
        "notes": [([], row["reason"])] if row.get("reason") else [],
        "grades": {},
    }
    depth_m = row.get("sensor_depth_m") or 0
    about = [row.get("sensor"), depth_m >= SAME_DEPTH_M and f"{depth_m:.0f} m deep", row.get("part")]
    return {
        **stand_ins,
        **row,
        "view": " ".join(filter(None, [row.get("origin_time"), row.get("event")])),
        "about": list(filter(None, about)),
        "choice": ("preferred" if row["preferred"] else "not preferred") if has_rival else "",
        "href": row.get("report") and f"./{quote(row['report'], errors='surrogateescape')}",
        "is_earlier": "grades" not in row and row["verdict"] != "failed",
    }


def _station(row: Row) -> tuple:
    return row.get("event"), row.get("origin_time"), row.get("network"), row.get("station") or row["instrument"]


def _view(key: str, rows: Sequence[Row], event: Row, spectra: Sequence[Plotted]) -> View:
    """`event` is any row of the event; empty if there is not just one."""
    measured = [row for row in rows if _is_measured(row, spectra)]
    placed = [row for row in measured if _distance_km(row) is not None]
    charts = [_chart(placed or measured, column, names_events=not event) for column in (PGA, *spectra)]
    size, origin = event.get("magnitude"), event.get("origin_time")
    return View(
        key,
        event.get("event") or ("Event" if event else "Results"),
        "" if size is None else f"M {size:g}",
        datetime.fromisoformat(origin) if origin else None,
        rows,
        [chart for chart in charts if chart["points"]],
        by_distance=bool(placed),
        unplaced=[row["instrument"] for row in measured if placed and _distance_km(row) is None],
    )


def _distance_km(row: Row) -> float | None:
    return row.get("epicentral_distance_km")


def _median(row: Row, column: Plotted) -> float | None:
    return row.get(f"{column.stem}_median")


def _is_measured(row: Row, spectra: Sequence[Plotted]) -> bool:
    return any(_median(row, column) for column in (PGA, *spectra))


def _spectra(rows: Sequence[Row]) -> list[Plotted]:
    """5%-damped RotD50 at the periods nearest to the usual ones."""
    matches = (re.fullmatch(r"rotd50_psa_([\d.e+-]+)s_median", key) for key in set().union(*rows))
    periods = sorted((match[1] for match in matches if match), key=float)
    chosen = nearest(np.array(periods, float), PERIODS_S)
    return [Plotted(f"rotd50_psa_{periods[index]}s", f"PSA {periods[index]} s") for index in chosen]


def _chart(rows: Sequence[Row], column: Plotted, names_events: bool) -> dict[str, Any]:
    def point(row: Row) -> dict[str, Any]:
        grade = GRADES[row["grades"][column.stem]] if column.stem in row["grades"] else ""
        lines = [grade, ", ".join(row["tags"]), *row["about"], row["choice"], names_events and row.get("event")]
        return {
            "name": printable(row["instrument"]),
            "station": printable(row.get("station") or row["instrument"]),
            "href": row["href"],
            "verdict": row.get("rotd_verdict") or row["verdict"],
            "preferred": row.get("preferred") is not False,
            "lines": [printable(line) for line in lines if line],
            "distance_km": _distance_km(row),
            **{edge: row.get(f"{column.stem}_{edge}") for edge in ("low", "median", "high")},
        }

    return {"label": column.label, "points": [point(row) for row in rows if _median(row, column)]}
