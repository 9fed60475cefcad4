"""flatfile.csv: a row for each instrument, with the measures that a ground-motion regression takes."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.analysis import HEADLINES, ChannelAnalysis, Estimate, RecordingAnalysis
from lightning_app.numerics.bands import band
from lightning_app.numerics.ground_motion.intensity import ENERGY_MEASURES
from lightning_app.numerics.spectra.fourier import EAS_HZ
from lightning_app.reading.folders import LEADING
from lightning_app.records import Floats, Recording, listed
from lightning_app.records.facts import SAME_DEPTH_M, back_azimuth_deg, hypocentral_distance_km
from lightning_app.records.orientation import vertical
from lightning_app.writing.manifests import REPORT, Manifest
from lightning_app.writing.tables.estimates import codes, passband, snr_of

Row = dict[str, Any]

_SENSORS = {"acceleration": "accelerometer", "velocity": "seismometer"}
SAME_TIME_S = 120.0  # between the starts of a station's recordings, where no event says that they go together

# What is known of a recording before anything is measured. A new column is one line here.
_KNOWN: dict[str, Callable[[Recording], object]] = {
    "event": lambda recording: recording.event.name,
    "origin_time": lambda recording: recording.event.origin_time and recording.event.origin_time.isoformat(),
    **{name: attrgetter(f"event.{name}") for name in ("magnitude", "magnitude_type")},
    **{f"event_{name}": attrgetter(f"event.{name}") for name in ("latitude_deg", "longitude_deg", "depth_km")},
    **{name: attrgetter(f"site.{name}") for name in ("network", "station")},
    "site_description": attrgetter("site.description"),
    **{f"station_{name}": attrgetter(f"site.{name}") for name in ("latitude_deg", "longitude_deg", "elevation_m")},
    "sensor_depth_m": lambda recording: recording.channels[0].sensor.depth_m,
    "vs30_m_s": attrgetter("site.vs30_m_s"),
    "epicentral_distance_km": attrgetter("epicentral_distance_km"),
    "hypocentral_distance_km": lambda recording: _hypocentral_km(recording),
    "back_azimuth_deg": lambda recording: back_azimuth_deg(recording.event, recording.site),
    "sensor": lambda recording: _SENSORS.get(recording.channels[0].quantity),
    "start_time": lambda recording: recording.start_time and recording.start_time.isoformat(),
    "dt_s": attrgetter("dt_s"),
    "snr": lambda recording: _least_snr(recording),
    "window_start_s": lambda recording: _window_s(recording)[0],
    "window_end_s": lambda recording: _window_s(recording)[1],
    "missing_samples": lambda recording: sum(int(record.missing.sum()) for record in recording),
    "clipped_samples": lambda recording: sum(int(record.clipped.sum()) for record in recording),
}
_BAND = ("highpass_hz", "lowpass_hz", "shortest_usable_period_s", "longest_usable_period_s")
FACTS = (
    *LEADING["flatfile"],
    *("preferred", "flags", "components", *_KNOWN, "strong_phase_lost"),
    *_BAND,
    *(f"vertical_{name}" for name in _BAND),
    *("draws", "seed", "model"),
)
STATISTICS = ("median", "low", "high", "ln_sigma")
_OF_VERTICAL = ("pga", "pgv", *ENERGY_MEASURES)
SINGLES = (
    *("rotd50_pga", "rotd50_pgv", "rotd100_pga", "rotd100_pgv", *ENERGY_MEASURES),
    *(f"vertical_{name}" for name in _OF_VERTICAL),
    *(f"eas_{frequency_hz:g}hz" for frequency_hz in EAS_HZ),
)
_SPECTRUM = re.compile(r"(rotd50|rotd100|vertical)_psa_([\d.e+-]+)s(?:_damping_([\d.e+-]+))?")


def measured_cells(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> Row:
    """The cells that come from the analysis. A value that is not usable is None, so that it keeps its column."""
    recording = analysis.recording
    cells = {
        "instrument": recording.instrument or recording.name,
        "reason": _reason(analysis),
        "flags": codes(analysis.channels),
        **{column: known(recording) for column, known in _KNOWN.items()},
        "strong_phase_lost": max((verdict.strong_phase_lost for verdict in analysis.verdicts), default=None),
        **{key: provenance.get(key) for key in ("draws", "seed", "model")},
    }
    cells |= _horizontal_cells(analysis) | _vertical_cells(analysis)
    return {key: value.item() if isinstance(value, np.generic) else value for key, value in cells.items()}


def _hypocentral_km(recording: Recording) -> float | None:
    """A table holds no assumed depth."""
    return None if recording.event.depth_km is None else hypocentral_distance_km(recording.event, recording.site)


def _least_snr(recording: Recording) -> float | None:
    return min((ratio for record in recording if (ratio := snr_of(record)) is not None), default=None)


def _window_s(recording: Recording) -> tuple[float | None, float | None]:
    """What was measured, in seconds after the origin."""
    origin, times_s = recording.event.origin_time, []
    for part in (record.in_window() for record in recording if record.seismic):
        if origin and part.start_time:
            start_s = (part.start_time - origin).total_seconds()
            times_s += [start_s, start_s + part.values.size * part.dt_s]
    return (round(min(times_s), 3), round(max(times_s), 3)) if times_s else (None, None)


def _reason(analysis: RecordingAnalysis) -> str:
    """Each sentence once, after the channels that it concerns unless that is all of them."""
    concerned = defaultdict(list)
    for channel in analysis.channels:
        for reason in channel.verdict.reasons:
            concerned[reason].append(channel.record.component)
    any_sound = not all(channel.record.faults for channel in analysis.channels)
    several = len(analysis.channels) > 1
    sentences = [
        reason if several and len(names) == len(analysis.channels) else f"{listed(names)}: {reason}"
        for reason, names in concerned.items()
    ]
    return " ".join([*sentences, analysis.why_no_rotd if any_sound else ""]).strip()


def _horizontal_cells(analysis: RecordingAnalysis) -> Row:
    if not analysis.rotd_verdict:
        return {}
    first, second = analysis.horizontals
    cells = {"rotd_verdict": analysis.rotd_verdict.status, **passband(first, second)}
    for name, estimate in analysis.rotd.items():
        if name in SINGLES or name in ("rotd50", "rotd100"):
            cells |= _cells(f"{name}_psa" if estimate.axes else name, estimate)
    if eas := analysis.rotd.get("eas"):
        usable = np.broadcast_to(eas.usable, eas.zero_fill.shape)
        for column, frequency_hz in enumerate(eas.axes["frequency_hz"]):
            cells |= _statistics(f"eas_{frequency_hz:g}hz", eas.draws[:, column], usable[column])
    for name in ENERGY_MEASURES:
        one, other = first.measures[name], second.measures[name]
        # The mean Arias intensity does not depend on how the sensor is turned.
        draws = (one.draws + other.draws) / 2 if name == "arias" else np.sqrt(one.draws * other.draws)
        cells |= _statistics(name, draws, one.usable and other.usable)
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
            cells |= _cells(name, estimate)
    return {f"vertical_{name}": value for name, value in cells.items()}


def _cells(name: str, estimate: Estimate) -> Row:
    if not estimate.axes:
        return _statistics(name, estimate.draws, estimate.usable)
    cells: Row = {}
    usable = np.broadcast_to(estimate.usable, estimate.zero_fill.shape)
    for row, damping in enumerate(estimate.axes["damping"]):
        ending = "" if damping == 0.05 else f"_damping_{damping:g}"
        for column, period_s in enumerate(estimate.axes["period_s"]):
            draws = estimate.draws[:, row, column]
            cells |= _statistics(f"{name}_{period_s:g}s{ending}", draws, usable[row, column])
    return cells


def _statistics(stem: str, draws: Floats, usable: object) -> Row:
    values: Sequence[Any] = [None] * len(STATISTICS)
    if usable and not np.ptp(draws):  # which spares a complete record its quantiles
        values = [draws[0], draws[0], draws[0], 0.0]
    elif usable:
        low, median, high = band(draws)
        values = [median, low, high, ln_sigma(draws)]
    rounded = (None if value is None else float(f"{value:.7g}") for value in values)
    return {f"{stem}_{statistic}": value for statistic, value in zip(STATISTICS, rounded, strict=True)}


def ln_sigma(draws: Floats) -> float | None:
    return float(np.log(draws).std(ddof=1)) if len(draws) > 1 and draws.min() > 0 else None


def mark_preferred(rows: Sequence[Row]) -> None:
    """Give each row `preferred`, which is true for the best one of each event, station and depth."""
    rivals: dict[tuple, list[Row]] = defaultdict(list)
    latest: dict[tuple, datetime] = {}
    for number, row in enumerate(sorted(rows, key=lambda row: row.get("start_time") or "")):
        place = row.get("network"), row.get("station") or number, depth_class(row)
        occasion: object = row.get("event") or row.get("origin_time") or number
        if occasion == number and row.get("start_time"):
            start = datetime.fromisoformat(row["start_time"])
            if (start - latest.setdefault(place, start)).total_seconds() > SAME_TIME_S:
                latest[place] = start
            occasion = latest[place]
        rivals[occasion, row.get("origin_time"), *place].append(row)
    for together in rivals.values():
        best = min(together, key=_merit)
        for row in together:
            row["preferred"] = row is best


def depth_class(row: Mapping[str, Any]) -> float:
    """0 at the surface, and the same for the sensors at one depth."""
    if row.get("sensor_depth_m") is None:
        return np.inf if row["instrument"].endswith(".borehole") else 0
    return 0 if row["sensor_depth_m"] < SAME_DEPTH_M else round(row["sensor_depth_m"] / SAME_DEPTH_M)


def _merit(row: Row) -> tuple:
    """The least is the best: values before none, exact before drawn, and then the sensor that cannot saturate."""
    lacking = [row.get(f"{stem}_median") is None for stem in ("rotd50_pga", "rotd50_pgv", "vertical_pga")]
    ranks: dict[str, int] = {
        **{status: rank for rank, status in enumerate(HEADLINES)},
        "usable": 0,
        "failed": len(HEADLINES),
    }
    rank = ranks[row.get("rotd_verdict") or row["verdict"]]
    return *lacking[:2], rank, lacking[2], bool(row["part"]), row.get("sensor") != "accelerometer", row.get("dt_s") or 0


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
        **manifest.remarks,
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
