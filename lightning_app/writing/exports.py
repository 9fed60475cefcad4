"""Complete draws as files for structural and seismological software, one file per draw."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_app.analysis import ChannelAnalysis
from lightning_app.numerics.ground_motion.kinematics import started_from_rest
from lightning_app.records import G_M_S2, SI_UNITS, Floats, InputError, Record, option, spans
from lightning_app.writing.atomic import written_whole

if TYPE_CHECKING:
    from obspy import Trace

SIDECAR = "draws.json"
SIDECAR_VERSION = 1
GENERATED_LOCATION = "GN"  # a new motion is not the channel's, and must not merge with it
SPANS_IN_A_HEADER = 8
STRUCTURAL_FORMATS = ("at2", "txt")  # their readers take any column of numbers for acceleration


def formats_in(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The formats that a user named, each word perhaps with commas."""
    words = [given] if isinstance(given, str) else given or ()
    formats = {name.strip().lower() for word in words for name in word.split(",")}
    if unknown := formats - set(FORMATS):
        raise InputError(f"there is no export format {min(unknown)!r}; choose from {', '.join(FORMATS)}")
    return tuple(sorted(formats))


def export_draws(
    channel: ChannelAnalysis, format: str, folder: Path, provenance: Mapping, count: int | None, recorded: bool
) -> list[Path]:
    """Export the first `count` draws, by default all. Structural formats get ground motion that is ready to run."""
    record = channel.record
    indices = range(1 if record.faults else len(channel.drawn))[:count]  # an unreliable channel is not drawn
    draws: Iterable[Floats] = map(channel.draw, indices)
    processing = "None: the samples are as recorded."
    if format in STRUCTURAL_FORMATS and not recorded:
        if record.faults:
            raise InputError(f"it is unreliable, so {format} is written only with {option('export_recorded', True)}")
        if channel.record.seismic:
            record, processing = channel.acceleration_record, channel.processing
            draws = (started_from_rest(channel.steps.motion(draw), record.dt_s) for draw in draws)
    return export(draws, record, format, folder, provenance=provenance, count=len(indices), processing=processing)


def export(
    values: Iterable[Floats],
    record: Record,
    format: str,
    folder: Path,
    *,
    origin: str = "reconstructed",
    provenance: Mapping[str, Any] | None = None,
    count: int | None = None,
    processing: str = "",
) -> list[Path]:
    """Write each draw to `folder/ORIGIN_INDEX.FORMAT`, and what the formats cannot hold to `folder/draws.json`.

    `values` are (draw, time) in the units of `record`, and `count` says how many if they are made one at a time.
    `origin` is "generated" for new motions. Returns the draws' files.
    """
    check_format(record, format)
    filled = filled_spans_s(record) if origin == "reconstructed" else []
    count = count or len(values := list(values))
    digits = max(3, len(str(count - 1)))
    paths = [Path(folder, f"{origin}_{index:0{digits}}.{format}") for index in range(count)]
    for index, (draw, path) in enumerate(zip(values, paths, strict=True)):
        with written_whole(path) as draft:
            WRITERS[format](draft, draw, record, origin, index, filled)
    sidecar = {
        "format_version": SIDECAR_VERSION,
        "origin": origin,
        "record": record.name,
        "component": record.component,
        "quantity": record.quantity,
        "units": "g" if format == "at2" else record.units,
        "dt_s": record.dt_s,
        "samples": record.values.size,
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "processing": processing,
        "site": asdict(record.site),
        "location": record.sensor.location or None,
        **record.sensor.position,
        "files": [path.name for path in paths],
        "provenance": dict(provenance or {}),
        "filled_spans_s": filled,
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


def filled_spans_s(record: Record) -> list[list[float]]:
    """The times of the first and the last sample of each run that was filled."""
    return np.round((spans(record.lost) - [0, 1]) * record.dt_s, 9).tolist()


def _write_at2(path: Path, draw: Floats, record: Record, origin: str, index: int, filled: list[list[float]]) -> None:
    title = f"GAPSPEC {origin.upper()} DRAW {index}, NOT A RECORDING"
    if record.start_time:
        title += f"; START {record.start_time.isoformat()}"
    if len(filled) > SPANS_IN_A_HEADER:
        title += f"; {len(filled)} FILLED SPANS, LISTED IN {SIDECAR}"
    elif filled:
        title += "; FILLED " + " ".join(f"{first:.10g}-{last:.10g}" for first, last in filled) + " S"
    date = f"{record.start_time:%m/%d/%Y}" if record.start_time else ""
    names = [record.event.name or record.name, date, record.site.station, record.component]
    header = [
        title,
        ", ".join(re.sub(r"[^ -~]|,", "_", str(name)) for name in names),
        "ACCELERATION TIME SERIES IN UNITS OF G",
        f"NPTS={draw.size:7d}, DT={_peer_step(record.dt_s):>8} SEC,",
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


def _write_mseed(path: Path, draw: Floats, record: Record, origin: str, *_: object) -> None:
    trace = _trace(draw, record, origin, widths=(2, 5, 2, 3))
    trace.stats.mseed = {"dataquality": "D"}  # SEED's "indeterminate"; its M would claim that no value was changed
    trace.write(str(path), format="MSEED", encoding="FLOAT64")


def _write_sac(path: Path, draw: Floats, record: Record, origin: str, index: int, *_: object) -> None:
    trace = _trace(draw, record, origin, widths=(8, 8, 8, 8))
    # SAC's own code for acceleration would mean nm/s², so the units go in a free field.
    marks = {"kevnm": origin.upper(), "kuser0": _code(record.units, 8), "kuser1": "gapspec", "user0": index}
    event, site, sensor = record.event, record.site, record.sensor
    details = {
        **{"stla": site.latitude_deg, "stlo": site.longitude_deg, "stel": site.elevation_m, "stdp": sensor.depth_m},
        **{"evla": event.latitude_deg, "evlo": event.longitude_deg, "evdp": event.depth_km, "mag": event.magnitude},
        **{"cmpaz": sensor.azimuth_deg, "cmpinc": None if sensor.dip_deg is None else sensor.dip_deg + 90},
    }
    trace.stats.sac = marks | {key: value for key, value in details.items() if isinstance(value, int | float)}
    trace.write(str(path), format="SAC")


def _trace(draw: Floats, record: Record, origin: str, widths: tuple[int, ...]) -> "Trace":
    """With codes that fit the format."""
    trace = to_trace(draw, record)
    if origin == "generated":
        trace.stats.location = GENERATED_LOCATION
    for key, width in zip(("network", "station", "location", "channel"), widths, strict=True):
        trace.stats[key] = _code(trace.stats[key].rsplit(".")[-1], width)
    return trace


def to_trace(draw: Floats, record: Record) -> "Trace":
    """The draw under the channel's own codes."""
    from obspy import Trace, UTCDateTime  # which a table's results never need

    codes = {"network": record.site.network, "station": record.site.station, "location": record.sensor.location}
    times = {"delta": record.dt_s, "starttime": UTCDateTime(record.start_time or 0)}
    channel = record.component.removeprefix(".".join(codes.values()) + ".")
    return Trace(np.array(draw, dtype=np.float64), {**codes, **times, "channel": channel, "units": record.units})


def _code(text: str, width: int) -> str:
    return re.sub(r"[^A-Za-z0-9/]", "", text)[:width]


WRITERS: dict[str, Callable[..., None]] = {
    "at2": _write_at2,
    "mseed": _write_mseed,
    "sac": _write_sac,
    "txt": _write_txt,
}
FORMATS = tuple(WRITERS)
