"""Complete draws as files for structural and seismological software, one file per draw."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_app.analysis import ChannelAnalysis
from lightning_app.numerics.ground_motion.kinematics import lead_in_s, started_from_rest
from lightning_app.records import G_M_S2, SI_UNITS, Floats, InputError, Record, option, spans
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.seed_codes import WIDTHS, Codes, alphanumeric, fitted_codes, own_codes

if TYPE_CHECKING:
    from obspy import Trace

SIDECAR = "draws.json"
SIDECAR_VERSION = 1
GENERATED_LOCATION = "GN"  # a new motion is not the channel's, and must not merge with it
SPANS_IN_A_HEADER = 8
LEAD_IN_DRAWS = 8  # that are tried for room to start from rest; the others begin much as one of them does
STRUCTURAL_FORMATS = ("at2", "txt")  # their readers take any column of numbers for acceleration


def formats_in(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The formats that a user named, each word perhaps with commas."""
    words = [given] if isinstance(given, str) else given or ()
    formats = {name.strip().lower() for word in words for name in word.split(",")}
    if unknown := formats - set(FORMATS):
        raise InputError(f"there is no export format {min(unknown)!r}; choose from {', '.join(FORMATS)}")
    return tuple(sorted(formats))


@dataclass(frozen=True, eq=False)
class Selection:
    """The draws of a recording that are exported, which are the same for all its channels.

    Attributes:
        recorded: Whether structural formats get the samples as recorded, in place of motion that is ready to run.
        weights: Those of representative draws.
    """

    channels: Sequence[ChannelAnalysis]
    recorded: bool
    indices: Sequence[int]
    weights: Sequence[float] | None = None

    def write(self, channel: ChannelAnalysis, format: str, folder: Path, provenance: Mapping) -> list[Path]:
        record = channel.record
        indices, weights = [index for index in self.indices if index < len(channel.drawn)], self.weights
        if record.faults:  # it is not drawn
            indices, weights = [0], None
        draws: Iterable[Floats] = map(channel.draw, indices)
        processing, lead_in = "None: the samples are as recorded.", 0
        if format in STRUCTURAL_FORMATS and not self.recorded:
            if record.faults:
                remedy = option("export_recorded", True)
                raise InputError(f"it is unreliable, so {format} is written only with {remedy}")
            if record.seismic:
                record, processing = channel.acceleration_record, channel.processing
                lead_in = round(self._lead_in_s / record.dt_s)
                draws = (started_from_rest(channel.steps.motion(draw), record.dt_s, lead_in)[0] for draw in draws)
        siblings = [each.record for each in self.channels]
        series = Series(record, format, "reconstructed", indices, weights, lead_in, siblings)
        return export(draws, series, folder, provenance, processing)

    @cached_property
    def _lead_in_s(self) -> float:
        """One for all channels and draws, so that they stay in step."""
        return max(
            lead_in_s(channel.steps.motion(channel.draw(index)), channel.record.dt_s)
            for channel in self.channels
            if channel.record.seismic
            for index in range(min(channel.drawn.distinct, LEAD_IN_DRAWS))
        )


@dataclass(frozen=True, eq=False)
class Series:
    """What one channel's files in one format hold.

    Attributes:
        origin: "reconstructed", or "generated" for new motions.
        indices: The number of each file's draw.
        lead_in: How many samples stand before the record's first.
        siblings: The channels that are exported beside it.
    """

    record: Record
    format: str
    origin: str
    indices: Sequence[int]
    weights: Sequence[float] | None = None
    lead_in: int = 0
    siblings: Sequence[Record] = ()

    @property
    def start_time(self) -> datetime | None:
        return self.record.start_time and self.record.start_time - timedelta(seconds=self.lead_in * self.record.dt_s)

    @cached_property
    def filled_s(self) -> list[list[float]]:
        return filled_spans_s(self.record, self.lead_in) if self.origin == "reconstructed" else []

    @cached_property
    def codes(self) -> Codes:
        location = GENERATED_LOCATION if self.origin == "generated" else None
        return fitted_codes(self.record, self.siblings, self.format, location)


def export(
    draws: Iterable[Floats], series: Series, folder: Path, provenance: Mapping | None = None, processing: str = ""
) -> list[Path]:
    """Write each draw to `folder/ORIGIN_INDEX.FORMAT`, and what the formats cannot hold to `folder/draws.json`.

    The draws are in the units of the series' record. Returns their files.
    """
    record, format = series.record, series.format
    check_format(record, format)
    digits = max(3, len(str(max(series.indices))))
    paths = [Path(folder, f"{series.origin}_{index:0{digits}}.{format}") for index in series.indices]
    for index, draw, path in zip(series.indices, draws, paths, strict=True):
        with written_whole(path) as draft:
            WRITERS[format](draft, draw, series, index)
    sidecar = {
        "format_version": SIDECAR_VERSION,
        "origin": series.origin,
        "record": record.name,
        "component": record.component,
        "id": ".".join(series.codes) if format in WIDTHS else None,
        "quantity": record.quantity,
        "units": "g" if format == "at2" else record.units,
        "dt_s": record.dt_s,
        "samples": series.lead_in + record.values.size,
        "lead_in_samples": series.lead_in,
        "start_time": series.start_time.isoformat() if series.start_time else None,
        "processing": processing,
        "site": asdict(record.site),
        "location": record.sensor.location or None,
        **record.sensor.position,
        "files": [path.name for path in paths],
        "weights": series.weights,
        "provenance": dict(provenance or {}),
        "filled_spans_s": series.filled_s,
    }
    with written_whole(Path(folder, SIDECAR)) as draft:
        draft.write_text(json.dumps(sidecar, indent=1), encoding="utf-8")
    return paths


def is_untouched_export(folder: Path, provenance: Mapping[str, Any]) -> bool:
    """Whether `folder` holds an export with this provenance, to which nothing was added and nothing done since."""
    try:
        sidecar = json.loads((folder / SIDECAR).read_bytes())
        ours, written_ns = {SIDECAR, *sidecar["files"]}, (folder / SIDECAR).stat().st_mtime_ns
        untouched = all(path.name in ours and path.stat().st_mtime_ns <= written_ns for path in folder.iterdir())
        return untouched and sidecar["provenance"] == provenance and not folder.is_symlink()
    except (OSError, ValueError, LookupError, TypeError):
        return False


def check_format(record: Record, format: str) -> None:
    """Refuse a format that would pass the record off as something it is not."""
    if format == "at2" and record.units != SI_UNITS["acceleration"]:
        raise InputError(
            f"AT2 holds acceleration in g, and this channel's units are {record.units}; "
            f"give {option('units')} or {option('inventory')}, or export txt, sac or mseed"
        )


def filled_spans_s(record: Record, lead_in: int = 0) -> list[list[float]]:
    """The times of the first and the last sample of each run that was filled."""
    return np.round((spans(record.lost) + lead_in - [0, 1]) * record.dt_s, 9).tolist()


def _write_at2(path: Path, draw: Floats, series: Series, index: int) -> None:
    record, filled = series.record, series.filled_s
    title = f"GAPSPEC {series.origin.upper()} DRAW {index}, NOT A RECORDING"
    if series.weights:
        title += f"; WEIGHT {series.weights[series.indices.index(index)]:.4f}"
    if series.start_time:
        title += f"; START {series.start_time.isoformat()}"
    if series.lead_in:
        title += f"; LEAD-IN {series.lead_in * record.dt_s:.10g} S"
    if len(filled) > SPANS_IN_A_HEADER:
        title += f"; {len(filled)} FILLED SPANS, LISTED IN {SIDECAR}"
    elif filled:
        title += "; FILLED " + " ".join(f"{first:.10g}-{last:.10g}" for first, last in filled) + " S"
    date = f"{record.start_time:%m/%d/%Y}" if record.start_time else ""
    names = [record.event.name or record.name, date, record.site.station, record.component]
    header = [
        title,
        ", ".join(re.sub(r"[^ -~]|[,=]", "_", str(name)) for name in names),
        "ACCELERATION TIME SERIES IN UNITS OF G",
        f"NPTS= {draw.size:6d}, DT= {_peer_step(record.dt_s):>7} SEC,",  # OpenSees splits this line at blanks
    ]
    rows, rest = divmod(draw.size, 5)
    layout = (" %14.7E" * 5 + "\n") * rows + " %14.7E" * rest + "\n" * bool(rest)
    path.write_text("\n".join(header) + "\n" + layout % tuple((draw / G_M_S2).tolist()), encoding="ascii")


def _peer_step(dt_s: float) -> str:
    """As PEER writes it, since programs cut the line by position; with more digits only where four would round it."""
    digits = next(digits for digits in range(4, 18) if math.isclose(round(dt_s, digits), dt_s, rel_tol=1e-9))
    return f"{dt_s:.{digits}f}".lstrip("0")


def _write_txt(path: Path, draw: Floats, *_: object) -> None:
    # OpenSees reads numbers only, so there is no header. Ten digits hold any 32-bit count exactly.
    path.write_text("%.9e\n" * draw.size % tuple(draw.tolist()), encoding="ascii")


def _write_mseed(path: Path, draw: Floats, series: Series, _: int) -> None:
    trace = to_trace(draw, series.record, series.codes)
    trace.stats.mseed = {"dataquality": "D"}  # SEED's "indeterminate"; its M would claim that no value was changed
    trace.write(str(path), format="MSEED", encoding="FLOAT64")


def _write_sac(path: Path, draw: Floats, series: Series, index: int) -> None:
    record = series.record
    trace = to_trace(draw, record, series.codes)
    # SAC's own code for acceleration would mean nm/s², so the units go in a free field.
    units = alphanumeric(record.units)[:8]
    marks = {"kevnm": series.origin.upper(), "kuser0": units, "kuser1": "gapspec", "user0": index}
    event, site, sensor = record.event, record.site, record.sensor
    details = {
        **{"stla": site.latitude_deg, "stlo": site.longitude_deg, "stel": site.elevation_m, "stdp": sensor.depth_m},
        **{"evla": event.latitude_deg, "evlo": event.longitude_deg, "evdp": event.depth_km, "mag": event.magnitude},
        **{"cmpaz": sensor.azimuth_deg, "cmpinc": None if sensor.dip_deg is None else sensor.dip_deg + 90},
    }
    trace.stats.sac = marks | {key: value for key, value in details.items() if isinstance(value, int | float)}
    trace.write(str(path), format="SAC")


def to_trace(draw: Floats, record: Record, codes: Codes | None = None) -> "Trace":
    """The draw, by default under the channel's own codes."""
    from obspy import Trace, UTCDateTime  # which a table's results never need

    header = {"delta": record.dt_s, "starttime": UTCDateTime(record.start_time or 0), "units": record.units}
    return Trace(np.array(draw, dtype=np.float64), header | (codes or own_codes(record))._asdict())


WRITERS: dict[str, Callable[..., None]] = {
    "at2": _write_at2,
    "mseed": _write_mseed,
    "sac": _write_sac,
    "txt": _write_txt,
}
FORMATS = tuple(WRITERS)
