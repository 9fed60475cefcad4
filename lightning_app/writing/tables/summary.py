"""summary.csv: a row for each channel of every result in an output folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning_app.analysis import ChannelAnalysis
from lightning_app.numerics.ground_motion.intensity import MEASURES
from lightning_app.reading.folders import LEADING
from lightning_app.writing import manifests
from lightning_app.writing.tables.estimates import STATISTICS, codes, facts, snr_of, statistics

Row = dict[str, Any]

_STEMS = {name: f"{name}_{units.replace('/', '_')}" for name, (_, units) in MEASURES.items()}
KEYS = ("event", "instrument")  # as in the flatfile's row with the same `record`
COLUMNS = (
    *LEADING["summary"],
    *KEYS,
    *("units", "dt_s", "samples", "missing_samples", "clipped_samples", "strong_phase_lost", "flags", "reason", "snr"),
    *(f"{stem}_{statistic}" for stem in _STEMS.values() for statistic in STATISTICS[:3]),
    *("draws", "seed", "model"),
)


def channel_row(channel: ChannelAnalysis, provenance: Mapping[str, Any]) -> Row:
    """A channel's own cells."""
    measures = {
        f"{_STEMS[name]}_{statistic}": statistics(measure)[statistic]
        for name, measure in channel.measures.items()
        if name in _STEMS and measure.usable
        for statistic in STATISTICS[:3]
    }
    quality = {"flags": codes([channel]), "reason": " ".join(channel.verdict.reasons), "snr": snr_of(channel.record)}
    return {**facts(channel), **quality, **measures, **{key: provenance[key] for key in ("draws", "seed", "model")}}


def rows_of(manifest: manifests.Manifest, home: Path | None) -> list[Row]:
    return [
        {
            **row,
            "file": manifest.inputs[row["input"]][0],
            "folder": f"{home.name}/{row['channel_folder']}" if home and "channel_folder" in row else None,
        }
        for row in manifest.rows
    ]
