"""An event's page: the flatfile as a table that links to the reports, and its motions against distance."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lightning_app.analysis import HEADLINES
from lightning_app.writing.names import printable
from lightning_app.writing.report.pages import write_page
from lightning_app.writing.report.values import nearest

Row = Mapping[str, Any]

PERIODS_S = (0.3, 1.0, 3.0)
STATUSES = (*HEADLINES, "failed")  # from the best to the worst


class Plotted(NamedTuple):
    stem: str
    label: str
    units: str = "m/s2"


def write_event_page(rows: Sequence[Row], path: Path) -> None:
    """`rows` have the flatfile's columns; any but `instrument` and `verdict` may be absent or None."""
    spectra = _spectra(rows)
    pga, pgv = Plotted("rotd50_pga", "PGA"), Plotted("rotd50_pgv", "PGV", "m/s")
    rows = sorted(rows, key=lambda row: (_distance_km(row) is None, _distance_km(row) or 0, row["instrument"]))
    events = list(dict.fromkeys((row.get("event"), row.get("magnitude"), row.get("origin_time")) for row in rows))
    events = [(name, size, time and datetime.fromisoformat(time)) for name, size, time in events if name or time]
    measured = [row for row in rows if _median(row, pga) or any(_median(row, column) for column in spectra)]
    placed = [row for row in measured if _distance_km(row) is not None]
    charts = [_chart(placed or measured, column) for column in (pga, *spectra)]
    charts = [chart for chart in charts if chart["points"]]
    write_page(
        "event",
        path,
        plotted=bool(charts),
        rows=rows,
        events=events,
        columns=[pga, pgv, *spectra] if measured else [],
        charts=charts,
        by_distance=bool(placed),
        unplaced=[row["instrument"] for row in measured if placed and _distance_km(row) is None],
        statuses=STATUSES,
    )


def _distance_km(row: Row) -> float | None:
    return row.get("epicentral_distance_km")


def _median(row: Row, column: Plotted) -> float | None:
    return row.get(f"{column.stem}_median")


def _spectra(rows: Sequence[Row]) -> list[Plotted]:
    """5%-damped RotD50 at the periods nearest to the usual ones."""
    matches = (re.fullmatch(r"rotd50_psa_([\d.e+-]+)s_median", key) for key in set().union(*rows))
    periods = sorted((match[1] for match in matches if match), key=float)
    chosen = nearest(np.array(periods, float), PERIODS_S)
    return [Plotted(f"rotd50_psa_{periods[index]}s", f"PSA {periods[index]} s") for index in chosen]


def _chart(rows: Sequence[Row], column: Plotted) -> dict[str, Any]:
    points = [
        {
            "name": printable(row["instrument"]),
            "verdict": row.get("rotd_verdict") or row["verdict"],
            "distance_km": _distance_km(row),
            **{edge: row.get(f"{column.stem}_{edge}") for edge in ("low", "median", "high")},
        }
        for row in rows
        if _median(row, column)
    ]
    return {"label": column.label, "points": points}
