"""A record's report: one HTML file that needs nothing but a browser."""

import re
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lightning_app.glue.results import verdict
from lightning_app.glue.results.digest import RecordDigest
from lightning_app.glue.results.estimates import Estimate
from lightning_app.glue.results.report.plots import plot_data

TABLE_PERIODS_S = (0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 3.0)
SCALE_LABELS_S = (0.01, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 10.0)
MOST_TABLE_PERIODS = 12
BAR_REACH = 0.6  # the share of the median at which a table's interval bar ends


def write_report(digest: RecordDigest, path: Path) -> None:
    environment = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters.update(figure=figure, units=typeset)
    page = environment.get_template("page.html").render(
        digest=digest,
        plots=plot_data(digest),
        plotly=Markup((resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")),
        rules=verdict,
        measure_rows=measure_rows,
        period_rows=period_rows,
        labelled_points=labelled_points,
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def figure(value: float) -> str:
    """Three significant digits, trailing zeros kept."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e6 else f"{value:#.3g}".rstrip(".")


def typeset(units: str) -> str:
    """Units as a reader would write them: "(m/s2)^2/Hz" becomes "(m/s²)²/Hz"."""
    units = re.sub(r"\((\w+)\)", r"\1", units.replace("/s2", "/s²"))
    return units.replace("^2", "²").replace("*", "·").replace("unknown", "(unknown units)")


def labelled_points(points: list[float]) -> list[float]:
    """Those of a scale's points that there is room to label: the usual periods, or else some evenly spaced."""
    if len(points) <= MOST_TABLE_PERIODS:
        return points
    usual = [point for point in points if point in SCALE_LABELS_S]
    return usual if len(usual) == len(SCALE_LABELS_S) else points[:: len(points) // 8 + 1]


def measure_rows(measures: dict[str, Estimate]) -> list[dict[str, Any]]:
    return [_row(measure.label, measure, ()) for measure in measures.values()]


def period_rows(spectrum: Estimate) -> list[dict[str, Any]]:
    """Rows for the periods that the user chose or, of a long list, for those nearest to the usual ones."""
    periods_s, damping = spectrum.axes["period_s"], verdict.graded_damping(spectrum)
    columns = np.arange(periods_s.size)
    if periods_s.size > MOST_TABLE_PERIODS:
        columns = np.unique(np.abs(periods_s[:, None] - TABLE_PERIODS_S).argmin(axis=0))
    label = f"{spectrum.label} {{:g}} s, {100 * spectrum.axes['damping'][damping]:g}%"
    return [_row(label.format(periods_s[column]), spectrum, (damping, column)) for column in columns.tolist()]


def _row(label: str, estimate: Estimate, index: tuple[int, ...]) -> dict[str, Any]:
    low, median, high, zero_fill = (float(np.asarray(one)[index]) for one in (*estimate.band, estimate.zero_fill))

    def place(value: float) -> float:
        """From 0 to 100 along the bar, with the median in the middle."""
        return round(50 + 50 * float(np.clip((value / median - 1) / BAR_REACH, -1, 1)), 1) if median else 50

    return {
        "label": label,
        "units": estimate.units,
        "low": low,
        "median": median,
        "high": high,
        "zero_fill": zero_fill,
        "grade": int(np.asarray(verdict.grade(estimate.band))[index]),
        "bar": [place(low), place(high), place(zero_fill)],
    }
