"""A record's summary.json and CSV tables."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.glue.results.digest import ChannelDigest, RecordDigest
from lightning_app.glue.results.estimates import Estimate
from lightning_app.glue.results.exports import filled_spans_s
from lightning_app.glue.results.verdict import GRADES
from lightning_app.numerics.bands import LEVEL
from lightning_app.numerics.measures import MEASURES

SUMMARY_VERSION = 1
STATISTICS = ("median", "low", "high", "zero_fill")
MEASURE_COLUMNS = {name: f"{name}_{units.replace('/', '_')}" for name, (_, units) in MEASURES.items()}
BATCH_COLUMNS = (
    *("record", "component", "file", "folder", "status", "error", "verdict", "units", "dt_s", "samples"),
    *("missing_samples", "clipped_samples", "strong_phase_lost"),
    *(f"{column}_{statistic}" for column in MEASURE_COLUMNS.values() for statistic in STATISTICS[:3]),
    *("draws", "seed", "model"),
)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        file.write(",".join(columns) + "\n")
        # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a cell either.
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def write_tables(digest: RecordDigest, folder: Path) -> None:
    """Write summary.json and the RotD tables into `folder`, and each channel's tables into its own below that."""
    (folder / "summary.json").write_text(json.dumps(summary(digest), indent=1, allow_nan=False), encoding="utf-8")
    for name, estimate in digest.rotd.items():
        _write_spectrum(folder / f"{name}.csv", estimate)
    for channel in digest.channels:
        home = folder / channel.folder
        home.mkdir(exist_ok=True)
        _write_waveform(home / "record.csv", channel)
        spectra = {"psd": channel.psd, "fourier": channel.fourier, "response_spectrum": channel.response}
        for name, spectrum in spectra.items():
            if spectrum:
                _write_spectrum(home / f"{name}.csv", spectrum)
        if channel.measures:
            rows = ([name, *_statistics(one).values(), one.units] for name, one in channel.measures.items())
            write_csv(home / "measures.csv", ["measure", *STATISTICS, "units"], rows)


def _write_waveform(path: Path, channel: ChannelDigest) -> None:
    record, (low, median, high) = channel.record, channel.waveform
    state = np.select([record.missing, record.clipped], ["missing", "clipped"], "observed")
    columns = [column.tolist() for column in (record.time_s.round(9), median, low, high, state)]
    rows = ([*row, record.units] for row in zip(*columns, strict=True))
    write_csv(path, ["time_s", *STATISTICS[:3], "sample", "units"], rows)


def _write_spectrum(path: Path, estimate: Estimate) -> None:
    grids = [*np.meshgrid(*estimate.axes.values(), indexing="ij"), *_statistics(estimate).values()]
    rows = ([*row, estimate.units] for row in zip(*(np.ravel(grid).tolist() for grid in grids), strict=True))
    write_csv(path, [*estimate.axes, *STATISTICS, "units"], rows)


def _statistics(estimate: Estimate) -> dict[str, Any]:
    low, median, high = estimate.band
    values = (median, low, high, estimate.zero_fill)
    return {name: np.asarray(value).tolist() for name, value in zip(STATISTICS, values, strict=True)}


def _plain(estimate: Estimate) -> dict[str, Any]:
    axes = {name: axis.tolist() for name, axis in estimate.axes.items()}
    return {"units": estimate.units, **axes, **_statistics(estimate)}


def summary(digest: RecordDigest) -> dict[str, Any]:
    rotd = {name: _plain(estimate) for name, estimate in digest.rotd.items()}
    return {
        "format_version": SUMMARY_VERSION,
        "record": digest.name,
        "interval_level": LEVEL,
        "provenance": digest.provenance,
        "failures": [{"component": component, "error": error} for component, error in digest.failures],
        "channels": [_channel_summary(channel) for channel in digest.channels],
        "rotd": {"components": digest.horizontals, **rotd} if rotd else None,
    }


def _channel_summary(channel: ChannelDigest) -> dict[str, Any]:
    record, verdict = channel.record, channel.verdict
    return {
        **_facts(channel),
        "folder": channel.folder,
        "quantity": record.quantity,
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "metadata": {key: _finite(value) for key, value in record.metadata.items()},
        "findings": record.findings,
        "clip": record.clip and [_finite(rail) for rail in record.clip],
        "strong_phase_s": verdict.strong_phase_s,
        "energy_filled": verdict.energy_filled,
        "verdict_text": verdict.lines(),
        "processing": channel.processing,
        "measures": {
            name: {**_plain(measure), "grade": GRADES[verdict.grades[name]] if verdict.grades else None}
            for name, measure in channel.measures.items()
        },
        "response_spectrum": channel.response and _plain(channel.response),
        "filled_spans_s": filled_spans_s(record),
    }


def _finite(value: str | float) -> str | float | None:
    return value if isinstance(value, str) else float(value) if np.isfinite(value) else None


def _facts(channel: ChannelDigest) -> dict[str, Any]:
    record = channel.record
    return {
        "component": record.component,
        "verdict": channel.verdict.status,
        "units": record.units,
        "dt_s": float(record.dt_s),
        "samples": record.values.size,
        "missing_samples": int(record.missing.sum()),
        "clipped_samples": int(record.clipped.sum()),
        "strong_phase_lost": channel.verdict.strong_phase_lost,
    }


def batch_row(channel: ChannelDigest, provenance: Mapping[str, Any]) -> dict[str, Any]:
    """A channel's own cells of summary.csv."""
    measures = {
        f"{MEASURE_COLUMNS[name]}_{statistic}": _statistics(measure)[statistic]
        for name, measure in channel.measures.items()
        for statistic in STATISTICS[:3]
    }
    return {**_facts(channel), **measures, **{key: provenance[key] for key in ("draws", "seed", "model")}}
