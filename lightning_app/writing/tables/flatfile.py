"""flatfile.csv: a row for each instrument, with the measures that a ground-motion regression takes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.analysis import HEADLINES, ChannelAnalysis, Estimate, RecordingAnalysis
from lightning_app.numerics.bands import band
from lightning_app.numerics.ground_motion.intensity import MEASURES
from lightning_app.reading.folders import LEADING
from lightning_app.records import Floats
from lightning_app.records.orientation import vertical
from lightning_app.writing.manifests import REPORT, Manifest
from lightning_app.writing.tables.estimates import passband

Row = dict[str, Any]

_BAND = ("highpass_hz", "lowpass_hz", "shortest_usable_period_s", "longest_usable_period_s")
FACTS = (
    *LEADING["flatfile"],
    *("event", "origin_time", "magnitude", "event_latitude_deg", "event_longitude_deg", "event_depth_km"),
    *("network", "station", "station_latitude_deg", "station_longitude_deg", "station_elevation_m", "vs30_m_s"),
    *("epicentral_distance_km", "components", "start_time", "dt_s"),
    *("missing_samples", "clipped_samples", "strong_phase_lost"),
    *_BAND,
    *(f"vertical_{name}" for name in _BAND),
    *("draws", "seed", "model"),
)
STATISTICS = ("median", "low", "high", "ln_sigma")
_OF_ENERGY = tuple(name for name in MEASURES if name not in ("pga", "pgv", "pgd"))
_OF_VERTICAL = ("pga", "pgv", *_OF_ENERGY)
SINGLES = (
    *("rotd50_pga", "rotd50_pgv", "rotd100_pga", "rotd100_pgv", *_OF_ENERGY),
    *(f"vertical_{name}" for name in _OF_VERTICAL),
)
_SPECTRUM = re.compile(r"(rotd50|rotd100|vertical)_psa_([\d.e+-]+)s(?:_damping_([\d.e+-]+))?")


def measured_cells(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> Row:
    """The cells that come from the analysis. A value that is not usable is None, so that it keeps its column."""
    recording, event, site = analysis.recording, analysis.recording.event, analysis.recording.site
    cells = {
        "instrument": recording.instrument or recording.name,
        "reason": _reason(analysis),
        "event": event.name,
        "origin_time": event.origin_time and event.origin_time.isoformat(),
        "magnitude": event.magnitude,
        **{f"event_{key}": getattr(event, key) for key in ("latitude_deg", "longitude_deg", "depth_km")},
        **{key: getattr(site, key) for key in ("network", "station", "vs30_m_s")},
        **{f"station_{key}": getattr(site, key) for key in ("latitude_deg", "longitude_deg", "elevation_m")},
        "epicentral_distance_km": recording.epicentral_distance_km,
        "start_time": recording.start_time and recording.start_time.isoformat(),
        "dt_s": recording.dt_s,
        "missing_samples": sum(int(record.missing.sum()) for record in recording),
        "clipped_samples": sum(int(record.clipped.sum()) for record in recording),
        "strong_phase_lost": max((verdict.strong_phase_lost for verdict in analysis.verdicts), default=None),
        **{key: provenance.get(key) for key in ("draws", "seed", "model")},
    }
    cells |= _horizontal_cells(analysis) | _vertical_cells(analysis)
    return {key: value.item() if isinstance(value, np.generic) else value for key, value in cells.items()}


def _reason(analysis: RecordingAnalysis) -> str:
    faults = [f"{record.component}: {record.faults[0]}" for record in analysis.recording if record.faults]
    return " ".join([*faults, analysis.why_no_rotd if analysis.channels else ""]).strip()


def _horizontal_cells(analysis: RecordingAnalysis) -> Row:
    if not analysis.rotd_verdict:
        return {}
    first, second = analysis.horizontals
    cells = {"rotd_verdict": analysis.rotd_verdict.status, **passband(first, second)}
    exact = not (first.record.lost.any() or second.record.lost.any())
    for name, estimate in analysis.rotd.items():
        if name in SINGLES or name in ("rotd50", "rotd100"):
            cells |= _cells(f"{name}_psa" if estimate.axes else name, estimate, exact)
    for name in _OF_ENERGY:
        one, other = first.measures[name], second.measures[name]
        # The mean Arias intensity does not depend on how the sensor is turned.
        draws = (one.draws + other.draws) / 2 if name == "arias" else np.sqrt(one.draws * other.draws)
        cells |= _statistics(name, draws, one.usable and other.usable, exact)
    return cells


def _vertical_cells(analysis: RecordingAnalysis) -> Row:
    index = vertical([channel.record for channel in analysis.channels])
    if index is None:
        return {}
    channel: ChannelAnalysis = analysis.channels[index]
    cells: Row = {"verdict": channel.verdict.status}
    if channel.record.seismic:
        cells |= passband(channel)
        for name, estimate in channel.evaluation.named([*_OF_VERTICAL, "psa"]).items():
            cells |= _cells(name, estimate, exact=not channel.record.lost.any())
    return {f"vertical_{name}": value for name, value in cells.items()}


def _cells(name: str, estimate: Estimate, exact: bool) -> Row:
    if not estimate.axes:
        return _statistics(name, estimate.draws, estimate.usable, exact)
    cells: Row = {}
    usable = np.broadcast_to(estimate.usable, estimate.zero_fill.shape)
    for row, damping in enumerate(estimate.axes["damping"]):
        ending = "" if damping == 0.05 else f"_damping_{damping:g}"
        for column, period_s in enumerate(estimate.axes["period_s"]):
            draws = estimate.draws[:, row, column]
            cells |= _statistics(f"{name}_{period_s:g}s{ending}", draws, usable[row, column], exact)
    return cells


def _statistics(stem: str, draws: Floats, usable: object, exact: bool) -> Row:
    values: Sequence[Any] = [None] * len(STATISTICS)
    if usable and exact:
        values = [draws[0], draws[0], draws[0], 0.0]
    elif usable:
        low, median, high = band(draws)
        values = [median, low, high, np.log(draws).std(ddof=1) if len(draws) > 1 and draws.min() > 0 else None]
    rounded = (None if value is None else float(f"{value:.7g}") for value in values)
    return {f"{stem}_{statistic}": value for statistic, value in zip(STATISTICS, rounded, strict=True)}


def row_of(manifest: Manifest, home: Path | None) -> Row:
    """The row of a recording, or of a file that could not be read."""
    record, channels, cells = manifest.rows[0]["record"], manifest.rows, manifest.flatfile
    failed = [row for row in channels if row["status"] == "failed"]
    verdicts = [row["verdict"] for row in channels if "verdict" in row]
    reasons = [f"{row['component']}: {row['error']}" if "component" in row else row["error"] for row in failed]
    if verdicts and not cells:
        reasons.append("An earlier release made this result; reconstruct it again to fill this row")
    sentences = [reason.rstrip(".") + "." for reason in (*reasons, cells.get("reason")) if reason]
    return {
        "instrument": record,
        **cells,
        "verdict": "failed" if failed else max(verdicts, key=list(HEADLINES).index),
        "reason": " ".join(sentences),
        "record": record,
        "part": " ".join(f"{name}={value}" for name, value in manifest.selection.items()),
        "report": f"{home.name}/{REPORT}" if home and verdicts else None,
        "components": " ".join(row.get("component", "") for row in channels),
    }


def columns_of(rows: Sequence[Row]) -> list[str]:
    """The same in every flatfile, followed by the periods and dampings that any row has."""
    stems = {key.removesuffix("_median") for row in rows for key in row if key.endswith("_median")}
    spectra = sorted(filter(None, map(_SPECTRUM.fullmatch, stems)), key=_place)
    measures = [*SINGLES, *(match[0] for match in spectra)]
    return [*FACTS, *(f"{stem}_{statistic}" for stem in measures for statistic in STATISTICS)]


def _place(spectrum: re.Match[str]) -> tuple[float, int, float]:
    return float(spectrum[3] or -1), ("rotd50", "rotd100", "vertical").index(spectrum[1]), float(spectrum[2])


def is_spectrum(column: str) -> bool:
    """Whether a flatfile of other periods or dampings would have this column."""
    return any(_SPECTRUM.fullmatch(column.removesuffix(f"_{statistic}")) for statistic in STATISTICS)
