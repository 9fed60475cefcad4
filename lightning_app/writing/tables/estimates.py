"""A record's summary.json and CSV tables."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import reduce
from operator import and_
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lightning_app.analysis import GRADES, ChannelAnalysis, Estimate, RecordingAnalysis
from lightning_app.analysis.measures.registry import SEA_STATES
from lightning_app.numerics.bands import LEVEL
from lightning_app.numerics.draws import row_slices
from lightning_app.numerics.spectra.waves import half_hours
from lightning_app.records import G_M_S2, Fault, Record
from lightning_app.writing.exports import filled_spans_s
from lightning_app.writing.tables.cells import write_csv

SUMMARY = "summary.json"
SUMMARY_VERSION = 1
STATISTICS = ("median", "low", "high", "zero_fill")
COLUMNS = (*STATISTICS, "units", "usable", "median_g", "low_g", "high_g")  # the last three for accelerations
# Of a channel that has a row of record.csv for each sample. A complete one's rows would only repeat its input.
MOST_ROWS, MOST_ROWS_IF_COMPLETE = 400_000, 20_000
ROWS_AT_ONCE = 100_000
FILE_NAMES = {"psa": "response_spectrum"}  # where a spectrum's table does not go by its own name


class Contents(NamedTuple):
    """What a recording's folder shows: with each channel's own folder, and why any channel or export failed."""

    analysis: RecordingAnalysis
    homes: Sequence[str]
    failures: Mapping[str, str]
    provenance: Mapping[str, Any]


def write_tables(contents: Contents, folder: Path) -> None:
    """Write summary.json and the tables of several channels into `folder`, and each channel's into its home there."""
    analysis, homes, failures, provenance = contents
    components = [channel.record.component for channel in analysis.horizontals]
    summary = {
        "format_version": SUMMARY_VERSION,
        "record": analysis.recording.name,
        "instrument": analysis.recording.instrument,
        "interval_level": LEVEL,
        "provenance": provenance,
        "failures": [{"component": component, "error": error} for component, error in failures.items()],
        "channels": list(map(_channel_summary, analysis.channels, homes)),
        "rotd": {"components": components, **_plain(analysis.rotd)} if analysis.rotd else None,
        "why_no_rotd": analysis.why_no_rotd or None,
        "joint": _plain(analysis.joint),
        "not_measured": analysis.not_measured,
    }
    (folder / SUMMARY).write_text(
        json.dumps(summary, indent=1, allow_nan=False, default=np.generic.item), encoding="utf-8"
    )
    _write_estimates(folder, analysis.rotd | analysis.joint)
    for channel, home in zip(analysis.channels, homes, strict=True):
        _write_waveform(folder / home, channel)
        others = {name: each for name, each in channel.estimates.items() if name not in SEA_STATES.values()}
        _write_estimates(folder / home, others)
        _write_sea_states(folder / home, channel)


def _write_estimates(folder: Path, estimates: Mapping[str, Estimate]) -> None:
    """A table for each spectrum, and one for all the single values."""
    singles = []
    for name, estimate in estimates.items():
        if estimate.axes:
            grids = [*np.meshgrid(*estimate.axes.values(), indexing="ij"), *_columns(estimate).values()]
            rows = zip(*(np.ravel(grid).tolist() for grid in np.broadcast_arrays(*grids)), strict=True)
            write_csv(folder / f"{FILE_NAMES.get(name, name)}.csv", [*estimate.axes, *_columns(estimate)], rows)
        else:
            cells = _columns(estimate)
            singles.append([name, *map(cells.get, COLUMNS)])
    if singles:
        write_csv(folder / "measures.csv", ["measure", *COLUMNS], singles)


def _write_sea_states(folder: Path, channel: ChannelAnalysis) -> None:
    """sea_states.csv, with a row for each half hour."""
    if not (states := channel.sea_states):
        return
    record, lost = channel.record, channel.record.lost
    parts = half_hours(record.values.size, record.dt_s)
    starts_s = [start * record.dt_s for start, _ in parts]
    columns: dict[str, list] = {
        "start_s": starts_s,
        "end_s": [stop * record.dt_s for _, stop in parts],
        "start_time": [
            record.start_time and (record.start_time + timedelta(seconds=each)).isoformat() for each in starts_s
        ],
        "filled_share": [float(lost[start:stop].mean()) for start, stop in parts],
    }
    for name, estimate in states.items():
        columns |= {f"{name}_{statistic}": values for statistic, values in statistics(estimate).items()}
        columns[f"{name}_units"] = [estimate.units] * len(parts)
    write_csv(folder / "sea_states.csv", list(columns), zip(*columns.values(), strict=True))


def _write_waveform(folder: Path, channel: ChannelAnalysis) -> None:
    """record.csv or, for a long channel, filled.csv with the rows of the lost samples alone."""
    record = channel.record
    if record.values.size <= (MOST_ROWS if record.lost.any() else MOST_ROWS_IF_COMPLETE):
        name, samples = "record.csv", np.arange(record.values.size)
    elif record.lost.any():
        name, samples = "filled.csv", np.flatnonzero(record.lost)
    else:
        return
    low, median, high = channel.waveform
    states = np.array(["observed", "missing", "clipped"], object)[record.missing + 2 * record.clipped]
    columns = (record.time_s.round(9), median, low, high, states, np.broadcast_to(record.units, states.shape))
    parts = (samples[part] for part in row_slices(samples.size, ROWS_AT_ONCE))
    rows = (row for part in parts for row in zip(*(column[part].tolist() for column in columns), strict=True))
    write_csv(folder / name, ["time_s", *STATISTICS[:3], "sample", "units"], rows)


def _columns(estimate: Estimate) -> dict[str, Any]:
    values = statistics(estimate)
    usable = np.broadcast_to(estimate.usable, np.shape(estimate.zero_fill)).tolist()
    in_g = {f"{name}_g": np.divide(values[name], G_M_S2).tolist() for name in STATISTICS[:3]}
    return {**values, "units": estimate.units, "usable": usable, **(in_g if estimate.units == "m/s2" else {})}


def statistics(estimate: Estimate) -> dict[str, Any]:
    low, median, high = estimate.band
    values = (median, low, high, estimate.zero_fill)
    return {name: np.asarray(value).tolist() for name, value in zip(STATISTICS, values, strict=True)}


def _plain(estimates: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    return {
        name: {axis: values.tolist() for axis, values in one.axes.items()} | _columns(one)
        for name, one in estimates.items()
    }


def _channel_summary(channel: ChannelAnalysis, home: str) -> dict[str, Any]:
    record, verdict = channel.record, channel.verdict
    return {
        **facts(channel),
        "folder": home,
        "quantity": record.quantity,
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "metadata": {key: _finite(value) for key, value in record.metadata.items()},
        "findings": record.findings,
        "clip": record.clip and [_finite(rail) for rail in record.clip],
        "strong_phase_s": verdict.strong_phase_s,
        "window_s": record.window and [sample * record.dt_s for sample in record.window[:2]],
        "snr": snr_of(record),
        "energy_filled": verdict.energy_filled,
        "verdict_text": verdict.lines(),
        "faults": record.faults,
        "flags": [flag.plain() for flag in verdict.flags],
        **record.sensor.position,
        "processing": channel.processing,
        **passband(channel),
        "measures": {
            name: {**measure, "grade": GRADES[verdict.grades[name]] if name in verdict.grades else None}
            for name, measure in _plain(channel.measures).items()
        },
        "response_spectrum": channel.response and _plain({"psa": channel.response})["psa"],
        "filled_spans_s": filled_spans_s(record),
    }


def passband(*channels: ChannelAnalysis) -> dict[str, Any]:
    """The corners that the channels share and the periods usable in all; None where there is no such limit."""
    channel, usable = channels[0], reduce(and_, (each.usable for each in channels))
    correction = channel.steps.correction
    return {
        "highpass_hz": correction.highpass_hz or None,
        "lowpass_hz": correction.lowpass_hz,
        "shortest_usable_period_s": usable.shortest_s if channel.record.acceleration_units else None,
        "longest_usable_period_s": _finite(usable.longest_s),
    }


def _finite(value: str | float) -> str | float | None:
    return value if isinstance(value, str) else float(value) if np.isfinite(value) else None


def facts(channel: ChannelAnalysis) -> dict[str, Any]:
    record, verdict = channel.record, channel.verdict
    return {
        "component": record.component,
        "verdict": verdict.status,
        "units": record.units,
        "dt_s": float(record.dt_s),
        "samples": record.values.size,
        "missing_samples": int(record.missing.sum()),
        "clipped_samples": int(record.clipped.sum()),
        "strong_phase_lost": verdict.strong_phase_lost,
    }


def codes(channels: Sequence[ChannelAnalysis]) -> str:
    """Those of the channels' flags, as one cell."""
    return " ".join(sorted({flag.code for channel in channels for flag in channel.verdict.flags}))


def snr_of(record: Record) -> float | None:
    """Also of a channel that has no window, since it had too little signal."""
    found = [flag.details["snr"] for flag in record.flags if flag.code is Fault.NO_SIGNAL]
    snr = record.window.snr if record.window else next(iter(found), None)
    return snr and float(f"{snr:.3g}")
