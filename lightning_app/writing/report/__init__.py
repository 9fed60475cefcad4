"""A recording's report: one HTML file that needs nothing but a browser."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lightning_app.analysis import RecordingAnalysis
from lightning_app.analysis.quality import grades
from lightning_app.analysis.quality.verdict import in_words, on_usable
from lightning_app.numerics.bands import ENOUGH_DRAWS
from lightning_app.records import SI_UNITS, Record, option
from lightning_app.writing.report import spectra, subjects, values
from lightning_app.writing.report.pages import write_page
from lightning_app.writing.report.waveforms import waveforms
from lightning_app.writing.tables.estimates import Contents

SCALE_LABELS_S = (0.01, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 10.0)


def write_report(contents: Contents, path: Path) -> None:
    analysis, provenance, pair = contents.analysis, contents.provenance, contents.analysis.horizontals
    usable = pair[0].usable & pair[1].usable if pair else None
    write_page(
        "report",
        path,
        **contents._asdict(),
        options=typed_options(analysis, provenance),
        channels=subjects.of_channels(analysis),
        rotd=subjects.of_horizontals(analysis),
        rotd_usable=" ".join([on_usable(usable), *map(in_words, usable.flags)]) if usable else "",
        together=subjects.of_all(analysis),
        records=waveforms(analysis),
        judged=provenance["draws"] >= ENOUGH_DRAWS,
        rules=grades,
        si_units=SI_UNITS,
        spectra=spectra,
        values=values,
        orientation=orientation,
        labelled_points=labelled_points,
    )


def typed_options(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> list[str]:
    """What decided the numbers, as this user would type it."""
    method = Path(analysis.channels[0].method).name  # a checkpoint's folder is no business of the page's readers
    drawing = {} if method == "default" else {"method": method}
    given = {**provenance["options"], **drawing, "draws": provenance["draws"], "seed": provenance["seed"]}
    return [option(name, value) for name, value in given.items()]


def orientation(record: Record) -> str:
    """Such as "azimuth 90°" or "up, 100 m deep"; empty if nothing is known."""
    sensor, dip_deg, words = record.sensor, record.sensor.dip_deg, []
    if dip_deg is not None and abs(dip_deg) == 90:
        words.append("up" if dip_deg < 0 else "down")
    else:
        if sensor.azimuth_deg is not None:
            words.append(f"azimuth {sensor.azimuth_deg:g}°")
        if dip_deg:
            words.append(f"dip {dip_deg:g}°")
    if sensor.depth_m:
        words.append(f"{round(sensor.depth_m, 1):g} m deep")
    return ", ".join(words)


def labelled_points(points: list[float]) -> list[float]:
    """Those of a scale's points that there is room to label: the usual periods, or else some evenly spaced."""
    if len(points) <= values.MOST_TABLE_PERIODS:
        return points
    usual = [point for point in points if point in SCALE_LABELS_S]
    return usual if len(usual) == len(SCALE_LABELS_S) else points[:: len(points) // 8 + 1]
