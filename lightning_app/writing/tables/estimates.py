"""A record's summary.json and CSV tables."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.quality.grades import GRADES
from lightning_app.analysis.quality.verdict import Verdict
from lightning_app.analysis.recording import RecordingAnalysis
from lightning_app.numerics.bands import LEVEL
from lightning_app.numerics.draws import row_slices
from lightning_app.records import G_M_S2
from lightning_app.writing.exports import filled_spans_s
from lightning_app.writing.tables.cells import as_cell, write_csv

SUMMARY = "summary.json"
SUMMARY_VERSION = 1
STATISTICS = ("median", "low", "high", "zero_fill")
COLUMNS = (*STATISTICS, "units", "usable", "median_g", "low_g", "high_g")  # the last three for accelerations
# Of a channel that has a row of record.csv for each sample. A complete one's rows would only repeat its input.
MOST_ROWS, MOST_ROWS_IF_COMPLETE = 400_000, 20_000
ROWS_AT_ONCE = 100_000
FILE_NAMES = {"psa": "response_spectrum"}  # where a spectrum's table does not go by its own name


def write_tables(
    analysis: RecordingAnalysis,
    homes: Sequence[str],
    failures: Mapping[str, str],
    provenance: Mapping[str, Any],
    folder: Path,
) -> None:
    """Write summary.json and the tables of several channels into `folder`, and each channel's into its home there."""
    components = [channel.record.component for channel in analysis.horizontals]
    summary = {
        "format_version": SUMMARY_VERSION,
        "record": analysis.recording.name,
        "instrument": analysis.recording.instrument,
        "interval_level": LEVEL,
        "provenance": provenance,
        "failures": [{"component": component, "error": error} for component, error in failures.items()],
        "channels": list(map(_channel_summary, analysis.channels, analysis.verdicts, homes)),
        "rotd": {"components": components, **_plain(analysis.rotd)} if analysis.rotd else None,
        "why_no_rotd": analysis.why_no_rotd or None,
        "joint": _plain(analysis.joint),
        "not_measured": analysis.not_measured,
    }
    (folder / SUMMARY).write_text(json.dumps(summary, indent=1, allow_nan=False), encoding="utf-8")
    _write_estimates(folder, analysis.rotd | analysis.joint)
    for channel, home in zip(analysis.channels, homes, strict=True):
        _write_waveform(folder / home, channel)
        _write_estimates(folder / home, channel.estimates)


def _write_estimates(folder: Path, estimates: Mapping[str, Estimate]) -> None:
    """A table for each spectrum, and one for all the single values."""
    singles = []
    for name, estimate in estimates.items():
        grids = [*np.meshgrid(*estimate.axes.values(), indexing="ij"), *_columns(estimate).values()]
        rows = zip(*(np.ravel(grid).tolist() for grid in np.broadcast_arrays(*grids)), strict=True)
        if estimate.axes:
            write_csv(folder / f"{FILE_NAMES.get(name, name)}.csv", [*estimate.axes, *_columns(estimate)], rows)
        else:
            singles.append([name, *next(rows), None, None, None][: 1 + len(COLUMNS)])
    if singles:
        write_csv(folder / "measures.csv", ["measure", *COLUMNS], singles)


def _write_waveform(folder: Path, channel: ChannelAnalysis) -> None:
    """record.csv or, for a long channel, filled.csv with the rows of the lost samples alone."""
    record = channel.record
    if record.values.size <= (MOST_ROWS if record.lost.any() else MOST_ROWS_IF_COMPLETE):
        name, samples = "record.csv", np.arange(record.values.size)
    elif record.lost.any():
        name, samples = "filled.csv", np.flatnonzero(record.lost)
    else:
        return
    # Written by hand, since the csv module would spell each observed sample out three times.
    units = as_cell(record.units).replace('"', '""')
    with (folder / name).open("w", newline="", encoding="utf-8") as file:
        file.write(",".join(["time_s", *STATISTICS[:3], "sample", "units"]) + "\n")
        for rows in row_slices(samples.size, ROWS_AT_ONCE):
            times_s = (samples[rows] * record.dt_s).round(9).tolist()
            cells = _waveform_cells(channel, samples[rows])
            file.writelines(f'{time_s},{rest},"{units}"\n' for time_s, rest in zip(times_s, cells, strict=True))


def _waveform_cells(channel: ChannelAnalysis, samples: np.ndarray) -> list[str]:
    record, (low, median, high) = channel.record, channel.waveform
    cells = [f'{text},{text},{text},"observed"' for text in map(repr, median[samples].tolist())]
    for place in np.flatnonzero(record.lost[samples]):
        sample = samples[place]
        state = "missing" if np.isnan(record.values[sample]) else "clipped"
        cells[place] = f'{median[sample]},{low[sample]},{high[sample]},"{state}"'
    return cells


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


def _channel_summary(channel: ChannelAnalysis, verdict: Verdict, home: str) -> dict[str, Any]:
    record = channel.record
    return {
        **facts(channel, verdict),
        "folder": home,
        "quantity": record.quantity,
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "metadata": {key: _finite(value) for key, value in record.metadata.items()},
        "findings": record.findings,
        "clip": record.clip and [_finite(rail) for rail in record.clip],
        "strong_phase_s": verdict.strong_phase_s,
        "energy_filled": verdict.energy_filled,
        "verdict_text": verdict.lines(),
        "faults": record.faults,
        **{key: getattr(record, key) for key in ("azimuth_deg", "dip_deg", "depth_m")},
        "processing": channel.processing,
        **passband(channel),
        "measures": {
            name: {**measure, "grade": GRADES[verdict.grades[name]] if verdict.grades else None}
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
        "shortest_usable_period_s": usable.shortest_s if channel.acceleration_units else None,
        "longest_usable_period_s": _finite(usable.longest_s),
    }


def _finite(value: str | float) -> str | float | None:
    return value if isinstance(value, str) else float(value) if np.isfinite(value) else None


def facts(channel: ChannelAnalysis, verdict: Verdict) -> dict[str, Any]:
    record = channel.record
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
