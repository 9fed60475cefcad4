"""A recording's report: one HTML file that needs nothing but a browser."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lightning_app.analysis import RecordingAnalysis
from lightning_app.analysis.quality.verdict import in_words, on_usable
from lightning_app.numerics.bands import ENOUGH_DRAWS
from lightning_app.records import SI_UNITS, Caution, Fault, Finding, Flag, Limit, Loss, Record, option
from lightning_app.writing.remarks import tags
from lightning_app.writing.report import spectra, subjects, values
from lightning_app.writing.report.pages import write_page
from lightning_app.writing.report.waveforms import waveforms
from lightning_app.writing.tables.estimates import Contents, snr_of

SCALE_LABELS_S = (0.01, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 10.0)
HEADINGS = {"Reason": Fault, "Limits": Limit, "Cautions": Caution, "Found on reading": Loss | Finding}


def write_report(contents: Contents, path: Path, event_page: str | None = None) -> None:
    """`event_page` is the name of the page one folder up that lists this report."""
    analysis, provenance, pair = contents.analysis, contents.provenance, contents.analysis.horizontals
    write_page(
        "report",
        path,
        **contents._asdict(),
        event_page=event_page,
        own_path=f"{path.parent.name}/{path.name}",
        options=typed_options(analysis, provenance),
        channels=subjects.of_channels(analysis),
        rotd=subjects.of_horizontals(analysis),
        rotd_usable=on_usable(pair[0].usable & pair[1].usable) if pair else "",
        together=subjects.of_all(analysis),
        records=waveforms(analysis),
        judged=provenance["draws"] >= ENOUGH_DRAWS,
        si_units=SI_UNITS,
        spectra=spectra,
        values=values,
        orientation=orientation,
        tags=tags,
        explained=explained,
        snr_of=snr_of,
        labelled_points=labelled_points,
    )


def typed_options(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> list[str]:
    """What decided the numbers, as this user would type it."""
    method = Path(analysis.channels[0].method).name  # a checkpoint's folder is no business of the page's readers
    drawing = {} if method == "default" else {"method": method}
    given = {**provenance["options"], **drawing, "draws": provenance["draws"], "seed": provenance["seed"]}
    return [option(name, value) for name, value in given.items()]


def explained(flags: Sequence[Flag]) -> dict[str, list[tuple[str, str]]]:
    """Each flag's code and sentence, under the heading of its kind."""
    found = {
        heading: [(flag.code.value, in_words(flag)) for flag in flags if isinstance(flag.code, kind)]
        for heading, kind in HEADINGS.items()
    }
    return {heading: alike for heading, alike in found.items() if alike}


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
